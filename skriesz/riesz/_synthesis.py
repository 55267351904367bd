"""From spectra to Riesz responses, on the image's own grid or on a coarser one."""

import functools

import numpy as np
from scipy import fft

from skriesz._kernels.folding import filter_and_fold
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.fourier import in_place
from skriesz.riesz._filters import Band


def synthesise(spectra: np.ndarray, band: Band, grid: tuple[int, ...]) -> np.ndarray:
    """Responses of shape (n_images, n_components, *grid).

    Sampling a response on a coarser grid folds its spectrum, so the samples are exact and
    cost only the small grid's FFT.
    """
    n_images, n_components = len(spectra), len(band.factors)
    n_columns = grid[-1] // 2 + 1
    n_used = min(band.radial.shape[-1], n_columns)
    folded = buffers.zeros((n_images, n_components, *grid[:-1], n_columns), spectra.dtype)
    real = band.radial.dtype
    filter_and_fold(
        spectra.reshape(n_images, -1, *spectra.shape[-2:]).view(real),
        *band.axes,
        band.radial,
        band.exponents,
        band.factors,
        grid[-1],
        folded.reshape(n_images, n_components, -1, *folded.shape[-2:]).view(real),
    )
    # Columns past the band are zero, and need no transform along the other axes.
    used = folded[..., :n_used]
    transformed = in_place(fft.ifft, used, range(2, folded.ndim - 1), "forward")
    if 2 * n_used <= _matrix_break_even(grid[-1]):
        out = buffers.empty((n_images, n_components, *grid), real)
        return np.matmul(transformed.view(real), _real_inverse_dft(n_used, grid[-1], real), out)
    if not np.may_share_memory(transformed, folded):
        used[...] = transformed
    return fft.irfft(folded, grid[-1], norm="forward")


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
