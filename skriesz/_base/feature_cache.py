"""Remembering each image's features across the folds and candidates of a search."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator

from skriesz._input.batches import Batch
from skriesz._utils.cache import ByteCache
from skriesz._utils.checks import check_integer
from skriesz._utils.fitted import FREE_PARAMETERS
from skriesz._utils.limits import MAX_SCALES

Features = Callable[[Batch], np.ndarray]
# Shared by all threads, since a search may fit its candidates in any of them.
_active: list[ByteCache] = []


@contextmanager
def feature_cache(max_bytes: int = 2**30) -> Iterator[None]:
    """Within this block, compute an image's features once for each transformer.

    Features are looked up by an image's pixels and the transformer's parameters and fitted
    state, so all folds of a cross-validation share them, test folds too, and so do all
    candidates that differ only in later steps. `RieszFilterbank` also reuses the features of
    a larger `n_scales`, so list those first. Results do not change.

    The cache lives in this process's memory, for all its threads, and ends with the block.
    For a parallel search, add ``joblib.parallel_config(backend="threading")``.

    Parameters
    ----------
    max_bytes : int, default=1 GiB
        Beyond this, the least recently used features are dropped.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from skriesz import RieszCovariance
    >>> from skriesz.datasets import make_textures
    >>> model = make_pipeline(RieszCovariance(), KNeighborsClassifier(1))
    >>> with feature_cache():
    ...     scores = cross_val_score(model, *make_textures(rotate=True))
    """
    check_integer("max_bytes", max_bytes, 1)
    cache = ByteCache(max_bytes)
    _active.append(cache)
    try:
        yield
    finally:
        _active.remove(cache)


def through_cache(features: Features, transformer: BaseEstimator, shares_scales: bool) -> Features:
    """`features`, a method of the fitted `transformer`, through the cache if there is one.

    With `shares_scales`, the features of more scales begin with those of fewer.
    """
    if not _active:
        return features
    n_scales = transformer.n_scales_ if shares_scales else None
    # The record of the parameters only repeats them.
    ignored = {*FREE_PARAMETERS, "on_error", "_parameters_at_fit"}
    ignored |= {"n_scales", "n_scales_"} if shares_scales else set()
    state = {
        name: value
        for name, value in vars(transformer).items()
        if name not in ignored and not _is_bookkeeping(value)
    }
    return partial(_look_up, features, (type(transformer), joblib.hash(state)), n_scales)


def _is_bookkeeping(value: object) -> bool:
    """Whether this is one of the objects that scikit-learn hangs on a step while it fits it."""
    return type(value).__module__.startswith("sklearn.") and not isinstance(value, BaseEstimator)


def _look_up(features: Features, owner: Any, n_scales: int | None, batch: Batch) -> np.ndarray:
    """With `n_scales`, the first scales of an entry that has more will do."""
    try:
        cache = _active[-1]
    except IndexError:  # A worker in another process.
        return features(batch)
    # With `n_scales`, the octaves that a region holds only say how many of its scales there are.
    held = batch.n_octaves if n_scales is None else batch.n_octaves is None
    grid = batch.pixels.shape[1:], batch.spacing, held
    keys = [
        (owner, grid, *(None if array is None else _digest(array[image]) for array in batch.arrays))
        for image in range(len(batch.pixels))
    ]
    n_scales = n_scales and batch.held(n_scales)
    enough = [None] if n_scales is None else range(n_scales, MAX_SCALES + 1)

    def recall(key: Any) -> Any:
        entries = (cache.get((key, count)) for count in enough)
        return next((row[:, :n_scales] for row in entries if row is not None), None)

    rows = [recall(key) for key in keys]
    if missing := [index for index, row in enumerate(rows) if row is None]:
        computed = features(batch.select(missing))
        for index, row in zip(missing, computed, strict=True):
            rows[index] = row.copy()  # A view would keep its whole batch in memory.
            cache.put((keys[index], n_scales), rows[index])
    return np.array(rows)


def _digest(array: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(array).data).digest()
