"""Finding the picture within a fill of one colour, as left by a rotation, a border or a letterbox.

Such a picture is convex, and its outline cuts through the texture, so that the pixels along the
outline are as far from the fill's colour as any others. The outline of a dark-field or binary
texture only touches a spot here and there.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, QhullError

from skriesz._utils.cells import bounding_box


class Fill(NamedTuple):
    """The settings of fills. Distances are from the fill's colour, relative to the picture's."""

    # The least mean distance along an outline.
    least_rim: float = 0.72
    # JPEG and resampling blur an outline. So it is also sought past this distance, and may move
    # inward by so many pixels; by more than two only if the fill is regular.
    fill_tolerance: float = 0.25
    most_inset: int = 10
    # If this share of the picture has the fill's colour too, the outline must be exact and regular.
    # It must meet so many other pixels, and that colour too, as one along a stripe does not.
    common_share: float = 0.25
    least_contacts: int = 24
    # A fill is regular if it is a frame, or shares so much with itself when turned by half a turn.
    least_symmetry: float = 0.85
    # An asymmetric one must be exactly of its colour to this share.
    least_exact_share: float = 0.6
    # What must be left: pixels along each side; and a share of the image, unless the fill is a
    # frame. An irregular fill must leave twice that.
    least_picture_side: int = 12
    least_picture_share: float = 0.25


def find_picture(pixels: np.ndarray, colours: np.ndarray, fill: Fill) -> np.ndarray | None:
    """Where the picture is, if one of these colours, which flat corners have, fills the rest."""
    if not len(colours):
        return None
    dtype = np.result_type(pixels.dtype, np.float32)
    distinct, counts = np.unique(colours, axis=0, return_counts=True)
    for colour in distinct[np.argsort(-counts, kind="stable")[:2]].astype(dtype):
        differences = (np.abs(pixels[..., k] - value) for k, value in enumerate(colour))
        distances = functools.reduce(np.add, differences)
        middle = distances[*[slice(n // 4, n - n // 4) for n in distances.shape]]
        for tolerance in 0, fill.fill_tolerance * float(middle.mean()):
            if (inside := _picture(distances, tolerance, fill)) is not None:
                return inside
    return None


def _picture(distances: np.ndarray, tolerance: float, fill: Fill) -> np.ndarray | None:
    hull = convex_hull(distances > tolerance)
    if hull is None or hull.all():
        return None
    box, area = bounding_box(hull, [0] * hull.ndim), np.count_nonzero(hull)
    sides, box_area = np.array(hull[box].shape), hull[box].size
    is_common = np.count_nonzero(distances > tolerance / 2) < (1 - fill.common_share) * area
    # A hull misses the corners of a rectangle that happen to have the fill's colour.
    is_frame = box_area < hull.size and area >= (0.95 if is_common else 0.98) * box_area
    outside = ~hull
    mirrored = np.count_nonzero(outside & np.flip(outside))
    is_symmetric = mirrored >= fill.least_symmetry * (hull.size - area)
    is_regular = is_frame or is_symmetric
    least_area = 0 if is_frame else fill.least_picture_share * hull.size * (1 if is_regular else 2)
    if (
        area < least_area
        or (sides < np.minimum(fill.least_picture_side, hull.shape)).any()
        or (is_common and (tolerance or not is_regular))
        or (not is_symmetric and np.mean(distances[outside] == 0) < fill.least_exact_share)
    ):
        return None
    hull[box] |= is_frame
    depths = ndimage.distance_transform_cdt(hull, "taxicab")
    rim = distances[depths == 1]
    if len(rim) < box_area / sides.max() / 2 or not np.ptp(distances[hull]):
        return None
    if is_common and not fill.least_contacts <= np.count_nonzero(rim) < len(rim):
        return None
    most_inset = 0 if is_common else fill.most_inset if is_regular else 2
    least = fill.least_rim * distances[hull].mean()
    for inset in range(min(most_inset + 1, depths.max() - 2)):
        if distances[depths == inset + 1].mean() >= least:
            # Past a blurred outline, the first good pixels are still a little mixed.
            return depths > inset + (inset > 0 or tolerance > 0)
    return None


def convex_hull(mask: np.ndarray) -> np.ndarray | None:
    """The pixels within the convex hull of those of a mask; None if that is flat or empty."""
    length = mask.shape[-1]
    lines = np.argwhere(mask.any(axis=-1))
    if len(lines) < 2:
        return None
    firsts, lasts = mask.argmax(axis=-1), length - 1 - mask[..., ::-1].argmax(axis=-1)
    ends = [np.column_stack([lines, end[*lines.T]]) for end in (firsts, lasts)]
    try:
        faces = ConvexHull(np.vstack(ends)).equations
    except QhullError:
        return None
    # Each face bounds each line of pixels from one side, or keeps or drops all of it.
    low, high = np.zeros(mask.shape[:-1]), np.full(mask.shape[:-1], float(length))
    places = np.indices(mask.shape[:-1], float)
    for group in np.array_split(faces, 1 + len(faces) * low.size // 2**20):
        slopes = np.where(np.abs(group[:, -2]) < 1e-12, 1e-12, group[:, -2])
        bounds = (1e-6 - np.moveaxis(places, 0, -1) @ group[:, :-2].T - group[:, -1]) / slopes
        low = np.maximum(low, bounds.max(axis=-1, where=slopes < 0, initial=0))
        high = np.minimum(high, bounds.min(axis=-1, where=slopes > 0, initial=length))
    along = np.arange(length, dtype=float)
    return (along >= low[..., None]) & (along <= high[..., None])
