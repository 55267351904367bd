"""The contrast by which features are divided: the root mean square of an image's fine detail.

An image's deviation would not do, since it grows with the image's size, as that takes in slower
and slower variation.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._kernels.grids import filtered_power
from skriesz._spectra.coverage import Coverage, Envelopes, radial_frequencies
from skriesz._utils.cache import memoize
from skriesz._utils.settings import Settings

# Of a standardised image. Below this there is only rounding noise, which must not be blown up.
_LEAST_CONTRAST = 1e-4
# In pixels of the resolution: how far into its surroundings a region's contrast is measured.
_SPREAD = 3.0


class Contrast(NamedTuple):
    """The settings of contrast."""

    # Whether contrast is that of the fine detail, or else the pixels' deviation.
    contrast_by_detail: bool = True


def is_divided(batch: Batch, settings: Settings) -> bool:
    """Whether the batch's features are to be divided by the contrast of its detail."""
    return settings["contrast_by_detail"] and not batch.keeps_contrast


def detail_profile(cycles: np.ndarray) -> np.ndarray:
    """The filter that keeps the detail: a gradient's, but ending at a wavelength of 2."""
    return np.sin(2 * np.pi * np.minimum(cycles, 0.5))


@memoize
def detail_filter(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """The profile on a half spectrum."""
    factors = detail_profile(radial_frequencies(shape, spacing))
    for axis, length in enumerate(shape):
        if length % 2 == 0:  # The Nyquist frequency is left out, as in all filters.
            factors.swapaxes(0, axis)[length // 2] = 0
    return factors


def whole_contrasts(batch: Batch, spectra: np.ndarray) -> np.ndarray:
    """Each plane's contrast, from its spectrum. It is 1 for white noise of deviation 1."""
    factors = detail_filter(batch.shape, batch.spacing).reshape(-1, spectra.shape[-1])
    power = filtered_power(spectra.reshape(len(spectra), *factors.shape).view(np.float32), factors)
    return _from_power(power, len(batch.shape))


def region_contrasts(squares: np.ndarray, coverage: Coverage, pooling: np.ndarray) -> np.ndarray:
    """The same within regions, from the squared responses to `detail_profile` at each point."""
    n_axes = len(coverage.grid)
    if coverage.is_corrected:
        squares = squares / coverage.support(Envelopes(_envelope, (n_axes,)), 4)[:, 0]
    # Dividing by a noisy contrast would raise a small region's features, so it is taken from more
    # pixels than they are.
    weights = coverage.widened(pooling, _SPREAD) if coverage.has_surroundings else np.sqrt(pooling)
    return _from_power(np.sum(squares * weights, axis=1) / weights.sum(axis=1), n_axes)


def _from_power(power: np.ndarray, n_axes: int) -> np.ndarray:
    return np.sqrt(np.maximum(power / _white_power(n_axes), _LEAST_CONTRAST**2))


def _envelope(n_axes: int) -> np.ndarray:
    shape = (48,) * n_axes
    return fft.irfftn(detail_filter(shape, (0.5,) * n_axes), shape)[None] ** 2


@functools.cache
def _white_power(n_axes: int) -> float:
    """The integral of the squared profile over the disc or ball of frequencies."""
    cycles = (np.arange(1000) + 0.5) / 2000
    shells = np.pi * (2 * cycles) ** (n_axes - 1) / 2000
    return float(shells @ detail_profile(cycles) ** 2)
