"""Writing maps as TIFF or NIfTI, on the grid of the file that they were made from."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import tifffile
from PIL.ExifTags import Base as Tag

from skriesz._io.calibration import unit_name
from skriesz._io.itk import LPS_TO_RAS
from skriesz._io.nifti import RASTER_NOTE
from skriesz._io.picture import FilePath
from skriesz._io.source import Source, as_stored, stored_spacing
from skriesz._utils.extras import import_extra

Legend = Mapping[str, list[str] | dict[str, int]]
"""The "names" of a file's maps, or the number that each of its "classes" has."""
Writer = Callable[[Path, np.ndarray, Source, Legend], None]

_LONGEST_NIFTI_1_AXIS = 2**15 - 1


def write_maps(path: FilePath, layers: np.ndarray, source: Source | None, legend: Legend) -> None:
    """Save maps that lie along the last axis. A file at `path` stays until the new one is whole."""
    write, name = _writer_for(path), Path(path).name
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Choose another name for the file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder of {path} does not exist. Create it first.")
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
        write(Path(folder, name), layers, source or {}, legend)
        os.replace(Path(folder, name), target)


def _writer_for(path: FilePath) -> Writer:
    name = os.fspath(path).lower()
    if name.endswith((".tif", ".tiff")):
        return _write_tiff
    if name.endswith((".nii", ".nii.gz")):
        return _write_nifti
    raise ValueError(
        f"A map is saved as TIFF or NIfTI, but {path} is neither. End its name in .tif, .tiff, "
        ".nii or .nii.gz."
    )


def _write_tiff(path: Path, layers: np.ndarray, source: Source, legend: Legend) -> None:
    """An ImageJ hyperstack, with a channel for each map."""
    stack = as_stored(layers, source).transpose(2, 3, 1, 0)
    metadata = {"axes": "ZCYX", "Info": json.dumps(legend)}
    extras = {"Labels": list(legend["names"]) * len(stack)} if "names" in legend else {}
    resolution = None
    if (spacing := stored_spacing(source)) is not None:
        unit = source.get("unit") or 1
        x, y, z = (spacing / unit).tolist()
        resolution = 1 / x, 1 / y
        metadata |= {"unit": unit_name(unit), "spacing": str(z)}
    if "affine" in source:  # Viewers ignore it, but it lets the file be its scan's region.
        metadata["skriesz_affine"] = json.dumps(source["affine"].tolist())
    tifffile.imwrite(
        path,
        (plane for channels in stack for plane in channels),
        shape=stack.shape,
        dtype=stack.dtype,
        imagej=True,
        resolution=resolution,
        metadata=metadata | extras,
        extratags=[(Tag.Orientation, "H", 1, source.get("orientation", 1), False)],
    )


def _write_nifti(path: Path, layers: np.ndarray, source: Source, legend: Legend) -> None:
    """Several maps lie along the fourth axis, through which viewers step."""
    nibabel = import_extra("nibabel", "nifti")
    n_axes = source.get("n_axes", 3 if "affine" in source else layers.ndim - 1)
    if "affine" not in source and "orientation" not in source:  # As nibabel saves an array.
        sizes = [*(source.get("spacing") or ()), 1, 1, 1][:3]
        source = Source(affine=np.diag([*sizes, 1.0]), order=(0, 1, 2), flips=(), unit=1)
    voxels = as_stored(layers, source)
    if voxels.shape[3] == 1:
        voxels = voxels[..., 0] if n_axes == 3 else voxels[..., 0, 0]
    is_long = max(voxels.shape) > _LONGEST_NIFTI_1_AXIS
    image = (nibabel.Nifti2Image if is_long else nibabel.Nifti1Image)(voxels, None)
    header = image.header
    if "header" in source:  # Viewers differ in the fields that they trust, so all are kept.
        for field, value in source["header"].items():
            header[field] = value
    else:
        affine, unit = _nifti_affine(source)
        header.set_qform(affine, "scanner")
        header.set_sform(affine, "scanner")
        header.set_xyzt_units(unit)
    if "orientation" in source:
        header["descrip"] = f"{RASTER_NOTE}{source['orientation']}"
    if "classes" in legend:
        header.set_intent("label")
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", json.dumps(legend).encode()))
    nibabel.save(image, path)


def _nifti_affine(source: Source) -> tuple[np.ndarray, str]:
    """Where the viewers that are built on ITK show the source, and the unit of that."""
    if "affine" not in source:
        spacing = stored_spacing(source)
        return LPS_TO_RAS @ np.diag([1, 1, 1, 1] if spacing is None else [*spacing, 1]), "mm"
    unit = source["unit"] or 1  # ITK takes the numbers of a NRRD file as they are.
    return source["affine"] / [[unit], [unit], [unit], [1]], "mm" if unit == 1 else "unknown"
