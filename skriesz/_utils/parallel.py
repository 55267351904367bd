"""The one layer of parallel work, with its progress bar."""

import os
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from joblib import effective_n_jobs, parallel_config
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

# For each thread, how many results may wait for the caller.
_AHEAD = 4


def run_tasks[Result](
    function: Callable[[Any], Result],
    tasks: Sequence[Any],
    n_jobs: int | None,
    title: str | None = None,
    *,
    needs_worker: bool = False,
    prefer: str = "threads",
) -> Iterator[Result]:
    """Yield `function(task)` in order, on joblib's backend; with a `title`, show the progress.

    A lone task runs here, which saves joblib's overhead, unless it `needs_worker`: files
    may exist only on a cluster's machines.
    """
    if len(tasks) == 1 and not needs_worker:
        results: Iterable[Result] = map(function, tasks)
    else:
        results = _in_workers(function, tasks, n_jobs, needs_worker, prefer)
    progress = Progress(title, len(tasks))
    for done, result in enumerate(results, 1):
        progress.show(done)
        yield result


def _in_workers[Result](
    function: Callable[[Any], Result],
    tasks: Sequence[Any],
    n_jobs: int | None,
    needs_worker: bool,
    prefer: str,
) -> Iterable[Result]:
    backend, default_n_jobs = get_active_backend(prefer=prefer)
    n_jobs = _within_share(n_jobs)
    if type(backend) is ThreadingBackend:
        n_threads = backend.effective_n_jobs(default_n_jobs if n_jobs is None else n_jobs)
        return (
            map(function, tasks)
            if n_threads == 1
            else _on_threads(function, tasks, n_threads, backend)
        )
    parcels = map(_Parcel, tasks)
    is_cluster = hasattr(backend, "client") and not backend.nesting_level
    if needs_worker and is_cluster and backend.effective_n_jobs(n_jobs) == 1:
        # joblib would run a cluster's tasks here, since it has only one thread.
        submit = partial(backend.client.submit, _open_and_run, function, pure=False)
        return (submit(parcel).result() for parcel in parcels)
    return_as = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(n_jobs=n_jobs, prefer=prefer, return_as=return_as)
    return parallel(delayed(_open_and_run)(function, parcel) for parcel in parcels)


def _on_threads[Result](
    function: Callable[[Any], Result], tasks: Sequence[Any], n_threads: int, backend: Any
) -> Iterator[Result]:
    """What joblib's threading backend does. That looks for results only every 10 ms."""
    config, nested = get_config(), backend.get_nested_backend()[0]

    def run(task: Any) -> Result:
        with config_context(**config), parallel_config(nested):
            return function(task)

    pool, running = ThreadPoolExecutor(n_threads), deque[Future[Result]]()
    try:
        for task in tasks:
            running.append(pool.submit(run, task))
            if len(running) > _AHEAD * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class _Parcel:
    """A task that goes to another process by value.

    joblib would send a view of a memmap as a place in its file, and lose the view's strides and
    any changes that were made in memory only.
    """

    def __init__(self, task: Any) -> None:
        self.task = task

    def __getstate__(self) -> bytes:
        return pickle.dumps(self.task, pickle.HIGHEST_PROTOCOL)

    def __setstate__(self, state: bytes) -> None:
        self.task = pickle.loads(state)


# Not generic: `delayed` would copy its type parameters, which cannot be pickled.
def _open_and_run(function: Callable[[Any], Any], parcel: _Parcel) -> Any:
    return function(parcel.task)


def _within_share(n_jobs: int | None) -> int | None:
    """Inside another parallel loop, use no more threads than joblib gave its worker."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if n_jobs is None or not share.isdigit() or not get_active_backend()[0].nesting_level:
        return n_jobs
    return min(effective_n_jobs(n_jobs), max(int(share), 1))


class Progress:
    """A one-line progress bar on standard error; silent without a title."""

    _WIDTH = 24
    _SECONDS_BETWEEN_UPDATES = 0.1

    def __init__(self, title: str | None, total: int) -> None:
        self.title, self.total = title, total
        self.started = self.shown = time.monotonic()

    def show(self, done: int, note: str = "") -> None:
        now, finished = time.monotonic(), done >= self.total
        if self.title is None or (
            now - self.shown < self._SECONDS_BETWEEN_UPDATES and not finished
        ):
            return
        self.shown = now
        bar = "#" * (self._WIDTH * done // self.total)
        print(
            f"\r{self.title} [{bar:<{self._WIDTH}}] {done / self.total:4.0%} "
            f"{now - self.started:.1f} s {note}",
            end="\n" if finished else "",
            file=sys.stderr,
            flush=True,
        )
