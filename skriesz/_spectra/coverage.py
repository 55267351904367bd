"""How a batch's regions cover a grid of points: each point's weight, and its share of real data.

A wavelet that overhangs the pixels that it may see meets zeros there. For white noise, its
response then has the variance that it would have in the whole texture, times the share of its
squared envelope that lies on real data. Dividing by the root of that share undoes the loss.
"""

import functools
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from skriesz._input.batches import Batch
from skriesz._kernels.regions import row_shares
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.fourier import in_place

# Points with less real data than this share lie outside the region, and count for nothing.
_LEAST_SUPPORT = 0.02


class Edges(NamedTuple):
    """The settings of the weights near edges."""

    # Near an edge the filters see invented data. A point counts by the share of real data within
    # a Gaussian of this deviation, squared so many times.
    edge_sigma: float = 2.0
    edge_squarings: int = 3
    # Whether the jumps between opposite edges count only as far as they exceed ordinary steps.
    spares_ordinary_steps: bool = True


class Envelopes(NamedTuple):
    """Isotropic sums of squared impulse responses, which `draw(*arguments)` gives as a stack.

    They are drawn around the origin, at a wavelength of 8 pixels.
    """

    draw: Callable[..., np.ndarray]
    arguments: tuple[Hashable, ...]


class Coverage:
    """A batch's regions on a grid of equal cells. Arrays have a row for each plane.

    If all planes have the same region, or none, they have one row for all.
    """

    def __init__(self, batch: Batch, grid: tuple[int, ...]) -> None:
        self._batch, self.grid = batch, grid
        self.cell = tuple([side / m for side, m in zip(batch.sides, grid, strict=True)])
        self.inside = self.seen = None
        if batch.inside is not None:
            self.inside = self.seen = self._shares_of(batch.inside)
        if batch.seen is not batch.inside:
            self.seen = None if batch.seen is None else self._shares_of(batch.seen)
        self.is_corrected = self.seen is not None and batch.n_octaves is not None
        self.has_surroundings = batch.seen is not batch.inside

    def _shares_of(self, masks: np.ndarray) -> np.ndarray:
        halves = self._batch.halves
        if np.array_equal(masks[0], masks[-1]) and (masks == masks[0]).all():
            return cell_shares(masks[:1], self.grid, None if halves is None else halves[:1])
        return self._batch.by_plane(cell_shares(masks, self.grid, halves))

    def pooling(self, edges: Edges) -> np.ndarray:
        """Each point's share of a mean over the region, of shape (n_planes or 1, n_points)."""
        if self.inside is None:
            return _whole_pooling(self.grid, self.cell, edges)
        seen = np.ones((1, *self.grid), np.float32) if self.seen is None else self.seen
        return _shares(self.inside * _trust(seen, self.cell, edges))

    def widened(self, pooling: np.ndarray, sigma: float) -> np.ndarray:
        """`pooling` spread over the data around it by a Gaussian."""
        spread = _blurred(pooling.reshape(-1, *self.grid), self.cell, sigma)
        return _shares(spread if self.seen is None else spread * self.seen)

    def support(self, envelopes: Envelopes, wavelength: float) -> np.ndarray:
        """The share of each envelope that lies on real data: (n_rows, n_envelopes, n_points)."""
        factors = _envelope_spectra(envelopes, wavelength, self.grid, self.cell)
        shape = len(self._seen_spectra), len(factors)
        spectra = buffers.empty((*shape, *factors.shape[1:]), np.complex64)
        np.multiply(self._seen_spectra[:, None], factors, out=spectra)
        spectra = in_place(fft.ifft, spectra, range(2, spectra.ndim - 1), "backward")
        support = fft.irfft(spectra, self.grid[-1])
        return np.maximum(support, _LEAST_SUPPORT, out=support).reshape(*shape, -1)

    @functools.cached_property
    def _seen_spectra(self) -> np.ndarray:
        return fft.rfftn(self.seen, axes=range(1, 1 + len(self.grid)))


