"""The features of chosen points of the training images."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.samples import is_lazy
from skriesz._utils.cells import Box
from skriesz._utils.lattices import Lattice, table_at
from skriesz.riesz._dense_tiles import Tile, Tiler, Workers
from skriesz.segmentation._labels import load_whole

Extend = Callable[[list[Lattice]], list[Lattice]]
"""From a tile's dense features to the lattices that a table is read from."""


class Points(NamedTuple):
    """Places in the images, in pixels, and their classes."""

    images: np.ndarray
    positions: np.ndarray
    codes: np.ndarray

    def take(self, rows: np.ndarray) -> Points:
        return Points(*(column[rows] for column in self))


def joined(parts: list[Points]) -> Points:
    return Points(*map(np.concatenate, zip(*parts, strict=True)))


class PointReader:
    """Filters the tiles that hold points, anew for each table, so that no image stays in memory.

    Only the features of a lone tile are kept, which makes a fit to one image quick.
    """

    def __init__(self, entries: list[Any], tiler: Tiler, workers: Workers) -> None:
        self.entries, self.tiler, self.workers = entries, tiler, workers
        self._lone = None
        if len(entries) == 1 and not is_lazy(entries[0]):
            tiles = tiler.tiles(load_whole(entries[0], 0, tiler.preparation.reading))
            self._lone = (tiles[0], tiler.lattices(tiles[0])) if len(tiles) == 1 else None

    def table(self, points: Points, extend: Extend = list) -> np.ndarray:
        """A row for each point; of NaN for one outside its image's region."""
        if self._lone:
            tile, lattices = self._lone
            return _read(tile, extend(lattices), points.positions)
        members = [np.flatnonzero(points.images == image) for image in range(len(self.entries))]
        work, positions = (
            partial(_image_rows, self.tiler, extend),
            [points.positions[m] for m in members],
        )
        found = self.workers.over_images(work, self.entries, positions)
        width = next(table.shape[1] for parts in found for _, table in parts)
        whole = np.full((len(points.images), width), np.nan, np.float32)
        for rows, parts in zip(members, found, strict=True):
            for own, table in parts:
                whole[rows[own]] = table
        return whole


def is_in(positions: np.ndarray, box: Box) -> np.ndarray:
    starts, stops = np.transpose([(span.start, span.stop) for span in box])
    return ((positions >= starts) & (positions < stops)).all(axis=1)


def _image_rows(
    tiler: Tiler, extend: Extend, workers: Workers, index: int, entry: Any, positions: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each tile that holds some of the positions: which ones, and their features."""
    if not len(positions):
        return []
    tiles = tiler.tiles(load_whole(entry, index, tiler.preparation.reading))
    rows = [np.flatnonzero(is_in(positions, tile.core)) for tile in tiles]
    tasks = [(tile, positions[own]) for tile, own in zip(tiles, rows, strict=True) if len(own)]
    tables = workers.over_tiles(partial(_tile_table, tiler, extend), tasks)
    return list(zip(filter(len, rows), tables, strict=True))


def _tile_table(tiler: Tiler, extend: Extend, task: tuple[Tile, np.ndarray]) -> np.ndarray:
    tile, positions = task
    return _read(tile, extend(tiler.lattices(tile)), positions)


def _read(tile: Tile, lattices: list[Lattice], positions: np.ndarray) -> np.ndarray:
    positions = positions - tile.origin
    table = table_at(lattices, positions)
    if tile.sample.inside is not None:
        pixels = np.clip(positions.astype(int), 0, np.subtract(tile.sample.shape, 1))
        is_inside = tile.sample.inside[*pixels.T] & is_in(positions, tile.own)
        table[~is_inside] = np.nan
    return table
