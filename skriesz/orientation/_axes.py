"""Filters along one axis, from all of its points to all of the new ones.

A tile takes a part of each filter, so its results are those of the whole image, with no seam.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skriesz._kernels.banded import sliding_product, transposed_product
from skriesz._utils import buffers

# In deviations.
_GAUSSIAN_REACH = 3.5


class Filter(NamedTuple):
    """New point i is `weights[i]` times the old points from `starts[i]` on, where there are any."""

    starts: np.ndarray
    weights: np.ndarray
    slides: bool
    """Whether all new points have the same weights, and each starts one old point further."""

    def giving(self, new: slice) -> tuple[Filter, slice]:
        """The part that gives some of the new points, and the old points that it takes."""
        starts = self.starts[new]
        old = slice(max(int(starts[0]), 0), int(starts[-1]) + self.weights.shape[1])
        return Filter(starts - old.start, self.weights[new], self.slides), old

    def taking(self, old: slice) -> tuple[Filter, slice]:
        """The part that takes some of the old points, and the new points that they add to."""
        bounds = np.searchsorted(self.starts, [old.start - self.weights.shape[1] + 1, old.stop])
        new = slice(*bounds.tolist())
        return Filter(self.starts[new] - old.start, self.weights[new], self.slides), new


def gaussian(centres: np.ndarray, n_points: int, sigma: float) -> Filter:
    """Means around places among so many points."""
    reach = min(math.ceil(_GAUSSIAN_REACH * sigma), n_points)
    # A place between two points needs one more, to reach equally far to both sides.
    n_taps = 2 * reach + 1 + bool((centres % 1).any())
    starts = np.floor(centres).astype(np.intp) - reach
    slides = _are_adjacent(centres)
    offsets = (starts - centres)[: 1 if slides else None, None] + np.arange(n_taps)
    weights = np.exp(-0.5 * (offsets / max(sigma, 0.1)) ** 2) * (np.abs(offsets) <= reach + 0.5)
    weights /= weights.sum(axis=1, keepdims=True)
    return Filter(starts, weights.repeat(len(starts), axis=0) if slides else weights, slides)


def linear(places: np.ndarray) -> Filter:
    """Interpolation at places among the points, for float32 values."""
    starts, fractions = np.divmod(places, 1)
    weights = np.column_stack([1 - fractions, fractions]).astype(np.float32)
    return Filter(starts.astype(np.intp), weights, _are_adjacent(places))


def _are_adjacent(places: np.ndarray) -> bool:
    return bool((places[1:] - places[:-1] == 1).all())


def filtered(values: np.ndarray, filters: Sequence[Filter]) -> np.ndarray:
    """Apply a filter along each axis."""
    values = np.ascontiguousarray(values)
    if len(filters) == 2 and filters[1].slides:  # This needs no transposing.
        down, across = filters
        result = buffers.empty((len(down.starts), len(across.starts)), values.dtype)
        sliding_product(*down[:2], across.starts[0], across.weights[0], values, result)
        return result
    for starts, weights, _ in filters:  # Each brings the next axis to the front.
        product = transposed_product(starts, weights, values.reshape(len(values), -1))
        values = product.reshape(*values.shape[1:], len(starts))
    return values
