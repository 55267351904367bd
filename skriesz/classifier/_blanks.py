"""Blank tiles. They have no texture, and features that ignore the gain cannot say what is faint."""

from functools import partial
from typing import Any, TypedDict

import numpy as np
from scipy.special import log_softmax

from skriesz._input.colours import full_scale, luminance
from skriesz._input.entries import Entries
from skriesz._input.samples import Reading, load_tight
from skriesz._input.survey import survey
from skriesz._utils.groups import ranks_in_group

_IMAGES_A_CLASS = 8


class Blank(TypedDict):
    """A blank tile's `features` without colour; and each class's contrast and mean colour."""

    features: np.ndarray
    contrasts: np.ndarray
    colours: np.ndarray


def class_contrasts(
    entries: Entries, images: np.ndarray, codes: np.ndarray, reading: Reading, n_jobs: int | None
) -> np.ndarray:
    """The median deviation of some of each class's `images`, as a share of their full scale."""
    steps = -(-np.bincount(codes) // _IMAGES_A_CLASS)
    is_read = ranks_in_group(codes) % steps[codes] == 0
    found = survey(partial(_contrast, reading), entries, n_jobs, False, images[is_read].tolist())
    return np.array([np.median(np.compress(codes[is_read] == k, found)) for k in range(len(steps))])


def blank_logits(blank: Blank, colours: np.ndarray | None = None) -> np.ndarray:
    """Log probabilities of blank tiles, by how far from them each class's pixels are."""
    squares = blank["contrasts"] ** 2 + 1e-300
    if colours is not None:
        squares = squares + np.sum((colours[:, None] - blank["colours"]) ** 2, axis=-1)
    return log_softmax(-np.log(squares), axis=-1)


def _contrast(reading: Reading, entry: Any, index: int) -> float:
    values = load_tight(entry, index, reading).some_values()
    top = float(np.abs(values, dtype=float).max()) or 1.0
    scale = full_scale(top)
    return float(np.std(luminance(values) / top)) * top / (scale if scale < np.inf else top)


def find_rows(table: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The positions of the rows that equal this one, but for rounding."""
    tolerance = 1e-4 * np.abs(row).max()
    some = np.flatnonzero(np.abs(table[:, :4] - row[:4]).max(axis=1) <= tolerance)
    return some[np.abs(table[some] - row).max(axis=1) <= tolerance]
