"""Reading a file with its format's reader, and explaining what goes wrong."""

import os

from PIL import Image, UnidentifiedImageError

from skriesz._io import pil_images
from skriesz._io.formats import format_by_name, format_of
from skriesz._io.picture import FilePath, Header, Picture, Wanted


def read_image(source: FilePath | Image.Image) -> Picture:
    """A file's or a PIL image's values as they should be measured, with no loss of depth."""
    return _read(source, "image")


def read_region(source: FilePath | Image.Image) -> Picture:
    """A file's or a PIL image's values as they are stored, whatever a viewer shows for them."""
    return _read(source, "region")


def read_header(path: FilePath) -> Header:
    """The grid that `read_image` would give, without decoding any pixels."""
    picture = _read(path, "header")
    return Header(
        picture.pixels.shape, picture.spatial_dims, picture.spacing, picture.is_calibration
    )


def _read(source: FilePath | Image.Image, wanted: Wanted) -> Picture:
    if isinstance(source, Image.Image):
        name = os.fsdecode(getattr(source, "filename", "")) or "The PIL image"
    else:
        name = os.fspath(source)
    try:
        if isinstance(source, Image.Image):
            return pil_images.read(source, name, wanted)
        return format_of(name).read(name, wanted)
    except ImportError, MemoryError:
        raise
    except Exception as error:
        if isinstance(error, ValueError | IsADirectoryError) and str(error).startswith(f"{name} "):
            raise  # Our own refusals name the file and a remedy.
        raise _explained(error, name) from error


def _explained(error: Exception, name: str) -> Exception:
    """What a library raised, with the file's name and a remedy."""
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(
            f"{error.filename or name} does not exist. Check the path; a relative one starts "
            f"from {os.getcwd()}."
        )
    if isinstance(error, PermissionError):
        return PermissionError(f"{name} may not be read. Check its permissions.")
    if isinstance(error, Image.DecompressionBombError):
        return ValueError(
            f"{name} is past the limit that Pillow sets for its format ({error}). Save it as PNG "
            "or TIFF, or cut it into tiles."
        )
    if isinstance(error, UnidentifiedImageError):
        doubt = ", or is damaged" if format_by_name(name) else ""
        return ValueError(
            f"{name} is in no format that skriesz reads{doubt}. Convert it to PNG, TIFF or NIfTI, "
            "or read it with another library and pass the array."
        )
    cause = " ".join(str(error).rpartition("ERROR:")[2].split())  # ITK starts with its source file.
    return ValueError(
        f"{name} cannot be read ({cause}). If it is truncated or damaged, replace it or leave it "
        "out. If another library reads it, pass the array."
    )
