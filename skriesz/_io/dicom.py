"""DICOM files, and folders that hold one series, through SimpleITK."""

import mmap
import os
from dataclasses import replace
from typing import Any

import numpy as np

from skriesz._io.geometry import placed, rounded, stack_slices
from skriesz._io.itk import LPS_TO_RAS, affine_of, array_of, file_reader, simple_itk
from skriesz._io.picture import Picture, Wanted, blank
from skriesz._utils.limits import check_size

START_LENGTH = 1024
"""The bytes at the start of a file that say what kind of object it holds."""

_SERIES, _POSITION, _ORIENTATION = "0020|000e", "0020|0032", "0020|0037"
# Series, rows, columns, frames, position, orientation, pixel spacing, intercept and slope.
_SLICE_TAGS = (
    *(_SERIES, "0028|0010", "0028|0011", "0028|0008", _POSITION, _ORIENTATION),
    *("0028|0030", "0028|1052", "0028|1053"),
)
_PIXEL_SPACINGS = ("0028|0030", "0018|1164")
_FRAME_TIMES = ("0018|1063", "0018|1065")
_SHARED_GROUPS, _FRAME_GROUPS, _PIXEL_DATA = b"\0\x52\x29\x92", b"\0\x52\x30\x92", b"\xe0\x7f\x10\0"
_FRAME_POSITION = b"\x20\0\x32\0"
# Orientation, pixel spacing, intercept and slope.
_ALIKE_IN_FRAMES = (b"\x20\0\x37\0", b"\x28\0\x30\0", b"\x28\0\x52\x10", b"\x28\0\x53\x10")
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


def read(path: str, wanted: Wanted) -> Picture:
    if not os.path.isdir(path):
        return _read_file(path, path, wanted)
    entries = sorted(entry.path for entry in os.scandir(path) if _may_be_dicom(entry))
    starts = {file: _start(file) for file in entries}
    found = [f for f, start in starts.items() if has_signature(start) or f.lower().endswith(".dcm")]
    if not found:
        raise IsADirectoryError(
            f"{path} is a folder with no DICOM files of its own. Pass the folder of one series, "
            "or list its images with skriesz.datasets.load_image_folder."
        )
    files = [file for file in found if _is_slice(starts[file])] or found[:1]
    return _read_series(files, path, wanted) if files[1:] else _read_file(files[0], path, wanted)


def samples_among(files: list[str], folder: str) -> list[str]:
    """Of a folder's DICOM files, those that are images of their own, or the folder if a series."""
    files = [file for file in files if _is_slice(_start(file))]
    if len(files) < 2:
        return files
    series = []
    for file in files:
        reader = file_reader(file, "GDCMImageIO")
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise ValueError(f"{file} cannot be read as DICOM. Replace or remove it.") from error
        is_slice = reader.GetSize()[2] == 1 and _tag(reader, _POSITION)
        series.append(_tag(reader, _SERIES) if is_slice else file)
    if len(set(series)) == len(files):
        return files
    if len(set(series)) > 1:
        raise _several_series(folder)
    return [folder]


def _may_be_dicom(entry: os.DirEntry[str]) -> bool:
    return (
        entry.is_file()
        and not entry.name.startswith(".")
        and not entry.name.endswith(("~", ".bak"))
    )


def _start(file: str) -> bytes:
    with open(file, "rb", buffering=0) as stream:
        return stream.read(START_LENGTH)


def _storage_class(start: bytes) -> str:
    """The end of the class's UID. ITK cannot open objects without pixels, to say what they are."""
    rest = start.partition(_STORAGE)[2]
    number = rest[: len(rest) - len(rest.lstrip(b"0123456789."))]
    return "DICOMDIR" if _DICOMDIR in start else number.decode() + "."


def _is_slice(start: bytes) -> bool:
    """False for what is exported beside a series: contours, doses, plans and reports."""
    kind = _storage_class(start)
    return kind == "77.1.6." or not kind.startswith((_DOSE, *_NOT_IMAGES))


def _several_series(folder: str) -> ValueError:
    return ValueError(
        f"{folder} holds several DICOM series, or images that form no volume. Put each series in "
        "a folder of its own, or pass single files."
    )


def _tag(reader: Any, key: str) -> str:
    return reader.GetMetaData(key).strip(" \0") if reader.HasMetaDataKey(key) else ""


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split("\\") if number]


