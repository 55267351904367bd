"""The structure tensor: products of the gradient's components, averaged around each pixel.

The averages vary slowly, so they are kept on a coarse grid of cells, to which each tile adds its
share. Tensors are the entries of their upper triangles, along a first axis.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skriesz._input.batches import not_finite
from skriesz._input.colours import luminance
from skriesz._input.samples import Sample
from skriesz._kernels.tensor import normalise_tensors
from skriesz._utils.cache import memoize
from skriesz._utils.cells import Box, widened
from skriesz._utils.limits import check_output_size
from skriesz._utils.parallel import run_tasks
from skriesz.orientation._axes import Filter, filtered, gaussian, linear

# By number of axes: a tile's side in pixels, and its fewest points along a side, so that a coarse
# scale's margins do not outweigh it.
_TILES = {2: (400, 32), 3: (50, 12)}
# Scharr's weight for each neighbour across a difference. With it the gradient of a wave of three
# pixels or more has the right direction to 0.7°.
_ACROSS = 3 / 16
# A cell with less than this share of its neighbourhood's energy is flat.
_FLAT = 0.01


class Axis(NamedTuple):
    """The filters along one axis."""

    smoothing: Filter
    """From pixels to the points at which gradients are taken."""
    pooling: Filter
    """From those points to cells."""
    blurring: Filter
    """Among cells, to complete the neighbourhood's Gaussian."""
    spreading: Filter
    """From cells back to pixels."""


@memoize
def plan_axis(n_pixels: int, scale: float, neighborhood: float) -> Axis:
    """For deviations in this axis's pixels."""
    cell = max(int(min(neighborhood / 2, n_pixels)), 1)
    step = max(int(min(scale / 1.2, cell)), 1)  # Products of gradients then hardly alias.
    points, cells = _centred(n_pixels, step), _centred(n_pixels, cell)
    # The differences, the pooling and the interpolation each do some of the blurring.
    pooled = min(0.6 * cell, neighborhood)
    left = neighborhood**2 - pooled**2 - (cell**2 - 1) / 6
    return Axis(
        gaussian(points, n_pixels, math.sqrt(max(scale**2 - 2 * _ACROSS, 0))),
        gaussian((cells - points[0]) / step, len(points), pooled / step),
        gaussian(np.arange(len(cells)), len(cells), math.sqrt(max(left, 0)) / cell),
        linear((np.arange(n_pixels) - cells[0]) / cell),
    )


def _centred(n_pixels: int, step: int) -> np.ndarray:
    """Places that span the pixels evenly, so that a mirrored image gives the mirrored result."""
    count = math.ceil((n_pixels - 1) / step) + 1
    return (n_pixels - 1) / 2 + step * (np.arange(count) - (count - 1) / 2)


