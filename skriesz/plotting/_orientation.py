"""The directions of fibres, as hues and as a histogram."""

from typing import TYPE_CHECKING

import numpy as np

from skriesz._input.samples import Reading
from skriesz._input.scans import ImageLike
from skriesz._utils.checks import check_integer
from skriesz._utils.extras import import_extra
from skriesz.orientation._map import OrientationMap
from skriesz.plotting._axes import MOST_PIXELS_A_SIDE, get_axes, grey_pixels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TICKS = range(0, 181, 45)
_LABEL = "Angle of the fibres, in degrees"


def plot_orientation_map(
    orientation: OrientationMap,
    image: ImageLike | None = None,
    *,
    slice_index: int | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Show the angle as hue, the coherence as saturation, and the image as brightness.

    Parameters
    ----------
    orientation : OrientationMap
        From `local_orientation`.
    image : array, PIL image, path or Scan, optional
        The image that it was made from.
    slice_index : int, optional
        For a volume, the slice to show along its first axis; by default the middle one. Fibres
        lose their colour as they turn out of the slice.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes
    """
    matplotlib = import_extra("matplotlib", "plot")
    shape = orientation.angle.shape
    step = -(-max(shape[-2:]) // MOST_PIXELS_A_SIDE)
    shown: tuple[int | slice, ...] = (slice(None, None, step),) * 2
    if len(shape) == 3:
        slice_index = shape[0] // 2 if slice_index is None else slice_index
        check_integer("slice_index", slice_index, -shape[0], shape[0] - 1)
        shown = slice_index, *shown
    elif slice_index is not None:
        raise ValueError("slice_index is for volumes, and this map is 2-D. Leave it out.")

    angle = orientation.angle[shown]
    colours = matplotlib.colormaps["hsv"](np.ma.filled(angle, 0) / np.pi)
    colours[..., :3] = 1 - _weights(orientation, shown)[..., None] * (1 - colours[..., :3])
    colours[..., 3] = ~np.ma.getmaskarray(angle)
    if image is not None:
        grey = grey_pixels(image, Reading(len(shape)), shape)[shown]
        colours[..., :3] *= _brightness(grey)[..., None]

    ax, (height, width) = get_axes(ax), shape[-2:]
    tall, wide = (orientation.spacing or (1, 1))[-2:]
    ax.imshow(colours, extent=(-0.5, width - 0.5, height - 0.5, -0.5), aspect=tall / wide)
    ax.set(xticks=[], yticks=[])
    hues = matplotlib.cm.ScalarMappable(matplotlib.colors.Normalize(0, 180), "hsv")
    ax.figure.colorbar(hues, ax.inset_axes((1.03, 0, 0.04, 1)), ticks=_TICKS, label=_LABEL)
    return ax


def plot_orientation_histogram(
    orientation: OrientationMap, *, bins: int = 36, ax: "Axes | None" = None
) -> "Axes":
    """Show how the fibres' angles are spread, with each pixel weighted by its coherence.

    The bars add up to the mean coherence, so an isotropic image has low ones. In a volume, fibres
    count less as they turn out of the slices, by the cosine of their elevation.

    Parameters
    ----------
    orientation : OrientationMap
        From `local_orientation`. Only its region counts.
    bins : int, default=36
        The number of bars from 0° to 180°.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes
    """
    matplotlib = import_extra("matplotlib", "plot")
    check_integer("bins", bins, 1)
    angle = np.ma.filled(orientation.angle, 0)
    totals = np.histogram(angle, bins, (0, np.pi), weights=_weights(orientation, ()))[0]
    centres, ax = (np.arange(bins) + 0.5) / bins, get_axes(ax)
    heights = totals / np.ma.count(orientation.angle)
    ax.bar(180 * centres, heights, 180 / bins, color=matplotlib.colormaps["hsv"](centres))
    ax.set(xlim=(0, 180), xticks=_TICKS, xlabel=_LABEL, ylabel="Share of pixels × coherence")
    return ax


def _weights(orientation: OrientationMap, part: tuple[int | slice, ...]) -> np.ndarray:
    """How much each pixel's angle means."""
    weights = orientation.coherence[part]
    if orientation.elevation is not None:
        weights = weights * np.abs(np.cos(orientation.elevation[part]))
    return np.ma.filled(weights, 0)


def _brightness(grey: np.ndarray) -> np.ndarray:
    """From 0 to 1, between percentiles, so that a few bright pixels do not darken the rest."""
    values = np.ma.masked_invalid(grey).compressed()
    low, high = np.percentile(values, [0.5, 99.5]) if values.size else (0, 0)
    if low == high:
        return np.ones(grey.shape)
    return np.nan_to_num(np.ma.filled((grey - low) / (high - low), 0)).clip(0, 1)
