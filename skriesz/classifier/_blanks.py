"""Blank tiles. They have no texture, and features that ignore the gain cannot say what is faint."""

from typing import TypedDict

import numpy as np
from scipy.special import log_softmax


class Blank(TypedDict):
    """A blank tile's `features` without colour; and each class's contrast and mean colour."""

    features: np.ndarray
    contrasts: np.ndarray
    colours: np.ndarray


def blank_logits(blank: Blank, colours: np.ndarray | None = None) -> np.ndarray:
    """Log probabilities of blank tiles, by how far from them each class's pixels are."""
    squares = blank["contrasts"] ** 2 + 1e-300
    if colours is not None:
        squares = squares + np.sum((colours[:, None] - blank["colours"]) ** 2, axis=-1)
    return log_softmax(-np.log(squares), axis=-1)


def find_rows(table: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The positions of the rows that equal this one, but for rounding."""
    tolerance = 1e-4 * np.abs(row).max()
    some = np.flatnonzero(np.abs(table[:, :4] - row[:4]).max(axis=1) <= tolerance)
    if not len(some):
        return some
    return some[np.abs(table[some] - row).max(axis=1) <= tolerance]
