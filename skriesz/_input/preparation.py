"""From a task's entries to batches, by an estimator's input parameters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.batches import Batch, not_finite, stacked, standardised
from skriesz._input.channels import channels_last, check_type
from skriesz._input.cleaning import look_at_stack
from skriesz._input.regions import Cut, Regions, cut_region, surroundings
from skriesz._input.samples import (
    Reading,
    Sample,
    Sizes,
    is_lazy,
    load_image,
    load_sample,
    sample_name,
)
from skriesz._input.tasks import Task
from skriesz._input.views import View, ViewStack, source_of
from skriesz._io import Picture
from skriesz._utils.cells import bounding_box
from skriesz._utils.limits import MAX_ZOOM, check_size

# A batch's coefficients should stay in the cache, yet keep threads off the GIL for long.
_BATCH_PIXELS, _BATCH_IMAGES = 2**18, 128
# In batches: how many pixels may wait for others of their grid.
_MOST_WAITING = 8
# What a faulty sample raises, as opposed to a missing library or a lack of memory.
SAMPLE_ERRORS = ValueError, TypeError, OSError


class Input(NamedTuple):
    """The settings of reading."""

    reads_transparency: bool = True
    reads_calibration: bool = True
    # Whether an estimator that counts in pixels refuses even square pixels of another size.
    refuses_any_spacing: bool = True


class Rows(NamedTuple):
    """Where a batch's images belong in their task."""

    positions: list[int] | range
    # Only if the images are slices or patches, whose features are averaged by these weights.
    areas: list[int] | None = None


class _Waiting(NamedTuple):
    cut: Cut
    position: int
    area: int | None


