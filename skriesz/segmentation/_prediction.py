"""From an image to the classes of its pixels, tile by tile."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context

from skriesz._input.samples import Sample
from skriesz._utils.lattices import Lattice, centres, table_at
from skriesz._utils.limits import check_output_size
from skriesz.classifier._training import class_scores
from skriesz.riesz._dense_tiles import Tile, Tiler, Workers, slabs_of
from skriesz.segmentation._context import with_context
from skriesz.segmentation._discriminant import softmax
from skriesz.segmentation._labels import count_pairs, load_pair, load_whole

# A table of so many values stays in the cache on its way through the classifier.
_CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class Predictor:
    """What a worker needs of a fitted `TextureSegmenter`, which documents the fields."""

    tiler: Tiler
    classes: np.ndarray
    guess: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    classifier: Any
    offsets: np.ndarray

    def labels(self, workers: Workers, index: int, entry: Any) -> np.ndarray:
        return self._assembled(workers, self._load(entry, index), are_labels=True)

    def probabilities(self, workers: Workers, index: int, entry: Any) -> np.ndarray:
        return self._assembled(workers, self._load(entry, index), are_labels=False)

    def pairs(
        self, unlabeled: int | None, workers: Workers, index: int, entry: Any, labels: Any
    ) -> Counter[Any]:
        """As `count_pairs` gives them."""
        sample, truth = load_pair(entry, labels, index, self.tiler.preparation.reading)
        return count_pairs(truth, self._assembled(workers, sample, are_labels=True), unlabeled)

    def _load(self, entry: Any, index: int) -> Sample:
        return load_whole(entry, index, self.tiler.preparation.reading)

    def _assembled(self, workers: Workers, sample: Sample, *, are_labels: bool) -> np.ndarray:
        shape = sample.shape if are_labels else (*sample.shape, len(self.classes))
        dtype = self.classes.dtype if are_labels else np.float32
        check_output_size(shape, dtype, "Use predict for labels alone, or pass parts of the image.")
        out, tiles = np.zeros(shape, dtype), self.tiler.tiles(sample)
        results = workers.over_tiles(partial(_at_points, self), tiles)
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


def _at_points(predictor: Predictor, tile: Tile) -> Lattice:
    """The probabilities at the points that a tile's own pixels lie among; elsewhere they are 0."""
    tiler = predictor.tiler
    lattices = with_context(predictor.guess, tiler.features.poolings, tiler.lattices(tile))
    finest = lattices[0]
    is_needed = np.zeros(finest.grid, bool)
    is_needed[
        *[
            slice(max(span.start // step - 1, 0), span.stop // step + 2)
            for span, step in zip(tile.own, finest.steps, strict=True)
        ]
    ] = True
    rows = np.flatnonzero(is_needed)
    points = centres(finest.box, finest.steps).reshape(is_needed.size, -1)
    probabilities = np.zeros((len(points), len(predictor.classes)), np.float32)
    step = _CHUNK_VALUES // len(predictor.means)
    for first in range(0, len(rows), step):
        chunk = rows[first : first + step]
        table = table_at(lattices, points[chunk])
        table -= predictor.means
        table /= predictor.scales
        with config_context(assume_finite=True):
            scores = class_scores(predictor.classifier, table)
        probabilities[chunk] = softmax(scores + predictor.offsets)
    return Lattice(probabilities.reshape(*finest.grid, -1), finest.steps, finest.spacing)
