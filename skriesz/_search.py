"""Exhaustive nearest-neighbour search in bounded memory, optionally over cyclic shifts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import FeatureUnion, Pipeline

from skriesz._utils.parallel import Progress, run_tasks
from skriesz.curvelet._transformer import CurveletTransformer
from skriesz.metrics import pairwise_symmetric_kl

# A task compares so many rows of shifted queries with so many of the index.
_QUERY_ROWS = 1024
_INDEX_ROWS = 2048
_TASKS_WANTED = 16


@dataclass(frozen=True)
class Queries:
    """The features of queries: `table(rows, half_turns)`, at any cyclic shift."""

    table: Callable[[slice, float], np.ndarray]
    n_queries: int
    n_shifts: int = 1


def as_table(features: Any) -> np.ndarray:
    """A transformer's output as a plain array, whatever container it is set to return."""
    return np.asarray(features.toarray() if sparse.issparse(features) else features, np.float64)


def active_steps(features: Pipeline | FeatureUnion) -> list[tuple[str, Any]]:
    """The named steps or parts that are estimators."""
    steps = features.steps if isinstance(features, Pipeline) else features.transformer_list
    return [(name, step) for name, step in steps if not isinstance(step, str | None)]


def can_shift(features: Any) -> bool:
    """Whether curvelet features lie where `make_queries` finds them."""
    if isinstance(features, Pipeline | FeatureUnion):
        return any(can_shift(step) for _, step in active_steps(features))
    return isinstance(features, CurveletTransformer)


def make_queries(features: Any, X: Any, shift: bool) -> Queries:
    """Filter the images once. Shifts act on curvelet features, before any later step."""
    if not (shift and can_shift(features)):
        fixed = as_table(features.transform(X))
        return Queries(lambda rows, _: fixed[rows], len(fixed))
    if isinstance(features, Pipeline):
        return _pipeline_queries([step for _, step in active_steps(features)], X)
    if isinstance(features, FeatureUnion):
        return _union_queries(features, X)
    unshifted = as_table(features.transform(X))
    return Queries(
        lambda rows, turn: features._shifted(unshifted[rows], turn),
        len(unshifted),
        features._n_shifts,
    )


def _pipeline_queries(steps: list[Any], X: Any) -> Queries:
    while not can_shift(steps[0]):
        X = steps.pop(0).transform(X)
    source = make_queries(steps[0], X, shift=True)

    def table(rows: slice, half_turns: float) -> np.ndarray:
        values = source.table(rows, half_turns)
        for step in steps[1:]:
            values = step.transform(_with_names(values, step))
        return as_table(values)

    return Queries(table, source.n_queries, source.n_shifts)


def _with_names(values: Any, step: Any) -> Any:
    """A step that was fitted on a data frame, after `set_output`, expects one again."""
    if not (isinstance(values, np.ndarray) and hasattr(step, "feature_names_in_")):
        return values
    try:
        import pandas as pd
    except ImportError:
        return values
    return pd.DataFrame(values, columns=step.feature_names_in_)


def _union_queries(union: FeatureUnion, X: Any) -> Queries:
    parts = {name: make_queries(part, X, shift=True) for name, part in active_steps(union)}
    weights = union.transformer_weights or {}

    def table(rows: slice, half_turns: float) -> np.ndarray:
        return np.hstack(
            [weights.get(name, 1) * part.table(rows, half_turns) for name, part in parts.items()]
        )

    n_queries = max(part.n_queries for part in parts.values())
    return Queries(table, n_queries, max(part.n_shifts for part in parts.values()))


def distances_between(queries: np.ndarray, index: np.ndarray, metric: Any) -> np.ndarray:
    if metric == "symmetric_kl":
        return pairwise_symmetric_kl(queries, index)
    return pairwise_distances(queries, index, metric=metric)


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
    progress = Progress(title, len(chunks))
    for start in range(0, len(chunks), n_together):
        group = chunks[start : start + n_together]
        tables = [_shifted_tables(queries, rows) for rows in group]
        tasks = [(table, *block) for table in tables for block in blocks]
        results = run_tasks(partial(_search_block, metric, k), tasks, n_jobs)
        for number, found in enumerate(results):
            chunk, block = divmod(number, len(blocks))
            if block == 0:
                best = found
            else:
                best = _smallest(np.hstack([best[0], found[0]]), np.hstack([best[1], found[1]]), k)
            if block == len(blocks) - 1:
                order = np.argsort(best[0], axis=1, kind="stable")
                distances[group[chunk]] = np.take_along_axis(best[0], order, axis=1)
                positions[group[chunk]] = np.take_along_axis(best[1], order, axis=1)
                progress.show(start + chunk + 1)
    return distances, positions


def _shifted_tables(queries: Queries, rows: slice) -> np.ndarray:
    return np.stack([queries.table(rows, s / queries.n_shifts) for s in range(queries.n_shifts)])


def _search_block(
    metric: Any, k: int, task: tuple[np.ndarray, int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    shifted, first, block = task
    distances = distances_between(shifted.reshape(-1, shifted.shape[-1]), block, metric)
    distances = distances.reshape(len(shifted), -1, len(block)).min(axis=0)
    if np.isnan(distances).any():
        raise ValueError(f"metric={metric!r} gave NaN for these features. Choose another metric.")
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
