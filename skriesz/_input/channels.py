"""Telling an image's channels and its transparency from its spatial axes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse

from skriesz._input.scans import PATH_TYPES
from skriesz._io import Picture
from skriesz._utils.checks import check_integer
from skriesz._utils.limits import check_size

_VOLUME_REMEDY = (
    "For volumes, set spatial_dims=3; for a retriever, in its features=RieszCovariance(). The "
    "curvelets and the learner are 2-D only, and take skriesz.Scan(volume, slice_axis=...)."
)


def as_picture(source: Any, name: str, read: Callable[[Any], Picture]) -> Picture:
    """Whatever `source` holds, with no regard yet to what an estimator expects."""
    if isinstance(source, Picture):
        return source
    if isinstance(source, (*PATH_TYPES, Image.Image)):
        picture = read(source)
    else:
        picture = Picture(_as_array(source, name), None)
    check_type(picture.pixels, name)
    return picture


def _as_array(source: Any, name: str) -> np.ndarray:
    """An array of `source` that keeps its mask."""
    if isinstance(source, np.ndarray) and source.dtype != object:
        return source
    is_na = type(source).__name__ == "NAType"
    if source is None or is_na or (isinstance(source, float) and source != source):
        raise ValueError(f"{name} is missing ({source}). Leave it out, with its label.")
    if sparse.issparse(source):
        raise TypeError(f"{name} is sparse; convert it with .toarray().")
    if hasattr(source, "GetSpacing") or hasattr(source, "dataobj"):
        raise TypeError(
            f"{name} is a SimpleITK or nibabel image, whose spacing and axes would be lost. Pass "
            "its file's path, or its array as skriesz.Scan(array, spacing=...)."
        )
    try:
        array = source if isinstance(source, np.ma.MaskedArray) else np.asarray(source)
        return array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} is not an image ({error}). Pass an array, a PIL image or a file's path; and "
            "for an image with a region, skriesz.Scan(image, region)."
        ) from error


def check_type(pixels: np.ndarray, name: str) -> None:
    if pixels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is complex. Pass np.abs of it.")
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"{name} has dtype {pixels.dtype}; pixels must be real or boolean.")


def channels_last(
    picture: Picture, name: str, n_axes: int, channel_axis: int | None
) -> tuple[np.ndarray, str]:
    """Pixels with `n_axes` spatial axes and then one of channels, and whether the last is alpha."""
    pixels, alpha = picture.pixels, picture.alpha
    if picture.spatial_dims is None and channel_axis is not None:
        if pixels.ndim != n_axes + 1:
            raise ValueError(
                f"{name} has shape {pixels.shape}, but with channel_axis={channel_axis} it needs "
                f"{n_axes} spatial axes and one of channels. "
                + _shape_remedy(name, pixels.ndim - 1, n_axes)
            )
        check_integer("channel_axis", channel_axis, -1 - n_axes, n_axes)
        pixels = np.moveaxis(pixels, channel_axis, -1)
    elif picture.spatial_dims is None:
        _check_array_shape(pixels.shape, name, n_axes)
        alpha = "maybe" if pixels.shape[n_axes:] == (4,) else "no"
    elif picture.spatial_dims != n_axes:
        layers = f" with {pixels.shape[2]} channels" if pixels.ndim > 2 else ""
        raise ValueError(
            f"{name} is a volume of shape {pixels.shape}. {_VOLUME_REMEDY}"
            if n_axes == 2
            else f"{name} is a 2-D image{layers}, but a volume is expected. Set spatial_dims=2, "
            "with no slice_axis; if its channels are really slices, pass it as an array."
        )
    pixels = pixels[..., None] if pixels.ndim == n_axes else pixels
    check_size(name, pixels.shape if pixels.shape[-1] not in (1, 2, 3, 4) else pixels.shape[:-1])
    return pixels, alpha if channel_axis is None else "no"


def _check_array_shape(shape: tuple[int, ...], name: str, n_axes: int) -> None:
    if len(shape) == n_axes or shape[n_axes:] in ((1,), (3,), (4,)):
        return
    remedy = _shape_remedy(name, len(shape), n_axes)
    if len(shape) == n_axes + 1:
        where = "If its channels come first, set channel_axis=0"
        where = (
            where
            if shape[0] < shape[-1]
            else "If its last axis holds channels, set channel_axis=-1"
        )
        remedy = f"{remedy} {where}."
    axes = "height, width" if n_axes == 2 else "depth, height, width"
    raise ValueError(f"{name} has shape {shape}, not ({axes}) or, in colour, ({axes}, 3). {remedy}")


def _shape_remedy(name: str, found: int, wanted: int) -> str:
    if found < wanted:
        # A part of X that has too few axes is most likely a slice or a row of one sample.
        remedy = "If it is a slice of one sample, pass [X]. " * name.startswith("Sample")
        return remedy + ("For 2-D images, set spatial_dims=2." if wanted == 3 else "")
    return _VOLUME_REMEDY if wanted == 2 else "Pass one volume at a time."


def split_alpha(
    pixels: np.ndarray, alpha: str, name: str, *, is_read: bool
) -> tuple[np.ndarray, Any]:
    """The channels other than alpha; and where they are not fully transparent, or None."""
    if alpha == "no":
        return pixels, None
    colours, last = pixels[..., :-1], np.ma.getdata(pixels)[..., -1]
    if not is_read:
        return colours, None
    if alpha == "maybe" and not _is_plainly_alpha(last):
        raise ValueError(
            f"{name} has a last channel that may be alpha, or a band of its own. If it is a band, "
            "set channel_axis=-1. If it is alpha, leave it out, or pass the image as a PIL image "
            "or a PNG file."
        )
    return colours, None if last.all() else last != 0


def _is_plainly_alpha(values: np.ndarray) -> bool:
    """Whether a channel is one constant, or only ever clear or fully opaque."""
    highest = values.max()
    if highest > 0 and highest == values.min():
        return True
    opaque = (np.iinfo(values.dtype).max,) if values.dtype.kind == "u" else (1, 255)
    return highest in opaque and bool(((values == 0) | (values == highest)).all())
