"""How a `TextureClassifier` learns, once its features are fitted."""

import copy
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, clone

from skriesz._base.viewing import lenient_branches, viewed
from skriesz._input.entries import Entries, select_entries
from skriesz._input.views import View, training_views
from skriesz._utils.checks import is_auto
from skriesz._utils.gaps import known_means
from skriesz._utils.precision import in_half_precision
from skriesz._utils.warn import quietly
from skriesz.classifier._blanks import Blank, find_rows
from skriesz.classifier._calibration import Calibration
from skriesz.classifier._confounding import choose_patches
from skriesz.classifier._examples import Examples
from skriesz.classifier._glance import glance_at
from skriesz.classifier._kernel_ridge import KernelRidgeClassifier
from skriesz.classifier._rows import Rows, choose_views, distinct_images
from skriesz.classifier._scoring import Scoring
from skriesz.classifier._tables import Tables
from skriesz.classifier._training import train, train_rigid

_AUTO_ZOOM = 2.0
# In colour a few directions, such as the strength of a stain, hold much of the variation within
# classes. Once those are shortened, a narrower kernel does better.
_WHITENING, _NARROWING = 0.015, 2.5
# A large colour model keeps its classifier for grey images small. From so many images in few
# classes, half the components did as well in cross-validation.
_MANY_IMAGES, _FEW_CLASSES, _FEWER_COMPONENTS = 400, 64, 128


