"""Dense features of images of any size, tile by tile, through joblib."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.batches import not_finite
from skriesz._input.colours import is_grey
from skriesz._input.exposure import (
    Exposure,
    Mixing,
    as_planes,
    count_planes,
    measure_exposure,
    typical_pixels,
)
from skriesz._input.padding import is_padding, padding_value
from skriesz._input.preparation import Preparation
from skriesz._input.regions import surroundings
from skriesz._input.samples import Sample, Sizes, is_lazy
from skriesz._input.scans import as_scan
from skriesz._utils.cells import Box, widened
from skriesz._utils.lattices import Lattice, pooled_steps
from skriesz._utils.parallel import run_tasks
from skriesz._utils.settings import Settings
from skriesz.riesz._dense import DenseFeatures, block_means

# An array of more values is shared out in tiles, rather than sent to one worker whole.
_LARGE_ARRAY = 2**22
# On a small image threads mostly wait for Python's lock. So many repay the start of processes.
_MANY_IMAGES = 256
_SLAB_PIXELS = 2**20


class Tile(NamedTuple):
    """Part of an image, with enough around it that its features are those of the whole."""

    sample: Sample
    """The part and its margins, as a view."""
    core: Box
    """Where the part lies in the image."""
    origin: tuple[int, ...]
    """Where `sample` starts in the image."""
    spacing: Sizes
    exposure: Exposure
    padding: np.ndarray | None
    """The value of the image's padding, if that is to be ignored."""

    @property
    def own(self) -> Box:
        """Where the part lies in `sample`."""
        pairs = zip(self.core, self.origin, strict=True)
        return tuple(slice(span.start - first, span.stop - first) for span, first in pairs)


@dataclass(frozen=True)
class Tiler:
    """How a fitted estimator cuts samples into tiles, and computes their features."""

    preparation: Preparation
    settings: Settings
    mixing: Mixing
    n_channels: int | None
    exposure: Exposure | None
    """That of all images, or None for each one's own."""
    use_surroundings: bool
    ignores_padding: bool

    @property
    def features(self) -> DenseFeatures:
        return DenseFeatures(self.settings, count_planes(self.n_channels or 1, self.mixing))

    def steps(self, spacing: Sizes) -> tuple[int, ...]:
        """The pixels from one of the finest points to the next."""
        bins, binned = self._binning(spacing)
        return tuple(np.multiply(bins, self.features.steps(binned)).tolist())

    def cores(self, shape: Sequence[int], spacing: Sizes) -> list[Box]:
        """Boxes that cover an image without overlap."""
        n_points = self.settings["tile_values"] / len(self.features.wavelengths())
        sides = np.multiply(n_points ** (1 / len(shape)), self.steps(spacing))
        spans = map(
            _spans, shape, sides, self._margins(spacing), self._periods(spacing), strict=True
        )
        return list(itertools.product(*spans))

    def tiles(self, sample: Sample) -> list[Tile]:
        """Those that hold some of the region."""
        spacing = self.preparation.relative_spacing(sample.spacing, sample.name)
        if min(spacing) < 1 and (extent := max(map(mul, sample.shape, spacing, strict=True))) < 4:
            raise ValueError(
                f"{sample.name} is only {extent:.2g} pixels of the resolution long, less than any "
                "scale. Check the units of its spacing, or lower the resolution."
            )
        pixels = typical_pixels(sample)
        self._check_channels(pixels, sample.name)
        exposure = self.exposure or measure_exposure(pixels, self.mixing)
        padding = None
        if self.ignores_padding:
            padding = padding_value(sample, self.settings["blank_width"], may_be_one_sided=True)
        margins, tiles = self._margins(spacing), []
        for core in self.cores(sample.shape, spacing):
            if sample.inside is None or sample.inside[core].any():
                box = widened(core, margins)
                origin = tuple(span.start for span in box)
                tiles.append(Tile(sample.part(box), core, origin, spacing, exposure, padding))
        return tiles

    def lattices(self, tile: Tile, *, are_pooled: bool = True) -> list[Lattice]:
        """Those of `DenseFeatures.compute` or `unpooled`, with steps in the sample's own pixels."""
        sample, seen, (bins, binned) = tile.sample, self._seen(tile), self._binning(tile.spacing)
        slabs = [
            self._planes(sample.part((rows,)), None if seen is None else seen[rows], tile, bins)
            for rows in slabs_of(sample.shape, bins[0])
        ]
        planes = np.concatenate([planes for planes, _ in slabs], axis=1)
        inside = None if seen is None else np.concatenate([inside for _, inside in slabs])
        del slabs
        compute = self.features.compute if are_pooled else self.features.unpooled
        return [
            replace(
                lattice,
                steps=tuple(map(mul, lattice.steps, bins, strict=True)),
                spacing=tile.spacing,
            )
            for lattice in compute(planes, binned, inside)
        ]

    def _seen(self, tile: Tile) -> np.ndarray | None:
        """The pixels that the features take in, or None for all."""
        seen = tile.sample.inside
        if seen is not None and self.use_surroundings:
            seen = surroundings(tile.sample, self.preparation.regions)
        if tile.padding is not None:
            rest = ~is_padding(tile.sample.pixels, tile.padding, self.settings["blank_width"])
            rest &= True if seen is None else seen
            seen = rest if rest.any() else seen
        return None if seen is None or seen.all() else seen

    def _planes(
        self, slab: Sample, seen: np.ndarray | None, tile: Tile, bins: tuple[int, ...]
    ) -> tuple[np.ndarray, Any]:
        """Binned planes, and which of their pixels hold data."""
        with np.errstate(invalid="ignore", over="ignore"):  # Masked pixels may hold anything.
            planes = as_planes(slab.pixels, self.mixing, tile.exposure)
        if seen is not None:
            planes[:, ~seen] = 0
        if not np.isfinite(planes).all():
            raise not_finite(slab.name)
        planes.clip(-self.settings["most_deviations"], self.settings["most_deviations"], planes)
        if max(bins) == 1:
            return planes, seen
        if seen is None:
            return block_means(planes, bins), None
        shares = block_means(seen[None], bins)[0]
        return block_means(planes, bins) / np.maximum(shares, 1e-20), shares > 0

    def _binning(self, spacing: Sizes) -> tuple[tuple[int, ...], Sizes]:
        """How many pixels are averaged, if much finer than the resolution; and the bins' size."""
        bins = tuple(max(math.floor(self.settings["widest_bin"] / size), 1) for size in spacing)
        return bins, tuple(map(mul, bins, spacing, strict=True))

    def _periods(self, spacing: Sizes) -> tuple[int, ...]:
        """Tiles that start at multiples of these pixels have the whole image's points."""
        doubled = [2 * step for step in self.steps(spacing)]
        return pooled_steps(doubled, spacing, self.features.poolings[-1])

    def _margins(self, spacing: Sizes) -> list[int]:
        return [
            period * math.ceil(self.settings["tile_margin"] / (period * size))
            for period, size in zip(self._periods(spacing), spacing, strict=True)
        ]

    def _check_channels(self, pixels: np.ndarray, name: str) -> None:
        has_lost_colour = is_grey(pixels) and np.ptp(pixels) > 0
        if self.mixing != "luminance" and (has_lost_colour or pixels.shape[1] != self.n_channels):
            found = "is grey" if is_grey(pixels) else f"has {pixels.shape[1]} channels"
            raise ValueError(
                f"{name} {found}, but this estimator learns from {self.n_channels} different "
                'channels. Give all images the same, or fit with color="luminance".'
            )


