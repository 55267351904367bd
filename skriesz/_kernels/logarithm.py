"""Log energies, means and an approximate matrix logarithm, from moments."""

import numpy as np

from skriesz._kernels.compile import inlined, kernel
from skriesz._kernels.lanes import WIDTH, full, load, scratch, store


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
    n_rows = (n + n % 2) * -(-n // WIDTH)
    return scratch(n_rows), scratch(n_rows), scratch(n_rows)


@kernel
def _log_triangle(
    sums: np.ndarray,
    gains: np.ndarray,
    means: np.ndarray,
    ridge: float,
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    n, (power, spare, total) = len(gains), room
    matrix, logarithm = power.reshape(n + n % 2, -1), total.reshape(n + n % 2, -1)
    share = np.float32(1 / max(sums[n, n], 1e-30))
    for i in range(n):
        for j in range(i):
            matrix[i, j] = matrix[j, i]
        for j in range(np.uintp(i), np.uintp(n)):
            matrix[i, j] = sums[i, j] * share * gains[i] * gains[j] - means[i] * means[j]
        matrix[i, i] += ridge
    offset, at = _logarithm(power, spare, total, n, ridge), 0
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
    n_blocks, ln2 = -(-n // WIDTH), np.log(2)
    squares = np.float32(0)
    for value in power.ravel():
        squares += value * value
    bound = np.sqrt(squares) + 0.5  # Above every eigenvalue.
    for row in range(len(power)):
        scaled = load(power, row) * (1 / bound)
        store(total, row, (2 * ln2 - 0.5) * scaled)
        store(power, row, 0 - scaled)
    for i in range(n):
        power[i * n_blocks + i // WIDTH, i % WIDTH] += 1
    for _ in range(int(np.ceil(np.log2(3 * bound / ridge)))):
        _square(power, spare, n)
        for block in range(n_blocks):
            for row in range(block * (WIDTH * n_blocks + 1), len(power), n_blocks):
                store(total, row, load(total, row) - ln2 * load(spare, row))
        power, spare = spare, power
    return np.log(bound) - ln2 / 2 - np.euler_gamma


@inlined
def _square(matrix: np.ndarray, out: np.ndarray, n: int) -> None:
    """Square a symmetric matrix whose rows each fill whole rows of lanes."""
    n_blocks = -(-n // WIDTH)
    entries, square = matrix.reshape(-1, n_blocks * WIDTH), out.reshape(-1, n_blocks * WIDTH)
    for block in range(n_blocks):
        first = block * WIDTH
        for i in range(first, n, 2):
            upper, lower = full(0), full(0)
            for k in range(np.uintp(n)):
                values = load(matrix, np.intp(k) * n_blocks + block)
                upper += entries[i, k] * values
                lower += entries[i + 1, k] * values
            store(out, i * n_blocks + block, upper)
            store(out, (i + 1) * n_blocks + block, lower)
        for j in range(first, min(first + WIDTH, n)):  # The blocks above follow by symmetry.
            for i in range(first):
                square[i, np.uintp(j)] = square[np.uintp(j), i]
