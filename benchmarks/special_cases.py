"""Each hand-written special case beside the plain way to do its job, on one thread.

python benchmarks/special_cases.py

A special case that gains less than a fifth on the inputs that it is for should be deleted.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest import mock

from _timing import best_time, report_ratio

# isort: split
import numba
import numpy as np
from _data import noise
from sklearn.kernel_ridge import KernelRidge

import skriesz
from skriesz._kernels import divergence, logarithm, moments, pooling, regions, tensor
from skriesz._utils.cache import ByteCache
from skriesz.riesz import _description, _synthesis, _tensor

random = np.random.default_rng(0)


def compare(job, ours, plain):
    report_ratio(job, best_time(ours), best_time(plain), 1.2)


def compare_patched(job, call, target, name, plain):
    ours = best_time(call)
    with mock.patch.object(target, name, plain):
        report_ratio(job, ours, best_time(call), 1.2)


def arguments_of(module, name, call):
    """What the package really passes to a kernel."""
    with mock.patch.object(module, name, wraps=getattr(module, name)) as spy:
        call()
    return spy.call_args.args


def covariances():
    covariance = skriesz.RieszCovariance()
    call = partial(covariance.fit_transform, noise(16, 128, 128))
    channels, weights, runs = arguments_of(_description, "cell_moments", call)

    def by_blas():
        weighted = channels * np.sqrt(weights[0])
        return weighted @ weighted.mT

    compare("moments, for BLAS", partial(moments.cell_moments, channels, weights, runs), by_blas)
    matrices = by_blas() + 0.01 * np.eye(channels.shape[1], dtype="f4")

    def by_eigenvectors():
        values, vectors = np.linalg.eigh(matrices)
        return vectors * np.log(values)[:, None] @ vectors.mT

    arguments = arguments_of(skriesz.riesz._log_covariance, "describe_moments", call)
    ours = partial(logarithm.describe_moments, *arguments)
    compare("logarithm by squaring, for eigh", ours, by_eigenvectors)
    cells, ranges = random.random((1, 51, 68**2), "f4"), np.arange(48)[:, None] + [0, 4]
    compare(
        "sums of cells, for NumPy",
        partial(moments.sum_ranges, cells, ranges),
        lambda: np.stack([cells[:, first:stop].sum(axis=1) for first, stop in ranges]),
    )


def energies():
    responses, weights = random.random((16, 9, 3600), "f4"), random.random((1, 3600), "f4")
    ours = partial(pooling.mean_absolute, responses, weights)
    compare("mean absolute responses, for NumPy", ours, lambda: np.abs(responses) @ weights[0])
    aligned = skriesz.RieszFilterbank(2, 1, "first", spatial_dims=3)
    call = partial(aligned.fit_transform, noise(1, 48, 48, 48))
    arguments = arguments_of(_tensor, "align_and_pool", call)
    matrices = np.moveaxis(arguments[1][[[0, 1, 2], [1, 3, 4], [2, 4, 5]]], -1, 0)
    ours = partial(tensor.align_and_pool, *arguments)
    compare("Jacobi's method on lanes, for eigh", ours, partial(np.linalg.eigh, matrices))
    call = partial(skriesz.riesz_transform, noise(257, 257), 8, 4)
    compare_patched(
        "matrix inverse at 257², for FFTs", call, _synthesis, "_matrix_break_even", lambda _: 0
    )
    call = partial(skriesz.RieszCovariance().fit(noise(1, 32, 32)).transform, noise(1, 32, 32))

    def afresh():
        with mock.patch("skriesz._utils.cache._FILTERS", ByteCache(2**27)):
            return best_time(call)

    with mock.patch.object(_synthesis, "_MOST_SUMMED", 0):
        by_ffts = afresh()
    report_ratio("a small image by sums of waves, for FFTs", afresh(), by_ffts, 1.2)
    for side in 128, 2048:
        mask, whole = random.random((1, side, side)) > 0.5, np.zeros(1, np.intp)
        [matrix] = regions.row_shares(np.eye(side)[None], side // 2 - 4, whole)
        ours = partial(regions.row_shares, mask, len(matrix), whole)
        compare(f"cell shares at {side}², for a product", ours, partial(np.matmul, matrix, mask))


@numba.njit(fastmath=True)
def with_the_librarys_logarithm(p, q):
    total = 0.0
    for k in range(len(p)):
        total += (p[k] - q[k]) * np.log(p[k] / q[k])
    return total


def tables():
    p, q = random.dirichlet(np.ones(840), 2)
    ours = partial(divergence.divergence, p, q, 1e-12, 1e100)
    compare(
        "the divergence's logarithm, for libm's", ours, partial(with_the_librarys_logarithm, p, q)
    )
    table, labels = random.normal(size=(3000, 256)), np.arange(3000) % 24
    ridge = skriesz.KernelRidgeClassifier().fit(table, labels)
    plain = KernelRidge(kernel="rbf").fit(table, np.eye(24)[labels])
    ours = partial(ridge.decision_function, table[:1])
    compare("one row's scores, for KernelRidge.predict", ours, partial(plain.predict, table[:1]))


def reused_buffers():
    """In new processes, since the allocator adapts to whatever was freed before."""
    script = """
from _timing import best_time
from _data import noise
import skriesz, sys
if sys.argv[1] == "plain":
    skriesz._utils.buffers._POOL_BYTES = 0
X = noise(20, 480, 640)
bank = skriesz.RieszFilterbank(8).fit(X)
print(best_time(lambda: bank.transform(X)))
"""
    run = partial(subprocess.check_output, cwd=Path(__file__).parent)
    times = [float(run([sys.executable, "-c", script, way])) for way in ("reused", "plain")]
    report_ratio("reused buffers, for new arrays", *times, 1.2)


if __name__ == "__main__":
    for part in covariances, energies, tables, reused_buffers:
        part()
