"""The formats that Pillow decodes, with what it gets wrong by itself put right."""

import io
import math
import os
import re
import sys
import threading
from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from skriesz._utils.limits import check_size

_AS_ARRAY = "Read it with another library, such as tifffile or OpenCV, and pass the array."
# By EXIF orientation: whether to transpose, then the step along rows and along columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# libtiff returns samples in native order, which Pillow would swap as if they came from the file.
_NATIVE_LAYOUTS = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}
# By TIFF sample format and depth: types that Pillow widens, or reads with the wrong sign.
_SAMPLE_TYPES = {(2, 8): np.int8, (2, 16): np.int16, (1, 32): np.uint32}
_THUMBNAIL_OR_MASK = 0b101
_IMAGE_DEPTH_TAG = 32997


class _OwnSizeLimit:
    """While any thread decodes, `check_size` stands in for Pillow's lower, global limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_readers = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._n_readers == 0:
                self._limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            self._n_readers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_readers -= 1
            if self._n_readers == 0:
                Image.MAX_IMAGE_PIXELS = self._limit


_OWN_SIZE_LIMIT = _OwnSizeLimit()
# Users' images read from their streams lazily, and one may stand in X many times.
_USER_STREAMS = threading.Lock()


def read_raster(stream: IO[bytes], name: str) -> tuple[np.ndarray, int]:
    """A file's pixels, and their number of spatial axes."""
    with _OWN_SIZE_LIMIT:
        image = Image.open(stream)
        if image.format == "TIFF":
            return _read_tiff(image, stream, name)
        check_size(name, image.size[::-1])
        # A phone's further frames are previews or depth maps, and Photoshop's are layers.
        if image.format not in ("MPO", "PSD") and getattr(image, "is_animated", False):
            raise ValueError(
                f"{name} is an animation. Save the frames that you want as files of their own, "
                "or as a TIFF stack if they form a volume."
            )
        return _decode(image, stream, name), 2


def read_open_image(image: Any, name: str) -> tuple[np.ndarray, int]:
    """The same for a user's PIL image, which keeps its pixels, its mode and its frame."""
    with _USER_STREAMS:
        is_stack = image.format == "TIFF" and getattr(image, "is_animated", False)
        may_be_deep = image.format in ("PNG", "PPM", "TIFF") and getattr(image, "tile", None)
        if not (is_stack or (may_be_deep and not getattr(image, "is_animated", False))):
            check_size(name, image.size[::-1])
            image.load()
            return _pixels(image), 2
        # Turning pages and decoding at full depth change an image, so they are done on another.
        stream = _reopen(image)
    with stream:
        return read_raster(stream, name)


def _reopen(image: Any) -> IO[bytes]:
    if os.path.isfile(image.filename):
        return open(image.filename, "rb")
    stream = image.fp or image._fp  # Where Pillow keeps a stack's stream once a page is loaded.
    position = stream.tell()
    stream.seek(0)
    copy = io.BytesIO(stream.read())
    stream.seek(position)
    return copy


def _read_tiff(image: Any, stream: IO[bytes], name: str) -> tuple[np.ndarray, int]:
    announced = _announced_slices(image, name)
    pages = []
    for page in range(image.n_frames):
        image.seek(page)
        if not image.tag_v2.get(Tag.NewSubfileType, 0) & _THUMBNAIL_OR_MASK:
            pages.append(page)
    pages = pages or [0]
    if len(pages) < announced:
        raise ValueError(
            f"{name} announces {announced} slices but has {len(pages)} pages. If it is truncated, "
            f"replace it; otherwise it has a layout that Pillow does not read. {_AS_ARRAY}"
        )
    for index, page in enumerate(pages):
        image.seek(page)
        check_size(name, (len(pages), image.height, image.width)[len(pages) == 1 :])
        pixels = _decode(image, stream, name)
        if len(pages) == 1:
            return pixels, 2
        if index == 0:
            volume = np.empty((len(pages), *pixels.shape), pixels.dtype)
        if (pixels.shape, pixels.dtype) != (volume.shape[1:], volume.dtype):
            raise ValueError(
                f"{name} has pages that differ, so it is no volume: {volume.dtype} of shape "
                f"{volume.shape[1:]}, then {pixels.dtype} of shape {pixels.shape}. Save the pages "
                "that you want as files of their own."
            )
        volume[index] = pixels
    return volume, 3


