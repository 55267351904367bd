"""A batch's Riesz responses at a grid of sample points, and each point's share of a mean.

Statistics of a texture need far fewer points than it has pixels. The points are the centres of
equal cells, so flips and quarter turns map them onto each other, and their number is a fast
FFT length whatever the image's size.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._kernels.regions import divide_harmonics
from skriesz._spectra.contrast import is_divided, region_contrasts, whole_contrasts
from skriesz._spectra.coverage import Coverage, Edges, Envelopes, cell_shares
from skriesz._spectra.spectra import batch_spectra
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.fourier import fast_length
from skriesz._utils.settings import Settings, settings_of
from skriesz.riesz._filters import Detail, Simoncelli, band, multi_indices
from skriesz.riesz._harmonics import joint_harmonic_basis
from skriesz.riesz._synthesis import Synthesis, synthesise


class Sampling(NamedTuple):
    """The settings of the sample points."""

    # The distance between points, in pixels of the resolution, in whole images and in regions.
    stride: float = 2.0
    region_stride: float = 2.0
    # Small images are sampled more densely, down to every pixel, and huge ones more sparsely.
    fewest_points: int = 2**10
    most_points: int = 2**20
    # Past these, the points of a whole 2-D image grow in number only with its side.
    ample_points: int = 2**20
    # For the box of a region in 2-D, of which there may be thousands.
    fewest_box_points: int = 625


# A view is meant to differ from its image, so a large one can do with few points.
VIEW_SAMPLING: Settings = {"ample_points": 1024}


class SparseSampling(NamedTuple):
    """For many features, whose noise is mostly that of the coarse scales."""

    stride: float = 2.55


class Sampler:
    """The spectra of a batch's planes, ready to be filtered at any order and scale.

    Attributes
    ----------
    grid : tuple of int
        The number of points along each axis.
    cell : tuple of float
        The distance between points, in units of the resolution.
    pooling : float32 array of shape (n_planes or 1, n_points)
        Each point's share of a mean over the region.
    """

    def __init__(
        self, batch: Batch, settings: Settings, grid: tuple[int, ...] | None = None
    ) -> None:
        self._batch, self._settings = batch, settings
        sampling = settings_of(Sampling, settings)
        if batch.inside is not None:
            sampling = sampling._replace(
                stride=sampling.region_stride, ample_points=sampling.most_points
            )
        if batch.halves is not None and len(batch.shape) == 2:
            sampling = sampling._replace(fewest_points=sampling.fewest_box_points)
        self.grid = grid or sample_grid(batch.shape, batch.spacing, sampling)
        self._coverage = Coverage(batch, self.grid)
        self._grids = batch.shape, batch.spacing, self.grid
        self.cell, self.n_points = self._coverage.cell, math.prod(self.grid)
        self.pooling = self._coverage.pooling(settings_of(Edges, settings))
        self.spectra = batch_spectra(batch, settings)
        for ramp in _centring_ramps(batch.shape, self.grid):
            self.spectra *= ramp

    @property
    def area(self) -> float:
        """The area or volume that `pooling` covers, a pixel near an edge counting less."""
        return math.prod(self.cell) / float(self.pooling.max())

    def contrasts(self) -> np.ndarray:
        """What each plane's energies are divided by."""
        if not is_divided(self._batch, self._settings):
            return np.ones(len(self.spectra))
        if self._batch.inside is None:
            return whole_contrasts(self._batch, self.spectra)
        squares = _detail(*self._grids)(self.spectra).reshape(-1, self.n_points) ** 2
        return region_contrasts(squares, self._coverage, self.pooling)

    def cell_means(self) -> np.ndarray:
        """The mean of the seen pixels around each point, of shape (n_planes, n_points)."""
        batch, seen = self._batch, self._coverage.seen
        halves = None if batch.halves is None else batch.by_plane(batch.halves)
        means = cell_shares(batch.planes, self.grid, halves)
        if seen is not None:
            means /= np.maximum(seen, 1e-6)
        return means.reshape(len(means), -1)

    def responses(self, order: int | tuple[int, ...], level: float) -> np.ndarray:
        """Shape (n_planes, n_components, n_points); level 1 is the finest octave.

        The components of several orders follow each other.
        """
        orders = order if isinstance(order, tuple) else (int(order),)
        synthesis = _wavelets(*self._grids, orders, level)
        responses = synthesis(self.spectra).reshape(len(self.spectra), -1, self.n_points)
        if self._coverage.is_corrected:
            # Harmonics of higher degree reach further, so each degree has its own correction.
            envelopes = Envelopes(_envelopes, (orders, len(self.grid)))
            support = self._coverage.support(envelopes, 2 ** (level + 1))
            divide_harmonics(responses, *_harmonics(orders, len(self.grid)), support)
        return responses

    def octaves(self, order: int, n_scales: int) -> np.ndarray:
        """Shape (n_planes, n_scales, n_components, n_points)."""
        n_components = len(multi_indices(order, len(self.grid)))
        maps = buffers.empty((len(self.spectra), n_scales, n_components, self.n_points), np.float32)
        for scale in range(n_scales):
            maps[:, scale] = self.responses(order, 1 + scale)
        return maps


@memoize
def _wavelets(
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    grid: tuple[int, ...],
    orders: tuple[int, ...],
    level: float,
) -> Synthesis:
    return Synthesis.of(band(shape, spacing, Simoncelli(level), orders), grid)


@memoize
def _detail(shape: tuple[int, ...], spacing: tuple[float, ...], grid: tuple[int, ...]) -> Synthesis:
    return Synthesis.of(band(shape, spacing, Detail(), (0,)), grid)


@functools.cache
def _harmonics(orders: tuple[int, ...], n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """The map from components to harmonics, and the rank of each one's degree."""
    basis, degrees = joint_harmonic_basis(orders, n_axes)
    return basis.astype(np.float32), np.unique(degrees, return_inverse=True)[1]


def _envelopes(orders: tuple[int, ...], n_axes: int) -> np.ndarray:
    """One for each degree of harmonics."""
    shape = (128, 128) if n_axes == 2 else (48, 48, 48)
    impulse = np.ones((1, *shape[:-1], shape[-1] // 2 + 1), np.complex64)
    responses = synthesise(impulse, band(shape, (1.0,) * n_axes, Simoncelli(2), orders), shape)
    basis, ranks = _harmonics(orders, n_axes)
    squares = np.tensordot(basis, responses[0], 1) ** 2
    return np.array([squares[ranks == rank].sum(axis=0) for rank in np.unique(ranks)])


@functools.lru_cache(1024)
def sample_grid(
    shape: tuple[int, ...], spacing: tuple[float, ...], sampling: Sampling
) -> tuple[int, ...]:
    """The number of sample points along each axis."""
    # Pixels coarser than the resolution hold no finer detail to sample.
    lengths = [n * min(size, 1) for n, size in zip(shape, spacing, strict=True)]
    volume, root = math.prod(lengths), 1 / len(shape)
    stride = min(sampling.stride, (volume / sampling.fewest_points) ** root)
    if len(shape) == 2:
        stride *= max(volume / stride**2 / sampling.ample_points, 1) ** 0.25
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
