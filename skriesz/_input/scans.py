"""How users attach a region of interest or a spacing to an image."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from skriesz._io.files import (
    FilePath,
    Picture,
)
from skriesz._utils.types import Spacing
from skriesz.storage import Storable

Pixels = ArrayLike | Image.Image | FilePath
"""An image or a volume, in memory or in a file."""


@dataclass(frozen=True, eq=False)
class Scan(Storable):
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

    image: Pixels
    region: Pixels | None = None
    label: float | None = None
    spacing: Spacing | None = None


ImageLike = Pixels | Scan
ImagesLike = Iterable[ImageLike] | ArrayLike
"""What estimators take as X."""


def with_regions(
    images: Iterable[ImageLike], regions: Iterable[Pixels], *, label: float | None = None
) -> list[ImageLike]:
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
            outside = ~region_mask(*pictures, label, f"Sample {index}")
            if image.ndim > outside.ndim:
                outside = np.repeat(outside[..., None], image.shape[-1], axis=-1)
            samples.append(np.ma.masked_array(image, outside))
        else:
            samples.append(replace(as_scan(image), region=region, label=label))
    return samples


def as_scan(item: Any) -> Scan:
    return item if isinstance(item, Scan) else Scan(item)


def region_mask(image: Picture, region: Picture, label: float | None, name: str) -> np.ndarray:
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
