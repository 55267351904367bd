"""From the moments of channels to features that suit Euclidean distances."""

from typing import NamedTuple

import numpy as np

from skriesz._kernels.logarithm import describe_moments
from skriesz._utils.cache import memoize
from skriesz.riesz._invariants import Invariants, channel_layout


class Weighting(NamedTuple):
    """The settings of the features."""

    # Whether log energies count from the mean of the finest band's, which any region has, or else
    # from the mean of all.
    levels_by_finest_band: bool = True
    # A harmonic this far below the strongest is rounding or quantisation noise.
    energy_floor: float = 1e-3
    # Added to the covariance's diagonal, which keeps the logarithm finite for tiny regions.
    ridge: float = 0.01
    # The weights in distances that did best in cross-validation. Coarse scales have fewer
    # independent samples, so a channel's weight falls by `scale_decay` with each octave.
    energy_weight: float = 0.4
    mean_weight: float = 3.0
    scale_decay: float = 2**-0.3


def moment_features(
    moments: np.ndarray, invariants: Invariants, weighting: Weighting, keep_contrast: bool
) -> np.ndarray:
    """Log energies, channel means and the log covariance's lower triangle, for each region.

    `moments` is a stack from `cell_moments`.
    """
    norms, own, weights = _layout(invariants, weighting)
    features = np.empty((len(moments), len(weights)), np.float32)
    n_levelling = invariants.order + 1 if weighting.levels_by_finest_band else len(own)
    n_levelling = 0 if keep_contrast else n_levelling
    describe_moments(
        np.ascontiguousarray(moments),
        norms,
        own,
        n_levelling,
        weighting.energy_floor,
        weighting.ridge,
        features,
    )
    features *= weights
    return features


def count_features(invariants: Invariants) -> int:
    return len(_layout(invariants, Weighting())[2])


@memoize
def _layout(
    invariants: Invariants, weighting: Weighting
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each channel's norm channel, the norm channels, and each feature's weight."""
    starts, norms = channel_layout(invariants)
    own = np.unique(norms)
    octaves = np.repeat(
        [invariants.level(band) - 1 for band in range(invariants.n_bands)], np.diff(starts)
    )
    decay = weighting.scale_decay**octaves
    rows, columns = np.tril_indices(len(norms))
    # An entry off the diagonal stands for its mirror image too.
    triangle = decay[rows] * decay[columns] * np.where(rows == columns, 1, np.sqrt(2))
    weights = np.concatenate(
        [weighting.energy_weight * decay[own], weighting.mean_weight * decay**2, triangle]
    )
    return norms, own, weights.astype(np.float32)
