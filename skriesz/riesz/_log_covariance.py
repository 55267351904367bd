"""From the moments of channels to features that suit Euclidean distances."""

import numpy as np

from skriesz._utils.cache import memoize
from skriesz._utils.compile import inlined, kernel
from skriesz._utils.lanes import WIDTH, full, load, scratch, store
from skriesz.riesz._invariants import Invariants, channel_layout

# A harmonic this far below the strongest is rounding or quantisation noise.
ENERGY_FLOOR = 1e-3
# Added to the covariance's diagonal, which keeps the logarithm finite for tiny regions.
RIDGE = 0.01
# The weights in distances that did best in cross-validation. Coarse scales have fewer
# independent samples, so a channel's weight falls by SCALE_DECAY with each octave.
ENERGY_WEIGHT, MEAN_WEIGHT, SCALE_DECAY = 0.4, 3.0, 2**-0.3


def moment_features(moments: np.ndarray, invariants: Invariants, keep_contrast: bool) -> np.ndarray:
    """Log energies, channel means and the log covariance's lower triangle, for each region.

    `moments` is a stack from `cell_moments`.
    """
    norms, own, weights = _layout(invariants)
    features = np.empty((len(moments), len(weights)), np.float32)
    _describe(np.ascontiguousarray(moments), norms, own, bool(keep_contrast), features)
    features *= weights
    return features


@memoize
def _layout(invariants: Invariants) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each channel's norm channel, the norm channels, and each feature's weight."""
    starts, norms = channel_layout(invariants)
    own = np.unique(norms)
    octaves = np.repeat(
        [invariants.level(band) - 1 for band in range(invariants.n_bands)], np.diff(starts)
    )
    decay = SCALE_DECAY**octaves
    rows, columns = np.tril_indices(len(norms))
    # An entry off the diagonal stands for its mirror image too.
    triangle = decay[rows] * decay[columns] * np.where(rows == columns, 1, np.sqrt(2))
    weights = np.concatenate([ENERGY_WEIGHT * decay[own], MEAN_WEIGHT * decay**2, triangle])
    return norms, own, weights.astype(np.float32)


@kernel
def _describe(
    moments: np.ndarray, norms: np.ndarray, own: np.ndarray, keep_contrast: bool, out: np.ndarray
) -> None:
    n, n_energies = len(norms), len(own)
    n_rows = (n + n % 2) * -(-n // WIDTH)
    power, spare, total = scratch(n_rows), scratch(n_rows), scratch(n_rows)
    matrix, logarithm = power.reshape(n + n % 2, -1), total.reshape(n + n % 2, -1)
    gains, means = np.empty(n, np.float32), np.empty(n, np.float32)
    for region in range(len(moments)):
        sums, features = moments[region], out[region]
        share = np.float32(1 / max(sums[n, n], 1e-30))
        # A norm channel's mean square is its harmonic's mean magnitude.
        strongest = 0.0
        for c in own:
            strongest = max(strongest, sums[c, c] * share)
        floor = ENERGY_FLOOR * (strongest if strongest > 1e-15 else 1.0)
        level = 0.0
        for k in range(n_energies):
            features[k] = np.log(sums[own[k], own[k]] * share + floor)
            level += features[k] / n_energies
        # Unlike the image's deviation, the energies' own level is blind to shading.
        for k in range(0 if keep_contrast else n_energies):
            features[k] -= level

        for c in range(n):
            gains[c] = 1 / np.sqrt(sums[norms[c], norms[c]] * share + floor)
            means[c] = sums[c, n] * share * gains[c]
            features[n_energies + c] = means[c]
        for i in range(n):
            for j in range(i):
                matrix[i, j] = matrix[j, i]
            for j in range(np.uintp(i), np.uintp(n)):
                matrix[i, j] = sums[i, j] * share * gains[i] * gains[j] - means[i] * means[j]
            matrix[i, i] += RIDGE
        offset = _logarithm(power, spare, total, n)

        at = n_energies + n
        for i in range(n):
            for j in range(np.uintp(i + 1)):
                features[np.uintp(at) + j] = logarithm[i, j]
            features[at + i] += offset
            at += i + 1


@kernel
def _logarithm(power: np.ndarray, spare: np.ndarray, total: np.ndarray, n: int) -> float:
    """Leave the lower triangle of log C − offset·I in `total`, for C in `power`; return the offset.

    For 0 < x ≤ 1, ln x is ½·ln 2 − γ + (ln 2 − ½)·x − ln 2·Σ_k (1 − x)^(2^k), to 0.04 at worst.
    Repeated squaring thus gives the logarithm five times as fast as eigenvectors do, and with
    none of BLAS's threads.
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
    for _ in range(int(np.ceil(np.log2(3 * bound / RIDGE)))):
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
