"""Magnitudes of a batch's aligned curvelet bands, and the weights that pool them."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from skriesz._input.batches import Batch
from skriesz._spectra.contrast import (
    detail_filter,
    is_divided,
    region_contrasts,
    whole_contrasts,
)
from skriesz._spectra.coverage import Coverage, Edges, Envelopes, cell_shares
from skriesz._spectra.spectra import batch_spectra
from skriesz._utils import buffers
from skriesz._utils.fourier import fast_length
from skriesz._utils.settings import Settings, settings_of
from skriesz.curvelet._alignment import (
    Probing,
    dipole_direction,
    principal_direction,
    principal_wedge,
)
from skriesz.curvelet._filters import HIGHEST_FREQUENCY, Scale
from skriesz.curvelet._wrapping import Spectra


class BandSampling(NamedTuple):
    """The settings of the bands."""

    # Samples along an axis, for each independent coefficient.
    band_density: float = 1.0
    # Where the coarsest scale starts, as a share of the frequency at which it starts to fall. With
    # 0 it holds all slower variation, of which a larger image has more.
    coarsest_start: float = 0.25
    # Wedges are long, so a region needs more room for them than `Regions` asks by default: a disc
    # needs a diameter of four wavelengths. The coarsest scale has no wedges.
    region_step: float = 1.3
    coarsest_needs_less: bool = True


@dataclass(frozen=True)
class Bands:
    """One scale of a batch.

    Attributes
    ----------
    magnitudes : float32 array of shape (n_planes, n_wedges, n_cells)
        Of the filtered images, on one grid for all wedges.
    weights : float32 array of shape (n_planes or 1, n_cells)
        Each cell's part in the statistics, in any unit.
    gains : array of shape (n_planes,)
        Give `magnitudes` the unit in which white noise of contrast 1 has a mean square of 1.
    direction : array of shape (n_planes,), or None
        What the wedges were aligned to, in half turns.
    """

    magnitudes: np.ndarray
    weights: np.ndarray
    gains: np.ndarray
    direction: np.ndarray | None


def aligned_bands(
    batch: Batch, scales: Sequence[Scale], align: str | None, settings: Settings
) -> Iterator[Bands]:
    """Yield the scales from coarse to fine, each with its principal wedge first."""
    spectra, n_planes = _spectra(batch, settings), len(batch.planes)
    contrasts = _contrasts(batch, spectra, settings)
    common = _common_direction(batch, scales, settings, spectra) if align == "global" else None
    for scale in scales:
        grid = sampling_grid(scale, spectra.shape, batch.spacing, settings["band_density"])
        # Wedge 0 is centred on the direction, where an error in it matters least.
        first = np.zeros(n_planes) if common is None else common * scale.n_wedges - 0.5
        magnitudes = _magnitudes(spectra, scale, grid, first)
        weights = _pool(magnitudes, batch, scale, grid, settings)
        direction = common if scale.is_directional else None
        if scale.is_directional and align in ("energy", "per_scale"):
            principal, direction = principal_wedge(magnitudes, weights, align)
            order = (principal[:, None] + np.arange(scale.n_wedges)) % scale.n_wedges
            magnitudes = magnitudes[np.arange(n_planes)[:, None], order]
        n_shares = 2 * scale.n_wedges if scale.is_directional else 1
        yield Bands(magnitudes, weights, math.sqrt(n_shares / scale.area) / contrasts, direction)


def region_direction(batch: Batch, scales: Sequence[Scale], settings: Settings) -> np.ndarray:
    """The principal direction of the region alone, even if the filters see its surroundings."""
    probing = settings_of(Probing, settings)
    return principal_direction(_region_spectra(batch, settings), scales, probing)


def _common_direction(
    batch: Batch, scales: Sequence[Scale], settings: Settings, spectra: Spectra
) -> np.ndarray:
    """The same, unless a region's is only chance, which would raise its first wedges."""
    probing = settings_of(Probing, settings)
    if batch.seen is not batch.inside:
        spectra = _region_spectra(batch, settings)
    if batch.inside is None or batch.n_octaves is None:
        return principal_direction(spectra, scales, probing)
    inside = batch.by_plane(batch.inside)
    areas = np.array([np.count_nonzero(region) for region in inside]) * math.prod(batch.spacing)
    directions = principal_direction(spectra, scales, probing, areas)
    is_chance = np.isnan(directions)
    directions[is_chance] = dipole_direction(batch.planes[is_chance] * inside[is_chance])
    return directions


def typical_magnitudes(batch: Batch, scales: Sequence[Scale], settings: Settings) -> np.ndarray:
    """Each scale's root mean square, from the spectrum alone, in the unit of `Bands.gains`."""
    spectra = _region_spectra(batch, settings)
    contrasts = _contrasts(
        batch, spectra if batch.seen is batch.inside else _spectra(batch, settings), settings
    )
    shares = 1 if batch.inside is None else batch.by_plane(batch.inside.mean(axis=(1, 2)))
    powers = [2 * spectra.power_by_direction(s, 4).sum(axis=1) / (shares * s.area) for s in scales]
    return np.sqrt(np.column_stack(powers)) / contrasts[:, None]


