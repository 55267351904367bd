"""Train on upright textures, and recognise them at any rotation.

    python examples/quickstart.py [FOLDER]

FOLDER holds one subfolder of images for each class, or an Outex suite. Without it, three CC0
photographs from scikit-image are used.
"""

import sys
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skriesz import (
    KDEFeatures,
    RieszFilterbank,
    SteeredSignatureLearner,
    TextureClassifier,
    symmetric_kl,
)
from skriesz.datasets import load_image_folder, load_outex
from skriesz.plotting import plot_signatures


def photographs():
    """Upright patches from each photograph's top, and turned ones from its bottom."""
    from skimage import data

    random = np.random.default_rng(0)
    train, test = [], []
    for name in ("brick", "grass", "gravel"):
        photo = getattr(data, name)().astype(float)
        train += [
            (photo[r : r + 64, c : c + 64], name) for r in (0, 128) for c in range(0, 512, 96)[:5]
        ]
        for _ in range(50):
            row, column = random.integers(256, 416), random.integers(0, 416)
            around = photo[row : row + 96, column : column + 96]
            turned = ndimage.rotate(around, random.uniform(0, 360), reshape=False)
            test.append((turned[16:80, 16:80], name))
    return *zip(*train, strict=True), *zip(*test, strict=True)


def from_folder(folder):
    """An Outex suite's own split, or alternate images of each class."""
    if any(folder.glob("[0-9][0-9][0-9]/[Tt][Rr][Aa][Ii][Nn].[Tt][Xx][Tt]")):
        data = load_outex(folder)
        train, test = data.train, data.test
    else:
        data = load_image_folder(folder)
        members = [np.flatnonzero(data.target == code) for code in np.unique(data.target)]
        train, test = (np.concatenate([rows[first::2] for rows in members]) for first in (0, 1))
        if len(test) == 0:
            raise ValueError(f"{folder} has one image a class, which leaves none to test on.")
        print("Every second image is for testing. If images share a slide or a specimen, new ones")
        print("will score lower; docs/guides/classify.md shows how to measure that.\n")
    labels = np.asarray(data.target_names)[data.target]
    return (
        [data.images[i] for i in train],
        labels[train],
        [data.images[i] for i in test],
        labels[test],
    )


def with_svms(features):
    return make_pipeline(features, StandardScaler(), OneVsRestClassifier(SVC(C=100)))


def main():
    folder = Path(sys.argv[1]).expanduser() if len(sys.argv) > 1 else None
    X_train, y_train, X_test, y_test = from_folder(folder) if folder else photographs()
    print(f"{len(set(y_train))} classes, {len(X_train)} training and {len(X_test)} test images\n")

    learner = SteeredSignatureLearner(order=8, n_scales=4, n_jobs=-1)
    models = {
        "TextureClassifier()": TextureClassifier(n_jobs=-1),
        "Riesz energies, without steering": with_svms(RieszFilterbank(8, 4, n_jobs=-1)),
        "Riesz signatures, with steering": with_svms(learner),
        "Curvelet densities, nearest neighbour": make_pipeline(
            KDEFeatures(n_jobs=-1), KNeighborsClassifier(1, metric=symmetric_kl)
        ),
    }
    for name, model in models.items():
        start = time.perf_counter()
        accuracy = model.fit(X_train, y_train).score(X_test, y_test)
        print(f"{name:<40}{accuracy:8.2%}   ({time.perf_counter() - start:.1f} s)")

    plot_signatures(learner, learner.classes_[:12])
    Path("output").mkdir(exist_ok=True)
    plt.savefig("output/quickstart.png", dpi=100)
    print("\nThe learned signatures are in output/quickstart.png\n")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {error}")
