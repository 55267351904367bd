"""Weighted means, deviations and histograms over sample points.

Weights have the shape (n_images or 1, n_points).
"""

import math

import numpy as np

from skriesz._kernels.compile import kernel

_BLOCK = 1024


@kernel
def mean_absolute(responses: np.ndarray, pooling: np.ndarray) -> np.ndarray:
    means = np.empty(responses.shape[:2])
    for image in range(len(responses)):
        shares = pooling[image % len(pooling)]
        for component in range(responses.shape[1]):
            total = np.float32(0)
            for point in range(len(shares)):
                total += abs(responses[image, component, point]) * shares[point]
            means[image, component] = total
    return means


@kernel
def means_and_deviations(
    magnitudes: np.ndarray, pooling: np.ndarray, gains: np.ndarray, weight: float
) -> np.ndarray:
    n_images, n_wedges, n_cells = magnitudes.shape
    moments = np.empty((n_images, 2 * n_wedges))
    for image in range(n_images):
        weights, gain, total = pooling[image % len(pooling)], weight * gains[image], 0.0
        for cell in range(n_cells):
            total += weights[cell]
        for wedge in range(n_wedges):
            band, mean, variance = magnitudes[image, wedge], 0.0, 0.0
            for cell in range(n_cells):
                mean += np.float64(weights[cell]) * band[cell]
            mean /= total
            for cell in range(n_cells):
                variance += weights[cell] * (band[cell] - mean) ** 2
            moments[image, 2 * wedge] = gain * mean
            moments[image, 2 * wedge + 1] = gain * math.sqrt(variance / total)
    return moments


@kernel
def smoothed_histograms(
    logs: np.ndarray,
    pooling: np.ndarray,
    low: float,
    gains: np.ndarray,
    rate: float,
    kernels: np.ndarray,
    floor: float,
) -> np.ndarray:
    n_images, n_wedges, n_cells = logs.shape
    n_bins, n_fine = kernels.shape
    densities = np.empty((n_images, n_wedges, n_bins))
    # Each fine bin keeps its weight, and the part of that which belongs to the next bin.
    sums, counts = np.empty((n_fine, 2)), np.empty(n_fine)
    bins, parts = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.float32)
    gain, top = np.float32(rate), np.float32(n_fine - 1)
    for image in range(n_images):
        weights, origin = pooling[image % len(pooling)], np.float32(low - math.log(gains[image]))
        for wedge in range(n_wedges):
            density = densities[image, wedge]
            sums[:] = 0
            for start in range(0, n_cells, _BLOCK):
                block, block_weights = logs[image, wedge, start : start + _BLOCK], weights[start:]
                for k in range(len(block)):  # Apart from the scattering, this vectorises.
                    position = (block[k] - origin) * gain
                    # Written so that a NaN, from pixels that overflow, stays in range.
                    position = min(position, top) if position > 0 else np.float32(0)
                    below = np.int32(position)
                    bins[k], parts[k] = below, block_weights[k] * (position - np.float32(below))
                for k in range(len(block)):
                    fine = bins[k]
                    sums[fine, 0] += block_weights[k]
                    sums[fine, 1] += parts[k]
            counts[0] = sums[0, 0] - sums[0, 1]
            for k in range(1, n_fine):
                counts[k] = sums[k, 0] - sums[k, 1] + sums[k - 1, 1]
            total = 0.0
            for point in range(n_bins):
                value = 0.0
                for k in range(n_fine):
                    value += counts[k] * kernels[point, k]
                density[point] = value
                total += value
            for point in range(n_bins):
                density[point] = (density[point] / total + floor) / (1 + n_bins * floor)
    return densities
