"""The protocol of features that describe colour beside the texture of luminance."""

from abc import ABC, abstractmethod

import numpy as np


class DescribesColour(ABC):
    """A fitted transformer whose last columns may describe colour, which a grey image lacks."""

    @abstractmethod
    def count_texture_columns(self) -> int:
        """The number of columns before those of colour; all of them if there are none."""

    @abstractmethod
    def find_grey(self, table: np.ndarray) -> np.ndarray:
        """Which rows of its features are of grey images that it took for colour ones."""

    @abstractmethod
    def mean_colours(self, table: np.ndarray) -> np.ndarray:
        """Each row's mean colour, relative to the image's level; or no columns."""


def with_unknown_colours(step: object, table: np.ndarray) -> np.ndarray:
    """A step's table, or a copy in which the colour of grey images is NaN."""
    if isinstance(step, DescribesColour) and (is_grey := step.find_grey(table)).any():
        table = table.copy()
        table[is_grey, step.count_texture_columns() :] = np.nan
    return table
