"""The changes of pixel values that views make. None depends on a random state."""

import math
import zlib

import numpy as np
from scipy import linalg

from skriesz._input.colours import full_scale, is_grey
from skriesz._input.samples import Sample

# The most by which a channel's gain, and the exponent that stands for its stain, are off.
_GAIN, _STAIN = 0.1, 0.2
# Beyond this product of curvature and deviations a tone curve is flat, so no outlier explodes.
_MOST_BEND = 1.0


def tinted(sample: Sample, number: int, *, stains: bool) -> np.ndarray:
    """The pixels under one of many other white balances. A grey image stays grey."""
    values = sample.some_values()
    if is_grey(values):
        return sample.pixels
    pixels = _as_floats(sample)
    gains, powers = _random(values, number).uniform(-1, 1, (2, values.shape[1]))
    top = np.abs(values).max()
    if stains:  # More of a stain raises the share of light that passes it to a higher power.
        exponents = _for_channels(1 + _STAIN * powers, pixels)
        pixels = np.copysign(np.abs(pixels / float(top)) ** exponents, pixels) * float(top)
    pixels *= _for_channels(1 + _GAIN * gains, pixels)
    return np.minimum(pixels, full_scale(top), out=pixels)


def with_noise_and_bend(
    sample: Sample, noise: float, bend: float, *, keeps_mean: bool
) -> np.ndarray:
    """The pixels through a tone curve, and with white noise; see `View`."""
    pixels, values = _as_floats(sample), sample.some_values()
    channels = np.array(values.T, float, order="C")
    means = channels.mean(axis=1)
    channels -= means[:, None]
    # Unlike NumPy's norm, SciPy's squares nothing that could overflow.
    deviation = linalg.norm(channels.ravel(), check_finite=False) / math.sqrt(channels.size)
    if not deviation:
        return pixels
    mean = _for_channels(means, pixels)
    pixels -= mean
    if bend:
        rate = bend / deviation
        pixels *= rate
        np.expm1(np.clip(pixels, -_MOST_BEND, _MOST_BEND, out=pixels), out=pixels)
        pixels /= rate
    if noise:
        grains = _random(values).standard_normal((*sample.shape, 1), np.float32)
        grains = grains.astype(pixels.dtype, copy=False)
        grains *= noise * deviation
        pixels += grains.repeat(pixels.shape[-1], axis=-1)
    if keeps_mean:
        pixels += mean
    return pixels


def _as_floats(sample: Sample) -> np.ndarray:
    return sample.pixels.astype(np.result_type(sample.pixels.dtype, np.float32), order="C")


def _for_channels(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Repeated for a whole row of pixels, since NumPy is slow along a short last axis."""
    return np.tile(values.astype(pixels.dtype), (pixels.shape[-2], 1))


def _random(values: np.ndarray, number: int = 0) -> np.random.Generator:
    """Seeded by the pattern itself, it depends on no other image, gain or offset."""
    first = values[:4096, 0]
    return np.random.default_rng(zlib.crc32((first[1:] > first[:-1]).tobytes(), number))