def _announced_slices(image: Any, name: str) -> int:
    """The number of slices that ImageJ, OME or tifffile declares; 1 if none does."""
    text = str(image.tag_v2.get(Tag.ImageDescription, ""))
    if text.startswith("ImageJ="):
        found = dict(re.findall(r"^(channels|slices|frames|images)=(\d+)", text, re.MULTILINE))
        total = found.pop("images", 1)
        lengths = list(found.values()) or [total]
    elif shape := re.match(r'\{.*"shape": \[([\d, ]+)\]', text):
        lengths = [n for n in shape[1].split(",") if int(n) > 1]
        lengths = lengths[: -2 if image.tag_v2.get(Tag.SamplesPerPixel, 1) == 1 else -3]
    else:
        # OME counts red, green and blue as channels, though they share a page.
        axes = "CZT" if len(image.getbands()) == 1 else "ZT"
        lengths = list(dict(re.findall(rf'\bSize([{axes}])="(\d+)"', text)).values())
    lengths = [int(length) for length in lengths if int(length) > 1]
    if len(lengths) > 1:
        raise ValueError(
            f"{name} is a hyperstack, whose pages mix channels, slices or time points. Save one "
            "channel at one time point as a file of its own."
        )
    return max(math.prod(lengths), image.tag_v2.get(_IMAGE_DEPTH_TAG, 1))


def _decode(image: Any, stream: IO[bytes], name: str) -> np.ndarray:
    """The current page of an image that has not been loaded yet."""
    if image.format not in ("PNG", "PPM", "TIFF") or not image.tile:
        return _pixels(image)
    codec, _, _, arguments = image.tile[0]
    layout = arguments if isinstance(arguments, str) else arguments[0]
    if codec == "libtiff" and layout in _NATIVE_LAYOUTS:
        _set_layout(image, _NATIVE_LAYOUTS[layout])
    tags = getattr(image, "tag_v2", {})
    is_deep = (
        ";16" in layout
        or max(tags.get(Tag.BitsPerSample, [8])) > 8
        or (codec.startswith("ppm") and image.mode == "RGB" and arguments[-1] > 255)
    )
    if not is_deep or len(image.getbands()) == 1:
        return _pixels(image)

    # Pillow keeps only the high byte of 16-bit colour, which is 4 bits of a 12-bit camera's.
    if layout == "LA;16B":
        _set_layout(image, "RGBA")
        both = _pixels(image)
        return both[..., 0].astype(np.uint16) << 8 | both[..., 1]
    if not re.fullmatch("RGB[AX]?;16[BLN]", layout) or tags.get(Tag.PlanarConfiguration) == 2:
        raise ValueError(
            f"{name} holds 16-bit colour in a layout of which Pillow would lose bits. {_AS_ARRAY}"
        )
    # Decoding once more, as if in the other byte order, gives the low byte.
    high = _pixels(image)
    again = Image.open(stream)
    again.seek(image.tell())
    is_big_endian = layout[-1] == "B" or (layout[-1] == "N" and sys.byteorder == "big")
    _set_layout(again, layout[:-1] + ("L" if is_big_endian else "B"))
    return high.astype(np.uint16) << 8 | _pixels(again)


def _set_layout(image: Any, layout: str) -> None:
    """Change the raw mode in which Pillow will unpack the file's bytes."""
    image.tile = [
        tile._replace(args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:]))
        for tile in image.tile
    ]


def _pixels(image: Image.Image) -> np.ndarray:
    """Upright grey or RGB values."""
    if image.mode in ("P", "PA"):
        pixels = _look_up_palette(image)
    elif image.mode in ("LA", "La"):
        pixels = np.asarray(image.getchannel(0))
    elif image.mode in ("RGB", "RGBA", "RGBX"):
        pixels = np.asarray(image)[..., :3]
    elif image.mode[0] in "IF" or image.mode == "L":
        pixels = np.asarray(image)
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    else:
        pixels = np.asarray(image.convert("L" if image.mode == "1" else "RGB"))
    if image.format == "TIFF":  # Pillow turns these upright as it loads them.
        return _tiff_samples(pixels, getattr(image, "tag_v2", {}))
    if upright := _UPRIGHT.get(image.getexif().get(Tag.Orientation, 1)):
        transposes, row_step, column_step = upright
        return (pixels.swapaxes(0, 1) if transposes else pixels)[::row_step, ::column_step]
    return pixels


def _look_up_palette(image: Image.Image) -> np.ndarray:
    indices = image.getchannel(0) if image.mode == "PA" else image
    entries = np.reshape(image.getpalette("RGB") or np.arange(256).repeat(3), (-1, 3))
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(entries)] = entries
    used = palette[np.flatnonzero(indices.histogram())]
    is_grey = (used == used[:, :1]).all()
    return (palette[:, 0] if is_grey else palette)[np.asarray(indices)]


def _tiff_samples(pixels: np.ndarray, tags: Any) -> np.ndarray:
    depth = tags.get(Tag.BitsPerSample, [1])[0]
    kind = tags.get(Tag.SampleFormat, [1])[0], depth
    pixels = pixels.astype(_SAMPLE_TYPES.get(kind, pixels.dtype), copy=False)
    if tags.get(Tag.PhotometricInterpretation) == 0 and depth > 8:
        # Zero is white, which Pillow allows for only up to 8 bits.
        return -pixels if pixels.dtype.kind == "f" else ~pixels
    return pixels
