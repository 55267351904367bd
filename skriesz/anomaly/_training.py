"""Learning good surfaces, and how high they score when they are held out.

The images are gone through twice, and only a bounded share of each is kept: points, to fit the
Gaussians; and the distances' maxima in cells, to put the cues on one scale. A small set's cues
are kept too, so that it is filtered only once.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.samples import load_sample
from skriesz._utils.cells import block_maxima
from skriesz._utils.lattices import Lattice, centres, table_at
from skriesz._utils.settings import settings_of
from skriesz.anomaly._cues import Description, describe
from skriesz.anomaly._model import (
    Gaussians,
    find_kinds,
    fit_changes,
    fit_surfaces,
    kinds_at,
    nearest_kinds,
)
from skriesz.anomaly._odd_images import find_rare
from skriesz.anomaly._scoring import Scorer, area_of, own_points, tiles_of
from skriesz.anomaly._settings import Learning
from skriesz.riesz._dense_tiles import Tile, Tiler, Workers

# A kind is held out by whole images if no fold has more of it; or else by parts of images.
_MOST_IN_A_FOLD = 0.8
# Of all images' cues together.
_MOST_KEPT_BYTES = 2**24


class Learned(NamedTuple):
    """A scorer, and how the good images score without their own share of it."""

    scorer: Scorer
    peaks: np.ndarray
    areas: np.ndarray
    tail: float
    """The rise in score that makes a good place e times rarer."""
    rare: np.ndarray
    """The images that are mostly of a kind that few others show."""


class _Points(NamedTuple):
    """Some points of a tile."""

    tables: list[np.ndarray]
    parts: np.ndarray
    area: float
    """That of the tile, in pixels of the resolution."""
    sigmas: list[float]
    tolerances: list[np.ndarray | float]
    blur: np.ndarray
    description: Description | None
    """If there is room to keep it."""


class _Cells(NamedTuple):
    """An image's highest distances."""

    some: np.ndarray
    """For some cells, the kind in the middle, and then each cue's highest distance."""
    highest: np.ndarray
    """The same for all places of each kind in a tile."""
    area: float


@dataclass(frozen=True)
class _HeldOut(Scorer):
    """With Gaussians for each fold and kind, it scores a place by those that have not seen it."""

    is_widespread: np.ndarray
    index: int = 0

    def _kinds(self, tile: Tile, lattice: Lattice, surface: Lattice) -> np.ndarray:
        kinds, learning = super()._kinds(tile, lattice, surface), _learning(self.tiler)
        parts = _parts(tile, centres(lattice.box, lattice.steps), learning)
        folds = _folds(self.is_widespread[kinds], self.index, parts, learning)
        return folds * len(self.centres) + kinds


def learn(tiler: Tiler, entries: list[Any], workers: Workers) -> Learned:
    learning = _learning(tiler)
    n_rows, n_cells = (
        math.ceil(most / len(entries)) for most in (learning.most_rows, learning.most_cells)
    )
    draw = partial(_draw_points, tiler, n_rows, _MOST_KEPT_BYTES / len(entries))
    images = workers.over_images(draw, entries)
    scorer, held_out, rare = _fit_gaussians(tiler, images)

    kept = [[tile.description for tile in image] for image in images]
    del images
    found = workers.over_images(partial(_draw_cells, held_out, n_cells), entries, kept)
    cells = np.concatenate([image.some for image in found])
    locations, scales = _fit_scales(cells, len(scorer.centres), learning)
    scorer = replace(scorer, locations=locations, scales=scales)
    peaks = np.array([_scores(scorer, image.highest).max() for image in found], float)
    areas = np.array([image.area for image in found])
    return Learned(scorer, peaks, areas, _tail(_scores(scorer, cells), learning), rare)


def _learning(tiler: Tiler) -> Learning:
    return settings_of(Learning, tiler.settings)


def _tiles(tiler: Tiler, index: int, entry: Any) -> list[Tile]:
    return tiles_of(tiler, load_sample(entry, index, tiler.preparation.reading))


