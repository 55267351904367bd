"""The contrast by which features are divided: the root mean square of an image's fine detail.

An image's deviation would not do, since it grows with the image's size, as that takes in slower
and slower variation.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._kernels.grids import weighted_power
from skriesz._spectra.coverage import Coverage, Envelopes, radial_frequencies
from skriesz._utils.cache import memoize
from skriesz._utils.settings import Settings

# Of a standardised image. Below this there is only rounding noise, which must not be blown up.
_LEAST_CONTRAST = 1e-4
# In pixels of the resolution: how far into its surroundings a region's contrast is measured.
_SPREAD = 3.0


class Contrast(NamedTuple):
    """The settings of contrast."""

    # Longer waves count in proportion to their frequency, as in a gradient. With 0, contrast is
    # the pixels' deviation.
    detail_wavelength: float = 4.0


def detail_wavelength(batch: Batch, settings: Settings) -> float:
    """That of the settings, or 0 if the batch's features are not to be divided by anything."""
    return 0 if batch.keeps_contrast else settings["detail_wavelength"]


def detail_profile(cycles: np.ndarray, wavelength: float) -> np.ndarray:
    """The filter that keeps the detail. It falls from a wavelength of 4 to nothing at one of 2."""
    rise = np.sin(np.pi / 2 * np.minimum(cycles * wavelength, 1))
    return rise * np.sin(2 * np.pi * np.clip(cycles, 0.25, 0.5))


@memoize
def detail_filter(
    shape: tuple[int, ...], spacing: tuple[float, ...], wavelength: float
) -> np.ndarray:
    """The profile on a half spectrum."""
    factors = detail_profile(radial_frequencies(shape, spacing), wavelength)
    for axis, length in enumerate(shape):
        if length % 2 == 0:  # The Nyquist frequency is left out, as in all filters.
            np.moveaxis(factors, axis, 0)[length // 2] = 0
    return factors


def whole_contrasts(batch: Batch, spectra: np.ndarray, wavelength: float) -> np.ndarray:
    """Each plane's contrast, from its spectrum. It is 1 for white noise of deviation 1."""
    flat = spectra.reshape(len(spectra), -1).view(np.float32)
    power = weighted_power(flat, _power_weights(batch.shape, batch.spacing, wavelength))
    return _from_power(power, len(batch.shape), wavelength)


def region_contrasts(
    squares: np.ndarray, coverage: Coverage, pooling: np.ndarray, wavelength: float
) -> np.ndarray:
    """The same within regions, from the squared responses to `detail_profile` at each point."""
    n_axes = len(coverage.grid)
    if coverage.is_corrected:
        squares = squares / coverage.support(Envelopes(_envelope, (n_axes, wavelength)), 4)[:, 0]
    # Dividing by a noisy contrast would raise a small region's features, so it is taken from more
    # pixels than they are.
    weights = coverage.widened(pooling, _SPREAD) if coverage.has_surroundings else np.sqrt(pooling)
    return _from_power(np.sum(squares * weights, axis=1) / weights.sum(axis=1), n_axes, wavelength)


def _from_power(power: np.ndarray, n_axes: int, wavelength: float) -> np.ndarray:
    return np.sqrt(np.maximum(power / _white_power(n_axes, wavelength), _LEAST_CONTRAST**2))


@memoize
def _power_weights(
    shape: tuple[int, ...], spacing: tuple[float, ...], wavelength: float
) -> np.ndarray:
    """Past the first column, a half spectrum's values stand for their conjugates too."""
    weights = detail_filter(shape, spacing, wavelength) ** 2
    weights[..., 1:] *= 2
    return weights.ravel()


def _envelope(n_axes: int, wavelength: float) -> np.ndarray:
    shape = (48,) * n_axes
    return fft.irfftn(detail_filter(shape, (0.5,) * n_axes, wavelength), shape)[None] ** 2


@functools.cache
def _white_power(n_axes: int, wavelength: float) -> float:
    """The integral of the squared profile over the disc or ball of frequencies."""
    cycles = (np.arange(1000) + 0.5) / 2000
    shells = np.pi * (2 * cycles) ** (n_axes - 1) / 2000
    return float(shells @ detail_profile(cycles, wavelength) ** 2)
