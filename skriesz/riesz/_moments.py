"""Weighted moments of channels over regions, and the features that they give."""

import math
from typing import Any

import numpy as np

from skriesz._compile import inlined, kernel

# Points gathered at a time, so that all channels stay in the processor's cache.
_CHUNK = 1024
_BLOCK = 4
# A harmonic this far below the strongest is rounding or quantisation noise.
_ENERGY_FLOOR = 1e-3
# Added to the covariance's diagonal, which keeps the logarithm finite for tiny regions.
RIDGE = 5e-3
# The weights in Euclidean distances that did best in cross-validation.
ENERGY_WEIGHT, MEAN_WEIGHT = 0.7, 3.0


@kernel
def cell_moments(channels: np.ndarray, weights: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Σ w·v·vᵀ for v = (channels, 1), in the upper triangle, over each cell of each image.

    `channels` has shape (n_images, n_channels, n_points). A row of `runs` is a cell's number
    and the start and stop of some of its points; the numbers rise.
    """
    n_images, n_channels, _ = channels.shape
    size = -(-(n_channels + 1) // _BLOCK) * _BLOCK
    moments = np.zeros((n_images, runs[-1, 0] + 1, size, size), np.float32)
    # Rows of an odd number of cache lines do not evict each other.
    chunk = np.zeros((size, _CHUNK + 16), np.float32)
    roots = np.sqrt(weights)
    for image in range(n_images):
        filled = 0
        for run in range(len(runs)):
            cell, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            ends_cell = run + 1 == len(runs) or runs[run + 1, 0] != cell
            while start < stop:
                count = min(stop - start, _CHUNK - filled)
                source, target = np.uintp(start), np.uintp(filled)
                for c in range(n_channels):
                    for p in range(np.uintp(count)):
                        chunk[c, target + p] = channels[image, c, source + p] * roots[source + p]
                for p in range(np.uintp(count)):
                    chunk[n_channels, target + p] = roots[source + p]
                start, filled = start + count, filled + count
                if filled == _CHUNK:
                    _add_products(chunk, filled, moments[image, cell])
                    filled = 0
            if ends_cell and filled:
                _add_products(chunk, filled, moments[image, cell])
                filled = 0
    return moments


@kernel
def _add_products(chunk: np.ndarray, count: int, moments: np.ndarray) -> None:
    """BLAS would start threads of its own under joblib's, and is slower on so few rows."""
    zero = np.float32(0)
    for i in range(0, len(chunk), _BLOCK):
        for j in range(i, len(chunk), _BLOCK):
            a = b = c = d = zero, zero, zero, zero
            for p in range(count):
                right = chunk[j, p], chunk[j + 1, p], chunk[j + 2, p], chunk[j + 3, p]
                a, b = _add(a, chunk[i, p], right), _add(b, chunk[i + 1, p], right)
                c, d = _add(c, chunk[i + 2, p], right), _add(d, chunk[i + 3, p], right)
            for k in range(_BLOCK):
                moments[i, j + k] += a[k]
                moments[i + 1, j + k] += b[k]
                moments[i + 2, j + k] += c[k]
                moments[i + 3, j + k] += d[k]


@inlined
def _add(sums: Any, left: float, right: Any) -> Any:
    return (
        sums[0] + left * right[0],
        sums[1] + left * right[1],
        sums[2] + left * right[2],
        sums[3] + left * right[3],
    )


def moment_features(moments: np.ndarray, norms: np.ndarray, keep_contrast: bool) -> np.ndarray:
    """Log energies, channel means and the log covariance's upper triangle, for each region.

    `moments` is a stack from `cell_moments`; `norms` is as from `channel_layout`.
    """
    # No normalised channel has a variance above 1, so this bounds the eigenvalues.
    n_squarings = math.ceil(math.log2(len(norms) / RIDGE)) + 2
    energies, means, powers = _normalise(moments, norms, np.float32(RIDGE), np.float32(len(norms)))
    # Σ_k (1 − x/b)^(2^k) = log₂(b/x) − 0.33 for x ≪ b: a matrix logarithm from products
    # alone, several times as fast as from eigenvectors.
    total, spare = powers.copy(), np.empty_like(powers)
    for _ in range(n_squarings):
        powers, spare = np.matmul(powers, powers, out=spare), powers
        total += powers
    logarithms = np.log(energies)
    if not keep_contrast:  # Unlike the image's deviation, this level is blind to shading.
        logarithms -= logarithms.mean(axis=1, keepdims=True)
    offset = math.log(len(norms)) - np.euler_gamma + math.log(2) / 2
    return np.hstack([ENERGY_WEIGHT * logarithms, MEAN_WEIGHT * means, _triangles(total, offset)])


@kernel
def _normalise(
    moments: np.ndarray, norms: np.ndarray, ridge: float, bound: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean magnitudes; and of the channels divided by their roots, means and I − covariance/bound."""
    n_regions, n = len(moments), len(norms)
    own = np.flatnonzero(norms == np.arange(n))
    energies, means = (
        np.empty((n_regions, len(own)), np.float32),
        np.empty((n_regions, n), np.float32),
    )
    complements, gains = np.empty((n_regions, n, n), np.float32), np.empty(n, np.float32)
    for region in range(n_regions):
        share = np.float32(1 / max(moments[region, n, n], 1e-30))
        strongest = 0.0
        for c in own:
            strongest = max(strongest, moments[region, c, c] * share)
        floor = _ENERGY_FLOOR * (strongest if strongest > 1e-15 else 1.0)
        for k, c in enumerate(own):
            energies[region, k] = moments[region, c, c] * share + floor
        for c in range(n):
            gains[c] = 1 / np.sqrt(moments[region, norms[c], norms[c]] * share + floor)
            means[region, c] = moments[region, c, n] * share * gains[c]
        for i in range(n):
            for j in range(i, n):
                product = moments[region, i, j] * share * gains[i] * gains[j]
                value = (means[region, i] * means[region, j] - product) / bound
                complements[region, i, j] = complements[region, j, i] = value
            complements[region, i, i] += 1 - ridge / bound
    return energies, means, complements


@kernel
def _triangles(totals: np.ndarray, offset: float) -> np.ndarray:
    """Upper triangles of offset·I − ln 2·total, with the length of the whole matrices."""
    n_regions, n, _ = totals.shape
    triangles = np.empty((n_regions, n * (n + 1) // 2), np.float32)
    for region in range(n_regions):
        at = 0
        for i in range(n):
            triangles[region, at] = offset - np.log(2) * totals[region, i, i]
            for j in range(i + 1, n):
                triangles[region, at + j - i] = (
                    np.float32(-np.sqrt(2) * np.log(2)) * totals[region, i, j]
                )
            at += n - i
    return triangles
