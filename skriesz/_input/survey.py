"""What `fit` learns from the samples' outlines alone: their units, scales and channels."""

import math
import statistics
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from skriesz._input.batches import not_finite
from skriesz._input.colours import is_grey
from skriesz._input.entries import Entries
from skriesz._input.preparation import SAMPLE_ERRORS, Preparation
from skriesz._input.regions import count_octaves
from skriesz._input.samples import (
    Reading,
    Sizes,
    grid_of,
    has_region,
    in_plane,
    is_lazy,
    load_tight,
    sample_name,
)
from skriesz._input.scans import PATH_TYPES, Scan, as_scan
from skriesz._input.tasks import Task, as_tasks
from skriesz._io import Header, Picture, may_have_spacing, read_header
from skriesz._utils.cells import bounding_box
from skriesz._utils.limits import MAX_SCALES
from skriesz._utils.parallel import run_tasks
from skriesz._utils.scales import well_sampled_scales

# A scan is odd if its spacing is this many times the typical one, or as many times smaller.
_ODD_RATIO = 1.5
_MOST_LOOKED_AT = 32


def survey[Found](
    look: Callable[[Any, int], Found],
    entries: Entries,
    n_jobs: int | None,
    skips_errors: bool,
    only: Iterable[int] | None = None,
) -> list[Found]:
    """`look(entry, index)` for each entry, or `only` for some; in the workers if it opens files."""
    work = partial(_look_at_task, look, skips_errors)
    tasks = None if only is None else [Task(entries[i : i + 1], i) for i in only]
    if isinstance(entries, np.ndarray) or not any(map(is_lazy, entries)):
        results: Iterable[list[Found]] = map(work, [Task(entries)] if tasks is None else tasks)
    else:
        tasks = as_tasks(entries) if tasks is None else tasks
        results = run_tasks(work, tasks, n_jobs, needs_worker=True)
    return [found for part in results for found in part]


def _look_at_task[Found](
    look: Callable[[Any, int], Found], skips_errors: bool, task: Task
) -> list[Found]:
    found = []
    for index, entry in enumerate(task.entries, task.start):
        try:
            found.append(look(entry, index))
        except SAMPLE_ERRORS:
            if not skips_errors:
                raise
    return found


def may_carry_spacing(entry: Any) -> bool:
    """Whether `entry` might have a spacing of its own. Opens nothing."""
    if isinstance(entry, Scan):
        return entry.spacing is not None or any(map(may_carry_spacing, (entry.image, entry.region)))
    if isinstance(entry, Picture):
        return entry.spacing is not None
    return isinstance(entry, PATH_TYPES) and may_have_spacing(entry)


def spacing_of(reading: Reading, entry: Any, index: int) -> Sizes | None:
    """The spacing that the filters will work with, from headers alone."""
    scan = as_scan(entry)
    image = _header(scan.image) if scan.spacing is None else None
    has_own = scan.spacing is not None or (image is not None and image.spacing is not None)
    region = None if has_own else _header(scan.region)
    return in_plane(*grid_of(scan, sample_name(entry, index), reading, image, region))


def _header(source: Any) -> Header | Picture | None:
    if not may_carry_spacing(source):
        return None
    return source if isinstance(source, Picture) else read_header(source)


def typical_resolution(spacings: list[Sizes]) -> float:
    """The coarsest spacing of any axis, among the finest three quarters of the ordinary scans."""
    sizes = sorted(map(max, spacings))
    middle = statistics.median_high(sizes)
    ordinary = [size for size in sizes if 1 / _ODD_RATIO <= size / middle <= _ODD_RATIO]
    if len(sizes) - len(ordinary) <= (len(sizes) + 1) // 4:
        sizes = ordinary
    return sizes[-1 - (len(sizes) + 1) // 4]


def octaves_of(preparation: Preparation, entry: Any, index: int) -> tuple[int, int]:
    """The octaves of which a sample has enough, and the most that it holds if it is a region."""
    scan, reading = as_scan(entry), preparation.reading
    if isinstance(scan.image, PATH_TYPES) and not has_region(scan) and scan.slice_axis is None:
        header, name = read_header(scan.image), sample_name(entry, index)
        if (header.spatial_dims or len(header.shape)) == reading.spatial_dims:
            spacing = preparation.relative_spacing(
                grid_of(scan, name, reading, header, None)[0], name
            )
            return well_sampled_scales(
                np.multiply(header.shape[: len(spacing)], spacing)
            ), MAX_SCALES
    found = []
    for part in load_tight(entry, index, reading).slices():
        spacing, held = preparation.checked_spacing(part), MAX_SCALES
        if part.inside is not None:
            part = part.part(bounding_box(part.inside, [0] * len(spacing)))
            if preparation.needs_room or not preparation.margin:
                held = count_octaves(np.asarray(part.inside), spacing, held, preparation.regions)
        found.append((well_sampled_scales(np.multiply(part.shape, spacing)), held))
    return max(enough for enough, _ in found), max(held for _, held in found)


def supported_octaves(found: list[tuple[int, int]]) -> int:
    """As many as the median sample has enough of, and nine regions in ten hold."""
    if not found:
        return 1
    enough, held = np.transpose(found)
    # A region that holds no scale at all gains nothing from fewer.
    held = np.sort(held[held > 0])
    return int(min(math.floor(np.median(enough)), held[len(held) // 10] if len(held) else 1))


def channels_of(reading: Reading, entry: Any, index: int) -> tuple[int, bool]:
    """A sample's number of channels, and whether they differ."""
    values = load_tight(entry, index, reading).some_values()
    return values.shape[1], not is_grey(values)


def first_in_colour(
    look_at: Callable[[range], list[tuple[int, bool]]], n_samples: int
) -> tuple[int, bool]:
    """`channels_of` the first sample in colour, among some that are spread over all; or of any."""
    found = look_at(range(1))
    if not (found and found[0][1]):
        found += look_at(range(n_samples - 1, 0, -n_samples // _MOST_LOOKED_AT))
    return next((pair for pair in found if pair[1]), max(found, default=(1, False)))


def intensities_of(preparation: Preparation, entry: Any, index: int) -> np.ndarray:
    """The mean and the variance of each of a sample's channels."""
    sample = load_tight(entry, index, preparation.reading)
    preparation.check_channels(sample.pixels.shape[-1], sample.name)
    values = sample.some_values()
    if not np.isfinite(values).all():
        raise not_finite(sample.name)
    return np.array([values.mean(axis=0, dtype=float), values.var(axis=0, dtype=float)])


def pooled_intensities(found: list[np.ndarray], n_channels: int) -> np.ndarray:
    """The mean and the deviation of each channel, over the samples of `intensities_of`."""
    pairs = [np.broadcast_to(pair, (2, n_channels)) for pair in found or [np.zeros((2, 1))]]
    means, variances = np.swapaxes(pairs, 0, 1)
    deviations = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
    return np.array([means.mean(axis=0), np.where(deviations > 0, deviations, 1)])
