"""Folders that hold one DICOM series, through SimpleITK."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from skriesz._io.dicom import (
    ORIENTATION,
    POSITION,
    check_length,
    check_values,
    plane_of,
    read_file,
    tag,
)
from skriesz._io.dicom_bytes import (
    check_is_image,
    has_signature,
    is_slice,
    numbers,
    split,
    start_of,
)
from skriesz._io.geometry import placed, stack_slices
from skriesz._io.itk import array_of, file_reader, simple_itk
from skriesz._io.picture import Picture, Wanted, blank
from skriesz._utils.limits import check_size

_SERIES = "0020|000e"
# Series, rows, columns, frames, position, orientation, pixel spacing, intercept and slope.
_SLICE_TAGS = (
    *(_SERIES, "0028|0010", "0028|0011", "0028|0008", POSITION, ORIENTATION),
    *("0028|0030", "0028|1052", "0028|1053"),
)


def read(path: str, wanted: Wanted) -> Picture:
    if not os.path.isdir(path):
        return read_file(path, path, wanted)
    entries = sorted(entry.path for entry in os.scandir(path) if _may_be_dicom(entry))
    starts = {file: start_of(file) for file in entries}
    found = [f for f, start in starts.items() if has_signature(start) or f.lower().endswith(".dcm")]
    if not found:
        raise IsADirectoryError(
            f"{path} is a folder with no DICOM files of its own. Pass the folder of one series, "
            "or list its images with skriesz.datasets.load_image_folder."
        )
    files = [file for file in found if is_slice(starts[file])] or found[:1]
    return _read_series(files, path, wanted) if files[1:] else read_file(files[0], path, wanted)


def samples_among(files: list[str], folder: str) -> list[str]:
    """Of a folder's DICOM files, those that are images of their own, or the folder if a series."""
    files = [file for file in files if is_slice(start_of(file))]
    if len(files) < 2:
        return files
    series = []
    for file in files:
        reader = file_reader(file, "GDCMImageIO")
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise ValueError(f"{file} cannot be read as DICOM. Replace or remove it.") from error
        is_placed = reader.GetSize()[2] == 1 and tag(reader, POSITION)
        series.append(tag(reader, _SERIES) if is_placed else file)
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


def _several_series(folder: str) -> ValueError:
    return ValueError(
        f"{folder} holds several DICOM series, or images that form no volume. Put each series in "
        "a folder of its own, or pass single files."
    )


def _read_series(files: list[str], name: str, wanted: Wanted) -> Picture:
    """ITK decodes the files in the order given. Their own tags say where each one lies."""
    check_is_image(start := start_of(files[0]), name)
    first = file_reader(files[0], "GDCMImageIO")
    first.ReadImageInformation()
    check_values(first, start, name, wanted)
    size, (affine, has_spacing) = first.GetSize(), plane_of(first)
    check_size(name, shape := (len(files), *size[1::-1]))
    if wanted == "header":
        image, tags = None, _header_tags(files)
    else:
        image, tags = _decode_series(files, name)
    positions = [numbers(row[4]) for row in tags]
    planes = [numbers(text) for text in {"\\".join(row[5:7]) for row in tags}]
    if not any(positions):
        raise ValueError(
            f"{name} holds DICOM images without positions, so they form no volume. Pass single "
            "files, or stack them yourself and pass the array."
        )
    if (
        _differ(tags)
        or size[2] > 1
        or {len(position) for position in positions} != {3}
        or {len(plane) for plane in planes} not in ({6}, {8})
        or np.ptp(planes, axis=0).max() > 1e-3
    ):
        raise _several_series(name)
    check_length(first, min(filter(None, (split(file)[1] for file in files)), default=None), name)
    order, affine = stack_slices(np.array(positions) * [-1, -1, 1], affine, name)
    voxels = blank(shape) if image is None else array_of(image)[order]
    picture = placed(voxels.swapaxes(0, 2), affine, name, wanted, unit=1, has_one_order=False)
    return picture if has_spacing else replace(picture, spacing=None)


def _differ(tags: list[list[str]]) -> bool:
    """Whether files differ in their series or their size. One frame may be left unsaid."""
    return len({(*row[:3], row[3] or "1") for row in tags}) > 1


def _header_tags(files: list[str]) -> list[list[str]]:
    reader, tags = file_reader(files[0], "GDCMImageIO"), []
    for file in files:
        reader.SetFileName(file)
        reader.ReadImageInformation()
        tags.append([tag(reader, key) for key in _SLICE_TAGS])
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
        if _differ(_header_tags(files)):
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
