"""Weighted moments of channels over regions."""

from typing import Any

import numpy as np

from skriesz._kernels.compile import inlined, kernel

# Points gathered at a time, so that all channels stay in the processor's cache.
_CHUNK = 1024
_BLOCK = 4


@kernel
def cell_moments(channels: np.ndarray, weights: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Σ w·v·vᵀ for v = (channels, 1), in the upper triangle, over each cell of each image.

    `channels` has shape (n_images, n_channels, n_points), and `weights` (n_images or 1, n_points).
    A row of `runs` is a cell's number
    and the start and stop of some of its points; the numbers rise.
    """
    n_images, n_channels, _ = channels.shape
    size = -(-(n_channels + 1) // _BLOCK) * _BLOCK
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
                    _add_products(chunk, filled, moments[image, cell])
                    filled = 0
            if ends_cell and filled:
                _add_products(chunk, filled, moments[image, cell])
                filled = 0
    return moments


@kernel
def _add_products(chunk: np.ndarray, count: int, moments: np.ndarray) -> None:
    """BLAS would start threads of its own under joblib's, and is slower on so few rows."""
    zero = np.float32(0)
    for i in range(0, len(chunk), _BLOCK):
        for j in range(i, len(chunk), _BLOCK):
            a = b = c = d = zero, zero, zero, zero
            for p in range(count):
                right = chunk[j, p], chunk[j + 1, p], chunk[j + 2, p], chunk[j + 3, p]
                a, b = _add(a, chunk[i, p], right), _add(b, chunk[i + 1, p], right)
                c, d = _add(c, chunk[i + 2, p], right), _add(d, chunk[i + 3, p], right)
            for k in range(_BLOCK):
                moments[i, j + k] += a[k]
                moments[i + 1, j + k] += b[k]
                moments[i + 2, j + k] += c[k]
                moments[i + 3, j + k] += d[k]


@inlined
def _add(sums: Any, left: float, right: Any) -> Any:
    return (
        sums[0] + left * right[0],
        sums[1] + left * right[1],
        sums[2] + left * right[2],
        sums[3] + left * right[3],
    )


@kernel
def sum_ranges(cells: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """From (n_channels, n_cells, n_values) to (n_channels, n_ranges, n_values)."""
    sums = np.zeros((len(cells), len(ranges), cells.shape[2]), np.float32)
    for channel, window in np.ndindex(sums.shape[:2]):
        for cell in range(ranges[window, 0], ranges[window, 1]):
            for value in range(cells.shape[2]):
                sums[channel, window, value] += cells[channel, cell, value]
    return sums
