"""Training images that show one class each, cut up and pasted side by side.

Apart, they show no border, and standardising takes from each the brightness and the contrast that
it has beside the others. A segmenter would then know none of them in an image of several.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from skriesz._input.colours import full_scale, luminance
from skriesz._input.padding import is_padding
from skriesz._input.samples import Sample, Sizes, as_input
from skriesz._utils.groups import ranks_in_group
from skriesz.riesz._dense_tiles import Tiler, Workers
from skriesz.segmentation._labels import load_whole
from skriesz.segmentation._outlines import Outline

# By the number of axes: a piece's side in pixels of the resolution, and the fewest along an axis.
_SIDES, _FEWEST = {2: 96, 3: 32}, {2: 5, 3: 3}
_PIECES_A_CLASS, _MOST_COLLAGES = 4, 8
# Of its region, the share that an image's one class must cover.
_LEAST_COVER = 0.9


class _Piece(NamedTuple):
    pixels: np.ndarray
    inside: np.ndarray
    dtype: np.dtype
    """That of its image."""


def are_swatches(outlines: list[Outline]) -> bool:
    """Whether each image is filled by one class, and they have several."""
    classes = []
    for outline in outlines:
        labelled = outline.labelled
        if labelled is None or labelled.weights.sum() < _LEAST_COVER * outline.area:
            return False
        if (labelled.labels != labelled.labels[0]).any():
            return False
        classes.append(labelled.labels[0])
    return len(set(classes)) > 1


def make_collages(
    entries: list[Any], outlines: list[Outline], tiler: Tiler, workers: Workers
) -> tuple[list[Any], list[np.ndarray]]:
    """Entries and their label images, at the finest spacing that the swatches have."""
    labels = np.array([outline.labelled.labels[0] for outline in outlines if outline.labelled])
    spacing = tuple(np.min([outline.spacing for outline in outlines], axis=0).tolist())
    extents = [np.multiply([s.stop - s.start for s in o.box], o.spacing) for o in outlines]
    extent = np.minimum(np.median(extents, axis=0), _SIDES[len(spacing)])
    shape = tuple(np.rint(extent / spacing).clip(1).astype(int).tolist())

    layouts = _layouts(labels, len(shape))
    counts = np.bincount(layouts.ravel(), minlength=len(entries)).tolist()
    found = workers.over_images(partial(_cut, tiler, shape, spacing), entries, outlines, counts)
    pieces = _on_one_scale(found, tiler)
    turns = ranks_in_group(layouts.ravel()).reshape(layouts.shape)

    unit = tiler.preparation.resolution
    sizes = None if unit is None else tuple(unit * size for size in spacing)
    collages, label_images = [], []
    for layout, turn in zip(layouts, turns, strict=True):
        own = [pieces[image][k] for image, k in zip(layout.flat, turn.flat, strict=True)]
        pixels = _pasted([piece.pixels for piece in own], layout.shape)
        inside = _pasted([piece.inside for piece in own], layout.shape)
        collages.append(Sample("", pixels, inside, sizes, inside))
        label_images.append(np.kron(labels[layout], np.ones(shape, labels.dtype)))
    return as_input(collages, tiler.preparation.reading.channel_axis), label_images


def _layouts(labels: np.ndarray, n_axes: int) -> np.ndarray:
    """For each collage, a grid of image numbers. The classes, and their images, take turns."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    side = max(_FEWEST[n_axes], math.ceil((_PIECES_A_CLASS * len(members)) ** (1 / n_axes)))
    count = min(math.ceil(len(labels) / side**n_axes), _MOST_COLLAGES)
    random = np.random.RandomState(0)
    members = [random.permutation(images) for images in members]
    turns, codes = np.divmod(np.arange(count * side**n_axes), len(members))
    images = [members[k][turn % len(members[k])] for turn, k in zip(turns, codes, strict=True)]
    shuffled = [random.permutation(part) for part in np.reshape(images, (count, -1))]
    return np.reshape(shuffled, (count, *[side] * n_axes))


def _cut(
    tiler: Tiler,
    shape: tuple[int, ...],
    spacing: Sizes,
    workers: Workers,
    index: int,
    entry: Any,
    outline: Outline,
    count: int,
) -> list[_Piece]:
    """So many pieces of one image, around points of its class."""
    if not count:
        return []
    assert outline.labelled is not None
    sample = load_whole(entry, index, tiler.preparation.reading)
    inside = np.ones(sample.shape, bool) if sample.inside is None else sample.inside
    if (padding := tiler.tiles(sample)[0].padding) is not None:
        rest = inside & ~is_padding(sample.pixels, padding, tiler.settings["blank_width"])
        inside = rest if rest.any() else inside
    zoom = np.divide(outline.spacing, spacing)
    lengths, points = np.ceil(shape / zoom).astype(int), outline.labelled.points
    lowest, ends = np.transpose([(span.start, span.stop) for span in outline.box])
    middles = points[np.random.RandomState(index).randint(len(points), size=count)]
    pieces = []
    for start in np.maximum(np.minimum(middles - lengths // 2, ends - lengths), lowest):
        box = tuple(map(slice, start, start + lengths, strict=True))
        pixels = np.where(inside[box][..., None], sample.pixels[box], 0).astype(float)
        pixels = luminance(pixels)[..., None] if tiler.mixing == "luminance" else pixels
        pieces.append(_Piece(*_resized(pixels, inside[box], zoom, shape), sample.pixels.dtype))
    return pieces


def _resized(
    pixels: np.ndarray, inside: np.ndarray, zoom: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Enlarged to the common spacing; then cut to the shape, or padded to it with outside."""
    if zoom.max() > 1.01:
        pixels = ndimage.zoom(pixels, (*zoom, 1), mode="reflect", grid_mode=True)
        inside = ndimage.zoom(inside, zoom, order=0, mode="reflect", grid_mode=True)
    box = tuple(map(slice, shape))
    widths = [(0, n - had) for n, had in zip(shape, inside[box].shape, strict=True)]
    return np.pad(pixels[box], [*widths, (0, 0)]), np.pad(inside[box], widths)


def _on_one_scale(images: list[list[_Piece]], tiler: Tiler) -> list[list[_Piece]]:
    """Files of 8 and 16 bits, or of floats, show the same brightness by different numbers."""
    tops: dict[np.dtype, float] = {}
    for piece in (piece for pieces in images for piece in pieces):
        tops[piece.dtype] = max(tops.get(piece.dtype, 0), float(np.abs(piece.pixels).max()))
    if len(tops) == 1 or tiler.exposure is not None:
        return images
    scales = {dtype: full_scale(top) if top <= 65535 else top for dtype, top in tops.items()}
    return [[p._replace(pixels=p.pixels / scales[p.dtype]) for p in pieces] for pieces in images]


def _pasted(parts: list[np.ndarray], grid: tuple[int, ...]) -> np.ndarray:
    """Arrays of one shape side by side, row by row."""
    for axis in reversed(range(len(grid))):
        runs = (parts[first : first + grid[axis]] for first in range(0, len(parts), grid[axis]))
        parts = [np.concatenate(run, axis) for run in runs]
    return parts[0]
