"""Values at regular points of an image, which are pooled by Gaussians and read between points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from skriesz._kernels.lattices import interpolate, weighted_rows
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.cells import Box

# In deviations: where a Gaussian is cut off, and the most by which pooled points lie apart.
_REACH, _WIDEST_STEP = 2.5, 0.8
_SLAB_VALUES, _SHORT_AXIS = 2**17, 16


@dataclass(frozen=True)
class Lattice:
    """Channels at the centres of equal cells, of which the first starts at the first pixel.

    Attributes
    ----------
    values : float32 array of shape (*grid, n_channels)
    steps : tuple of int
        A cell's size in pixels.
    spacing : tuple of float
        A pixel's size, in the units of `sigma`.
    weights : float32 array of shape (*grid, 1), or None for equal ones
        How much each point counts in pooling.
    sigma : float
        The deviation of the Gaussian by which the values have been pooled.
    """

    values: np.ndarray
    steps: tuple[int, ...]
    spacing: tuple[float, ...]
    weights: np.ndarray | None = None
    sigma: float = 0

    @property
    def grid(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    @property
    def box(self) -> Box:
        """The pixels that the cells cover."""
        return tuple(slice(0, n * step) for n, step in zip(self.grid, self.steps, strict=True))

    @property
    def cell(self) -> np.ndarray:
        return np.multiply(self.steps, self.spacing)

    def holding(self, values: np.ndarray) -> Lattice:
        """Other values, not yet pooled, at the same points; flat or in the grid's shape."""
        values = np.ascontiguousarray(values, np.float32).reshape(*self.grid, -1)
        return Lattice(values, self.steps, self.spacing, self.weights)

    def pooled(self, sigma: float, *, may_thin: bool = True) -> Lattice:
        """The weighted means under a wider Gaussian, at fewer points if those are enough."""
        steps = pooled_steps(self.steps, self.spacing, sigma) if may_thin else self.steps
        return self.pooled_at(sigma, steps)

    def pooled_at(self, sigma: float, steps: tuple[int, ...]) -> Lattice:
        """Likewise, at points whose steps are multiples of these points'."""
        widths = math.sqrt(sigma**2 - self.sigma**2) / self.cell
        taps = [
            _gaussian_taps(length, width, new // old)
            for length, width, new, old in zip(self.grid, widths, steps, self.steps, strict=True)
        ]
        if self.weights is None:
            return Lattice(_resampled(self.values, taps), steps, self.spacing, None, sigma)
        values, weights = (_resampled(a, taps) for a in (self.values * self.weights, self.weights))
        values /= np.maximum(weights, 1e-20)
        return Lattice(values, steps, self.spacing, weights, sigma)

    def pyramid(self, sigmas: Sequence[float]) -> list[Lattice]:
        """Pooled by each of some rising deviations."""
        levels = [self]
        for sigma in sigmas:
            levels.append(levels[-1].pooled(sigma))
        return levels[1:]

    def over(self, box: Box, steps: Sequence[int]) -> np.ndarray:
        """The values at `centres(box, steps)`, by linear interpolation."""
        taps = [
            _linear_taps(length, own, span.start, span.stop, step)
            for length, own, span, step in zip(self.grid, self.steps, box, steps, strict=True)
        ]
        return _resampled(self.values, taps)


def pooled_steps(steps: Sequence[int], spacing: Sequence[float], sigma: float) -> tuple[int, ...]:
    """The steps, doubled as often as values that are pooled by `sigma` allow."""
    return tuple(
        step << max(math.floor(math.log2(_WIDEST_STEP * sigma / (step * size))), 0)
        for step, size in zip(steps, spacing, strict=True)
    )


def centres(box: Box, steps: Sequence[int]) -> np.ndarray:
    """The centres of the cells that cover a box, in pixels, of shape (*grid, n_axes)."""
    axes = np.ix_(*map(_centres, box, steps, strict=True))
    found = np.empty((*(axis.size for axis in axes), len(axes)))
    for number, axis in enumerate(axes):
        found[..., number] = axis
    return found


def _centres(span: slice, step: int) -> np.ndarray:
    return np.arange(span.start, span.stop, step) + (step - 1) / 2


def table_at(lattices: Sequence[Lattice], points: np.ndarray) -> np.ndarray:
    """The channels of all lattices side by side, at (n, n_axes) points given in pixels."""
    ends = np.cumsum([lattice.values.shape[-1] for lattice in lattices])
    table = buffers.empty((len(points), ends[-1]), np.float32)
    # An image is a volume of one slice.
    missing = 3 - points.shape[1]
    positions = np.zeros((len(points), 3), np.float32)
    positions[:, missing:] = points
    for lattice, end in zip(lattices, ends, strict=True):
        values = lattice.values[(None,) * missing]
        steps = np.array((1,) * missing + lattice.steps, np.float32)
        interpolate(values, steps, positions, end - values.shape[-1], table)
    return table


Taps = tuple[np.ndarray, np.ndarray]
"""For each new point along an axis, the old points that it is made of and their weights."""


@memoize
def _gaussian_taps(length: int, sigma: float, step: int) -> Taps:
    middles = np.arange(0, length, step)[:, None] + (step - 1) / 2
    reach = max(_REACH * sigma, step / 2)
    sources = np.ceil(middles - reach).astype(np.intp) + np.arange(2 * math.floor(reach) + 2)
    distances = np.abs(sources - middles)
    is_used = (distances <= reach) & (sources >= 0) & (sources < length)
    weights = np.exp(-np.minimum(0.5 * (distances / sigma) ** 2, 50)) * is_used
    weights /= weights.sum(axis=1, keepdims=True)
    return sources.clip(0, length - 1), weights.astype(np.float32)


@memoize
def _linear_taps(length: int, own: int, start: int, stop: int, step: int) -> Taps:
    positions = (_centres(slice(start, stop), step) + 0.5) / own - 0.5
    sources = np.floor(positions).astype(np.intp)[:, None] + np.arange(2)
    weights = 1 - np.abs(sources - positions[:, None])
    return sources.clip(0, length - 1), weights.astype(np.float32)


def _resampled(values: np.ndarray, taps: list[Taps]) -> np.ndarray:
    """In slabs along the first axis, each of which stays in the cache while the others follow."""
    (sources, weights), *others = taps
    shape = *[len(rows) for rows, _ in taps], values.shape[-1]
    n_rows = math.ceil(_SLAB_VALUES / max(values[0].size, math.prod(shape[1:])))

    def slab(rows: slice) -> np.ndarray:
        found = _along(values, 0, sources[rows], weights[rows])
        for axis, own in enumerate(others, 1):
            found = _along(found, axis, *own)
        return found

    if shape[0] <= n_rows:
        return np.ascontiguousarray(slab(slice(None)))
    out = buffers.empty(shape, np.float32)
    for rows in gen_batches(len(out), n_rows):
        out[rows] = slab(rows)
    return out


def _along(values: np.ndarray, axis: int, sources: np.ndarray, weights: np.ndarray) -> np.ndarray:
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    rows = values.reshape(math.prod(before), -1, math.prod(after))
    # The kernel runs along the last axis, and a short one would leave its vectors empty.
    if rows.shape[2] < _SHORT_AXIS and len(rows) > 1:
        turned = np.ascontiguousarray(rows.transpose(1, 2, 0))
        return _along(turned, 0, sources, weights).transpose(2, 0, 1).reshape(*before, -1, *after)
    out = np.empty((len(rows), len(sources), rows.shape[2]), np.float32)
    weighted_rows(np.ascontiguousarray(rows), sources, weights, out)
    return out.reshape(*before, -1, *after)
