"""From spectra to Riesz responses, on the image's own grid or on a coarser one."""

import functools
import math

import numpy as np
from scipy import fft

from skriesz._kernels.folding import filter_and_fold
from skriesz._kernels.lanes import NARROW
from skriesz._kernels.waves import sum_along_columns, sum_along_rows
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.fourier import in_place
from skriesz.riesz._filters import Band

# Up to this many frequencies along each axis, summing their waves beats an FFT.
_MOST_SUMMED = 56


def synthesise(spectra: np.ndarray, band: Band, grid: tuple[int, ...]) -> np.ndarray:
    """Responses of shape (n_images, n_components, *grid).

    Sampling a response on a coarser grid folds its spectrum, so the samples are exact and
    cost only the small grid's inverse transform.
    """
    counts = [
        min(len(axis), n) // 2 + 1 for axis, n in zip(band.axes[-len(grid) :], grid, strict=True)
    ]
    if max(counts) <= _MOST_SUMMED and grid[-1] >= NARROW and spectra.dtype == np.complex64:
        return _by_sums(_folded(spectra, band, grid, _in_lanes(2 * counts[-1])), grid, counts)
    folded = _folded(spectra, band, grid, 2 * (grid[-1] // 2 + 1)).view(spectra.dtype)
    return _by_ffts(folded, grid, counts[-1])


def _folded(spectra: np.ndarray, band: Band, grid: tuple[int, ...], width: int) -> np.ndarray:
    """The responses' half spectra on the grid, in rows of so many reals."""
    leading, real = (len(spectra), len(band.factors)), band.radial.dtype
    folded = buffers.zeros((*leading, *grid[:-1], width), real)
    filter_and_fold(
        spectra.reshape(len(spectra), -1, *spectra.shape[-2:]).view(real),
        *band.axes,
        band.radial,
        band.exponents,
        band.factors,
        grid[-1],
        folded.reshape(*leading, -1, *folded.shape[-2:]),
    )
    return folded


def _by_sums(folded: np.ndarray, grid: tuple[int, ...], counts: list[int]) -> np.ndarray:
    for axis, length in enumerate(grid[:-1]):
        values = folded.reshape(-1, length, math.prod(folded.shape[axis + 3 :]))
        sum_along_columns(values, _column_waves(length, counts[axis]))
    rows = folded.reshape(-1, folded.shape[-1])
    out = buffers.empty([len(rows) * grid[-1] + 1], np.float32)
    sum_along_rows(rows, _row_waves(grid[-1], counts[-1]), grid[-1], out)
    return out[:-1].reshape(*folded.shape[:2], *grid)


def _by_ffts(folded: np.ndarray, grid: tuple[int, ...], n_used: int) -> np.ndarray:
    # Columns past the band are zero, and need no transform along the other axes.
    used, real = folded[..., :n_used], folded.real.dtype
    transformed = in_place(fft.ifft, used, range(2, folded.ndim - 1), "forward")
    if 2 * n_used <= _matrix_break_even(grid[-1]):
        out = buffers.empty((*folded.shape[:2], *grid), real)
        return np.matmul(transformed.view(real), _real_inverse_dft(n_used, grid[-1], real), out)
    if not np.may_share_memory(transformed, folded):
        used[...] = transformed
    return fft.irfft(folded, grid[-1], norm="forward")


def _in_lanes(count: int) -> int:
    return -(-count // NARROW) * NARROW


def _waves(length: int, count: int, n_points: int) -> np.ndarray:
    """For some points, the cosines and sines of the first frequencies of a real transform."""
    turns = np.outer(np.arange(n_points), np.arange(count)) / length
    is_own_opposite = 2 * np.arange(count) % length == 0
    return (np.exp(2j * np.pi * turns) * (2 - is_own_opposite)).astype("c8").view(np.float32)


@memoize
def _column_waves(length: int, count: int) -> np.ndarray:
    return _waves(length, count, length // 2 + 1) / 2


@memoize
def _row_waves(length: int, count: int) -> np.ndarray:
    return _waves(length, count, _in_lanes(length // 2 + 1)).T.copy()


@functools.lru_cache(1024)
def _matrix_break_even(length: int) -> int:
    """Up to this many real inputs a matrix product beats an FFT of this length.

    An FFT's cost grows with the length's largest prime factor, up to that of Bluestein's method.
    """
    factor = 2
    while factor * factor <= length:
        length, factor = (
            (length // factor, factor) if length % factor == 0 else (length, factor + 1)
        )
    return 0 if length <= 11 else min(3 * length, 272)


@memoize
def _real_inverse_dft(n_columns: int, length: int, dtype: np.dtype) -> np.ndarray:
    """What `irfft` does to the real and imaginary parts of the first columns."""
    units = np.eye(2 * n_columns).view(complex)
    return fft.irfft(units, length, norm="forward").astype(dtype)
