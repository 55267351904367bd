"""A texture map over its image."""

from typing import TYPE_CHECKING

import numpy as np

from skriesz._input.scans import ImageLike
from skriesz._utils.extras import import_extra
from skriesz._windows.maps import first_pixels
from skriesz.classifier._texture_map import TextureMap
from skriesz.plotting._axes import MOST_PIXELS_A_SIDE, get_axes, grey_pixels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A mesh is slow to draw, and a map may have a window for every pixel.
_MOST_WINDOWS_A_SIDE = 1024


def plot_texture_map(
    texture_map: TextureMap,
    image: ImageLike | None = None,
    *,
    alpha: float = 0.45,
    ax: "Axes | None" = None,
) -> "Axes":
    """Colour each part of an image by its class, with a legend.

    Parameters
    ----------
    texture_map : TextureMap
        From `TextureClassifier.predict_map`.
    image : array, PIL image or path, optional
        The image that it was made from, to show underneath.
    alpha : float, default=0.45
        The colours' opacity over the image.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes
    """
    matplotlib = import_extra("matplotlib", "plot")
    if len(texture_map.image_shape) != 2:
        raise ValueError("This is the map of a volume. Show a slice of its to_pixels() instead.")
    ax, (height, width) = get_axes(ax), texture_map.image_shape
    if image is not None:
        grey = grey_pixels(image, shape=(height, width))
        step = -(-max(height, width) // MOST_PIXELS_A_SIDE)
        ax.imshow(grey[::step, ::step], cmap="gray", extent=(-0.5, width - 0.5, height - 0.5, -0.5))

    # Each window colours the pixels that are nearest to it.
    skip = -(-max(texture_map.labels.shape) // _MOST_WINDOWS_A_SIDE)
    bounds = [
        np.r_[starts[::skip], size] - 0.5
        for starts, size in zip(first_pixels(texture_map), (height, width), strict=True)
    ]
    n_classes = len(texture_map.classes)
    palette = matplotlib.colormaps["tab10" if n_classes <= 10 else "turbo"]
    colours = palette(np.arange(n_classes) if n_classes <= 10 else np.linspace(0, 1, n_classes))
    codes = texture_map.probabilities[::skip, ::skip].argmax(axis=-1)
    shown = np.ma.masked_array(codes, np.ma.getmask(texture_map.labels[::skip, ::skip]))
    ax.pcolormesh(
        *bounds[::-1], shown, cmap=matplotlib.colors.ListedColormap(colours),
        vmin=-0.5, vmax=n_classes - 0.5, alpha=1 if image is None else alpha,
    )  # fmt: skip
    keys = [
        matplotlib.patches.Patch(color=colours[code], label=str(texture_map.classes[code]))
        for code in np.unique(shown.compressed())
    ]
    legend = ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.set(
        xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect="equal", xticks=[], yticks=[]
    )
    return ax
