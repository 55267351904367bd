"""The formats that Pillow decodes, with imagecodecs for the depths that Pillow would cut."""

from collections.abc import Callable
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from skriesz._io.picture import Picture, Wanted, blank, native
from skriesz._io.source import Source
from skriesz._io.values import grey_if_neutral, known_orientation, upright, without_ringing
from skriesz._utils.limits import check_size

Opener = Callable[[IO[bytes]], Image.Image]
# Pillow knows these formats, but they hold no pixels that it decodes.
NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "PALM", "PDF", "WMF"}
DECODERS = {"PNG": "png_decode", "JPEG2000": "jpeg2k_decode", "AVIF": "avif_decode"}
_MODES = dict.fromkeys(("CMYK", "YCbCr", "LAB", "HSV", "RGBX"), "RGB")
_MODES |= {"RGBa": "RGBA", "La": "LA", "1": "L"}


def read(name: str, wanted: Wanted, opener: Opener = Image.open) -> Picture:
    with open(name, "rb") as stream:
        image = opener(stream)
        is_deep = is_cut(image)
        if image.format in NOT_PICTURES or (is_deep and image.format not in DECODERS):
            kind = f"16-bit {image.mode} in {image.format}" if is_deep else image.format
            raise ValueError(f"{name} is {kind}, which is not read. Convert it to PNG or TIFF.")
        check_size(name, image.size[::-1])
        # Photoshop's further frames are layers, and a phone's JPEG opens without its previews.
        if image.format != "PSD" and getattr(image, "is_animated", False):
            raise ValueError(f"{name} is an animation. Save its frames as files or a TIFF stack.")
        hides_depth = image.format in ("JPEG2000", "AVIF") and image.mode not in ("P", "CMYK")
        if wanted != "header" and not (hides_depth or is_deep):
            return picture_of(image, name, wanted, image.format == "WEBP" and _has_vp8(stream))
        stream.seek(max(0, stream.seek(0, 2) - 2**16))  # A PNG decodes to look for late EXIF.
        exif = image.getexif() if b"eXIf" in stream.read() else Image.Image.getexif(image)
        stream.seek(0)
        pixels = blank(image.size[::-1]) if wanted == "header" else decode(image, stream.read())
    return _picture(pixels, exif, "maybe" if image.format == "JPEG2000" else "yes")


def decode(image: Image.Image, data: bytes) -> np.ndarray:
    return getattr(imagecodecs, DECODERS[str(image.format)])(data)


def _has_vp8(stream: IO[bytes]) -> bool:
    stream.seek(0)
    return b"VP8 " in stream.read(2**13)  # WebP's lossy kind.


def is_cut(image: Any) -> bool:
    """Whether Pillow keeps only 8 of the bits of an image that it has opened."""
    n_bits = max(getattr(image, "tag_v2", {}).get(Tag.BitsPerSample, [8]))
    return (n_bits > 8 or _stored_peak(image) > 255) and image.mode[0] not in "IF"


def _stored_peak(image: Any) -> int:
    """The value that is white in the file, which Pillow stretches to white in its mode."""
    if image.mode == "1" or not getattr(image, "tile", None):
        return int(image.mode == "1")
    codec, _, _, arguments = image.tile[0]
    layout = str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)
    if codec == "SGI16" or layout.endswith(";16B"):
        return 65535
    return arguments[-1] if codec.startswith("ppm") else {"L;2": 3, "L;4": 15}.get(layout, 0)


def picture_of(image: Image.Image, name: str, wanted: Wanted, is_vp8: bool = False) -> Picture:
    peak, alpha = _stored_peak(image), None
    pixels = native(np.asarray(image.convert(mode) if (mode := _MODES.get(image.mode)) else image))
    if image.mode in ("P", "PA"):
        indices, shown = np.atleast_3d(pixels)[..., 0], np.asarray(image.convert("RGBA"))
        pixels = indices if wanted == "region" else grey_if_neutral(shown[..., :3])
        alpha = shown[..., 3] if wanted != "region" or indices.all() else None
    elif "transparency" in image.info and image.mode in ("1", "L", "I;16", "RGB"):
        is_shown = np.atleast_3d(pixels != image.info["transparency"]).any(axis=-1)
        alpha = is_shown * pixels.dtype.type(np.iinfo(pixels.dtype).max)
    if wanted == "region" and (image.format in ("JPEG", "MPO") or (is_vp8 and image.mode == "RGB")):
        pixels = without_ringing(pixels, pixels.ndim == 3, name)
    elif (wanted == "region" and peak) or 255 < peak < 65535:
        pixels = np.rint(pixels * (peak / (65535 if peak > 255 else 255))).astype(pixels.dtype)
    if alpha is not None and not alpha.all():
        pixels = np.dstack([pixels, alpha])
    return _picture(pixels, image.getexif(), "yes")


def _picture(pixels: np.ndarray, exif: Image.Exif, alpha: Any) -> Picture:
    has_alpha = pixels.shape[2:] in ((2,), (4,))
    orientation = known_orientation(exif.get(Tag.Orientation))
    source = Source(orientation=orientation)
    return Picture(upright(pixels, orientation), 2, alpha if has_alpha else "no", source=source)
