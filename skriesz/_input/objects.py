"""One sample for each object of a label image."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skriesz._input.channels import as_picture
from skriesz._input.scans import ImageLike, Pixels, Scan, as_scan
from skriesz._io import Picture, labels_on_grid, read_image, read_region
from skriesz._kernels.regions import run_ends
from skriesz._utils.cells import Box


@dataclass(frozen=True, eq=False)
class ObjectRegion:
    """Where an object lies: its bounding box in the image, and its pixels within that."""

    box: Box
    inside: np.ndarray
    image_shape: tuple[int, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        whole = np.zeros(self.image_shape, dtype or bool)
        whole[self.box] = self.inside
        return whole


def with_objects(image: ImageLike, labels: Pixels) -> list[Scan]:
    """Make one sample of each object in a label image, such as each cell, to be passed as X.

    Files are read here, once. The samples share the image's memory, and each costs only what
    its own bounding box costs.

    Parameters
    ----------
    image : array, masked array, PIL image, path or Scan
        One image or volume. A `Scan` can give it a spacing, a name or a slice axis.
    labels : array, PIL image or path
        Whole numbers on the image's grid: 0 for the background, and another for each object.

    Returns
    -------
    list of Scan
        In the order of the objects' labels, which are their names, and so the index of a pandas
        table. If `image` has a name, an object's is the pair of that name and its label.

    Examples
    --------
    >>> labels = np.zeros((64, 64), int)
    >>> labels[:20, :30], labels[40:, 20:] = 3, 7
    >>> [sample.name for sample in with_objects(np.eye(64), labels)]
    [3, 7]
    """
    scan = as_scan(image)
    if scan.region is not None:
        raise ValueError(
            "with_objects takes an image without a region; its labels are the regions."
        )
    picture = as_picture(scan.image, "The image", read_image)
    numbers = _numbers_on_grid(picture, as_picture(labels, "The labels", read_region))
    # joblib would write or hash an array again for each sample, but its holder only once.
    shared: Any = picture
    samples = []
    for label, box in _boxes(numbers):
        region: Any = ObjectRegion(box, numbers[box] == label, numbers.shape)
        name = int(label) if scan.name is None else (scan.name, int(label))
        samples.append(Scan(shared, region, None, scan.spacing, name, scan.slice_axis))
    return samples


def _boxes(numbers: np.ndarray) -> list[tuple[Any, Box]]:
    """Each label with its bounding box, from one pass. Labels may be sparse and huge."""
    dtype = np.result_type(numbers.dtype.newbyteorder("="), np.uint8)
    rows = np.ascontiguousarray(numbers, "f4" if dtype == "f2" else dtype)
    ends = run_ends(rows.reshape(-1, rows.shape[-1]))
    ends = ends[np.argsort(rows.ravel()[ends], kind="stable")]
    labels, firsts = np.unique(rows.ravel()[ends], return_index=True)
    if not len(labels):
        raise ValueError("The labels hold no object: every pixel is 0.")
    if (labels % 1 != 0).any():
        raise _not_labels()
    spans = [
        map(
            slice,
            np.minimum.reduceat(along, firsts).tolist(),
            (np.maximum.reduceat(along, firsts) + 1).tolist(),
            strict=True,
        )
        for along in np.unravel_index(ends, rows.shape)
    ]
    return list(zip(labels, zip(*spans, strict=True), strict=True))


def _not_labels() -> ValueError:
    return ValueError("The labels must be whole numbers, one for each object, and not colours.")


def _numbers_on_grid(image: Picture, labels: Picture) -> np.ndarray:
    n_axes = image.spatial_dims or labels.spatial_dims or labels.pixels.ndim
    pixels, grid = image.pixels, labels.pixels.shape[:n_axes]
    if image.spatial_dims is None and pixels.ndim == n_axes + 1:
        # The estimator's channel_axis will say where the channels are; any place will do here.
        fitting = [a for a in range(pixels.ndim) if np.delete(pixels.shape, a).tolist() == [*grid]]
        pixels = np.moveaxis(pixels, fitting[-1], -1) if fitting else pixels
    image = replace(image, pixels=pixels, spatial_dims=n_axes)
    labels = replace(labels, spatial_dims=labels.spatial_dims or n_axes)
    numbers = labels_on_grid(image, labels, "The image")
    if numbers.ndim > n_axes:
        raise _not_labels()
    return numbers
