"""A region's box, and its share of the cells of a coarser grid."""

from collections.abc import Sequence

import numpy as np

from skriesz._kernels.grids import row_shares


def cell_shares(region: np.ndarray, grid: Sequence[int]) -> np.ndarray:
    """The share of each cell of a grid that lies in `region`, by exact overlap."""
    for n_cells in grid:
        rows = np.ascontiguousarray(region).reshape(len(region), -1)
        region = row_shares(rows, n_cells).T.reshape(*region.shape[1:], n_cells)
    return np.ascontiguousarray(region)


def bounding_box(inside: np.ndarray, margins: Sequence[int]) -> tuple[slice, ...]:
    """The least box around a region, widened along each axis."""
    box: list[slice] = []
    for axis, margin in enumerate(margins):
        others = tuple(a for a in range(inside.ndim) if a != axis)
        used = np.flatnonzero(inside[tuple(box)].any(axis=others))
        box.append(slice(max(used[0] - margin, 0), used[-1] + 1 + margin))
    return tuple(box)
