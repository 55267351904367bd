"""Curvelet features and the divergence beside their peers, on one thread unless stated.

python benchmarks/curvelet_speed.py [peers] [sizes] [threads] [index]
"""

import sys
import time
import tracemalloc
import warnings

from _timing import best_time, report_ratio

# isort: split
import numpy as np
from curvelets.numpy import UDCT
from scipy import fft, stats
from sklearn.metrics import pairwise_distances

from skriesz import (
    CurveletPOFeatures,
    KDEFeatures,
    TextureRetriever,
    curvelet_transform,
    pairwise_symmetric_kl,
    symmetric_kl,
)
from skriesz.curvelet._bands import sampling_grid

rng = np.random.default_rng(0)


def noise(*shape):
    return rng.integers(0, 256, shape, np.uint8)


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


def fft_time(shape):
    """One image's forward FFT and its bands' inverse ones, in a batch that fits the cache."""
    count, scales = max(1, 2**16 // np.prod(shape)), CurveletPOFeatures()._scales
    pixels = np.ones((count, *shape), np.float32)
    total = best_time(lambda: fft.rfft2(pixels), 0.05)
    for scale in scales:
        rows, columns = sampling_grid(scale, shape, (1, 1))
        inverse = fft.ifft2 if scale.is_directional else fft.irfft2
        columns = columns if scale.is_directional else columns // 2 + 1
        bands = np.ones((count, scale.n_wedges, rows, max(columns, 2)), np.complex64)
        total += best_time(lambda f=inverse, b=bands: f(b), 0.05)
    return total / count


def sizes():
    shapes = [(64, 64), (128, 128), (200, 200), (257, 257), (480, 640), (2048, 2048)]
    cases = {f"{h}×{w}": noise(max(1, 2**20 // (h * w)), h, w) for h, w in shapes}
    cases["own sizes, 64 to 256"] = [noise(*rng.integers(64, 257, 2)) for _ in range(100)]
    disc = np.hypot(*(np.indices((128, 128)) - 63.5)) > 56
    cases["128×128, disc"] = [np.ma.masked_array(image, disc) for image in noise(64, 128, 128)]
    print(f"{'ns a pixel (times the FFTs)':<28}{'moments':>16}{'densities':>16}")
    for name, X in cases.items():
        n_pixels = np.mean([image.size for image in X])
        ffts = fft_time(X.shape[1:]) if isinstance(X, np.ndarray) else None
        times = [time_per_image(kind(), X) for kind in (CurveletPOFeatures, KDEFeatures)]
        cells = [
            f"{1e9 * t / n_pixels:.1f}" + (f" ({t / ffts:.1f}x)" if ffts else "") for t in times
        ]
        print(f"{name:<28}{cells[0]:>16}{cells[1]:>16}")


def threads():
    images = noise(2000, 128, 128)
    for kind in CurveletPOFeatures, KDEFeatures:
        one, two = (time_per_image(kind(n_jobs=n), images, 2) for n in (1, 2))
        report_ratio(f"{kind.__name__}, n_jobs=2 beside n_jobs=1", two, one, 1.7)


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
    parts = {part.__name__: part for part in (peers, sizes, threads, index)}
    for name in sys.argv[1:] or parts:
        parts[name]()
