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
from skriesz._utils.checks import check_integer
from skriesz._utils.fitted import FREE_PARAMETERS
from skriesz._utils.shared_store import SharedStore, current_store, opened_store

Rows = Callable[[Batch], Any]
"""From a batch to a sequence with an item for each image."""
Fewer = Callable[[Any, int, int], Any]
"""From an image's item, its number of scales and a smaller number, to the item for that."""


@contextmanager
def feature_cache(max_bytes: int = 2**30) -> Iterator[None]:
    """Within this block, compute an image's features once for each transformer.

    Features are looked up by an image's pixels and the transformer's parameters and fitted
    state, so all folds of a cross-validation share them, test folds too, and so do all
    candidates that differ only in later steps. The Riesz transformers also reuse the work done for
    a larger `n_scales`, so list those first. Results do not change.

    The cache is a private temporary file, which is deleted when the block ends. This process's
    threads and its worker processes all use it, as under ``GridSearchCV(n_jobs=2)``.

    Parameters
    ----------
    max_bytes : int, default=1 GiB
        Beyond this, the oldest features are dropped. A block within another shares its cache.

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
    with opened_store(max_bytes):
        yield


def through_cache(
    compute: Rows, owner: object, n_scales: int = 0, fewer: Fewer | None = None
) -> Rows:
    """`compute`, through the cache if there is one.

    Its results follow from `owner`, which is a fitted transformer or plain values. With `fewer`,
    those for `n_scales` may be taken from those for more.
    """
    if (store := current_store()) is None:
        return compute
    if isinstance(owner, BaseEstimator):
        # The record of the parameters only repeats them.
        ignored = {*FREE_PARAMETERS, "on_error", "_parameters_at_fit"}
        ignored |= {"n_scales", "n_scales_"} if fewer else set()
        state = {k: v for k, v in vars(owner).items() if not (k in ignored or _is_bookkeeping(v))}
        owner = type(owner).__module__, type(owner).__qualname__, state
    return partial(_look_up, store, compute, joblib.hash(owner), n_scales, fewer)


def first_scales(energies: np.ndarray, _: int, n_scales: int) -> np.ndarray:
    """The `Fewer` of values whose last axes are scales and components."""
    return energies[..., :n_scales, :]


def _is_bookkeeping(value: object) -> bool:
    """Whether this is one of the objects that scikit-learn hangs on a step while it fits it."""
    return type(value).__module__.startswith("sklearn.") and not isinstance(value, BaseEstimator)


def _look_up(
    store: SharedStore, compute: Rows, owner: str, n_scales: int, fewer: Fewer | None, batch: Batch
) -> Any:
    # Where scales are shared, the octaves that a region holds only say how many there are.
    held = batch.n_octaves is None if fewer else batch.n_octaves
    grid = batch.pixels.shape[1:], batch.spacing, batch.keeps_contrast, held
    common = repr((owner, grid, [array is None for array in batch.arrays])).encode()
    keys = [_key(common, batch, image) for image in range(len(batch.pixels))]
    n_scales = batch.held(n_scales)

    items = {
        index: fewer(entry[1], entry[0], n_scales) if fewer else entry[1]
        for index, entry in enumerate(store.get(keys))
        if entry is not None and entry[0] >= n_scales
    }
    if missing := [index for index in range(len(keys)) if index not in items]:
        items |= zip(missing, compute(batch.select(missing)), strict=True)
        store.put({keys[index]: (n_scales, items[index]) for index in missing})
    found = [items[index] for index in range(len(keys))]
    return np.array(found) if isinstance(found[0], np.ndarray) else found


def _key(common: bytes, batch: Batch, image: int) -> bytes:
    digest = hashlib.sha256(common)
    for array in batch.arrays:
        if array is not None:
            digest.update(np.ascontiguousarray(array[image]).data)
    return digest.digest()
