"""The curvelet paper's protocols, for its configuration, its baselines and our defaults.

    python benchmarks/curvelet_accuracy.py {outex,kth,brodatz,suite} [--plot curves.png]

The first three draw 10 to 70 training images a class at random, and classify the others by
their nearest neighbour; mean average precision (mAP) is with 20 a class. Each image's features
are computed once, so the densities' grids are fitted to all images, without their labels.
"suite" is Outex_TC_00010's own split, fitted to its training images alone, also with masks.

In the paper's Brodatz protocol, rotated copies of one patch fall on both sides of the split.
The rows "by patch" train on eight patches of each page and query with the other eight.
"""

import argparse

import _data
import numpy as np
from scipy import ndimage

from skriesz import (
    CurveletPOFeatures,
    KDEFeatures,
    TextureRetriever,
    mean_average_precision,
    retrieval_precision_recall,
)
from skriesz._io import read_image
from skriesz.plotting import plot_precision_recall

SIZES = range(10, 71, 10)
PAPER = {"wedges": "cartesian", "align": "per_scale"}
METHODS = {
    "unaligned": (CurveletPOFeatures(wedges="cartesian", align=None, scale_weights=None), False),
    "highest energy": (
        CurveletPOFeatures(wedges="cartesian", align="energy", scale_weights=None),
        False,
    ),
    "paper, unweighted": (CurveletPOFeatures(**PAPER, scale_weights=None), False),
    "paper, moments": (CurveletPOFeatures(**PAPER, scale_weights="paper"), False),
    "paper, densities": (KDEFeatures(**PAPER), False),
    "polar, per scale, densities": (KDEFeatures(align="per_scale"), False),
    "default moments": (CurveletPOFeatures(), False),
    "default densities": (KDEFeatures(), False),
    "default moments, search": (CurveletPOFeatures(), True),
    "default densities, search": (KDEFeatures(), True),
    "TextureRetriever()": (None, False),
}
# A ranking of Brodatz's 21,504 images for each of them would take 7 GiB.
MAX_QUERIES = {"outex": 4320, "kth": 810, "brodatz": 1500}


def in_memory(images):
    return [image if np.ndim(image) else read_image(image).pixels for image in images]


def draw(data, size, by_patch, rng):
    """Which images train, and which may be queries."""
    allowed = np.ones(len(data.target), bool)
    if by_patch:
        allowed = np.isin(data.patch, rng.permutation(16)[:8])
    train = np.zeros_like(allowed)
    for label in np.unique(data.target):
        train[rng.permutation(np.flatnonzero(allowed & (data.target == label)))[:size]] = True
    return train, ~allowed if by_patch else ~train


def accuracy(ranking, queries, target, train, test):
    """The first training image in a ranking of all images is the nearest neighbour."""
    head = ranking[test[queries], :600]
    in_training = train[head]
    assert in_training.any(axis=1).all()
    nearest = head[np.arange(len(head)), in_training.argmax(axis=1)]
    return np.mean(target[nearest] == target[queries[test[queries]]])


def retrieval(ranking, queries, target, train, test):
    """The arguments of the retrieval metrics, with the training images as the index."""
    rows = ranking[test[queries]]
    neighbors = (np.cumsum(train) - 1)[rows[train[rows]]].reshape(len(rows), -1)
    return neighbors, target[queries[test[queries]]], target[train]


def random_splits(name, methods, n_repeats, plot):
    data = {"outex": _data.outex, "kth": _data.kth_tips, "brodatz": _data.brodatz_patches}[name]()
    images, target = in_memory(data.images), data.target
    queries = np.random.default_rng(0).permutation(len(images))[: MAX_QUERIES[name]]
    print(f"| {name} | {' | '.join(map(str, SIZES))} | mAP |\n" + "| --- " * 9 + "|")
    ax = None
    for method in methods:
        features, search = METHODS[method]
        retriever = TextureRetriever(features, search_rotations=search).fit(images)
        ranking = retriever.kneighbors([images[i] for i in queries], len(images))[1]
        for by_patch in (False, True)[: 1 + ("patch" in data)]:
            rng, ranked = np.random.default_rng(1), (ranking, queries, target)
            scores = [
                np.mean(
                    [accuracy(*ranked, *draw(data, n, by_patch, rng)) for _ in range(n_repeats)]
                )
                for n in SIZES
            ]
            found = [retrieval(*ranked, *draw(data, 20, by_patch, rng)) for _ in range(3)]
            scores.append(np.mean([mean_average_precision(*each) for each in found]))
            cells = " | ".join(f"{100 * score:.1f}" for score in scores)
            print(f"| {method}{', by patch' * by_patch} | {cells} |", flush=True)
        if plot:
            curve = np.mean([retrieval_precision_recall(*each) for each in found], axis=0)
            ax = plot_precision_recall(*curve, label=method, ax=ax)
    if plot:
        ax.figure.savefig(plot, dpi=150)


def suite_split(methods):
    data = _data.outex()
    images = np.array(in_memory(data.images))
    test = images[data.test]
    disc = np.hypot(*(np.indices((128, 128)) - 63.5)) > 56
    noise = np.random.default_rng(0).normal(size=(64, 128, 128))
    blobs = ndimage.gaussian_filter(noise, (0, 10, 10))
    blobs = blobs > np.median(blobs, axis=(1, 2), keepdims=True)
    tests = [test, *(np.ma.masked_array(test, np.resize(m, test.shape)) for m in (disc, blobs))]
    print("| suite | whole | disc of radius 56 | irregular half |\n" + "| --- " * 4 + "|")
    for method in methods:
        features, search = METHODS[method]
        retriever = TextureRetriever(features, search_rotations=search)
        retriever.fit(images[data.train], data.target[data.train])
        cells = " | ".join(f"{100 * retriever.score(X, data.target[data.test]):.1f}" for X in tests)
        print(f"| {method} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", choices=[*MAX_QUERIES, "suite"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--plot", help="a file for the precision-recall curves")
    options = parser.parse_args()
    if options.data == "suite":
        suite_split(options.methods)
    else:
        random_splits(options.data, options.methods, options.repeats, options.plot)