@dataclass(slots=True)
class Preparation:
    """How samples become batches: an estimator's input parameters and settings, resolved."""

    reading: Reading = field(default_factory=Reading)
    resolution: float | None = None
    refuses_any_spacing: bool = True
    n_channels: int | None = None
    """How many channels are kept; None for luminance."""
    is_joint: bool = False
    """Whether those are described together."""
    keep_contrast: bool = False
    regions: Regions = field(default_factory=Regions)
    n_octaves: int = 1
    """The octaves that the features span."""
    margin: float = 0
    """How far the filters see past a region, in units of the resolution."""
    needs_room: bool = False
    """Whether a region must hold a scale even if the filters see its surroundings."""
    batch_pixels: int = _BATCH_PIXELS

    @property
    def n_described(self) -> int:
        """How many channels have features of their own."""
        return 1 if self.is_joint else self.n_channels or 1

    def batches(
        self, task: Task, failures: dict[int, Exception] | None = None
    ) -> Iterator[tuple[Batch, Rows]]:
        """Load a task's entries, and yield those of one grid a few at a time.

        A faulty entry raises, unless there are `failures` to note it in by its position.
        """
        for raw, rows in self._stacks(task, failures):
            batch, faults = self._standardised(raw)
            for image, fault in sorted(faults.items()):
                position = rows.positions[image]
                name = sample_name(source_of(task.entries[position]), task.start + position)
                _fail(ValueError(f"{name} {fault}"), position, failures)
            yield batch, rows

    def check(self, entries: list[tuple[int, Any]]) -> None:
        """Raise the error of the first faulty one of some entries, each given with its index."""
        for index, entry in entries:
            sample = self._load(entry, index, 1)
            pixels = sample.pixels if sample.inside is None else sample.pixels[sample.inside]
            if not np.isfinite(pixels).all():
                raise not_finite(sample.name)

    def split(self, batch: Batch) -> list[Batch]:
        """A large batch's channels one at a time, so that they take the memory of one."""
        if batch.pixels.size <= self.batch_pixels or batch.n_described == 1:
            return [batch]
        channels = np.split(batch.pixels, batch.pixels.shape[1], axis=1)
        return [replace(batch, pixels=channel) for channel in channels]

    def uncut(self, sample: Sample) -> Batch:
        """One sample on its own grid, for maps that must line up with it."""
        spacing, inside = self.checked_spacing(sample), sample.inside
        known = None
        if inside is not None and inside.all():
            inside = None
        elif inside is not None:
            known = surroundings(sample, self.regions) if self.margin else inside
        cut = Cut(sample._replace(inside=inside, known=known), sample.shape)
        batch, faults = self._standardised(stacked([cut], spacing))
        if faults:
            raise ValueError(f"{sample.name} {faults[0]}")
        return batch

    def whole_image(self, image: Any) -> Batch:
        """One image's luminance, uncut."""
        return replace(self, n_channels=None, is_joint=False).uncut(load_image(image, self.reading))

    def relative_spacing(self, spacing: Sizes | None, name: str) -> Sizes:
        """A sample's pixel size in units of the resolution."""
        if spacing is None:
            if self.resolution is not None:
                raise ValueError(
                    f"{name} has no spacing, but this estimator works in physical units. Set its "
                    "spacing parameter, or pass skriesz.Scan(image, spacing=...)."
                )
            return (1.0,) * self.reading.spatial_dims
        unit = self.resolution or (1 if self.refuses_any_spacing else max(spacing))
        relative = tuple([size / unit for size in spacing])
        if self.resolution is None and not 1 / 1.01 <= min(relative) <= max(relative) <= 1.01:
            raise ValueError(
                f"{name} has the spacing {spacing}, but this estimator was fitted to images "
                "without a spacing. Fit it with theirs, through the spacing parameter; or, to "
                "count this image in pixels too, pass skriesz.Scan(image, spacing=1)."
            )
        return relative

    def checked_spacing(self, sample: Sample) -> Sizes:
        """The spacing that the filters are to assume, once the sample's channels are checked."""
        self.check_channels(sample.pixels.shape[-1], sample.name)
        spacing = self.relative_spacing(sample.spacing, sample.name)
        if sample.zoom is None:
            return spacing
        return tuple(size * zoom for size, zoom in zip(spacing, sample.zoom, strict=True))

    def _standardised(self, raw: Batch) -> tuple[Batch, dict[int, str]]:
        return standardised(raw, self.n_channels, self.keep_contrast, self.is_joint)

    def check_channels(self, count: int, name: str) -> None:
        if self.n_channels is not None and count not in (1, self.n_channels):
            raise ValueError(
                f"{name} has {count} channels, but this estimator's features are for "
                f"{self.n_channels}, as in training. Give all samples the same."
            )

    def _batch_size(self, n_values: int) -> int:
        # Opponents get few filters, so they hardly add to what must stay in the cache.
        n_planes = min(self.n_channels or 1, 3) if self.is_joint else 1
        return min(max(self.batch_pixels * n_planes // max(n_values, 1), 1), _BATCH_IMAGES)

    def _stacks(
        self, task: Task, failures: dict[int, Exception] | None
    ) -> Iterator[tuple[Batch, Rows]]:
        """Stacks straight from an array, but for the images that must be looked at one by one."""
        stack, positions = self._plain_stack(task), range(len(task.entries))
        if stack is None:
            yield from self._grouped(task, positions, failures)
            return
        spacing = self.relative_spacing(self.reading.spacing, "X")
        cleaning = task.entries.view.cleaning if isinstance(task.entries, ViewStack) else None
        step, suspects = self._batch_size(stack[0].size), []
        for first in positions[::step]:
            part, rows = stack[first : first + step], Rows(positions[first : first + step])
            if cleaning and (is_suspect := look_at_stack(part, cleaning).is_suspect).any():
                suspects += (first + np.flatnonzero(is_suspect)).tolist()
                part, rows = part[~is_suspect], Rows((first + np.flatnonzero(~is_suspect)).tolist())
            if len(part):
                yield Batch(part, spacing), rows
        yield from self._grouped(task, suspects, failures)

    def _plain_stack(self, task: Task) -> np.ndarray | None:
        """The entries with channels last, if they are an array with no mask and no alpha."""
        stack = task.entries.stack if isinstance(task.entries, ViewStack) else task.entries
        if not isinstance(stack, np.ndarray) or np.ma.is_masked(stack):
            return None
        stack, name, (n_axes, axis) = np.asarray(stack), f"Sample {task.start}", self.reading[:2]
        check_type(stack, name)
        first, alpha = channels_last(Picture(stack[0], None), name, n_axes, axis)
        if alpha != "no":
            return None
        self.check_channels(first.shape[-1], name)
        stack = stack if axis is None else np.moveaxis(stack, 1 + axis % (n_axes + 1), -1)
        return stack[..., None] if stack.ndim == 1 + n_axes else stack

    def _grouped(
        self, task: Task, positions: Sequence[int], failures: dict[int, Exception] | None
    ) -> Iterator[tuple[Batch, Rows]]:
        groups: dict[tuple[Any, ...], list[_Waiting]] = {}
        n_waiting = 0
        for cut, spacing, position, area in self._cuts(task, positions, failures):
            n_pixels = math.prod(cut.shape) * cut.sample.pixels.shape[-1]
            key = spacing, cut.kind, area is None
            group = groups.setdefault(key, [])
            group.append(_Waiting(cut, position, area))
            n_waiting += n_pixels
            if len(group) >= self._batch_size(n_pixels):
                n_waiting -= n_pixels * len(group)
                yield _batch_of(groups.pop(key), spacing)
            elif n_waiting > _MOST_WAITING * self.batch_pixels:
                yield from (_batch_of(groups.pop(key), key[0]) for key in list(groups))
                n_waiting = 0
        yield from (_batch_of(group, key[0]) for key, group in groups.items())

    def _cuts(
        self, task: Task, positions: Sequence[int], failures: dict[int, Exception] | None
    ) -> Iterator[tuple[Cut, Sizes, int, int | None]]:
        """Each entry's one cut, or those of its slices or patches with their areas."""
        previous = None
        for position in positions:
            entry = task.entries[position]
            view = entry if isinstance(entry, View) else None
            try:
                # Consecutive views of one source read and clean it once.
                if view is None or not view.has_parts_of(previous):
                    previous, zoom = None, MAX_ZOOM if view else 1
                    loaded = self._load(source_of(entry), task.start + position, zoom)
                    parts = _unpadded(list(loaded.slices()))
                    parts, previous = view.parts(parts) if view else parts, view
                is_split = loaded.slice_axis is not None or bool(view and view.patches)
                regions = self.regions if view is None else view.lenient(self.regions)
                # A patch's surroundings would show where in its region it lies.
                margin = 0 if view and view.patches else self.margin
                for part in view.framed(parts) if view else parts:
                    cut, spacing = self._cut(part, regions, margin)
                    if view is not None:
                        sample = view.retouched(
                            cut.sample, keeps_colour=self.is_joint, is_measured=self.keep_contrast
                        )
                        cut = cut if sample is cut.sample else cut._replace(sample=sample)
                    yield cut, spacing, position, part.area if is_split else None
            except SAMPLE_ERRORS as error:
                _fail(error, position, failures)

    def _load(self, entry: Any, index: int, zoom: float) -> Sample:
        """A sample, with no more around its region than the filters see when zoomed out so far."""

        def reach(spacing: Sizes | None, n_axes: int) -> list[int]:
            unit = self.resolution or max(spacing or [1])
            return [
                math.ceil(zoom * self.margin * unit / size) for size in spacing or [unit] * n_axes
            ]

        sample = load_sample(entry, index, self.reading, reach)
        if sample.inside is None or not (
            zoom > 1 or is_lazy(entry) or sample.slice_axis is not None
        ):
            return sample
        near = sample.part(bounding_box(sample.inside, reach(sample.spacing, len(sample.shape))))
        # A copy lets go of the file's other pixels while this waits for its batch.
        return near._replace(pixels=near.pixels.copy(), inside=np.array(near.inside))

    def _cut(self, sample: Sample, regions: Regions, margin: float) -> tuple[Cut, Sizes]:
        spacing = self.checked_spacing(sample)
        if sample.inside is None:
            return Cut(sample, sample.shape), spacing
        margins = [math.ceil(margin / size) for size in spacing]
        cut = cut_region(sample, spacing, margins, self.n_octaves, regions, self.needs_room)
        if cut.shape != cut.sample.shape:
            check_size(f"{sample.name}, padded at this resolution,", cut.shape)
        return cut, spacing


def _unpadded(slices: list[Sample]) -> list[Sample]:
    """Slices of one value pad a volume and have no texture. They count only if all are so."""
    if len(slices) == 1:
        return slices
    values = map(Sample.some_values, slices)
    return [s for s, own in zip(slices, values, strict=True) if (own != own[0]).any()] or slices


def _batch_of(group: list[_Waiting], spacing: Sizes) -> tuple[Batch, Rows]:
    cuts, positions, areas = zip(*group, strict=True)
    return stacked(cuts, spacing), Rows(list(positions), None if areas[0] is None else list(areas))


def _fail(error: Exception, position: int, failures: dict[int, Exception] | None) -> None:
    if failures is None:
        raise error
    failures.setdefault(position, error)
