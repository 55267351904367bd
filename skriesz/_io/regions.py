"""The pixels of an image that a region selects."""

from collections.abc import Sequence

import numpy as np

from skriesz._io.geometry import on_grid
from skriesz._io.picture import Picture

_MOST_LABELS = 16


def labels_on_grid(image: Picture, region: Picture, name: str) -> np.ndarray:
    """The region's values on the image's grid, with a last axis if it has colours or layers.

    They are 0 where the region has no voxel, or is masked, NaN or fully transparent.
    """
    values = np.ma.filled(region.pixels, 0)
    if values.dtype.kind == "f" and (is_nan := np.isnan(values)).any():
        values = np.where(is_nan, 0, values)
    if values.ndim > (region.spatial_dims or 0):
        values = _without_alpha(values, region, name)
    return on_grid(values, region, image, name)


def region_mask(
    image: Picture, region: Picture, label: float | Sequence[float] | None, name: str
) -> np.ndarray:
    """True, on the image's grid, where the region has one of the labels, or else is not zero."""
    values = labels_on_grid(image, region, name)
    has_channels = values.ndim > (image.spatial_dims or 0)
    if label is None:
        inside = np.asarray(values.any(axis=-1) if has_channels else values != 0)
        if region.pixels.ndim > (region.spatial_dims or 0) and region.affine is None:
            _check_background(inside, region, name)
        if values.dtype != bool and _has_few_values(image.pixels) and _is_picture(values):
            raise ValueError(
                f"{name} has only a few different values, while its region varies from pixel to "
                "pixel, so the two seem to be swapped. Pass the image first. If they are in the "
                "right order, pass the region as a boolean array."
            )
        if values.dtype.kind == "f":
            _check_hard_edges(values[values != 0], name)
    else:
        if has_channels and (values != values[..., :1]).any():
            raise ValueError(
                f"{name} has a region in colour or in layers, so label={label!r} names no pixels. "
                "Pass one layer, or an image that has one number for each label."
            )
        inside = _has_label(values[..., 0] if has_channels else values, label, name)
        if 0 in np.ravel(label):  # What the region leaves unsaid is not its label 0.
            inside &= on_grid(_is_known(region), region, image, name)
    if not inside.any():
        wanted = "non-zero" if label is None else f"of label {label!r}"
        raise ValueError(
            f"{name} has an empty region: no pixel is {wanted}. Check the region, or leave the "
            "sample out."
        )
    return inside


def _has_few_values(pixels: np.ndarray) -> bool:
    """Nearly every image shows more in a few of its pixels, which spares reading the rest."""
    flat = np.ma.getdata(pixels).flat
    steps = (1 + pixels.size // count for count in (251, 2**20))
    return all(len(np.unique(flat[::step])) <= _MOST_LABELS for step in steps)


def _is_picture(values: np.ndarray) -> bool:
    """Labels, even of many objects or with soft edges, are mostly equal to their neighbours."""
    flat = np.ravel(values, order="K")
    is_rough = 2 * np.count_nonzero(flat[1:] != flat[:-1]) > np.count_nonzero(flat)
    return bool(is_rough) and not _has_few_values(values)


def _check_hard_edges(inner: np.ndarray, name: str) -> None:
    """Faint values, as interpolation spreads them far around a mask, would all count as inside."""
    faint = inner[np.abs(inner) < 0.5]
    if not _has_few_values(faint):
        raise ValueError(
            f"{name} has a region with values between 0 and 1, as in a map of probabilities or an "
            "interpolated mask. Say which pixels are inside, for example with region > 0.5, and "
            "resample masks by nearest neighbours only."
        )


def _has_label(values: np.ndarray, label: float | Sequence[float], name: str) -> np.ndarray:
    labels = np.ravel(label)
    if labels.size == 0 or labels.dtype.kind not in "biuf":
        raise ValueError(f"{name} has label={label!r}. Pass a number, or a list of numbers.")
    # As Python's numbers they are compared in the region's type, so that 0.1 matches in float32.
    first, *others = labels.tolist()
    inside = values == first
    for other in others:
        inside |= values == other
    return inside


def _is_known(region: Picture) -> np.ndarray:
    is_known = np.ma.filled(region.pixels == region.pixels, False)
    return np.asarray(is_known.all(axis=tuple(range(region.spatial_dims or 0, is_known.ndim))))


def _has_alpha(region: Picture) -> bool:
    return region.alpha != "no" or (region.pixels.shape[-1] == 4 and region.affine is None)


def _without_alpha(values: np.ndarray, region: Picture, name: str) -> np.ndarray:
    if _has_alpha(region):
        values, alpha = values[..., :-1], values[..., -1]
        if alpha.min() != alpha.max():
            is_shown = alpha != 0
            # A fourth channel that may be a label of its own must not change the region.
            is_open = region.alpha != "yes" and (values.any(axis=-1) != is_shown).any()
            if _is_uniform(values) or (is_open and not is_shown.all()):
                raise _drawn_by_transparency(name)
            values = values * is_shown[..., None]
    return values[..., 0] if values.shape[-1] == 1 else values


def _check_background(inside: np.ndarray, region: Picture, name: str) -> None:
    """Refuse a drawing in several channels that would select everything."""
    if not inside.all() or _is_uniform(region.pixels):
        return
    if _has_alpha(region) and not _is_uniform(region.pixels[..., -1:]):
        raise _drawn_by_transparency(name)
    if (region.pixels[..., 1:3] != region.pixels[..., :1]).any() and region.pixels.shape[-1] > 2:
        raise ValueError(
            f"{name} has a region in colour with no black background, as a colour map leaves it. "
            "Save the mask's own values, with 0 outside."
        )


def _is_uniform(values: np.ndarray) -> bool:
    return bool((values == values[(0,) * (values.ndim - 1)]).all())


def _drawn_by_transparency(name: str) -> ValueError:
    return ValueError(
        f"{name} has a region that is drawn by transparency, not by its colours. Pass its alpha "
        "channel, or the one channel that holds the region."
    )
