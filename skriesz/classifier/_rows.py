"""The rows that a classifier is trained on: distinct images, and views of them."""

import hashlib
import itertools
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches

from skriesz._utils.groups import ranks_in_group

_MOST_ROWS = 6000
# A class gains little from meeting a change in more images than these.
_IMAGES_FOR_A_CHANGE = 5
# Beyond those, by the images' side in pixels, how many views each gets. The last step's time grows
# with the cube of the rows, and should stay below that of the filtering.
_SIDES, _VIEWS_AN_IMAGE = (32, 64, 128, 200), (1, 3, 3.25, 13)
# Changes of white balance have more directions.
_VIEWS_IN_COLOUR = 1.67
# Images of a class are copies of one picture if they are nearer than this share of the distance
# from an image to its own crops. Separate pictures are about as far apart as those.
_COPY_DISTANCE = 0.5
_COMPARED_AT_A_TIME = 2048


class Rows(NamedTuple):
    """For each row of a table of images and their views, what it is."""

    codes: np.ndarray
    weights: np.ndarray
    pictures: np.ndarray
    """A number that an image shares with its views and its near copies."""
    is_original: np.ndarray
    is_crop: np.ndarray
    is_rescaled: np.ndarray
    overlaps: np.ndarray
    """Whether its image shares pixels with one for which this is False."""

    def select(self, is_kept: np.ndarray) -> Rows:
        """Some of the rows, with their classes numbered anew."""
        codes, *rest = (values[is_kept] for values in self)
        return Rows(np.unique(codes, return_inverse=True)[1], *rest)


def distinct_images(
    table: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that differ in class or features, and their copies' total weights.

    Those have a mean of 1 in each class. The rows are sorted by their class and their values, so
    that nothing depends on the order of the images.
    """
    keys = [
        (code, row[0], hashlib.sha256(row.tobytes()).digest())
        for code, row in zip(codes, table, strict=True)
    ]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    groups = [list(copies) for _, copies in itertools.groupby(order, keys.__getitem__)]
    distinct = np.array([copies[0] for copies in groups])
    totals, codes = np.array([weights[copies].sum() for copies in groups]), codes[distinct]
    return distinct, totals / (np.bincount(codes, totals) / np.bincount(codes))[codes]


def choose_views(
    codes: np.ndarray, n_changes: int, side: float, *, in_colour: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of image and change, in order of change. Those in colour include the others.

    Small classes get every pair, and in larger ones the images take turns at the changes. Every
    class gets every change, and there are at least as many pairs as images.
    """
    n_images, sizes = len(codes), np.bincount(codes)
    images, turns = np.indices((n_images, n_changes)).reshape(2, -1)
    ranks, size = ranks_in_group(codes)[images], sizes[codes][images]
    position = turns * size + ranks
    each = np.interp(side, _SIDES, _VIEWS_AN_IMAGE) * (_VIEWS_IN_COLOUR if in_colour else 1)
    wanted = np.flatnonzero(position < np.maximum(_IMAGES_FOR_A_CHANGE * n_changes, each * size))
    most = max(_MOST_ROWS - n_images, n_images, len(sizes) * n_changes)
    kept = wanted[np.argsort(position[wanted], kind="stable")[:most]]
    # The changes follow in a cycle, moved on by one whenever an image would meet the same again.
    changes = (position + position // np.lcm(size, n_changes))[kept] % n_changes
    order = np.lexsort([images[kept], changes])
    return images[kept][order], changes[order]


def number_pictures(
    originals: np.ndarray, codes: np.ndarray, crops: np.ndarray, sources: np.ndarray
) -> np.ndarray:
    """A number for each of the `distinct_images`, which its turned or resaved copies share.

    `crops` has the features of crops of the images `sources`.
    """
    pictures = np.arange(len(codes))
    to_crops = np.linalg.norm(crops - originals[sources], axis=1)
    for code in np.flatnonzero(np.bincount(codes) > 1):
        members = np.flatnonzero(codes == code)
        reach = _COPY_DISTANCE * np.median(to_crops[codes[sources] == code])
        # The rows are sorted, so copies lie close together.
        for part in gen_batches(len(members), _COMPARED_AT_A_TIME):
            are_near = euclidean_distances(originals[members[part]]) < reach
            pictures[members[part]] = members[part][connected_components(are_near)[1]]
    return pictures
