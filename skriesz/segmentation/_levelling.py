"""Undoing what standardising does to an image that holds only some of the classes.

A crop of one dark texture is standardised to the same mean and deviation as the whole mosaic was.
So a gain and an offset are sought under which an image's features fit one class, or a few. The
offset may vary across the image, as it does under other light than the training's.
"""

import itertools
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple, TypedDict

import numpy as np
from scipy import linalg

from skriesz._utils.lattices import Lattice, centres, table_at
from skriesz.segmentation._discriminant import class_moments, shrunk, some_rows
from skriesz.segmentation._light import Light, light_terms, typical_ramp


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
    # Light counts as uneven past this whitened variance, which is more than the training showed.
    least_light_variance: float = 0.25
    # Uneven light raises an image's deviation, so the gains that are tried with it are mostly high.
    light_gains: tuple[float, ...] = (0.8, 1.0, 1.2, 1.5, 1.9)
    # How often the light and the classes are fitted to each other.
    n_light_rounds: int = 3
    # In points of the pooling, how far apart places are compared to find a ramp.
    ramp_step: int = 2


class Change(NamedTuple):
    """A factor and an offset for each channel of a pooling."""

    factors: np.ndarray
    offsets: np.ndarray
    """A row for each of the `light_terms`."""
    ends: np.ndarray
    """The least and the greatest coordinates in the image that were looked at."""

    def apply(self, lattices: list[Lattice], origin: tuple[int, ...]) -> None:
        """Change a tile's dense features, which have two lattices for each pooling, in place."""
        first = lattices[0].values.shape[-1]
        for lattice, part in zip(lattices, itertools.cycle([slice(first), slice(first, None)])):
            lattice.values[...] *= self.factors[part]
            offsets = self.offsets[:, part]
            if len(moved := np.flatnonzero(offsets.any(axis=0))):
                terms = light_terms(centres(lattice.box, lattice.steps) + origin, self.ends)
                lattice.values[..., moved] += terms @ offsets[:, moved]


class ClassShapes(TypedDict):
    """The classes' means, a matrix that whitens their variation, and the training's misfit."""

    means: np.ndarray
    whitening: np.ndarray
    is_own_value: np.ndarray
    """Which channels are the planes' own values."""
    misfit: float


class _Trial(NamedTuple):
    misfit: float
    """With a handicap for its kind of change."""
    gain: float
    offsets: np.ndarray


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
    shapes["misfit"] = float(_misfit(columns[some_rows(len(columns))], shapes, settings))
    return shapes


def choose_change(
    lattices: list[Lattice],
    origin: tuple[int, ...],
    shapes: ClassShapes,
    wavelengths: np.ndarray,
    is_centred: np.ndarray,
    settings: Levelling,
) -> Change | None:
    """The change that suits a tile's dense features, or None if none clearly does."""
    is_used, is_own_value = wavelengths <= settings.levelling_wavelength, shapes["is_own_value"]
    pooled = lattices[2 * settings.levelling_pooling :][:2]
    points = _some_points(lattices[0], pooled[0].steps, settings)
    table, is_centred = table_at(pooled, points)[:, is_used], is_centred[is_used]
    if not len(table) or (misfit := _misfit(table, shapes, settings)) <= shapes["misfit"]:
        return None
    ends = np.array([points.min(axis=0), points.max(axis=0)]) + origin
    light = Light(light_terms(points + origin, ends), is_own_value, is_centred)
    own_values = pooled[0].holding(pooled[0].values[..., np.flatnonzero(wavelengths == 0)])
    ramp = np.zeros_like(table)
    ramp[:, is_own_value] = typical_ramp(own_values, points, settings.ramp_step)
    trials = list(_under_even_light(table, is_centred, shapes, settings))
    lit = _under_any_light(table, light, ramp, shapes, settings)
    if light.variance(lit.offsets @ shapes["whitening"]) > settings.least_light_variance:
        trials.append(lit)
    best = min(trials, key=attrgetter("misfit"))
    offsets = np.zeros((len(lit.offsets), len(wavelengths)))
    offsets[: len(best.offsets), is_used] = best.offsets
    factors = _factors(best.gain, wavelengths == 0)
    return Change(factors, offsets, ends) if best.misfit < misfit else None


