"""Large fitted arrays that need only three digits, and so take half the room in a file."""

import numpy as np

_LEAST, _MOST = float(np.finfo(np.float16).smallest_normal), float(np.finfo(np.float16).max)


def in_half_precision(values: np.ndarray) -> np.ndarray:
    """Single precision values rounded to half precision, if they are within its range."""
    if values.dtype != np.float32 or not _LEAST <= max(values.max(), -values.min()) <= _MOST:
        return values
    return _halves(values).astype(np.float32)


def packed(values: object) -> object:
    """An array in half precision, if that loses nothing; `unpacked` is the reverse."""
    if not isinstance(values, np.ndarray) or values.dtype != np.float32:
        return values
    halves = _halves(values)
    return halves if np.array_equal(halves, values) else values


def unpacked(values: object) -> object:
    is_packed = isinstance(values, np.ndarray) and values.dtype == np.float16
    return np.asarray(values, np.float32) if is_packed else values


def _halves(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(np.float16)
