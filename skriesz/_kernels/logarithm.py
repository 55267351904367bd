"""Log energies, means and an approximate matrix logarithm, from moments."""

import numpy as np

from skriesz._kernels.compile import inlined, kernel
from skriesz._kernels.lanes import NARROW, write
from skriesz._kernels.products import even_and_odd_sums, three_rows


@kernel
def describe_moments(
    moments: np.ndarray,
    norms: np.ndarray,
    own: np.ndarray,
    n_levelling: int,
    energy_floor: float,
    ridge: float,
    out: np.ndarray,
) -> None:
    """Fill `out`. `norms` has each channel's norm channel, and `own` the norm channels.

    The mean of the first `n_levelling` log energies is taken from all.
    """
    n, n_energies = len(norms), len(own)
    room = _room(n)
    gains, means = np.empty(n, np.float32), np.empty(n, np.float32)
    for region in range(len(moments)):
        sums, features = moments[region], out[region]
        share = np.float32(1 / max(sums[n, n], 1e-30))
        # A norm channel's mean square is its harmonic's mean magnitude.
        strongest = 0.0
        for c in own:
            strongest = max(strongest, sums[c, c] * share)
        floor = energy_floor * (strongest if strongest > 1e-15 else 1.0)
        level = 0.0
        for k in range(n_energies):
            features[k] = np.log(sums[own[k], own[k]] * share + floor)
        for k in range(n_levelling):
            level += features[k] / n_levelling
        # Unlike the image's deviation, the energies' own level is blind to shading.
        for k in range(n_energies):
            features[k] -= level

        for c in range(n):
            gains[c] = 1 / np.sqrt(sums[norms[c], norms[c]] * share + floor)
            means[c] = sums[c, n] * share * gains[c]
            features[n_energies + c] = means[c]
        _log_triangle(sums, gains, means, ridge, room, features[n_energies + n :])


@kernel
def log_covariances(moments: np.ndarray, gains: np.ndarray, ridge: float) -> np.ndarray:
    """The lower triangle of each region's log covariance, of its channels times its `gains`."""
    n = gains.shape[1]
    room, out = _room(n), np.empty((len(moments), n * (n + 1) // 2), np.float32)
    for region in range(len(moments)):
        sums = moments[region]
        means = sums[:n, n] * gains[region] * np.float32(1 / max(sums[n, n], 1e-30))
        _log_triangle(sums, gains[region], means, ridge, room, out[region])
    return out


@kernel
def _room(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = np.zeros((3, n + n % 2, -(-n // NARROW) * NARROW), np.float32)
    return room[0], room[1], room[2]


@kernel
def _log_triangle(
    sums: np.ndarray,
    gains: np.ndarray,
    means: np.ndarray,
    ridge: float,
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    n, (matrix, spare, logarithm) = len(gains), room
    share = np.float32(1 / max(sums[n, n], 1e-30))
    for i in range(n):
        for j in range(i):
            matrix[i, j] = matrix[j, i]
        for j in range(np.uintp(i), np.uintp(n)):
            matrix[i, j] = sums[i, j] * share * gains[i] * gains[j] - means[i] * means[j]
        matrix[i, i] += ridge
    offset, at = _logarithm(matrix, spare, logarithm, n, ridge), 0
    for i in range(n):
        for j in range(np.uintp(i + 1)):
            out[np.uintp(at) + j] = logarithm[i, j]
        out[at + i] += offset
        at += i + 1


@kernel
def _logarithm(
    power: np.ndarray, spare: np.ndarray, total: np.ndarray, n: int, ridge: float
) -> float:
    """Leave the lower triangle of log C − offset·I in `total`, for C in `power`; return the offset.

    For 0 < x ≤ 1, ln x is ½·ln 2 − γ + (ln 2 − ½)·x − ln 2·Σ_k (1 − x)^(2^k), to 0.04 at worst.
    Repeated squaring thus gives the logarithm faster than eigenvectors do, and with none of
    BLAS's threads. No eigenvalue is below `ridge`.
    """
    ln2, squares = np.log(2), np.float32(0)
    for value in power.ravel():
        squares += value * value
    bound = np.sqrt(squares) + 0.5  # Above every eigenvalue.
    sums, entries = total.ravel(), power.ravel()
    for k in range(len(sums)):
        entries[k] *= np.float32(-1 / bound)
        sums[k] = np.float32(0.5 - 2 * ln2) * entries[k]
    for i in range(n):
        power[i, i] += 1
    for _ in range(int(np.ceil(np.log2(3 * bound / ridge)))):
        _square(power, spare, n)
        power, spare = spare, power
        entries = power.ravel()
        for k in range(len(sums)):
            sums[k] -= np.float32(ln2) * entries[k]
    return np.log(bound) - ln2 / 2 - np.euler_gamma


@inlined
def _square(matrix: np.ndarray, out: np.ndarray, n: int) -> None:
    """Square a symmetric matrix that is padded with zeros to whole lanes and pairs of rows."""
    for first in range(0, n, NARROW):
        for i in range(first, n, 3):
            rows = three_rows(i, n)
            even, odd = even_and_odd_sums(matrix, rows, matrix, first, len(matrix) // 2)
            for k in range(3):
                write(out, rows[k] * out.shape[1] + first, even[k] + odd[k])
        for i in range(np.uintp(first)):  # The blocks above follow by symmetry.
            for j in range(np.uintp(first), np.uintp(min(first + NARROW, n))):
                out[i, j] = out[j, i]
