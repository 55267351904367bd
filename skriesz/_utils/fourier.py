"""Boundaries and frequency grids."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from skriesz._utils.cache import memoize
from skriesz._utils.compile import kernel

BOUNDARIES = {"periodic": "wrap", "mirror": "symmetric", "nearest": "edge", "zero": "constant"}


def padding(size: int, reach: float, boundary: str) -> tuple[int, int]:
    """Pixels to add before and after an axis, for filters of this reach, to a fast length."""
    if boundary == "periodic":
        return 0, 0
    padded = fft.next_fast_len(size + 2 * int(min(reach, max(size, 16))))
    # Equal sides keep flips and quarter turns exact.
    while (padded - size) % 2:
        padded = fft.next_fast_len(padded + 1)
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


def remove_seams(spectra: np.ndarray, images: np.ndarray) -> None:
    """Take the jumps between opposite edges out of the images' forward-normalised half spectra.

    This is Moisan's periodic plus smooth decomposition (2011): it subtracts the smoothest
    image that has the same jumps, so that shading does not ring like an edge. It needs no
    padding.
    """
    shape = images.shape[1:]
    jumps = []
    for axis in range(1, images.ndim):
        before = (slice(None),) * axis
        jump = images[*before, -1:] - images[*before, :1]
        jump = fft.fftn(jump, axes=[a for a in range(1, images.ndim) if a != axis], norm="forward")
        jumps.append(jump.reshape(len(images), -1, *jump.shape[-2:]))
    if len(shape) == 2:  # An image is a volume of one slice, with no jump across it.
        jumps.insert(0, jumps[0])
    volumes = spectra.reshape(len(spectra), -1, *spectra.shape[-2:])
    _subtract_smooth_part(volumes, *jumps, *map(_seam_factors, (1, *shape)[-3:]))


@memoize
def _seam_factors(size: int) -> np.ndarray:
    """For each frequency of an axis: a jump's spectrum (real, imaginary), and the Laplacian's."""
    step = 1 - np.exp(2j * np.pi * fft.fftfreq(size))
    return np.array([step.real / size, step.imag / size, -2 * step.real], np.float32)


@kernel
def _subtract_smooth_part(
    spectra: np.ndarray,
    jump0: np.ndarray,
    jump1: np.ndarray,
    jump2: np.ndarray,
    axis0: np.ndarray,
    axis1: np.ndarray,
    axis2: np.ndarray,
) -> None:
    for image, i0, i1 in np.ndindex(spectra.shape[:3]):
        step0 = np.complex64(complex(axis0[0, i0], axis0[1, i0]))
        step1 = np.complex64(complex(axis1[0, i1], axis1[1, i1]))
        across = jump2[image, i0, i1, 0]
        laplacian = axis0[2, i0] + axis1[2, i1] - np.float32(1e-20)
        for i2 in range(spectra.shape[3]):
            seams = step1 * jump1[image, i0, 0, i2] + across * np.complex64(
                complex(axis2[0, i2], axis2[1, i2])
            )
            if i0:
                seams += step0 * jump0[image, 0, i1, i2]
            scale = np.float32(1) / (laplacian + axis2[2, i2])
            spectra[image, i0, i1, i2] -= complex(seams.real * scale, seams.imag * scale)
