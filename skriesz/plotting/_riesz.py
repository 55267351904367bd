"""Pictures of Riesz templates and learned signatures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skriesz._input.scans import ImageLike
from skriesz._utils.types import Label
from skriesz.plotting._axes import get_axes, get_grid, grey_pixels
from skriesz.riesz._filters import check_order
from skriesz.riesz._harmonics import steering_matrix
from skriesz.riesz._signature_maps import impulse_responses
from skriesz.riesz._signatures import SteeredSignatureLearner

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Scales differ only in size, so all are drawn at this one, which is smooth to the eye.
_DRAWN_SCALE = 3
_MOST_SCALES, _MOST_ROUNDS = 3, 8


def plot_templates(
    order: int = 2, theta: float = 0.0, *, ax: "Axes | np.ndarray | None" = None
) -> np.ndarray:
    """Draw the Riesz wavelets of one order, in a row.

    Parameters
    ----------
    order : int, default=2
        The order N, which has N + 1 templates.
    theta : float, default=0
        Radians by which to steer them, counter-clockwise.
    ax : Axes or array of Axes, optional
        One to divide, or one for each template; by default a new figure's.

    Returns
    -------
    array of Axes, of shape (1, order + 1)
    """
    check_order(order)
    axes = _draw_patterns(steering_matrix(order, theta)[None], ax)
    for n, cell in enumerate(axes[0]):
        cell.set_title(f"$R^{{({n},{order - n})}}$", fontsize="medium")
    return axes


def plot_signatures(
    learner: SteeredSignatureLearner,
    classes: Sequence[Label] | None = None,
    *,
    ax: "Axes | np.ndarray | None" = None,
) -> np.ndarray:
    """Draw learned signatures: a column for each class, a row for each of the 3 finest scales.

    Each picture is magnified to the same size, and states its scale's share of the weights.

    Parameters
    ----------
    learner : SteeredSignatureLearner
        Fitted.
    classes : sequence of labels, optional
        By default all.
    ax : Axes or array of Axes, optional
        One to divide, or one for each picture; by default a new figure's.

    Returns
    -------
    array of Axes, of shape (n_rows, n_classes)
    """
    check_is_fitted(learner)
    codes = [_code(learner, label) for label in (learner.classes_ if classes is None else classes)]
    axes = _draw_scales(learner.signatures_[codes], learner.classes_[codes], ax)
    for (scale, column), cell in np.ndenumerate(axes):
        cell.set_xlabel(f"{learner.scale_weights_[codes[column], scale]:.0%}", labelpad=1)
    return axes


def plot_signature_evolution(
    learner: SteeredSignatureLearner, label: Label, *, ax: "Axes | np.ndarray | None" = None
) -> np.ndarray:
    """Draw one class's signature in up to 8 of its rounds, at the 3 finest scales.

    Parameters
    ----------
    learner : SteeredSignatureLearner
        Fitted.
    label : label
        The class.
    ax : Axes or array of Axes, optional
        One to divide, or one for each picture; by default a new figure's.

    Returns
    -------
    array of Axes, of shape (n_rows, n_rounds)
    """
    code = _code(learner, label)
    last = int(learner.residual_history_[code].argmin())
    rounds = np.unique(np.linspace(0, last, _MOST_ROUNDS).round().astype(int))
    titles = [f"round {index + 1}" for index in rounds]
    return _draw_scales(learner.signature_history_[code, rounds], titles, ax)


def plot_convergence(learner: SteeredSignatureLearner, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the residuals by round: their mean over classes, quartiles and range.

    Parameters
    ----------
    learner : SteeredSignatureLearner
        Fitted.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes
    """
    check_is_fitted(learner)
    ax, residuals = get_axes(ax), learner.residual_history_
    rounds = np.arange(1, learner.n_iter_ + 1)
    for percentiles, shade, name in (([0, 100], "0.88", "range"), ([25, 75], "0.7", "quartiles")):
        ax.fill_between(
            rounds, *np.percentile(residuals, percentiles, axis=0), color=shade, label=name
        )
    ax.plot(rounds, residuals.mean(axis=0), "k.-", label="mean")
    ax.axhline(learner.tol, color="C3", linestyle="--", label="tol")
    ax.set(xlabel="round", ylabel="residual ‖F(w) − w‖", yscale="log")
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend()
    return ax


