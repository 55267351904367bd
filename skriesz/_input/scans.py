"""One sample: its pixels, its region of interest and its spacing."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse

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


@dataclass(frozen=True, eq=False)
class Scan:
    """An image with its own region of interest or spacing, to be put in a list as X.

    Files are read only when features are computed, by the worker that needs them.

    Parameters
    ----------
    image : array, PIL image or path
        The image or volume.
    region : array, PIL image or path, optional
        On the same grid as `image`; non-zero means inside.
    label : number, optional
        If given, only the pixels of `region` with this value are inside.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. It overrides the file's and the estimator's. A NIfTI
        file's axes are in RAS+ order.
    """

    image: Any
    region: Any = None
    label: float | None = None
    spacing: Any = None


def with_regions(
    images: Iterable[Any], regions: Iterable[Any], *, label: float | None = None
) -> list[Any]:
    """Pair images with regions of interest, to be passed as X.

    Parameters
    ----------
    images : sequence of arrays, PIL images, paths or Scan
        Images or volumes.
    regions : sequence of arrays, PIL images or paths
        One for each image, on its grid. True or non-zero means inside, which is the
        opposite of a NumPy mask.
    label : number, optional
        If given, only the pixels with this value are inside.

    Returns
    -------
    list
        A masked array, sharing the image's memory, for each pair of arrays; a `Scan`,
        which is read when it is needed, for any other pair.
    """
    if isinstance(images, FilePath) or isinstance(regions, FilePath):
        raise ValueError("with_regions takes lists; for one pair, pass [image] and [region].")
    images, regions = list(images), list(regions)
    if len(images) != len(regions):
        raise ValueError(
            f"There are {len(images)} images and {len(regions)} regions; give one for each image."
        )
    samples: list[Any] = []
    for index, (image, region) in enumerate(zip(images, regions, strict=True)):
        # Only an estimator can tell a region in colour from a thin volume.
        if (
            isinstance(image, np.ndarray)
            and isinstance(region, np.ndarray)
            and region.shape[2:] not in ((3,), (4,))
        ):
            if region.ndim < 2:
                raise ValueError(
                    "with_regions takes lists; for one pair, pass [image] and [region]."
                )
            pictures = Picture(image, region.ndim), Picture(region, region.ndim)
            outside = ~_inside(*pictures, label, f"Sample {index}")
            if image.ndim > outside.ndim:
                outside = np.repeat(outside[..., None], image.shape[-1], axis=-1)
            samples.append(np.ma.masked_array(image, outside))
        else:
            samples.append(replace(as_scan(image), region=region, label=label))
    return samples


@dataclass(frozen=True)
class Sample:
    """A loaded sample. `pixels` may end in a colour axis; `inside` never does."""

    name: str
    pixels: np.ndarray
    inside: np.ndarray | None
    spacing: tuple[float, ...] | None
    zoom: tuple[float, ...] | None = None
    """How much larger than they are the axes should seem to the filters."""

    def part(self, box: tuple[slice, ...]) -> "Sample":
        inside = None if self.inside is None else self.inside[box]
        return replace(self, pixels=self.pixels[box], inside=inside)


class Derived(ABC):
    """An entry of X that is made from another when it is loaded."""

    source: Any

    @abstractmethod
    def derive(self, sample: Sample) -> Sample:
        """This entry's sample, from that of `source`."""


def sample_name(index: int | str) -> str:
    return index if isinstance(index, str) else f"Sample {index}"


def as_scan(item: Any) -> Scan:
    return item if isinstance(item, Scan) else Scan(item)


def is_lazy(item: Any) -> bool:
    """Whether loading `item` opens a file."""
    if isinstance(item, Derived):
        return is_lazy(item.source)
    if isinstance(item, Scan):
        return is_lazy(item.image) or is_lazy(item.region)
    return isinstance(item, FilePath)


def carries_spacing(item: Any) -> bool:
    """Whether `item` has a spacing of its own. Opens nothing."""
    if isinstance(item, Scan):
        return item.spacing is not None or carries_spacing(item.image)
    return isinstance(item, FilePath) and has_spacing(item)


def own_spacing(item: Any, spatial_dims: int) -> tuple[float, ...] | None:
    """The spacing that `load_sample` would give, without decoding any pixels."""
    scan = as_scan(item)
    if scan.spacing is not None:
        return check_spacing(scan.spacing, spatial_dims)
    return read_spacing(scan.image) if carries_spacing(scan.image) else None


def load_sample(item: Any, index: int | str, spatial_dims: int) -> Sample:
    """Read and check one entry of X, which errors call by its index, or by a name."""
    if isinstance(item, Derived):
        return item.derive(load_sample(item.source, index, spatial_dims))
    scan = as_scan(item)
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
        drawn = _inside(image, region, scan.label, name)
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
    return Sample(name, np.asarray(image.pixels), inside, spacing)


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


def _inside(image: Picture, region: Picture, label: float | None, name: str) -> np.ndarray:
    """The pixels that `region` selects, once it is known to lie on the grid of `image`."""
    values = np.ma.filled(region.pixels, 0)
    grid = image.pixels.shape[: image.spatial_dims]
    if values.shape[: region.spatial_dims] != grid or image.pixels.ndim > len(grid) + 1:
        raise ValueError(
            f"{name} has shape {image.pixels.shape} and its region {values.shape}. "
            "Resample the region to the image's grid."
        )
    _check_placement(image, region, name)
    is_colour = values.ndim > region.spatial_dims
    if label is not None and is_colour and np.ptp(values[..., :3], axis=-1).any():
        raise ValueError(
            f"{name} has a region in colour, so label={label!r} names no pixels. For a palette "
            "file, pass its indices, np.asarray(PIL.Image.open(path))."
        )
    inside = (values != 0) & (values == values) if label is None else values == label
    if is_colour:
        inside = inside[..., :3].any(axis=-1)
    if not inside.any():
        wanted = "non-zero" if label is None else f"of label {label!r}"
        raise ValueError(
            f"{name} has an empty region: no pixel is {wanted}. Check the region, or leave the "
            "sample out."
        )
    return inside


def _check_placement(image: Picture, region: Picture, name: str) -> None:
    """Refuse files whose voxels do not lie on each other, though their shapes agree."""
    if image.affine is None or region.affine is None:
        if image.reoriented or region.reoriented:
            raise ValueError(
                f"{name} pairs a NIfTI file, whose axes are turned to RAS+ as it is read, with an "
                "array of unknown orientation. Pass both as paths, or both as arrays."
            )
        return
    farthest = np.abs(image.affine - region.affine)[:3] @ [*[max(image.pixels.shape)] * 3, 1]
    if farthest.max() > 0.1 * min(image.spacing or [1]):
        raise ValueError(
            f"{name} and its region lie on different grids (their spacing, origin or axes "
            "differ). Resample the region to the image's grid."
        )
