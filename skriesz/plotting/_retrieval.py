"""Pictures of a retrieval's results."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from skriesz._input.colours import full_scale, luminance
from skriesz._input.samples import Reading, Sample, load_sample
from skriesz._input.scans import ImageLike
from skriesz._utils.types import Label
from skriesz.plotting._axes import get_axes, get_grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_precision_recall(
    precision: ArrayLike, recall: ArrayLike, *, label: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw a retrieval's precision against its recall.

    Parameters
    ----------
    precision, recall : array of shape (n_neighbors,)
        As `skriesz.retrieval_precision_recall` returns them.
    label : str, optional
        The curve's name in the legend.
    ax : matplotlib Axes, optional
        The axes to draw on; pass the same again to compare curves.

    Returns
    -------
    matplotlib Axes
    """
    ax = get_axes(ax)
    ax.plot(recall, precision, label=label)
    ax.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    if label is not None:
        ax.legend(fontsize="small")
    return ax


def plot_matches(
    queries: Iterable[ImageLike],
    images: Iterable[ImageLike],
    distances: ArrayLike,
    neighbors: ArrayLike,
    *,
    names: Sequence[Label] | None = None,
    channel_axis: int | None = None,
    ax: "Axes | np.ndarray | None" = None,
) -> np.ndarray:
    """Show each query in a row, beside its matches and their distances.

    Parameters
    ----------
    queries : sequence of 2-D images
        As given to the `kneighbors` of a `TextureRetriever` or a `TextureClassifier`.
    images : sequence of 2-D images
        The indexed or training images, in the order of `fit`. Only matches are read.
    distances, neighbors : array of shape (n_queries, n_neighbors)
        As `kneighbors` returns them.
    names : sequence, optional
        A caption for each indexed image, such as its label.
    channel_axis : int, optional
        The axis of each array that holds its channels. Three are shown as colour.
    ax : matplotlib Axes, or array of them of shape (n_queries, 1 + n_neighbors), optional
        Where to draw.

    Returns
    -------
    array of matplotlib Axes, of shape (n_queries, 1 + n_neighbors)
    """
    distances, neighbors = np.asarray(distances), np.asarray(neighbors)
    # Lists are indexed by position, which a pandas Series is not.
    queries, images = list(queries), list(images)
    if (
        neighbors.ndim != 2
        or neighbors.dtype.kind not in "iu"
        or distances.shape != neighbors.shape
        or len(queries) != len(neighbors)
    ):
        raise ValueError(
            "Pass a list of queries, the indexed images, and the distances and neighbors that "
            "kneighbors returned for those queries. For one query, pass [query]."
        )
    captions = [f"#{k}" for k in range(len(images))] if names is None else list(names)
    if neighbors.max() >= len(images) or len(captions) != len(images):
        raise ValueError("images and names must each hold one entry for every indexed image.")
    axes = get_grid(ax, len(queries), 1 + neighbors.shape[1], size=1.8)
    reading = Reading(channel_axis=channel_axis)
    for row, query in enumerate(queries):
        _show(axes[row, 0], load_sample(query, f"Query {row}", reading), "Query")
        for cell, distance, k in zip(axes[row, 1:], distances[row], neighbors[row], strict=True):
            _show(cell, load_sample(images[k], int(k), reading), f"{captions[k]}\n{distance:.3g}")
    return axes


def _show(ax: Any, sample: Sample, title: str) -> None:
    pixels = sample.pixels
    inside = np.ones(sample.shape, bool) if sample.inside is None else sample.inside
    if pixels.shape[-1] == 3 and (values := pixels[inside]).min() >= 0:
        top = float(values.max()) or 1.0
        # Many 16-bit files use only 12 bits.
        white = full_scale(top) if top <= 255 else top
        shown = np.dstack([np.where(inside[..., None], pixels / white, 0), inside])
    else:
        shown = np.ma.masked_array(luminance(pixels), ~inside, float)
    rows, columns = sample.spacing or (1, 1)
    ax.imshow(shown, cmap="gray", aspect=rows / columns)
    ax.set_title(title, fontsize="small", parse_math=False)
    ax.set_axis_off()
