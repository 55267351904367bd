"""What the training images show before any filtering."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.colours import full_scale, luminance
from skriesz._input.entries import Entries
from skriesz._input.samples import Reading, Sample, in_plane, load_tight
from skriesz._input.survey import survey
from skriesz._utils.groups import ranks_in_group
from skriesz.classifier._overlaps import Marks, find_overlapping, marks_of

# Enough for its contrast.
_IMAGES_A_CLASS = 8


class Glance(NamedTuple):
    """What one reading of the images found."""

    contrasts: np.ndarray
    """Each class's median deviation, as a share of the full scale."""
    side: float
    """Of a square with as many pixels as a typical sample has."""
    lengths: np.ndarray
    """For each class, that of an axis of its typical image, slice or volume."""
    overlaps: np.ndarray
    """As from `find_overlapping`."""


def glance_at(
    entries: Entries, images: np.ndarray, codes: np.ndarray, reading: Reading, n_jobs: int | None
) -> Glance:
    """Look at the `images`, which are positions among the entries."""
    steps = -(-np.bincount(codes) // _IMAGES_A_CLASS)
    is_measured = ranks_in_group(codes) % steps[codes] == 0
    look = partial(_look, reading, frozenset(images[is_measured].tolist()))
    found = survey(look, entries, n_jobs, skips_errors=False)
    contrasts, areas, lengths, marks = zip(*(found[image] for image in images), strict=True)
    deviations = np.array(contrasts)
    medians = [np.nanmedian(deviations[codes == k]) for k in range(len(steps))]
    by_class = [np.median(np.compress(codes == k, lengths)) for k in range(len(steps))]
    side = float(np.sqrt(np.median(np.compress(is_measured, areas))))
    return Glance(np.array(medians), side, np.array(by_class), find_overlapping(list(marks), codes))


def _look(
    reading: Reading, measured: frozenset[int], entry: Any, index: int
) -> tuple[float, int, float, Marks]:
    sample = load_tight(entry, index, reading)
    length = math.prod(in_plane(sample.shape, sample.slice_axis)) ** (1 / reading.spatial_dims)
    contrast = _contrast(sample) if index in measured else np.nan
    return contrast, sample.area, length, marks_of(sample)


def _contrast(sample: Sample) -> float:
    values = sample.some_values()
    top = float(np.abs(values, dtype=float).max()) or 1.0
    scale = full_scale(top)
    return float(np.std(luminance(values) / top)) * top / (scale if scale < np.inf else top)
