"""The contrast by which features are divided.

An image's deviation grows with its size, as it takes in slower and slower variation. The root
mean square of its gradient does not, so that is its contrast.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._kernels.grids import weighted_power
from skriesz._spectra.coverage import Coverage, Envelopes, radial_frequencies
from skriesz._utils.cache import memoize

# Of a standardised image. Below this there is only rounding noise, which must not be blown up.
_LEAST_CONTRAST = 1e-4
# In pixels of the resolution: how far into its surroundings a region's contrast is measured.
_SPREAD = 3.0


class Contrast(NamedTuple):
    """The settings of contrast."""

    # Whether contrast is the gradient's root mean square, or else the pixels' deviation.
    contrast_by_gradient: bool = True


def whole_contrasts(batch: Batch, spectra: np.ndarray) -> np.ndarray:
    """Each plane's contrast, from its spectrum. It is 1 for white noise of deviation 1."""
    flat = spectra.reshape(len(spectra), -1).view(np.float32)
    power = weighted_power(flat, _power_weights(batch.shape, batch.spacing))
    return _from_power(power, len(batch.shape))


def region_contrasts(gradients: np.ndarray, coverage: Coverage, pooling: np.ndarray) -> np.ndarray:
    """The same within regions, from the responses to `gradient_profile` at each point."""
    n_axes, squares = len(coverage.grid), np.square(gradients)
    if coverage.is_corrected:
        squares /= coverage.support(Envelopes(_gradient_envelope, (n_axes,)), 4)[:, 0]
    # Dividing by a noisy contrast would raise a small region's features, so it is taken from more
    # pixels than they are.
    if coverage.has_surroundings:
        weights = coverage.widened(pooling, _SPREAD)
    else:
        weights = np.sqrt(pooling)
        weights /= weights.sum(axis=1, keepdims=True)
    return _from_power(np.sum(squares * weights, axis=1), n_axes)


def _from_power(power: np.ndarray, n_axes: int) -> np.ndarray:
    return np.maximum(np.sqrt(power / _white_power(n_axes)), _LEAST_CONTRAST)


def gradient_profile(cycles: np.ndarray) -> np.ndarray:
    """Proportional to frequency, but peaking at a wavelength of 4 and ending at one of 2."""
    return np.sin(2 * np.pi * np.minimum(cycles, 0.5))


@memoize
def gradient_filter(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """The profile on a half spectrum."""
    gradient = gradient_profile(radial_frequencies(shape, spacing))
    for axis, length in enumerate(shape):
        if length % 2 == 0:  # The Nyquist frequency is left out, as in all filters.
            np.moveaxis(gradient, axis, 0)[length // 2] = 0
    return gradient


@memoize
def _power_weights(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """Past the first column, a half spectrum's values stand for their conjugates too."""
    weights = gradient_filter(shape, spacing) ** 2
    weights[..., 1:] *= 2
    return weights.ravel()


def _gradient_envelope(n_axes: int) -> np.ndarray:
    shape = (48,) * n_axes
    return fft.irfftn(gradient_filter(shape, (0.5,) * n_axes), shape)[None] ** 2


@functools.cache
def _white_power(n_axes: int) -> float:
    """The integral of the squared profile over the disc or ball of frequencies."""
    cycles = (np.arange(1000) + 0.5) / 2000
    return float(
        np.sum(gradient_profile(cycles) ** 2 * (2 * cycles) ** (n_axes - 1)) * np.pi / 2000
    )
