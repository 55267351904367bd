"""Every kernel runs as plain Python, for debuggers and coverage, and gives the same values."""

import importlib
import os
import pkgutil
import subprocess
import sys

import joblib
import numpy as np

import skriesz
from skriesz import _kernels
from skriesz.datasets import make_textures


def results():
    images, labels = make_textures(2, 1, (13, 16), rotate=True, noise=0.3)
    volumes = make_textures(1, 1, (8, 9, 8), spatial_dims=3, noise=0.3)[0]
    regions = skriesz.with_regions(images, [np.tri(13, 16, 13)] * 2)
    covariance = skriesz.RieszCovariance(2, 2, bands_per_octave=1)
    coefficients = skriesz.curvelet_transform(images[0], 3, 8)
    classifier = skriesz.TextureClassifier(skriesz.RieszCovariance(1, 1), max_zoom=1)
    return [
        skriesz.RieszFilterbank(2, 1).fit_transform(regions),
        skriesz.RieszFilterbank(3, 2, "first").fit_transform(images),
        skriesz.RieszFilterbank(2, 1, "first", spatial_dims=3).fit_transform(volumes),
        covariance.fit_transform(images),
        covariance.transform(skriesz.with_objects(images[0], np.tri(13, 16, 6))),
        skriesz.CurveletPOFeatures(3, 8).fit_transform([images[0], regions[0]]),
        skriesz.KDEFeatures(3, 8).fit_transform(images),
        skriesz.dominant_angle([1, 0, 0], skriesz.riesz_transform(images[0], 2, 1)[0]),
        skriesz.inverse_curvelet_transform(coefficients),
        skriesz.curvelet_transform(np.sin(np.arange(3 * 113)).reshape(3, 113), 2)[1][0],
        skriesz.symmetric_kl([0.2, 0.8, 0], [0.5, 0.4, 0.1]),
        classifier.fit(images, labels).predict_map(images[0], 12, 1).probabilities,
        skriesz.RieszCovariance(1, 1, color="joint").fit_transform(
            [np.dstack([*images, images[0]]) + 5]
        ),
        skriesz.TextureAnomalyDetector(0.5).fit(images).score_samples(images),
        skriesz.local_orientation(images[0], neighborhood=2).coherence,
        skriesz.local_orientation(volumes[0], spatial_dims=3).coherence,
    ]


def test_plain_python_gives_the_compiled_results(tmp_path):
    command = [sys.executable, "-W", "error::RuntimeWarning", __file__, tmp_path / "results"]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    plain, called = joblib.load(tmp_path / "results")
    for found, expected in zip(plain, results(), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)
    for module in pkgutil.iter_modules(_kernels.__path__, "skriesz._kernels."):
        members = vars(importlib.import_module(module.name))
        assert {name for name, value in members.items() if hasattr(value, "py_func")} <= called


if __name__ == "__main__":
    called = set()
    sys.settrace(lambda frame, *_: called.add(frame.f_code.co_name))
    joblib.dump((results(), set(called)), sys.argv[1])
