"""X as a sequence of samples that can be cut into tasks, with nothing read or copied."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from skriesz._input.scans import Derived, Scan, check_pixels, is_lazy
from skriesz._io.files import FilePath

# Tasks are large enough to hide joblib's overhead, and small enough to share out evenly.
_TASK_PIXELS = (2**18, 2**21)
_TASKS_WANTED = 16
# Bounds the features that a task of tiny images holds.
_TASK_SAMPLES = 512
# What a file is taken to hold, since its size is not known until a worker opens it.
_FILE_PIXELS = 2**16


@dataclass(frozen=True)
class Images:
    """Consecutive samples of X: a stacked array, or a list of anything that a sample may be."""

    items: Any
    start: int = 0

    def __len__(self) -> int:
        return len(self.items)

    @property
    def is_stacked(self) -> bool:
        return isinstance(self.items, np.ndarray)

    @property
    def has_files(self) -> bool:
        return not self.is_stacked and any(map(is_lazy, self.items))

    @property
    def is_derived(self) -> bool:
        return isinstance(self.items[0], Derived)

    def tasks(self) -> Iterator["Images"]:
        """Cut into runs of about equal work, in a way that does not depend on `n_jobs`."""
        if self.is_stacked:
            sizes = np.full(len(self), self.items[0].size)
        else:
            sizes = np.array([_likely_size(item) for item in self.items])
        ends = np.cumsum(sizes)
        work = min(max(int(ends[-1]) // _TASKS_WANTED, _TASK_PIXELS[0]), _TASK_PIXELS[1])
        first = 0
        while first < len(self):
            last = int(np.searchsorted(ends, ends[first] - sizes[first] + work)) + 1
            last = min(last, first + _TASK_SAMPLES)
            yield Images(self.items[first:last], self.start + first)
            first = last


def _likely_size(item: Any) -> int:
    item = item.source if isinstance(item, Derived) else item
    image = item.image if isinstance(item, Scan) else item
    return max(image.size, 1) if isinstance(image, np.ndarray) else _FILE_PIXELS


def as_images(estimator: BaseEstimator, X: Any, *, reset: bool) -> Images:
    """Check the outer form of X, by the estimator's `image_shape` and `spatial_dims`."""
    spatial_dims, image_shape = estimator.spatial_dims, estimator.image_shape
    if isinstance(X, FilePath | Image.Image | Scan):
        is_folder = isinstance(X, FilePath) and os.path.isdir(X)
        raise ValueError(
            "X is a folder; list its images with skriesz.datasets.load_image_folder."
            if is_folder
            else "X is one image, but a sequence of images is expected; pass [X]."
        )
    if sparse.issparse(X):
        raise TypeError("X is sparse; convert it with .toarray(), and set image_shape.")
    if isinstance(X, Mapping | set) or not (hasattr(X, "__iter__") or hasattr(X, "__array__")):
        raise TypeError(f"X must be an array or a list of images, got {type(X).__name__}.")
    if isinstance(X, Iterator):
        X = list(X)
    if image_shape is not None and _holds_rows(X):
        return Images(_rows_to_images(estimator, X, reset))
    if reset:
        for stale in ("n_features_in_", "feature_names_in_"):
            vars(estimator).pop(stale, None)

    if hasattr(X, "__array__"):
        X = X if isinstance(X, np.ma.MaskedArray) else np.asarray(X)
        if X.dtype.kind in "OU" and X.ndim == 2 and X.shape[1] == 1:
            X = X[:, 0]  # One column of a table, as ColumnTransformer passes it.
    if len(X) == 0:
        raise ValueError("X holds no images; at least 1 is required.")
    if not isinstance(X, np.ndarray) or (X.dtype.kind in "OU" and X.ndim != 2):
        return Images(list(X))
    if X.ndim <= 2:
        raise ValueError(
            f"X has shape {X.shape}, but a sequence of images is expected. If X is one image, "
            "pass [X]. If its rows are flattened images, set image_shape=(height, width). If it "
            "holds another transformer's features, join the transformers with FeatureUnion: "
            "each of them takes images, so they cannot follow one another in a Pipeline."
        )
    if X.ndim == spatial_dims + 1 and X.shape[-1] in (1, 3, 4) and min(X.shape[:-1]) > 4:
        raise ValueError(
            f"X has shape {X.shape}, which looks like one image with channels; pass [X]. If it "
            f"really holds images {X.shape[-1]} pixels wide, pass list(X)."
        )
    check_pixels(X[0], "Sample 0", spatial_dims)
    return Images(X)


def check_label_count(y: Any, n_images: int) -> None:
    if hasattr(y, "__len__") and len(y) != n_images:
        raise ValueError(
            f"There are {n_images} images and {len(y)} labels; give one for each image."
        )


def check_labels(y: Any, n_images: int) -> np.ndarray:
    """One class label for each image."""
    y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_label_count(y, n_images)
    # Repeated, so that one image a class is not taken for the sign of a regression problem.
    check_classification_targets(np.tile(y, 3))
    return y


def encode_labels(estimator: BaseEstimator, y: Any, n_images: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, of which there are at least two, and each image's index among them."""
    name = type(estimator).__name__
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    classes, codes = np.unique(check_labels(y, n_images), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"{name} needs images of at least 2 classes, but y holds 1 class.")
    return classes, codes


def _holds_rows(X: Any) -> bool:
    """Whether X is a table of numbers, or too malformed to be anything else."""
    values = np.asarray(X) if hasattr(X, "__array__") else X
    if len(values) == 0:
        return True
    first = next(iter(values))
    if isinstance(first, FilePath | Image.Image | Scan | Derived):
        return False
    return np.ndim(first) <= 1 and not (np.size(first) == 1 and is_lazy(np.ravel(first)[0]))


def _rows_to_images(estimator: BaseEstimator, X: Any, reset: bool) -> np.ndarray:
    shape = estimator.image_shape
    if np.ndim(shape) != 1 or not all(
        isinstance(n, Integral) and (int(n) > 0 or n == -1) for n in shape
    ):
        raise ValueError(
            f"image_shape must be like (height, width) or (height, -1), got {shape!r}."
        )
    if isinstance(X, list | tuple) and any(map(np.ma.is_masked, X)):
        X = np.ma.stack(X)
    rows = validate_data(estimator, X, reset=reset, ensure_all_finite=False)
    if np.ma.isMaskedArray(X):  # scikit-learn's validation drops the mask.
        rows = np.ma.masked_array(rows, X.mask)
    try:
        images = rows.reshape(len(rows), *shape)
    except ValueError:
        raise ValueError(
            f"Rows of {rows.shape[1]} values are not images of image_shape={shape!r}."
        ) from None
    check_pixels(images[0], "Sample 0", estimator.spatial_dims)
    return images
