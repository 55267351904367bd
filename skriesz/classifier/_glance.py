"""What a few training images of each class show before any filtering."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.colours import full_scale, luminance
from skriesz._input.entries import Entries
from skriesz._input.samples import Reading, load_tight
from skriesz._input.survey import survey
from skriesz._utils.groups import ranks_in_group

_IMAGES_A_CLASS = 8


class Glance(NamedTuple):
    """Each class's median deviation, as a share of the full scale; and a typical image's side."""

    contrasts: np.ndarray
    side: float


def glance_at(
    entries: Entries, images: np.ndarray, codes: np.ndarray, reading: Reading, n_jobs: int | None
) -> Glance:
    """Look at some of the `images`, which are positions among the entries."""
    steps = -(-np.bincount(codes) // _IMAGES_A_CLASS)
    is_read = ranks_in_group(codes) % steps[codes] == 0
    found = survey(partial(_measure, reading), entries, n_jobs, False, images[is_read].tolist())
    contrasts, areas = np.transpose(found)
    medians = [np.median(contrasts[codes[is_read] == k]) for k in range(len(steps))]
    return Glance(np.array(medians), float(np.sqrt(np.median(areas))))


def _measure(reading: Reading, entry: Any, index: int) -> tuple[float, int]:
    sample = load_tight(entry, index, reading)
    values = sample.some_values()
    top = float(np.abs(values, dtype=float).max()) or 1.0
    scale = full_scale(top)
    contrast = float(np.std(luminance(values) / top)) * top / (scale if scale < np.inf else top)
    return contrast, sample.area
