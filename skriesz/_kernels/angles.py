"""Angles of vectors. Without AVX-512, NumPy's `arctan2` takes them one at a time."""

import math

import numpy as np

from skriesz._kernels.compile import inlined, kernel

# Taylor's series of arctan(t) / t in t², highest power first. It is exact to rounding up to 22.5°.
_SERIES = np.array([(-1) ** k / (2 * k + 1) for k in reversed(range(20))])


@inlined
def _first_quadrant(up: float, right: float) -> float:
    """The angle of a vector with no negative part, in half turns."""
    low, high = min(up, right), max(up, right)
    is_diagonal = low > (math.sqrt(2) - 1) * high
    tangent = (low - high if is_diagonal else low) / max(
        low + high if is_diagonal else high, 1e-300
    )
    total = 0.0
    for coefficient in range(len(_SERIES)):
        total = total * (tangent * tangent) + _SERIES[coefficient]
    angle = total * tangent / math.pi + (0.25 if is_diagonal else 0.0)
    return 0.5 - angle if up > right else angle


@kernel
def fill_directions(steps: tuple, polar: bool, directions: np.ndarray) -> None:
    """In half turns, for a grid's points up and to the right; if not `polar`, even in slope."""
    for row in range(len(directions)):
        up, line = row * steps[0], directions[row]
        for column in range(len(line)):
            right = np.int32(column) * steps[1]
            if polar:
                line[column] = _first_quadrant(up, right)
            else:
                line[column] = 0.25 + 0.25 * (up - right) / max(up, right, 1e-300)
