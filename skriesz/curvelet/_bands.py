"""Magnitudes of a batch's aligned curvelet bands, and the weights that pool them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from skriesz._input.batches import Batch
from skriesz._utils import buffers
from skriesz._utils.cells import cell_shares
from skriesz._utils.fourier import fast_length, half_spectra, remove_seams
from skriesz._utils.settings import Settings, settings_of
from skriesz.curvelet._alignment import Probing, principal_direction, principal_wedge
from skriesz.curvelet._filters import HIGHEST_FREQUENCY, Scale
from skriesz.curvelet._wrapping import Spectra


class BandSampling(NamedTuple):
    """The settings of the bands' grids."""

    # Samples along an axis, for each independent coefficient.
    band_density: float = 1.0


@dataclass(frozen=True)
class Bands:
    """One scale of a batch.

    Attributes
    ----------
    magnitudes : float32 array of shape (n_planes, n_wedges, n_cells)
        Of the filtered images, on one grid for all wedges.
    weights : float32 array of shape (n_cells,)
        Each cell's part in the statistics, in any unit.
    gain : float
        Gives `magnitudes` the unit in which white noise of deviation 1 has a mean square of 1.
    direction : array of shape (n_planes,), or None
        What the wedges were aligned to, in half turns.
    """

    magnitudes: np.ndarray
    weights: np.ndarray
    gain: float
    direction: np.ndarray | None


def aligned_bands(
    batch: Batch, scales: Sequence[Scale], align: str | None, settings: Settings
) -> Iterator[Bands]:
    """Yield the scales from coarse to fine, each with its principal wedge first."""
    spectra, n_planes = _spectra(batch.planes, batch), len(batch.planes)
    common = region_direction(batch, scales, settings, spectra) if align == "global" else None
    for scale in scales:
        grid = sampling_grid(scale, spectra.shape, batch.spacing, settings["band_density"])
        if scale.is_directional:
            # Wedge 0 is centred on the direction, where an error in it matters least.
            first = np.zeros(n_planes) if common is None else common * scale.n_wedges - 0.5
            values = spectra.wedges(scale, grid, "forward", first, scale.n_wedges)
        else:
            values = spectra.isotropic_band(scale, grid, "forward", HIGHEST_FREQUENCY)
        magnitudes = np.abs(values, buffers.empty(values.shape, np.float32))
        magnitudes = magnitudes.reshape(n_planes, scale.n_wedges, -1)
        del values
        weights = _pool(magnitudes, batch, grid)
        direction = common if scale.is_directional else None
        if scale.is_directional and align in ("energy", "per_scale"):
            principal, direction = principal_wedge(magnitudes, weights, align)
            order = (principal[:, None] + np.arange(scale.n_wedges)) % scale.n_wedges
            magnitudes = magnitudes[np.arange(n_planes)[:, None], order]
        n_shares = 2 * scale.n_wedges if scale.is_directional else 1
        yield Bands(magnitudes, weights, math.sqrt(n_shares / scale.area), direction)


def region_direction(
    batch: Batch, scales: Sequence[Scale], settings: Settings, spectra: Spectra | None = None
) -> np.ndarray:
    """The principal direction of the region alone, even if the filters see its surroundings."""
    if spectra is None or batch.seen is not batch.inside:
        spectra = _region_spectra(batch)
    return principal_direction(spectra, scales, settings_of(Probing, settings))


def typical_magnitudes(batch: Batch, scales: Sequence[Scale]) -> np.ndarray:
    """Each scale's root mean square, from the spectrum alone, in the unit of `Bands.gain`."""
    spectra = _region_spectra(batch)
    share = 1 if batch.inside is None else batch.inside.mean()
    powers = [2 * spectra.power_by_direction(s, 4).sum(axis=1) / (share * s.area) for s in scales]
    return np.sqrt(np.column_stack(powers))


def sampling_grid(
    scale: Scale, shape: Sequence[int], spacing: Sequence[float], rate: float
) -> list[int]:
    """A fast grid with about `rate` samples for each independent coefficient.

    Statistics need no inverse, so a wedge may wrap onto itself: that only leaves out samples.
    One grid then serves every wedge at any angle.
    """
    if scale.is_directional:
        density = 4 * scale.outer / math.sqrt(scale.n_wedges)
    else:
        density = 2 * min(2 * scale.outer, HIGHEST_FREQUENCY)
    return [
        fast_length(math.ceil(n * min(size * rate * density, 1)))
        for n, size in zip(shape, spacing, strict=True)
    ]


def _spectra(pixels: np.ndarray, batch: Batch) -> Spectra:
    values = half_spectra(pixels)
    remove_seams(values, pixels)
    return Spectra(values, pixels.shape[1:], batch.spacing)


def _region_spectra(batch: Batch) -> Spectra:
    return _spectra(batch.planes if batch.inside is None else batch.planes * batch.inside, batch)


def _pool(magnitudes: np.ndarray, batch: Batch, grid: Sequence[int]) -> np.ndarray:
    """The cells' weights. Also makes up, in place, for the energy that unseen pixels lack."""
    if batch.inside is None:
        return np.ones(math.prod(grid), np.float32)
    weights = cell_shares(batch.inside, grid)
    if batch.seen is not None:
        seen = weights if batch.seen is batch.inside else cell_shares(batch.seen, grid)
        coverage = np.maximum(ndimage.uniform_filter(seen, 3, mode="wrap"), 1e-3)
        magnitudes /= np.sqrt(coverage).ravel()
        weights = weights * coverage
    return (weights / weights.max()).ravel()
