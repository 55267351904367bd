"""Multiplying by banded matrices."""

import numpy as np

from skriesz._kernels.compile import inlined, kernel

# A block of sums stays in the cache while it is transposed. Rows of a power of two would clash.
_HEIGHT, _WIDTH = 32, 520
# So many taps are summed in registers: all of a Gaussian of under a pixel.
_GROUP = 7


@kernel
def transposed_product(starts: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Column i of the result is `weights[i]` times the rows of `values` from `starts[i]` on.

    Rows that `values` does not have count as zero.
    """
    n_rows, n_columns = values.shape
    result = np.empty((n_columns, len(starts)), values.dtype)
    sums = np.empty((_HEIGHT, _WIDTH), values.dtype)
    for left in range(0, n_columns, _WIDTH):
        for top in range(0, len(starts), _HEIGHT):
            height, width = min(_HEIGHT, len(starts) - top), min(_WIDTH, n_columns - left)
            for i in range(height):
                start = starts[top + i]
                for k in range(width):
                    sums[i, k] = 0
                for row in range(max(start, 0), min(start + weights.shape[1], n_rows)):
                    weight, line = weights[top + i, row - start], values[row, left:]
                    for k in range(width):
                        sums[i, k] += weight * line[k]
            for k in range(width):
                target = result[left + k, top:]
                for i in range(height):
                    target[i] = sums[i, k]
    return result


@inlined
def _weighted_sum(
    weights: np.ndarray, values: np.ndarray, start: int, stride: int, sums: np.ndarray
) -> None:
    """Of runs of flat `values` that begin `stride` apart."""
    zero, n_grouped = sums.dtype.type(0), len(weights) // _GROUP * _GROUP
    if not len(weights):
        sums[:] = 0
    for first in range(0, n_grouped, _GROUP):
        for k in range(len(sums)):
            total = sums[k] if first else zero
            for tap in range(_GROUP):
                total += (
                    weights[np.uintp(first + tap)]
                    * values[np.uintp(start + stride * (first + tap) + k)]
                )
            sums[k] = total
    for tap in range(n_grouped, len(weights)):
        weight, run = weights[tap], values[start + stride * tap :]
        for k in range(len(sums)):
            sums[k] = (sums[k] if tap else zero) + weight * run[k]


@kernel
def sliding_product(
    starts: np.ndarray,
    weights: np.ndarray,
    left: int,
    taps: np.ndarray,
    values: np.ndarray,
    result: np.ndarray,
) -> None:
    """Filter an image's columns as above, and its rows by `taps`, slid on from column `left`."""
    (n_rows, n_columns), flat = values.shape, values.reshape(-1)
    margin = max(-left, 0)
    line = np.zeros(margin + max(n_columns, left + result.shape[1] + len(taps)), values.dtype)
    inner = line[margin : margin + n_columns]
    for i in range(len(starts)):
        first = max(starts[i], 0)
        used = weights[i, first - starts[i] : max(n_rows - starts[i], 0)]
        _weighted_sum(used, flat, first * n_columns, n_columns, inner)
        _weighted_sum(taps, line, margin + left, 1, result[i])
