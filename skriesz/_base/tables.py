"""Running a function of batches over all entries, and gathering one row for each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from skriesz._input.batches import Batch
from skriesz._input.entries import Entries
from skriesz._input.preparation import Preparation, Rows
from skriesz._input.samples import Sizes, is_lazy
from skriesz._input.tasks import Task, as_tasks
from skriesz._input.views import source_of
from skriesz._utils.groups import group_sums
from skriesz._utils.parallel import run_tasks


@dataclass(slots=True)
class Job:
    """What to compute for each sample.

    `function` gives a batch's values in the shape (n_images, n_channels, ...), leaving out those
    whose wavelength the batch's regions do not hold. `wavelengths()` has one for each of a
    channel's values, in pixels of the resolution.
    """

    function: Callable[[Batch], np.ndarray]
    wavelengths: Callable[[], np.ndarray]
    preparation: Preparation
    skips_errors: bool = False


@dataclass
class Notes:
    """What workers found, for the caller to warn of, since their own warnings get lost."""

    shortest_side: float = np.inf
    """Of the images that have all their scales computed, in units of the resolution."""
    shortest: int = 0
    """The position in X of an image that has it."""
    spacings: dict[Sizes, list[int]] = field(default_factory=dict)
    """The positions in X that have each spacing, in units of the resolution."""
    octaves: dict[int, int] = field(default_factory=dict)
    """By position, how many octaves a region holds."""
    failures: dict[int, str] = field(default_factory=dict)

    def add(self, other: Notes) -> None:
        if other.shortest_side < self.shortest_side:
            self.shortest_side, self.shortest = other.shortest_side, other.shortest
        for spacing, positions in other.spacings.items():
            self.spacings.setdefault(spacing, []).extend(positions)
        self.octaves |= other.octaves
        self.failures |= other.failures


def gather(
    job: Job, entries: Entries, n_jobs: int | None, title: str | None, dtype: type
) -> tuple[np.ndarray, Notes]:
    """A row for each entry, with its channels side by side and NaN for what is not known."""
    tasks = as_tasks(entries)
    has_files = isinstance(entries, list) and any(is_lazy(source_of(e)) for e in entries)
    results = run_tasks(partial(_run_task, job), tasks, n_jobs, title, needs_worker=has_files)
    table, notes = next(results)
    if len(tasks) > 1:
        first, table = table, np.empty((len(entries), table.shape[1]), dtype)
        table[: len(first)] = first
    for task, (rows, task_notes) in zip(tasks[1:], results, strict=True):
        table[task.start : task.start + len(rows)] = rows
        notes.add(task_notes)
    return table.astype(dtype, copy=False), notes


def _run_task(job: Job, task: Task) -> tuple[np.ndarray, Notes]:
    notes, pieces = Notes(), []
    failures: dict[int, Exception] = {}
    for batch, rows in job.preparation.batches(task, failures if job.skips_errors else None):
        pieces.append((rows, _values(job, batch)))
        indices = [task.start + position for position in rows.positions]
        notes.spacings.setdefault(batch.spacing, []).extend(indices)
        if batch.n_octaves is None and (side := min(batch.sides)) < notes.shortest_side:
            notes.shortest_side, notes.shortest = side, indices[0]
        if batch.n_octaves is not None or rows.areas is not None:
            held = batch.held(job.preparation.n_octaves)
            notes.octaves |= {index: max(held, notes.octaves.get(index, 0)) for index in indices}

    table = _joined(pieces, len(task.entries), job)
    for position, error in failures.items():
        table[position] = np.nan
        notes.failures[task.start + position] = str(error)
        notes.octaves.pop(task.start + position, None)
    return table, notes


def _joined(pieces: list[tuple[Rows, np.ndarray]], n_rows: int, job: Job) -> np.ndarray:
    """The batches' values in their rows, with those of slices or patches averaged."""
    if not pieces:
        return np.empty((n_rows, job.preparation.n_described * len(job.wavelengths())))
    rows, values = pieces[0]
    if len(pieces) == 1 and rows.positions == range(n_rows):
        return values
    table = np.empty((n_rows, values.shape[1]), np.result_type(*{v.dtype for _, v in pieces}))
    if parts := [(rows, values) for rows, values in pieces if rows.areas is not None]:
        values = np.concatenate([values for _, values in parts])
        positions, areas = np.hstack([np.array([r.positions, r.areas]) for r, _ in parts])
        is_known = ~np.isnan(values)
        totals = group_sums(np.where(is_known, values, 0), positions, areas.astype(float))
        areas = group_sums(is_known, positions, areas.astype(float))
        table = np.full(table.shape, np.nan)
        np.divide(totals, areas, out=table[: len(totals)], where=areas > 0)
    for rows, values in pieces:
        if rows.areas is None:
            table[rows.positions] = values
    return table


def _values(job: Job, batch: Batch) -> np.ndarray:
    """Shape (n_images, n_values)."""
    leading = len(batch.pixels), batch.n_described
    if batch.n_octaves != 0:
        found = [job.function(part) for part in job.preparation.split(batch)]
        values = found[0] if len(found) == 1 else np.concatenate(found, axis=1)
    if batch.n_octaves is None or batch.n_octaves == job.preparation.n_octaves:
        return values.reshape(len(values), -1)
    wavelengths = job.wavelengths()
    padded = np.full((*leading, len(wavelengths)), np.nan)
    if batch.n_octaves:
        padded[..., wavelengths <= 2 ** (batch.n_octaves + 1)] = values.reshape(*leading, -1)
    return padded.reshape(len(padded), -1)
