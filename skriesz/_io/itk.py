"""NRRD and MetaImage files, through SimpleITK."""

import itertools
import math
import os
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from skriesz._io.calibration import millimetres_in
from skriesz._io.geometry import placed
from skriesz._io.picture import Alpha, Picture, Wanted, blank
from skriesz._utils.extras import import_extra
from skriesz._utils.limits import MAX_PIXELS, check_size

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])


def read_nrrd(path: str, wanted: Wanted) -> Picture:
    fields = _fields(path, ":")  # ITK passes over units, and the kinds of channel.
    kinds = fields.get("kinds", "").lower().split()
    if "time" in kinds or any(key.endswith(" index type") for key in fields):
        raise _several_volumes(path)
    units = fields.get("space units", fields.get("units", "")).replace('"', " ").split()
    sizes = {millimetres_in(unit) for unit in units} - {None}
    if len(sizes) > 1:
        raise ValueError(f"{path} mixes the units {units}. Save it with one unit.")
    alpha: Alpha | None = "yes" if "rgba-color" in kinds else "no" if "list" in kinds else None
    unit = sizes.pop() if sizes else None
    return _read(path, wanted, "NrrdImageIO", fields.get("sizes", ""), alpha, unit)


def read_metaimage(path: str, wanted: Wanted) -> Picture:
    return _read(path, wanted, "MetaImageIO", _fields(path, "=").get("DimSize", ""), None, None)


def _read(
    path: str, wanted: Wanted, io: str, lengths: str, alpha: Alpha | None, unit: float | None
) -> Picture:
    reader, image = file_reader(path, io), None
    # Decoding gives the header too, so it is read on its own only if its size is in doubt.
    n_values = math.prod(int(n) if n.isdecimal() else 0 for n in lengths.split() or [""])
    if wanted != "header" and 0 < n_values <= MAX_PIXELS:
        image = reader.Execute()
    else:
        reader.ReadImageInformation()
    size, n_channels = reader.GetSize(), reader.GetNumberOfComponents()
    if any(length > 1 for length in size[3:]):
        raise _several_volumes(path)
    check_size(path, size)
    shape = (*(*size, 1)[2::-1], *[n_channels] * (n_channels > 1))
    if wanted != "header" and image is None:
        image = reader.Execute()
    voxels = blank(shape) if image is None else array_of(image).reshape(shape)
    affine = affine_of(reader)
    affine[:3] *= unit or 1
    # ITK stores RGBA as it does any four channels.
    alpha = alpha or ("maybe" if n_channels == 4 and voxels.dtype == np.uint8 else "no")
    return placed(
        voxels.swapaxes(0, 2), affine, path, wanted,
        alpha=alpha, unit=unit, has_one_order=False, n_stored_axes=min(len(size), 3),
    )  # fmt: skip


def _several_volumes(path: str) -> ValueError:
    return ValueError(
        f"{path} holds several volumes or time points. Save one as a file of its own, such as "
        "SimpleITK.ReadImage(path)[..., 0]."
    )


def simple_itk() -> ModuleType:
    return import_extra("SimpleITK", "medical")


def file_reader(path: str, io: str) -> Any:
    reader = simple_itk().ImageFileReader()
    reader.SetImageIO(io)
    reader.SetFileName(path)
    return reader


def array_of(image: Any) -> np.ndarray:
    """A read-only view, which keeps the image alive."""
    return simple_itk().GetArrayViewFromImage(image)


def affine_of(reader: Any) -> np.ndarray:
    """From the indices x, y and z to RAS+."""
    n_axes, affine = reader.GetDimension(), np.eye(4)
    kept = min(n_axes, 3)
    steps = np.array(reader.GetDirection()).reshape(n_axes, n_axes) * reader.GetSpacing()
    affine[:kept, :kept], affine[:kept, 3] = steps[:kept, :kept], reader.GetOrigin()[:kept]
    return LPS_TO_RAS @ affine


def _fields(path: str, separator: str) -> dict[str, str]:
    """The lines of a text header, which ends at a blank line or where the voxels start."""
    fields = {}
    with open(path, "rb") as stream:
        for line in itertools.takewhile(bytes.strip, stream):
            key, _, value = line.decode(errors="surrogateescape").partition(separator)
            fields[key.strip()] = value.strip()
            if fields.get("ElementDataFile", "").upper() == "LOCAL":
                break
    return fields


def data_files(header: Path) -> set[Path]:
    """The files in which a .mhd or .nhdr header keeps its voxels."""
    fields = _fields(os.fspath(header), "=" if header.suffix.lower() == ".mhd" else ":")
    name = fields.get("ElementDataFile") or fields.get("data file") or fields.get("datafile", "")
    if name.startswith("LIST"):
        return {header.parent / line for line, value in fields.items() if not value}
    if "%" in name:  # A numbered file for each slice.
        return set(header.parent.glob(re.sub(r"%\d*d", "*", name.split()[0])))
    return {header.parent / name}
