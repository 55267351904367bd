"""From a tile's dense features to the cues: the ways in which a place can be unusual.

Most cues are a place's features less those of its surroundings. Light, focus and the slow drift
of a material then cancel, and what remains varies alike in all good images.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skriesz._utils.lattices import Lattice, pooled_steps
from skriesz._utils.settings import settings_of
from skriesz.anomaly._edges import edge_factors, edge_weights
from skriesz.anomaly._light import trend
from skriesz.anomaly._lines import line_strengths
from skriesz.anomaly._settings import Looking
from skriesz.riesz._dense_tiles import Tile, Tiler


class Cue(NamedTuple):
    """Values whose distance from those of good surfaces is a sign of a defect."""

    lattice: Lattice
    width: float
    """The deviation of the Gaussian that the values are means under."""
    factors: np.ndarray | float = 1.0
    """For the squared distances, so that edges and the image's size do not raise them."""
    tolerance: np.ndarray | float = 0.0
    """A deviation of each channel that is allowed even if no good image shows it."""
    least_usual: float | None = None
    """If given, distances are divided by the usual one around them, or by this if it is more."""
    smoothing: float = 0.0


class Description(NamedTuple):
    """A tile's cues, of which the last is the surface."""

    points: Lattice
    """The finest points, with no values."""
    cues: list[Cue]
    blur: np.ndarray
    """How strongly blur affects each channel of the surface."""

    @property
    def surface(self) -> Lattice:
        """The features of the surroundings themselves, which tell the kinds of surface apart."""
        return self.cues[-1].lattice

    @property
    def n_bytes(self) -> int:
        """About the memory that it takes."""
        return sum(cue.lattice.values.nbytes for cue in self.cues)


def describe(tiler: Tiler, tile: Tile) -> Description:
    looking, poolings = settings_of(Looking, tiler.settings), tiler.features.poolings
    means, tensors = tiler.lattices(tile, are_pooled=False)
    region = None if means.weights is None else replace(means, values=means.weights, weights=None)
    weights = edge_weights(means, looking.edge_width)
    means, tensors = replace(means, weights=weights), replace(tensors, weights=weights)
    wavelengths, n_means = tiler.features.wavelengths(), means.values.shape[-1]
    is_value, n_tensors = wavelengths[:n_means] == 0, len(wavelengths) - n_means
    light = _even_out(means, tensors, is_value, looking)

    steps = pooled_steps(means.steps, means.spacing, looking.fine_thinning)
    fine = means.pooled_at(poolings[0], steps)
    mean_levels, tensor_levels = fine.pyramid(poolings[1:]), tensors.pyramid(poolings[1:])
    middle, wide, around = (
        _beside(level, _coherences(own, n_tensors))
        for level, own in zip(mean_levels, tensor_levels, strict=True)
    )
    turns = _turns(tensor_levels[0], tensor_levels[-1], n_tensors, looking.least_direction)

    # At some angles a fine weave beats against the points, and the finest channels show a moiré.
    fineness = wavelengths[0] / np.where(wavelengths > 0, wavelengths, np.inf)
    moire = looking.moire_tolerance * fineness
    in_fine, in_middle, in_wide, in_around = edge_factors([fine, *mean_levels], region, looking)
    least_fine, least_middle, least_wide = looking.least_usual
    fine = _less(fine, mean_levels[-1])
    cues = [
        Cue(fine, poolings[0], in_fine, 0, least_fine, looking.fine_smoothing),
        Cue(_less(middle, around), poolings[1], in_middle, moire, least_middle),
        Cue(_less(wide, around), poolings[2], in_wide, looking.wide_moire * moire, least_wide),
        Cue(turns, poolings[1], in_middle, 0, least_middle),
    ]
    if looking.n_directions:
        first_plane = (a.holding(a.values[..., is_value.argmax()]) for a in (means, middle))
        cues.append(Cue(line_strengths(_less(*first_plane), looking), poolings[0]))

    # Further planes hold mostly noise if their colour is even, so only the first tells the kind.
    columns = np.r_[: is_value.argmax(), n_means : n_means + n_tensors // tiler.features.n_planes]
    levels = _levels(light, tiler, around)
    surface = _beside(around.holding(around.values[..., columns]), levels)
    fineness = np.pad(fineness[columns], (0, levels.shape[-1]))
    tolerance = looking.kind_tolerance * (1 + looking.kind_moire * fineness)
    cues.append(Cue(surface, poolings[-1], in_around, tolerance))
    points = Lattice(np.empty((*means.grid, 0), np.float32), means.steps, means.spacing)
    return Description(points, cues, fineness**2)


def _even_out(means: Lattice, tensors: Lattice, is_value: np.ndarray, looking: Looking) -> Lattice:
    """Take the light out of both lattices, in place. Returns each plane's, and the log contrast."""
    values = means.values[..., is_value]
    means.values[..., is_value] = 0
    bands = np.sqrt(_dot(means.values, means.values)[..., None] / len(is_value))
    rough = _beside(means.holding(values), np.log(bands + np.float32(looking.least_contrast)))
    light = trend(rough, looking)
    # The bands' channels go with the root of the contrast; values and tensors with the contrast.
    gain = np.exp(-light[..., -1:])
    means.values[..., is_value] = (values - light[..., :-1]) * gain
    means.values[...] *= gain
    tensors.values[...] *= gain**2
    return means.holding(light)


def _levels(light: Lattice, tiler: Tiler, around: Lattice) -> np.ndarray:
    """What tells surfaces apart beside their texture: calibrated values, or else colour."""
    if tiler.exposure is None and tiler.mixing != "joint":
        return around.values[..., :0]
    levels = light.pooled(tiler.features.poolings[-1]).values
    if tiler.exposure is not None:
        levels[..., -1] *= 2  # From the root of the contrast to the contrast.
        return levels
    brightness = np.maximum(np.abs(levels[..., :1]), 1)
    return tiler.settings["colour_weight"] * levels[..., 1:3] / brightness


def _beside(lattice: Lattice, more: np.ndarray) -> Lattice:
    return lattice.holding(np.concatenate([lattice.values, more], axis=-1))


def _less(lattice: Lattice, coarser: Lattice) -> Lattice:
    values = coarser.over(lattice.box, lattice.steps)
    return lattice.holding(np.subtract(lattice.values, values, out=values))


def _coherences(tensors: Lattice, n_tensors: int) -> np.ndarray:
    parts = tensors.values.reshape(*tensors.grid, n_tensors, -1)
    return _dot(parts, parts) ** 0.25


def _turns(tensors: Lattice, around: Lattice, n_tensors: int, least: float) -> Lattice:
    """How each tensor departs from that of the surroundings: along it, and across it."""
    usual = around.over(tensors.box, tensors.steps).reshape(*tensors.grid, n_tensors, -1)
    change = tensors.values.reshape(usual.shape) - usual
    # Where the surroundings have no direction, nothing is along them and all is across.
    unit = usual / (np.sqrt(_dot(usual, usual))[..., None] + least)
    along = _dot(change, unit)
    across = np.sqrt(np.maximum(_dot(change, change) - along**2, 0))
    return tensors.holding(np.concatenate([along, across], axis=-1))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k", first, second)
