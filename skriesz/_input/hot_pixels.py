"""Mending a few lone pixels whose values are far from all the others."""

import itertools
from typing import NamedTuple

import numpy as np


class HotPixels(NamedTuple):
    """The settings of hot pixels."""

    # More than this number and this share of the pixels are a texture of specks.
    most_hot_pixels: int = 10
    most_hot_share: float = 5e-4
    # In ranges of all other values: how far past them a hot pixel lies at least, and all but one of
    # its neighbours at most. A real spot, which the optics blur, has bright neighbours.
    hot_excess: float = 1.0
    neighbour_excess: float = 0.25


def without_hot_pixels(
    pixels: np.ndarray, hot: HotPixels, inside: np.ndarray | None = None
) -> np.ndarray:
    """`pixels`, or a copy in which hot and dead values have the median of their neighbours'."""
    mended = pixels
    for index in range(pixels.shape[-1]):
        channel = pixels[..., index]
        values = channel.ravel() if inside is None else channel[inside]
        count = min(
            max(hot.most_hot_pixels, int(hot.most_hot_share * len(values))), len(values) // 64
        )
        # NumPy vectorises the search for one rank among floats.
        values = values.astype(np.result_type(values.dtype, np.float32))
        low, high = (float(np.partition(values, rank)[rank]) for rank in (count, -1 - count))
        reach = (high - low) * hot.hot_excess
        if not reach or (values.min() >= low - reach and values.max() <= high + reach):
            continue
        is_far = (channel < low - reach) | (channel > high + reach)
        points = np.argwhere(is_far if inside is None else is_far & inside)
        around = _neighbours(channel, points)
        slack = (high - low) * hot.neighbour_excess
        is_lone = np.sum((around < low - slack) | (around > high + slack), axis=1) <= 1
        mended = mended.copy() if mended is pixels else mended
        mended[*points[is_lone].T, index] = np.sort(around[is_lone])[:, around.shape[1] // 2]
    return mended


def _neighbours(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Shape (n_points, n_neighbours). Past an edge, they are mirrored."""
    steps = [step for step in itertools.product((-1, 0, 1), repeat=image.ndim) if any(step)]
    last = np.subtract(image.shape, 1)
    places = np.clip(last - np.abs(last - np.abs(points[:, None] + steps)), 0, last)
    return image[*np.moveaxis(places, -1, 0)]
