"""The grid on which a file stores its pixels, and the way back to it."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from skriesz._io.values import upright

# The other EXIF orientations undo themselves.
_UNDONE_BY = {6: 8, 8: 6}


class Source(TypedDict, total=False):
    """What reading did to a file's axes. It is plain data, since saved maps hold it.

    A medical file has an `affine`, a picture of rows and columns has an `orientation`, and an
    array has neither.
    """

    affine: np.ndarray
    """From the stored indices x, y and z to RAS+ millimetres."""
    order: Sequence[int]
    """The stored axis that each axis was."""
    flips: Sequence[int]
    """The stored axes that were reversed."""
    n_axes: int
    """2 if a medical file has no z axis at all."""
    header: dict[str, Any]
    """The fields by which a NIfTI file places its voxels."""
    orientation: int
    """As in EXIF."""
    spacing: Sequence[float] | None
    """Without an affine: in millimetres, along the stored pages, rows and columns."""
    unit: float | None
    """The millimetres in the unit that the file names."""


def as_stored(layers: np.ndarray, source: Source) -> np.ndarray:
    """A view of maps, which lie along the last axis, with the axes (x, y, z, map) of their file."""
    is_flat = layers.ndim == 3
    if "affine" in source:
        layers = layers[:, :, None] if is_flat else layers
        return np.flip(layers.transpose(*np.argsort(source["order"]), 3), tuple(source["flips"]))
    orientation = source.get("orientation", 1)
    pages = layers[None] if is_flat else layers
    return upright(pages, _UNDONE_BY.get(orientation, orientation), 1, 2).swapaxes(0, 2)


def stored_spacing(source: Source) -> np.ndarray | None:
    """In millimetres along x, y and z."""
    if "affine" in source:
        return np.linalg.norm(source["affine"][:3, :3], axis=0)
    spacing = source.get("spacing")
    return None if spacing is None else np.array([*spacing[::-1], 1][:3], float)
