"""Tables in which NaN stands for what could not be measured."""

import numpy as np


def known_means(table: np.ndarray) -> np.ndarray:
    """Each column's mean over the rows that have it; 0 if none has."""
    is_known = ~np.isnan(table)
    return table.sum(axis=0, where=is_known, dtype=float) / np.maximum(is_known.sum(axis=0), 1)


def filled(table: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`table`, or a copy in which each gap has its column's value."""
    is_missing = np.isnan(table)
    return np.where(is_missing, values.astype(table.dtype), table) if is_missing.any() else table
