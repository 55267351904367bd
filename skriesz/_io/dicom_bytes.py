"""What SimpleITK does not tell of a DICOM file, or tells only by reading all of it."""

import mmap
import os

_START_LENGTH = 1024
"""The bytes at the start of a file that say what kind of object it holds."""

FRAME_GROUPS = b"\0\x52\x30\x92"
_SHARED_GROUPS, _PIXEL_DATA = b"\0\x52\x29\x92", b"\xe0\x7f\x10\0"
_FRAMES, _ROWS, _COLUMNS = b"\x28\0\x08\0", b"\x28\0\x10\0", b"\x28\0\x11\0"
_STORAGE = b"1.2.840.10008.5.1.4.1.1."
_DICOMDIR = b"1.2.840.10008.1.3.10"
_DOSE = "481.2."
_NO_IMAGE = "a DICOM object that holds no image. Pass the images' file or folder"
# By the start of the storage class: what the object is, and what to do.
_NOT_IMAGES = {
    "481.3.": "an RTSTRUCT, which holds contours. Convert it to a NIfTI or NRRD mask with "
    "dcmrtstruct2nii, plastimatch or 3D Slicer",
    **dict.fromkeys(
        ("66.4.", "66.7."),
        "a DICOM-SEG. Convert it to a NIfTI or NRRD mask with dcmqi's segimage2itkimage or "
        "3D Slicer",
    ),
    "77.1.6.": "a whole slide in tiles. Read a part of it with OpenSlide, and pass the array",
    **dict.fromkeys(("4.2.", "9.", "11.", "66.", "88.", "104.", "DICOMDIR"), _NO_IMAGE),
    **dict.fromkeys((f"481.{number}." for number in range(4, 23)), _NO_IMAGE),
}


def has_signature(start: bytes) -> bool:
    # Old files have no preamble, and begin with the elements of group 2 or 8.
    return start[128:132] == b"DICM" or (start[:2] in (b"\2\0", b"\x08\0") and _STORAGE in start)


def start_of(file: str) -> bytes:
    # A file object would cost a twentieth of the time that a small image takes to read.
    descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return os.read(descriptor, _START_LENGTH)
    finally:
        os.close(descriptor)


def _storage_class(start: bytes) -> str:
    """The end of the class's UID. ITK cannot open objects without pixels, to say what they are."""
    rest = start.partition(_STORAGE)[2]
    number = rest[: len(rest) - len(rest.lstrip(b"0123456789."))]
    return "DICOMDIR" if _DICOMDIR in start else number.decode() + "."


def is_slice(start: bytes) -> bool:
    """False for what is exported beside a series: contours, doses, plans and reports."""
    kind = _storage_class(start)
    return kind == "77.1.6." or not kind.startswith((_DOSE, *_NOT_IMAGES))


def check_is_image(start: bytes, name: str) -> None:
    kind = _storage_class(start)
    for prefix, explanation in _NOT_IMAGES.items():
        if kind.startswith(prefix):
            raise ValueError(f"{name} is {explanation}.")


def split(file: str) -> tuple[bytes, int | None]:
    """The elements before the pixels, and the pixels' length if they are plain and end the file."""
    with _mapped(file) as data:
        if (end := data.find(_PIXEL_DATA)) < 0:
            return b"", None
        first = end + (12 if data[end + 4 : end + 6] in (b"OB", b"OW") else 8)
        length = int.from_bytes(data[first - 4 : first], "little")
        return data[:end], length if first + length == len(data) else None


def claims_at_most(elements: bytes, n_pixels: int) -> bool:
    """Whether the rows, columns and frames are found, and make no more pixels than this."""
    rows, columns = (
        max((int.from_bytes(value, "little") for value in _values(elements, code)), default=0)
        for code in (_ROWS, _COLUMNS)
    )
    frames = [value.strip(b" \0") for value in _values(elements, _FRAMES)]
    if not all(map(bytes.isdigit, frames)):
        return False
    return 0 < rows * columns * max(map(int, frames), default=1) <= n_pixels


def frame_groups(file: str) -> bytes:
    """The sequences that describe a file's frames, if it has one for each frame."""
    with _mapped(file) as data:
        if (start := data.find(FRAME_GROUPS)) < 0:
            return b""
        shared = data.rfind(_SHARED_GROUPS, 0, start)
        return data[start if shared < 0 else shared : data.find(_PIXEL_DATA, start)]


def decimals(data: bytes, code: bytes) -> list[list[float]]:
    return [numbers(value.decode().strip(" \0")) for value in _values(data, code)]


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split("\\") if number]


def _mapped(file: str) -> mmap.mmap:
    with open(file, "rb", buffering=0) as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _values(data: bytes, code: bytes) -> list[bytes]:
    """The value of each short element with this tag, in either little-endian encoding."""
    found = []
    for rest in data.split(code)[1:]:
        length = int.from_bytes(rest[2:4] if rest[:2].isalpha() else rest[:4], "little")
        if 0 < length < 256:
            found.append(rest[4 : 4 + length])
    return found
