"""What good surfaces look like: a few kinds, and for each kind and cue a Gaussian."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from skriesz._utils.lattices import Lattice
from skriesz._utils.settings import Settings
from skriesz.anomaly._cues import Cue

# Rounding noise must not count where good images are blank.
_LEAST_DEVIATION = 1e-3
_POINTS_TO_CLUSTER = 2000


class Gaussians(NamedTuple):
    """One cue's, for each kind."""

    means: np.ndarray
    """Of shape (n_kinds, n_channels)."""
    whitenings: np.ndarray
    """Of shape (n_kinds, n_channels, n_channels). They give good values a mean square of 1."""


def find_kinds(surfaces: np.ndarray, most: int, radius: float) -> np.ndarray:
    """The centres of the fewest clusters to which most places are near."""
    rows = surfaces[:: math.ceil(len(surfaces) / _POINTS_TO_CLUSTER)].astype(float)
    centres = rows.mean(axis=0, keepdims=True)
    for count in range(2, min(most, len(np.unique(rows, axis=0))) + 1):
        if np.quantile(_squared_distances(rows, centres).min(axis=-1), 0.9) <= radius**2:
            break
        centres = KMeans(count, n_init=2, random_state=0).fit(rows).cluster_centers_
    return centres.astype(np.float32)


def nearest_kinds(surfaces: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return _squared_distances(surfaces, centres).argmin(axis=-1)


def kinds_at(lattice: Lattice, surface: Lattice, centres: np.ndarray) -> np.ndarray:
    """The kind at each point of a lattice."""
    distances = _squared_distances(surface.values, centres)
    found = np.unique(distances.argmin(axis=-1))
    if len(found) == 1:
        return np.full(lattice.grid, found[0])
    between = surface.holding(distances[..., found]).over(lattice.box, lattice.steps)
    return found[between.argmin(axis=-1)]


def _squared_distances(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    differences = values[..., None, :] - centres
    return np.einsum("...k,...k", differences, differences)


def fit_changes(
    rows: np.ndarray, members: list[np.ndarray], n_prior: float, tolerance: np.ndarray | float
) -> Gaussians:
    """For a cue that is a change from the surroundings, and so is centred on 0.

    A kind with few `members` leans on the covariance of all, which counts for `n_prior` rows.
    """
    products = [(own.T @ own).astype(float) for own in (rows.take(m, axis=0) for m in members)]
    counts = list(map(len, members))
    common = np.sum(products, axis=0) / max(sum(counts), 1)
    covariances = [
        (product + n_prior * common) / (count + n_prior)
        for product, count in zip(products, counts, strict=True)
    ]
    whitenings = [_whitening(c + np.diag(0.01 * np.diag(c) + tolerance**2)) for c in covariances]
    return Gaussians(np.zeros((len(members), rows.shape[1]), np.float32), np.array(whitenings))


def fit_surfaces(
    rows: np.ndarray,
    members: list[np.ndarray],
    centres: np.ndarray,
    blur: np.ndarray,
    tolerance: np.ndarray | float,
) -> Gaussians:
    """For the surface itself. A few images show little of how it may vary, so more is allowed."""
    means, whitenings = centres.copy(), []
    for mean, own in zip(means, members, strict=True):
        changes = rows.take(own, axis=0)
        if len(own):
            mean[:] = np.einsum("ij->j", changes, dtype=float) / len(own)
        changes -= mean
        # The contrast is evened out, so what blur takes from fine channels goes to coarse ones.
        blurred = mean * (blur - blur.mean()) * (blur > 0)
        allowed = np.outer(blurred, blurred) + tolerance**2 * np.eye(len(mean))
        whitenings.append(_whitening(changes.T @ changes / max(len(own), 1) + allowed))
    return Gaussians(means, np.array(whitenings))


def _whitening(covariance: np.ndarray) -> np.ndarray:
    size = len(covariance)
    factor = np.linalg.cholesky(size * (covariance + _LEAST_DEVIATION**2 * np.eye(size)))
    return np.linalg.inv(factor).T.astype(np.float32)


def log_distances(
    cue: Cue, kinds: np.ndarray, gaussians: Gaussians, settings: Settings
) -> np.ndarray:
    """At each of a cue's points, the logarithm of its squared distance from its kind."""
    lattice = cue.lattice
    rows, kinds = lattice.values.reshape(kinds.size, -1), kinds.ravel()
    squares, found = np.empty(len(rows), np.float32), np.flatnonzero(np.bincount(kinds))
    for kind in found:
        own = slice(None) if len(found) == 1 else np.flatnonzero(kinds == kind)
        mean, values = gaussians.means[kind], rows[own]
        white = (values - mean if mean.any() else values) @ gaussians.whitenings[kind]
        squares[own] = np.einsum("ij,ij->i", white, white)
    distances = lattice.holding(squares.reshape(lattice.grid) * cue.factors)
    if cue.least_usual is not None:
        around = lattice.holding(np.sqrt(distances.values)).pooled(settings["poolings"][-1])
        usual = np.maximum(around.over(lattice.box, lattice.steps), cue.least_usual)
        distances = lattice.holding(distances.values / usual**2)
    if cue.smoothing:
        distances = distances.pooled(cue.smoothing, may_thin=False)
    return np.log(distances.values[..., 0] + np.float32(settings["least_distance"] ** 2))
