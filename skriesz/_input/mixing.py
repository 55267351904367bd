"""How the channels of images are used, as a first look at the training images decides."""

from typing import NamedTuple

import numpy as np

from skriesz._input.colours import is_grey
from skriesz._input.exposure import Exposure, Mixing, measure_exposure, typical_pixels
from skriesz._input.samples import Sample
from skriesz._utils.warn import warn

# Three channels whose deviations differ by more than this factor are not red, green and blue.
_WIDEST_COLOURS = 8


class Colours(NamedTuple):
    """What one image says of colour and exposure."""

    name: str
    is_grey: bool | None
    """None for a blank image, which says nothing of colour."""
    luminance: Exposure
    channels: Exposure


def colours_of(sample: Sample) -> Colours:
    pixels = typical_pixels(sample)
    luminance = measure_exposure(pixels, "luminance")
    channels = measure_exposure(pixels, "channels") if pixels.shape[1] > 1 else luminance
    return Colours(sample.name, is_grey(pixels) if np.ptp(pixels) else None, luminance, channels)


def choose_mixing(color: str, images: list[Colours]) -> tuple[Mixing, int | None]:
    """How the channels are used, and how many the images must then have."""
    coloured = [image for image in images if image.is_grey is False]
    if color == "luminance" or not coloured:
        return "luminance", None
    grey = [image for image in images if image.is_grey]
    if color == "auto" and grey:
        warn(
            f"{grey[0].name} is grey and {coloured[0].name} is not, so only luminance is used. "
            'Leave the grey images out, or set color="luminance".'
        )
        return "luminance", None
    deviations = coloured[0].channels.deviations
    is_colour = len(deviations) == 3 and color != "channels"
    if color == "auto":
        is_colour &= deviations.max() <= _WIDEST_COLOURS * deviations.min()
    return "joint" if is_colour else "channels", len(deviations)


def common_exposure(images: list[Colours], mixing: Mixing) -> np.ndarray:
    """The means and deviations by which all images are scaled alike."""
    own = [image.channels if mixing == "channels" else image.luminance for image in images]
    return np.median(
        [exposure for exposure in own if np.shape(exposure) == np.shape(own[0])], axis=0
    )