def cell_shares(
    images: np.ndarray, grid: tuple[int, ...], halves: np.ndarray | None = None
) -> np.ndarray:
    """The mean of each image over each cell of a grid, by exact overlap; `halves` as in `Batch`."""
    halves = np.zeros((len(images), len(grid)), np.intp) if halves is None else halves
    for n_cells, late in zip(grid, np.ascontiguousarray(halves.T), strict=True):
        rows = np.ascontiguousarray(images).reshape(*images.shape[:2], -1)
        shares = row_shares(rows, n_cells, late).swapaxes(1, 2)
        images = shares.reshape(len(images), *images.shape[2:], n_cells)
    return np.ascontiguousarray(images)


@functools.lru_cache(64)
def _envelope_profiles(envelopes: Envelopes) -> tuple[np.ndarray, np.ndarray]:
    """Some frequencies, in cycles a wavelength, and each envelope's Fourier transform there."""
    squares = envelopes.draw(*envelopes.arguments)
    marginals = squares.reshape(*squares.shape[:2], -1).sum(axis=2, dtype=float)
    cycles, offsets = (
        np.linspace(0, 4, 513),
        fft.fftfreq(marginals.shape[1]) * marginals.shape[1] / 8,
    )
    transforms = marginals @ np.cos(2 * np.pi * np.outer(offsets, cycles))
    return cycles, transforms / transforms[:, :1]


@memoize
def _envelope_spectra(
    envelopes: Envelopes, wavelength: float, grid: tuple[int, ...], cell: tuple[float, ...]
) -> np.ndarray:
    radii, (cycles, profiles) = (
        wavelength * radial_frequencies(grid, cell),
        _envelope_profiles(envelopes),
    )
    return np.array(
        [np.interp(radii, cycles, profile, right=0) for profile in profiles], np.float32
    )


def radial_frequencies(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """The length of each frequency of a half spectrum, in cycles a unit."""
    squares = []
    for axis, (length, size) in enumerate(zip(shape, spacing, strict=True), 1):
        steps = np.arange(length if axis < len(shape) else length // 2 + 1, dtype=np.float32)
        squares.append(np.square(np.minimum(steps, length - steps) / np.float32(length * size)))
    return np.sqrt(functools.reduce(np.add.outer, squares))


def _blurred(images: np.ndarray, cell: tuple[float, ...], sigma: float) -> np.ndarray:
    images = images.copy()
    for axis, size in enumerate(cell, 1):
        ndimage.correlate1d(images, _gaussian(sigma / size), axis, images, "constant")
    return images


def _trust(seen: np.ndarray, cell: tuple[float, ...], edges: Edges) -> np.ndarray:
    near = _blurred(seen.astype(float), cell, edges.edge_sigma)
    for _ in range(edges.edge_squarings):
        near *= near
    return near


@memoize
def _gaussian(sigma: float) -> np.ndarray:
    radius = min(round(3 * sigma), 64)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


def _shares(weights: np.ndarray) -> np.ndarray:
    weights = weights.reshape(len(weights), -1)
    shares = (weights / weights.max(axis=1, keepdims=True)).astype(np.float32, copy=False)
    shares *= shares >= 1e-4  # Lets kernels skip blocks, and avoids subnormal numbers.
    return shares / shares.sum(axis=1, keepdims=True)


@memoize
def _whole_pooling(grid: tuple[int, ...], cell: tuple[float, ...], edges: Edges) -> np.ndarray:
    """Without a region, the weights are a product over the axes."""
    factors = [
        _trust(np.ones((1, n)), (size,), edges)[0] for n, size in zip(grid, cell, strict=True)
    ]
    factors = [(factor / factor.max()).astype(np.float32) for factor in factors]
    return _shares(functools.reduce(np.multiply.outer, factors)[None])
