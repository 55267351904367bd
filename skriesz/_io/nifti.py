"""NIfTI files, through nibabel."""

import math
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from skriesz._io.geometry import placed
from skriesz._io.picture import Alpha, Picture, Wanted, blank, native
from skriesz._io.values import upright, whole_labels
from skriesz._utils.extras import import_extra
from skriesz._utils.limits import check_size

_MILLIMETRES = {1: 1000.0, 2: 1.0, 3: 0.001}  # By unit code.
_PLACING_FIELDS = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z"),
)
RASTER_NOTE = "skriesz map of rows and columns, orientation "
"""Starts the description of a map whose source is a picture, which has no place in the world."""


def read(path: str, wanted: Wanted) -> Picture:
    image = import_extra("nibabel", "nifti").load(path, mmap=False)
    header, stored, proxy = image.header, image.shape, image.dataobj
    # The fourth axis is time, and the fifth holds a voxel's components.
    if len(stored) < 2 or math.prod(stored[3:4] + stored[5:]) != 1:
        raise ValueError(
            f"{path} has shape {stored}, which is not one image or volume. Save each volume "
            "as a file of its own, as nibabel.four_to_three does."
        )
    grid = (*stored, 1)[:3]
    check_size(path, stored[:3])

    # Without a code the file has no orientation, and nibabel's stand-in would flip an axis.
    affine = image.affine.copy() if header["sform_code"] or header["qform_code"] else np.eye(4)
    steps = [math.hypot(*column) for column in affine[:3, :3].T.tolist()]
    sizes = _voxel_sizes(header["pixdim"][1:4].tolist(), steps, grid, path)
    if not _agree(sizes, steps, 1e-3):
        affine[:3, :3] *= np.divide(sizes, steps)
    if unit := _MILLIMETRES.get(int(header["xyzt_units"]) % 8):
        affine[:3] *= unit
        sizes = [size * unit for size in sizes]

    voxels = blank(stored) if wanted == "header" else proxy.get_unscaled()
    alpha: Alpha = "yes" if "A" in (voxels.dtype.names or ()) else "no"
    if voxels.dtype.names:
        voxels = structured_to_unstructured(voxels)
    elif wanted != "header" and (proxy.slope, proxy.inter) != (1, 0):
        voxels = _scaled(voxels, proxy.slope, proxy.inter, wanted)
    n_channels = voxels.size // math.prod(grid)
    voxels = native(voxels).reshape((*grid, n_channels) if n_channels > 1 else grid)
    picture = placed(voxels, affine, path, wanted, sizes=sizes, alpha=alpha, unit=unit)
    note = header["descrip"].item().decode(errors="replace")
    if wanted == "region" and note.startswith(RASTER_NOTE) and n_channels == 1:
        pages = np.flip(picture.pixels, (0, 1)).T  # Columns and rows run against RAS+.
        return Picture(upright(pages, int(note.removeprefix(RASTER_NOTE)), -2, -1), pages.ndim)
    assert picture.source is not None
    picture.source.update({"n_axes": min(len(stored), 3), "header": _placing_fields(header)})
    return picture


def _placing_fields(header: Any) -> dict[str, Any]:
    """Those of space alone, since a map's fourth axis is not time."""
    return {field: header[field].tolist() for field in _PLACING_FIELDS} | {
        "pixdim": [*header["pixdim"][:4].tolist(), 1, 1, 1, 1],
        "xyzt_units": int(header["xyzt_units"]) % 8,
    }


def _scaled(stored: np.ndarray, slope: float, intercept: float, wanted: Wanted) -> np.ndarray:
    """The values, in the smallest float that holds their steps."""
    is_coarse = wanted == "image" and abs(intercept) < 2**20 * abs(slope)
    voxels = stored.astype(np.promote_types(stored.dtype, "f4" if is_coarse else "f8"))
    voxels *= slope
    voxels += intercept
    step = abs(slope) if stored.dtype.kind in "iu" else 0
    return whole_labels(voxels, step) if wanted == "region" else voxels


def _voxel_sizes(
    declared: list[float], steps: list[float], grid: tuple[int, ...], path: str
) -> list[float]:
    """Reconcile the header's voxel sizes with its affine's. Writers leave either at 1."""
    is_unset = _agree(
        [size if n > 1 else 1 for size, n in zip(declared, grid, strict=True)], [1] * 3
    )
    declared = [
        size if n > 1 else step for size, step, n in zip(declared, steps, grid, strict=True)
    ]
    if all(0 < size < math.inf for size in declared + steps):
        if _agree(declared, steps, 1e-3) or _agree(steps, [1] * 3):
            return declared
        if is_unset:
            return steps
    raise ValueError(
        f"{path} has no clear spacing: {np.round(declared, 6)} by its pixdim and "
        f"{np.round(steps, 6)} by its affine. Correct the header, or pass "
        "skriesz.Scan(array, spacing=...)."
    )


def _agree(some: list[float], others: list[float], tolerance: float = 1e-5) -> bool:
    return all(abs(a - b) <= tolerance * b for a, b in zip(some, others, strict=True))
