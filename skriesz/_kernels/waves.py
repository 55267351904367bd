"""Summing the few waves of a band at the points of a grid.

Opposite points share their cosines and sines, so they get the sum and the difference of the same
two products. Complex numbers are pairs of reals, in rows that are padded to whole lanes.
"""

import numpy as np

from skriesz._kernels.compile import kernel
from skriesz._kernels.folding import filter_and_fold
from skriesz._kernels.lanes import NARROW, backwards, read_narrow, swapped_pairs, write
from skriesz._kernels.products import even_and_odd_sums, three_rows


@kernel
def fold_and_sum(
    spectra: np.ndarray,
    axis0: np.ndarray,
    axis1: np.ndarray,
    axis2: np.ndarray,
    radials: np.ndarray,
    exponents: np.ndarray,
    factors: np.ndarray,
    width: int,
    folded: np.ndarray,
    waves0: np.ndarray,
    waves1: np.ndarray,
    waves2: np.ndarray,
    out: np.ndarray,
) -> None:
    """`filter_and_fold`, and then the inverse DFT into the flat `out`.

    `folded` has room for one image, so that it stays in the cache.
    """
    depth, height, n_reals = folded.shape[2:]
    for image in range(len(spectra)):
        folded[:] = 0
        spectrum = spectra[image : image + 1]
        filter_and_fold(spectrum, axis0, axis1, axis2, radials, exponents, factors, width, folded)
        if depth > 1:
            _sum_along_columns(folded.reshape(-1, depth, height * n_reals), waves0)
        _sum_along_columns(folded.reshape(-1, height, n_reals), waves1)
        rows = folded.reshape(-1, n_reals)
        _sum_along_rows(rows, waves2, width, out[image * len(rows) * width :])


@kernel
def _sum_along_columns(values: np.ndarray, waves: np.ndarray) -> None:
    """The inverse DFT along the middle axis, in place.

    A row of `waves` has, for a point of the first half, each frequency's cosine and sine.
    """
    n_stacks, length, width = values.shape
    n_pairs = waves.shape[1] // 2
    terms, signs = np.empty((2 * n_pairs, NARROW), np.float32), np.ones(NARROW, np.float32)
    for lane in range(0, NARROW, 2):
        signs[lane] = -1
    for stack in range(n_stacks):
        for column in range(0, width, NARROW):
            start = stack * length * width + column
            for k in range(n_pairs):
                plus = read_narrow(values, start + k * width)
                minus = read_narrow(values, start + (length - k if k else 0) * width)
                write(terms, 2 * k * NARROW, plus + minus)
                times_i = swapped_pairs(plus - minus) * read_narrow(signs, 0)
                write(terms, (2 * k + 1) * NARROW, times_i)
            for first in range(0, len(waves), 3):
                rows = three_rows(first, len(waves))
                even, odd = even_and_odd_sums(waves, rows, terms, 0, n_pairs)
                for k in range(3):
                    opposite = length - rows[k] if rows[k] else 0
                    write(values, start + opposite * width, even[k] - odd[k])
                    write(values, start + rows[k] * width, even[k] + odd[k])


@kernel
def _sum_along_rows(values: np.ndarray, waves: np.ndarray, length: int, out: np.ndarray) -> None:
    """The real inverse DFT of each row, into the flat `out`, which has one spare entry.

    A column of `waves` has, for a point of the first half, each frequency's cosine and sine.
    """
    for first in range(0, len(values), 3):
        rows = three_rows(first, len(values))
        for column in range(0, waves.shape[1], NARROW):
            even, odd = even_and_odd_sums(values, rows, waves, column, len(waves) // 2)
            for k in range(3):
                # The point opposite the first belongs to the next row, which overwrites it.
                last = (rows[k] + 1) * length - column
                write(out, last - (NARROW - 1), backwards(even[k] + odd[k]))
                write(out, rows[k] * length + column, even[k] - odd[k])
