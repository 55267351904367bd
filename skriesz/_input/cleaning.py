"""Leaving out what is plainly not texture: a fill around the picture, and hot pixels.

Few images have either, so a quick look at some pixels decides which are examined.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skriesz._input.fill import Fill, find_picture
from skriesz._input.hot_pixels import HotPixels, without_hot_pixels
from skriesz._input.samples import Sample
from skriesz._kernels.screening import flat_corners, stick_out
from skriesz._utils.cache import memoize
from skriesz._utils.cells import bounding_box
from skriesz._utils.settings import Settings, default_settings, settings_of

Points = tuple[Any, ...]


class Screening(NamedTuple):
    """The settings of the quick look."""

    # Runs of pixels lead from each corner along each edge. A rotation's fill covers at least this
    # share of an edge.
    run_share: float = 0.25
    run_length: int = 12
    least_run_side: int = 16
    run_flatness: float = 0.12
    n_middle_pixels: int = 128
    # Where nearly all of the middle has a corner's colour, a fill of it would change little.
    most_alike: float = 0.85
    # A fill may lie within another, as when a letterboxed image is turned.
    most_fills: int = 3


def cleaning_settings() -> Settings:
    return default_settings([Screening, Fill, HotPixels])


class Look(NamedTuple):
    """What a quick look at some images found."""

    runs: np.ndarray
    flat_at: np.ndarray
    has_outliers: np.ndarray

    @property
    def is_suspect(self) -> np.ndarray:
        return self.has_outliers | (self.flat_at.max(axis=1, initial=-1) >= 0)


def look_at(
    pixels_at: Callable[[Points], np.ndarray],
    shape: tuple[int, ...],
    extremes: tuple[np.ndarray, np.ndarray],
    settings: Settings,
) -> Look:
    """Look at images of one shape, given each one's lowest and highest value.

    `pixels_at(points)` has shape (n_images, n_points, n_channels).
    """
    screening = settings_of(Screening, settings)
    probes = pixels_at(_probes(shape, screening)).astype(float, order="C")
    middle, runs = probes[:, : screening.n_middle_pixels], probes[:, screening.n_middle_pixels :]
    middle = np.ascontiguousarray(middle)
    n_runs = runs.shape[1] // screening.run_length
    runs = np.ascontiguousarray(runs).reshape(
        len(runs), n_runs, screening.run_length, runs.shape[2]
    )
    lowest, highest = (values.astype(float) for values in extremes)
    flat_at = flat_corners(runs, middle, screening.run_flatness, screening.most_alike)
    return Look(runs, flat_at, stick_out(middle, lowest, highest))


def look_at_stack(stack: np.ndarray, settings: Settings) -> Look:
    """`look_at` for the shape (n_images, *grid, n_channels)."""
    axes = tuple(range(1, stack.ndim))
    extremes = stack.min(axes), stack.max(axes)
    return look_at(
        lambda points: stack[np.index_exp[:] + points], stack.shape[1:-1], extremes, settings
    )


def cleaned(sample: Sample, settings: Settings) -> Sample:
    """A sample that has no region, with hot pixels mended and a fill cut off or masked."""
    for _ in range(settings["most_fills"]):
        look = look_at_stack(sample.pixels[None], settings)
        if not look.is_suspect[0] or not np.isfinite(sample.pixels).all():
            break
        hot = settings_of(HotPixels, settings)
        if look.has_outliers[0]:
            sample = sample._replace(pixels=without_hot_pixels(sample.pixels, hot))
        flat = np.flatnonzero(look.flat_at[0] >= 0)
        colours = look.runs[0, flat, look.flat_at[0, flat]]
        inside = find_picture(sample.pixels, colours, settings_of(Fill, settings))
        if inside is None:
            break
        sample = sample._replace(inside=inside, known=inside)
        sample = sample.part(bounding_box(inside, [0] * inside.ndim))
        if not np.all(sample.inside):  # The fill may have hidden hot pixels in its range.
            return sample._replace(pixels=without_hot_pixels(sample.pixels, hot, sample.inside))
        sample = sample._replace(inside=None, known=None)
    return sample


@memoize
def _probes(shape: tuple[int, ...], screening: Screening) -> Points:
    """Points spread over the middle half of each axis, and then the runs."""
    last, n_axes = np.subtract(shape, 1), len(shape)
    steps = np.sqrt([2, 3, 5][:n_axes])  # Irrational steps spread evenly, and meet no period.
    middle = 0.25 + np.outer(np.arange(screening.n_middle_pixels), steps) % 1 / 2
    along = np.linspace(0, screening.run_share, screening.run_length)
    near = np.array(
        [
            np.abs(np.array([0, *corner]) - np.outer(along, direction))
            for corner in itertools.product((0, 1), repeat=n_axes - 1)
            for direction in np.eye(n_axes)[np.array(shape) >= screening.least_run_side]
        ]
    ).reshape(-1, screening.run_length, n_axes)
    runs = np.concatenate([near, 1 - near[::-1]]).reshape(-1, n_axes)
    return tuple(np.rint(np.vstack([middle, runs]) * last).astype(np.intp).T)
