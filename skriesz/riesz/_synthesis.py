"""From spectra to Riesz responses, on the image's own grid or on a coarser one."""

import functools

import numpy as np
from scipy import fft

from skriesz._utils.cache import memoize
from skriesz._utils.compile import inlined, kernel
from skriesz.riesz._filters import Band


def analyse(images: np.ndarray) -> np.ndarray:
    """Half spectra of a stack of images, as `synthesise` takes them."""
    return fft.rfftn(images, axes=range(1, images.ndim), norm="forward")


def synthesise(spectra: np.ndarray, band: Band, grid: tuple[int, ...]) -> np.ndarray:
    """Responses of shape (n_images, n_components, *grid).

    Sampling a response on a coarser grid folds its spectrum, so the samples are exact and
    cost only the small grid's FFT.
    """
    n_images, n_components = len(spectra), len(band.factors)
    n_columns = grid[-1] // 2 + 1
    folded = np.zeros((n_images, n_components, *grid[:-1], n_columns), spectra.dtype)
    real = band.radial.dtype
    _filter_and_fold(
        spectra.reshape(n_images, -1, *spectra.shape[-2:]).view(real),
        *band.axes,
        band.radial,
        band.exponents,
        band.factors,
        grid[-1],
        folded.reshape(n_images, n_components, -1, *folded.shape[-2:]).view(real),
    )
    # Columns past the band are zero, and need no transform along the other axes.
    used = folded[..., : band.radial.shape[-1]]
    transformed = fft.ifftn(used, axes=range(2, folded.ndim - 1), norm="forward", overwrite_x=True)
    if 2 * used.shape[-1] <= _matrix_break_even(grid[-1]):
        return transformed.view(real) @ _real_inverse_dft(used.shape[-1], grid[-1], real)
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


@inlined
def _power(base: float, exponent: int) -> float:
    result = 1.0
    for _ in range(exponent):
        result *= base
    return result


@kernel
def _filter_and_fold(
    spectra: np.ndarray,
    axis0: np.ndarray,
    axis1: np.ndarray,
    axis2: np.ndarray,
    radial: np.ndarray,
    exponents: np.ndarray,
    factors: np.ndarray,
    width: int,
    folded: np.ndarray,
) -> None:
    """Add each frequency's filtered value to its alias. Complex numbers are pairs of reals."""
    last0, last1, last2 = len(axis0) // 2, len(axis1) // 2, len(axis2) // 2
    size0, size1 = spectra.shape[1:3]
    grid0, grid1 = folded.shape[2:4]
    n_components, half = len(factors), width // 2
    is_odd = (exponents[0, 0] + exponents[0, 1] + exponents[0, 2]) % 2 == 1
    row = np.zeros(2 * half + 2, radial.dtype)
    powers2 = np.zeros((n_components, 2 * half + 2), radial.dtype)
    powers1 = np.empty((len(axis1), n_components), radial.dtype)
    powers0 = np.empty(n_components, radial.dtype)
    for i1 in range(len(axis1)):
        for c in range(n_components):
            powers1[i1, c] = factors[c] * _power(axis1[i1], exponents[c, 1])

    # Each run of columns k = origin + q lands on the columns q of the half spectrum.
    for origin in range(-((last2 + half) // width) * width, last2 + 1, width):
        first, stop = max(0, -last2 - origin), min(half, last2 - origin) + 1
        start, count = np.uintp(2 * first), np.uintp(2 * (stop - first))
        for c in range(n_components):
            for q in range(stop - first):
                power = _power(axis2[last2 + origin + first + q], exponents[c, 2])
                powers2[c, 2 * q] = powers2[c, 2 * q + 1] = power
        # Negative columns are not stored: they are conjugates of the opposite frequencies.
        sign = -1 if origin < 0 else 1
        for image in range(len(spectra)):
            for i0 in range(len(axis0)):
                for c in range(n_components):
                    powers0[c] = _power(axis0[i0], exponents[c, 0])
                source0, target0 = sign * (i0 - last0) % size0, (i0 - last0) % grid0
                r0 = i0 if len(radial) == len(axis0) else abs(i0 - last0)
                for i1 in range(len(axis1)):
                    source1, target1 = sign * (i1 - last1) % size1, (i1 - last1) % grid1
                    r1 = i1 if radial.shape[1] == len(axis1) else abs(i1 - last1)
                    for q in range(stop - first):
                        k = np.uintp(sign * (origin + first + q))
                        gain = radial[np.uintp(r0), np.uintp(r1), k]
                        re = gain * spectra[image, source0, source1, k + k]
                        im = gain * spectra[image, source0, source1, k + k + np.uintp(1)]
                        im = -im if origin < 0 else im
                        row[2 * q] = im if is_odd else re
                        row[2 * q + 1] = -re if is_odd else im
                    for c in range(n_components):
                        factor = powers0[c] * powers1[i1, c]
                        for p in range(count):
                            folded[image, c, target0, target1, start + p] += (
                                factor * powers2[c, p] * row[p]
                            )