@functools.lru_cache(1024)
def sampling_grid(
    scale: Scale, shape: tuple[int, ...], spacing: tuple[float, ...], rate: float
) -> tuple[int, ...]:
    """A fast grid with about `rate` samples for each independent coefficient.

    Statistics need no inverse, so a wedge may wrap onto itself: that only leaves out samples.
    One grid then serves every wedge at any angle.
    """
    if scale.is_directional:
        density = 4 * scale.outer / math.sqrt(scale.n_wedges)
    else:
        density = 2 * min(2 * scale.outer, HIGHEST_FREQUENCY)
    pairs = zip(shape, spacing, strict=True)
    return tuple([fast_length(math.ceil(n * min(size * rate * density, 1))) for n, size in pairs])


def _spectra(batch: Batch, settings: Settings, planes: np.ndarray | None = None) -> Spectra:
    return Spectra(batch_spectra(batch, settings, planes), batch.shape, batch.spacing)


def _region_spectra(batch: Batch, settings: Settings) -> Spectra:
    return _spectra(
        batch,
        settings,
        None if batch.inside is None else batch.planes * batch.by_plane(batch.inside),
    )


def _magnitudes(
    spectra: Spectra, scale: Scale, grid: tuple[int, ...], first: np.ndarray
) -> np.ndarray:
    if scale.is_directional:
        values = spectra.wedges(scale, grid, first, scale.n_wedges)
    else:
        values = spectra.isotropic_band(scale, grid, limit=HIGHEST_FREQUENCY)
    magnitudes = np.abs(values, buffers.empty(values.shape, np.float32))
    return magnitudes.reshape(len(values), scale.n_wedges, -1)


def _contrasts(batch: Batch, spectra: Spectra, settings: Settings) -> np.ndarray:
    if not is_divided(batch, settings):
        return np.ones(len(spectra.values))
    if batch.inside is None:
        return whole_contrasts(batch, spectra.values)
    filtered = spectra.values * detail_filter(batch.shape, batch.spacing)
    detail = fft.irfft2(filtered, batch.shape, norm="forward", overwrite_x=True)
    # Cells of about two pixels are enough for the weights.
    grid = tuple(
        fast_length(math.ceil(n * min(size, 1) / 2))
        for n, size in zip(batch.shape, batch.spacing, strict=True)
    )
    squares = cell_shares(np.square(detail, out=detail), grid).reshape(len(detail), -1)
    coverage = Coverage(batch, grid)
    pooling = coverage.pooling(settings_of(Edges, settings))
    return region_contrasts(squares, coverage, pooling)


def _pool(
    magnitudes: np.ndarray, batch: Batch, scale: Scale, grid: tuple[int, ...], settings: Settings
) -> np.ndarray:
    """The cells' weights. Also makes up, in place, for the energy that unseen pixels lack."""
    if batch.inside is None:
        return np.ones((1, math.prod(grid)), np.float32)
    coverage = Coverage(batch, grid)
    assert coverage.inside is not None
    weights = coverage.inside.reshape(len(coverage.inside), -1)
    if coverage.seen is None:
        return weights
    if coverage.is_corrected:
        envelopes = Envelopes(_envelope, (scale.n_wedges, scale.outer == math.inf))
        support = coverage.support(envelopes, scale.wavelength)
        magnitudes /= np.sqrt(support)
        weights = weights * np.square(support[:, 0])
        # The finest scale lies far from most of an image's power, of which edges leak the most.
        return (
            weights * coverage.pooling(settings_of(Edges, settings))
            if scale.outer == math.inf
            else weights
        )
    # Regions that are not corrected take the data's share of the neighbouring cells for that.
    shares = np.maximum(ndimage.uniform_filter(coverage.seen, (1, 3, 3), mode="wrap"), 1e-3)
    shares = shares.reshape(len(shares), -1)
    magnitudes /= np.sqrt(shares)[:, None]
    return weights * shares


def _envelope(n_wedges: int, is_finest: bool) -> np.ndarray:
    """Drawn at a quarter of the resolution for the finest scale, whose wavelength is 2."""
    scale = Scale(1 / 4, math.inf, 1, True) if is_finest else Scale(1 / 16, 1 / 8, n_wedges, True)
    shape = (256, 256)
    impulse = Spectra(
        np.ones((1, 256, 129), np.complex64), shape, (0.25, 0.25) if is_finest else (1, 1)
    )
    return np.sum(_magnitudes(impulse, scale, shape, np.zeros(1))[0] ** 2, axis=0).reshape(
        1, *shape
    )
