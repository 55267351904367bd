"""How a fitted `TextureClassifier` gets from images to scores."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.base import BaseEstimator

from skriesz._base.branches import thawed
from skriesz._base.estimator import ImageEstimator
from skriesz._base.nesting import image_steps, with_workers_of
from skriesz._base.transformer import ImageTransformer
from skriesz._base.viewing import lenient_branches
from skriesz._input.entries import as_entries
from skriesz._input.scans import ImagesLike
from skriesz._input.views import View
from skriesz._utils.fitted import check_unchanged, require_fitted
from skriesz._utils.settings import Settings
from skriesz._utils.warn import quietly
from skriesz.classifier._blanks import Blank, blank_logits, find_rows
from skriesz.classifier._kernel_ridge import KernelRidgeClassifier
from skriesz.classifier._tables import Tables
from skriesz.classifier._training import class_scores


class Scoring(ImageEstimator):
    """A working part of `TextureClassifier`, which documents these attributes."""

    features: BaseEstimator | None
    classes_: np.ndarray
    features_: BaseEstimator
    feature_means_: list[np.ndarray] | None
    cleaning_: Settings | None
    patches_: tuple[float, int] | None
    wider_: Self | None
    grey_: Self | None
    color_: str
    scored_classes_: np.ndarray
    classifier_: Any
    temperature_: float
    intercepts_: np.ndarray
    blank_: Blank | None
    ridge_: KernelRidgeClassifier | None

    def _check_fitted(self) -> None:
        require_fitted(self, "classifier_")
        check_unchanged(self)

    def _images(self, X: Any, *, reset: bool) -> Any:
        """X for the features. A composite's own steps may take any form of it."""
        if self.image_shape is not None:  # In a list, narrow images are not taken for colour.
            return list(as_entries(self, X, reset=reset))
        is_ours = self.features is None or isinstance(thawed(self.features), ImageTransformer)
        if is_ours or isinstance(X, Iterator) or not hasattr(X, "__len__"):
            return as_entries(self, X, reset=reset)
        return X

    @property
    def _first_step(self) -> Any:
        """The fitted transformer that says how images are read."""
        return image_steps(self.features_)[0]

    def _scores(self, X: ImagesLike) -> np.ndarray:
        self._check_fitted()
        return self._image_scores(self._images(X, reset=False), self)

    def _tables(self, images: Any, owner: Self | None) -> Tables:
        """The images' features, computed by the workers of `owner` if there is one."""
        view = View(cleaning=self.cleaning_, patches=self.patches_)
        features = self.features_ if owner is None else with_workers_of(owner, self.features_)
        return Tables(lenient_branches(features, images, view), self.feature_means_)

    def _image_scores(self, images: Any, owner: Self | None) -> np.ndarray:
        scores = self._table_scores(self._tables(images, owner))
        if self.wider_ is not None:
            with quietly():
                finer = self.wider_._image_scores(images, owner)
            self._share_out(scores, self.wider_.classes_, finer / self.wider_.temperature_)
        return scores

    def _table_scores(self, tables: Tables) -> np.ndarray:
        if self.grey_ is None:
            return self._own_scores(tables, slice(None))
        is_grey, knows_all = tables.is_grey, len(self.scored_classes_) == len(self.classes_)
        scores = np.empty((len(is_grey), len(self.classes_)))
        if (by_texture := is_grey | (not knows_all)).any():
            found = self.grey_._own_scores(tables, by_texture)
            scores[by_texture] = found * (self.temperature_ / self.grey_.temperature_)
        if not is_grey.all():
            rows = ~is_grey if is_grey.any() else slice(None)
            found = self._own_scores(tables, rows)
            if not knows_all:
                logits = found / self.temperature_
                found = self._share_out(scores[rows], self.scored_classes_, logits)
            scores[rows] = found
        return scores

    def _own_scores(self, tables: Tables, rows: np.ndarray | slice) -> np.ndarray:
        in_colour = self.color_ == "joint"
        table = tables.joined(rows, in_colour=in_colour)
        scores = class_scores(self.classifier_, table) + self.intercepts_
        if self.blank_ is None:
            return scores
        textures = tables.joined(rows, in_colour=False) if in_colour else table
        if len(blanks := find_rows(textures, self.blank_["features"])):
            logits = blank_logits(
                self.blank_, tables.mean_colours[rows][blanks] if in_colour else None
            )
            scores[blanks] = self.temperature_ * logits[..., self.scored_classes_]
        return scores

    def _share_out(self, scores: np.ndarray, columns: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Divide the probability of some classes among them by a finer verdict, in place."""
        together = logsumexp(scores[:, columns] / self.temperature_, axis=1, keepdims=True)
        scores[:, columns] = self.temperature_ * (together + log_softmax(logits, axis=1))
        return scores

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores / self.temperature_, axis=1)

    def _by_colour(self, X: ImagesLike, compute: Callable[[Self, np.ndarray], Any]) -> np.ndarray:
        """`compute(classifier, table)` for the grey images and for the others, in X's order."""
        self._check_fitted()
        if self.ridge_ is None:
            raise ValueError(
                "This TextureClassifier was fitted by skriesz 0.1.0, which kept too little of its "
                "training images for this method. Fit it again."
            )
        tables = self._tables(self._images(X, reset=False), self)
        is_grey = tables.is_grey & (self.grey_ is not None)
        found = [
            compute(model, tables.joined(rows, in_colour=model.color_ == "joint"))
            for model, rows in ((self, ~is_grey), (self.grey_, is_grey))
            if model is not None and rows.any()
        ]
        return np.concatenate(found)[np.argsort(np.argsort(is_grey, kind="stable"))]
