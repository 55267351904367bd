"""Training images that are unlike the rest: as a whole, or by a defect."""

import math
from typing import Any

import numpy as np

from skriesz._input.samples import sample_name
from skriesz._utils.warn import warn
from skriesz.anomaly._settings import Learning

# A kind is rare if one image, or one in so many, has more than this share of it.
_RARE, _MOST_OF_A_KIND = 10, 0.8
# Among a few images, or many different ones, a rare one is nothing odd.
_MOST_ODD = 1 / 8
_LEAST_FOR_A_MEDIAN = 5
_MOST_NAMED = 10


def find_rare(kinds: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The images that are mostly of rare kinds, from each point's kind and image."""
    counts = np.zeros((images.max() + 1, kinds.max() + 1))
    np.add.at(counts, (images, kinds), 1)
    in_a_few = np.sort(counts, axis=0)[-max(len(counts) // _RARE, 1) :].sum(axis=0)
    is_rare = in_a_few > _MOST_OF_A_KIND * counts.sum(axis=0)
    rare = np.flatnonzero(counts @ is_rare > counts.sum(axis=1) / 2)
    return rare if len(rare) <= _MOST_ODD * len(counts) else rare[:0]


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


def warn_of_odd_images(entries: list[Any], rare: np.ndarray, defective: np.ndarray) -> None:
    if len(rare):
        warn(
            "Training images that are unlike all the rest are learned as a good surface of their "
            f"own: {_names(entries, rare)}. Leave them out if what they show is a defect, and "
            "otherwise add more like them."
        )
    if len(defective):
        warn(
            "Training images that seem to have a defect are left out: "
            f"{_names(entries, defective)}. If what they show is good, add more that show it."
        )


def _names(entries: list[Any], indices: np.ndarray) -> str:
    names = [sample_name(entries[index], index) for index in indices[:_MOST_NAMED].tolist()]
    rest = len(indices) - len(names)
    return ", ".join(names) + (f" and {rest:,} more" if rest else "")
