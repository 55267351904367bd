"""Labels for all points of a survey, from a few strokes or from none.

A first guess is improved in rounds: a linear discriminant learns from the interiors of the present
regions, and its smoothed probabilities give the next regions.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans

from skriesz.segmentation._discriminant import (
    class_moments,
    covariance,
    discriminant,
    linear_scores,
    shrunk,
    softmax,
    some_rows,
)
from skriesz.segmentation._survey import Survey

FINE, MIDDLE, COARSE = range(3)
"""The poolings that are used here."""


class Growing(NamedTuple):
    """The settings of growing regions. Lengths are in pixels of the resolution."""

    # Strokes get the widest smoothing under which this share of each class's keeps its label.
    smoothings: tuple[float, ...] = (14.0, 8.0, 4.0)
    least_kept: float = 0.85
    # The rounds end early once less than a share of the points changes its class.
    n_rounds: int = 4
    least_change: float = 0.005
    # Neighbouring features are far from independent, so likelihoods are much too sure.
    temperature: float = 8.0
    # The power of its size by which a class is favoured, which keeps rare ones from spreading.
    size_power: float = 0.5
    # Added to a covariance's diagonal, as a share of it: in the rounds, and for the first guess.
    shrinkage: float = 0.01
    first_shrinkage: float = 0.5
    # For the first guess: how much brightness drifts, against a texture's own lights and darks; and
    # how much more a texture is taken to vary than `_variation` shows.
    drift: float = 3.0
    unseen_variation: float = 3.0
    # The share of a point's surroundings that must be of its class, for it to be learned from.
    interior: float = 0.7
    # Nor do strokes learn from points whose brightness varies this many times more than is usual.
    step_ratio: float = 6.0
    # Borders are moved by bands up to this wavelength, since longer ones reach across them.
    border_wavelength: float = 8.0
    border_temperature: float = 2.0
    border_smoothing: float = 0.35
    # The share of the points, where features change slowest, that is taken to lie within textures.
    calm_share: float = 0.6
    # Clustering uses bands up to this wavelength, puts a share of their variance down to ringing,
    # and starts with spare classes.
    cluster_wavelength: float = 16.0
    ringing: float = 0.3
    spare_classes: int = 3


def grow_strokes(survey: Survey, n_classes: int, growing: Growing) -> np.ndarray:
    """Each point's class, from the labelled pixels."""
    variation, counts = _variation(survey, growing), np.bincount(survey.known)
    for attempt, sigma in enumerate(growing.smoothings):
        table = survey.tables[max(COARSE - attempt, FINE)]
        means, within = class_moments(table[survey.n_points :], survey.known, n_classes)
        weights = discriminant(
            means, shrunk(within + growing.unseen_variation * variation, growing.first_shrinkage)
        )
        codes = survey.smoothed(softmax(linear_scores(table, weights)), sigma).argmax(axis=1)
        codes = _settled(survey, codes, n_classes, sigma, growing.n_rounds, growing)
        codes = _with_fine_borders(survey, codes, n_classes, sigma, growing)
        kept = np.bincount(survey.known, codes[survey.nearest] == survey.known) / counts
        if kept.min() >= growing.least_kept:
            break
    return codes


def find_textures(survey: Survey, n_classes: int, growing: Growing) -> np.ndarray:
    """Each point's class, with no labels. The classes are numbered from the largest."""
    survey, sigma = survey.up_to(growing.cluster_wavelength), growing.smoothings[0]
    codes = _clusters(survey, n_classes, growing)
    while codes.max() >= n_classes:
        settled = _renumbered(_settled(survey, codes, codes.max() + 1, sigma, 2, growing))
        codes = settled if settled.max() + 1 >= n_classes else codes
        if codes.max() >= n_classes:
            codes = _with_two_merged(survey, codes, sigma, growing)
    settled = _settled(survey, codes, codes.max() + 1, sigma, growing.n_rounds, growing)
    settled = _with_fine_borders(survey, settled, codes.max() + 1, sigma, growing)
    return _renumbered(settled if np.bincount(settled, minlength=n_classes).all() else codes)


def _variation(survey: Survey, growing: Growing) -> np.ndarray:
    """What stands for the covariance within a texture, while the textures are unknown."""
    fine, middle, coarse = survey.tables[: COARSE + 1, some_rows(survey.tables.shape[1])]
    # The light drifts too slowly to show in a difference of poolings, so brightness must stand out
    # from the texture's own lights and darks.
    mottle = (survey.wavelengths == 0) * np.median((fine - middle) ** 2, axis=0)
    changes = middle - coarse
    sizes = np.sum(changes**2 / (changes.var(axis=0) + 1e-9), axis=1)
    calm = changes[sizes <= np.quantile(sizes, growing.calm_share)]
    return covariance(calm) + np.diag(growing.drift * mottle)


def _renumbered(codes: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]


