"""Keeping the size and shape of regions from standing in for their class.

Even unbiased features are noisier in a small or thin region, and a classifier can read that. So
where the classes' regions differ, all are described by equally many round patches of one size.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from skriesz._input.entries import Entries, any_has_region
from skriesz._input.patches import depths
from skriesz._input.samples import Reading, Sample, load_tight
from skriesz._input.survey import survey

# Classes differ in a measure of their regions if their means are this ratio apart and the
# F test agrees. With too few regions for that test, the larger ratio is enough.
_LEAST_RATIO, _P_VALUE = 1.2, 0.01
_FEW_REGIONS, _PLAIN_RATIO = 5, 4.0
# A patch's radius, as a share of the largest that fits; and the share of a region that such
# patches can be relied on to fill.
_RADIUS_SHARE, _PACKING = 0.9, 0.5
_MOST_PATCHES = 32
# In pixels of the resolution. A smaller patch would hold no scale.
_LEAST_RADIUS = 2.4
# Classes whose regions are so many times as wide are better told apart without the narrow ones.
_MUCH_WIDER = 1.5


class Patches(NamedTuple):
    radius: float
    number: int
    is_wider: np.ndarray
    """For each class, whether its regions could hold much more than these patches."""


def choose_patches(
    entries: Entries, codes: np.ndarray, reading: Reading, resolution: float, n_jobs: int | None
) -> Patches | None:
    """The patches that every class can hold, or None if the regions say nothing of their class."""
    if not any_has_region(entries):
        # Transparency shows only once an image is read, so one of each class is.
        firsts = [entries[index] for index in np.unique(codes, return_index=True)[1]]
        if not any(survey(partial(_is_cut_out, reading), firsts, n_jobs, skips_errors=False)):
            return None
    measures = np.array(survey(partial(_measure, reading), entries, n_jobs, skips_errors=False))
    classes = [measures[codes == code] for code in np.unique(codes)]
    if not any(_differ([np.log(found[:, k]) for found in classes]) for k in range(3)):
        return None
    # What nine in ten regions of each class can hold.
    areas, widths, _ = np.transpose([np.quantile(c, 0.1, axis=0, method="lower") for c in classes])
    radius = max(_RADIUS_SHARE * widths.min(), _LEAST_RADIUS * resolution)
    patch_area = np.pi * radius**2 * (4 / 3 * radius if reading.spatial_dims == 3 else 1)
    number = int(np.clip(_PACKING * areas.min() / patch_area, 1, _MOST_PATCHES))
    is_wider = (widths > _MUCH_WIDER * widths.min()) | (areas > _MUCH_WIDER**2 * areas.min())
    is_wider[widths.argmin()] = False
    return Patches(float(radius), number, is_wider)


def _slices(reading: Reading, entry: Any, index: int) -> list[Sample]:
    return list(load_tight(entry, index, reading).slices())


def _is_cut_out(reading: Reading, entry: Any, index: int) -> bool:
    return _slices(reading, entry, index)[0].inside is not None


def _measure(reading: Reading, entry: Any, index: int) -> tuple[float, float, float]:
    """A region's area, and its pixels' greatest and mean distance from its outside."""
    slices = _slices(reading, entry, index)
    distances = np.concatenate([depths(part)[0].ravel() for part in slices])
    distances = distances[distances > 0]
    area = float(len(distances) * np.prod(slices[0].spacing or 1))
    return area, distances.max(), distances.mean()


def _differ(classes: list[np.ndarray]) -> bool:
    """Whether the logarithms of a measure differ between classes."""
    means, counts = np.array([(c.mean(), len(c)) for c in classes]).T
    ratio = np.exp(np.ptp(means))
    if ratio < _LEAST_RATIO or (counts.min() < _FEW_REGIONS and ratio > _PLAIN_RATIO):
        return ratio >= _LEAST_RATIO
    freedom = len(classes) - 1, counts.sum() - len(classes)
    between = counts @ (means - np.average(means, weights=counts)) ** 2 / freedom[0]
    within = sum(len(c) * c.var() for c in classes) / max(freedom[1], 1)
    return bool(freedom[1] and between > within * stats.f.isf(_P_VALUE, *freedom))
