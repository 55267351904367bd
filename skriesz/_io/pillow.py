"""The formats that Pillow decodes, with imagecodecs for the depths that Pillow would cut."""

import os
from collections.abc import Callable
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from skriesz._io.picture import Picture, Wanted, blank, native
from skriesz._io.values import look_up, upright, without_ringing
from skriesz._utils.limits import check_size

Opener = Callable[[IO[bytes]], Image.Image]
# Pillow knows these formats, but they hold no pixels that it decodes.
NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "PALM", "PDF", "WMF"}
DECODERS = {"PNG": "png_decode", "JPEG2000": "jpeg2k_decode", "AVIF": "avif_decode"}


def read(path: str, wanted: Wanted, opener: Opener = Image.open) -> Picture:
    with open(path, "rb") as stream:
        image = opener(stream)
        check_size(path, image.size[::-1])
        # Photoshop's further frames are layers, and a phone's JPEG opens without its previews.
        if image.format != "PSD" and getattr(image, "is_animated", False):
            raise ValueError(f"{path} is an animation. Save its frames as files or a TIFF stack.")
        is_deep = is_cut(image)
        if image.format in NOT_PICTURES or (is_deep and image.format not in DECODERS):
            kind = f"16-bit {image.mode} in {image.format}" if is_deep else image.format
            raise ValueError(f"{path} is {kind}, which is not read. Convert it to PNG or TIFF.")
        hides_depth = image.format in ("JPEG2000", "AVIF") and image.mode not in ("P", "CMYK")
        if wanted != "header" and not (hides_depth or is_deep):
            is_lossy = image.format == "JPEG" or (image.format == "WEBP" and _has_vp8(stream))
            return picture_of(image, path, wanted, is_lossy)
        stream.seek(max(0, os.path.getsize(path) - 2**16))  # A PNG decodes to look for late EXIF.
        exif = image.getexif() if b"eXIf" in stream.read() else Image.Image.getexif(image)
        stream.seek(0)
        pixels = blank(image.size[::-1]) if wanted == "header" else decode(image, stream.read())
    has_alpha = pixels.shape[2:] in ((2,), (4,))
    alpha: Any = "no" if not has_alpha else "maybe" if image.format == "JPEG2000" else "yes"
    return Picture(upright(pixels, exif.get(Tag.Orientation, 1)), 2, alpha)


def decode(image: Image.Image, data: bytes) -> np.ndarray:
    return getattr(imagecodecs, DECODERS[str(image.format)])(data)


def _has_vp8(stream: IO[bytes]) -> bool:
    stream.seek(0)
    return b"VP8 " in stream.read(2**13)


def is_cut(image: Any) -> bool:
    """Whether Pillow keeps only 8 of the bits of an image that it has opened."""
    n_bits = max(getattr(image, "tag_v2", {}).get(Tag.BitsPerSample, [8]))
    return (n_bits > 8 or _stored_peak(image) > 255) and image.mode[0] not in "IF"


def _stored_peak(image: Any) -> int:
    """The value that is white in the file, which Pillow stretches to white in its mode."""
    for codec, _, _, arguments in getattr(image, "tile", None) or ():
        layout = str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)
        if codec.startswith("ppm") and image.mode != "1":
            return arguments[-1]
        if codec == "SGI16" or layout.endswith(";16B"):
            return 65535
        return {"L;2": 3, "L;4": 15}.get(layout, 0)
    return 0


def picture_of(image: Image.Image, name: str, wanted: Wanted, is_lossy: bool) -> Picture:
    peak = _stored_peak(image) if wanted == "region" else 0
    if image.mode in ("CMYK", "YCbCr", "LAB", "HSV", "RGBX", "RGBa", "La"):
        pixels = np.asarray(image.convert({"RGBa": "RGBA", "La": "LA"}.get(image.mode, "RGB")))
    else:
        pixels = native(np.asarray(image.convert("L") if image.mode == "1" else image))
    alpha = None
    if image.mode in ("P", "PA"):
        pixels = pixels[..., 0] if image.mode == "PA" else pixels
        is_used = np.array(image.histogram()[:256]) > 0
        if image.has_transparency_data and not (wanted == "region" and is_used[0]):
            alpha = np.asarray(image.convert("RGBA"))[..., 3]
        if wanted == "image":
            entries = np.array(image.getpalette("RGB") or np.arange(256).repeat(3), np.uint8)
            palette = np.pad(entries, (0, 768 - entries.size)).reshape(256, 3)
            pixels = look_up(pixels, palette, np.flatnonzero(is_used))
    elif "transparency" in image.info and image.mode in ("1", "L", "I;16", "RGB"):
        is_shown = np.atleast_3d(pixels != image.info["transparency"]).any(axis=-1)
        alpha = is_shown * pixels.dtype.type(np.iinfo(pixels.dtype).max)
    if wanted == "region" and is_lossy and image.mode != "RGBA":
        pixels = without_ringing(pixels, pixels.ndim == 3, name)
    elif wanted == "region" and (peak or image.mode == "1"):
        white = 255 if pixels.itemsize == 1 else 65535
        pixels = np.rint(pixels * ((peak or 1) / white)).astype(pixels.dtype)
    if alpha is not None and not alpha.all():
        pixels = np.dstack([pixels, alpha])
    pixels = upright(pixels, image.getexif().get(Tag.Orientation, 1))
    return Picture(pixels, 2, "yes" if pixels.shape[2:] in ((2,), (4,)) else "no")
