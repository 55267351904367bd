"""Every feature set on three collections, and curves against training size, noise and zoom.

python benchmarks/accuracy.py [table] [curves] [retrieval] [colour]

Each feature set gets the classifier that is best in cross-validation on its training images.
Outex has its own split. KTH-TIPS has 3 random splits of 40 images a class. Brodatz is split by
patch: 8 upright patches a class for training, and the other 8 at 30°, 60°, 120° and 150°.
Kather and EuroSAT have two stratified folds, drawn three times; Kather is also split by slide.
The curves go to output/accuracy_curves.png.
"""

import sys
import time
import warnings
from pathlib import Path

import _timing  # noqa: F401

# isort: split
import matplotlib.pyplot as plt
import numpy as np
from _data import brodatz_patches, colour_tiles, halves, kth_tips, outex, random_splits
from _peers import colour_histogram, colour_lbp_histograms, gabor_statistics, lbp_histograms
from joblib import Parallel, delayed
from PIL import Image
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import skriesz


def each_image(function):
    return FunctionTransformer(lambda images: np.array([function(image) for image in images]))


FEATURES = {
    "TextureClassifier": None,
    "RieszCovariance": skriesz.RieszCovariance,
    "SteeredSignatureLearner": skriesz.SteeredSignatureLearner,
    "RieszFilterbank, aligned": lambda: skriesz.RieszFilterbank(8, align="first"),
    "RieszFilterbank, unaligned": lambda: skriesz.RieszFilterbank(8),
    "CurveletPOFeatures": skriesz.CurveletPOFeatures,
    "KDEFeatures": skriesz.KDEFeatures,
    "LBP at three radii": lambda: each_image(lbp_histograms),
    "Gabor bank": lambda: each_image(gabor_statistics),
}


def best_classifier(table, labels):
    candidates = {
        "ridge": skriesz.KernelRidgeClassifier(),
        "scaled ridge": make_pipeline(StandardScaler(), skriesz.KernelRidgeClassifier()),
        "SVM": make_pipeline(StandardScaler(), SVC(C=100)),
        "1-NN": KNeighborsClassifier(1),
    }
    n_folds = min(np.bincount(labels).min(), 4)
    if n_folds > 2 and table.shape[1] < 400:  # Its shrinkage is slow on wide tables.
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        candidates["LDA"] = make_pipeline(StandardScaler(), lda)
    name = "scaled ridge"
    if n_folds > 1:
        name = max(
            candidates,
            key=lambda n: cross_val_score(candidates[n], table, labels, cv=n_folds).mean(),
        )
    return name, candidates[name].fit(table, labels)


def evaluate(method, X, y, tests):
    """The classifier's name, its accuracy on each test set, and the seconds an image took."""
    warnings.simplefilter("ignore")
    if FEATURES[method] is None:
        name, model = "its own", skriesz.TextureClassifier().fit(X, y)
    else:
        features = FEATURES[method]()
        name, classifier = best_classifier(features.fit_transform(X, y), y)
        model = make_pipeline(features, classifier)
    start = time.perf_counter()
    scores = [100 * np.mean(model.predict(images) == truth) for images, truth in tests]
    return name, scores, (time.perf_counter() - start) / sum(len(truth) for _, truth in tests)


def collections():
    """By name: the images, their labels, and pairs of training and test indices."""
    suite, kth, pages = outex(), kth_tips(), brodatz_patches(angles=[0, 30, 60, 120, 150])
    by_patch = (pages.patch < 8) & (pages.angle == 0), (pages.patch >= 8) & (pages.angle > 0)
    return {
        "Outex_TC_00010": (suite.images, suite.target, [(suite.train, suite.test)]),
        "KTH-TIPS": (
            np.fromiter(kth.images, object),
            kth.target,
            random_splits(kth.target, 40, 3, 2),
        ),
        "Brodatz": (pages.images, pages.target, [tuple(map(np.flatnonzero, by_patch))]),
    }


def table():
    sets = collections()
    print("| Features |", " | ".join(sets), "| ms an Outex image |\n" + "| --- " * 5 + "|")
    for method in FEATURES:
        tasks = [
            (name, X[a], y[a], [(X[b], y[b])])
            for name, (X, y, splits) in sets.items()
            for a, b in splits
        ]
        # The timed run is alone on the machine.
        runs = [evaluate(method, *tasks[0][1:])]
        runs += Parallel(-1)(delayed(evaluate)(method, *task[1:]) for task in tasks[1:])
        cells = []
        for name in sets:
            own = [run for task, run in zip(tasks, runs, strict=True) if task[0] == name]
            chosen = max((run[0] for run in own), key=[run[0] for run in own].count)
            cells.append(f"{np.mean([run[1] for run in own]):.1f} ({chosen})")
        print(f"| {method} |", " | ".join(cells), f"| {runs[0][2] * 1e3:.2f} |", flush=True)


