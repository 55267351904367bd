"""A user's own PIL image, which keeps its pixels, its mode and its page."""

import io
import threading
from pathlib import Path
from typing import Any

from PIL.ExifTags import Base as Tag

from skriesz._io import pillow, tiff
from skriesz._io.picture import Picture, Wanted
from skriesz._utils.limits import check_size

# Images read from their streams lazily, and one may stand in X many times.
_STREAMS = threading.Lock()


def read(image: Any, name: str, wanted: Wanted) -> Picture:
    check_size(name, image.size[::-1])
    with _STREAMS:
        may_hold_more = image.format in ("TIFF", "PPM", "SGI", *pillow.DECODERS)
        data = _file_of(image) if may_hold_more else b""
        try:
            fresh = type(image)(io.BytesIO(data)) if data else image
        except SyntaxError:  # Its path now leads to another kind of file.
            fresh, data = image, b""
        is_deep = pillow.is_cut(fresh)
        if data and image.format in ("JPEG2000", "AVIF") and image.mode[0] != "I":
            is_deep = pillow.decode(image, data).itemsize > 1
        if is_deep:  # Even while its file is at hand, since pickling for a worker would cut it.
            raise ValueError(f"{name} has samples that PIL cuts to 8 bits. Pass the file's path.")
        # Pillow shows one page and changes some samples, so only edits are taken from it.
        is_tiff = data and image.format == "TIFF"
        if is_tiff and (fresh.is_animated or image.tile or fresh.tobytes() == image.tobytes()):
            picture = tiff.read(name, wanted, io.BytesIO(data))
            return Picture(
                picture.pixels, picture.spatial_dims, picture.alpha, source=picture.source
            )
        if _is_misread(getattr(fresh, "tag_v2", {}), wanted == "region"):
            raise ValueError(f"{name} has samples that Pillow changes. Pass its path or an array.")
        if getattr(image, "tile", None) and image.fp is None:
            raise ValueError(f"{name} was closed before it was loaded. Pass the file's path.")
        return pillow.picture_of(image, name, wanted)


def _is_misread(tags: Any, is_region: bool) -> bool:
    """Whether Pillow gives a TIFF page with these tags the wrong sign, byte order or white."""
    kind, n_bits = tags.get(Tag.SampleFormat, [1])[0], tags.get(Tag.BitsPerSample, [1])[0]
    is_swapped = kind > 1 and tags.prefix == b"MM" and tags.get(Tag.Compression, 1) > 1
    # Pillow inverts up to 8 bits, which suits an image but not a region.
    is_inverted = tags.get(Tag.PhotometricInterpretation) == 0 and (n_bits > 8 or is_region)
    return is_swapped or is_inverted or (kind, n_bits) in ((2, 8), (1, 32))


def _file_of(image: Any) -> bytes:
    """The bytes that `image` was opened from, if they can still be had."""
    stream, path = getattr(image, "fp", None), getattr(image, "filename", "")
    if (stream is None or stream.closed) and path and Path(path).is_file():
        return Path(path).read_bytes()
    if stream is None and image.format == "TIFF" and getattr(image, "is_animated", False):
        page, pixels = image.tell(), image.copy()
        image.seek(0 if page else 1)  # Turning a page gives a loaded stack its stream back.
        image.seek(page)
        stream = image.fp
        image.paste(pixels)
    if stream is None or stream.closed:
        return b""
    position = stream.tell()
    stream.seek(0)
    data = stream.read()
    stream.seek(position)
    return data
