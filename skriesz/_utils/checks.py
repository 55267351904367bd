"""Checks of parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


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


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