def _opened(file: str, name: str, wanted: Wanted) -> Any:
    """A reader that has the file's header, unless ITK would give wrong values for it."""
    start = _start(file)
    kind = _storage_class(start)
    for prefix, explanation in _NOT_IMAGES.items():
        if kind.startswith(prefix):
            raise ValueError(f"{name} is {explanation}.")
    reader = file_reader(file, "GDCMImageIO")
    reader.ReadImageInformation()
    colours, n_bits = _tag(reader, "0028|0004"), int(_tag(reader, "0028|0100") or 0)
    if wanted == "region" and colours in ("MONOCHROME1", "PALETTE COLOR"):
        raise ValueError(
            f"{name} is in {colours}, whose stored values SimpleITK does not give. Save the "
            "region as NIfTI or NRRD."
        )
    is_rle, is_big_endian = (b"1.2.840.10008.1.2" + end in start for end in (b".5", b".2"))
    if (is_rle and colours == "RGB" and n_bits > 8) or (is_big_endian and n_bits > 16):
        raise ValueError(
            f"{name} has {n_bits}-bit samples in an encoding that SimpleITK reads wrongly. Read "
            "it with pydicom, and pass the array."
        )
    if "MOSAIC" in _tag(reader, "0008|0008"):
        raise ValueError(f"{name} is a mosaic of slices. Convert it to NIfTI with dcm2niix.")
    return reader


def _affine(reader: Any) -> tuple[np.ndarray, bool]:
    """The affine, and whether the file has a spacing. ITK heeds these tags only in some classes."""
    affine = affine_of(reader)
    sizes = np.array(reader.GetSpacing())
    declared = next(filter(None, (_numbers(_tag(reader, key)) for key in _PIXEL_SPACINGS)), [0])
    has_spacing = bool((sizes[:2] != 1).any())
    if not has_spacing and min(declared) > 0:
        affine[:3, :2] *= declared[::-1]
        sizes[:2], has_spacing = declared[::-1], True
    if (cosines := _numbers(_tag(reader, _ORIENTATION))) and _tag(reader, _POSITION):
        axes = np.array([cosines[:3], cosines[3:], np.cross(cosines[:3], cosines[3:])])
        if not np.allclose(
            affine[:3, :2], LPS_TO_RAS[:3, :3] @ axes.T[:, :2] * sizes[:2], atol=1e-3
        ):
            affine[:3, :3] = LPS_TO_RAS[:3, :3] @ axes.T * sizes
        affine[:, 3] = LPS_TO_RAS @ [*_numbers(_tag(reader, _POSITION)), 1]
    return affine, has_spacing


def _read_file(file: str, name: str, wanted: Wanted) -> Picture:
    reader = _opened(file, name, wanted)
    size = reader.GetSize()
    check_size(name, size[1::-1] if size[2] == 1 else size[::-1])
    affine, has_spacing = _affine(reader)
    order, is_placed = None, bool(_tag(reader, _POSITION))
    if size[2] > 1:
        if any(_tag(reader, key) for key in _FRAME_TIMES):
            raise ValueError(
                f"{name} is a film of {size[2]} time points. Pass one frame as an array, such as "
                "SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))[0]."
            )
        order, affine = _stack_frames(file, reader, affine, name)
        is_placed = order is not None or _tag(reader, "0054|0081") == str(size[2])
    voxels = blank(size[::-1]) if wanted == "header" else array_of(reader.Execute())
    if order is not None and (np.diff(order) != 1).any() and wanted != "header":
        voxels = voxels[order]
    raster = affine[:, [1, 0, 2, 3]]
    if not is_placed and size[2] > 1:
        return Picture(voxels, None)
    if not is_placed:  # As a radiograph is: it stays upright.
        spacing = rounded(np.linalg.norm(raster[:3, :2], axis=0)) if has_spacing else None
        return Picture(voxels[0], 2, spacing=spacing, affine=raster, unit=1)
    picture = placed(voxels.swapaxes(0, 2), affine, name, wanted, unit=1, has_one_order=False)
    return replace(
        picture,
        spacing=picture.spacing if has_spacing or order is not None else None,
        raster_affine=raster if size[2] == 1 else None,
    )


