"""From the moments of channels to features that suit Euclidean distances."""

import numpy as np

from skriesz._compile import inlined, kernel
from skriesz._lanes import WIDTH, full, load, scratch, store

# A harmonic this far below the strongest is rounding or quantisation noise.
ENERGY_FLOOR = 1e-3
# Added to the covariance's diagonal, which keeps the logarithm finite for tiny regions.
RIDGE = 0.01
# The weights in distances that did best in cross-validation.
ENERGY_WEIGHT, MEAN_WEIGHT = 0.7, 3.0


def moment_features(moments: np.ndarray, norms: np.ndarray, keep_contrast: bool) -> np.ndarray:
    """Log energies, channel means and the log covariance's upper triangle, for each region.

    `moments` is a stack from `cell_moments`; `norms` is as from `channel_layout`.
    """
    n = len(norms)
    own = np.flatnonzero(norms == np.arange(n))
    features = np.empty((len(moments), len(own) + n + n * (n + 1) // 2), np.float32)
    _describe(np.ascontiguousarray(moments), norms, own, bool(keep_contrast), features)
    return features


@kernel
def _describe(
    moments: np.ndarray, norms: np.ndarray, own: np.ndarray, keep_contrast: bool, out: np.ndarray
) -> None:
    n, n_energies = len(norms), len(own)
    n_rows = (n + n % 2) * -(-n // WIDTH)
    power, spare, total = scratch(n_rows), scratch(n_rows), scratch(n_rows)
    matrix, logarithm = power.reshape(n + n % 2, -1), total.reshape(n + n % 2, -1)
    # No normalised channel has a variance above 1, so this is well above every eigenvalue.
    bound = max(n, 48)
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
            features[k] = ENERGY_WEIGHT * np.log(sums[own[k], own[k]] * share + floor)
            level += features[k] / n_energies
        # Unlike the image's deviation, the energies' own level is blind to shading.
        for k in range(0 if keep_contrast else n_energies):
            features[k] -= level

        for c in range(n):
            gains[c] = 1 / np.sqrt(sums[norms[c], norms[c]] * share + floor)
            means[c] = sums[c, n] * share * gains[c]
            features[n_energies + c] = MEAN_WEIGHT * means[c]
        for i in range(n):
            for j in range(i, n):
                covariance = sums[i, j] * share * gains[i] * gains[j] - means[i] * means[j]
                matrix[i, j] = matrix[j, i] = -covariance / np.float32(bound)
            matrix[i, i] += 1 - RIDGE / bound
        _sum_repeated_squares(power, spare, total, n, int(np.ceil(np.log2(bound / RIDGE))) + 1)

        at = n_energies + n
        for i in range(n):
            features[at] = np.log(bound * np.sqrt(2)) - np.euler_gamma - np.log(2) * logarithm[i, i]
            for j in range(1, n - i):  # These stand for their mirror images too.
                features[at + j] = np.float32(-np.sqrt(2) * np.log(2)) * logarithm[i, i + j]
            at += n - i


@inlined
def _sum_repeated_squares(
    power: np.ndarray, spare: np.ndarray, total: np.ndarray, n: int, n_squarings: int
) -> None:
    """Set `total` to Σ_k P^(2^k), for the n × n matrix P in `power`.

    Σ_k (1 − x)^(2^k) is ½ − log₂(x) − γ/ln 2 for small x, so for P = I − C/bound this gives the
    logarithm of C to about 0.01, five times as fast as eigenvectors do, and with none of
    BLAS's threads.
    """
    n_blocks = -(-n // WIDTH)
    for row in range(len(power)):
        store(total, row, load(power, row))
    for _ in range(n_squarings):
        entries = power.reshape(-1, n_blocks * WIDTH)
        for i in range(0, n, 2):
            for block in range(n_blocks):
                upper, lower = full(0), full(0)
                for k in range(n):
                    values = load(power, k * n_blocks + block)
                    upper += entries[i, k] * values
                    lower += entries[i + 1, k] * values
                for row, square in (
                    (i * n_blocks + block, upper),
                    ((i + 1) * n_blocks + block, lower),
                ):
                    store(spare, row, square)
                    store(total, row, load(total, row) + square)
        power, spare = spare, power