def curves():
    suite, random = outex(), np.random.default_rng(0)
    X, y = suite.images[suite.train], suite.target[suite.train]
    X_test, y_test = suite.images[suite.test[::8]], suite.target[suite.test[::8]]
    sizes, noises, zooms = [1, 2, 5, 10, 20], [0, 5, 10, 15, 20], [0.5, 0.7, 1, 1.4, 2]
    noisy = [
        np.clip(X_test + random.normal(0, s, X_test.shape), 0, 255).astype("u1") for s in noises
    ]
    zoomed = [
        np.array(
            [
                Image.fromarray(x).resize((round(128 * z),) * 2, Image.Resampling.LANCZOS)
                for x in X_test
            ]
        )
        for z in zooms
    ]

    def three_curves(method):
        draws = [random_splits(y, n, 1)[0][0] for n in sizes[:-1]]
        few = [evaluate(method, X[a], y[a], [(X_test, y_test)])[1][0] for a in draws]
        full = evaluate(method, X, y, [(images, y_test) for images in noisy + zoomed])[1]
        return [*few, full[0]], full[:5], full[5:]

    methods = [method for method in FEATURES if "unaligned" not in method]
    figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained", sharey=True)
    panels = {"training images a class": sizes, "noise, in grey levels": noises, "zoom": zooms}
    for method, found in zip(
        methods, Parallel(-1)(map(delayed(three_curves), methods)), strict=True
    ):
        print(method, *(np.round(curve, 1) for curve in found))
        for ax, (label, values), curve in zip(axes, panels.items(), found, strict=True):
            ax.plot(
                range(5),
                curve,
                "o-",
                label=method,
                linewidth=3 if FEATURES[method] is None else 1.2,
            )
            ax.set_xticks(range(5), values)
            ax.set_xlabel(label)
    axes[0].set_ylabel("accuracy on Outex_TC_00010 (%)")
    axes[0].legend(fontsize="small", loc="lower right")
    Path("output").mkdir(exist_ok=True)
    figure.savefig("output/accuracy_curves.png", dpi=80)


def retrieval():
    """Mean average precision of the test images as queries among the training images."""
    sets = collections()
    print("| Features |", " | ".join(sets), "|\n" + "| --- " * 4 + "|")
    for method in "RieszCovariance", "CurveletPOFeatures", "KDEFeatures":
        cells = []
        for X, y, [(a, b), *_] in sets.values():
            retriever = skriesz.TextureRetriever(FEATURES[method](), n_jobs=-1).fit(X[a])
            neighbors = retriever.kneighbors(X[b], len(a), return_distance=False)
            cells.append(f"{skriesz.mean_average_precision(neighbors, y[b], y[a]):.3f}")
        print(f"| {method} |", " | ".join(cells), "|")


def colour():
    """The classifier with and without colour, beside two usual methods for colour."""
    kather, eurosat = colour_tiles("Kather"), colour_tiles("EuroSAT")
    sides = np.flatnonzero(kather.slide <= 5), np.flatnonzero(kather.slide > 5)
    protocols = {
        "Kather by tile": (kather, [s for seed in range(3) for s in halves(kather.target, seed)]),
        "Kather by slide": (kather, [sides, sides[::-1]]),
        "EuroSAT": (eurosat, [s for seed in range(3) for s in halves(eurosat.target, seed)]),
    }
    forest, svm = RandomForestClassifier(500, random_state=0), SVC(C=100)
    methods = {
        "TextureClassifier()": (None, skriesz.TextureClassifier()),
        'color="luminance"': (None, skriesz.TextureClassifier(color="luminance")),
        "TextureRetriever()": (None, skriesz.TextureRetriever()),
        "colour histogram, forest": (colour_histogram, forest),
        "colour LBP, SVM": (colour_lbp_histograms, make_pipeline(StandardScaler(), svm)),
    }
    print("| Method |", " | ".join(protocols), "|\n" + "| --- " * 4 + "|")
    for name, (describe, model) in methods.items():
        cells = []
        for data, splits in protocols.values():
            X = data.images if describe is None else each_image(describe).transform(data.images)
            scores = cross_val_score(model, X, data.target, cv=splits, n_jobs=-1)
            sizes = np.reshape([len(test) for _, test in splits], (-1, 2))
            draws = 100 * np.average(scores.reshape(-1, 2), 1, sizes)
            spread = f" ({draws.min():.1f} to {draws.max():.1f})" * (len(draws) > 1)
            cells.append(f"{draws.mean():.1f}{spread}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (table, curves, retrieval, colour)}
    for name in sys.argv[1:] or parts:
        parts[name]()
