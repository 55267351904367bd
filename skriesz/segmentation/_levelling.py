"""Undoing what standardising does to an image that holds only some of the classes.

A crop of one dark texture is standardised to the same mean and deviation as the whole mosaic was.
So a gain and an offset are sought under which an image's features fit one class, or a few.
"""

import itertools
from typing import NamedTuple, TypedDict

import numpy as np
from scipy import linalg

from skriesz._utils.lattices import Lattice, centres, table_at
from skriesz.segmentation._discriminant import class_moments, shrunk, some_rows


class Levelling(NamedTuple):
    """The settings of levelling."""

    # The pooling whose features are compared, counted from the finest.
    levelling_pooling: int = 1
    # Longer bands would ring into a faint class from its neighbours.
    levelling_wavelength: float = 16.0
    levelling_shrinkage: float = 2.0
    # So many gains are tried, between these powers of 2, on so many points.
    n_gains: int = 48
    gain_octaves: tuple[float, float] = (-8.0, 1.5)
    levelling_points: int = 400
    # A floor under squared distances, of which the logarithm is taken.
    least_misfit: float = 1e-3
    # A change must lower the typical squared distance to this share: if it fits one class, and if
    # it fits several, which is easier.
    lone_share: float = 0.9
    mixed_share: float = 0.8
    # Past this relative deviation of its bands' strength an image is not of one texture. Made
    # faint enough, it would still fit a plain class.
    most_unevenness: float = 0.2
    # For the same reason, an image of several textures gets no lower gain than this.
    least_mixed_gain: float = 0.25


class Change(NamedTuple):
    """A factor and an offset for each channel of a pooling."""

    factors: np.ndarray
    offsets: np.ndarray

    def apply(self, lattices: list[Lattice]) -> None:
        """Change dense features, which have two lattices for each pooling, in place."""
        first = lattices[0].values.shape[-1]
        for lattice, part in zip(lattices, itertools.cycle([slice(first), slice(first, None)])):
            lattice.values[...] *= self.factors[part]
            lattice.values[...] += self.offsets[part]


class ClassShapes(TypedDict):
    """The classes' means, a matrix that whitens their variation, and the training's misfit."""

    means: np.ndarray
    whitening: np.ndarray
    is_own_value: np.ndarray
    """Which channels are the planes' own values."""
    misfit: float


def fit_shapes(
    table: np.ndarray, codes: np.ndarray, wavelengths: np.ndarray, settings: Levelling
) -> ClassShapes:
    is_used = wavelengths <= settings.levelling_wavelength
    columns = table[:, settings.levelling_pooling * len(wavelengths) + np.flatnonzero(is_used)]
    within = class_moments(columns, codes, codes.max() + 1)[1]
    # Points near borders, of which the training has many, would shift a mean.
    means = np.array([np.median(columns[codes == code], axis=0) for code in range(codes.max() + 1)])
    whitening = linalg.inv(linalg.cholesky(shrunk(within, settings.levelling_shrinkage)))
    shapes = ClassShapes(
        means=means,
        whitening=whitening.astype(np.float32),
        is_own_value=wavelengths[is_used] == 0,
        misfit=0,
    )
    shapes["misfit"] = _misfit(columns[some_rows(len(columns))], shapes, settings)
    return shapes


def choose_change(
    lattices: list[Lattice],
    shapes: ClassShapes,
    wavelengths: np.ndarray,
    is_centred: np.ndarray,
    settings: Levelling,
) -> Change | None:
    """The change that suits a tile's dense features, or None if none clearly does."""
    is_used, is_own_value = wavelengths <= settings.levelling_wavelength, shapes["is_own_value"]
    table = _some_points(lattices, settings)[:, is_used]
    if not len(table) or (misfit := _misfit(table, shapes, settings)) <= shapes["misfit"]:
        return None
    strengths = np.linalg.norm(table[:, ~is_own_value], axis=1)
    is_even = strengths.std() <= settings.most_unevenness * strengths.mean()
    means, is_centred = shapes["means"], is_centred[is_used]
    least, level, best = misfit, np.median(table, axis=0), None
    for gain in np.logspace(*settings.gain_octaves, settings.n_gains, base=2):
        factors = np.where(wavelengths == 0, gain, np.sqrt(gain)).astype(np.float32)
        scaled, trials = table * factors[is_used], []
        if is_even:
            offsets = (means - factors[is_used] * level) * is_centred
            misfits = _distances(scaled, means - offsets, shapes, settings).mean(axis=1)
            trials.append((misfits.min() - np.log(settings.lone_share), offsets[misfits.argmin()]))
        if gain >= settings.least_mixed_gain:
            # The classes are told by their texture, and then say what the offset is.
            bands = scaled * ~is_centred, means * ~is_centred
            codes = _distances(*bands, shapes, settings).argmin(axis=0)
            offset = np.median(means[codes] - scaled, axis=0) * is_centred
            mixed = _misfit(scaled + offset, shapes, settings)
            trials.append((mixed - np.log(settings.mixed_share), offset))
        for found, offset in trials:
            if found < least:
                least, best = found, Change(factors, np.zeros_like(factors))
                best.offsets[is_used] = offset
    return best


def _misfit(table: np.ndarray, shapes: ClassShapes, settings: Levelling) -> float:
    return float(_distances(table, shapes["means"], shapes, settings).min(axis=0).mean())


def _distances(
    table: np.ndarray, means: np.ndarray, shapes: ClassShapes, settings: Levelling
) -> np.ndarray:
    """Log squared distances from each class, at these `means`, to each row.

    They count relative to the class's strength, or else shrinking would always help.
    """
    rows, middles = table @ shapes["whitening"], means @ shapes["whitening"]
    squares = np.sum(middles**2, axis=1)[:, None] - 2 * middles @ rows.T + np.sum(rows**2, axis=1)
    bands = (means * ~shapes["is_own_value"]) @ shapes["whitening"]
    strengths = np.sum(bands**2, axis=1, keepdims=True) + 1e-12
    return np.log(squares.clip(settings.least_misfit) / strengths)


def _some_points(lattices: list[Lattice], settings: Levelling) -> np.ndarray:
    finest, pooled = lattices[0], lattices[2 * settings.levelling_pooling :][:2]
    points = centres(finest.box, pooled[0].steps).reshape(-1, len(finest.grid))
    if finest.weights is not None:
        points = points[table_at([finest.holding(finest.weights)], points)[:, 0] > 0.5]
    some = np.random.RandomState(0).permutation(len(points))[: settings.levelling_points]
    return table_at(pooled, points[some])
