"""X as a sequence of entries, with nothing read or copied."""

import itertools
import os
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch
from sklearn.utils.validation import validate_data

from skriesz._input.samples import has_region, is_lazy
from skriesz._input.scans import PATH_TYPES, Scan
from skriesz._input.views import View, ViewStack

Entries = np.ndarray | ViewStack | list[Any]
"""X as a stack of images, or as a list of anything that a sample may be."""


def as_entries(estimator: BaseEstimator, X: Any, *, reset: bool) -> Entries:
    """Check the outer form of X, by the estimator's `image_shape` and `spatial_dims`."""
    if isinstance(X, ViewStack):
        return X
    spatial_dims, image_shape = estimator.spatial_dims, estimator.image_shape
    if isinstance(X, (*PATH_TYPES, Image.Image, Scan)):
        is_folder = isinstance(X, PATH_TYPES) and os.path.isdir(X)
        raise ValueError(
            "X is a folder; list its images with skriesz.datasets.load_image_folder, or pass [X] "
            "if it holds one DICOM series."
            if is_folder
            else "X is one image, but a sequence of images is expected; pass [X]."
        )
    if sparse.issparse(X):
        raise TypeError("X is sparse; convert it with .toarray(), and set image_shape.")
    if isinstance(X, Bunch) and "images" in X:
        raise TypeError("X is a whole data set; pass its .images.")
    if isinstance(X, Mapping | set) or not (hasattr(X, "__iter__") or hasattr(X, "__array__")):
        raise TypeError(f"X must be an array or a list of images, got {type(X).__name__}.")
    if isinstance(X, Iterator):
        X = list(X)
    if image_shape is not None and _holds_rows(X):
        return _rows_to_images(estimator, X, reset)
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
        return list(X)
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
    return X


def any_has_region(X: Any) -> bool:
    """Whether X is a stack or a sequence of images of which some have a region or a mask."""
    if isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and hasattr(X, "__iter__")):
        return any(map(has_region, X))
    return has_region(X)


def select_entries(entries: Any, is_kept: np.ndarray) -> Any:
    """Some of the samples of X, in the same kind of container."""
    if hasattr(entries, "iloc"):
        return entries.iloc[is_kept]
    if isinstance(entries, np.ndarray):
        return entries[is_kept]
    return list(itertools.compress(entries, is_kept))


def _holds_rows(X: Any) -> bool:
    """Whether X is a table of numbers, or too malformed to be anything else."""
    values = np.asarray(X) if hasattr(X, "__array__") else X
    if len(values) == 0:
        return True
    first = next(iter(values))
    if isinstance(first, (*PATH_TYPES, Image.Image, Scan, View)):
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
    return images
