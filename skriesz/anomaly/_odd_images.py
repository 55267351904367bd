"""Training images that are unlike the rest: as a whole, or by a defect."""

import math
from typing import Any

import numpy as np

from skriesz._input.samples import sample_name
from skriesz._utils.warn import warn
from skriesz.anomaly._settings import Learning

# A kind is an image's own if that has more than this share of it.
_OWN_SHARE = 0.8
# Among a few images, or many different ones, a lone one is nothing odd.
_MOST_LONE = 1 / 8
_LEAST_FOR_A_MEDIAN = 5
_MOST_NAMED = 10


def find_loners(kinds: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The images that are mostly of kinds that no other shows, from each point's kind and image."""
    counts = np.zeros((images.max() + 1, kinds.max() + 1))
    np.add.at(counts, (images, kinds), 1)
    own = counts * (counts > _OWN_SHARE * counts.sum(axis=0))
    loners = np.flatnonzero(own.sum(axis=1) > counts.sum(axis=1) / 2)
    return loners if len(loners) <= _MOST_LONE * len(counts) else loners[:0]


def find_defective(scores: np.ndarray, rate: float, learning: Learning) -> np.ndarray:
    """Which held-out scores are too low for a good image. One would set a threshold that is blind.

    The highest of many places follows Gumbel's law, whose scale two quartiles give. So few good
    images lie past the limit that leaving them out hardly raises the `rate` of false alarms.
    What a quarter of the images show widens that scale, and so counts as good.
    """
    if len(scores) < _LEAST_FOR_A_MEDIAN:
        return np.zeros(len(scores), bool)
    low, middle = np.quantile(scores, [0.25, 0.5])
    scale = max((middle - low) / math.log(math.log(2) / math.log(4 / 3)), learning.least_peak_scale)
    chance = min(rate / 10, learning.most_left_out)
    return scores < middle - scale * math.log(math.log(2) / chance)


def warn_of_odd_images(entries: list[Any], loners: np.ndarray, defective: np.ndarray) -> None:
    for index in loners.tolist():
        warn(
            f"{sample_name(entries[index], index)} is unlike all the other training images, so "
            "whatever it shows is learned as a good surface of its own. Leave it out if it has a "
            "defect, and otherwise add more like it."
        )
    if len(defective):
        names = [sample_name(entries[index], index) for index in defective[:_MOST_NAMED].tolist()]
        rest = len(defective) - len(names)
        warn(
            f"Training images that seem to have a defect are left out: {', '.join(names)}"
            f"{f' and {rest:,} more' if rest else ''}. If what they show is good, add more "
            "images that show it."
        )
