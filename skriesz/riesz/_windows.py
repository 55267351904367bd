"""The moments of overlapping windows, from one filtering of each tile.

Moments add up, so each cell's are computed once, and a window's are the sum of its cells'.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skriesz._input.batches import Batch
from skriesz._kernels.moments import sum_ranges
from skriesz._utils.fourier import fast_length
from skriesz._utils.settings import settings_of
from skriesz._windows.cells import Cells
from skriesz._windows.grid import Windows
from skriesz.riesz._description import Description, Energies
from skriesz.riesz._sampling import Sampling, point_count, sample_grid

_MOST_CELLS = 15_000
# Of the strongest band's amplitude.
_NEGLIGIBLE = 0.003


class Tiling(NamedTuple):
    """The settings of shared filtering."""

    # Pixels of the resolution. Larger tiles waste less on margins, but leave the processor's cache.
    tile_pixels: int = 2**18
    # Pixels count as at most this large, since coarser ones cost no more to filter.
    coarsest_tiled: float = 1.0
    # In wavelengths of the coarsest scale.
    tile_margin: float = 0.5
    # The least share of the whole image's range of values that a window must have.
    faintest_window: float = 1 / 30
    # The width of the strips beside a window that are compared with it, as a share of its own.
    strip_share: float = 0.25
    # How many times a band's amplitude in a window's middle it may have beside the window.
    strongest_neighbour: float = 2.5
    # The mean step in level across a window's sides, in amplitudes of its coarsest band.
    highest_step: float = 3.5
    # In how many windows a pixel must lie, on average.
    least_overlap: float = 2.0


def window_features(
    batch: Batch, windows: Windows, description: Description
) -> tuple[np.ndarray, np.ndarray]:
    """Which windows can be described as if they had been cut out, and their features."""
    tiling = settings_of(Tiling, description.settings)
    cells = Cells(windows, batch.shape, tiling.strip_share)
    is_shared = np.zeros(math.prod(windows.counts), bool)
    if _pays_to_share(windows, cells, description, tiling):
        is_shared = _can_share(batch, windows, tiling)
    if not is_shared.any():
        return is_shared, np.empty((0, 0))
    stacks = _moments_of_cells(batch, windows.size, cells, description)
    is_shared &= ~_are_outshone(batch, cells, description.energies(stacks), tiling)
    table, first = np.empty((0, 0), np.float32), 0
    lines = zip(*(_sum_windows(stack, cells.ranges) for stack in stacks), strict=True)
    for moments, is_wanted in zip(lines, is_shared.reshape(-1, windows.counts[-1]), strict=True):
        line = description.features(list(moments), batch)
        line = line.reshape(batch.n_described, len(is_wanted), -1).swapaxes(0, 1)[is_wanted]
        if not table.size:
            table = np.empty((is_shared.sum(), math.prod(line.shape[1:])), np.float32)
        table[first : first + len(line)] = line.reshape(len(line), table.shape[1])
        first += len(line)
    return is_shared, table


def _pays_to_share(
    windows: Windows, cells: Cells, description: Description, tiling: Tiling
) -> bool:
    """Whether the windows overlap enough, and the cells' moments are few enough to hold."""
    if description.colours and not description.colours.has_last_block:
        return False
    area = math.prod(int(edges[-1] - edges[0]) for edges in cells.edges)
    overlap = math.prod(windows.counts) * math.prod(windows.size) / area
    return overlap >= tiling.least_overlap and math.prod(cells.counts) <= _MOST_CELLS


def _can_share(batch: Batch, windows: Windows, tiling: Tiling) -> np.ndarray:
    """The windows that are not masked, nor so faint that distant contrast rings through them."""
    planes = batch.planes[: batch.n_described]
    contrast = windows.reduce(np.maximum, planes) - windows.reduce(np.minimum, planes)
    whole = np.ptp(planes.reshape(len(planes), -1), axis=1, keepdims=True)
    shares = (contrast > tiling.faintest_window * whole).all(axis=0)
    if batch.inside is not None:
        shares &= windows.reduce(np.logical_and, batch.inside)[0]
    return shares


def _are_outshone(
    batch: Batch, cells: Cells, energies: list[Energies], tiling: Tiling
) -> np.ndarray:
    """The windows into which a step in level, or a much stronger texture beside them, reaches."""
    found = []
    for plane, (sums, power) in zip(batch.planes, energies, strict=True):
        own, beside = (
            cells.middle_means(sums) ** (1 / power),
            cells.strip_means(sums) ** (1 / power),
        )
        own += _NEGLIGIBLE * own.max(axis=0)
        found.append((beside > tiling.strongest_neighbour * own).any(axis=(0, 1)))
        levels = cells.pixel_sums(plane)
        steps = np.abs(cells.strip_means(levels) - cells.strip_means(levels, inner=True))[:, 0]
        found.append(np.nansum(steps, axis=0) / len(steps) > tiling.highest_step * own[-1])
    return np.any(found, axis=0)


