"""Multiplying by a banded matrix."""

import numpy as np

from skriesz._kernels.compile import kernel

# So many rows of the result stay in the cache while they are written column by column.
_BLOCK = 128


@kernel
def transposed_product(starts: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Column i of the result is `weights[i]` times the rows of `values` from `starts[i]` on.

    Rows that `values` does not have count as zero.
    """
    n_rows, n_columns = values.shape
    result = np.empty((n_columns, len(starts)), values.dtype)
    sums = np.empty(_BLOCK, values.dtype)
    for first in range(0, n_columns, _BLOCK):
        count, block = min(_BLOCK, n_columns - first), result[first:]
        for i, start in enumerate(starts):
            sums[:] = 0
            for row in range(max(start, 0), min(start + weights.shape[1], n_rows)):
                weight, line = weights[i, row - start], values[row, first:]
                for k in range(count):
                    sums[k] += weight * line[k]
            for k in range(count):
                block[k, i] = sums[k]
    return result
