"""From pixels to planes that do not depend on the exposure, for images that are read in parts."""

import math
from typing import Literal, NamedTuple

import numpy as np

from skriesz._input.batches import not_finite
from skriesz._input.colours import luminance
from skriesz._input.samples import Sample

Mixing = Literal["luminance", "joint", "channels"]
"""Luminance alone; with two opponent colours; or the mean of some channels, and each of them."""

# Enough pixels to measure a mean and a deviation.
_ENOUGH_PIXELS = 2**18
_TAIL = 0.001
# With which a colour image is about as strong as a standardised one.
_UNITS_OF_BRIGHTNESS = 4
# From red, green and blue to red − green and yellow − blue.
_OPPONENTS = np.array([[1, -1, 0], [0.5, 0.5, -1]])


class Exposure(NamedTuple):
    """The mean and the deviation of each channel, or of the luminance alone."""

    means: np.ndarray
    deviations: np.ndarray


def typical_pixels(sample: Sample) -> np.ndarray:
    """Pixels from all over the region, of shape (n, n_channels)."""
    step = math.ceil((sample.area / _ENOUGH_PIXELS) ** (1 / len(sample.shape)))
    # An even step would meet a sensor's or JPEG's pattern always at the same phase.
    some = sample.part((slice(None, None, step | 1),) * len(sample.shape))
    some = some if some.area else sample
    pixels = some.pixels if some.inside is None else some.pixels[some.inside]
    pixels = pixels.reshape(-1, pixels.shape[-1]).astype(float)
    if not np.isfinite(pixels).all():
        raise not_finite(sample.name)
    return pixels


def measure_exposure(pixels: np.ndarray, mixing: Mixing) -> Exposure:
    """The exposure of `typical_pixels`.

    The lowest and the highest values do not count, since they are often hot pixels, a frame, an
    empty background or the corners of a turned image.
    """
    moments = []
    for values in pixels.T if mixing == "channels" else [luminance(pixels)]:
        cut = int(_TAIL * (len(values) - 1))
        low, high = np.sort(values)[[cut, -1 - cut]]
        between = values[(values > low) & (values < high)]
        values = between if len(between) and np.ptp(between) else values
        moments.append((values.mean(), values.std() if np.ptp(values) else abs(values[0]) or 1))
    return Exposure(*np.transpose(moments))


def as_planes(pixels: np.ndarray, mixing: Mixing, exposure: Exposure) -> np.ndarray:
    """From (*grid, n_channels) to float32 (n_planes, *grid). The first plane is the main one."""
    means, deviations = exposure
    planes = np.empty((count_planes(pixels.shape[-1], mixing), *pixels.shape[:-1]), np.float32)
    if mixing == "channels":
        for channel, plane in enumerate(planes[1:]):
            plane[...] = (pixels[..., channel] - means[channel]) / deviations[channel]
        planes[0] = planes[1:].mean(axis=0)
        return planes
    # Colour has a true black, so its unit can be the brightness, which depends less on the content.
    unit = (
        np.hypot(means[0], deviations[0]) / _UNITS_OF_BRIGHTNESS
        if mixing == "joint"
        else deviations[0]
    )
    planes[0] = (luminance(pixels) - means[0]) / unit
    if mixing == "joint":
        # Colours are not centred, so that they mean the same in every image.
        planes[1:] = np.tensordot(_OPPONENTS / unit, pixels, (1, -1))
    return planes


def count_planes(n_channels: int, mixing: Mixing) -> int:
    return {"luminance": 1, "joint": 3, "channels": n_channels + 1}[mixing]
