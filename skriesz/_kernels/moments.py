"""Weighted moments of channels over regions."""

import numpy as np

from skriesz._kernels.compile import kernel
from skriesz._kernels.products import add_products

# Points gathered at a time, so that all channels stay in the processor's cache.
_CHUNK = 1024


@kernel
def cell_moments(channels: np.ndarray, weights: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Σ w·v·vᵀ for v = (channels, 1), in the upper triangle, over each cell of each image.

    `channels` has shape (n_images, n_channels, n_points), and `weights` (n_images or 1, n_points).
    A row of `runs` is a cell's number
    and the start and stop of some of its points; the numbers rise.
    """
    n_images, n_channels, _ = channels.shape
    size = n_channels + 1
    moments = np.zeros((n_images, runs[-1, 0] + 1, size, size), np.float32)
    # Rows of an odd number of cache lines do not evict each other.
    chunk = np.zeros((size, _CHUNK + 16), np.float32)
    all_roots = np.sqrt(weights)
    for image in range(n_images):
        roots, filled = all_roots[image % len(weights)], 0
        for run in range(len(runs)):
            cell, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            ends_cell = run + 1 == len(runs) or runs[run + 1, 0] != cell
            while start < stop:
                count = min(stop - start, _CHUNK - filled)
                source, target = np.uintp(start), np.uintp(filled)
                for c in range(n_channels):
                    for p in range(np.uintp(count)):
                        chunk[c, target + p] = channels[image, c, source + p] * roots[source + p]
                for p in range(np.uintp(count)):
                    chunk[n_channels, target + p] = roots[source + p]
                start, filled = start + count, filled + count
                if filled == _CHUNK:
                    add_products(chunk, chunk, filled, True, moments[image, cell])
                    filled = 0
            if ends_cell and filled:
                add_products(chunk, chunk, filled, True, moments[image, cell])
                filled = 0
    return moments


@kernel
def sum_ranges(cells: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """From (n_channels, n_cells, n_values) to (n_channels, n_ranges, n_values)."""
    sums = np.zeros((len(cells), len(ranges), cells.shape[2]), np.float32)
    for channel, window in np.ndindex(sums.shape[:2]):
        for cell in range(ranges[window, 0], ranges[window, 1]):
            for value in range(cells.shape[2]):
                sums[channel, window, value] += cells[channel, cell, value]
    return sums
