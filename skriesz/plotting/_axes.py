"""Matplotlib axes to draw on: the user's, or new ones; and the images beneath maps."""

from typing import Any

import numpy as np

from skriesz._input.colours import luminance
from skriesz._input.samples import Reading, load_image
from skriesz._input.scans import ImageLike
from skriesz._utils.extras import import_extra

# A figure cannot show more.
MOST_PIXELS_A_SIDE = 2000


def get_axes(ax: Any) -> Any:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    return import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]


def get_grid(ax: Any, n_rows: int, n_columns: int, size: float = 1.6) -> np.ndarray:
    """A 2-D array of axes: those in `ax`, a grid inside one `ax`, or a new figure's."""
    if ax is None:
        figure_size = (size * n_columns, size * n_rows + 0.3)
        return import_extra("matplotlib.pyplot", "plot").subplots(
            n_rows, n_columns, figsize=figure_size, squeeze=False, layout="constrained"
        )[1]
    if np.size(ax) == n_rows * n_columns:
        return np.reshape(ax, (n_rows, n_columns))
    if np.ndim(ax) > 0:
        raise ValueError(f"ax must be one axes or {n_rows} × {n_columns}, got {np.size(ax)}.")
    ax.set_axis_off()
    return ax.get_subplotspec().subgridspec(n_rows, n_columns).subplots(squeeze=False)


def grey_pixels(
    image: ImageLike, reading: Reading | None = None, shape: tuple[int, ...] | None = None
) -> np.ndarray:
    """An image's luminance, masked outside its region, to show beneath a map of `shape`."""
    sample = load_image(image, reading or Reading())
    if shape not in (None, sample.shape):
        raise ValueError(f"The map is of an image of shape {shape}, not {sample.shape}.")
    outside = False if sample.inside is None else ~sample.inside
    return np.ma.masked_array(luminance(sample.pixels), outside, float)
