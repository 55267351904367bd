"""Labels and probabilities across a large image."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import gen_even_slices

from skriesz._input.scans import Sample, Scan, load_sample
from skriesz._input.views import Change, View
from skriesz._utils.checks import check_integer
from skriesz._utils.limits import check_output_size
from skriesz._utils.parallel import run_tasks
from skriesz.riesz._covariance import RieszCovariance
from skriesz.riesz._windows import shares_filtering, window_features

# A task spans at most this many windows and pixels, which bounds its memory.
_WINDOWS_A_SIDE, _PIXELS_A_SIDE = 48, 4096
# Pixels that a task's filters may see past its windows.
_SURROUNDINGS = 128


@dataclass(frozen=True, eq=False)
class TextureMap:
    """What `TextureClassifier.predict_map` found in each window of an image.

    Window (i, j) starts at the pixel (i·stride[0], j·stride[1]). If the image has a mask,
    the arrays are masked where a window holds none of the region.

    Attributes
    ----------
    labels : array of shape (n_rows, n_columns)
        Each window's class.
    probabilities : array of shape (n_rows, n_columns, n_classes)
        In the order of `classes`.
    classes : array of shape (n_classes,)
        The classifier's labels.
    window, stride, image_shape : pair of int
        The windows' size and step, and the image's size, in pixels.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    classes: np.ndarray
    window: tuple[int, ...]
    stride: tuple[int, ...]
    image_shape: tuple[int, ...]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.labels, self.probabilities))

    def to_pixels(self, values: np.ndarray | None = None) -> np.ndarray:
        """Give each pixel the value of the window whose centre is nearest.

        Parameters
        ----------
        values : array of shape (n_rows, n_columns, ...), optional
            One value for each window; by default `labels`.

        Returns
        -------
        array of shape (height, width, ...)
        """
        nearest = [
            np.clip((np.arange(size) - (window - stride) // 2) // stride, 0, count - 1)
            for size, window, stride, count in zip(
                self.image_shape, self.window, self.stride, self.labels.shape, strict=True
            )
        ]
        return (self.labels if values is None else values)[np.ix_(*nearest)]


def map_windows(
    features: Any,
    probabilities_of: Callable[[np.ndarray], np.ndarray],
    classes: np.ndarray,
    image: Any,
    window: Any,
    stride: Any,
    n_jobs: int | None,
    verbose: int,
) -> TextureMap:
    """Apply a fitted transformer, then `probabilities_of`, to every window."""
    window = _pair("window", window)
    stride = (
        tuple(max(size // 4, 1) for size in window) if stride is None else _pair("stride", stride)
    )
    sample = load_sample(image, "The image", 2)
    shape = sample.pixels.shape[:2]
    if window[0] > shape[0] or window[1] > shape[1]:
        raise ValueError(
            f"window={window} is larger than the image, {shape}. Use a smaller window."
        )
    starts = [
        np.arange(0, n - size + 1, step)
        for n, size, step in zip(shape, window, stride, strict=True)
    ]
    map_shape = (*map(len, starts), len(classes))
    check_output_size(map_shape, np.float32, "Use a larger stride.")

    per_side = [min(max(_PIXELS_A_SIDE // step, 1), _WINDOWS_A_SIDE) for step in stride]
    sides = [
        gen_even_slices(n, -(-n // most)) for n, most in zip(map_shape, per_side, strict=False)
    ]
    blocks = list(itertools.product(*sides))
    tasks = [
        _task(sample, [starts[0][rows], starts[1][columns]], window) for rows, columns in blocks
    ]
    work = partial(_classify_block, features, probabilities_of, len(classes), window)
    probabilities: Any = np.empty(map_shape, np.float32)
    for block, result in zip(
        blocks, run_tasks(work, tasks, n_jobs, "predict_map" if verbose else None), strict=True
    ):
        probabilities[block] = result
    labels: np.ndarray = classes[probabilities.argmax(axis=-1)]
    if sample.inside is not None:
        probabilities = np.ma.masked_invalid(probabilities)
        labels = np.ma.masked_array(labels, probabilities.mask[..., 0])
    return TextureMap(labels, probabilities, classes, window, stride, shape)


def _pair(name: str, value: Any) -> tuple[int, ...]:
    sizes = (value, value) if np.ndim(value) == 0 else tuple(value)
    if len(sizes) != 2:
        raise ValueError(f"{name} must be one number of pixels, or two; got {value!r}.")
    for size in sizes:
        check_integer(name, size, 1)
    return tuple(map(int, sizes))


def _task(
    sample: Sample, starts: list[np.ndarray], window: tuple[int, ...]
) -> tuple[Sample, list[np.ndarray]]:
    """Only the pixels that some windows need, since a task may travel to another machine."""
    box = tuple(
        slice(max(first[0] - _SURROUNDINGS, 0), first[-1] + size + _SURROUNDINGS)
        for first, size in zip(starts, window, strict=True)
    )
    return sample.part(box), [first - span.start for first, span in zip(starts, box, strict=True)]


def _classify_block(
    features: Any,
    probabilities_of: Callable[[np.ndarray], np.ndarray],
    n_classes: int,
    window: tuple[int, ...],
    task: tuple[Sample, list[np.ndarray]],
) -> np.ndarray:
    """Shape (n_rows, n_columns, n_classes); NaN where a window holds none of the region."""
    sample, starts = task
    boxes = [np.s_[i : i + window[0], j : j + window[1]] for i, j in itertools.product(*starts)]
    is_left = np.array([sample.inside is None or sample.inside[box].any() for box in boxes])
    probabilities = np.full((len(boxes), n_classes), np.nan)
    if is_left.any() and type(features) is RieszCovariance:
        batch = features._preparation().batch_of([sample], crop=False)
        shares = shares_filtering(batch, starts, window)
        if shares.any():
            table = window_features(features, batch, starts, window)
            probabilities[shares] = probabilities_of(table)[shares]
        is_left &= ~shares
    if is_left.any():
        parts = map(sample.part, itertools.compress(boxes, is_left))
        # As views, slivers of a region raise no warning that they are too small.
        views = [View(Scan(p.pixels, p.inside, spacing=p.spacing), Change(), 2) for p in parts]
        probabilities[is_left] = probabilities_of(np.asarray(features.transform(views)))
    return probabilities.reshape(*map(len, starts), n_classes)
