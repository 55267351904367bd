"""A batch's Riesz responses at a grid of sample points, and each point's share of a mean.

Statistics of a texture need far fewer points than it has pixels. The points are the centres of
equal cells, so flips and quarter turns map them onto each other, and their number is a fast
FFT length whatever the image's size.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from skriesz._input.batches import Batch
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.cells import cell_shares
from skriesz._utils.fourier import fast_length, half_spectra, remove_seams
from skriesz.riesz._filters import Simoncelli, band, multi_indices
from skriesz.riesz._synthesis import synthesise


class Sampling(NamedTuple):
    """The settings of the sample points."""

    # The distance between points, in pixels of the resolution.
    stride: float = 2.0
    # Small images are sampled more densely, down to every pixel, and huge ones more sparsely.
    fewest_points: int = 2**10
    most_points: int = 2**20
    # Near an edge the filters see invented data. A point counts by the share of real data within
    # a Gaussian of this deviation, to this power.
    edge_sigma: float = 2.0
    edge_power: int = 8


class Sampler:
    """The spectra of a batch's planes, ready to be filtered at any order and scale.

    Attributes
    ----------
    grid : tuple of int
        The number of points along each axis.
    cell : tuple of float
        The distance between points, in units of the resolution.
    pooling : float32 array of shape (n_points,)
        Each point's share of a mean over the region.
    """

    def __init__(
        self, batch: Batch, sampling: Sampling, grid: tuple[int, ...] | None = None
    ) -> None:
        self.shape, self.spacing = batch.shape, batch.spacing
        self.grid = grid or sample_grid(self.shape, self.spacing, sampling)
        self.cell = tuple(
            n * size / m for n, size, m in zip(self.shape, self.spacing, self.grid, strict=True)
        )
        self.spectra = half_spectra(batch.planes)
        remove_seams(self.spectra, batch.planes)
        for ramp in _centring_ramps(self.shape, self.grid):
            self.spectra *= ramp
        if batch.inside is None:
            self.pooling = _whole_pooling(self.grid, self.cell, sampling)
        else:
            inside = cell_shares(batch.inside, self.grid)
            if batch.seen is None:
                seen = np.ones(self.grid)
            else:
                seen = inside if batch.seen is batch.inside else cell_shares(batch.seen, self.grid)
            self.pooling = _shares(inside * _trust(seen, self.cell, sampling))

    @property
    def area(self) -> float:
        """The area or volume that `pooling` covers, a pixel near an edge counting less."""
        return math.prod(self.cell) / float(self.pooling.max())

    def responses(self, order: int, level: float) -> np.ndarray:
        """Shape (n_planes, n_components, n_points); level 1 is the finest octave."""
        filters = band(self.shape, self.spacing, Simoncelli(level), order)
        return synthesise(self.spectra, filters, self.grid).reshape(
            -1, len(filters.factors), self.pooling.size
        )

    def octaves(self, order: int, n_scales: int) -> np.ndarray:
        """Shape (n_planes, n_scales, n_components, n_points)."""
        n_components = len(multi_indices(order, len(self.grid)))
        maps = buffers.empty(
            (len(self.spectra), n_scales, n_components, self.pooling.size), np.float32
        )
        for scale in range(n_scales):
            maps[:, scale] = self.responses(order, 1 + scale)
        return maps


@functools.lru_cache(1024)
def sample_grid(
    shape: tuple[int, ...], spacing: tuple[float, ...], sampling: Sampling
) -> tuple[int, ...]:
    """The number of sample points along each axis."""
    # Pixels coarser than the resolution hold no finer detail to sample.
    lengths = [n * min(size, 1) for n, size in zip(shape, spacing, strict=True)]
    volume, root = math.prod(lengths), 1 / len(shape)
    stride = min(sampling.stride, (volume / sampling.fewest_points) ** root)
    stride = max(stride, (volume / sampling.most_points) ** root)
    return tuple(
        point_count(n, min(n, length / stride)) for n, length in zip(shape, lengths, strict=True)
    )


def point_count(n_pixels: int, wanted: float) -> int:
    """A fast FFT length near `wanted`.

    Points exactly 2, 3, … pixels apart would meet a pattern that is tied to the pixels, such as
    a sensor's or JPEG's, always at the same phase.
    """
    count = fast_length(max(round(wanted), 1))
    while 8 < count < n_pixels and n_pixels % count == 0:
        count = next(n for n in range(count - 1, 0, -1) if fast_length(n) == n)
    return count


@memoize
def _centring_ramps(shape: tuple[int, ...], grid: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Phase factors that move the first sample to the centre of its cell."""
    cycles = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    ramps = [
        np.exp(1j * np.pi * (n / m - 1) * f) for n, m, f in zip(shape, grid, cycles, strict=True)
    ]
    return tuple(ramp.astype(np.complex64) for ramp in np.ix_(*ramps))


def _trust(seen: np.ndarray, cell: tuple[float, ...], sampling: Sampling) -> np.ndarray:
    near = seen.astype(float)
    for axis, size in enumerate(cell):
        ndimage.correlate1d(near, _gaussian(sampling.edge_sigma / size), axis, near, "constant")
    return near**sampling.edge_power


@memoize
def _gaussian(sigma: float) -> np.ndarray:
    radius = min(round(3 * sigma), 64)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


def _shares(weights: np.ndarray) -> np.ndarray:
    shares = (weights / weights.max()).astype(np.float32).ravel()
    shares[shares < 1e-4] = 0  # Lets kernels skip blocks, and avoids subnormal numbers.
    return shares / shares.sum()


@memoize
def _whole_pooling(
    grid: tuple[int, ...], cell: tuple[float, ...], sampling: Sampling
) -> np.ndarray:
    """Without a region, the weights are a product over the axes."""
    factors = [
        _trust(np.ones(count), (size,), sampling) for count, size in zip(grid, cell, strict=True)
    ]
    return _shares(functools.reduce(np.multiply.outer, factors))
