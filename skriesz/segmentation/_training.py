"""From images and their labels, if any, to the table that a classifier learns from."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skriesz._utils.settings import settings_of
from skriesz.riesz._dense_tiles import Tiler, Workers
from skriesz.segmentation._context import with_context
from skriesz.segmentation._discriminant import class_moments, discriminant, shrunk
from skriesz.segmentation._growing import Growing, find_textures, grow_strokes
from skriesz.segmentation._labels import Labelled
from skriesz.segmentation._levelling import ClassShapes, Levelling, fit_shapes
from skriesz.segmentation._outlines import Outline
from skriesz.segmentation._points import PointReader, Points, joined
from skriesz.segmentation._strokes import check_ground
from skriesz.segmentation._survey import Survey, survey_of

# A feature's variance below this is rounding noise.
_ROUNDING = 1e-6


class Training(NamedTuple):
    """The settings of the training points."""

    # The most points that the classifier gets with the user's labels, and with grown ones.
    most_labelled: int = 80_000
    most_grown: int = 5_000
    # The most that regions are grown on, and from.
    most_surveyed: int = 2**15
    most_strokes: int = 2_000
    # The wider poolings of a few regions would tell where they lie, rather than what they hold. So
    # they are used only with the user's own labels, if those hold enough independent samples.
    least_poolings: int = 2
    least_samples: float = 100.0
    # Up to this area every pooling is taken to vary as much as the finest, and then less and less.
    # The first guess takes a share of that.
    small_area: float = 2.0**14
    guess_floor: float = 0.2
    # Labels that cover less of their images are strokes, which are grown into regions.
    least_cover: float = 0.2
    # A class is drawn in proportion to its size to the first power, so that a rare one is learned.
    # It is predicted as if its size were to the second, which suits the mean IoU.
    drawn_power: float = 0.5
    prior_power: float = 0.9
    # How much likelier a grown point is to be drawn at a border, where there is most to learn.
    border_weight: float = 10.0


class Lesson(NamedTuple):
    """What a classifier learns from, and the segmenter's fitted attributes that go with it."""

    table: np.ndarray
    codes: np.ndarray
    guess: np.ndarray
    feature_means: np.ndarray
    feature_scales: np.ndarray
    class_offsets: np.ndarray
    class_shapes: ClassShapes


class Examples(NamedTuple):
    """Points whose classes are known, or have been found."""

    points: Points
    sizes: np.ndarray
    """Those of the classes."""
    n_poolings: int
    area: float
    """That of the regions that the points stand for, in pixels of the resolution."""


