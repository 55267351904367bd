"""Curvelet features and the divergence beside their peers, on one thread.

python benchmarks/curvelet_speed.py [peers] [index]
"""

import sys
import time
import tracemalloc
import warnings

from _timing import best_time, report_ratio

# isort: split
import numpy as np
from _data import noise
from curvelets.numpy import UDCT
from scipy import stats
from sklearn.metrics import pairwise_distances

from skriesz import (
    CurveletPOFeatures,
    KDEFeatures,
    TextureRetriever,
    curvelet_transform,
    pairwise_symmetric_kl,
    symmetric_kl,
)


def time_per_image(transformer, images, seconds=0.5):
    transformer.fit(images)
    return best_time(lambda: transformer.transform(images), seconds) / len(images)


def one_liner(p, q):
    return np.sum((p - q) * np.log(p / q))


def peer_densities(peer, image):
    bands = [np.abs(w).ravel() for scale in peer.forward(image) for cone in scale for w in cone]
    # The peer's layout has more bands; it is charged for no more than our 42, its smallest.
    bands = sorted(bands, key=len)[:42]
    return [stats.gaussian_kde(band)(np.linspace(0, band.max(), 20)) for band in bands]


def compare_with_peer(size, n_scales):
    peer = UDCT(
        (size, size), num_scales=n_scales, wedges_per_direction=3, high_frequency_mode="wavelet"
    )
    images = noise(2**21 // size**2, size, size)
    image = images[0].astype(float)
    forward = best_time(lambda: peer.forward(image))
    densities = best_time(lambda: peer_densities(peer, image))
    for name, X in (("batch", images), ("one image", images[:1])):
        is_headline = size == 128 and len(X) > 1
        for kind, theirs, target in (CurveletPOFeatures, forward, 3), (KDEFeatures, densities, 15):
            ours = time_per_image(kind(n_scales), X)
            job = f"{kind.__name__}, {size}², {n_scales} scales, {name}"
            report_ratio(job, ours, theirs, target if is_headline else 2)
    ours = best_time(lambda: curvelet_transform(image, n_scales))
    report_ratio(f"curvelet_transform, {size}², one image, float64", ours, forward, 2)


def peers():
    for size, n_scales in (128, 5), (32, 4), (16, 3):
        compare_with_peer(size, n_scales)
    table = KDEFeatures().fit_transform(noise(400, 64, 64))
    ours, theirs = (
        best_time(lambda f=f: [f(table[0], row) for row in table]) / len(table)
        for f in (symmetric_kl, one_liner)
    )
    report_ratio("symmetric_kl, 840 values", ours, theirs, 2)
    X, Y = table, table[::-1].copy()
    ours = best_time(lambda: pairwise_symmetric_kl(X, Y))
    theirs = best_time(lambda: pairwise_distances(X, Y, metric=one_liner))
    report_ratio("pairwise_symmetric_kl, 400 × 400", ours, theirs, 50)


def index():
    """Only the size of the index matters here, so it is filled with copies."""
    retriever = TextureRetriever(KDEFeatures()).fit(noise(1000, 32, 32))
    retriever.index_ = np.tile(retriever.index_, (100, 1))
    queries = noise(1000, 32, 32)
    tracemalloc.start()
    start = time.perf_counter()
    retriever.kneighbors(queries, 10)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    print(f"1,000 queries of 100,000 densities: {seconds:.1f} s, {peak / 2**20:.0f} MiB at most")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "n_scales=")
    parts = {part.__name__: part for part in (peers, index)}
    for name in sys.argv[1:] or parts:
        parts[name]()
