"""Timing on one thread. Import this first: libraries read these settings when they load.

With AVX2=1 in the environment, Numba, OpenBLAS and NumPy use no later instructions, as on most
laptops.
"""

import os
import time
from collections.abc import Callable

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_variable] = "1"
if os.environ.get("AVX2") == "1":
    os.environ |= {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+avx,+fma,+f16c,+bmi,+bmi2,+sse4.2,+popcnt",
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    }


def best_time(function: Callable[[], object], seconds: float = 0.5) -> float:
    """The shortest of the calls that fit into `seconds`, after one call to warm up."""
    function()
    best, deadline = float("inf"), time.perf_counter() + seconds
    while best == float("inf") or time.perf_counter() < deadline:
        start = time.perf_counter()
        function()
        best = min(best, time.perf_counter() - start)
    return best


def best_in_turns(*functions: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each function's best time. They take turns, so that a slow spell of the machine hits all."""
    times = [[best_time(function, 0.3) for function in functions] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def report_ratio(job: str, ours: float, peer: float, target: float) -> None:
    """Print one row of a speed table."""
    verdict = "met" if peer / ours >= target else "MISSED"
    print(
        f"{job:<58} ours {ours * 1e3:9.4f} ms  peer {peer * 1e3:9.4f} ms  "
        f"{peer / ours:6.1f}x (target {target:g}x, {verdict})"
    )