class Trainer:
    """Finds the examples in some images, and makes a lesson of them."""

    def __init__(
        self, entries: list[Any], outlines: list[Outline], tiler: Tiler, workers: Workers
    ) -> None:
        self.outlines, self.tiler = outlines, tiler
        self.reader = PointReader(entries, tiler, workers)
        self.training = settings_of(Training, tiler.settings)
        self.growing = settings_of(Growing, tiler.settings)

    def from_labels(
        self, drawn: list[Labelled], classes: np.ndarray, counts: np.ndarray, *, checks_ground: bool
    ) -> Examples:
        """From some labelled pixels of each image, and the number of all in each class."""
        positions, labels, weights = map(np.concatenate, zip(*drawn, strict=True))
        images = np.repeat(np.arange(len(drawn)), [len(part.labels) for part in drawn])
        labelled = Points(images, positions, np.searchsorted(classes, labels))
        if checks_ground:
            spacings = np.array([outline.spacing for outline in self.outlines])
            check_ground(self.reader, labelled, spacings, classes, counts)
        # Neighbouring pixels have nearly the same features.
        wanted = min(max(counts.sum() / 4, self.training.most_strokes), self.training.most_labelled)
        labelled = self._draw(labelled, weights, wanted)
        n_pixels = sum(self.outlines[image].area for image in np.unique(images))
        if counts.sum() >= self.training.least_cover * n_pixels:
            area = sum(
                part.weights.sum() * math.prod(outline.spacing)
                for part, outline in zip(drawn, self.outlines, strict=True)
            )
            return Examples(labelled, counts, self._supported_poolings(area), area)
        strokes = self._draw(labelled, np.ones(len(labelled.codes)), self.training.most_strokes)
        survey, points = survey_of(self.reader, self.outlines, self.training.most_surveyed, strokes)
        codes = grow_strokes(survey, len(classes), self.growing)
        sizes = np.bincount(np.r_[codes, strokes.codes])
        points = joined([labelled, self._draw_grown(survey, points._replace(codes=codes))])
        return Examples(points, sizes, self.training.least_poolings, survey.area)

    def from_nothing(self, n_classes: int) -> Examples:
        """From the textures that the images are found to hold."""
        survey, points = survey_of(self.reader, self.outlines, self.training.most_surveyed)
        codes = find_textures(survey, n_classes, self.growing)
        if codes.max() + 1 < n_classes:
            raise ValueError(
                f"The images are too small or too uniform to hold n_classes={n_classes} textures. "
                "Lower n_classes, or pass more of the images."
            )
        points = self._draw_grown(survey, points._replace(codes=codes))
        return Examples(points, np.bincount(codes), self.training.least_poolings, survey.area)

    def lesson(self, examples: Examples) -> Lesson:
        points, sizes, n_poolings, area = examples
        n_channels = len(self.tiler.features.wavelengths())
        table = self.reader.table(points)[:, : n_poolings * n_channels]
        levelling = settings_of(Levelling, self.tiler.settings)
        shapes = fit_shapes(table, points.codes, self.tiler.features.wavelengths(), levelling)
        means, within = class_moments(table, points.codes, len(sizes))
        # Over a small area the wider poolings hardly vary, and chance could look decisive.
        doubt = min(self.training.small_area / area, 1)
        floor = doubt * np.tile(within.diagonal()[:n_channels], n_poolings)
        within = shrunk(within, self.growing.shrinkage) + np.diag(self.training.guess_floor * floor)
        guess, shares = discriminant(means, within), np.log(np.bincount(points.codes))
        guess[-1] += shares

        poolings = self.tiler.settings["context_poolings"]
        table = self.reader.table(points, partial(with_context, guess, poolings))
        means = table.mean(axis=0, dtype=float).astype(np.float32)
        table -= means
        variances = table.var(axis=0) + _ROUNDING
        finest_context = np.split(variances[len(floor) :], len(poolings))[0]
        variances += np.r_[floor, doubt * np.tile(finest_context, len(poolings))]
        table /= np.sqrt(variances)
        offsets = self.training.prior_power * np.log(sizes) - shares
        offsets = (offsets - offsets.mean()).astype(np.float32)
        return Lesson(table, points.codes, guess, means, np.sqrt(variances), offsets, shapes)

    def _supported_poolings(self, area: float) -> int:
        widths = 2 * np.sqrt(np.pi) * np.array(self.tiler.features.poolings)
        n_samples = area / widths ** len(self.outlines[0].shape)
        n_supported = int(np.sum(n_samples >= self.training.least_samples))
        return max(n_supported, self.training.least_poolings)

    def _draw(self, points: Points, weights: np.ndarray, wanted: float) -> Points:
        """At most about `wanted`, by their weights within each class, and some of every class."""
        random = np.random.RandomState(0)
        quotas = np.bincount(points.codes, weights) ** self.training.drawn_power
        quotas = np.ceil(quotas * wanted / quotas.sum()).astype(int)
        order = np.argsort(random.exponential(size=len(weights)) / weights)
        codes = points.codes[order]
        rows = np.concatenate([order[codes == code][:quota] for code, quota in enumerate(quotas)])
        # In their own order, neighbours are read together.
        return points.take(np.sort(rows))

    def _draw_grown(self, survey: Survey, points: Points) -> Points:
        shares = survey.shares(points.codes, points.codes.max() + 1, self.growing.smoothings[1])
        weights = 1 + self.training.border_weight * (1 - shares.max(axis=1))
        return self._draw(points, weights, self.training.most_grown)
