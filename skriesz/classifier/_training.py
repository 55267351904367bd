"""Which views to train on, and what cross-validation inside `fit` selects."""

import hashlib
import itertools
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from skriesz._input.views import View
from skriesz.classifier._kernel_ridge import MOST_EXACT_SAMPLES

_N_FOLDS = 3
# Further folds would hardly move the temperature.
_ENOUGH_SCORED = 100
# Where zoom does no harm, the two log losses are within a tenth of each other.
_CLEARLY_LESS = 0.85


def class_scores(classifier: Any, features: np.ndarray) -> np.ndarray:
    """One column for each class, from any scikit-learn classifier."""
    if not hasattr(classifier, "decision_function"):
        return np.log(classifier.predict_proba(features) + 1e-6)
    scores = classifier.decision_function(features)
    return np.outer(scores, [-0.5, 0.5]) if scores.ndim == 1 else scores


def weight_parameter(classifier: Any) -> str | None:
    """The name under which a classifier's `fit` takes sample weights, if it does."""
    if isinstance(classifier, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = classifier.steps[-1]
        return (inner := weight_parameter(last)) and f"{name}__{inner}"
    is_taken = isinstance(classifier, Pipeline) or has_fit_parameter(classifier, "sample_weight")
    return "sample_weight" if is_taken else None


def fit_clone(classifier: Any, table: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> Any:
    name = weight_parameter(classifier) if np.ptp(weights) else None
    return clone(classifier).fit(table, codes, **({name: weights} if name else {}))


def distinct_images(
    table: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that differ in class or features, and their copies' total weights, of mean 1.

    A copy in another fold would make its original look easy. The rows are sorted by their
    values, so that the folds do not depend on the order of the images.
    """
    keys = [
        (code, row[0], hashlib.sha256(row.tobytes()).digest())
        for code, row in zip(codes, table, strict=True)
    ]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    groups = [list(copies) for _, copies in itertools.groupby(order, keys.__getitem__)]
    totals = np.array([weights[copies].sum() for copies in groups])
    return np.array([copies[0] for copies in groups]), totals / totals.mean()


def choose_views(codes: np.ndarray, n_changes: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of image and change, in order of change.

    Small sets get every pair. Larger ones get as many as the classifier fits exactly, but at
    least one an image; small classes come first, and images take turns at the changes.
    """
    n_images = len(codes)
    images, turns = np.indices((n_images, n_changes)).reshape(2, -1)
    ranks = _ranks_in_class(codes)[images]
    position_in_class = turns * np.bincount(codes)[codes][images] + ranks
    kept = np.argsort(position_in_class, kind="stable")[
        : max(MOST_EXACT_SAMPLES - n_images, n_images)
    ]
    images, changes = images[kept], (turns + ranks)[kept] % n_changes
    order = np.lexsort([images, changes])
    return images[order], changes[order]


def _ranks_in_class(codes: np.ndarray) -> np.ndarray:
    order = np.argsort(codes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def train(
    classifier: Any,
    table: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    sources: np.ndarray,
    views: list[View],
    *,
    may_drop_zoom: bool,
) -> tuple[Any, float, bool]:
    """A fitted classifier, its temperature, and whether it learned from the rescaled views.

    `table` has a row for each image, and then one for each view of the images `sources`.
    """
    rows = [View()] * len(codes) + views
    is_crop = np.array([view.corner is not None for view in rows])
    held_out = HeldOut(codes, weights, np.r_[: len(codes), sources], is_crop)
    used, has_zoom = np.ones(len(table), bool), True
    temperature, loss = held_out.calibrate(held_out.scores(classifier, table, used))
    if may_drop_zoom:
        is_unscaled = np.array([not view.rescales for view in rows])
        unzoomed = held_out.calibrate(held_out.scores(classifier, table, is_unscaled))
        if unzoomed[1] < _CLEARLY_LESS * loss:
            used, has_zoom, temperature = is_unscaled, False, unzoomed[0]
    fitted = fit_clone(classifier, table[used], held_out.codes[used], held_out.weights[used])
    return fitted, temperature, has_zoom


class HeldOut:
    """Folds of the training rows, each an image itself or a view of it.

    An image's views are held out with it, and only the image is scored. A class of one image
    cannot spare it, so there its crops take turns instead.
    """

    def __init__(
        self, codes: np.ndarray, weights: np.ndarray, images: np.ndarray, is_crop: np.ndarray
    ) -> None:
        self.codes, self.weights = codes[images], weights[images]
        is_alone = np.bincount(codes)[self.codes] == 1
        self.folds = _ranks_in_class(codes)[images] % _N_FOLDS
        self.folds[is_alone] = np.where(is_crop[is_alone], 0, -1)
        self.scored = np.where(is_alone, is_crop, np.arange(len(images)) < len(codes))
        n_folds = np.searchsorted(np.bincount(self.folds[self.scored]).cumsum(), _ENOUGH_SCORED) + 1
        self.scored &= self.folds < n_folds

    def scores(self, classifier: Any, features: np.ndarray, used: np.ndarray) -> np.ndarray:
        """The scored rows' class scores, each from a fit to the `used` rows of the other folds."""
        scores = np.zeros((len(features), self.codes.max() + 1))
        for fold in np.unique(self.folds[self.scored]):
            train, test = used & (self.folds != fold), self.scored & (self.folds == fold)
            fitted = fit_clone(classifier, features[train], self.codes[train], self.weights[train])
            scores[test] = class_scores(fitted, features[test])
        return scores[self.scored]

    def calibrate(self, scores: np.ndarray) -> tuple[float, float]:
        """The temperature under which softmax has the least log loss on `scores`, and that loss."""
        n_rows, n_classes = scores.shape
        # As in Platt's method, n right answers promise no more than (n + 1)/(n + 2).
        targets = np.full(scores.shape, 1 / (n_rows + 2) / (n_classes - 1))
        targets[np.arange(n_rows), self.codes[self.scored]] = (n_rows + 1) / (n_rows + 2)
        targets *= self.weights[self.scored, None] / self.weights[self.scored].mean()
        spread = np.ptp(scores, axis=1).mean() or 1.0

        def loss(log_temperature: float) -> float:
            return (
                -np.sum(targets * log_softmax(scores / spread / np.exp(log_temperature), axis=1))
                / n_rows
            )

        best = minimize_scalar(loss, bounds=(-6, 3), method="bounded")
        return float(spread * np.exp(best.x)), float(best.fun)
