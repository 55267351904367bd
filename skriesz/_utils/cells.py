"""A region of pixels on a coarser grid."""

from collections.abc import Sequence

import numpy as np

from skriesz._utils.compile import kernel


def cell_shares(region: np.ndarray, grid: Sequence[int]) -> np.ndarray:
    """The share of each cell of a grid that lies in `region`, by exact overlap."""
    for n_cells in grid:
        rows = np.ascontiguousarray(region).reshape(len(region), -1)
        region = _row_shares(rows, n_cells).T.reshape(*region.shape[1:], n_cells)
    return np.ascontiguousarray(region)


@kernel
def _row_shares(values: np.ndarray, n_cells: int) -> np.ndarray:
    size = len(values)
    shares = np.zeros((n_cells, values.shape[1]), np.float32)
    for cell in range(n_cells):
        start, stop = cell * size, (cell + 1) * size
        for row in range(start // n_cells, (stop - 1) // n_cells + 1):
            overlap = min(stop, (row + 1) * n_cells) - max(start, row * n_cells)
            share = np.float32(overlap / size)
            for column in range(values.shape[1]):
                shares[cell, column] += share * np.float32(values[row, column])
    return shares