def _stack_frames(
    file: str, reader: Any, affine: np.ndarray, name: str
) -> tuple[np.ndarray | None, np.ndarray]:
    """The order of a file's frames, if they have positions, and their affine.

    ITK hides the tags of each frame, and falls back on defaults where they are uneven.
    """
    n_frames = reader.GetSize()[2]
    if offsets := _numbers(_tag(reader, "3004|000c")):
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        steps = np.outer(np.subtract(offsets, offsets[0]), normal / np.linalg.norm(normal))
        return stack_slices(affine[:3, 3] + steps, affine, name)
    with open(file, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (start := data.find(_FRAME_GROUPS)) < 0:
            return None, affine
        shared = data.rfind(_SHARED_GROUPS, 0, start)
        groups = data[start if shared < 0 else shared : data.find(_PIXEL_DATA, start)]
    cosines, sizes, *rescaling = (_decimals(groups, tag) for tag in _ALIKE_IN_FRAMES)
    for found in cosines, sizes, *rescaling:
        # Some scanners repeat each frame's tags in a private sequence.
        if found and np.ptp(found[:: max(1, len(found) // n_frames)], axis=0).max() > 1e-4:
            raise ValueError(
                f"{name} has frames that differ in their orientation, spacing or rescaling. "
                "Convert it to NIfTI with dcm2niix."
            )
    positions = _decimals(groups.partition(_FRAME_GROUPS)[2], _FRAME_POSITION)
    if len(positions) < n_frames:
        return None, affine
    if cosines and sizes:
        affine[:3, :2] = LPS_TO_RAS[:3, :3] @ np.reshape(cosines[0], (2, 3)).T * sizes[0][::-1]
    positions = positions[:: len(positions) // n_frames][:n_frames]
    return stack_slices(np.array(positions) * [-1, -1, 1], affine, name)


def _decimals(data: bytes, tag: bytes) -> list[list[float]]:
    """The numbers of each decimal element with this tag, in either little-endian encoding."""
    found = []
    for rest in data.split(tag)[1:]:
        length = int.from_bytes(rest[2:4] if rest[:2] == b"DS" else rest[:4], "little")
        if 0 < length < 256:
            found.append(_numbers(rest[4 : 4 + length].decode().strip(" \0")))
    return found


def _read_series(files: list[str], name: str, wanted: Wanted) -> Picture:
    """ITK decodes the files in the order given. Their own tags say where each one lies."""
    first = _opened(files[0], name, wanted)
    size, (affine, has_spacing) = first.GetSize(), _affine(first)
    check_size(name, shape := (len(files), *size[1::-1]))
    if wanted == "header":
        image, tags = None, _header_tags(files)
    else:
        image, tags = _decode_series(files, name)
    positions = [_numbers(row[4]) for row in tags]
    planes = [_numbers(text) for text in {"\\".join(row[5:7]) for row in tags}]
    if (
        len({tuple(row[:4]) for row in tags}) > 1
        or size[2] > 1
        or {len(position) for position in positions} != {3}
        or {len(plane) for plane in planes} not in ({6}, {8})
        or np.ptp(planes, axis=0).max() > 1e-3
    ):
        raise _several_series(name)
    order, affine = stack_slices(np.array(positions) * [-1, -1, 1], affine, name)
    voxels = blank(shape) if image is None else simple_itk().GetArrayViewFromImage(image)[order]
    picture = placed(voxels.swapaxes(0, 2), affine, name, wanted, unit=1, has_one_order=False)
    return picture if has_spacing else replace(picture, spacing=None)


def _header_tags(files: list[str]) -> list[list[str]]:
    reader, tags = file_reader(files[0], "GDCMImageIO"), []
    for file in files:
        reader.SetFileName(file)
        reader.ReadImageInformation()
        tags.append([_tag(reader, key) for key in _SLICE_TAGS])
    return tags


def _decode_series(files: list[str], name: str) -> tuple[Any, list[list[str]]]:
    sitk = simple_itk()
    reader = sitk.ImageSeriesReader()
    reader.SetImageIO("GDCMImageIO")
    reader.SetFileNames(files)
    reader.MetaDataDictionaryArrayUpdateOn()
    reader.SetSpacingWarningRelThreshold(np.inf)  # The files are not in order yet.
    try:
        image = reader.Execute()
    except RuntimeError:
        if len({tuple(tags[:4]) for tags in _header_tags(files)}) > 1:
            raise _several_series(name) from None
        raise
    has, get = reader.HasMetaDataKey, reader.GetMetaData
    tags = [
        [get(index, key).strip(" \0") if has(index, key) else "" for key in _SLICE_TAGS]
        for index in range(len(files))
    ]
    is_float = image.GetPixelID() == sitk.sitkFloat64
    if not is_float and len({tuple(row[-2:]) for row in tags}) > 1:
        # ITK has cast every slice to the type that suits the first one's rescaling.
        reader.SetOutputPixelType(sitk.sitkFloat64)
        image = reader.Execute()
    return image, tags
