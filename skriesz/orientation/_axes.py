"""Filters along one axis, as sparse matrices from all of its points to all of the new ones.

A tile takes some of their rows, so its results are those of the whole image, with no seam.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

Filter = sparse.csr_array

# In deviations.
_GAUSSIAN_REACH = 3.5


def gaussian(centres: np.ndarray, n_points: int, sigma: float) -> Filter:
    """Means around places among the points. Weights past the ends are left out."""
    reach = min(math.ceil(_GAUSSIAN_REACH * sigma), n_points)
    columns = np.rint(centres).astype(int)[:, None] + np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * ((columns - centres[:, None]) / max(sigma, 0.1)) ** 2)
    return _banded(columns, weights / weights.sum(axis=1, keepdims=True), n_points)


def linear(places: np.ndarray, n_points: int) -> Filter:
    """Interpolation at places among the points."""
    columns = places.astype(int)[:, None] + np.arange(2)
    return _banded(columns, 1 - np.abs(columns - places[:, None]).astype(np.float32), n_points)


def _banded(columns: np.ndarray, weights: np.ndarray, n_points: int) -> Filter:
    is_kept = (columns >= 0) & (columns < n_points)
    starts = np.r_[0, np.cumsum(is_kept.sum(axis=1))]
    return Filter((weights[is_kept], columns[is_kept], starts), (len(columns), n_points))


def restricted(matrix: Filter, rows: slice) -> tuple[Filter, slice]:
    """The filter that gives only some of the new points, and the old points that it takes."""
    part = matrix[rows]
    span = slice(int(part.indices.min()), int(part.indices.max()) + 1)
    return part[:, span], span


def filtered(values: np.ndarray, filters: Sequence[Filter]) -> np.ndarray:
    """Apply a filter along each axis."""
    for matrix in filters:  # Each brings the next axis to the front.
        rest = values.shape[1:]
        values = (matrix @ values.reshape(len(values), -1)).T.reshape(*rest, -1)
    return values
