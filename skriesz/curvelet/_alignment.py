"""Principal orientations: for each scale from its wedges, or for all from the spectrum."""

import math
from collections.abc import Sequence

import numpy as np

from skriesz._utils.cache import memoize
from skriesz._utils.compile import kernel
from skriesz.curvelet._filters import Scale
from skriesz.curvelet._wrapping import Spectra, smooth_step

ALIGNMENTS = (None, "energy", "per_scale", "global")
_DIRECTIONS_PER_WEDGE = 8
# In eighths of a wedge. Narrower wedges than the features' own tell near peaks apart better.
_PROBE_WIDTH = 6


def principal_wedge(
    magnitudes: np.ndarray, weights: np.ndarray, align: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each image's first wedge, and its direction, from (n_images, n_wedges, n_cells).

    That is the wedge of highest energy, or the first of the two of highest cross energy.
    """
    step = int(align == "per_scale")
    partners = np.roll(magnitudes, -step, axis=1)
    first = np.einsum("iwc,iwc,c->iw", magnitudes, partners, weights, dtype=float).argmax(axis=1)
    return first, (first + (1 + step) / 2) / magnitudes.shape[1]


def principal_direction(spectra: Spectra, scales: Sequence[Scale]) -> np.ndarray:
    """Each image's direction, in half turns, of highest cross energy over all scales.

    The cross energy of two wedges' magnitudes is taken as the geometric mean of their energies,
    to which it is proportional for a Gaussian texture. The spectrum gives that at any angle.
    Scales add by its square root, so that no one of them decides alone.
    """
    directional = [scale for scale in scales if scale.is_directional]
    if not directional:
        return np.zeros(len(spectra.values))
    n_directions = _DIRECTIONS_PER_WEDGE * directional[-1].n_wedges
    scores = np.zeros((len(spectra.values), n_directions))
    for scale in directional:
        power = spectra.power_by_direction(scale, n_directions)
        step = _PROBE_WIDTH * n_directions // (_DIRECTIONS_PER_WEDGE * scale.n_wedges)
        _add_cross_energy(power, _squared_window(step), scores)
    return _peaks(scores)


@memoize
def _squared_window(step: int) -> np.ndarray:
    """A wedge's squared window over the directions, if wedges are `step` directions apart."""
    return np.array([smooth_step.py_func(1 - abs(k) / step) for k in range(-step, step + 1)])


@kernel
def _add_cross_energy(power: np.ndarray, window: np.ndarray, scores: np.ndarray) -> None:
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
def _peaks(scores: np.ndarray) -> np.ndarray:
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
