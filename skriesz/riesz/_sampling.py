"""A batch's Riesz responses at a grid of sample points, and each point's share of a mean.

Statistics of a texture need far fewer points than it has pixels. The points are the centres of
equal cells, so flips and quarter turns map them onto each other, and their number is a fast
FFT length whatever the image's size.
"""

import functools
import math

import numpy as np
from scipy import fft, ndimage

from skriesz._input.batches import Batch
from skriesz._utils.cache import memoize
from skriesz._utils.cells import cell_shares
from skriesz._utils.fourier import remove_seams
from skriesz.riesz._filters import Simoncelli, band, multi_indices
from skriesz.riesz._synthesis import analyse, synthesise

_STRIDE = 2.0
# Small images are sampled more densely, down to every pixel, and huge ones more sparsely.
_FEWEST_POINTS, _MOST_POINTS = 2**10, 2**20
# Near an edge the filters see invented data. A point counts by the share of real data within
# a Gaussian of this deviation, squared this many times.
_EDGE_SIGMA, _EDGE_SQUARINGS = 2.0, 3


class SampledBatch:
    """The spectra of a batch, ready to be filtered at any order and scale.

    Attributes
    ----------
    grid : tuple of int
        The number of points along each axis.
    cell : tuple of float
        The distance between points, in units of the resolution.
    pooling : float32 array of shape (n_points,)
        Each point's share of a mean over the region.
    """

    def __init__(self, batch: Batch, grid: tuple[int, ...] | None = None) -> None:
        self.shape, self.spacing = batch.pixels.shape[1:], batch.spacing
        self.grid = grid or sample_grid(self.shape, self.spacing)
        self.cell = tuple(
            n * size / m for n, size, m in zip(self.shape, self.spacing, self.grid, strict=True)
        )
        self.spectra = analyse(batch.pixels)
        remove_seams(self.spectra, batch.pixels)
        for ramp in _centring_ramps(self.shape, self.grid):
            self.spectra *= ramp
        if batch.inside is None:
            self.pooling = _whole_pooling(self.grid, self.cell)
        else:
            inside = cell_shares(batch.inside, self.grid)
            if batch.seen is None:
                seen = np.ones(self.grid)
            else:
                seen = inside if batch.seen is batch.inside else cell_shares(batch.seen, self.grid)
            self.pooling = _shares(inside * _trust(seen, self.cell))

    @property
    def area(self) -> float:
        """The area or volume that `pooling` covers, a pixel near an edge counting less."""
        return math.prod(self.cell) / float(self.pooling.max())

    def responses(self, order: int, level: float) -> np.ndarray:
        """Shape (n_images, n_components, n_points); level 1 is the finest octave."""
        filters = band(self.shape, self.spacing, Simoncelli(level), order)
        return synthesise(self.spectra, filters, self.grid).reshape(
            -1, len(filters.factors), self.pooling.size
        )

    def octaves(self, order: int, n_scales: int) -> np.ndarray:
        """Shape (n_images, n_scales, n_components, n_points)."""
        n_components = len(multi_indices(order, len(self.grid)))
        maps = np.empty((len(self.spectra), n_scales, n_components, self.pooling.size), np.float32)
        for scale in range(n_scales):
            maps[:, scale] = self.responses(order, 1 + scale)
        return maps


@functools.lru_cache(1024)
def sample_grid(
    shape: tuple[int, ...], spacing: tuple[float, ...], stride: float = _STRIDE
) -> tuple[int, ...]:
    """The number of sample points along each axis."""
    # Pixels coarser than the resolution hold no finer detail to sample.
    lengths = [n * min(size, 1) for n, size in zip(shape, spacing, strict=True)]
    volume, root = math.prod(lengths), 1 / len(shape)
    stride = min(stride, (volume / _FEWEST_POINTS) ** root)
    stride = max(stride, (volume / _MOST_POINTS) ** root)
    return tuple(
        point_count(n, min(n, length / stride)) for n, length in zip(shape, lengths, strict=True)
    )


def point_count(n_pixels: int, wanted: float) -> int:
    """A fast FFT length near `wanted`.

    Points exactly 2, 3, … pixels apart would meet a pattern that is tied to the pixels, such as
    a sensor's or JPEG's, always at the same phase.
    """
    count = fft.next_fast_len(max(round(wanted), 1), real=True)
    while 8 < count < n_pixels and n_pixels % count == 0:
        count = next(n for n in range(count - 1, 0, -1) if fft.next_fast_len(n, real=True) == n)
    return count


@memoize
def _centring_ramps(shape: tuple[int, ...], grid: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Phase factors that move the first sample to the centre of its cell."""
    cycles = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    ramps = [
        np.exp(1j * np.pi * (n / m - 1) * f) for n, m, f in zip(shape, grid, cycles, strict=True)
    ]
    return tuple(ramp.astype(np.complex64) for ramp in np.ix_(*ramps))


def _trust(seen: np.ndarray, cell: tuple[float, ...]) -> np.ndarray:
    near = seen.astype(float)
    for axis, size in enumerate(cell):
        ndimage.correlate1d(near, _gaussian(_EDGE_SIGMA / size), axis, near, "constant")
    for _ in range(_EDGE_SQUARINGS):
        near *= near
    return near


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
def _whole_pooling(grid: tuple[int, ...], cell: tuple[float, ...]) -> np.ndarray:
    """Without a region, the weights are a product over the axes."""
    factors = [_trust(np.ones(count), (size,)) for count, size in zip(grid, cell, strict=True)]
    return _shares(functools.reduce(np.multiply.outer, factors))