def plot_response_map(
    learner: SteeredSignatureLearner, image: ImageLike, label: Label, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw a signature's steered response over an image, with ticks at its angles.

    A tick stands at each block's peak, if that is strong, and lies along the steered
    signature's main stripes.

    Parameters
    ----------
    learner : SteeredSignatureLearner
        Fitted.
    image : array, PIL image or path
        One image.
    label : label
        The signature's class.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes
    """
    code = _code(learner, label)
    response, angle = (maps[code] for maps in learner.response_maps(image))
    ax = get_axes(ax)
    ax.imshow(grey_pixels(image, learner.reading()), cmap="gray")
    strength = np.clip(response / (np.percentile(np.abs(response), 99.5) or 1), 0, 1)
    ax.imshow(strength, cmap="autumn", alpha=0.6 * strength**2, vmin=0, vmax=1)

    step = min(max(max(response.shape) // 16, 4), *response.shape)
    n_rows, n_columns = np.array(response.shape) // step
    blocks = response[: n_rows * step, : n_columns * step].reshape(n_rows, step, n_columns, step)
    peaks = blocks.swapaxes(1, 2).reshape(n_rows, n_columns, -1).argmax(axis=-1)
    rows, columns = step * np.indices(peaks.shape) + np.divmod(peaks, step)
    is_strong = strength[rows, columns] > 0.3
    rows, columns = rows[is_strong], columns[is_strong]
    # The first template has upright stripes; find the turn at which it is most like the signature.
    turns = np.linspace(0, np.pi, 180)
    likeness = steering_matrix(learner.order, turns)[:, 0] @ learner.signatures_[code, 0]
    theta = angle[rows, columns] + turns[np.abs(likeness).argmax()]
    no_heads = {"headwidth": 1, "headlength": 0, "headaxislength": 0}
    ax.quiver(
        columns, rows, np.sin(theta), np.cos(theta), color="cyan", angles="xy", pivot="middle",
        scale_units="xy", scale=1.4 / step, **no_heads,
    )  # fmt: skip
    ax.set(xticks=[], yticks=[])
    ax.set_title(f"Response to {label}", parse_math=False)
    return ax


def _code(learner: SteeredSignatureLearner, label: Any) -> int:
    check_is_fitted(learner)
    classes = learner.classes_.tolist()
    if label not in classes:
        raise ValueError(f"{label!r} is not a class; choose from {classes}.")
    return classes.index(label)


def _draw_scales(signatures: np.ndarray, titles: Any, ax: Any) -> np.ndarray:
    axes = _draw_patterns(signatures[:, :_MOST_SCALES].swapaxes(0, 1), ax)
    for cell, title in zip(axes[0], titles, strict=True):
        cell.set_title(str(title), fontsize="medium", parse_math=False)
    for scale, cell in enumerate(axes[:, 0], 1):
        cell.set_ylabel(f"scale {scale}")
    return axes


def _draw_patterns(weights: np.ndarray, ax: Any) -> np.ndarray:
    """One picture for each row of weights, in a grid of shape weights.shape[:2]."""
    axes = get_grid(ax, *weights.shape[:2])
    signatures = np.zeros((*axes.shape, _DRAWN_SCALE, weights.shape[-1]))
    signatures[:, :, -1] = weights
    patterns = impulse_responses(signatures, 31 + 4 * weights.shape[-1])[:, :, -1]
    for index, cell in np.ndenumerate(axes):
        peak = np.abs(patterns[index]).max() or 1
        cell.imshow(patterns[index], cmap="RdBu_r", vmin=-peak, vmax=peak, interpolation="bicubic")
        cell.set(xticks=[], yticks=[])
    return axes
