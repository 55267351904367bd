"""Threads, growth with the number of images, memory on huge inputs, and start-up.

python benchmarks/scaling.py [threads] [search] [growth] [memory] [startup]
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

from _timing import best_in_turns, best_time, report_ratio

# isort: split
import numpy as np
from _data import noise
from PIL import Image
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline

import skriesz
from skriesz.datasets import make_textures

random = np.random.default_rng(0)


def fitted_estimators():
    """Each estimator with the method that takes a batch."""
    train = make_textures(24, 2, 128)
    for estimator in (
        skriesz.RieszFilterbank(8),
        skriesz.SteeredSignatureLearner(max_iter=1),
        skriesz.RieszCovariance(),
        skriesz.CurveletPOFeatures(),
        skriesz.KDEFeatures(),
    ):
        yield estimator.fit(*train), estimator.transform
    classifier = skriesz.TextureClassifier().fit(*train)
    yield classifier, classifier.predict
    retriever = skriesz.TextureRetriever().fit(*train)
    yield retriever, retriever.kneighbors
    detector = skriesz.TextureAnomalyDetector(0.5).fit(train[0][:2])
    yield detector, detector.score_samples
    segmenter = skriesz.TextureSegmenter(n_classes=2).fit([np.hstack(train[0][1:3])])
    yield segmenter, segmenter.predict


def threads():
    X = noise(1000, 128, 128)

    def with_workers(estimator, method, n_jobs):
        estimator.set_params(n_jobs=n_jobs)
        return method(X[:480])

    for estimator, method in fitted_estimators():
        times = best_in_turns(*(partial(with_workers, estimator, method, n) for n in (2, 1)))
        report_ratio(f"{type(estimator).__name__}, n_jobs=2 beside 1", *times, 1.7)

    def nested(outer, inner):
        model = make_pipeline(
            skriesz.RieszFilterbank(align="first", n_jobs=inner), KNeighborsClassifier()
        )
        grid = {"rieszfilterbank__order": [4, 6, 8]}
        return best_time(
            partial(GridSearchCV(model, grid, n_jobs=outer).fit, X, np.arange(1000) % 4), 4
        )

    alone = nested(2, 1), nested(1, 2)
    report_ratio(
        "GridSearchCV, both n_jobs=2, beside the faster alone", nested(2, 2), min(alone), 1
    )


def search():
    """Order and scales, on 480 images."""
    X, y = noise(480, 128, 128), np.arange(480) % 4
    for features in skriesz.RieszFilterbank(align="first"), skriesz.RieszCovariance():
        model = Pipeline([("riesz", features), ("neighbors", KNeighborsClassifier())])
        grid = {"riesz__order": [2, 4], "riesz__n_scales": [4, 3, 2]}
        for n_jobs in 1, 2:
            plain = partial(GridSearchCV(model, grid, n_jobs=n_jobs).fit, X, y)
            times = (best_time(call, 0) for call in (skriesz.feature_cache()(plain), plain))
            report_ratio(
                f"{type(features).__name__}, n_jobs={n_jobs}, cached beside not", *times, 2
            )


def growth():
    X = noise(2000, 128, 128)
    for estimator, method in fitted_estimators():
        few, many = (best_time(partial(method, X[:n]), 1) for n in (200, 2000))
        print(
            f"{type(estimator).__name__}: 10 times the images take {many / few:.1f} times as long"
        )


def report_memory(job, call):
    """The peak of what NumPy and Python allocate, less the result."""
    tracemalloc.start()
    start = time.perf_counter()
    result = call()
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{job}: {(peak - getattr(result, 'nbytes', 0)) / 2**20:,.0f} MiB, {seconds:.1f} s",
        flush=True,
    )


def memory():
    volume = [random.integers(-1000, 1000, (512, 512, 300), np.int16)]
    for features in (
        skriesz.RieszFilterbank(),
        skriesz.RieszFilterbank(align="first"),
        skriesz.RieszCovariance(),
    ):
        report_memory(
            f"512×512×300, {features}",
            partial(features.set_params(spatial_dims=3).fit_transform, volume),
        )
    classifier = skriesz.TextureClassifier().fit(*make_textures(5, 4, 128))
    report_memory(
        "predict_map, 10,000×10,000", partial(classifier.predict_map, noise(10_000, 10_000))
    )

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.png") for index in range(432)]
        for path in paths:
            Image.fromarray(noise(128, 128)).save(path)
        report_memory(
            "43,200 paths", partial(skriesz.RieszCovariance(n_jobs=2).fit_transform, paths * 100)
        )

    X = noise(4800, 128, 128)
    for n_classes in 24, 112:
        learner = skriesz.SteeredSignatureLearner(8, 6, max_iter=1, n_jobs=2)
        report_memory(
            f"learner's fit, 4,800 images, {n_classes} classes",
            partial(learner.fit, X, np.arange(4800) % n_classes),
        )


def startup():
    def seconds(code, cache):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-W", "ignore", "-c", code],
            check=True,
            env=os.environ | {"NUMBA_CACHE_DIR": cache},
        )
        return time.perf_counter() - start

    print(f"import sklearn: {min(seconds('import sklearn', '') for _ in range(3)):.2f} s")
    for name in (
        "RieszFilterbank",
        "SteeredSignatureLearner",
        "RieszCovariance",
        "CurveletPOFeatures",
        "KDEFeatures",
    ):
        code = f"import numpy, skriesz; skriesz.{name}()"
        code += ".fit_transform(numpy.random.rand(2, 64, 64), [0, 1])"
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = seconds(code, cache), min(seconds(code, cache) for _ in range(3))
        print(f"import and a first {name}: {warm:.2f} s, or {cold:.1f} s with a cold cache")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (threads, search, growth, memory, startup)}
    for name in sys.argv[1:] or parts:
        parts[name]()
