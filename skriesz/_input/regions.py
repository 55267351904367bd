"""Cutting a region out of its image: what the filters may see, and the scales that it holds."""

import functools
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from skriesz._input.samples import Sample, Sizes
from skriesz._kernels.regions import overlaps
from skriesz._utils.cells import bounding_box
from skriesz._utils.fourier import fast_length
from skriesz._utils.scales import octave_wavelengths

# Few lengths for small boxes, so that regions of many shapes are filtered together.
_SMALL_BOXES = 8, 12, 16, 24, 32, 40, 48, 64
# Pixels of the resolution between a region's opposite ends, around its periodic box.
_GAP = 4
# A rectangle of so many of the coarsest wavelengths is as good as an image of its own.
_WAVES_IN_A_RECTANGLE = 4
# The most distinct values, at each end of the range, that are taken for marks of missing data.
_MOST_MARKS = 2


class Regions(NamedTuple):
    """The settings of regions."""

    # Whether regions are padded and corrected for what the filters cannot see, no-data values are
    # left out of their surroundings, and the scales that they cannot hold are NaN.
    corrects_regions: bool = True
    # How far the filters see past a region, in wavelengths of the coarsest scale.
    surroundings: float = 1.0
    # A region holds a scale if, along every axis, such a share of it still lies on itself when
    # moved by `region_step` wavelengths. A disc does so from a diameter of 1.5 wavelengths, and a
    # ball from 1.9.
    region_step: float = 0.5
    least_overlap_2d: float = 0.575
    least_overlap_3d: float = 0.6
    # In pixels of the resolution. A smaller region holds no scale.
    least_area: float = 36.0
    # Whether the coarsest scale needs only the room of the one before it.
    coarsest_needs_less: bool = False


class Cut(NamedTuple):
    """A sample that is ready to be put into a batch, in the middle of a grid of `shape`.

    Its `known` pixels are those that the filters see. It holds `n_octaves`, or all if None.
    """

    sample: Sample
    shape: tuple[int, ...]
    n_octaves: int | None = None

    @property
    def kind(self) -> Hashable:
        """Equal for the cuts that can be stacked."""
        sample = self.sample
        masks = sample.inside is None, sample.known is None, sample.known is sample.inside
        grid = self.shape, self.shape == sample.shape, self.n_octaves
        return grid, masks, sample.pixels.shape[-1], sample.pixels.dtype


def cut_region(
    sample: Sample,
    spacing: Sizes,
    margins: list[int],
    n_octaves: int,
    regions: Regions,
    needs_room: bool,
) -> Cut:
    """Cut out a region and its margins, for so many octaves at most.

    If the features `needs_room`, the region must hold a scale even though its surroundings do.
    """
    assert sample.inside is not None
    sample = sample.part(bounding_box(sample.inside, margins))
    inside = sample.inside
    assert inside is not None
    if not regions.corrects_regions:
        seen = surroundings(sample, regions) if any(margins) else inside
        return Cut(_with_masks(sample, inside, seen), sample.shape)
    if any(margins):
        seen = surroundings(sample, regions)
        room = inside if needs_room else np.ones_like(inside) if seen is None else seen
        held = count_octaves(room, spacing, n_octaves, regions)
        return Cut(_with_masks(sample, inside, seen), sample.shape, held)

    shortest = min(n * size for n, size in zip(sample.shape, spacing, strict=True))
    if shortest >= _WAVES_IN_A_RECTANGLE * 2 ** (n_octaves + 1) and inside.all():
        return Cut(sample._replace(inside=None, known=None), sample.shape)
    held = count_octaves(inside, spacing, n_octaves, regions)
    if not held:
        return Cut(sample._replace(known=inside), sample.shape, held)
    # A box that is tight around the region would lack the frequencies of its coarsest scale.
    lengths = [
        _box_length(math.ceil(max(n + _GAP / size, 2 ** (held + 2) / size)))
        for n, size in zip(sample.shape, spacing, strict=True)
    ]
    return Cut(sample._replace(known=inside), tuple(lengths), held)


def _with_masks(sample: Sample, inside: np.ndarray, seen: np.ndarray | None) -> Sample:
    if inside.all():
        return sample._replace(inside=None, known=None)
    return sample._replace(known=seen)


@functools.lru_cache(1024)
def _box_length(least: int) -> int:
    small = next((length for length in _SMALL_BOXES if length >= least), None)
    return small or 4 * fast_length(-(-least // 4))


def count_octaves(region: np.ndarray, spacing: Sizes, most: int, regions: Regions) -> int:
    """How many octaves a region holds, from a wavelength of 4 pixels up, and at `most`."""
    area = np.count_nonzero(region)
    if area * math.prod(spacing) < regions.least_area:
        return 0
    least = area * (regions.least_overlap_2d if region.ndim == 2 else regions.least_overlap_3d)
    steps = _steps(regions.region_step, most, spacing)
    counts = overlaps(region.ravel(), np.array(region.shape), steps).tolist()
    held = next((octave for octave, count in enumerate(counts) if count < least), most)
    return most if regions.coarsest_needs_less and 0 < held == most - 1 else held


@functools.lru_cache(256)
def _steps(step: float, n_octaves: int, spacing: Sizes) -> np.ndarray:
    """In pixels, by octave and axis."""
    return np.divide.outer(step * octave_wavelengths(n_octaves), spacing)


def surroundings(sample: Sample, regions: Regions) -> np.ndarray | None:
    """The pixels that hold data, or None for all: the region, and what is around it but gaps."""
    inside = sample.inside
    assert inside is not None
    seen = np.isfinite(sample.pixels).all(axis=-1)
    if regions.corrects_regions:
        if sample.known is not None:
            seen &= sample.known
        around = sample.pixels[seen & ~inside]
        if (around == around[:1]).all():  # It was filled, or masked by its value.
            return inside
        for channel in np.moveaxis(sample.pixels, -1, 0):
            for mark in _marks(channel[seen], channel[seen & inside]):
                seen &= inside | (channel != mark)
    return None if seen.all() else seen


def _marks(values: np.ndarray, in_region: np.ndarray) -> list[float]:
    """Values such as -9999: outside the region's range, and far from all the others."""
    marks: list[float] = []
    for extreme in (np.min, np.max) if len(in_region) else ():
        rest, bound = values, extreme(in_region)
        peeled: list[float] = []
        while len(peeled) < _MOST_MARKS and (value := extreme(rest)) != bound:
            rest = rest[rest != value]
            peeled.append(value)
            some = rest[:: 1 + len(rest) // 1024].astype(float)
            with np.errstate(over="ignore"):
                spread = np.abs(some - np.median(some)).mean()
            if abs(float(value) - float(extreme(rest))) > 2 * spread:
                marks += peeled
    return marks
