"""Telling strokes on an unpainted ground from true labels whose largest class is 0.

An object, however thin, differs from what lies beside it, and a matrix is the same beside all
objects. A stroke is drawn within a texture, which goes on beside it.
"""

from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from skriesz._utils.warn import warn
from skriesz.segmentation._points import PointReader, Points, joined

_ENOUGH_POINTS = 1000
# In pixels of the resolution: how far from a class its ground is measured, and the pooling that
# hides where on a stripe a thin stroke lies.
_GAP, _WIDE_POOLING = 10.0, 6.0
# Strokes have less contrast than this, or more likeness.
_LEAST_CONTRAST, _MOST_LIKENESS = 0.6, 0.7
# Dabs on small objects look like true labels, so a ground of this share always leaves a doubt.
_DOUBTFUL_SHARE = 0.8


def check_ground(
    reader: PointReader,
    labelled: Points,
    spacings: np.ndarray,
    classes: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Refuse labels whose largest class was not painted. Strokes have at least two others."""
    ground, share = counts.argmax(), counts.max() / counts.sum()
    # As an unsigned byte, -1 becomes 255.
    if len(classes) < 3 or classes[ground] not in (0, 255) or share < 0.5:
        return
    pairs, poolings = (
        _beside_ground(reader, labelled, spacings, ground),
        reader.tiler.features.poolings,
    )
    contrast = min(_contrast(*pair[..., 0, :]) for pair in pairs)
    wide = [pair[..., np.searchsorted(poolings, _WIDE_POOLING), :] for pair in pairs]
    likeness = max(_likeness(*two) for two in combinations(wide, 2))
    value = int(classes[ground])
    remedy = f"as in napari, set unlabeled={value}. If {value} is a class, set unlabeled=None."
    if contrast < _LEAST_CONTRAST or likeness > _MOST_LIKENESS:
        raise ValueError(
            f"The labels look like strokes: {share:.0%} of them are {value}, and the textures go "
            f"on past their edges. If that is an unpainted background, {remedy}"
        )
    if share > _DOUBTFUL_SHARE:
        warn(
            f"{share:.0%} of the labels are {value}, which is learned as a class. If it is the "
            f"unpainted background of strokes, {remedy}"
        )


def _beside_ground(
    reader: PointReader, labelled: Points, spacings: np.ndarray, ground: np.intp
) -> list[np.ndarray]:
    """For each other class, features of shape (own or beside, points, poolings, channels)."""
    # The images lie far apart along one more axis.
    places = np.c_[1e9 * labelled.images, labelled.positions * spacings[labelled.images]]
    members = [np.flatnonzero(labelled.codes == code) for code in range(labelled.codes.max() + 1)]
    grounds = members.pop(ground)
    members = [own[:: len(own) // _ENOUGH_POINTS + 1] for own in members]
    rows, tree = np.concatenate(members), KDTree(places[grounds], balanced_tree=False)
    distances, nearest = tree.query(places[rows])
    edges = places[grounds[nearest]]
    beside = grounds[tree.query(edges + _GAP * (edges - places[rows]) / distances[:, None])[1]]
    table = reader.table(joined([labelled.take(rows), labelled.take(beside)]))
    table = table.reshape(2, len(rows), len(reader.tiler.features.poolings), -1)
    return np.split(table, np.cumsum([len(own) for own in members])[:-1], axis=1)


def _contrast(own: np.ndarray, beside: np.ndarray) -> float:
    """In deviations, the most by which a channel differs between a class and its ground."""
    deviations = np.sqrt((own.var(axis=0) + beside.var(axis=0)) / 2 + 1e-6)
    return float(np.max(np.abs(own.mean(axis=0) - beside.mean(axis=0)) / deviations))


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The share of the difference between two classes that their grounds have too."""
    variances = (first.var(axis=1) + second.var(axis=1)).sum(axis=0) + 1e-6
    own, beside = (first.mean(axis=1) - second.mean(axis=1)) / np.sqrt(variances)
    return float(own @ beside / (own @ own + 1e-12))
