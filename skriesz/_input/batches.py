"""Samples to batches of standardised float32 images of one shape."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skriesz._input.samples import Sample, check_pixels, load_sample, sample_name, with_channel_axis
from skriesz._input.tasks import Task
from skriesz._input.views import View, source_of
from skriesz._kernels.grids import standardise
from skriesz._utils import buffers
from skriesz._utils.cells import bounding_box

CHANNELS = ("red", "green", "blue")
# A batch's coefficients should stay in the cache, yet keep threads off the GIL for long.
_BATCH_PIXELS, _BATCH_IMAGES = 2**18, 128
_NATIVE_TYPES = tuple(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))


@dataclass(frozen=True)
class Batch:
    """Images on one grid, ready for filtering.

    Attributes
    ----------
    pixels : float32 array of shape (n_images, n_channels, *grid)
        Of mean 0 over the region, and of deviation 1 unless contrast is kept. Pixels that
        the filters must not see are 0.
    spacing : tuple of float
        A pixel's size along each axis, in units of the resolution: 1 for plain images.
    inside : bool array of shape grid, or None for everywhere
        The region that features describe.
    seen : bool array of shape grid, or None for everywhere
        The pixels that hold data; they include the region.
    """

    pixels: np.ndarray
    spacing: tuple[float, ...]
    inside: np.ndarray | None = None
    seen: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[2:]

    @property
    def sides(self) -> list[float]:
        """The grid's lengths, in units of the resolution."""
        return [n * size for n, size in zip(self.shape, self.spacing, strict=True)]

    @property
    def planes(self) -> np.ndarray:
        """Every channel of every image in one stack, for filters, which treat all alike."""
        return self.pixels.reshape(-1, *self.shape)

    def by_channel(self, values: np.ndarray) -> np.ndarray:
        """From values for each of `planes` to the shape (n_images, n_channels, ...)."""
        return values.reshape(*self.pixels.shape[:2], *values.shape[1:])


