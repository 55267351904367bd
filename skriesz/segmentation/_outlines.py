"""A first look at the training images: their grids, their colours and some labelled pixels."""

from typing import Any, NamedTuple

import numpy as np

from skriesz._input.exposure import Exposure, Mixing, is_grey, measure_exposure, typical_pixels
from skriesz._input.padding import has_blanks
from skriesz._input.preparation import Preparation
from skriesz._input.samples import Sizes
from skriesz._utils.cells import Box, bounding_box
from skriesz._utils.warn import warn
from skriesz.riesz._dense_tiles import Workers
from skriesz.segmentation._labels import Labelled, draw_labelled, load_pair, load_whole

# Three channels whose deviations differ by more than this factor are not red, green and blue.
_WIDEST_COLOURS = 8


class Outline(NamedTuple):
    """What planning needs to know of a training image."""

    name: str
    shape: tuple[int, ...]
    spacing: Sizes
    box: Box
    """Around its region."""
    area: int
    is_grey: bool | None
    """None for a blank image, which says nothing of colour."""
    has_blanks: bool
    luminance: Exposure
    channels: Exposure
    labelled: Labelled | None


def outline(
    preparation: Preparation,
    unlabeled: int | None,
    most: int,
    workers: Workers,
    index: int,
    entry: Any,
    *labels: Any,
) -> Outline:
    """With `labels`, about `most` pixels of each class are drawn from them."""
    if labels:
        sample, values = load_pair(entry, labels[0], index, preparation.reading)
        labelled = draw_labelled(values, unlabeled, most, sample.name)
    else:
        sample, labelled = load_whole(entry, index, preparation.reading), None
    pixels, box = typical_pixels(sample), tuple(slice(0, n) for n in sample.shape)
    return Outline(
        sample.name,
        sample.shape,
        preparation.relative_spacing(sample.spacing, sample.name),
        box if sample.inside is None else bounding_box(sample.inside, [0] * len(box)),
        sample.area,
        is_grey(pixels) if np.ptp(pixels) else None,
        has_blanks(sample),
        measure_exposure(pixels, "luminance"),
        measure_exposure(pixels, "channels"),
        labelled,
    )


def choose_mixing(color: str, outlines: list[Outline]) -> tuple[Mixing, int | None]:
    """How the channels are used, and how many the images must then have."""
    coloured = [outline for outline in outlines if outline.is_grey is False]
    if color == "luminance" or not coloured:
        return "luminance", None
    grey = [outline for outline in outlines if outline.is_grey]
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


def common_exposure(outlines: list[Outline], mixing: Mixing) -> np.ndarray:
    """The means and deviations by which all images are scaled alike."""
    own = [outline.channels if mixing == "channels" else outline.luminance for outline in outlines]
    return np.median(
        [exposure for exposure in own if np.shape(exposure) == np.shape(own[0])], axis=0
    )
