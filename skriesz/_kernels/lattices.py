"""Moving values between regular lattices of points. Channels are the last axis.

Indices are unsigned, which spares Numba's check for negative ones and lets the loops vectorise.
"""

import numpy as np

from skriesz._kernels.compile import kernel

# A stretch of a row stays in the first cache while its taps are added.
_STRETCH = 2048


@kernel
def weighted_rows(
    values: np.ndarray, sources: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """out[a, i] = Σ_t weights[i, t]·values[a, sources[i, t]], for an even number of taps t."""
    length = values.shape[2]
    for outer in range(np.uintp(len(values))):
        for start in range(0, length, _STRETCH):
            first, stop = np.uintp(start), np.uintp(min(start + _STRETCH, length))
            for row in range(np.uintp(len(sources))):
                for tap in range(0, sources.shape[1], 2):
                    a, b = np.uintp(sources[row, tap]), np.uintp(sources[row, tap + 1])
                    u, v = weights[row, tap], weights[row, tap + 1]
                    for k in range(first, stop):
                        pair = u * values[outer, a, k] + v * values[outer, b, k]
                        out[outer, row, k] = out[outer, row, k] + pair if tap else pair


@kernel
def interpolate(
    values: np.ndarray, steps: np.ndarray, positions: np.ndarray, start: int, out: np.ndarray
) -> None:
    """Write a lattice's channels at (n, 3) positions into the columns of `out` from `start`.

    Positions and steps are in pixels. It is linear between points, and constant past the last.
    """
    ends, shares = np.empty((3, 2), np.uintp), np.empty((3, 2), np.float32)
    offset = np.uintp(start)
    for point in range(np.uintp(len(positions))):
        for axis in range(3):
            last = values.shape[axis] - 1
            position = min(max((positions[point, axis] + 0.5) / steps[axis] - 0.5, 0), last)
            low = int(position)
            ends[axis, 0], ends[axis, 1] = low, min(low + 1, last)
            shares[axis, 0], shares[axis, 1] = 1 - (position - low), position - low
        top, bottom, left, right = ends[1, 0], ends[1, 1], ends[2, 0], ends[2, 1]
        for side in range(2 if shares[0, 1] > 0 else 1):
            z, upper, lower = (
                ends[0, side],
                shares[0, side] * shares[1, 0],
                shares[0, side] * shares[1, 1],
            )
            u, v = shares[2, 0], shares[2, 1]
            for k in range(np.uintp(values.shape[3])):
                value = upper * (u * values[z, top, left, k] + v * values[z, top, right, k])
                value += lower * (u * values[z, bottom, left, k] + v * values[z, bottom, right, k])
                out[point, offset + k] = out[point, offset + k] + value if side else value
