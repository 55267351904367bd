"""From spectra to Riesz responses, on the image's own grid or on a coarser one."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from skriesz._kernels.folding import filter_and_fold
from skriesz._kernels.lanes import NARROW
from skriesz._kernels.waves import fold_and_sum
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.fourier import in_place
from skriesz._utils.primes import largest_prime_factor
from skriesz.riesz._filters import Band

# Up to this many frequencies along each axis, summing their waves beats an FFT.
_MOST_SUMMED = 56


class Synthesis(NamedTuple):
    """How a band's responses on a grid come from spectra.

    Sampling a response on a coarser grid folds its spectrum, so the samples are exact and
    cost only the small grid's inverse transform.
    """

    shape: tuple[int, ...]
    """Of one image's responses: the number of components, and the grid."""
    folded_shape: tuple[int, ...]
    """Of their half spectra, as pairs of reals on three axes."""
    n_columns: int
    """How many columns of the folded half spectrum the band reaches."""
    filters: tuple[np.ndarray, ...]
    waves: tuple[np.ndarray, ...] | None
    """For three axes, if the band has so few frequencies that summing them beats FFTs."""

    @classmethod
    def of(cls, band: Band, grid: tuple[int, ...]) -> Synthesis:
        lengths, waves, width = (1, *grid)[-3:], None, 2 * (grid[-1] // 2 + 1)
        counts = [min(len(axis), n) // 2 + 1 for axis, n in zip(band.axes, lengths, strict=True)]
        if max(counts) <= _MOST_SUMMED and grid[-1] >= NARROW and band.radials.dtype == np.float32:
            waves = (
                *map(_column_waves, lengths[:2], counts[:2], strict=True),
                _row_waves(grid[-1], counts[-1]),
            )
            width = _in_lanes(2 * counts[-1])
        count, filters = len(band.factors), (*band.axes, band.radials, band.exponents, band.factors)
        return cls((count, *grid), (count, *lengths[:2], width), counts[-1], filters, waves)

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """Responses of shape (n_images, n_components, *grid)."""
        shape, real = (len(spectra), *self.shape), self.filters[0].dtype
        volumes = (spectra if spectra.ndim == 4 else spectra[:, None]).view(real)
        if self.waves is None:
            folded = buffers.zeros((len(spectra), *self.folded_shape), real)
            filter_and_fold(volumes, *self.filters, shape[-1], folded)
            halves = folded.view(spectra.dtype).reshape(*shape[:-1], -1)
            return _by_ffts(halves, shape[2:], self.n_columns)
        folded = buffers.empty((1, *self.folded_shape), real)
        out = buffers.empty((math.prod(shape) + 1,), real)
        fold_and_sum(volumes, *self.filters, shape[-1], folded, *self.waves, out)
        return out[:-1].reshape(shape)


def synthesise(spectra: np.ndarray, band: Band, grid: tuple[int, ...]) -> np.ndarray:
    return Synthesis.of(band, grid)(spectra)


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


def _column_waves(length: int, count: int) -> np.ndarray:
    return _waves(length)[: length // 2 + 1, : 2 * count] / 2


def _row_waves(length: int, count: int) -> np.ndarray:
    return _waves(length)[:, : 2 * count].T.copy()


@memoize
def _waves(length: int) -> np.ndarray:
    """For half of the points, the cosines and sines of a real transform's first frequencies."""
    frequencies = np.arange(min(length // 2 + 1, _MOST_SUMMED))
    roots = np.exp(2j * np.pi / length * np.arange(length)).astype(np.complex64)
    waves = roots[np.outer(np.arange(_in_lanes(length // 2 + 1)), frequencies) % length]
    waves[:, 2 * frequencies % length != 0] *= 2  # These stand for their opposites too.
    return waves.view(np.float32)


def _matrix_break_even(length: int) -> int:
    """Up to this many real inputs a matrix product beats an FFT of this length.

    An FFT's cost grows with the length's largest prime factor, up to that of Bluestein's method.
    """
    factor = largest_prime_factor(length)
    return 0 if factor <= 11 else min(3 * factor, 272)


@memoize
def _real_inverse_dft(n_columns: int, length: int, dtype: np.dtype) -> np.ndarray:
    """What `irfft` does to the real and imaginary parts of the first columns."""
    units = np.eye(2 * n_columns).view(complex)
    return fft.irfft(units, length, norm="forward").astype(dtype)