def _parts(tile: Tile, places: np.ndarray, learning: Learning) -> np.ndarray:
    """Numbers the squares of a chessboard over the image, by their diagonal."""
    squares = np.floor((places + tile.origin) * tile.spacing / (3 * learning.cell_size))
    return squares.sum(axis=-1).astype(int)


def _folds(is_widespread: np.ndarray, images: Any, parts: np.ndarray, learning: Learning) -> Any:
    return (images + np.where(is_widespread, 0, parts)) % learning.n_folds


def _some(count: int, most: int, seed: int) -> np.ndarray:
    """Indices at random, since a regular choice could keep in step with a weave."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.RandomState(seed).permutation(count)[:most])


def _draw_points(
    tiler: Tiler, most: int, n_bytes: float, workers: Workers, index: int, entry: Any
) -> list[_Points]:
    tiles = _tiles(tiler, index, entry)
    area = area_of(tiles)
    return list(
        workers.over_tiles(partial(_points, tiler, most / area, n_bytes / area, index), tiles)
    )


def _points(tiler: Tiler, density: float, bytes_a_pixel: float, seed: int, tile: Tile) -> _Points:
    description, area = describe(tiler, tile), area_of([tile])
    points = description.points
    box, is_inside = own_points(tile, points)
    places = centres(points.box, points.steps)[box][is_inside]
    places = places[_some(len(places), math.ceil(density * area), seed)]
    lattices = [cue.lattice for cue in description.cues]
    # Between a cue's own points its values would be averaged, and so vary too little.
    nearest = [(np.floor(places / a.steps) + 0.5) * a.steps - 0.5 for a in lattices]
    return _Points(
        [np.array(table_at([a], at)) for a, at in zip(lattices, nearest, strict=True)],
        _parts(tile, places, _learning(tiler)),
        area,
        [cue.width for cue in description.cues],
        [cue.tolerance for cue in description.cues],
        description.blur,
        description if description.n_bytes <= bytes_a_pixel * area else None,
    )


def _fit_gaussians(
    tiler: Tiler, images: list[list[_Points]]
) -> tuple[Scorer, _HeldOut, np.ndarray]:
    """Of all points, and of all but each fold's. The scorers have no scales yet."""
    learning, n_axes = _learning(tiler), tiler.preparation.reading.spatial_dims
    tiles = [tile for image in images for tile in image]
    *changes, surfaces = map(np.concatenate, zip(*(tile.tables for tile in tiles), strict=True))
    indices = np.repeat(range(len(images)), [sum(len(t.parts) for t in image) for image in images])
    area = sum(tile.area for tile in tiles)
    # A kind needs more than the place that its description is taken from.
    most = min(learning.most_kinds, int(area / (2 * tiles[0].sigmas[-1]) ** n_axes))
    kind_centres = find_kinds(surfaces, most, learning.kind_radius)
    kinds, n_kinds = nearest_kinds(surfaces, kind_centres), len(kind_centres)

    rows_a_place = [max(len(kinds) / area * (2 * s) ** n_axes, 1) for s in tiles[0].sigmas]
    *tolerances, surface_tolerance = tiles[0].tolerances
    blur = learning.blur_tolerance * tiles[0].blur

    def fitted(is_used: np.ndarray) -> list[Gaussians]:
        # One tiny image lies in a single fold, and nothing can be held out.
        is_used = is_used if is_used.any() else ~is_used
        members = [np.flatnonzero(is_used & (kinds == kind)) for kind in range(n_kinds)]
        gaussians = [
            fit_changes(rows, members, learning.prior_places * count, tolerance)
            for rows, count, tolerance in zip(changes, rows_a_place, tolerances, strict=False)
        ]
        return [*gaussians, fit_surfaces(surfaces, members, kind_centres, blur, surface_tolerance)]

    counts = np.zeros((n_kinds, learning.n_folds))
    np.add.at(counts, (kinds, indices % learning.n_folds), 1)
    is_widespread = counts.max(axis=1) <= _MOST_IN_A_FOLD * counts.sum(axis=1)
    parts = np.concatenate([tile.parts for tile in tiles])
    folds = _folds(is_widespread[kinds], indices, parts, learning)
    by_cue = zip(*(fitted(folds != fold) for fold in range(learning.n_folds)), strict=True)
    stacked = [Gaussians(*map(np.concatenate, zip(*each, strict=True))) for each in by_cue]
    unknown = np.empty(0)
    return (
        Scorer(tiler, kind_centres, fitted(np.ones(len(kinds), bool)), unknown, unknown),
        _HeldOut(tiler, kind_centres, stacked, unknown, unknown, is_widespread),
        find_rare(kinds, indices),
    )