@dataclass(frozen=True)
class Preparation:
    """How samples become batches: an estimator's input parameters, resolved."""

    spatial_dims: int = 2
    keep_channels: bool = False
    keep_contrast: bool = False
    margin: float = 0
    """How far the filters see past a region, in units of the resolution."""
    spacing: tuple[float, ...] | None = None
    resolution: float | None = None
    batch_pixels: int = _BATCH_PIXELS

    def batches(self, task: Task) -> Iterator[Batch]:
        """Load a task's entries in order, a few at a time."""
        if isinstance(task.entries, np.ndarray) and not np.ma.is_masked(task.entries):
            check_pixels(task.entries[0], sample_name(task.start), self.spatial_dims)
            stack = with_channel_axis(np.asarray(task.entries), 1 + self.spatial_dims)
            spacing = self.relative_spacing(None, "X")
            step = self._batch_size(stack[0])
            for first in range(0, len(stack), step):
                part = stack[first : first + step]
                start = task.start + first
                yield self._batch(part, range(start, start + len(part)), spacing)
            return
        run: list[Sample] = []
        for index, entry in enumerate(task.entries, task.start):
            sample = load_sample(source_of(entry), index, self.spatial_dims)
            sample = entry.apply(sample) if isinstance(entry, View) else sample
            if run and not _can_stack(run[0], sample):
                yield self.batch_of(run)
                run = []
            run.append(sample)
            if sample.inside is not None or len(run) >= self._batch_size(sample.pixels):
                yield self.batch_of(run)
                run = []
        if run:
            yield self.batch_of(run)

    def split(self, batch: Batch) -> list[Batch]:
        """A large batch's channels one at a time, so that they take the memory of one."""
        if batch.pixels.size <= self.batch_pixels:
            return [batch]
        channels = np.split(batch.pixels, batch.pixels.shape[1], axis=1)
        return [replace(batch, pixels=channel) for channel in channels]

    def _batch_size(self, image: np.ndarray) -> int:
        return min(max(self.batch_pixels // image.size, 1), _BATCH_IMAGES)

    def whole_image(self, image: Any) -> Batch:
        """One image's luminance on its own grid, for maps that must line up with it."""
        sample = load_sample(image, "The image", self.spatial_dims)
        return replace(self, keep_channels=False).batch_of([sample], crop=False)

    def batch_of(self, run: Sequence[Sample], *, crop: bool = True) -> Batch:
        """Prepare samples of one grid, or one sample with a region, which is cut out."""
        first, names = run[0], [sample.name for sample in run]
        spacing = self.relative_spacing(first.spacing, first.name)
        if first.zoom is not None:
            spacing = tuple(size * zoom for size, zoom in zip(spacing, first.zoom, strict=True))
        if first.inside is None:
            stack = first.pixels[None] if len(run) == 1 else np.stack([s.pixels for s in run])
            return self._batch(stack, names, spacing)
        box = bounding_box(first.inside, [math.ceil(self.margin / size) for size in spacing])
        box = box if crop else ()
        return self._batch(first.pixels[box][None], names, spacing, first.inside[box])

    def relative_spacing(self, spacing: tuple[float, ...] | None, name: str) -> tuple[float, ...]:
        """A sample's pixel size in units of the resolution."""
        spacing = spacing or self.spacing
        if spacing is None:
            if self.resolution is not None:
                raise ValueError(
                    f"{name} has no spacing, but this estimator works in physical units. Set its "
                    "spacing parameter, or pass skriesz.Scan(image, spacing=...)."
                )
            return (1.0,) * self.spatial_dims
        if self.resolution is None and max(spacing) > 1.01 * min(spacing):
            raise ValueError(
                f"{name} has the spacing {spacing}, but this estimator was fitted to images "
                "without a spacing. Fit it with theirs, through the spacing parameter."
            )
        unit = self.resolution or max(spacing)
        return tuple(size / unit for size in spacing)

    def _batch(
        self,
        stack: np.ndarray,
        names: Sequence[int | str],
        spacing: tuple[float, ...],
        inside: np.ndarray | None = None,
    ) -> Batch:
        grey = self._planes(stack)
        if inside is not None and inside.all():
            inside = None
        seen = inside
        if inside is not None and self.margin:
            finite = np.isfinite(grey).all(axis=0)
            seen = None if finite.all() else finite
        pixels = buffers.empty(grey.shape, np.float32)
        flat = (len(grey), -1)
        faulty = standardise(
            grey.reshape(flat),
            None if inside is None else inside.ravel(),
            None if seen is None else seen.ravel(),
            self.keep_contrast,
            pixels.reshape(flat),
        )
        n_channels = len(grey) // len(names)
        if faulty >= 0:
            raise not_finite(sample_name(names[faulty // n_channels]))
        if self.keep_contrast and grey.dtype.kind == "f":
            _check_contrast(pixels.reshape(flat), names, n_channels)
        return Batch(pixels.reshape(len(names), -1, *grey.shape[1:]), spacing, inside, seen)

    def _planes(self, stack: np.ndarray) -> np.ndarray:
        """Each image's luminance or channels, contiguous and in a type that the kernel takes."""
        grid = stack.shape[1:-1]
        if self.keep_channels:
            channels = np.broadcast_to(stack, (len(stack), *grid, 3))
            grey = np.moveaxis(channels, -1, 1).reshape(-1, *grid)
        else:
            grey = luminance(stack)
        dtype = grey.dtype.newbyteorder("=")
        if dtype not in _NATIVE_TYPES:
            dtype = np.dtype("f4" if dtype.itemsize <= 2 else "f8")
        # One compiled kernel serves writable and read-only input.
        grey = np.ascontiguousarray(grey, dtype).view()
        grey.flags.writeable = False
        return grey


def luminance(rgb: np.ndarray) -> np.ndarray:
    """ITU-R 601 luminance of a last axis of channels; exact for a grey image."""
    if rgb.shape[-1] == 1:
        return rgb[..., 0]
    dtype: Any = np.float32 if rgb.dtype.itemsize == 1 else np.float64
    red, green, blue = (rgb[..., channel].astype(dtype) for channel in range(3))
    with np.errstate(invalid="ignore"):  # Infinities are reported, or masked, later.
        red -= green
        blue -= green
        green += 0.299 * red
        green += 0.114 * blue
    return green


def not_finite(name: str) -> ValueError:
    return ValueError(
        f"{name} contains NaN or infinity. Fill those pixels, or mask them with "
        "np.ma.masked_invalid(image)."
    )


def _check_contrast(images: np.ndarray, names: Sequence[int | str], n_channels: int) -> None:
    """Refuse a kept contrast whose products single precision cannot hold."""
    for index, peak in enumerate(np.abs(images).max(axis=1)):
        if peak > 1e12 or 0 < peak < 1e-12:
            raise ValueError(
                f"{sample_name(names[index // n_channels])} varies by {peak:.0e}, outside the "
                "1e-12 to 1e12 that keep_contrast supports. Change its units, or mask its "
                "no-data values."
            )


def _can_stack(first: Sample, other: Sample) -> bool:
    return (
        other.inside is None
        and other.pixels.shape == first.pixels.shape
        and other.pixels.dtype == first.pixels.dtype
        and (other.spacing, other.zoom) == (first.spacing, first.zoom)
    )
