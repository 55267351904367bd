"""From a tile's dense features to the cues: the ways in which a place can be unusual.

Most cues are a place's features less those of its surroundings. Light, focus and the slow drift
of a material then cancel, and what remains varies alike in all good images.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skriesz._input.exposure import Exposure
from skriesz._utils.lattices import Lattice
from skriesz._utils.settings import settings_of
from skriesz.anomaly._edges import edge_weights, support
from skriesz.anomaly._light import trend
from skriesz.anomaly._lines import line_strengths
from skriesz.anomaly._settings import Looking
from skriesz.riesz._dense_tiles import Tile, Tiler


class Cue(NamedTuple):
    """Values whose distance from those of good surfaces is a sign of a defect."""

    lattice: Lattice
    fading: np.ndarray | float = 1.0
    """By which the squared distances shrink near the edges."""
    is_relative: bool = False
    """Whether the distances are measured against those around them."""
    smoothing: float = 0.0


class Description(NamedTuple):
    """A tile's cues, of which the first is at the finest points and the last is the surface."""

    cues: list[Cue]
    blur: np.ndarray
    """How strongly blur affects each channel of the surface."""

    @property
    def points(self) -> Lattice:
        return self.cues[0].lattice

    @property
    def surface(self) -> Lattice:
        """The features of the surroundings themselves, which tell the kinds of surface apart."""
        return self.cues[-1].lattice


def describe(tiler: Tiler, tile: Tile) -> Description:
    looking, n_planes = settings_of(Looking, tiler.settings), tiler.features.n_planes
    if tiler.mixing == "joint" and tiler.exposure is None:
        # Luminance is scaled like the colours, whose ratios to it then owe nothing to the light.
        tile = tile._replace(exposure=Exposure(np.zeros(1), np.hypot(*tile.exposure)))
    means, tensors = tiler.lattices(tile, are_pooled=False)
    region = None if means.weights is None else means.holding(means.weights)
    weights = edge_weights(means, looking.edge_width)
    means, tensors = replace(means, weights=weights), replace(tensors, weights=weights)
    wavelengths = tiler.features.wavelengths()
    is_value = wavelengths[: means.values.shape[-1]] == 0
    light = _even_out(means, tensors, is_value, looking)

    def cue(lattice: Lattice, sigma: float, power: int = 2, **options: bool | float) -> Cue:
        shares = support(lattice, region, 1.7 * math.hypot(sigma, looking.edge_fading))
        return Cue(replace(lattice, sigma=sigma), shares**power, **options)  # type: ignore[arg-type]

    poolings = tiler.features.poolings
    fine, middle, wide, around = means.pyramid(poolings)
    middle_tensors, wide_tensors, tensors_around = tensors.pyramid(poolings[1:])
    n_tensors = len(wavelengths) - len(is_value)
    middle = _beside(middle, _coherences(middle_tensors, n_tensors))
    wide = _beside(wide, _coherences(wide_tensors, n_tensors))
    surroundings = _beside(around, _coherences(tensors_around, n_tensors))
    values, values_around = (a.holding(a.values[..., is_value]) for a in (means, around))
    spots = values.pyramid(looking.spot_poolings)
    cues = [
        cue(_less(fine, around), poolings[0], is_relative=True, smoothing=looking.fine_smoothing),
        *(cue(_less(spot, values_around), spot.sigma, 1, is_relative=True) for spot in spots),
        cue(_less(middle, surroundings), poolings[1]),
        cue(_less(wide, surroundings), poolings[2]),
        cue(_turns(middle_tensors, tensors_around, n_tensors), poolings[1]),
    ]
    if looking.n_directions:
        detail = _less(*(a.holding(a.values[..., 0]) for a in (values, spots[-1])))
        lines = line_strengths(
            detail, looking.n_directions, looking.line_length, looking.light_pooling
        )
        cues.append(Cue(replace(lines, sigma=poolings[0])))

    # Further planes hold mostly noise if their colour is even, so only the first tells the kind.
    is_texture = np.r_[
        np.arange(len(is_value)) < len(is_value) // n_planes - 1,
        np.arange(n_tensors) < n_tensors // n_planes,
    ]
    levels = _levels(light.pooled(poolings[-1]), tiler)
    surface = _beside(around.holding(surroundings.values[..., is_texture]), levels)
    blur = np.r_[
        (wavelengths[is_texture].min() / wavelengths[is_texture]) ** 2,
        0 * levels[(0,) * len(around.grid)],
    ]
    return Description([*cues, cue(surface, poolings[-1], 1)], blur)


def _even_out(means: Lattice, tensors: Lattice, is_value: np.ndarray, looking: Looking) -> Lattice:
    """Take the light out of both lattices, in place. Returns each plane's, and the log contrast."""
    n_bands = np.argmax(is_value)
    bands = np.abs(means.values[..., :n_bands]) @ np.full((n_bands, 1), 1 / n_bands, np.float32)
    values = means.values[..., is_value]
    rough = _beside(means.holding(values), np.log(bands + np.float32(looking.least_contrast)))
    light = trend(rough, looking.light_pooling)
    # The bands' channels go with the root of the contrast; values and tensors with the contrast.
    gain = np.exp(-light[..., -1:])
    means.values[..., is_value] = (values - light[..., :-1]) * gain
    means.values[...] *= gain
    tensors.values[...] *= gain**2
    return means.holding(light)


def _levels(light: Lattice, tiler: Tiler) -> np.ndarray:
    """What tells surfaces apart beside their texture: calibrated values, or else colour."""
    if tiler.exposure is not None:
        return light.values
    if tiler.mixing == "joint":
        return light.values[..., 1:3] / np.maximum(light.values[..., :1], 0.1) / 2
    return light.values[..., :0]


def _beside(lattice: Lattice, more: np.ndarray) -> Lattice:
    return lattice.holding(np.concatenate([lattice.values, more], axis=-1))


def _less(lattice: Lattice, coarser: Lattice) -> Lattice:
    values = coarser.over(lattice.box, lattice.steps)
    return lattice.holding(np.subtract(lattice.values, values, out=values))


def _coherences(tensors: Lattice, n_tensors: int) -> np.ndarray:
    parts = tensors.values.reshape(*tensors.grid, n_tensors, -1)
    return _dot(parts, parts) ** 0.25


def _turns(tensors: Lattice, around: Lattice, n_tensors: int) -> Lattice:
    """How each tensor departs from that of the surroundings: along it, and across it."""
    usual = around.over(tensors.box, tensors.steps).reshape(*tensors.grid, n_tensors, -1)
    change = tensors.values.reshape(usual.shape) - usual
    # Where the surroundings have no direction, nothing is along them and all is across.
    unit = usual / (np.sqrt(_dot(usual, usual))[..., None] + 0.02)
    along = _dot(change, unit)
    across = np.sqrt(np.maximum(_dot(change, change) - along**2, 0))
    return tensors.holding(np.concatenate([along, across], axis=-1))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k", first, second)
