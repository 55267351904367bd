"""An anomaly map over its image."""

from typing import TYPE_CHECKING

import numpy as np

from skriesz._input.scans import ImageLike
from skriesz._utils.cells import block_maxima
from skriesz._utils.extras import import_extra
from skriesz.anomaly._map import AnomalyMap
from skriesz.plotting._axes import MOST_PIXELS_A_SIDE, get_axes, grey_pixels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The colours run from this far below the threshold to this far above it.
_BELOW, _ABOVE = 1.0, 5.0


def plot_anomaly_map(
    anomaly_map: AnomalyMap,
    image: ImageLike | None = None,
    *,
    alpha: float = 0.5,
    ax: "Axes | None" = None,
) -> "Axes":
    """Colour the places that near the threshold, and outline those that pass it.

    The colours do not depend on the scores' range, so a good image shows little or nothing.

    Parameters
    ----------
    anomaly_map : AnomalyMap
        From `TextureAnomalyDetector.anomaly_map`.
    image : array, PIL image or path, optional
        The image that it was made from, to show underneath.
    alpha : float, default=0.5
        The colours' opacity over the image, from the threshold upward.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes
    """
    import_extra("matplotlib", "plot")
    if len(anomaly_map.shape) != 2:
        raise ValueError("This is the map of a volume. Show a slice of its scores instead.")
    ax, (height, width) = get_axes(ax), anomaly_map.shape
    step = -(-max(height, width) // MOST_PIXELS_A_SIDE)
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    if image is not None:
        grey = grey_pixels(image, shape=(height, width))
        ax.imshow(grey[::step, ::step], cmap="gray", extent=extent)

    # Maxima, so that no small defect is lost from a large image.
    scores = block_maxima(np.ma.filled(anomaly_map.scores, -np.inf), (step, step))
    excess = np.maximum(scores - anomaly_map.threshold, -_BELOW)
    opacity = np.minimum(1 + excess / _BELOW, 1) * (1 if image is None else alpha)
    ax.imshow(excess, cmap="YlOrRd", vmin=-_BELOW, vmax=_ABOVE, alpha=opacity, extent=extent)
    if excess.max() > 0:
        # A frame closes the outlines at the edges.
        rows, columns = (step * (np.arange(-1, n + 1) + 0.5) - 0.5 for n in excess.shape)
        framed = np.pad(excess, 1, constant_values=-_BELOW)
        ax.contour(columns, rows, framed, [0], colors="red", linewidths=1)
    ax.set(xlim=extent[:2], ylim=extent[2:], xticks=[], yticks=[])
    return ax
