"""Exhaustive nearest-neighbour search in bounded memory, optionally over cyclic shifts."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skriesz._base.branches import Branches, thawed
from skriesz._base.colour_columns import DescribesColour, with_unknown_colours
from skriesz._base.nesting import as_table
from skriesz._base.shifts import ShiftsFeatures
from skriesz._base.viewing import lenient_output
from skriesz._input.views import View
from skriesz._utils.parallel import Progress, run_tasks
from skriesz._utils.settings import Settings
from skriesz.retrieval._distances import Distances

# A task compares so many rows of shifted queries with so many of the index.
_QUERY_ROWS = 1024
_INDEX_ROWS = 2048
_TASKS_WANTED = 16


def output_of(features: BaseEstimator, X: Any, cleaning: Settings | None) -> Any:
    """The features, in which a lone transformer leaves the colours of grey images unknown."""
    output = lenient_output(features, X, View(cleaning=cleaning))
    if isinstance(step := thawed(features), DescribesColour):
        return with_unknown_colours(step, as_table(output))
    return output


class Queries:
    """The features of queries, from one filtering, and optionally at each cyclic shift."""

    def __init__(
        self, features: BaseEstimator, X: Any, shift: bool, cleaning: Settings | None
    ) -> None:
        self._branches, self.n_shifts = None, 1
        if not shift:
            self._table = as_table(output_of(features, X, cleaning))
        else:
            self._branches = Branches(
                features, X, ShiftsFeatures, partial(output_of, cleaning=cleaning)
            )
            self._table = self._branches.tables[0]
            shifting = [step for step in self._branches.steps if isinstance(step, ShiftsFeatures)]
            self.n_shifts = max(step.count_shifts() for step in shifting)
        self.n_queries = len(self._table)

    @property
    def is_blank(self) -> np.ndarray:
        """Which queries have no features at all."""
        tables = [self._table] if self._branches is None else self._branches.tables
        return np.all([np.isnan(table).all(axis=1) for table in tables], axis=0)

    def tables(self, rows: slice) -> np.ndarray:
        """Shape (n_shifts, n_rows, n_features). Shifts act before any later step."""
        if self._branches is None:
            return self._table[None, rows]
        turns = np.arange(self.n_shifts) / self.n_shifts
        shifted = [
            np.vstack([step.shift_features(table[rows], turn) for turn in turns])
            if isinstance(step, ShiftsFeatures)
            else np.tile(table[rows], (self.n_shifts, 1))
            for step, table in zip(self._branches.steps, self._branches.tables, strict=True)
        ]
        joined = self._branches.join(shifted)
        return joined.reshape(self.n_shifts, -1, joined.shape[1])


def nearest(
    queries: Queries, index: np.ndarray, metric: Any, k: int, n_jobs: int | None, title: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The distances and positions of each query's `k` nearest rows, at its best shift."""
    distances = np.empty((queries.n_queries, k))
    positions = np.empty((queries.n_queries, k), np.intp)
    step = max(1, _QUERY_ROWS // queries.n_shifts)
    chunks = [slice(first, first + step) for first in range(0, queries.n_queries, step)]
    blocks = [
        (first, index[first : first + _INDEX_ROWS]) for first in range(0, len(index), _INDEX_ROWS)
    ]
    # A small index has too few blocks for the workers, so they share out queries as well.
    n_together = max(1, _TASKS_WANTED // len(blocks))
    measure = Distances(metric, index)
    progress = Progress(title, len(chunks))
    for start in range(0, len(chunks), n_together):
        group = chunks[start : start + n_together]
        tables = [queries.tables(rows) for rows in group]
        tasks = [(table, *block) for table in tables for block in blocks]
        results = run_tasks(partial(_search_block, measure, k), tasks, n_jobs)
        for number, found in enumerate(results):
            chunk, block = divmod(number, len(blocks))
            if block == 0:
                best = found
            else:
                best = _smallest(np.hstack([best[0], found[0]]), np.hstack([best[1], found[1]]), k)
            if block == len(blocks) - 1:
                order = np.argsort(best[0], axis=1, kind="stable")
                ranked = np.arange(len(order))[:, None], order
                distances[group[chunk]], positions[group[chunk]] = best[0][ranked], best[1][ranked]
                progress.show(start + chunk + 1)
    return distances, positions


def _search_block(
    measure: Distances, k: int, task: tuple[np.ndarray, int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    shifted, first, block = task
    distances = measure(shifted.reshape(-1, shifted.shape[-1]), block)
    distances = distances.reshape(len(shifted), -1, len(block)).min(axis=0)
    if np.isnan(distances).any():
        raise ValueError("The metric gave NaN for these features. Choose another metric.")
    return _smallest(distances, np.broadcast_to(first + np.arange(len(block)), distances.shape), k)


def _smallest(
    distances: np.ndarray, positions: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `k` smallest, in their present order. Of equals, the earlier ones stay."""
    if k >= distances.shape[1]:
        return distances, positions
    cutoff = np.partition(distances, k - 1, axis=1)[:, k - 1, None]
    kept = distances <= cutoff
    for row in np.flatnonzero(kept.sum(axis=1) > k):
        surplus = kept[row].sum() - k
        kept[row, np.flatnonzero(distances[row] == cutoff[row])[-surplus:]] = False
    return distances[kept].reshape(-1, k), positions[kept].reshape(-1, k)
