"""Loading one entry of X: its pixels, its region of interest and its spacing."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse

from skriesz._input.scans import Scan, as_scan, region_mask
from skriesz._io.files import (
    FilePath,
    Picture,
    has_spacing,
    is_partly_transparent,
    read_picture,
    read_spacing,
)
from skriesz._utils.checks import check_spacing
from skriesz._utils.limits import check_size


@dataclass(frozen=True)
class Sample:
    """A loaded entry of X. `pixels` has the shape (*grid, n_channels), and `inside` the grid's."""

    name: str
    pixels: np.ndarray
    inside: np.ndarray | None
    spacing: tuple[float, ...] | None
    zoom: tuple[float, ...] | None = None
    """How much larger than they are the axes should seem to the filters."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:-1]

    def part(self, box: tuple[slice, ...]) -> "Sample":
        inside = None if self.inside is None else self.inside[box]
        return replace(self, pixels=self.pixels[box], inside=inside)


def as_input(samples: list[Sample]) -> Any:
    """Samples of one shape as a user would pass them: an array, unless they have a spacing."""
    pixels = np.stack([sample.pixels for sample in samples])
    if samples[0].inside is not None:
        outside = ~np.array([sample.inside for sample in samples])[..., None]
        pixels = np.ma.masked_array(pixels, outside.repeat(pixels.shape[-1], axis=-1))
    pixels = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    if samples[0].spacing is not None:
        return [Scan(image, spacing=samples[0].spacing) for image in pixels]
    # In a list, narrow images are not taken for one in colour.
    return pixels if min(samples[0].shape) > 4 else list(pixels)


def sample_name(index: int | str) -> str:
    return index if isinstance(index, str) else f"Sample {index}"


def is_lazy(entry: Any) -> bool:
    """Whether loading `entry` opens a file."""
    if isinstance(entry, Scan):
        return is_lazy(entry.image) or is_lazy(entry.region)
    return isinstance(entry, FilePath)


def carries_spacing(entry: Any) -> bool:
    """Whether `entry` has a spacing of its own. Opens nothing."""
    if isinstance(entry, Scan):
        return entry.spacing is not None or carries_spacing(entry.image)
    return isinstance(entry, FilePath) and has_spacing(entry)


def own_spacing(entry: Any, spatial_dims: int) -> tuple[float, ...] | None:
    """The spacing that `load_sample` would give, without decoding any pixels."""
    scan = as_scan(entry)
    if scan.spacing is not None:
        return check_spacing(scan.spacing, spatial_dims)
    return read_spacing(scan.image) if carries_spacing(scan.image) else None


def load_sample(entry: Any, index: int | str, spatial_dims: int) -> Sample:
    """Read and check one entry of X, which errors call by its index, or by a name."""
    scan = as_scan(entry)
    name = sample_name(index)
    if isinstance(scan.image, FilePath):
        name += f" ({os.fspath(scan.image)})"
    image = _picture(scan.image, name, spatial_dims)
    inside = None
    if np.ma.is_masked(image.pixels):
        hidden = np.ma.getmaskarray(image.pixels)
        inside = ~(hidden[..., :3].any(axis=-1) if hidden.ndim > spatial_dims else hidden)
    if scan.region is None and scan.label is not None:
        raise ValueError(f"{name} has a label but no region. Pass the image of labels as region.")
    if scan.region is not None:
        region = _picture(scan.region, f"The region of {name[0].lower()}{name[1:]}", spatial_dims)
        drawn = region_mask(image, region, scan.label, name)
        if drawn.all() and _varies_in_alpha(scan.region, spatial_dims):
            raise ValueError(
                f"{name} has a region that is drawn only by transparency. Pass its alpha channel."
            )
        inside = drawn if inside is None else inside & drawn
    if inside is not None and not inside.any():
        raise ValueError(
            f"{name} has an empty region: every pixel is masked. In a masked array True means "
            "outside; skriesz.with_regions takes regions in which True means inside."
        )
    spacing = image.spacing if scan.spacing is None else check_spacing(scan.spacing, spatial_dims)
    return Sample(name, with_channel_axis(np.asarray(image.pixels), spatial_dims), inside, spacing)


def with_channel_axis(pixels: np.ndarray, n_axes: int) -> np.ndarray:
    """Pixels of `n_axes` axes and perhaps of colour, with a last axis of channels and no alpha."""
    return pixels[..., None] if pixels.ndim == n_axes else pixels[..., :3]


def _varies_in_alpha(region: Any, spatial_dims: int) -> bool:
    if isinstance(region, FilePath | Image.Image):
        return is_partly_transparent(region)
    return (
        np.shape(region)[spatial_dims:] == (4,) and np.unique(np.asarray(region)[..., 3]).size > 1
    )


def _picture(source: Any, name: str, spatial_dims: int) -> Picture:
    if source is None or (isinstance(source, float) and source != source):
        raise ValueError(f"{name} is missing ({source}). Leave it out, with its label.")
    if isinstance(source, FilePath | Image.Image):
        picture = read_picture(source)
        if picture.spatial_dims != spatial_dims:
            raise ValueError(
                f"{name} is a volume of shape {picture.pixels.shape}. {_VOLUME_REMEDY}"
                if spatial_dims == 2
                else f"{name} is a 2-D image, but spatial_dims=3. Set spatial_dims=2."
            )
    else:
        picture = Picture(as_array(source, name), spatial_dims)
    check_pixels(picture.pixels, name, spatial_dims)
    return picture


def as_array(source: Any, name: str) -> np.ndarray:
    """An array of `source` that keeps its mask."""
    if sparse.issparse(source):
        raise TypeError(f"{name} is sparse; convert it with .toarray().")
    try:
        array = source if isinstance(source, np.ma.MaskedArray) else np.asarray(source)
        return array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} is not an image ({error}). Pass an array, a PIL image or a file's path."
        ) from error


_VOLUME_REMEDY = (
    "For volumes, set spatial_dims=3 in RieszFilterbank, RieszCovariance or TextureClassifier; "
    "the other estimators are 2-D only and take single slices."
)


def check_pixels(pixels: np.ndarray, name: str, spatial_dims: int) -> None:
    """Refuse an array whose type or shape is not that of one image."""
    if pixels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is complex. Pass np.abs of it.")
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"{name} has dtype {pixels.dtype}; pixels must be real or boolean.")
    extra_axes = pixels.ndim - spatial_dims
    if extra_axes == 0 or (extra_axes == 1 and pixels.shape[-1] in (1, 3, 4)):
        check_size(name, pixels.shape[:spatial_dims])
        return
    if extra_axes < 0:
        remedy = (
            "If X is one volume, pass [X]; if it holds 2-D images, set spatial_dims=2."
            if spatial_dims == 3
            else "If X is one image, pass [X]; if it holds flattened images, set image_shape."
        )
    elif extra_axes == 1 and pixels.shape[0] in (1, 3, 4):
        remedy = "If its channels come first, move them last with np.moveaxis(image, 0, -1). "
        remedy += _VOLUME_REMEDY if spatial_dims == 2 else ""
    else:
        remedy = _VOLUME_REMEDY if spatial_dims == 2 else "Pass one volume for each sample."
    axes = "height, width" if spatial_dims == 2 else "depth, height, width"
    raise ValueError(
        f"{name} has shape {pixels.shape}, not ({axes}) or, in colour, ({axes}, 3 or 4). {remedy}"
    )