def _points_in_a_cell(tiler: Tiler, tile: Tile) -> list[int]:
    """Along each axis."""
    distances = np.multiply(tiler.steps(tile.spacing), tile.spacing)
    return [max(round(_learning(tiler).cell_size / distance), 1) for distance in distances]


def _draw_cells(
    held_out: _HeldOut,
    most: int,
    workers: Workers,
    index: int,
    entry: Any,
    kept: list[Description | None],
) -> _Cells:
    tiles = _tiles(held_out.tiler, index, entry)
    work = partial(_cells, replace(held_out, index=index))
    found = workers.over_tiles(work, list(zip(tiles, kept, strict=True)))
    cells, highest = map(np.concatenate, zip(*found, strict=True))
    return _Cells(cells[_some(len(cells), most, index)], highest, area_of(tiles))


def _cells(
    held_out: _HeldOut, task: tuple[Tile, Description | None]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `_Cells` for all of a tile's cells, and for its kinds."""
    tile, description = task[0], task[1] or describe(held_out.tiler, task[0])
    points = description.points
    box, is_inside = own_points(tile, points)
    distances = np.array(
        [
            lattice.holding(values).over(points.box, points.steps)[box][..., 0]
            for lattice, values, _ in held_out.distances(tile, description)
        ]
    )
    distances[:, ~is_inside] = -np.inf
    kinds = kinds_at(points, description.surface, held_out.centres)[box]
    highest = [
        [
            kind,
            *distances.max(tuple(range(1, distances.ndim)), where=kinds == kind, initial=-np.inf),
        ]
        for kind in np.flatnonzero(np.bincount(kinds.ravel()))
    ]
    counts = _points_in_a_cell(held_out.tiler, tile)
    maxima = block_maxima(distances, [1, *counts]).reshape(len(distances), -1)
    middles = centres(tile.own, np.multiply(counts, points.steps).tolist())
    surfaces = table_at([description.surface], middles.reshape(-1, len(box)))
    cells = np.vstack([nearest_kinds(surfaces, held_out.centres), maxima], dtype=np.float32).T
    return cells[maxima[0] > -np.inf], np.array(highest)


def _fit_scales(cells: np.ndarray, n_kinds: int, learning: Learning) -> tuple[np.ndarray, ...]:
    """For each cue and kind, the distance that scores 0, and the rise that scores 1 more."""
    kinds, maxima = cells[:, 0], cells[:, 1:]
    common, each = np.quantile(maxima, learning.quantiles, axis=0), []
    for kind in range(n_kinds):
        own = maxima[kinds == kind]
        share = len(own) / (len(own) + learning.prior_cells)
        quantiles = np.quantile(own, learning.quantiles, axis=0) if len(own) else common
        each.append(share * quantiles + (1 - share) * common)
    low, high = np.stack(each, axis=-1, dtype=np.float32)
    scales = np.maximum(high - low, learning.least_scale)
    low = np.maximum(low, learning.least_location)
    low[-1], scales[-1] = np.maximum(low[-1], 0), learning.surface_scale
    return low, scales


def _scores(scorer: Scorer, cells: np.ndarray) -> np.ndarray:
    """Each cell's highest."""
    kinds = cells[:, 0].astype(int)
    return np.max((cells[:, 1:].T - scorer.locations[:, kinds]) / scorer.scales[:, kinds], axis=0)


def _tail(maxima: np.ndarray, learning: Learning) -> float:
    """The mean by which the highest cells pass a high score, as for an exponential tail."""
    highest = np.sort(maxima)[-max(len(maxima) // 20, 16) :]
    total = np.sum(highest - highest[0]) + learning.prior_highest_cells * learning.usual_tail
    return float(total / (len(highest) - 1 + learning.prior_highest_cells))
