"""The size limits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

MAX_PIXELS = 2**29
"""Most pixels in one image or volume: 23,170² or 812³."""
MAX_OUTPUT_BYTES = 2**34
"""Most bytes of coefficient maps that one call returns."""
MAX_SCALES = 12
MAX_ZOOM = 8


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
