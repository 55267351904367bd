"""One row of the speed table."""

import time
import tracemalloc
from contextlib import ExitStack
from functools import partial
from unittest import mock

from _timing import best_time

# isort: split
import numpy as np
from scipy import fft

from skriesz.riesz import _description, _synthesis

UNAVOIDABLE = [(fft, name) for name in ("rfftn", "irfftn", "fftn", "ifftn", "irfft", "fft", "ifft")]
UNAVOIDABLE += [(fft, name) for name in ("rfft2", "irfft2", "fft2", "ifft2")]
UNAVOIDABLE += [(fft, "rfft"), (np.fft, "rfft"), (np.fft, "irfft"), (_synthesis, "fold_and_sum")]
UNAVOIDABLE += [(_description, "cell_moments"), (_description, "moment_features")]
words = []


def is_wanted(job):
    return not words or any(word in job for word in words)


def unavoidable_share(call):
    spent = []

    def timed(function, *args, **kwargs):
        start = time.perf_counter()
        result = function(*args, **kwargs)
        spent.append(time.perf_counter() - start)
        return result

    with ExitStack() as stack:
        for module, name in UNAVOIDABLE:
            stack.enter_context(
                mock.patch.object(module, name, partial(timed, getattr(module, name)))
            )
        start = time.perf_counter()
        call()
        return sum(spent) / (time.perf_counter() - start)


def row(job, form, call, shapes, peer=None):
    """`peer(shape)` is the peer's time for one of the images."""
    if not is_wanted(job):
        return
    seconds, share = best_time(call, 0.1), unavoidable_share(call)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratio = sum(map(peer, shapes)) / seconds if peer else None
    print(
        f"{job:<38}{form:<24}{1e9 * seconds / sum(map(np.prod, shapes)):9.1f}{peak / 2**20:8.1f}"
        f"{f'{ratio:.1f}x' if ratio else '-':>8}{f'{1 / share:.1f}x' if share else '-':>8}"
        f"{' *' if ratio and ratio < 2 else ''}",
        flush=True,
    )
