"""A first look at the training images: their grids, their colours and some labelled pixels."""

from typing import Any, NamedTuple

from skriesz._input.mixing import Colours, colours_of
from skriesz._input.padding import has_blanks
from skriesz._input.preparation import Preparation
from skriesz._input.samples import Sizes
from skriesz._utils.cells import Box, bounding_box
from skriesz.riesz._dense_tiles import Workers
from skriesz.segmentation._labels import Labelled, draw_labelled, load_pair, load_whole


class Outline(NamedTuple):
    """What planning needs to know of a training image."""

    name: str
    shape: tuple[int, ...]
    spacing: Sizes
    box: Box
    """Around its region."""
    area: int
    has_blanks: bool
    colours: Colours
    labelled: Labelled | None


def outline(
    preparation: Preparation,
    blank_width: int,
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
    box = tuple(slice(0, n) for n in sample.shape)
    return Outline(
        sample.name,
        sample.shape,
        preparation.relative_spacing(sample.spacing, sample.name),
        box if sample.inside is None else bounding_box(sample.inside, [0] * len(box)),
        sample.area,
        has_blanks(sample, blank_width),
        colours_of(sample),
        labelled,
    )
