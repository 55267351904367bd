"""Multiplying by a banded matrix."""

import numpy as np

from skriesz._kernels.compile import kernel

# A block of sums stays in the cache while it is transposed. Rows of a power of two would clash.
_HEIGHT, _WIDTH = 32, 520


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
