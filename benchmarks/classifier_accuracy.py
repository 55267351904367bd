"""The default TextureClassifier under each condition that the manual reports.

python benchmarks/classifier_accuracy.py [outex] [few] [kth] [mosaic] [volumes]
"""

import sys

import numpy as np
from _data import kth_tips, outex, random_splits
from _mosaic import brodatz_mosaic
from scipy import ndimage
from sklearn.metrics import log_loss

from skriesz import RieszCovariance, RieszFilterbank, TextureClassifier, feature_cache, with_regions
from skriesz.datasets import make_textures


def report(name, runs):
    """`runs` holds pairs of probabilities and true classes."""
    probabilities, truth = (np.concatenate(part) for part in zip(*runs, strict=True))
    is_right, confidence = probabilities.argmax(axis=1) == truth, probabilities.max(axis=1)
    # The expected calibration error: over ten bins, how far confidence is from accuracy.
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), is_right - confidence)
    calibration = np.abs(gaps).sum() / len(truth)
    worst = min(np.mean(p.argmax(axis=1) == y) for p, y in runs)
    print(
        f"| {name} | {is_right.mean():.2%} ({np.sum(~is_right)} of {len(truth):,} wrong) | "
        f"{worst:.2%} | {log_loss(truth, probabilities):.3f} | {calibration:.1%} |",
        flush=True,
    )


def run(X, y, X_test, y_test, **options):
    return TextureClassifier(n_jobs=-1, **options).fit(X, y).predict_proba(X_test), y_test


def on_outex():
    data, random = outex(), np.random.default_rng(0)
    fitted = TextureClassifier(n_jobs=-1).fit(data.images[data.train], data.target[data.train])
    X, y = data.images[data.test], data.target[data.test]
    disc = np.hypot(*np.indices((128, 128)) - 63.5) <= 56
    fields = ndimage.gaussian_filter(random.normal(size=X.shape), (0, 10, 10))
    for name, images in {
        "Outex_TC_00010": X,
        "with noise of deviation 10": X + random.normal(0, 10, X.shape),
        "masked to a disc of radius 56": with_regions(X, [disc] * len(X)),
        "masked to irregular halves": with_regions(
            X, fields > np.median(fields, (1, 2), keepdims=True)
        ),
    }.items():
        report(name, [(fitted.predict_proba(images), y)])


def from_few():
    data = outex()
    X, y, test = data.images[data.train], data.target[data.train], data.test
    with feature_cache():
        for n in 1, 2, 5:
            runs = [
                run(X[a], y[a], data.images[test], data.target[test])
                for a, _ in random_splits(y, n, 10)
            ]
            report(f"Outex from {n} a class, 10 draws", runs)


def on_kth():
    data = kth_tips()
    X, y = np.fromiter(data.images, object), data.target
    with feature_cache():
        runs = [run(X[a], y[a], X[b], y[b]) for a, b in random_splits(y, 40, 20, seed=1)]
    report("KTH-TIPS, 40 a class, 20 splits", runs)


def on_mosaic():
    patches, labels, mosaic, truth = brodatz_mosaic()
    found = TextureClassifier(n_jobs=-1).fit(patches, labels).predict_map(mosaic).to_pixels()
    print(f"| Brodatz mosaic, pixels | {np.mean(found == truth):.2%} | | | |")


def on_volumes():
    upright = make_textures(12, 3, 48, spatial_dims=3)
    turned = make_textures(12, 25, 48, spatial_dims=3, rotate=True, random_state=1)
    report("12 classes of 48³ volumes", [run(*upright, *turned, spatial_dims=3)])

    upright, turned = (make_textures(12, 1, 64, spatial_dims=3, rotate=r)[0] for r in (False, True))
    ball = [np.linalg.norm(np.indices((64,) * 3) - 31.5, axis=0) < 32] * 12
    aligned = [RieszFilterbank(order, 3, "first", spatial_dims=3) for order in (1, 2, 3, 4)]
    print("\nLargest change of a feature vector over 12 volumes of 64³:")
    for features in RieszCovariance(spatial_dims=3), *aligned:
        pairs = {
            "quarter turns": (upright, np.rot90(np.rot90(upright, axes=(1, 2)), axes=(2, 3))),
            "any rotation": (upright, turned),
            "any rotation, in a ball": (with_regions(upright, ball), with_regions(turned, ball)),
        }
        for name, (before, after) in pairs.items():
            table = features.fit_transform(before)
            change = np.linalg.norm(features.transform(after) - table, axis=1)
            print(f"{features}, {name}: {np.max(change / np.linalg.norm(table, axis=1)):.3%}")


if __name__ == "__main__":
    parts = {
        "outex": on_outex,
        "few": from_few,
        "kth": on_kth,
        "mosaic": on_mosaic,
        "volumes": on_volumes,
    }
    print(
        "| Condition | Accuracy | Worst run | Log loss | Calibration error |\n" + "| --- " * 5 + "|"
    )
    for name in sys.argv[1:] or parts:
        parts[name]()