class Fitting(Scoring):
    """A working part of `TextureClassifier`."""

    classifier: BaseEstimator | None
    max_zoom: float | Literal["auto"]
    blind_to_shape: bool

    def _fit_regions(
        self, images: Any, entries: Entries, codes: np.ndarray, weights: np.ndarray
    ) -> None:
        """Choose the patches, and train another classifier on the classes that are much wider."""
        self.patches_ = self.wider_ = None
        if not self.blind_to_shape:
            return
        step = self._first_step
        found = choose_patches(entries, codes, step.reading(), step.resolution_ or 1, self.n_jobs)
        self.patches_ = found and (found.radius, found.number)
        if found and found.is_wider.sum() > 1:
            rows = found.is_wider[codes]
            given = weights[rows] if np.ptp(weights) else None
            wider = clone(self).set_params(image_shape=None)
            with quietly():
                self.wider_ = wider.fit(select_entries(images, rows), codes[rows], given)

    def _fit_classifiers(
        self,
        classifier: BaseEstimator,
        images: Any,
        entries: Entries,
        codes: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        """Train on the images and their views: by texture alone and, if it helps, in colour."""
        plain = View(cleaning=self.cleaning_, patches=self.patches_)
        originals = Tables.of_training(lenient_branches(self.features_, images, plain))
        self.feature_means_ = originals.means
        distinct, weights = distinct_images(originals.joined(in_colour=True), codes, weights)
        step = self._first_step
        glance = glance_at(entries, distinct, codes[distinct], step.reading(), self.n_jobs)
        # The images that cross-validation can use come first in their class, and so get its views.
        order = np.lexsort([glance.overlaps, codes[distinct]])
        distinct, weights, overlaps = distinct[order], weights[order], glance.overlaps[order]
        codes = codes[distinct]

        max_zoom = _AUTO_ZOOM if self.max_zoom == "auto" else self.max_zoom
        class_size = np.median(np.bincount(codes))
        changes = training_views(plain, max_zoom, class_size, glance.side, glance.lengths)
        choose = partial(choose_views, codes, len(changes), glance.side)
        sources, kinds = choose(in_colour=originals.has_colour)
        views = [changes[kind] for kind in kinds]
        altered = Tables(viewed(self.features_, images, distinct[sources], views), originals.means)
        examples = Examples(originals, altered, distinct, sources)
        rows = examples.rows(codes, weights, overlaps, views)
        del altered

        self.grey_, self.color_ = None, "channels" if step.color == "channels" else "luminance"
        self.scored_classes_ = np.arange(len(self.classes_))
        self.blank_ = self._fit_blank(images, originals, distinct, codes, glance.contrasts)
        is_coloured = _coloured_rows(originals.is_grey[distinct], codes)
        classes = np.unique(codes[is_coloured])
        if not originals.has_colour or len(classes) < 2:
            table = examples.table(np.ones(len(rows.codes), bool), in_colour=False)
            del examples  # The kernel matrix needs the room.
            self._train(classifier, table, rows, max_zoom)
            self._fit_neighbours(originals)
            return
        is_for_grey = np.zeros((len(codes), len(changes)), bool)
        is_for_grey[choose(in_colour=False)] = True
        is_used = np.r_[np.ones(len(codes), bool), is_for_grey[sources, kinds]]
        for_grey = self._for_grey_images(classifier, len(codes))
        table = examples.table(is_used, in_colour=False)
        by_texture = self._train(for_grey, table, rows.select(is_used), max_zoom)
        self._fit_neighbours(originals)
        del table
        grey, is_used = copy.copy(self), np.r_[is_coloured, is_coloured[sources]]
        table, classifier = examples.table(is_used, in_colour=True), _for_colour(classifier)
        del examples
        in_colour = self._train(classifier, table, rows.select(is_used), max_zoom)
        is_comparable = len(classes) == len(self.classes_)
        if self.color == "auto" and is_comparable and by_texture.clearly_beats(in_colour):
            self.__dict__.update(vars(grey))
        else:
            self.grey_, self.color_, self.scored_classes_ = grey, "joint", classes
            self._fit_neighbours(originals)
            self.blank_ = None if self._first_step.keep_contrast else self.blank_  # It sees levels.

    def _for_grey_images(self, classifier: BaseEstimator, n_images: int) -> BaseEstimator:
        is_large = n_images >= _MANY_IMAGES and len(self.classes_) <= _FEW_CLASSES
        if self.classifier is None and is_large:
            return KernelRidgeClassifier(n_components=_FEWER_COMPONENTS)
        return classifier

    def _train(
        self, classifier: BaseEstimator, table: np.ndarray, rows: Rows, max_zoom: float
    ) -> Calibration:
        """Fit the last step, without the zoomed views if those clearly do harm."""
        trained, self.max_zoom_ = train(classifier, table, rows), float(max_zoom)
        if is_auto(self.max_zoom) and (rigid := train_rigid(classifier, table, rows, trained)):
            trained, self.max_zoom_ = rigid, 1.0
        self.classifier_ = trained.classifier
        self.temperature_, self.intercepts_, *_ = trained.calibration
        self.ridge_, self.familiarities_ = trained.ridge, trained.familiarities
        return trained.calibration

    def _fit_neighbours(self, originals: Tables) -> None:
        assert self.ridge_ is not None
        table = originals.joined(in_colour=self.color_ == "joint")
        self.projected_ = in_half_precision(self.ridge_.project(table))

    def _fit_blank(
        self,
        images: Any,
        originals: Tables,
        distinct: np.ndarray,
        codes: np.ndarray,
        contrasts: np.ndarray,
    ) -> Blank | None:
        """What decides a blank tile's class, unless the classifier has some to learn from."""
        view = View(is_blank=True, patches=self.patches_)
        blank = Tables(viewed(self.features_, images, distinct[:1], [view]), self.feature_means_)
        features = blank.joined(in_colour=False)[0]
        if len(find_rows(originals.joined(in_colour=False), features)):
            return None
        colours = originals.mean_colours
        means = [known_means(colours[distinct[codes == k]]) for k in range(len(contrasts))]
        return Blank(features=features, contrasts=contrasts, colours=np.array(means))


def _for_colour(classifier: BaseEstimator) -> BaseEstimator:
    if not isinstance(classifier, KernelRidgeClassifier) or classifier.whitening is not None:
        return classifier
    return clone(classifier).set_params(whitening=_WHITENING, gamma=_NARROWING * classifier.gamma)


def _coloured_rows(is_grey: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The colour images of the classes that are not mostly grey."""
    return ~is_grey & (2 * np.bincount(codes, is_grey) <= np.bincount(codes))[codes]