def _under_even_light(
    table: np.ndarray, is_centred: np.ndarray, shapes: ClassShapes, settings: Levelling
) -> Iterator[_Trial]:
    """The best for one class, if the rows may be of one; and the best for several."""
    means, is_own_value = shapes["means"], shapes["is_own_value"]
    gains = np.logspace(*settings.gain_octaves, settings.n_gains, base=2)
    strengths = np.linalg.norm(table[:, ~is_own_value], axis=1)
    if strengths.std() <= settings.most_unevenness * strengths.mean():
        factors = _factors(gains[:, None, None], is_own_value)
        offsets = (means - factors * np.median(table, axis=0)) * is_centred
        misfits = _distances(table * factors, means - offsets, shapes, settings).mean(axis=-1)
        k, code = np.unravel_index(misfits.argmin(), misfits.shape)
        yield _Trial(misfits.min() - np.log(settings.lone_share), gains[int(k)], offsets[k, [code]])
    gains = gains[gains >= settings.least_mixed_gain]
    scaled = table * _factors(gains[:, None, None], is_own_value)
    # The classes are told by their texture, and then say what the offset is.
    codes = _classes_without(is_centred, scaled, shapes, settings)
    gaps = means[:, is_centred][codes] - scaled[..., is_centred]
    offsets = np.zeros_like(scaled[:, :1])
    offsets[..., is_centred] = np.median(gaps, axis=1, keepdims=True)
    misfits = _misfit(scaled + offsets, shapes, settings) - np.log(settings.mixed_share)
    yield _Trial(misfits.min(), gains[misfits.argmin()], offsets[misfits.argmin()])


def _under_any_light(
    table: np.ndarray, light: Light, ramp: np.ndarray, shapes: ClassShapes, settings: Levelling
) -> _Trial:
    means, gains = shapes["means"], np.array(settings.light_gains)
    factors = _factors(gains[:, None, None], shapes["is_own_value"])
    scaled = table * factors
    # Some classes differ only in brightness, so their texture is not the only start.
    by_texture = _classes_without(shapes["is_own_value"], scaled, shapes, settings)
    by_all = _distances((table - ramp) * factors, means, shapes, settings).argmin(axis=-2)
    codes = np.array([by_texture, by_all])
    for _ in range(settings.n_light_rounds):
        offsets = light.fit(means[codes] - scaled)
        distances = _distances(scaled + light.terms @ offsets, means, shapes, settings)
        codes = distances.argmin(axis=-2)
    misfits = distances.min(axis=-2).mean(axis=-1)
    start, k = np.unravel_index(misfits.argmin(), misfits.shape)
    return _Trial(misfits.min(), gains[k], offsets[start, k])


def _classes_without(
    is_left_out: np.ndarray, tables: np.ndarray, shapes: ClassShapes, settings: Levelling
) -> np.ndarray:
    """Each row's nearest class, by the other channels."""
    kept = tables * ~is_left_out, shapes["means"] * ~is_left_out
    return _distances(*kept, shapes, settings).argmin(axis=-2)


def _factors(gains: np.ndarray | float, is_own_value: np.ndarray) -> np.ndarray:
    return np.where(is_own_value, gains, np.sqrt(gains)).astype(np.float32)


def _misfit(tables: np.ndarray, shapes: ClassShapes, settings: Levelling) -> np.ndarray:
    return _distances(tables, shapes["means"], shapes, settings).min(axis=-2).mean(axis=-1)


def _distances(
    tables: np.ndarray, means: np.ndarray, shapes: ClassShapes, settings: Levelling
) -> np.ndarray:
    """Log squared distances from each class, at these `means`, to each row; both may be stacked.

    They count relative to the class's strength, or else shrinking would always help.
    """
    rows, middles = tables @ shapes["whitening"], means @ shapes["whitening"]
    squares = _squares(middles)[..., None] - 2 * middles @ rows.mT + _squares(rows)[..., None, :]
    strengths = _squares((means * ~shapes["is_own_value"]) @ shapes["whitening"]) + 1e-12
    return np.log(squares.clip(settings.least_misfit) / strengths[..., None])


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...c,...c", rows, rows)


def _some_points(finest: Lattice, steps: tuple[int, ...], settings: Levelling) -> np.ndarray:
    points = centres(finest.box, steps).reshape(-1, len(finest.grid))
    if finest.weights is not None:
        points = points[table_at([finest.holding(finest.weights)], points)[:, 0] > 0.5]
    return points[np.random.RandomState(0).permutation(len(points))[: settings.levelling_points]]
