"""Boundaries and frequency grids."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy import fft

from skriesz._kernels.grids import edge_jumps, subtract_smooth_part
from skriesz._utils.real_rows import row_spectra

BOUNDARIES = {"periodic": "wrap", "mirror": "symmetric", "nearest": "edge", "zero": "constant"}
# The factors for which real and complex FFTs have fast steps.
REAL_PRIMES, COMPLEX_PRIMES = (2, 3, 5), (2, 3, 5, 7, 11)


@functools.lru_cache(4096)
def fast_length(least: int, primes: tuple[int, ...] = REAL_PRIMES) -> int:
    """The shortest length from `least` up that has no other prime factors.

    Features depend on these lengths, so the rule is ours: SciPy is free to change its own.
    """
    lengths = [1]
    for prime in primes:
        for length in lengths:  # The list grows as it is read, by each further power.
            if length < least:
                lengths.append(length * prime)
    return min(length for length in lengths if length >= least)


def padding(size: int, reach: float, boundary: str) -> tuple[int, int]:
    """Pixels to add before and after an axis, for filters of this reach, to a fast length."""
    if boundary == "periodic":
        return 0, 0
    padded = fast_length(size + 2 * int(min(reach, max(size, 16))), COMPLEX_PRIMES)
    # Equal sides keep flips and quarter turns exact.
    while (padded - size) % 2:
        padded = fast_length(padded + 1, COMPLEX_PRIMES)
    if boundary == "mirror":
        padded = min(padded, 2 * size)  # The mirrored image has exactly this period.
    before = (padded - size) // 2
    return before, padded - size - before


def pad(images: np.ndarray, widths: Sequence[tuple[int, int]], boundary: str) -> np.ndarray:
    """Extend the axes after the first."""
    if not any(map(any, widths)):
        return images
    return np.pad(images, [(0, 0), *widths], mode=BOUNDARIES[boundary])  # type: ignore[call-overload]


def frequencies(size: int, spacing: float, highest: float, ibsi_side: int = 0) -> np.ndarray:
    """Angular frequencies at the indices -k to k, for the least k that covers ±`highest`.

    The Nyquist frequency is left out: it has no sign, so no direction. An `ibsi_side` of 1
    gives the IBSI's grid, which spans exactly -π to π, and -1 its reflection.
    """
    step = 2 * np.pi / (spacing * (max(size - 1, 1) if ibsi_side else size))
    offset = 0 if size % 2 else ibsi_side / 2
    last = min(int(min(highest / step, size) + abs(offset)), (size - 1) // 2)
    return (np.arange(-last, last + 1) + offset) * step


def in_place(
    transform: Callable[..., np.ndarray], values: np.ndarray, axes: Iterable[int], norm: str
) -> np.ndarray:
    """`fft.fft` or `fft.ifft` along each of `axes`. On small images `fftn` takes twice as long."""
    for axis in axes:
        values = transform(values, None, axis, norm, True)
    return values


def half_spectra(images: np.ndarray) -> np.ndarray:
    """The forward-normalised `rfftn` of each image of a stack."""
    return in_place(fft.fft, row_spectra(images), range(1, images.ndim - 1), "forward")


def remove_seams(spectra: np.ndarray, images: np.ndarray, *, only_excess: bool) -> None:
    """Take the jumps between opposite edges out of the images' forward-normalised half spectra.

    This is Moisan's periodic plus smooth decomposition (2011): it subtracts the smoothest
    image that has the same jumps, so that shading does not ring like an edge. It needs no
    padding. With `only_excess`, jumps count only as far as they exceed the steps between
    neighbouring pixels, since subtracting ordinary noise would add slow variation.
    """
    n_images, *shape = images.shape
    axes, jumps = range(1, images.ndim), []
    for axis in axes:
        before, after = shape[: axis - 1], shape[axis:]
        lines = images.reshape(n_images, math.prod(before), shape[axis - 1], -1)
        jump = edge_jumps(lines, only_excess).reshape(n_images, *before, *after)
        jumps.append(in_place(fft.fft, jump, axes[:-1], "forward"))
    if len(shape) == 2:  # An image is a volume of one slice, with no jump across it.
        spectra, jumps = spectra[:, None], [jump[:, None] for jump in (jumps[0], *jumps)]
    subtract_smooth_part(spectra, *jumps, *map(_seam_factors, [1, *shape][-3:]))


@functools.lru_cache(512)
def _seam_factors(size: int) -> np.ndarray:
    """For each frequency of an axis: a jump's spectrum (real, imaginary), and the Laplacian's."""
    step = 1 - np.exp(2j * np.pi * fft.fftfreq(size))
    return np.array([step.real / size, step.imag / size, -2 * step.real], np.float32)
