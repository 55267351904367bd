"""Products of small matrices, in blocks whose sums fit the sixteen registers of AVX2.

BLAS would start threads of its own under joblib's, is slower on so few rows, and rounds a row
differently in a batch than alone.
"""

from typing import Any

import numpy as np

from skriesz._kernels.compile import inlined, kernel
from skriesz._kernels.lanes import narrow, read_narrow

LEFT_ROWS, RIGHT_ROWS = 4, 3


@inlined
def three_rows(first: int, stop: int) -> Any:
    """The rows from `first` on. Past the end, the last one is repeated."""
    return first, min(first + 1, stop - 1), min(first + 2, stop - 1)


@inlined
def even_and_odd_sums(
    left: np.ndarray, rows: Any, right: np.ndarray, column: int, n_pairs: int
) -> Any:
    """Three rows of `left` @ `right` in narrow lanes, as the sums of even and of odd terms."""
    a, b, c = np.uintp(rows[0]), np.uintp(rows[1]), np.uintp(rows[2])
    even_a = even_b = even_c = odd_a = odd_b = odd_c = narrow(0)
    for pair in range(n_pairs):
        k, values = np.uintp(2 * pair), read_narrow(right, 2 * pair * right.shape[1] + column)
        even_a = even_a + left[a, k] * values
        even_b = even_b + left[b, k] * values
        even_c = even_c + left[c, k] * values
        k = np.uintp(2 * pair + 1)
        values = read_narrow(right, (2 * pair + 1) * right.shape[1] + column)
        odd_a = odd_a + left[a, k] * values
        odd_b = odd_b + left[b, k] * values
        odd_c = odd_c + left[c, k] * values
    return (even_a, even_b, even_c), (odd_a, odd_b, odd_c)


@kernel
def add_products(
    left: np.ndarray, right: np.ndarray, count: int, is_symmetric: bool, out: np.ndarray
) -> None:
    """Add `left` @ `right`.T over their first `count` columns; if symmetric, the upper triangle."""
    zero, n_left, n_right = out.dtype.type(0), *out.shape
    for i in range(0, n_left, LEFT_ROWS):
        i0, i1 = np.uintp(i), np.uintp(min(i + 1, n_left - 1))
        i2, i3 = np.uintp(min(i + 2, n_left - 1)), np.uintp(min(i + 3, n_left - 1))
        for j in range(i if is_symmetric else 0, n_right, RIGHT_ROWS):
            rows = three_rows(j, n_right)
            j0, j1, j2 = np.uintp(rows[0]), np.uintp(rows[1]), np.uintp(rows[2])
            a = b = c = d = zero, zero, zero
            for p in range(count):
                values = right[j0, p], right[j1, p], right[j2, p]
                a, b = _add(a, left[i0, p], values), _add(b, left[i1, p], values)
                c, d = _add(c, left[i2, p], values), _add(d, left[i3, p], values)
            sums = a, b, c, d
            for row in range(min(LEFT_ROWS, n_left - i)):
                for k in range(min(RIGHT_ROWS, n_right - j)):
                    out[np.uintp(i + row), np.uintp(j + k)] += sums[row][k]


@inlined
def _add(sums: Any, factor: float, values: Any) -> Any:
    return sums[0] + factor * values[0], sums[1] + factor * values[1], sums[2] + factor * values[2]
