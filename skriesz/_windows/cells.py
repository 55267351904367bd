"""Cells that make up each window, its middle, and the strips beside it."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from skriesz._windows.grid import Windows

# Positions among a window's six marks along an axis.
_WHOLE, _MIDDLE = [1, 4], [2, 3]
_OUTER_STRIPS, _INNER_STRIPS = ([0, 1], [4, 5]), ([1, 2], [3, 4])


class Cells:
    """Cuts at each window's ends, and about a `share` of its size to both sides of those.

    Attributes
    ----------
    edges : list of arrays
        Along each axis, the cells' bounds in pixels.
    """

    def __init__(self, windows: Windows, shape: Sequence[int], share: float) -> None:
        self.edges, self._marks = [], []
        for bounds, size, stride, length in zip(
            windows.bounds, windows.size, windows.stride, shape, strict=True
        ):
            # Whole strides need no further cuts.
            reach = (
                round(share * size / stride) * stride if 3 * stride <= size else int(share * size)
            )
            marks = np.clip(bounds.repeat(3, axis=1) + [-reach, 0, reach] * 2, 0, length)
            self.edges.append(np.unique(marks))
            self._marks.append(np.searchsorted(self.edges[-1], marks))

    @property
    def counts(self) -> list[int]:
        return [len(edges) - 1 for edges in self.edges]

    @property
    def ranges(self) -> list[np.ndarray]:
        """Along each axis, each window's first and last + 1 cell."""
        return [np.ascontiguousarray(marks[:, _WHOLE]) for marks in self._marks]

    def pixel_sums(self, image: np.ndarray) -> np.ndarray:
        """Each cell's sum of an image, and its area, along a first axis."""
        image = image[*[slice(edges[0], edges[-1]) for edges in self.edges]]
        for axis, edges in reversed(list(enumerate(self.edges))):
            image = np.add.reduceat(image, edges[:-1] - edges[0], axis)
        return np.array([image, functools.reduce(np.multiply.outer, map(np.diff, self.edges))])

    def middle_means(self, sums: np.ndarray) -> np.ndarray:
        """From (n_values + 1, *counts), with the weights last, to (n_values, n_windows)."""
        return self._means(sums, [_MIDDLE] * len(self.edges))

    def strip_means(self, sums: np.ndarray, *, inner: bool = False) -> np.ndarray:
        """Likewise for each side, along a first axis. A strip past the image's edge gives NaN."""
        axes = range(len(self.edges))
        sides = itertools.product(axes, _INNER_STRIPS if inner else _OUTER_STRIPS)
        return np.array(
            [
                self._means(sums, [side if k == axis else _WHOLE for k in axes])
                for axis, side in sides
            ]
        )

    def _means(self, values: np.ndarray, parts: list[list[int]]) -> np.ndarray:
        for marks, part in zip(self._marks, parts, strict=True):
            first, stop = marks[:, part].T
            cells = np.arange(values.shape[1])[:, None]
            values = np.tensordot(values, (first <= cells) & (cells < stop), (1, 0))
        values = values.reshape(len(values), -1)
        return values[:-1] / np.where(values[-1] > 0, values[-1], np.nan)