def _interiors(
    survey: Survey, codes: np.ndarray, n_classes: int, sigma: float, growing: Growing
) -> np.ndarray:
    """The codes of all rows, with -1 for points near a border. Every class keeps some row."""
    shares = survey.shares(codes, n_classes, sigma)
    is_inner = shares[np.arange(len(codes)), codes] > growing.interior
    if len(survey.known):
        # Or else a class would learn a step in brightness as its texture, and spread over it.
        fine, middle = survey.up_to(0, n_poolings=2).tables
        steps = np.sum((fine - middle) ** 2, axis=1, keepdims=True)
        steps = survey.smoothed(steps, sigma / 2).ravel()
        for code in np.flatnonzero(np.bincount(codes[is_inner])):
            rows = np.flatnonzero(is_inner & (codes == code))
            is_inner[rows] = steps[rows] <= growing.step_ratio * np.median(steps[rows])
    else:
        is_inner |= np.bincount(codes, is_inner)[codes] == 0
    return np.r_[np.where(is_inner, codes, -1), survey.known]


def _learned_scores(
    table: np.ndarray, codes: np.ndarray, n_classes: int, growing: Growing
) -> np.ndarray:
    means, within = class_moments(table, codes, n_classes)
    return linear_scores(table, discriminant(means, shrunk(within, growing.shrinkage)))


def _settled(
    survey: Survey, codes: np.ndarray, n_classes: int, sigma: float, n_rounds: int, growing: Growing
) -> np.ndarray:
    table = survey.tables[MIDDLE if sigma > growing.smoothings[-1] else FINE]
    for _ in range(n_rounds):
        inner = _interiors(survey, codes, n_classes, sigma, growing)
        scores = _learned_scores(table, inner, n_classes, growing)
        scores += growing.size_power * np.log1p(np.bincount(codes, minlength=n_classes))
        probabilities = survey.smoothed(softmax(scores / growing.temperature), sigma)
        before, codes = codes, probabilities.argmax(axis=1)
        if np.mean(codes != before) < growing.least_change:
            break
    return codes


def _with_fine_borders(
    survey: Survey, codes: np.ndarray, n_classes: int, sigma: float, growing: Growing
) -> np.ndarray:
    """Let the finest features choose among the classes that are near each point."""
    table = survey.up_to(growing.border_wavelength, n_poolings=1).tables[FINE]
    nearby = np.log(survey.shares(codes, n_classes, sigma) + 1e-4)
    for _ in range(2):
        scores = _learned_scores(table, np.r_[codes, survey.known], n_classes, growing)
        probabilities = softmax(scores[: len(codes)] / growing.border_temperature + nearby)
        codes = survey.smoothed(probabilities, growing.border_smoothing * sigma).argmax(axis=1)
    return codes


def _clusters(survey: Survey, n_classes: int, growing: Growing) -> np.ndarray:
    """By k-means, along the directions in which textures differ most for their own variation."""
    table, rows = survey.tables[COARSE], some_rows(survey.n_points)
    # Bands ring faintly far from an edge, and in a plain area that would look like a texture.
    ringing = growing.ringing * (survey.wavelengths > 0) * survey.tables[FINE, rows].var(axis=0)
    variation = shrunk(_variation(survey, growing), growing.first_shrinkage) + np.diag(ringing)
    directions = linalg.eigh(covariance(table[rows]), variation)[1][:, -n_classes - 2 :]
    projected = table @ directions.astype(np.float32)
    projected -= projected.mean(axis=0)
    sigma = growing.smoothings[0] / 2
    change = (survey.smoothed(projected**2, sigma) - survey.smoothed(projected, sigma) ** 2).sum(
        axis=1
    )
    calm = projected[change <= np.quantile(change, growing.calm_share)]
    calm = calm[some_rows(2 * len(calm))]
    n_clusters = min(n_classes + growing.spare_classes, len(np.unique(calm, axis=0)))
    return _renumbered(KMeans(n_clusters, n_init=4, random_state=0).fit(calm).predict(projected))


def _with_two_merged(
    survey: Survey, codes: np.ndarray, sigma: float, growing: Growing
) -> np.ndarray:
    """Join the two classes that lose the least likelihood as one Gaussian."""
    n_classes = codes.max() + 1
    inner = _interiors(survey, codes, n_classes, sigma, growing)
    means, within = class_moments(survey.tables[MIDDLE], inner, n_classes)
    first, second = np.triu_indices(n_classes, 1)
    gaps = (means[first] - means[second]).T
    distances = np.sum(gaps * np.linalg.solve(shrunk(within, growing.shrinkage), gaps), axis=0)
    sizes = np.bincount(inner[inner >= 0])
    together = sizes[first] + sizes[second]
    best = np.argmin(together * np.log1p(distances * sizes[first] * sizes[second] / together**2))
    return _renumbered(np.where(codes == second[best], first[best], codes))
