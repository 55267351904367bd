"""Covariance features of overlapping windows, from one filtering of each tile.

The windows' edges cut the image into cells. Moments add up, so each cell's are computed once,
and a window's are the sum of its cells'.
"""

import itertools
import math

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._utils.compile import kernel
from skriesz.riesz._covariance import RieszCovariance
from skriesz.riesz._log_covariance import moment_features
from skriesz.riesz._moments import cell_moments
from skriesz.riesz._sampling import SampledBatch, point_count, sample_grid

# Pixels of the resolution. Larger tiles waste less on margins, but leave the processor's cache.
_TILE = 512
# In wavelengths of the coarsest scale.
_MARGIN = 0.5
# The least share of the whole image's range of values that a window must have.
_FAINTEST = 1 / 30


def shares_filtering(batch: Batch, starts: list[np.ndarray], window: tuple[int, ...]) -> np.ndarray:
    """Which windows, row by row, `window_features` describes as if they had been cut out.

    The others hold masked pixels, or are so faint that distant contrast would ring through them.
    """
    edges, ranges = _cells(starts, window)

    def over_windows(reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        for cuts, spans in zip(edges, ranges, strict=True):
            cells = np.array(
                [reduce.reduce(values[:, a:b], 1) for a, b in itertools.pairwise(cuts)]
            )
            values = np.stack([reduce.reduce(cells[a:b]) for a, b in spans], axis=-1)
        return values.reshape(len(values), -1)

    contrast = over_windows(np.maximum, batch.pixels) - over_windows(np.minimum, batch.pixels)
    shares = (contrast > _FAINTEST * np.ptp(batch.pixels, axis=(1, 2))[:, None]).all(axis=0)
    if batch.inside is not None:
        shares &= over_windows(np.logical_and, batch.inside[None])[0]
    return shares


def window_features(
    covariance: RieszCovariance, batch: Batch, starts: list[np.ndarray], window: tuple[int, ...]
) -> np.ndarray:
    """Features of one image's windows at all pairs of row and column `starts`, row by row."""
    edges, (in_rows, in_columns) = _cells(starts, window)
    density = np.divide(sample_grid(window, batch.spacing), window)
    tiles = [
        _tiles(cuts[0], cuts[-1], n, covariance._margin() * _MARGIN / size, _TILE / size)
        for cuts, n, size in zip(edges, batch.pixels.shape[1:], batch.spacing, strict=True)
    ]
    moments = None
    for cores, spans in (zip(*pair, strict=True) for pair in itertools.product(*tiles)):
        tile = Batch(batch.pixels[:, *spans], batch.spacing)
        lengths = tile.pixels.shape[1:]
        sampled = SampledBatch(tile, tuple(map(point_count, lengths, density * lengths)))
        (rows, row_cuts), (columns, column_cuts) = map(_cuts, edges, cores, spans, sampled.grid)
        weights = sampled.pooling * np.float32(sampled.area)
        runs = _runs(row_cuts, column_cuts, sampled.grid[1])
        cells = cell_moments(covariance._invariants.compute(sampled), weights, runs)
        if moments is None:
            shape = (len(cells), len(edges[0]) - 1, len(edges[1]) - 1, *cells.shape[2:])
            moments = np.zeros(shape, np.float32)
        target = moments[:, rows, columns]
        target += cells.reshape(target.shape)

    assert moments is not None
    features = []
    for first, stop in in_rows:
        strips = moments[:, first:stop].sum(axis=1)
        windows = _sum_ranges(strips.reshape(*strips.shape[:2], -1), in_columns)
        windows = windows.reshape(-1, *strips.shape[2:])
        features.append(moment_features(windows, covariance._invariants, covariance.keep_contrast))
    return np.concatenate(features).reshape(len(in_rows) * len(in_columns), -1)


def _cells(
    starts: list[np.ndarray], window: tuple[int, ...]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Along each axis: the cells' edges, and each window's range of cells."""
    bounds = [
        np.column_stack([first, first + size]) for first, size in zip(starts, window, strict=True)
    ]
    edges = [np.unique(pairs) for pairs in bounds]
    return edges, list(map(np.searchsorted, edges, bounds))


@kernel
def _sum_ranges(cells: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """From (n_channels, n_cells, n_values) to (n_ranges, n_channels, n_values)."""
    sums = np.zeros((len(ranges), len(cells), cells.shape[2]), np.float32)
    for window, channel in np.ndindex(sums.shape[:2]):
        for cell in range(ranges[window, 0], ranges[window, 1]):
            for value in range(cells.shape[2]):
                sums[window, channel, value] += cells[channel, cell, value]
    return sums


def _tiles(
    start: int, stop: int, size: int, margin: float, most: float
) -> list[tuple[slice, slice]]:
    """Along one axis: each tile's own pixels, and those that it filters, of a fast length."""
    bounds = np.linspace(start, stop, math.ceil((stop - start) / max(most, 4 * margin)) + 1).astype(
        int
    )
    tiles = []
    for first, last in itertools.pairwise(bounds.tolist()):
        low, high = max(first - math.ceil(margin), 0), min(last + math.ceil(margin), size)
        length = min(2 * fft.next_fast_len(math.ceil((high - low) / 2), real=True), size)
        low = min(low, size - length)
        tiles.append((slice(first, last), slice(low, low + length)))
    return tiles


def _cuts(edges: np.ndarray, core: slice, span: slice, n_points: int) -> tuple[slice, np.ndarray]:
    """The cells that a tile's own pixels touch, and their bounds among its sample points."""
    first, last = np.searchsorted(edges, core.start, "right") - 1, np.searchsorted(edges, core.stop)
    pixels = np.clip(edges[first : last + 1], core.start, core.stop) - span.start
    return slice(first, last), np.floor(pixels * n_points / (span.stop - span.start) + 0.5).astype(
        np.intp
    )


def _runs(row_cuts: np.ndarray, column_cuts: np.ndarray, width: int) -> np.ndarray:
    """Each cell's stretches of consecutive points, as `cell_moments` takes them."""
    rows, n_columns = np.arange(row_cuts[0], row_cuts[-1])[:, None], len(column_cuts) - 1
    cells = (np.searchsorted(row_cuts, rows, "right") - 1) * n_columns + np.arange(n_columns)
    runs = np.stack([cells, rows * width + column_cuts[:-1], rows * width + column_cuts[1:]], -1)
    runs = runs.reshape(-1, 3)[np.argsort(cells, axis=None, kind="stable")]
    # A last, empty run fixes the number of cells, even if the last ones hold no point.
    return np.vstack([runs, [(len(row_cuts) - 1) * n_columns - 1, 0, 0]])
