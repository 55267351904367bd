"""The default TextureClassifier on data as users have it.

python benchmarks/untidy.py [forms] [rare] [backgrounds] [natural] [classes] [unknown]
"""

import io
import sys

import numpy as np
from _data import colour_tiles, halves, kth_tips, outex
from PIL import Image
from scipy import ndimage
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from skriesz import Scan, TextureClassifier, feature_cache


def fitted(X, y, **options):
    return TextureClassifier(n_jobs=-1, **options).fit(X, y)


def forms():
    """Kather's test tiles under another white balance, in other types, and in grey."""
    data, random, found = colour_tiles("Kather"), np.random.default_rng(0), {}

    def with_gains(X, gains):
        return np.clip(X * gains.astype("f4"), 0, 255).round().astype("u1")

    changes = {
        "as they are": lambda X: X,
        "gains within 10%": lambda X: with_gains(X, random.uniform(0.9, 1.1, (len(X), 1, 1, 3))),
        "gains of 0.9 or 1.1": lambda X: with_gains(
            X, random.choice([0.9, 1.1], (len(X), 1, 1, 3))
        ),
        "floats from 0 to 1": lambda X: X / np.float32(255),
        "16 bits": lambda X: X.astype("u2") * 257,
        "grey": lambda X: (X @ np.float32([0.299, 0.587, 0.114])).round().astype("u1"),
    }
    for train, test in halves(data.target):
        model = fitted(data.images[train], data.target[train])
        for name, change in changes.items():
            labels = found.setdefault(name, np.empty_like(data.target))
            labels[test] = model.predict(change(data.images[test]))
    for name, labels in found.items():
        n_changed = np.sum(labels != found["as they are"])
        print(f"Kather, {name}: {np.mean(labels == data.target):.2%}, {n_changed} labels changed")


def rare():
    """Balanced accuracy and mean confidence, for each class beside the next one."""
    for name in "Kather", "EuroSAT":
        data, random, rows = colour_tiles(name), np.random.default_rng(0), []
        X, y, n_classes = data.images, data.target, data.target.max() + 1
        for common in range(n_classes):
            pair = common, (common + 1) % n_classes
            a, b = (random.permutation(np.flatnonzero(y == label)) for label in pair)
            test, row = np.r_[a[100:], b[100:]], []
            for train in np.r_[a[:5], b[:5]], np.r_[a[:100], b[:5]]:
                model = fitted(X[train], y[train])
                shares = model.predict_proba(X[test])
                labels = model.classes_[shares.argmax(axis=1)]
                row += [balanced_accuracy_score(y[test], labels), shares.max(axis=1).mean()]
            rows.append(row)
        few, few_sure, many, many_sure = np.mean(rows, axis=0)
        worst = min(row[2] - row[0] for row in rows)
        print(
            f"{name}: 5 and 5 images {few:.1%} (confidence {few_sure:.1%}), 100 and 5 {many:.1%} "
            f"({many_sure:.1%}); worst pair {100 * worst:+.1f} points"
        )


def _turned(image, angle, **options):
    return np.array(Image.fromarray(image).rotate(angle, Image.Resampling.BICUBIC, **options))


def _as_jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=90)
    return np.array(Image.open(file))


def _with_hot_pixels(image):
    image = image.astype("u2")
    image[[50, 120, 199], [50, 33, 7]] = 4095
    return image


def backgrounds():
    data = kth_tips()
    is_square = [image.shape == (200, 200) for image in data.images]
    X, y = np.array(list(np.fromiter(data.images, object)[is_square])), data.target[is_square]
    model, disc = fitted(X[::4], y[::4]), np.hypot(*np.indices((200, 200)) - 99.5) < 90
    for name, change in {
        "clean": lambda x: x,
        "rotate(5)": lambda x: _turned(x, 5),
        "rotate(5), white": lambda x: _turned(x, 5, fillcolor=255),
        "rotate(30, expand=True)": lambda x: _turned(x, 30, expand=True),
        "rotate(30, expand=True), white": lambda x: _turned(x, 30, expand=True, fillcolor=255),
        "rotate(5), as JPEG": lambda x: _as_jpeg(_turned(x, 5)),
        "black border": lambda x: np.pad(x, 8),
        "grey letterbox": lambda x: np.pad(x, [(40, 40), (0, 0)], constant_values=114),
        "the same, as JPEG": lambda x: _as_jpeg(np.pad(x, [(43, 43), (0, 0)], constant_values=114)),
        "round field": lambda x: x * disc,
        "transparent": lambda x: np.dstack([x * disc] * 3 + [255 * disc]).astype("u1"),
        "hot pixels": _with_hot_pixels,
    }.items():
        print(f"KTH-TIPS, {name}: {model.score([change(x) for x in X[1::2]], y[1::2]):.1%}")


def natural():
    """Outex as textures with flat parts, beside the same with a region that keeps every pixel."""
    suite = outex()
    X, y = suite.images.astype("f4"), suite.target
    X = ndimage.gaussian_filter(X[np.r_[suite.train[::4], suite.test[::8]]], (0, 1, 1))
    y, n_train = y[np.r_[suite.train[::4], suite.test[::8]]], len(suite.train[::4])
    low, middle, high = np.quantile(X, [0.3, 0.5, 0.97], axis=(1, 2), keepdims=True)
    everywhere = np.ones(X.shape[1:], bool)
    kinds = {
        "binary": middle < X,
        "saturated": np.minimum(X, low),
        "dark field": (X - high).clip(0),
    }
    for name, images in kinds.items():
        scores = [
            fitted(given[:n_train], y[:n_train]).score(given[n_train:], y[n_train:])
            for given in (images, [Scan(image, everywhere) for image in images])
        ]
        print(f"Outex, {name}: {scores[0]:.1%}; taken as given {scores[1]:.1%}")


def classes():
    """Outex's 24 classes, zoomed twofold, among generated ones. Each has one image of 64²."""
    suite, random = outex(), np.random.default_rng(0)
    known, test = suite.images[suite.train[::20], :64, :64], suite.test[::8]
    zoomed = [
        np.array(Image.fromarray(x).resize((256, 256), Image.Resampling.LANCZOS))[:64, :64]
        for x in suite.images[test]
    ]
    fields = (
        ndimage.gaussian_filter(x, random.uniform(2, 6, 2))
        for x in random.normal(size=(1476, 64, 64))
    )
    others = [np.sin(random.uniform(12, 120) * field) for field in fields]
    for count in 400, 750, 1500:
        model = fitted([*known, *others[: count - 24]], np.arange(count), max_zoom=2)
        print(f"{count} classes under zoom: {model.score(zoomed, suite.target[test]):.1%}")


def unknown():
    """How well `score_samples` finds each class when it is left out, and its false alarms."""
    for name in "Kather", "EuroSAT":
        data, areas = colour_tiles(name), []
        X, y, splits = data.images, data.target, halves(data.target)
        with feature_cache():
            alarms = [np.mean(fitted(X[a], y[a]).score_samples(X[b]) < 0.05) for a, b in splits]
            for label in np.unique(y):
                train, test = splits[label % 2]
                train = train[y[train] != label]
                scores = fitted(X[train], y[train]).score_samples(X[test])
                areas.append(roc_auc_score(y[test] != label, scores))
        print(
            f"{name}: area {np.mean(areas):.3f} (lowest {min(areas):.2f}); under 0.05 in the two "
            f"folds: {alarms[0]:.1%} and {alarms[1]:.1%}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (forms, rare, backgrounds, natural, classes, unknown)}
    for name in sys.argv[1:] or parts:
        parts[name]()
