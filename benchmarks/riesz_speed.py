"""The Riesz estimators and the classifier beside their peers, on one thread.

python benchmarks/riesz_speed.py [images] [colour] [volumes] [texture_map]
"""

import os
import sys
import warnings
from functools import partial

from _timing import best_time, report_ratio

# isort: split
import numpy as np
from _data import colour_tiles, noise
from _mosaic import brodatz_mosaic
from _peers import lbp_histograms, pictologics_maps
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from skriesz import (
    RieszCovariance,
    RieszFilterbank,
    SteeredSignatureLearner,
    TextureClassifier,
    riesz_transform,
)
from skriesz.datasets import make_textures


def compare(job, method, images, peer, target):
    """Time a batch against `target`, and a single image against the general 2x."""
    report_ratio(f"{job}, batch", best_time(lambda: method(images), 1) / len(images), peer, target)
    report_ratio(f"{job}, one", best_time(lambda: method(images[:1])), peer, 2)


def images():
    X, y = make_textures(24, 20, 128, noise=0.3)
    X = np.clip(128 + 30 * X, 0, 255).astype(np.uint8)
    batch, image = X[::4], X[0].astype(np.float32)
    peer = best_time(lambda: pictologics_maps(image, 8, 4))
    report_ratio(
        "maps, order 8, 4 scales", best_time(lambda: riesz_transform(image, 8, 4)), peer, 4
    )
    double = image.astype(float)
    report_ratio("the same in float64", best_time(lambda: riesz_transform(double, 8, 4)), peer, 2)
    compare("RieszFilterbank(8, 4)", RieszFilterbank(8, 4).fit(X).transform, batch, peer, 10)
    aligned = RieszFilterbank(8, 4, "first").fit(X)
    compare("RieszFilterbank(8, 4, 'first')", aligned.transform, batch, peer, 2)
    learner = SteeredSignatureLearner(8, 6, max_iter=1).fit(X, y)
    peer = best_time(lambda: pictologics_maps(image, 8, 6))
    compare("learner, 24 classes, 6 scales", learner.transform, batch, peer, 2)

    peer = best_time(lambda: lbp_histograms(X[0]))
    compare("RieszCovariance()", RieszCovariance().fit(X).transform, batch, peer, 12)
    compare("TextureClassifier.predict", TextureClassifier().fit(X, y).predict, batch, peer, 10)


def colour():
    """`predict` in colour may take 1.6 times as long as in grey."""
    sets = {"512² noise": (noise(12, 512, 512, 3), np.arange(12) % 2)}
    for name in ("Kather", "EuroSAT") if "SKRIESZ_DATA" in os.environ else ():
        data = colour_tiles(name)
        sets[f"{name}, trained on 1,000"] = data.images[::2], data.target[::2]
        sets[f"{name}, trained on 40"] = data.images[::50], data.target[::50]
    for name, (X, y) in sets.items():
        grey = np.array([Image.fromarray(image).convert("L") for image in X])
        joint, plain = TextureClassifier(color="joint").fit(X, y), TextureClassifier().fit(grey, y)
        ratios = [
            best_time(partial(joint.predict, X[rows].copy()), 2)
            / best_time(partial(plain.predict, grey[rows].copy()), 2)
            for rows in (slice(None, None, 1 + len(X) // 200), slice(1))
        ]
        print(f"colour over grey, {name}: batch {ratios[0]:.2f}, one {ratios[1]:.2f}")


def volumes():
    X = make_textures(4, 2, 64, spatial_dims=3)[0].astype(np.float32)
    peer = best_time(lambda: pictologics_maps(X[0], 2, 3))
    ours = best_time(lambda: riesz_transform(X[0], 2, 3, spatial_dims=3))
    report_ratio("maps, 64³, order 2, 3 scales", ours, peer, 2)
    compare("energies, 64³", RieszFilterbank(2, 3, spatial_dims=3).fit(X).transform, X, peer, 4)
    aligned = RieszFilterbank(2, 3, "first", spatial_dims=3).fit(X)
    compare("aligned energies, 64³", aligned.transform, X, peer, 2)


def texture_map():
    patches, labels, mosaic, _ = brodatz_mosaic()
    classifier = TextureClassifier().fit(patches, labels)
    for window in 128, 64, 256:
        windows = sliding_window_view(mosaic, (window, window))[:: window // 4, :: window // 4]
        cut = best_time(lambda w=windows: classifier.predict_proba(w.reshape(-1, *w.shape[2:])), 2)
        ours = best_time(lambda w=window: classifier.predict_map(mosaic, w), 2)
        report_ratio(f"predict_map, window {window}, beside cut-out windows", ours, cut, 5)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [images, colour, volumes] + [texture_map] * ("SKRIESZ_DATA" in os.environ)
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
