"""Distances between rows of features, some of which may be NaN."""

import functools
import itertools
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from skriesz.metrics import pairwise_symmetric_kl

# Of so many indexed rows, about so many of the most complete serve as the reference.
_CANDIDATE_ROWS, _REFERENCE_ROWS = 256, 32


class Distances:
    """A metric between rows that may lack the features of coarse scales.

    Two rows are compared by the features that both have. That distance is then scaled up by the
    ratio that it has to the full one among some of the most complete indexed rows.
    """

    def __init__(self, metric: Any, index: np.ndarray) -> None:
        self._metric, self._candidates = metric, index[:: 1 + len(index) // _CANDIDATE_ROWS]

    @functools.cached_property
    def _reference(self) -> np.ndarray:
        n_missing = np.isnan(self._candidates).sum(axis=1)
        complete = self._candidates[n_missing <= np.sort(n_missing)[:2].max()]
        return complete[:: 1 + len(complete) // _REFERENCE_ROWS]

    def __call__(self, queries: np.ndarray, index: np.ndarray) -> np.ndarray:
        if not np.isnan(queries.sum() + index.sum()):
            return _distances_between(queries, index, self._metric)
        distances = np.empty((len(queries), len(index)))
        full = self._typical(np.ones(index.shape[1], bool))
        for (rows, own), (columns, other) in itertools.product(*map(_by_known, (queries, index))):
            shared = own & other
            # A blank query is as far from a row as any two are, and a blank row matches nothing.
            found: Any = full if other.any() or not own.any() else np.inf
            if shared.any():
                found = _distances_between(
                    queries[rows][:, shared], index[columns][:, shared], self._metric
                )
                if typical := self._typical(shared):
                    found *= full / typical
            distances[np.ix_(rows, columns)] = found
        return distances

    def _typical(self, columns: np.ndarray) -> float:
        rows = self._reference[:, columns & ~np.isnan(self._reference).any(axis=0)]
        if len(rows) < 2 or not rows.size:
            return 0.0
        return _distances_between(rows, rows, self._metric).sum() / (len(rows) * (len(rows) - 1))


def _by_known(table: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Groups of rows, each with the columns that it has."""
    is_known = ~np.isnan(table)
    groups: dict[bytes, list[int]] = {}
    for row, packed in enumerate(np.packbits(is_known, axis=1)):
        groups.setdefault(packed.tobytes(), []).append(row)
    return [(np.array(rows), is_known[rows[0]]) for rows in groups.values()]


def _distances_between(queries: np.ndarray, index: np.ndarray, metric: Any) -> np.ndarray:
    if metric == "symmetric_kl":
        return pairwise_symmetric_kl(queries, index)
    if metric == "euclidean" and len(queries) == 1:  # scikit-learn's checks would take longer.
        return cdist(queries, index)
    return pairwise_distances(queries, index, metric=metric)
