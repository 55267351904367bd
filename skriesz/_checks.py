"""Checks of parameters, and the size limits."""

import importlib
import math
import warnings
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np

MAX_PIXELS = 2**29
"""Most pixels in one image or volume: 23,170² or 812³."""
MAX_OUTPUT_BYTES = 2**34
"""Most bytes of coefficient maps that one call returns."""
MAX_SCALES = 12


def check_integer(name: str, value: Any, lowest: int, highest: float = math.inf) -> None:
    """Refuse anything but a whole number from `lowest` to `highest`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not lowest <= int(value) <= highest
    ):
        span = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be an integer {span}, got {value!r}.")


def check_number(name: str, value: Any, lowest: float, highest: float = math.inf) -> None:
    """Refuse anything but a finite number from `lowest` to `highest`."""
    if not (isinstance(value, Real) and math.isfinite(value) and lowest <= float(value) <= highest):
        span = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be a number {span}, got {value!r}.")


def check_positive(name: str, value: Any) -> None:
    """Refuse anything but a finite number above zero."""
    if not (isinstance(value, Real) and math.isfinite(value) and float(value) > 0):
        raise ValueError(f"{name} must be a positive number, got {value!r}.")


def check_option(name: str, value: Any, options: Collection[Any]) -> None:
    """Refuse anything but one of `options`."""
    if not (value is None or np.isscalar(value)) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_spacing(spacing: Any, n_axes: int) -> tuple[float, ...]:
    """Return a pixel's size along each axis, from one number or one for each axis."""
    sizes = [spacing] * n_axes if np.ndim(spacing) == 0 else list(spacing)
    if len(sizes) != n_axes:
        raise ValueError(
            f"spacing must be one number, or one for each of the {n_axes} axes; got {spacing!r}. "
            "To give each scan its own, use skriesz.Scan(image, spacing=...)."
        )
    for size in sizes:
        check_positive("Each spacing", size)
    return tuple(float(size) for size in sizes)


def check_size(name: str, shape: Sequence[int]) -> None:
    """Refuse an empty image, and one past the size limit."""
    if math.prod(shape) == 0:
        raise ValueError(f"{name} has no pixels (shape {tuple(shape)}). Leave it out.")
    if math.prod(shape) > MAX_PIXELS:
        raise ValueError(
            f"{name} has shape {tuple(shape)}, past the limit of {MAX_PIXELS:,} pixels. "
            "Cut it into tiles, or reduce its resolution."
        )


def check_output_size(shape: Sequence[int], dtype: Any, remedy: str) -> None:
    """Refuse, before it is allocated, a result past the size limit."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if n_bytes > MAX_OUTPUT_BYTES:
        raise ValueError(
            f"The result would take {n_bytes / 2**30:,.0f} GiB, past the limit of "
            f"{MAX_OUTPUT_BYTES // 2**30} GiB. {remedy}"
        )


def useful_scales(extent: float) -> int:
    """The number of octaves, from a wavelength of 4 pixels up, that fit into `extent`."""
    return max(1, math.floor(math.log2(extent) + 1e-9) - 1)


def warn_if_too_coarse(n_scales: int, useful: int, extent: float, stacklevel: int) -> None:
    if n_scales > useful:
        warnings.warn(
            f"n_scales={n_scales} is too coarse for an image or region whose shortest side is "
            f"{extent:.0f} pixels; the largest useful n_scales is {useful}.",
            stacklevel=stacklevel,
        )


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


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}, from skriesz's {extra!r} extra. Run "
            f'`pip install ".[{extra}]"` in the skriesz folder, or `pip install {package}`.'
        ) from error
