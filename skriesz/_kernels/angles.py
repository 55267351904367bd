"""Angles of vectors. Without AVX-512, NumPy's `arctan2` takes them one at a time."""

import math
from typing import Any

import numpy as np

from skriesz._kernels.compile import inlined, kernel

# Taylor's series of arctan(t) / πt in t², highest power first, and as much of it as single
# precision needs. Up to 22.5° both are exact to rounding.
DOUBLE_SERIES = tuple((-1) ** k / (2 * k + 1) / math.pi for k in reversed(range(20)))
SINGLE_SERIES = tuple(map(np.float32, DOUBLE_SERIES[-9:]))


@inlined
def _first_quadrant(up: Any, right: Any, series: tuple, real: Any) -> Any:
    """The angle of a vector with no negative part, in half turns and the precision `real`."""
    low, high = min(up, right), max(up, right)
    is_diagonal = low > real(math.sqrt(2) - 1) * high
    rise, run = (low - high, low + high) if is_diagonal else (low, high)
    tangent, total = rise / (run if run else real(1)), real(0)
    for k in range(len(series)):
        total = total * (tangent * tangent) + series[k]
    angle = total * tangent + real(0.25 if is_diagonal else 0)
    return real(0.5) - angle if up > right else angle


@kernel
def fill_directions(steps: tuple, polar: bool, series: tuple, directions: np.ndarray) -> None:
    """In half turns, for a grid's points up and to the right; if not `polar`, even in slope."""
    real = directions.dtype.type
    for row in range(len(directions)):
        up, line = real(row * steps[0]), directions[row]
        for column in range(len(line)):
            right = real(np.int32(column) * steps[1])
            if polar:
                line[column] = _first_quadrant(up, right, series, real)
            else:
                line[column] = 0.25 + 0.25 * (up - right) / max(up, right, 1e-30)


@kernel
def fibre_angles(yy: np.ndarray, xy: np.ndarray, xx: np.ndarray) -> np.ndarray:
    """Rows of angles in [0, π) and of coherences, from flat float32 tensors with a trace of 1."""
    found, real = np.empty((2, len(yy)), np.float32), np.float32
    for k in range(len(yy)):
        # Rows run downward, and the fibres are at right angles to the gradient.
        up, right = xy[k] + xy[k], yy[k] - xx[k]
        doubled = _first_quadrant(abs(up), abs(right), SINGLE_SERIES, real)
        doubled = real(1) - doubled if right < 0 else doubled
        angle = (real(2) - doubled if up < 0 else doubled) * real(math.pi / 2)
        found[0, k] = angle if angle < real(math.pi) else real(0)  # Rounding can reach the seam.
        found[1, k] = min(np.sqrt(up * up + right * right), real(1))
    return found
