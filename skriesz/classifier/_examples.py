"""The tables that a classifier is trained on: distinct images, followed by views of them."""

from typing import NamedTuple

import numpy as np

from skriesz._input.views import View
from skriesz.classifier._rows import Rows, number_pictures
from skriesz.classifier._tables import Tables

_VIEWS_AT_A_TIME = 256


class Examples(NamedTuple):
    """The features of all images and of views, from which only the wanted rows are joined."""

    originals: Tables
    altered: Tables
    distinct: np.ndarray
    """The images that are used, as rows of `originals`."""
    sources: np.ndarray
    """Each view's image, as a position in `distinct`."""

    def table(self, is_used: np.ndarray, *, in_colour: bool) -> np.ndarray:
        """Some of the rows. They are joined in parts, since that makes copies."""
        images, views = map(np.flatnonzero, np.split(is_used, [len(self.distinct)]))
        first = self.originals.joined(self.distinct[images], in_colour=in_colour)
        table = np.empty((len(images) + len(views), first.shape[1]), np.float32)
        table[: len(images)], rest = first, table[len(images) :]
        for start in range(0, len(views), _VIEWS_AT_A_TIME):
            part = slice(start, start + _VIEWS_AT_A_TIME)
            rest[part] = self.altered.joined(views[part], in_colour=in_colour)
        return table

    def rows(
        self, codes: np.ndarray, weights: np.ndarray, overlaps: np.ndarray, views: list[View]
    ) -> Rows:
        """What each row is, from what each distinct image and each view is."""
        images, views = np.r_[: len(codes), self.sources], [View()] * len(codes) + views
        is_original = np.arange(len(images)) < len(codes)
        is_crop = np.array([view.is_crop for view in views])
        table = self.table(is_original | is_crop, in_colour=False)
        pictures = number_pictures(table[: len(codes)], codes, table[len(codes) :], images[is_crop])
        kinds = is_original, is_crop, np.array([view.rescales for view in views])
        return Rows(codes[images], weights[images], pictures[images], *kinds, overlaps[images])
