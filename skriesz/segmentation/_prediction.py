"""From an image to the classes of its pixels, tile by tile."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.samples import Sample
from skriesz._utils.cells import Box, widened
from skriesz._utils.lattices import Lattice, centres, table_at
from skriesz._utils.limits import check_output_size
from skriesz._utils.settings import settings_of
from skriesz.classifier._texture_map import TextureMap
from skriesz.riesz._dense_tiles import Tile, Tiler, Workers, lacks_colour, slabs_of
from skriesz.segmentation._context import with_context
from skriesz.segmentation._discriminant import softmax
from skriesz.segmentation._labels import count_pairs, load_pair, load_whole
from skriesz.segmentation._levelling import Change, ClassShapes, Levelling, choose_change

# A table of so many values stays in the cache on its way through the classifier.
_CHUNK_VALUES = 2**20


class Prediction(NamedTuple):
    """The settings of prediction."""

    # The widths at which the first guess is pooled, in pixels of the resolution.
    context_poolings: tuple[float, ...] = (2.5, 6.0, 16.0, 40.0)
    # Between points that give a class at least this probability, it is interpolated.
    sure: float = 0.9


@dataclass(frozen=True)
class Predictor:
    """What a worker needs of a fitted `TextureSegmenter`, which documents the fields."""

    tiler: Tiler
    classes: np.ndarray
    guess: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    scores: Callable[[np.ndarray], np.ndarray]
    offsets: np.ndarray
    shapes: ClassShapes
    grey: Predictor | None

    def labels(self, workers: Workers, index: int, entry: Any) -> np.ndarray:
        return self.assembled(workers, self._load(entry, index), are_labels=True)

    def probabilities(self, workers: Workers, index: int, entry: Any) -> np.ndarray:
        return self.assembled(workers, self._load(entry, index), are_labels=False)

    def texture_map(self, workers: Workers, index: int, entry: Any) -> TextureMap:
        sample = self._load(entry, index)
        probabilities = self.assembled(workers, sample, are_labels=False)
        labels = self.classes[np.ma.getdata(probabilities).argmax(axis=-1)]
        if sample.inside is not None:
            labels = np.ma.masked_array(labels, ~sample.inside)
        pixel = (1,) * labels.ndim
        grid = pixel, pixel, sample.shape, sample.source, sample.inside
        return TextureMap(labels, probabilities, self.classes, *grid)

    def pairs(
        self, unlabeled: int | None, workers: Workers, index: int, entry: Any, labels: Any
    ) -> Counter[Any]:
        """As `count_pairs` gives them."""
        sample, truth = load_pair(entry, labels, index, self.tiler.preparation.reading)
        return count_pairs(truth, self.assembled(workers, sample, are_labels=True), unlabeled)

    def _load(self, entry: Any, index: int) -> Sample:
        return load_whole(entry, index, self.tiler.preparation.reading)

    def _tile_results(self, workers: Workers, tiles: list[Tile]) -> Iterable[Lattice]:
        """All tiles are levelled alike, as the middle one is."""
        if len(tiles) == 1:
            return [result for result, _ in workers.over_tiles(self._first_result, tiles)]
        if not tiles or self.tiler.exposure is not None:
            return workers.over_tiles(partial(self._tile_result, None), tiles)
        middle = len(tiles) // 2
        [(result, change)] = Workers(workers.n_jobs).over_tiles(self._first_result, [tiles[middle]])
        others = tiles[:middle] + tiles[middle + 1 :]
        results = iter(workers.over_tiles(partial(self._tile_result, change), others))
        return chain(islice(results, middle), [result], results)

    def _first_result(self, tile: Tile) -> tuple[Lattice, Change | None]:
        lattices = self.tiler.lattices(tile)
        change = self._change(tile, lattices)
        return _at_points(self, tile, lattices, change), change

    def _tile_result(self, change: Change | None, tile: Tile) -> Lattice:
        return _at_points(self, tile, self.tiler.lattices(tile), change)

    def _change(self, tile: Tile, lattices: list[Lattice]) -> Change | None:
        if self.tiler.exposure is not None:
            return None
        wavelengths = self.tiler.features.wavelengths()
        is_own_value = wavelengths == 0
        # Of joint colours only luminance, the first, was centred.
        is_centred = is_own_value & ((is_own_value.cumsum() == 1) | (self.tiler.mixing != "joint"))
        settings = settings_of(Levelling, self.tiler.settings)
        return choose_change(lattices, tile.origin, self.shapes, wavelengths, is_centred, settings)

    def assembled(self, workers: Workers, sample: Sample, *, are_labels: bool) -> np.ndarray:
        if self.grey is not None and lacks_colour(sample):
            return self.grey.assembled(workers, sample, are_labels=are_labels)
        shape = sample.shape if are_labels else (*sample.shape, len(self.classes))
        dtype = self.classes.dtype if are_labels else np.float32
        check_output_size(shape, dtype, "Use predict for labels alone, or pass parts of the image.")
        out, tiles = np.zeros(shape, dtype), self.tiler.tiles(sample)
        results = self._tile_results(workers, tiles)
        for tile, lattice in zip(tiles, results, strict=True):
            part, (first, *others) = out[tile.core], tile.own
            for rows in slabs_of(part.shape):
                box = slice(first.start + rows.start, first.start + rows.stop), *others
                values = lattice.over(box, (1,) * len(box))
                part[rows] = self.classes[values.argmax(axis=-1)] if are_labels else values
        if sample.inside is None:
            return out
        outside = (
            ~sample.inside if are_labels else np.repeat(~sample.inside[..., None], shape[-1], -1)
        )
        out[outside] = 0
        return np.ma.masked_array(out, outside)


def _at_points(
    predictor: Predictor, tile: Tile, lattices: list[Lattice], change: Change | None
) -> Lattice:
    """The probabilities at the points that a tile's own pixels lie among.

    They are computed at twice the distance first, and then again wherever those leave a doubt.
    """
    settings = settings_of(Prediction, predictor.tiler.settings)
    if change is not None:
        change.apply(lattices, tile.origin)
    lattices = with_context(predictor.guess, settings.context_poolings, lattices)
    box, fine, spacing = lattices[0].box, lattices[0].steps, tile.spacing
    coarse = tuple(2 * step for step in fine)
    points = centres(box, coarse)
    values = np.zeros((*points.shape[:-1], len(predictor.classes)), np.float32)
    near = _around(tile.own, coarse)
    values[near] = _classified(predictor, lattices, points[near])

    values, near = Lattice(values, coarse, spacing).over(box, fine), _around(tile.own, fine)
    is_open = reduce(np.maximum, np.moveaxis(values[near], -1, 0)) < settings.sure
    values[near][is_open] = _classified(predictor, lattices, centres(box, fine)[near][is_open])
    return Lattice(values, fine, spacing)


def _around(box: Box, steps: tuple[int, ...]) -> Box:
    """The points of a lattice from which a box of pixels is interpolated."""
    pairs = zip(box, steps, strict=True)
    return widened(
        tuple(slice(s.start // step, s.stop // step) for s, step in pairs), [2] * len(box)
    )


def _classified(predictor: Predictor, lattices: list[Lattice], points: np.ndarray) -> np.ndarray:
    rows, step = points.reshape(-1, points.shape[-1]), _CHUNK_VALUES // len(predictor.means)
    out = np.empty((len(rows), len(predictor.classes)), np.float32)
    for first in range(0, len(rows), step):
        table = table_at(lattices, rows[first : first + step])
        table -= predictor.means
        table /= predictor.scales
        out[first : first + step] = softmax(predictor.scores(table) + predictor.offsets)
    return out.reshape(*points.shape[:-1], out.shape[1])
