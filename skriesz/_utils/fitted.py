"""x"""

from collections.abc import Collection
from typing import Any


def record_parameters(estimator: Any, *, but: Collection[str] = ()) -> None:
    """Note the parameters of a fit, so that `check_unchanged` can compare them."""
    free = {"n_jobs", "verbose", *but}
    estimator._parameters_at_fit = {
        name: value for name, value in estimator.get_params(deep=False).items() if name not in free
    }


def check_unchanged(estimator: Any) -> None:
    """Refuse to use fitted state with other parameters than it was fitted with."""
    for name, fitted in estimator._parameters_at_fit.items():
        value = getattr(estimator, name)
        if value is not fitted and repr(value) != repr(fitted):
            message = (
                f"This {type(estimator).__name__} was fitted with {name}={fitted!r}, which is now "
                f"{value!r}. Fit it again, or set that back."
            )
            if name == "spacing":
                message += " For new images of another spacing, use skriesz.Scan."
            raise ValueError(message)
