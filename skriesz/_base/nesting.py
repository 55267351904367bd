"""The `features` of an estimator that sits on them: fitting them, and passing parameters in."""

import copy
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from skriesz._base.estimator import ImageEstimator


def as_table(features: Any, dtype: type = np.float64) -> np.ndarray:
    """A transformer's output as a plain array, whatever container it is set to return."""
    return np.asarray(features.toarray() if sparse.issparse(features) else features, dtype)


def fit_table(features: BaseEstimator, X: Any, y: ArrayLike | None) -> np.ndarray:
    """Fit a transformer, and return its table. A frozen one has no `fit_transform`."""
    has_both = hasattr(features, "fit_transform")
    table = as_table(features.fit_transform(X, y) if has_both else features.fit(X, y).transform(X))
    if hasattr(X, "__len__") and len(table) != len(X):
        raise ValueError(
            f"features gave {len(table)} rows for {len(X)} images. If the parts of a union with "
            "pandas output label their rows differently, pass X as a pandas Series."
        )
    return table


def image_steps(features: Any) -> list[ImageEstimator]:
    """Our estimators anywhere in `features`, or `features` itself if it is one."""
    return [step for step, _ in _walk(features)]


def unfrozen_steps(features: Any) -> list[ImageEstimator]:
    return [step for step, is_frozen in _walk(features) if not is_frozen]


def _walk(features: Any, is_frozen: bool = False) -> Iterator[tuple[ImageEstimator, bool]]:
    if isinstance(features, ImageEstimator):
        yield features, is_frozen
    elif isinstance(features, list | tuple):
        for part in features:
            yield from _walk(part, is_frozen)
    elif isinstance(features, BaseEstimator):
        parts = list(features.get_params(deep=False).values())
        yield from _walk(parts, is_frozen or isinstance(features, FrozenEstimator))


def pass_parameters(owner: BaseEstimator, features: BaseEstimator, names: list[str]) -> None:
    """Give our steps in `features` those of the owner's parameters that are not at their default.

    A step that has another value of its own, or is frozen with one, is an error.
    """
    for name in names:
        if _is_default(owner, name):
            continue
        outer = getattr(owner, name)
        for step, is_frozen in _walk(features):
            inner = getattr(step, name)
            if _are_equal(inner, outer):
                continue
            if is_frozen or not _is_default(step, name):
                raise ValueError(
                    f"{type(owner).__name__} has {name}={outer!r}, but the "
                    f"{'frozen ' * is_frozen}{type(step).__name__} in its features has "
                    f"{name}={inner!r}. Make them equal, or set it on the features alone."
                )
            step.set_params(**{name: outer})


def _is_default(estimator: BaseEstimator, name: str) -> bool:
    default = inspect.signature(type(estimator)).parameters[name].default
    return _are_equal(getattr(estimator, name), default)


def _are_equal(first: Any, second: Any) -> bool:
    """Whether two values mean the same; one spacing for all axes equals it for each."""
    first, second = np.ravel(first), np.ravel(second)
    is_comparable = len(first) == len(second) or 1 in (len(first), len(second))
    return is_comparable and bool(np.all(first.astype(object) == second.astype(object)))


def with_workers_of(owner: BaseEstimator, features: BaseEstimator) -> BaseEstimator:
    """`features`, or a copy, with the owner's present `n_jobs` and `verbose`.

    Values that the user set in the owner's own `features` parameter take precedence.
    """
    given, steps = image_steps(owner.features), image_steps(features)
    wanted = [(step.n_jobs or owner.n_jobs, step.verbose or owner.verbose) for step in given]
    wanted = wanted if len(given) == len(steps) else [(owner.n_jobs, owner.verbose)] * len(steps)
    if wanted != [(step.n_jobs, step.verbose) for step in steps]:
        features = copy.deepcopy(features)
        for step, settings in zip(image_steps(features), wanted, strict=True):
            step.n_jobs, step.verbose = settings
    return features


def with_default_step(
    owner: BaseEstimator,
    parameters: dict[str, Any],
    step: str,
    default: Callable[[], BaseEstimator],
) -> dict[str, Any]:
    """Arguments for `set_params`, in which naming a parameter of a step that is None creates it."""
    is_named = any(name.startswith(f"{step}__") for name in parameters)
    is_absent = parameters.get(step, getattr(owner, step)) is None
    return parameters | {step: default()} if is_named and is_absent else parameters