def lacks_colour(sample: Sample) -> bool:
    """Whether it is grey, however many channels it is saved with."""
    return sample.pixels.shape[-1] == 1 or is_grey(typical_pixels(sample))


def slabs_of(shape: Sequence[int], multiple: int = 1) -> list[slice]:
    """Runs of rows that keep temporary arrays small."""
    n_rows = multiple * math.ceil(_SLAB_PIXELS / (multiple * math.prod(shape[1:])))
    return [slice(first, min(first + n_rows, shape[0])) for first in range(0, shape[0], n_rows)]


def _spans(length: int, side: float, margin: int, period: int) -> list[slice]:
    """Along one axis, the parts of tiles that are about `side` long with their margins."""
    count = max(math.ceil((length - 2 * margin) / max(side - 2 * margin, margin)), 1)
    # The outer tiles have a margin on one side only, and so room for more of their own.
    cuts = np.linspace(margin, length - margin, count + 1)[1:-1] / period
    bounds = [0, *(period * np.rint(cuts).astype(int)).tolist(), length]
    return [slice(start, stop) for start, stop in itertools.pairwise(bounds) if start < stop]


class Workers(NamedTuple):
    """An estimator's `n_jobs`, and the title of its progress bar if it has one."""

    n_jobs: int | None
    title: str | None = None

    def over_tiles[Result](
        self, function: Callable[[Any], Result], tiles: Sequence[Any]
    ) -> Iterator[Result]:
        return run_tasks(function, tiles, self.n_jobs, self.title if tiles else None)

    def over_images[Result](
        self, function: Callable[..., Result], entries: Sequence[Any], *others: Sequence[Any]
    ) -> list[Result]:
        """`function(workers, index, entry, *its_others)` for each entry.

        Either the images are shared out, or the tiles of each by the `workers` that it is given.
        """
        tasks = list(zip(itertools.count(), entries, *others))
        images = [as_scan(entry).image for entry in entries]
        if any(isinstance(image, np.ndarray) and image.size > _LARGE_ARRAY for image in images):
            return [function(self, *task) for task in tasks]
        outer, inner = (Workers(self.n_jobs), self) if len(tasks) == 1 else (self, Workers(1))
        has_files = any(is_lazy(part) for task in tasks for part in task)
        work = partial(_run, function, inner)
        if len(tasks) < _MANY_IMAGES:
            prefer, size = "threads", 1
        else:
            prefer, size = "processes", min(len(tasks) // 32, 64)
        groups = [tasks[first : first + size] for first in range(0, len(tasks), size)]
        results = run_tasks(work, groups, *outer, needs_worker=has_files, prefer=prefer)
        return list(itertools.chain.from_iterable(results))


def _run[Result](
    function: Callable[..., Result], workers: Workers, tasks: list[tuple[Any, ...]]
) -> list[Result]:
    return [function(workers, *task) for task in tasks]