def tiles(shape: Sequence[int], counts: Sequence[int]) -> list[Box]:
    """Boxes of the points that span an image of `shape`, so many along each axis."""
    side, fewest = _TILES[len(shape)]
    spans = []
    for n_pixels, count in zip(shape, counts, strict=True):
        n_tiles = math.ceil(min(n_pixels / side, count / fewest))
        spans.append(
            [slice(k * count // n_tiles, (k + 1) * count // n_tiles) for k in range(n_tiles)]
        )
    return list(itertools.product(*spans))


def cell_tensors(
    sample: Sample, axes: list[Axis], n_jobs: int | None, title: str | None
) -> np.ndarray:
    """Each cell's tensor in float32, with a trace of 1. Flat cells have no direction."""
    n_entries = math.comb(len(axes) + 1, 2)
    shape = (n_entries + 1, *(len(axis.pooling.starts) for axis in axes))
    check_output_size(shape, float, "Use a larger neighborhood, or a part of the image.")
    places, tasks = [], []
    for box in tiles(sample.shape, [len(axis.smoothing.starts) for axis in axes]):
        smoothing, spans = zip(
            *map(Filter.giving, (a.smoothing for a in axes), box, strict=True), strict=True
        )
        pooling, cells = zip(
            *map(Filter.taking, (a.pooling for a in axes), box, strict=True), strict=True
        )
        # Differences need a pixel more on each side, which the image's ends lack.
        ends = zip(spans, sample.shape, strict=True)
        padding = [(int(span.start == 0), int(span.stop >= n)) for span, n in ends]
        if (part := sample.part(widened(spans, [1] * len(axes)))).area:
            places.append(cells)
            tasks.append((part, padding, smoothing, pooling))
    sums = np.zeros(shape)
    for cells, share in zip(places, run_tasks(_tile_sums, tasks, n_jobs, title), strict=True):
        for entry, added in zip(sums, share, strict=True):
            entry[cells] += added
    if not sums[-1].any():
        raise ValueError(
            f"{sample.name}, or its region, is nowhere 3 pixels wide along every axis, so it has "
            "no gradient. Pass a larger one, or a thin volume's slices with spatial_dims=2."
        )
    return _normalised(sums, [axis.blurring for axis in axes])


def _tile_sums(
    task: tuple[Sample, list[tuple[int, int]], Sequence[Filter], Sequence[Filter]],
) -> list[np.ndarray]:
    """A tile's share of its cells' tensors, and lastly of their weights."""
    sample, padding, smoothing, pooling = task
    shape = [n + sum(sides) for n, sides in zip(sample.shape, padding, strict=True)]
    box = [slice(before, before + n) for n, (before, _) in zip(sample.shape, padding, strict=True)]
    grey, inside = np.zeros(shape), np.zeros(shape, bool)
    inside[*box] = is_seen = True if sample.inside is None else sample.inside
    np.copyto(grey[*box], luminance(sample.pixels), where=is_seen)
    if not np.isfinite(peak := np.maximum(grey.max(), -grey.min())):
        raise not_finite(sample.name)
    if peak > 1e100:  # Double precision could not hold the sums of their products.
        raise ValueError(f"{sample.name} has values past 1e100. Mask them, or change its units.")
    differences, is_known = _differences(grey, inside)
    # Smoothing after differencing keeps the direction exact at edges and masks: a sum of any of a
    # straight pattern's gradients is still across it, which padded pixels would spoil.
    # A Gaussian that is cut off lets through detail that is finer than the scale, so gradients
    # count by the eighth power of the share of theirs that lies on known pixels.
    known = is_known.astype(float)
    root = filtered(known, smoothing)
    root *= root
    root *= root
    sizes = np.divide(sample.spacing, max(sample.spacing)) if sample.spacing else [1] * grey.ndim
    gradient = []
    for difference, size in zip(differences, sizes, strict=True):
        difference *= known
        gradient.append(filtered(difference, smoothing))
        gradient[-1] *= root if size == 1 else root / size
    pairs = [*itertools.combinations_with_replacement(gradient, 2), (root, root)]
    return [filtered(first * second, pooling) for first, second in pairs]


def _differences(grey: np.ndarray, inside: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Along each axis, for all but the outermost pixels; and where all their pixels are inside."""
    differences: list[np.ndarray] = []
    for axis in range(grey.ndim):
        before, _, after = _neighbours(grey, axis)
        differences = [*(_across(found, axis) for found in differences), after - before]
        grey = _across(grey, axis) if axis + 1 < grey.ndim else grey
        inside = functools.reduce(np.logical_and, _neighbours(inside, axis))
    return differences, inside


def _across(values: np.ndarray, axis: int) -> np.ndarray:
    before, own, after = _neighbours(values, axis)
    total = before + after
    total *= _ACROSS
    total += (1 - 2 * _ACROSS) * own
    return total


def _neighbours(values: np.ndarray, axis: int) -> list[np.ndarray]:
    spans = slice(None, -2), slice(1, -1), slice(2, None)
    return [values[*[slice(None)] * axis, span] for span in spans]


def _normalised(sums: np.ndarray, blurring: list[Filter]) -> np.ndarray:
    """Average over neighbourhoods, in place, and fade to no direction where the image is flat."""
    is_diagonal = np.equal(*np.triu_indices(len(blurring)))
    own = (
        functools.reduce(np.add, itertools.compress(sums, is_diagonal)).ravel(),
        sums[-1].flatten(),
    )
    for entry in sums:
        entry[...] = filtered(entry, blurring)
    tensors = normalise_tensors(sums.reshape(len(sums), -1), own, is_diagonal, _FLAT)
    return tensors.reshape(-1, *sums.shape[1:])
