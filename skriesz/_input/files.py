"""Image and volume files to arrays."""

import os
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

FilePath = str | os.PathLike


@dataclass(frozen=True)
class Picture:
    """Decoded pixels: the spatial axes, then an axis of 3 for colour."""

    pixels: np.ndarray
    spatial_dims: int
    spacing: tuple[float, ...] | None = None
    affine: np.ndarray | None = None


def read_picture(source: FilePath | Image.Image) -> Picture:
    """Decode a file or a PIL image."""
    if isinstance(source, Image.Image):
        image = ImageOps.exif_transpose(source)
        if image.mode not in ("1", "L", "I", "F", "I;16", "RGB"):
            image = image.convert("RGB")
        return Picture(np.asarray(image), 2)
    with Image.open(source) as image:
        return read_picture(image)


def has_spacing(path: FilePath) -> bool:
    """Whether files of this name carry a spacing. Opens nothing."""
    return os.fspath(path).lower().endswith((".nii", ".nii.gz"))


def read_spacing(path: FilePath) -> tuple[float, ...] | None:
    """The spacing that `read_picture` would give, from the header alone."""
    return None
