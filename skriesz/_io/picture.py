"""What every reader gives."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from skriesz._io.source import Source
from skriesz._utils.limits import check_size

FilePath = str | os.PathLike[str]
Alpha = Literal["no", "yes", "maybe"]
Wanted = Literal["image", "region", "header"]
"""Values as they are measured, values as they are stored, or `blank` pixels."""


@dataclass(frozen=True)
class Picture:
    """Pixels in native byte order: the spatial axes, then one of channels if there are several."""

    pixels: np.ndarray
    spatial_dims: int | None
    """None if the file does not say what its axes are. They are then in the file's order."""
    alpha: Alpha = "no"
    """Whether the last channel is alpha; "maybe" if the file's writer only guessed so."""
    spacing: tuple[float, ...] | None = None
    """In millimetres, along the spatial axes."""
    is_calibration: bool = False
    """Whether `spacing` is a TIFF's calibration, which the user's spacing overrides."""
    affine: np.ndarray | None = None
    """From indices to RAS+ millimetres, 4×4. A 2-D image's third column is its normal."""
    reoriented: bool = False
    """Whether an array that another library reads from the file may be in another order."""
    unit: float | None = None
    """The millimetres in the unit that the file names, if it names one."""
    raster_affine: np.ndarray | None = None
    """The affine of the rows and columns of a DICOM slice, on which a plain image is drawn, or of
    the axes of a TIFF that holds a medical file's map."""
    source: Source | None = None
    """How the file stores the pixels, so that a map of them can be stored alike."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.pixels, dtype, copy=copy)


@dataclass(frozen=True)
class Header:
    """What is known of a `Picture` before it is decoded. `shape` may lack its channels."""

    shape: tuple[int, ...]
    spatial_dims: int | None
    spacing: tuple[float, ...] | None = None
    is_calibration: bool = False


def blank(shape: Sequence[int]) -> np.ndarray:
    """Pixels that take no memory, so that a header goes the same way as its image."""
    return np.broadcast_to(np.uint8(0), shape)


def native(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype.isnative else pixels.astype(pixels.dtype.newbyteorder("="))


def check_array_size(name: str, shape: Sequence[int]) -> None:
    """`check_size` for axes of unknown meaning, of which a short one may be colour."""
    lengths = list(shape)
    if len(lengths) > 2 and 0 < min(lengths) <= 4:
        lengths.remove(min(lengths))
    check_size(name, lengths)
