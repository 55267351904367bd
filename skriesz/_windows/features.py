"""The features of every window: cut out by default, or from shared filtering."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from skriesz._input.samples import Sample
from skriesz._utils.limits import check_output_size
from skriesz._utils.parallel import run_tasks
from skriesz._windows.grid import Windows

# Windows that are cut out are copies, so only this many pixels of them are held at a time.
_CUT_PIXELS = 2**22

CutOut = Callable[[list[Sample]], np.ndarray]
"""From windows to a row of values for each."""
Shared = Callable[[Sample, Windows], tuple[np.ndarray, np.ndarray]]
"""From an image and its windows to which of them it can describe, and their rows."""


class SharesFiltering(ABC):
    """A transformer that describes overlapping windows faster than by cutting them out."""

    @abstractmethod
    def shared_window_features(
        self, sample: Sample, windows: Windows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which windows it can describe as if they had been cut out, and their features."""


def sharing_hook(transformer: object) -> Shared | None:
    """A transformer's shared filtering, unless a subclass has since changed its features."""
    for cls in type(transformer).__mro__:
        if isinstance(transformer, SharesFiltering) and "shared_window_features" in vars(cls):
            return transformer.shared_window_features
        if "transform" in vars(cls):
            break
    return None


def map_windows(
    sample: Sample,
    windows: Windows,
    cut_out: CutOut,
    shared: Shared | None,
    n_values: int,
    *,
    n_jobs: int | None,
    title: str | None,
) -> np.ndarray:
    """`n_values` for every window, block by block; NaN where a window holds none of the region.

    They come from `shared` where it can give them, and otherwise from `cut_out`.
    """
    check_output_size((*windows.counts, n_values), np.float32, "Use a larger stride.")
    places, tasks = [], []
    for place, box, block in windows.blocks():
        # Only the pixels that a block needs, since a task may travel to another machine.
        if (part := sample.part(box)).area:
            places.append(place)
            tasks.append((part, block))
    work = partial(_map_block, cut_out, shared, n_values)
    values = np.full((*windows.counts, n_values), np.nan, np.float32)
    for place, result in zip(places, run_tasks(work, tasks, n_jobs, title), strict=True):
        values[place] = result
    return values


def _map_block(
    cut_out: CutOut,
    shared: Shared | None,
    n_values: int,
    task: tuple[Sample, Windows],
) -> np.ndarray:
    sample, windows = task
    values = np.full((math.prod(windows.counts), n_values), np.nan, np.float32)
    is_left = np.ones(len(values), bool)
    if sample.inside is not None:
        is_left = windows.reduce(np.logical_or, sample.inside[None])[0]
    if shared is not None and is_left.any():
        is_shared, table = shared(sample, windows)
        if is_shared.any():
            values[is_shared] = table
        is_left &= ~is_shared
    left = np.flatnonzero(is_left)
    boxes = list(itertools.compress(windows.boxes(), is_left)) if len(left) else []
    step = max(_CUT_PIXELS // math.prod(windows.size), 1)
    for first in range(0, len(left), step):
        parts = [sample.part(box) for box in boxes[first : first + step]]
        values[left[first : first + step]] = cut_out(parts)
    return values.reshape(*windows.counts, n_values)