def _sum_windows(cells: np.ndarray, ranges: list[np.ndarray]) -> Iterator[np.ndarray]:
    if len(ranges) == 1:
        sums = sum_ranges(cells.reshape(*cells.shape[:2], -1), ranges[0])
        yield sums.reshape(len(cells), -1, *cells.shape[2:])
        return
    for first, stop in ranges[0]:
        yield from _sum_windows(cells[:, first:stop].sum(axis=1), ranges[1:])


def _moments_of_cells(
    batch: Batch, window: tuple[int, ...], cells: Cells, description: Description
) -> list[np.ndarray]:
    """Each of shape (n_stacks, *n_cells, size, size)."""
    settings = description.settings
    sampling, tiling = settings_of(Sampling, settings), settings_of(Tiling, settings)
    edges, density = cells.edges, np.divide(sample_grid(window, batch.spacing, sampling), window)
    margin = tiling.tile_margin * 2.0 ** (description.invariants.n_scales + 1)
    side = round(tiling.tile_pixels ** (1 / len(edges)))
    sizes = np.minimum(batch.spacing, tiling.coarsest_tiled)
    tiles = [
        _tiles(cuts[0], cuts[-1], n, margin / size, side / size)
        for cuts, n, size in zip(edges, batch.shape, sizes, strict=True)
    ]
    moments: list[np.ndarray] = []
    for cores, spans in (zip(*tile, strict=True) for tile in itertools.product(*tiles)):
        tile = replace(batch, pixels=batch.pixels[..., *spans], inside=None, seen=None)
        grid = tuple(map(point_count, tile.shape, density * tile.shape, strict=True))
        samplers = description.samplers(tile, grid)
        touched, cuts = zip(*map(_cuts, edges, cores, spans, grid, strict=True), strict=True)
        weights = samplers[0].pooling * np.float32(samplers[0].area)
        found = description.moments(samplers, weights, _runs(cuts, grid))
        moments = moments or [
            np.zeros((len(f), *cells.counts, *f.shape[2:]), np.float32) for f in found
        ]
        for total, part in zip(moments, found, strict=True):
            target = total[:, *touched]
            target += part.reshape(target.shape)
    return moments


def _tiles(
    start: int, stop: int, size: int, margin: float, most: float
) -> list[tuple[slice, slice]]:
    """Along one axis: each tile's own pixels, and those that it filters, of a fast length."""
    n_tiles = math.ceil((stop - start) / max(most, 4 * margin))
    tiles = []
    for first, last in itertools.pairwise(np.linspace(start, stop, n_tiles + 1).astype(int)):
        low, high = max(first - math.ceil(margin), 0), min(last + math.ceil(margin), size)
        length = min(2 * fast_length(math.ceil((high - low) / 2)), size)
        low = min(low, size - length)
        tiles.append((slice(first, last), slice(low, low + length)))
    return tiles


def _cuts(edges: np.ndarray, core: slice, span: slice, n_points: int) -> tuple[slice, np.ndarray]:
    """The cells that a tile's own pixels touch, and their bounds among its sample points."""
    first, last = np.searchsorted(edges, core.start, "right") - 1, np.searchsorted(edges, core.stop)
    pixels = np.clip(edges[first : last + 1], core.start, core.stop) - span.start
    points = np.floor(pixels * n_points / (span.stop - span.start) + 0.5)
    return slice(first, last), points.astype(np.intp)


def _runs(cuts: tuple[np.ndarray, ...], grid: tuple[int, ...]) -> np.ndarray:
    """Each cell's stretches of consecutive points, as `cell_moments` takes them."""
    cells = offsets = np.zeros((1, 1), np.intp)
    for bounds, length, following in zip(cuts[:-1], grid[1:], cuts[1:], strict=True):
        points = np.arange(bounds[0], bounds[-1])
        numbers = np.searchsorted(bounds, points, "right") - 1
        cells = (cells + numbers).reshape(-1, 1) * (len(following) - 1)
        offsets = (offsets + points).reshape(-1, 1) * length
    cells = cells + np.arange(len(cuts[-1]) - 1)
    runs = np.stack([cells, offsets + cuts[-1][:-1], offsets + cuts[-1][1:]], axis=-1)
    runs = runs.reshape(-1, 3)[np.argsort(cells, axis=None, kind="stable")]
    # A last, empty run fixes the number of cells, even if the last ones hold no point.
    return np.vstack([runs, [math.prod(len(bounds) - 1 for bounds in cuts) - 1, 0, 0]])
