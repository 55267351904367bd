"""Samples to batches of grey, standardised float32 images of one shape."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skriesz._input.collection import Images
from skriesz._input.scans import Sample, load_sample, sample_name
from skriesz._utils.compile import kernel

CHANNELS = ("red", "green", "blue")
# A batch's coefficients should stay in the cache, yet keep threads off the GIL for long.
_BATCH_PIXELS, _BATCH_IMAGES = 2**18, 128
# glibc hands freed blocks back to the system, and faults them in again for the next batch, until
# it has once seen a larger block freed. This one is never touched, so it costs no memory.
np.empty(30 * 2**20, np.uint8)
_NATIVE_TYPES = tuple(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))


@dataclass(frozen=True)
class Batch:
    """Images on one grid, ready for filtering.

    Attributes
    ----------
    pixels : float32 array of shape (n_images, *grid)
        Of mean 0 over the region, and of deviation 1 unless contrast is kept. Pixels that
        the filters must not see are 0. Channels that are kept apart are consecutive images.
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
    def extent(self) -> float:
        """The shortest side, in units of the resolution."""
        return min(n * size for n, size in zip(self.pixels.shape[1:], self.spacing, strict=True))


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

    def batches(self, images: Images) -> Iterator[Batch]:
        """Load `images` in order, a few at a time."""
        if images.is_stacked and not np.ma.is_masked(images.items):
            stack = np.asarray(images.items)
            spacing = self.relative_spacing(None, "X")
            step = self._batch_size(stack[0])
            for first in range(0, len(stack), step):
                part = stack[first : first + step]
                start = images.start + first
                yield self._batch(part, range(start, start + len(part)), spacing)
            return
        run: list[Sample] = []
        for index, item in enumerate(images.items, images.start):
            sample = load_sample(item, index, self.spatial_dims)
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
        """A large image's channels one at a time, so that they take the memory of one."""
        step = self._batch_size(batch.pixels[0])
        if len(batch.pixels) <= step:
            return [batch]
        firsts = range(0, len(batch.pixels), step)
        return [replace(batch, pixels=batch.pixels[first : first + step]) for first in firsts]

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
        grey = self._grey(stack)
        if inside is not None and inside.all():
            inside = None
        seen = inside
        if inside is not None and self.margin:
            finite = np.isfinite(grey).all(axis=0)
            seen = None if finite.all() else finite
        pixels = np.empty(grey.shape, np.float32)
        flat = (len(grey), -1)
        faulty = _standardise(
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
        return Batch(pixels, spacing, inside, seen)

    def _grey(self, stack: np.ndarray) -> np.ndarray:
        """Contiguous grey images in a type that the kernel takes."""
        grid = stack.shape[1 : self.spatial_dims + 1]
        stack = stack.reshape(len(stack), *grid, -1)[..., :3]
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


def bounding_box(inside: np.ndarray, margins: Sequence[int]) -> tuple[slice, ...]:
    """The least box around a region, widened along each axis."""
    box: list[slice] = []
    for axis, margin in enumerate(margins):
        others = tuple(a for a in range(inside.ndim) if a != axis)
        used = np.flatnonzero(inside[tuple(box)].any(axis=others))
        box.append(slice(max(used[0] - margin, 0), used[-1] + 1 + margin))
    return tuple(box)


@kernel
def _standardise(
    images: np.ndarray,
    inside: np.ndarray | None,
    seen: np.ndarray | None,
    keep_contrast: bool,
    out: np.ndarray,
) -> int:
    """Fill `out`, in double precision; return the first image that is not finite, or -1."""
    size = images.shape[1]
    count = size if inside is None else np.count_nonzero(inside)
    anchor = 0 if inside is None else np.argmax(inside)
    for i in range(len(images)):
        image = images[i]
        # Measured from one of its own pixels, a flat image is exactly zero.
        origin = np.float64(image[anchor])
        total = reach = 0.0
        for p in range(size):
            value = np.float64(image[p]) - origin if inside is None or inside[p] else 0.0
            total += value
            reach += abs(value)
        if not reach < np.inf:  # np.isfinite is optimised away when sums may be reordered.
            return i
        mean = origin + total / count
        gain = 1.0
        if reach > 0 and not keep_contrast:
            gain = count / reach  # Keeps the squares in range, whatever the units.
            squares = 0.0
            for p in range(size):
                value = (np.float64(image[p]) - mean) * gain if inside is None or inside[p] else 0.0
                squares += value * value
            gain /= np.sqrt(squares / count)
        for p in range(size):
            out[i, p] = (np.float64(image[p]) - mean) * gain if seen is None or seen[p] else 0.0
    return -1
