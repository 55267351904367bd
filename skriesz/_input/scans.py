"""How users attach a region of interest, a spacing or a name to an image."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from skriesz._io import FilePath, Picture, region_mask
from skriesz._utils.types import Label, Spacing
from skriesz.storage import Storable

Pixels = ArrayLike | Image.Image | FilePath
"""An image or a volume, in memory or in a file."""
PATH_TYPES: Final = str, os.PathLike


@dataclass(frozen=True, eq=False)
class Scan(Storable):
    """An image with its own region of interest, spacing or name, to be put in a list as X.

    Files are read only when features are computed, by the worker that needs them.

    Parameters
    ----------
    image : array, PIL image or path
        The image or volume. If it is a masked array, its masked pixels hold no data.
    region : array, PIL image or path, optional
        On the same grid as `image`; non-zero means inside.
    label : number or sequence of numbers, optional
        If given, only the pixels of `region` with such a value are inside.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. It overrides the file's and the estimator's. The axes
        of a medical file are in RAS+ order.
    name : hashable, optional
        What messages call the sample, and its label in the index of a pandas table.
    slice_axis : int or "auto", optional
        Describe a volume by its slices across this axis, with ``spatial_dims=2``. The slices'
        features are averaged by their area. "auto" takes the axis of the coarsest spacing.
    """

    image: Pixels
    region: Pixels | None = None
    label: float | Sequence[float] | None = None
    spacing: Spacing | None = None
    name: Label | None = None
    slice_axis: int | Literal["auto"] | None = None


ImageLike = Pixels | Scan
ImagesLike = Iterable[ImageLike] | ArrayLike
"""What estimators take as X."""


def as_scan(entry: Any) -> Scan:
    return entry if isinstance(entry, Scan) else Scan(entry)


def with_regions(
    images: Iterable[ImageLike],
    regions: Iterable[Pixels],
    *,
    label: float | Sequence[float] | None = None,
) -> Sequence[ImageLike]:
    """Pair images with regions of interest, to be passed as X.

    Parameters
    ----------
    images : sequence of arrays, PIL images, paths or Scan
        Images or volumes.
    regions : sequence of arrays, PIL images or paths
        One for each image, on its grid. True or non-zero means inside, which is the
        opposite of a NumPy mask.
    label : number or sequence of numbers, optional
        If given, only the pixels with such a value are inside.

    Returns
    -------
    list, or pandas Series
        A masked array, sharing the image's memory, for each pair of plain arrays on one grid; a
        `Scan`, which is read and checked when it is needed, for any other pair. If `images` or
        `regions` is a Series, so is the result, and its index gives the samples their names.
    """
    if isinstance(images, PATH_TYPES) or isinstance(regions, PATH_TYPES):
        raise _not_lists()
    series = _common_series(images, regions)
    names = None if series is None else series.index.tolist()
    names = None if names and names == list(range(len(names))) else names
    images, regions = list(images), list(regions)
    if len(images) != len(regions):
        raise ValueError(
            f"There are {len(images)} images and {len(regions)} regions; give one for each image."
        )
    samples: list[ImageLike] = []
    for image, region, name in zip(images, regions, names or [None] * len(images), strict=True):
        if isinstance(region, np.ndarray) and region.ndim < 2:
            raise _not_lists()
        region = np.nan if region is None else region  # It is missing, not the whole image.
        scan = as_scan(image)
        name = name if scan.name is None else scan.name
        masked = _as_masked(image, region, label) if name is None else None
        samples.append(
            replace(scan, region=region, label=label, name=name) if masked is None else masked
        )
    if series is None:
        return samples
    return type(series)(np.fromiter(samples, object, len(samples)), series.index)


def _not_lists() -> ValueError:
    return ValueError("with_regions takes lists; for one pair, pass [image] and [region].")


def _common_series(images: Any, regions: Any) -> Any:
    """The first of the two that is a pandas Series, or None."""
    columns = [column for column in (images, regions) if hasattr(column, "iloc")]
    if any(column.ndim != 1 for column in columns):
        raise ValueError('with_regions takes columns, such as table["scan"], and not tables.')
    indices = [column.index.tolist() for column in columns]
    if len(indices) == 2 and indices[0] != indices[1] and set(indices[0]) == set(indices[1]):
        raise ValueError(
            "images and regions have the same labels in different orders, but are paired by "
            "position. Pass regions.loc[images.index]."
        )
    return columns[0] if columns else None


def _as_masked(image: Any, region: Any, label: Any) -> np.ndarray | None:
    """The pair as one masked array, if that says all that there is to say about it."""
    if not (isinstance(image, np.ndarray) and isinstance(region, np.ndarray)):
        return None
    # Only an estimator can tell a region in colour from a thin volume, or find the channels.
    is_plain = image.shape == region.shape or (
        image.shape == (*region.shape, 3) and image.shape[1:] != region.shape
    )
    if not is_plain or region.shape[2:] in ((3,), (4,)) or np.ma.is_masked(image):
        return None
    try:
        inside = region_mask(Picture(image, region.ndim), Picture(region, region.ndim), label, "")
    except ValueError:  # The estimator reports it, or gives the sample a row of NaN.
        return None
    outside = ~inside if image.ndim == region.ndim else np.repeat(~inside[..., None], 3, axis=-1)
    return np.ma.masked_array(image, outside)
