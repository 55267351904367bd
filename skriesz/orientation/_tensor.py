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
from scipy import ndimage

from skriesz._input.batches import not_finite
from skriesz._input.channels import luminance
from skriesz._input.samples import Sample
from skriesz._utils.cells import Box, widened
from skriesz._utils.limits import check_output_size
from skriesz._utils.parallel import run_tasks
from skriesz.orientation._axes import Filter, filtered, gaussian, linear, restricted

# By number of axes: a tile's side, in points at which gradients are taken.
TILE_SIDES = {2: 256, 3: 64}
# Scharr's weight for each neighbour across a difference. With it the gradient of a wave of three
# pixels or more has the right direction to 0.6°.
_ACROSS = 3 / 16
# Gradients count by this power of the share of their Gaussian that lies on known pixels. A
# Gaussian that is cut off lets through detail that is finer than the scale.
_SUPPORT_POWER = 8
# A cell with less than this share of its neighbourhood's energy is flat.
_FLAT = 0.01


class Axis(NamedTuple):
    """The filters along one axis: from pixels to points, on to cells, and back to pixels."""

    smoothing: Filter
    pooling: Filter
    cell_sigma: float
    """In cells: the blur that completes the neighbourhood's Gaussian."""
    spreading: Filter


def plan_axis(n_pixels: int, scale: float, neighborhood: float) -> Axis:
    """For deviations in this axis's pixels."""
    cell = max(int(min(neighborhood / 2, n_pixels)), 1)
    step = max(int(min(scale / 1.2, cell)), 1)  # Products of gradients then hardly alias.
    points = np.arange((n_pixels - 1) % step // 2, n_pixels, step)
    n_cells = math.ceil((n_pixels - 1) / cell) + 1
    # Both grids are centred, so that a mirrored image gives the mirrored result.
    first = (n_pixels - 1 - (n_cells - 1) * cell) / 2
    cells = first + cell * np.arange(n_cells)
    # The differences, the pooling and the interpolation each do some of the blurring.
    pooled = min(0.6 * cell, neighborhood)
    left = neighborhood**2 - pooled**2 - (cell**2 - 1) / 6
    return Axis(
        gaussian(points, n_pixels, math.sqrt(max(scale**2 - 2 * _ACROSS, 0))),
        gaussian((cells - points[0]) / step, len(points), pooled / step),
        min(math.sqrt(max(left, 0)) / cell, 4 * n_cells),
        linear((np.arange(n_pixels) - first) / cell, n_cells),
    )


def tiles(shape: Sequence[int]) -> list[Box]:
    side = TILE_SIDES[len(shape)]
    return list(
        itertools.product(*([slice(a, a + side) for a in range(0, n, side)] for n in shape))
    )


def cell_tensors(
    sample: Sample, axes: list[Axis], n_jobs: int | None, title: str | None
) -> np.ndarray:
    """Each cell's tensor in float32, with a trace of 1. Flat cells have no direction."""
    n_entries = math.comb(len(axes) + 1, 2)
    shape = (n_entries + 1, *(axis.pooling.shape[0] for axis in axes))
    check_output_size(shape, float, "Use a larger neighborhood, or a part of the image.")
    places, tasks = [], []
    for box in tiles([axis.smoothing.shape[0] for axis in axes]):
        smoothing, spans = zip(*map(restricted, (a.smoothing for a in axes), box), strict=True)
        shares, cells = zip(*map(restricted, (a.pooling.T.tocsr() for a in axes), box), strict=True)
        # Differences need a pixel more on each side. Where the image ends, there are none.
        wider = widened(spans, [1] * len(axes))
        padding = [
            (int(s.start == 0), int(s.stop == n)) for s, n in zip(spans, sample.shape, strict=True)
        ]
        if (part := sample.part(wider)).area:
            places.append(cells)
            tasks.append((part, padding, smoothing, [share.T.tocsr() for share in shares]))
    sums = np.zeros(shape)
    for cells, share in zip(places, run_tasks(_tile_sums, tasks, n_jobs, title), strict=True):
        sums[:, *cells] += share
    if not sums[-1].any():
        raise ValueError(
            f"{sample.name}, or its region, is nowhere 3 pixels wide along every axis, so it has "
            "no gradient. Pass a larger one, or a thin volume's slices with spatial_dims=2."
        )
    return _normalised(sums, [axis.cell_sigma for axis in axes])


def _tile_sums(
    task: tuple[Sample, list[tuple[int, int]], Sequence[Filter], Sequence[Filter]],
) -> np.ndarray:
    """A tile's share of its cells' tensors, and lastly of their weights."""
    sample, padding, smoothing, pooling = task
    inside = np.ones(sample.shape, bool) if sample.inside is None else sample.inside
    grey = np.where(inside, luminance(sample.pixels), 0).astype(float, copy=False)
    if not np.isfinite(grey).all():
        raise not_finite(sample.name)
    differences, is_known = _differences(np.pad(grey, padding), np.pad(inside, padding))
    # Smoothing after differencing keeps the direction exact at edges and masks: a sum of any of a
    # straight pattern's gradients is still across it, which padded pixels would spoil.
    root = filtered(is_known.astype(float), smoothing) ** (_SUPPORT_POWER // 2)
    sizes = np.divide(sample.spacing, max(sample.spacing)) if sample.spacing else [1] * grey.ndim
    gradient = [
        filtered(difference * is_known, smoothing) * (root / size)
        for difference, size in zip(differences, sizes, strict=True)
    ]
    pairs = [*itertools.combinations_with_replacement(gradient, 2), (root, root)]
    return np.array([filtered(first * second, pooling) for first, second in pairs])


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
    return _ACROSS * (before + after) + (1 - 2 * _ACROSS) * own


def _neighbours(values: np.ndarray, axis: int) -> list[np.ndarray]:
    spans = slice(None, -2), slice(1, -1), slice(2, None)
    return [values[*[slice(None)] * axis, span] for span in spans]


def _normalised(sums: np.ndarray, sigmas: list[float]) -> np.ndarray:
    """Average over neighbourhoods, in place, and fade to no direction where the image is flat."""
    tensors, weights = sums[:-1], sums[-1]
    diagonal = np.flatnonzero(np.equal(*np.triu_indices(len(sigmas))))
    own_energy, own_weight = sum(tensors[k] for k in diagonal), weights.copy()
    for entry in sums:
        ndimage.gaussian_filter(entry, sigmas, output=entry, mode="constant")
    energy = sum(tensors[k] for k in diagonal)
    if not np.isfinite(energy).all():
        raise ValueError("The image has values past 1e150. Mask them, or change its units.")
    # Without this, a flat area would take the direction of the nearest texture, however far.
    own, least = own_energy * weights, _FLAT * energy * own_weight
    kept = np.divide(own, least, out=np.sign(energy), where=own < least)
    np.divide(tensors, energy, out=tensors, where=energy > 0)
    tensors *= kept
    for k in diagonal:
        tensors[k] += (1 - kept) / len(sigmas)
    return tensors.astype(np.float32)
