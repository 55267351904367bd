"""Single DICOM files, through SimpleITK."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from skriesz._io import dicom_bytes
from skriesz._io.dicom_bytes import decimals, numbers
from skriesz._io.geometry import placed, rounded, stack_slices
from skriesz._io.itk import LPS_TO_RAS, affine_of, array_of, file_reader
from skriesz._io.picture import Picture, Wanted, blank
from skriesz._io.source import Source
from skriesz._utils.limits import MAX_PIXELS, check_size

POSITION, ORIENTATION = "0020|0032", "0020|0037"
_PIXEL_SPACINGS = ("0028|0030", "0018|1164")
_FRAME_TIMES = ("0018|1063", "0018|1065")
_FRAME_POSITION = b"\x20\0\x32\0"
# Orientation, pixel spacing, intercept and slope.
_ALIKE_IN_FRAMES = (b"\x20\0\x37\0", b"\x28\0\x30\0", b"\x28\0\x52\x10", b"\x28\0\x53\x10")


def read_file(file: str, name: str, wanted: Wanted) -> Picture:
    dicom_bytes.check_is_image(start := dicom_bytes.start_of(file), name)
    reader, image = file_reader(file, "GDCMImageIO"), None
    elements, n_bytes = dicom_bytes.split(file)
    # ITK reads the whole file for its header, so that step is left out if the size is safe.
    if wanted != "header" and dicom_bytes.claims_at_most(elements, min(n_bytes or 0, MAX_PIXELS)):
        image = reader.Execute()
    else:
        reader.ReadImageInformation()
    size = reader.GetSize()
    check_size(name, size[1::-1] if size[2] == 1 else size[::-1])
    check_values(reader, start, name, wanted)
    check_length(reader, n_bytes, name)
    affine, has_spacing = plane_of(reader)
    order, is_placed = None, bool(tag(reader, POSITION))
    if size[2] > 1:
        if any(tag(reader, key) for key in _FRAME_TIMES):
            raise ValueError(
                f"{name} is a film of {size[2]} time points. Pass one frame as an array, such as "
                "SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))[0]."
            )
        order, affine = _stack_frames(file, reader, affine, name)
        is_placed = order is not None or tag(reader, "0054|0081") == str(size[2])
    voxels = (
        blank(size[::-1])
        if wanted == "header"
        else array_of(reader.Execute() if image is None else image)
    )
    if order is not None and (np.diff(order) != 1).any() and wanted != "header":
        voxels = voxels[order]
    raster = affine[:, [1, 0, 2, 3]]
    if not is_placed and size[2] > 1:
        source = Source(orientation=1, spacing=reader.GetSpacing()[::-1])
        return Picture(voxels, None, source=source)
    if not is_placed:  # As a radiograph is: it stays upright.
        spacing = rounded(np.linalg.norm(raster[:3, :2], axis=0)) if has_spacing else None
        source = Source(affine=affine, order=(1, 0, 2), flips=(), unit=1)
        return Picture(voxels[0], 2, spacing=spacing, affine=raster, unit=1, source=source)
    picture = placed(voxels.swapaxes(0, 2), affine, name, wanted, unit=1, has_one_order=False)
    return replace(
        picture,
        spacing=picture.spacing if has_spacing or order is not None else None,
        raster_affine=raster if size[2] == 1 else None,
    )


def check_values(reader: Any, start: bytes, name: str, wanted: Wanted) -> None:
    """Refuse a file for which ITK would give wrong values."""
    colours, n_bits = tag(reader, "0028|0004"), int(tag(reader, "0028|0100") or 0)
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
    if "MOSAIC" in tag(reader, "0008|0008"):
        raise ValueError(f"{name} is a mosaic of slices. Convert it to NIfTI with dcm2niix.")


def check_length(reader: Any, n_bytes: int | None, name: str) -> None:
    """ITK makes up the pixels that a file lacks."""
    n_bits = math.prod(reader.GetSize()) * int(tag(reader, "0028|0100") or 0)
    if n_bytes is not None and 8 * n_bytes < n_bits:
        raise ValueError(f"{name} has fewer pixels than its header says. Export it again.")


def tag(reader: Any, key: str) -> str:
    return reader.GetMetaData(key).strip(" \0") if reader.HasMetaDataKey(key) else ""


def plane_of(reader: Any) -> tuple[np.ndarray, bool]:
    """The affine, and whether the file has a spacing. ITK heeds these tags only in some classes."""
    affine = affine_of(reader)
    sizes = np.array(reader.GetSpacing())
    declared = next(filter(None, (numbers(tag(reader, key)) for key in _PIXEL_SPACINGS)), [0])
    has_spacing = bool((sizes[:2] != 1).any())
    if not has_spacing and min(declared) > 0:
        affine[:3, :2] *= declared[::-1]
        sizes[:2], has_spacing = declared[::-1], True
    if (cosines := numbers(tag(reader, ORIENTATION))) and tag(reader, POSITION):
        axes = LPS_TO_RAS[:3, :3] @ np.array([cosines[:3], cosines[3:]]).T
        if np.abs(affine[:3, :2] - axes * sizes[:2]).max() > 1e-3:
            affine[:3, :3] = np.column_stack([axes, np.cross(*axes.T)]) * sizes
        affine[:, 3] = LPS_TO_RAS @ [*numbers(tag(reader, POSITION)), 1]
    return affine, has_spacing


def _stack_frames(
    file: str, reader: Any, affine: np.ndarray, name: str
) -> tuple[np.ndarray | None, np.ndarray]:
    """The order of a file's frames, if they have positions, and their affine.

    ITK hides the tags of each frame, and falls back on defaults where they are uneven.
    """
    n_frames = reader.GetSize()[2]
    if offsets := numbers(tag(reader, "3004|000c")):
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        steps = np.outer(np.subtract(offsets, offsets[0]), normal / np.linalg.norm(normal))
        return stack_slices(affine[:3, 3] + steps, affine, name)
    groups = dicom_bytes.frame_groups(file)
    cosines, sizes, *rescaling = (decimals(groups, code) for code in _ALIKE_IN_FRAMES)
    for found in cosines, sizes, *rescaling:
        # Some scanners repeat each frame's tags in a private sequence.
        if found and np.ptp(found[:: max(1, len(found) // n_frames)], axis=0).max() > 1e-4:
            raise ValueError(
                f"{name} has frames that differ in their orientation, spacing or rescaling. "
                "Convert it to NIfTI with dcm2niix."
            )
    positions = decimals(groups.partition(dicom_bytes.FRAME_GROUPS)[2], _FRAME_POSITION)
    if len(positions) < n_frames:
        return None, affine
    if cosines and sizes:
        affine[:3, :2] = LPS_TO_RAS[:3, :3] @ np.reshape(cosines[0], (2, 3)).T * sizes[0][::-1]
    positions = positions[:: len(positions) // n_frames][:n_frames]
    return stack_slices(np.array(positions) * [-1, -1, 1], affine, name)
