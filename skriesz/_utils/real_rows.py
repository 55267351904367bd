"""Real FFTs along the rows of images, with forward normalisation.

At a length with a large prime factor, SciPy takes as long for a real row as for a complex one.
There, two rows go through one complex FFT.
"""

import numpy as np
from scipy import fft

from skriesz._kernels.pairs import move_rows, move_spectra
from skriesz._utils import buffers
from skriesz._utils.primes import largest_prime_factor

# From this size, writing into reused memory makes up for NumPy's slightly slower transform.
_LEAST_REUSED_BYTES = 2**20
# From this prime factor on, SciPy's complex FFT is Bluestein's.
_LEAST_SLOW_FACTOR = 110


def row_spectra(images: np.ndarray) -> np.ndarray:
    """The `rfft` of a stack of images or volumes."""
    is_paired = _gains_by_pairs(images.shape[-1])
    if not is_paired and images.nbytes < _LEAST_REUSED_BYTES:
        return fft.rfft(images, norm="forward")
    shape = (*images.shape[:-1], images.shape[-1] // 2 + 1)
    spectra = buffers.empty(shape, np.result_type(images, np.complex64))
    if not is_paired:
        return np.fft.rfft(images, norm="forward", out=spectra)
    pairs = _empty_pairs(images, spectra.dtype)
    move_rows(_by_image(images), pairs, False)
    move_spectra(_by_image(spectra), fft.fft(pairs, norm="forward", overwrite_x=True), True)
    return spectra


def real_rows(spectra: np.ndarray, length: int) -> np.ndarray:
    """The inverse of `row_spectra`."""
    is_paired = _gains_by_pairs(length)
    if not is_paired and spectra.nbytes < _LEAST_REUSED_BYTES:
        return fft.irfft(spectra, length, norm="forward")
    images = buffers.empty((*spectra.shape[:-1], length), spectra.real.dtype)
    if not is_paired:
        return np.fft.irfft(spectra, length, norm="forward", out=images)
    pairs = _empty_pairs(images, spectra.dtype)
    move_spectra(_by_image(spectra), pairs, False)
    move_rows(_by_image(images), fft.ifft(pairs, norm="forward", overwrite_x=True), True)
    return images


def _gains_by_pairs(length: int) -> bool:
    return largest_prime_factor(length) >= _LEAST_SLOW_FACTOR


def _by_image(values: np.ndarray) -> np.ndarray:
    """Rows pair up only within an image, so that it gets no rounding errors from another."""
    return np.ascontiguousarray(values).reshape(len(values), -1, values.shape[-1])


def _empty_pairs(images: np.ndarray, dtype: np.dtype) -> np.ndarray:
    n_rows = images[0].size // images.shape[-1]
    return buffers.empty((len(images), (n_rows + 1) // 2, images.shape[-1]), dtype)
