"""Samples that are numbered by group or class."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


def ranks_in_group(groups: np.ndarray) -> np.ndarray:
    """How many of the same group come before each sample."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def balanced(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Weights of the same sum, of which each group has an equal share."""
    totals = np.bincount(groups, weights)
    return weights * weights.sum() / np.count_nonzero(totals) / totals[groups]


def group_means(values: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of each group's rows. No group may be empty."""
    return group_sums(values, groups, weights) / np.bincount(groups, weights)[:, None]


def group_sums(values: np.ndarray, groups: ArrayLike, weights: ArrayLike) -> np.ndarray:
    """The weighted sum of the rows of each group, up to the highest."""
    return sparse.csc_array((weights, groups, np.arange(len(values) + 1))) @ values
