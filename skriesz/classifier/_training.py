"""Fitting the last step, and what cross-validation inside `fit` says of it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from skriesz._utils.groups import balanced, ranks_in_group
from skriesz.classifier._calibration import Calibration, calibrate
from skriesz.classifier._kernel_ridge import MOST_EXACT_SAMPLES, KernelRidgeClassifier
from skriesz.classifier._rows import Rows

# A fold's fit has seen less, so it finds images less familiar. More folds narrow that gap, which
# shows where classes have so many pictures.
_N_FOLDS, _MORE_FOLDS, _LEAST_FOR_MORE_FOLDS = 3, 5, 20
# Further folds would hardly move the temperature, or the ranks of familiarity.
_ENOUGH_SCORED = 600
# The closed form keeps the whitening that all pictures gave, which flatters few of them.
_LEAST_FOR_CLOSED_FORM, _LEAST_IN_A_CLASS = 100, 5
# It keeps the principal axes too, which would hold few rows whole, as they hold no new image.
_LEAST_ROWS_AN_AXIS = 4


class Trained(NamedTuple):
    """A fitted classifier, and what its held-out images showed."""

    classifier: Any
    calibration: Calibration
    ridge: KernelRidgeClassifier
    """It says how familiar an image is. By default it is the classifier itself."""
    familiarities: np.ndarray


def train(classifier: Any, table: np.ndarray, rows: Rows) -> Trained:
    """Fit a clone, and calibrate it.

    A picture's views are held out with it, and only the images are scored. A class of one picture
    cannot spare it, so there its crops are held out instead. Images that overlap others join only
    the classifier's final fit.
    """
    if rows.overlaps.any():
        apart = train(classifier, table[~rows.overlaps], rows.select(~rows.overlaps))
        return apart._replace(classifier=_fit_clone(classifier, table, rows))
    is_ours = type(classifier) is KernelRidgeClassifier
    ridge = clone(classifier) if is_ours else KernelRidgeClassifier()
    sizes, groups, folds, is_scored = _held_out(rows)
    are_many = sizes.sum() >= max(_LEAST_FOR_CLOSED_FORM, _LEAST_IN_A_CLASS * len(sizes))
    least_rows = _LEAST_ROWS_AN_AXIS * min(ridge.n_components, table.shape[1])
    if are_many and least_rows <= len(table) <= MOST_EXACT_SAMPLES:
        scored = np.flatnonzero(is_scored)
        scores, familiarities = ridge.fit_and_hold_out(
            table, rows.codes, rows.weights, groups, is_scored
        )
    else:
        scored, fits = _fit_folds(ridge, _in_own_span(table), rows, folds, is_scored)
        found = [fitted.assess(test) for fitted, test in fits]
        scores, familiarities = map(np.concatenate, zip(*found, strict=True))
        ridge.fit(table, rows.codes, rows.weights)
    if not is_ours:
        scored, fits = _fit_folds(classifier, table, rows, folds, is_scored)
        scores = np.concatenate([class_scores(fitted, test) for fitted, test in fits])
    calibration = calibrate(scores, rows.codes[scored], rows.weights[scored], sizes)
    fitted = ridge if is_ours else _fit_clone(classifier, table, rows)
    return Trained(fitted, calibration, ridge, np.sort(familiarities))


def train_rigid(classifier: Any, table: np.ndarray, rows: Rows, zoomed: Trained) -> Trained | None:
    """The same without the rescaled views, if that is clearly better than with them.

    It cannot borrow the axes of `zoomed`, which have learned to overlook a texture's size.
    """
    if zoomed.calibration.is_unbeatable:
        return None
    rigid = train(classifier, table[~rows.is_rescaled], rows.select(~rows.is_rescaled))
    return rigid if rigid.calibration.clearly_beats(zoomed.calibration) else None


def _in_own_span(table: np.ndarray) -> np.ndarray:
    """A wide table turned into as many columns as it has rows, which is all the same to a ridge."""
    is_wide = 2 * len(table) < table.shape[1]
    return np.transpose(np.linalg.qr(table.T, mode="r")) if is_wide else table


def _held_out(rows: Rows) -> tuple[np.ndarray, ...]:
    """Each class's number of pictures; and each row's group, its fold, and whether it is scored.

    The group and the fold are −1 for a row that is never held out.
    """
    _, firsts, pictures = np.unique(rows.pictures, return_index=True, return_inverse=True)
    sizes = np.bincount(rows.codes[firsts])
    is_alone = sizes[rows.codes] == 1
    stays = is_alone & ~rows.is_crop
    n_folds = _MORE_FOLDS if np.median(sizes) >= _LEAST_FOR_MORE_FOLDS else _N_FOLDS
    folds = ranks_in_group(rows.codes[firsts])[pictures] % n_folds
    is_scored = np.where(is_alone, rows.is_crop, rows.is_original)
    return sizes, np.where(stays, -1, pictures), np.where(stays, -1, folds), is_scored


def _fit_folds(
    classifier: Any, table: np.ndarray, rows: Rows, folds: np.ndarray, is_scored: np.ndarray
) -> tuple[np.ndarray, Iterator[tuple[Any, np.ndarray]]]:
    """The scored rows of enough folds; and for each fold, a fit to the rest and its own table."""
    n_folds = np.searchsorted(np.bincount(folds[is_scored]).cumsum(), _ENOUGH_SCORED) + 1
    tests = {
        k: np.flatnonzero(is_scored & (folds == k)) for k in np.unique(folds[is_scored])[:n_folds]
    }
    fits = (
        (_fit_clone(classifier, table[folds != fold], rows.select(folds != fold)), table[test])
        for fold, test in tests.items()
    )
    return np.concatenate(list(tests.values())), fits


def _fit_clone(classifier: Any, table: np.ndarray, rows: Rows) -> Any:
    """Weights make the classes count equally, unless the classifier sees to that itself."""
    sets_class_weights = isinstance(classifier, KernelRidgeClassifier) or any(
        value is not None
        for name, value in classifier.get_params().items()
        if name.endswith("class_weight")
    )
    weights = rows.weights if sets_class_weights else balanced(rows.weights, rows.codes)
    name = weight_parameter(classifier) if np.ptp(weights) > 1e-9 else None
    return clone(classifier).fit(table, rows.codes, **({name: weights} if name else {}))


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
