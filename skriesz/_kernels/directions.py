"""Scoring directions by their cross energy, and finding the best."""

import math

import numpy as np

from skriesz._kernels.compile import kernel


@kernel
def add_cross_energy(power: np.ndarray, window: np.ndarray, scores: np.ndarray) -> None:
    size, step = power.shape[1], len(window) // 2
    unrolled, energy = np.empty(size + 3 * step), np.empty(size + step)
    for image in range(len(power)):
        source = size - 3 * step // 2
        for k in range(len(unrolled)):
            unrolled[k] = power[image, source]
            source = source + 1 if source + 1 < size else 0
        energy[:] = 0
        for tap in range(len(window)):
            shifted, factor = unrolled[tap:], window[tap]
            for k in range(len(energy)):
                energy[k] += factor * shifted[k]
        following = energy[step:]
        for k in range(size):
            scores[image, k] += math.sqrt(math.sqrt(energy[k] * following[k]))


@kernel
def periodic_peaks(scores: np.ndarray) -> np.ndarray:
    """Where each periodic row is highest, from 0 to 1, by a parabola through three points."""
    size = scores.shape[1]
    peaks = np.empty(len(scores))
    for image in range(len(scores)):
        row, best = scores[image], 0
        for k in range(size):
            if row[k] > row[best]:
                best = k
        left, right = row[best] - row[best - 1], row[best] - row[(best + 1) % size]
        offset = (left - right) / (2 * (left + right)) if left + right > 0 else 0.0
        peaks[image] = (best + offset) / size % 1
    return peaks
