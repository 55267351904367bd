"""From an image to a score at each of its points, tile by tile."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from skriesz._input.exposure import Exposure, measure_exposure, typical_pixels
from skriesz._input.padding import is_padding, padding_value
from skriesz._input.samples import Sample
from skriesz._utils.cells import Box, block_maxima
from skriesz._utils.lattices import Lattice
from skriesz._utils.settings import Settings, settings_of
from skriesz.anomaly._cues import Description, describe
from skriesz.anomaly._model import Gaussians, kinds_at, log_distances
from skriesz.anomaly._settings import Scoring
from skriesz.riesz._dense_tiles import Tile, Tiler, Workers


def without_padding(sample: Sample, settings: Settings) -> Sample:
    """Mask the corners that turning an image leaves. A blank along one side may be a defect."""
    width = settings["blank_width"]
    value = padding_value(sample, width, may_be_one_sided=False)
    if sample.inside is not None or value is None:
        return sample
    is_outside = is_padding(sample.pixels, value, width)
    is_padded = 0 < is_outside.mean() <= settings["most_padding"]
    return sample._replace(inside=~is_outside) if is_padded else sample


def tiles_of(tiler: Tiler, sample: Sample, window: float | None = None) -> list[Tile]:
    """Those of a sample, or of all its slices."""
    parts = (without_padding(part, tiler.settings) for part in sample.slices())
    return [tile for part in parts for tile in _tiles(tiler, part, window)]


def _tiles(tiler: Tiler, sample: Sample, window: float | None) -> list[Tile]:
    """A much larger image than `window` is seen through overlapping tiles of that side."""
    spacing = tiler.preparation.relative_spacing(sample.spacing, sample.name)
    scoring = settings_of(Scoring, tiler.settings)
    if window and sample.area * math.prod(spacing) > scoring.larger_ratio * window ** len(spacing):
        n_points = (window / tiler.settings["point_distance"]) ** len(spacing)
        small = {
            "tile_margin": window * scoring.window_margin,
            "tile_values": n_points * len(tiler.features.wavelengths()),
        }
        tiler = replace(tiler, settings=tiler.settings | small)
    if tiler.exposure is not None:
        return tiler.tiles(sample)
    pixels = typical_pixels(sample)
    exposure = measure_exposure(pixels[:: len(pixels) // scoring.exposure_pixels | 1], tiler.mixing)
    if tiler.mixing == "joint":
        # Luminance keeps its level, so that the colours can be taken as shares of it.
        exposure = Exposure(np.zeros(1), np.hypot(*exposure))
    return replace(tiler, exposure=exposure).tiles(sample)


def area_of(tiles: list[Tile]) -> float:
    """In pixels of the resolution."""
    return sum(tile.sample.part(tile.own).area * math.prod(tile.spacing) for tile in tiles)


def own_points(tile: Tile, points: Lattice) -> tuple[Box, np.ndarray]:
    """The box of the points in a tile's own part, and which of those hold some of the region."""
    pairs = zip(tile.own, points.steps, strict=True)
    box = tuple(slice(span.start // step, -(-span.stop // step)) for span, step in pairs)
    if tile.sample.inside is None:
        return box, np.ones(points.values[box].shape[:-1], bool)
    return box, block_maxima(tile.sample.inside[tile.own], points.steps)


def highest(cues: list[Lattice], points: Lattice) -> np.ndarray:
    """The highest of some cues' scores at each of the points."""
    # From the coarsest points to the finest, which leaves one interpolation at full size.
    level, *others = sorted(cues, key=lambda cue: cue.steps, reverse=True)
    for finer in others:
        values = level.values if level.steps == finer.steps else level.over(finer.box, finer.steps)
        level = finer.holding(np.maximum(finer.values, values))
    return level.over(points.box, points.steps)[..., 0]


class Distances(NamedTuple):
    """One cue's logarithmic distances at its points, and the kind at each."""

    lattice: Lattice
    values: np.ndarray
    kinds: np.ndarray


@dataclass(frozen=True)
class Scorer:
    """What a worker needs of a fitted `TextureAnomalyDetector`, which documents the fields."""

    tiler: Tiler
    centres: np.ndarray
    gaussians: list[Gaussians]
    locations: np.ndarray
    scales: np.ndarray
    window: float | None = field(default=None, kw_only=True)
    """The side of the training images, if they were too small to show any slower variation."""

    def peak(self, workers: Workers, sample: Sample) -> tuple[float, float]:
        """A sample's highest score, and its area."""
        tiles = tiles_of(self.tiler, sample, self.window)
        return max(workers.over_tiles(self._peak, tiles)), area_of(tiles)

    def at_points(self, tile: Tile) -> np.ndarray:
        """The highest of the cues' scores at a tile's own points; −∞ outside the region."""
        points, cues = self.scores(tile)
        box, is_inside = own_points(tile, points)
        return np.where(is_inside, highest(cues, points)[box], -np.inf)

    def scores(self, tile: Tile) -> tuple[Lattice, list[Lattice]]:
        """A tile's finest points; and each cue's scores, with its width as their `sigma`."""
        description, cues = describe(self.tiler, tile), []
        for cue, (lattice, values, kinds) in enumerate(self.distances(tile, description)):
            scores = (values - self.locations[cue].take(kinds)) / self.scales[cue].take(kinds)
            cues.append(replace(lattice.holding(scores), sigma=description.cues[cue].width))
        return description.points, cues

    def distances(self, tile: Tile, description: Description) -> Iterator[Distances]:
        """Cue by cue."""
        kinds: dict[tuple[int, ...], np.ndarray] = {}
        for cue, gaussians in zip(description.cues, self.gaussians, strict=True):
            steps = cue.lattice.steps
            if steps not in kinds:
                kinds[steps] = self._kinds(tile, cue.lattice, description.surface)
            values = log_distances(cue, kinds[steps], gaussians, self.tiler.settings)
            yield Distances(cue.lattice, values, kinds[steps])

    def _kinds(self, tile: Tile, lattice: Lattice, surface: Lattice) -> np.ndarray:
        """Which of each cue's Gaussians holds at each point."""
        return kinds_at(lattice, surface, self.centres)

    def _peak(self, tile: Tile) -> float:
        return float(self.at_points(tile).max())
