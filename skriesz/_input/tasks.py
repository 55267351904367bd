"""Cutting the entries of X into tasks for joblib."""

from typing import Any, NamedTuple

import numpy as np

from skriesz._input.entries import Entries
from skriesz._input.objects import ObjectRegion
from skriesz._input.scans import Scan
from skriesz._input.views import View

# Tasks are large enough to hide joblib's overhead, and small enough to share out evenly.
_TASK_PIXELS = (2**18, 2**21)
_TASKS_WANTED = 16
# Bounds the features that a task of tiny images holds.
_TASK_SAMPLES = 512
# What a file is taken to hold, since its size is not known until a worker opens it.
_FILE_PIXELS = 2**16
# A cropped view is less work than its image, and only a long task has enough of each kind to fill
# its batches.
_VIEWS_A_SAMPLE = 8


class Task(NamedTuple):
    """Consecutive entries, and the position of the first in X."""

    entries: Entries
    start: int = 0


def as_tasks(entries: Entries) -> list[Task]:
    """Cut into runs of about equal work, in a way that does not depend on `n_jobs`."""
    if len(entries) == 1:
        return [Task(entries)]
    if not isinstance(entries, list):
        sizes = np.full(len(entries), _likely_size(entries[0]))
    else:
        sizes = np.array([_likely_size(entry) for entry in entries])
    ends = np.cumsum(sizes)
    work = min(max(int(ends[-1]) // _TASKS_WANTED, _TASK_PIXELS[0]), _TASK_PIXELS[1])
    tasks, first = [], 0
    while first < len(entries):
        last = int(np.searchsorted(ends, ends[first] - sizes[first] + work)) + 1
        last = min(last, first + _TASK_SAMPLES)
        while last < len(entries) and _share_a_source(entries[last - 1], entries[last]):
            last += 1
        tasks.append(Task(entries[first:last], first))
        first = last
    return tasks


def _share_a_source(first: Any, second: Any) -> bool:
    """Such views stay in one task, which then reads the file or finds the region once."""
    are_views = isinstance(first, View) and isinstance(second, View)
    return are_views and first.source is second.source


def _likely_size(entry: Any) -> int:
    if isinstance(entry, View):
        size = _likely_size(entry.source)
        return size if entry.corner is None else -(-size // _VIEWS_A_SAMPLE)
    if isinstance(entry, Scan) and isinstance(entry.region, ObjectRegion):
        return entry.region.inside.size
    image = entry.image if isinstance(entry, Scan) else entry
    return max(image.size, 1) if isinstance(image, np.ndarray) else _FILE_PIXELS
