"""Keeping an estimator's fitted state and its parameters in step."""

import copy
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

# These change no result.
FREE_PARAMETERS = ("n_jobs", "verbose")


@contextmanager
def restored_on_failure(estimator: BaseEstimator) -> Iterator[None]:
    """If the block raises, put the estimator's attributes back. It must replace, not edit, them."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def record_parameters(estimator: BaseEstimator, *, but: Collection[str] = ()) -> None:
    """Note the parameters of a fit, so that `check_unchanged` can compare them."""
    parameters = estimator.get_params(deep=False)
    estimator._parameters_at_fit = parameter_record(
        {name: value for name, value in parameters.items() if name not in but}
    )


def parameter_record(parameters: dict[str, Any]) -> dict[str, Any]:
    """A copy of parameters that later changes, to nested estimators too, do not reach."""
    return {
        name: _recorded(value) for name, value in parameters.items() if name not in FREE_PARAMETERS
    }


def _recorded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_recorded, value)) if type(value) in (list, tuple) else value
    if hasattr(value, "get_params") and not isinstance(value, type):
        return {"class": type(value).__name__, **parameter_record(value.get_params(deep=False))}
    return copy.copy(value) if isinstance(value, dict) or hasattr(value, "__array__") else value


def require_fitted(estimator: BaseEstimator, attribute: str) -> None:
    if not hasattr(estimator, attribute):  # scikit-learn's check is slow for one small image.
        check_is_fitted(estimator, attribute)


def check_unchanged(estimator: BaseEstimator) -> None:
    """Refuse to use fitted state with other parameters than it was fitted with."""
    for name, fitted in estimator._parameters_at_fit.items():
        value = getattr(estimator, name)
        if value is not fitted and (change := _change(name, fitted, _recorded(value))):
            message = (
                f"This {type(estimator).__name__} was fitted with {change}. Fit it again, or set "
                "that back."
            )
            if name == "spacing":
                message += " For new images of another spacing, use skriesz.Scan."
            raise ValueError(message)


def _change(name: str, fitted: Any, value: Any) -> str | None:
    """The first difference between two records, in words."""
    if isinstance(fitted, dict) and isinstance(value, dict):
        # Another release may give a nested estimator parameters that it did not have.
        keys = fitted.keys() if "class" in fitted else fitted.keys() | value.keys()
        parts = [(f"{name}__{key}", fitted.get(key), value.get(key)) for key in keys]
    elif type(fitted) is type(value) in (list, tuple) and len(fitted) == len(value):
        parts = [(name, old, new) for old, new in zip(fitted, value, strict=True)]
    elif value is fitted or repr(value) == repr(fitted):
        return None
    else:
        return f"{name}={fitted!r}, which is now {value!r}"
    return next(filter(None, (_change(*part) for part in parts)), None)
