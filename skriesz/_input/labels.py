"""Checks of the labels and weights that come with X."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d


def check_label_count(y: object, n_images: int) -> None:
    if isinstance(y, Sized) and len(y) != n_images:
        raise ValueError(
            f"There are {n_images} images and {len(y)} labels; give one for each image."
        )


def check_labels(y: ArrayLike, n_images: int) -> np.ndarray:
    """One class label for each image."""
    labels = column_or_1d(y, warn=True)
    check_label_count(labels, n_images)
    # Beside text, NumPy turns NaN into the text "nan", so look at the objects as they came.
    is_missing = np.ma.getmaskarray(y).ravel() if np.ma.isMaskedArray(y) else None
    if is_missing is None or not is_missing.any():
        is_missing = np.array([_is_missing(label) for label in np.asarray(y, object).ravel()])
    if is_missing.any():
        raise ValueError(
            f"Sample {is_missing.argmax()} has no label: y contains NaN, None or a masked value "
            f"there, and in {is_missing.sum()} places in all. Label those samples, or leave them "
            "out."
        )
    labels = check_array(labels, ensure_2d=False, dtype=None, input_name="y")
    # Repeated, so that one image a class is not taken for the sign of a regression problem.
    check_classification_targets(np.tile(labels, 3))
    return labels


def _is_missing(label: Any) -> bool:
    # NaN, a masked value and pandas' NA are not plainly equal to themselves.
    is_itself = label == label
    return label is None or not (isinstance(is_itself, bool | np.bool_) and is_itself)


def encode_labels(
    estimator: BaseEstimator, y: ArrayLike | None, n_images: int, kept: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The classes of the `kept` images, at least two, and each one's index among them."""
    name = type(estimator).__name__
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    labels = check_labels(y, n_images)
    classes, codes = np.unique(labels if kept is None else labels[kept], return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"{name} needs images of at least 2 classes, but y holds 1 class.")
    return classes, codes


def check_weights(sample_weight: ArrayLike | None, n_samples: int) -> np.ndarray:
    """One finite weight of at least 0 for each sample."""
    weights = np.asarray(1 if sample_weight is None else sample_weight, float)
    if weights.shape not in ((), (n_samples,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; give one weight for each of the "
            f"{n_samples} samples."
        )
    weights = np.broadcast_to(weights, n_samples)
    is_faulty = ~np.isfinite(weights) | (weights < 0)
    if is_faulty.any():
        index = is_faulty.argmax()
        raise ValueError(
            f"sample_weight must be finite and not negative, but sample {index} has "
            f"{weights[index]}."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every sample, which leaves nothing to learn.")
    return weights
