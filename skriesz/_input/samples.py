"""Loading one entry of X: its pixels, its region of interest and its spacing."""

import functools
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.channels import as_picture, channels_last, split_alpha
from skriesz._input.objects import ObjectRegion
from skriesz._input.scans import PATH_TYPES, Scan, as_scan
from skriesz._io import Header, Picture, Source, read_image, read_region, region_mask
from skriesz._utils.cells import Box, widened
from skriesz._utils.checks import check_integer, check_spacing, is_auto

Sizes = tuple[float, ...]


class Reading(NamedTuple):
    """How entries are read: an estimator's parameters and settings."""

    spatial_dims: int = 2
    channel_axis: int | None = None
    # The spacing of samples that carry none.
    spacing: Sizes | None = None
    reads_transparency: bool = True
    # Whether a TIFF's calibration, or a region's spacing, stands in for a missing spacing.
    reads_calibration: bool = True


class Sample(NamedTuple):
    """A loaded entry of X.

    Attributes
    ----------
    name : str
        What messages call it.
    pixels : array of shape (*grid, n_channels)
    inside : bool array of shape grid, or None for everywhere
        The region of interest.
    spacing : tuple of float, or None
        Its own or the estimator's, in physical units.
    known : bool array of shape grid, or None for everywhere
        The pixels that hold data, as far as a mask or transparency says.
    slice_axis : int or None
        If given, the grid has one axis more than the estimator's images.
    zoom : tuple of float, or None
        How much larger than they are the axes should seem to the filters.
    source : dict or None
        How its file stores it, for saving maps. A part has none.
    """

    name: str
    pixels: np.ndarray
    inside: np.ndarray | None
    spacing: Sizes | None
    known: np.ndarray | None = None
    slice_axis: int | None = None
    zoom: Sizes | None = None
    source: Source | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:-1]

    @property
    def area(self) -> int:
        """The number of pixels in the region."""
        return math.prod(self.shape) if self.inside is None else int(np.count_nonzero(self.inside))

    def some_values(self) -> np.ndarray:
        """Shape (n_pixels, n_channels): all of the region's, or an even share of a huge one's."""
        pixels = self.pixels if self.inside is None else self.pixels[self.inside]
        values = pixels.reshape(-1, pixels.shape[-1])
        return values[:: 1 + len(values) // 2**20 * 2]

    def part(self, box: tuple[slice | int, ...]) -> Sample:
        inside = None if self.inside is None else self.inside[box]
        known = None if self.known is None else self.known[box]
        pixels = self.pixels[box]
        return Sample(self.name, pixels, inside, self.spacing, known, self.slice_axis, self.zoom)

    def slices(self) -> Iterator[Sample]:
        """The slices that hold some of the region, or the sample itself if it has no slice axis."""
        if self.slice_axis is None:
            yield self
            return
        flat = self._replace(spacing=in_plane(self.spacing, self.slice_axis), slice_axis=None)
        for index in range(self.shape[self.slice_axis]):
            part = flat.part((*[slice(None)] * self.slice_axis, index))
            if part.area:
                yield part


def in_plane(values: tuple[Any, ...] | None, slice_axis: int | None) -> Any:
    """Values for each axis, without that of the slice axis."""
    if values is None or slice_axis is None:
        return values
    return values[:slice_axis] + values[slice_axis + 1 :]


def as_input(samples: list[Sample], channel_axis: int | None) -> Any:
    """Samples of one shape as a user would pass them: one array, if that says all."""

    def image(sample: Sample, shown: np.ndarray | None) -> np.ndarray:
        pixels = sample.pixels
        if shown is not None:
            pixels = np.ma.masked_array(pixels, np.broadcast_to(~shown[..., None], pixels.shape))
        if channel_axis is not None:
            return np.moveaxis(pixels, -1, channel_axis)
        return pixels[..., 0] if pixels.shape[-1] == 1 else pixels

    first = samples[0]
    if channel_axis is None and first.pixels.shape[-1] not in (1, 3):  # Only a file can say so.
        pictures = [Picture(image(sample, sample.known), len(first.shape)) for sample in samples]
        return [
            Scan(p, s.inside, spacing=s.spacing) for p, s in zip(pictures, samples, strict=True)
        ]
    if first.spacing is not None or first.known is not None:
        return [Scan(image(s, s.known), s.inside, spacing=s.spacing) for s in samples]
    images = [image(sample, sample.inside) for sample in samples]
    if min(first.shape) <= 4:  # In a list, narrow images are not taken for one in colour.
        return images
    return np.stack(images) if first.inside is None else np.ma.stack(images)


def sample_name(entry: Any, index: int | str) -> str:
    """What messages call an entry: by its position or a title, and by its name or its path."""
    title = index if isinstance(index, str) else f"Sample {index}"
    if isinstance(entry, Scan) and entry.name is not None:
        return f"{title} ({entry.name})"
    image = entry.image if isinstance(entry, Scan) else entry
    return f"{title} ({os.fspath(image)})" if isinstance(image, PATH_TYPES) else title


def is_lazy(entry: Any) -> bool:
    """Whether loading `entry` opens a file."""
    if isinstance(entry, Scan):
        return is_lazy(entry.image) or is_lazy(entry.region)
    return isinstance(entry, PATH_TYPES)


def has_region(entry: Any) -> bool:
    """Whether `entry` comes with a region or a mask. Opens nothing."""
    if isinstance(entry, Scan):
        return entry.region is not None or has_region(entry.image)
    entry = entry.pixels if isinstance(entry, Picture) else entry
    return np.ma.isMaskedArray(entry) and np.ma.is_masked(entry)


def is_given_a_region(entry: Any) -> bool:
    """Like `has_region`, but a mask that hides nothing counts too."""
    image = entry.image if isinstance(entry, Scan) else entry
    return has_region(entry) or np.ma.getmask(image) is not np.ma.nomask


def load_sample(
    entry: Any,
    index: int | str,
    reading: Reading,
    reach: Callable[[Sizes | None, int], list[int]] | None = None,
) -> Sample:
    """Read and check one entry of X, which errors call by its index, or by a title.

    Of an object, only the box is taken, widened by `reach(spacing, n_axes)` if that is given.
    """
    scan, name = as_scan(entry), sample_name(entry, index)
    n_axes = _count_axes(scan, name, reading)
    image = as_picture(scan.image, name, read_image)
    pixels, alpha = channels_last(image, name, n_axes, reading.channel_axis)
    if scan.region is None and scan.label is not None:
        raise ValueError(f"{name} has a label but no region. Pass the image of labels as region.")

    region, drawn = None, None
    box: Box = ()
    if isinstance(scan.region, ObjectRegion) and reach is not None:
        spacing, slice_axis = grid_of(scan, name, reading, image, None)
        box, drawn = _around_object(pixels.shape[:-1], scan.region, reach(spacing, n_axes), name)
    else:
        if scan.region is not None:
            region = _region_picture(scan.region, name, n_axes)
            drawn = region_mask(
                replace(image, pixels=pixels, spatial_dims=n_axes), region, scan.label, name
            )
        spacing, slice_axis = grid_of(scan, name, reading, image, region)

    pixels, known = split_alpha(pixels[box], alpha, name, is_read=reading.reads_transparency)
    inside = _both(drawn, known)
    if np.ma.isMaskedArray(pixels):
        shown = _unmasked(pixels)
        # Alone, a mask is the region. Beside a region, it marks the pixels that hold no data.
        inside, known = _both(inside, shown), known if drawn is None else _both(known, shown)
    if inside is not None and inside is not drawn and not inside.any():
        raise ValueError(
            f"{name} has an empty region: every pixel is masked or transparent. In a masked array "
            "True means outside; skriesz.with_regions takes regions in which True means inside."
        )
    if region is not None and inside is not None and inside.all():
        inside = None
    source = image.source or Source(spacing=spacing)
    return Sample(name, np.asarray(pixels), inside, spacing, known, slice_axis, source=source)


def load_tight(entry: Any, index: int, reading: Reading) -> Sample:
    """Read one entry of X; of an object, only its own box."""
    return load_sample(entry, index, reading, lambda _, n_axes: [0] * n_axes)


def load_image(image: Any, reading: Reading) -> Sample:
    """Read one image or volume for a map, which is never made slice by slice."""
    if isinstance(image, Scan) and image.slice_axis is not None:
        raise ValueError("A map is of one image or of a whole volume. Pass it with no slice_axis.")
    return load_sample(image, "The image", reading)


def _unmasked(pixels: np.ma.MaskedArray) -> np.ndarray | None:
    """Where no channel is masked, or None for everywhere."""
    if not np.ma.is_masked(pixels):
        return None
    # Channel by channel, since a reduction over a short last axis is slow.
    return ~functools.reduce(np.logical_or, np.moveaxis(np.ma.getmaskarray(pixels), -1, 0))


def _both(first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else first & second


def _count_axes(scan: Scan, name: str, reading: Reading) -> int:
    if scan.slice_axis is None:
        return reading.spatial_dims
    if reading.spatial_dims == 3:
        raise ValueError(f"{name} has a slice_axis, so it is described in 2-D. Set spatial_dims=2.")
    return 3


def _region_picture(source: Any, name: str, n_axes: int) -> Picture:
    region = as_picture(source, f"The region of {name[0].lower()}{name[1:]}", read_region)
    return region if region.spatial_dims else replace(region, spatial_dims=n_axes)


def _around_object(
    shape: tuple[int, ...], region: ObjectRegion, margins: list[int], name: str
) -> tuple[Box, np.ndarray]:
    if shape != region.image_shape:
        raise ValueError(
            f"{name} has the grid {shape} and its labels {region.image_shape}. "
            "Check spatial_dims and channel_axis."
        )
    if not any(margins):
        return region.box, region.inside
    box = widened(region.box, margins)
    inside = np.zeros(
        [min(span.stop, n) - span.start for span, n in zip(box, shape, strict=True)], bool
    )
    pairs = zip(region.box, box, strict=True)
    inside[*[slice(a.start - b.start, a.stop - b.start) for a, b in pairs]] = region.inside
    return box, inside


def grid_of(
    scan: Scan,
    name: str,
    reading: Reading,
    image: Picture | Header | None,
    region: Picture | Header | None,
) -> tuple[Sizes | None, int | None]:
    """A sample's spacing and its slice axis, given what its files say."""
    n_axes = _count_axes(scan, name, reading)
    spacing = None if scan.spacing is None else check_spacing(scan.spacing, n_axes)
    if image is not None and spacing is None and not image.is_calibration:
        spacing = image.spacing
    if spacing is None and reading.spacing is None and reading.reads_calibration:
        found = [part.spacing for part in (image, region) if part is not None and part.spacing]
        spacing = found[0] if found and len(found[0]) == n_axes else None
    if scan.slice_axis is None:
        return spacing or reading.spacing, None

    if not is_auto(scan.slice_axis):
        check_integer('slice_axis, unless "auto",', scan.slice_axis, -3, 2)
        axis = int(scan.slice_axis) % 3
    elif spacing is None:
        raise ValueError(
            f'{name} has no spacing from which slice_axis="auto" could choose. Give its Scan a '
            "spacing, or the axis."
        )
    else:
        axis = len(spacing) - 1 - int(np.argmax(spacing[::-1]))
    if spacing is None and reading.spacing is not None:  # The estimator's is that of the slices.
        spacing = (*reading.spacing[:axis], max(reading.spacing), *reading.spacing[axis:])
    return spacing, axis
