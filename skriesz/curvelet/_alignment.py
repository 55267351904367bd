"""Principal orientations: for each scale from its wedges, or for all from the spectrum."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from skriesz._kernels.directions import add_cross_energy, periodic_peaks
from skriesz._kernels.wedges import smooth_step
from skriesz._utils.cache import memoize
from skriesz.curvelet._filters import Scale
from skriesz.curvelet._wrapping import Spectra

Alignment = Literal["global", "per_scale", "energy"] | None
ALIGNMENTS = (None, "energy", "per_scale", "global")
# The relative variance of a scale's score in Gaussian noise, if its probes held one wave each.
_CHANCE_VARIANCE = 0.085


class Probing(NamedTuple):
    """The settings of the search for the global direction."""

    directions_per_wedge: int = 8
    # In those directions. Narrower wedges than the features' own tell near peaks apart better.
    probe_width: int = 6
    # In a region, a peak must stand this many deviations of chance above the mean to count.
    least_prominence: float = 3.2


def principal_wedge(
    magnitudes: np.ndarray, weights: np.ndarray, align: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each image's first wedge, and its direction, from (n_images, n_wedges, n_cells).

    That is the wedge of highest energy, or the first of the two of highest cross energy.
    """
    step = int(align == "per_scale")
    partners = np.roll(magnitudes, -step, axis=1)
    weights = np.broadcast_to(weights, (len(magnitudes), weights.shape[1]))
    first = np.einsum("iwc,iwc,ic->iw", magnitudes, partners, weights, dtype=float).argmax(axis=1)
    return first, (first + (1 + step) / 2) / magnitudes.shape[1]


def principal_direction(
    spectra: Spectra, scales: Sequence[Scale], probing: Probing, areas: np.ndarray | None = None
) -> np.ndarray:
    """Each image's direction, in half turns, of highest cross energy over all scales.

    The cross energy of two wedges' magnitudes is taken as the geometric mean of their energies,
    to which it is proportional for a Gaussian texture. The spectrum gives that at any angle.
    Scales add by its square root, so that no one of them decides alone.

    Given the `areas` that the images' regions have, a peak that chance would explain is NaN.
    """
    directional = [scale for scale in scales if scale.is_directional]
    if not directional:
        return np.zeros(len(spectra.values))
    n_directions = probing.directions_per_wedge * directional[-1].n_wedges
    scores = np.zeros((len(spectra.values), n_directions))
    mean = variance = np.zeros(len(scores))
    for scale in directional:
        power = spectra.power_by_direction(scale, n_directions)
        step = probing.probe_width * n_directions // (probing.directions_per_wedge * scale.n_wedges)
        add_cross_energy(power, _squared_window(step), scores)
        if areas is not None:
            added, mean = scores.mean(axis=1) - mean, scores.mean(axis=1)
            n_waves = areas * scale.area * step / (2 * n_directions)
            variance = variance + _CHANCE_VARIANCE * added**2 / n_waves
    peaks = periodic_peaks(scores)
    if areas is not None:
        peaks[scores.max(axis=1) < mean + probing.least_prominence * np.sqrt(variance)] = np.nan
    return peaks


def dipole_direction(images: np.ndarray) -> np.ndarray:
    """A direction that turns with an image of mean 0, but says nothing of its wedges' energies."""
    down = images.sum(axis=2, dtype=float) @ np.arange(images.shape[1])
    right = images.sum(axis=1, dtype=float) @ np.arange(images.shape[2])
    return np.arctan2(-down, right) / np.pi % 1


@memoize
def _squared_window(step: int) -> np.ndarray:
    """A wedge's squared window over the directions, if wedges are `step` directions apart."""
    return np.array([smooth_step(1 - abs(k) / step) for k in range(-step, step + 1)])
