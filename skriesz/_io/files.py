"""Image and volume files to arrays."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import Image, UnidentifiedImageError

from skriesz._io.nifti import NiftiFile
from skriesz._io.raster import read_open_image, read_raster

FilePath = str | os.PathLike


@dataclass(frozen=True)
class Picture:
    """Decoded pixels: the spatial axes, then an axis of 3 for colour."""

    pixels: np.ndarray
    spatial_dims: int
    spacing: tuple[float, ...] | None = None
    affine: np.ndarray | None = None
    reoriented: bool = False
    """Whether axes were flipped or swapped, so that arrays in the file's order do not fit."""


def read_picture(source: FilePath | Image.Image) -> Picture:
    """Decode a file or a PIL image, with no loss of depth."""
    if isinstance(source, Image.Image):
        name = os.fsdecode(getattr(source, "filename", "")) or "The PIL image"
        with _explained(name):
            return Picture(*read_open_image(source, name))
    path = os.fspath(source)
    with _explained(path):
        if has_spacing(path):
            file = NiftiFile(path)
            return Picture(file.read(), len(file.shape), file.spacing, file.affine, file.reoriented)
        with open(path, "rb") as stream:
            return Picture(*read_raster(stream, path))


def is_partly_transparent(source: FilePath | Image.Image) -> bool:
    """Whether the alpha channel, which `read_picture` leaves out, varies."""
    if not isinstance(source, Image.Image):
        if has_spacing(source):
            return False
        with Image.open(source) as image:
            return is_partly_transparent(image)
    if not source.has_transparency_data:
        return False
    lowest, highest = source.convert("RGBA").getchannel("A").getextrema()
    return lowest != highest


def has_spacing(path: FilePath) -> bool:
    """Whether files of this name carry a spacing. Opens nothing."""
    return os.fspath(path).lower().endswith((".nii", ".nii.gz"))


def read_spacing(path: FilePath) -> tuple[float, ...] | None:
    """The spacing that `read_picture` would give, from the header alone."""
    if not has_spacing(path):
        return None
    with _explained(os.fspath(path)):
        return NiftiFile(os.fspath(path)).spacing


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Give whatever a decoder raises the file's name and a remedy."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise FileNotFoundError(
            f"{error.filename or name} does not exist. Check the path; a relative one starts "
            f"from {os.getcwd()}."
        ) from error
    except IsADirectoryError as error:
        raise IsADirectoryError(
            f"{name} is a folder. List its images with skriesz.datasets.load_image_folder."
        ) from error
    except PermissionError as error:
        raise PermissionError(f"{name} may not be read. Check its permissions.") from error
    except UnidentifiedImageError as error:
        raise ValueError(
            f"{name} is damaged, or is not an image that Pillow reads (as TIFFs of 64-bit or "
            "colour floats are not). Replace it, convert it to PNG, or read it with another "
            "library, such as tifffile, and pass the array."
        ) from error
    except Exception as error:
        if str(error).startswith(name):  # Our own refusals say all that already.
            raise
        raise ValueError(
            f"{name} cannot be read ({error}). It may be truncated or damaged: replace it, or "
            "leave it out."
        ) from error
