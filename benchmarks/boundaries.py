"""The boundaries of `riesz_transform`: accuracy of aligned energies from its maps, and time.

python benchmarks/boundaries.py

Only training images are used: 5 of 20 a class of Outex's are trained on and the others
scored, and likewise 4 of the first 8 patches a class of Brodatz, turned by 30° for scoring.
"""

from _timing import best_time

# isort: split
import numpy as np
from _data import brodatz_patches, outex, random_splits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skriesz import riesz_transform
from skriesz.riesz._steering import Steering, steered_energies


def energies(images, boundary):
    """Order 8 and 4 scales, without a border of 4 pixels."""
    pooling, rows = np.full(120**2, 120**-2, np.float32), []
    for image in images:
        maps = riesz_transform(((image - image.mean()) / image.std()).astype("f4"), 8, 4, boundary)
        rows.append(
            steered_energies(
                maps[..., 4:-4, 4:-4].reshape(1, 4, 9, -1), pooling[None], np.eye(1, 9), Steering()
            )
        )
    return np.delete(np.reshape(rows, (len(images), -1)), 1, axis=1)


def accuracy(train, test, target, n_per_class):
    model = make_pipeline(StandardScaler(), SVC(C=100))
    splits = random_splits(target, n_per_class, 10)
    return np.mean([model.fit(train[a], target[a]).score(test[b], target[b]) for a, b in splits])


if __name__ == "__main__":
    suite, pages = outex(), brodatz_patches(angles=[0, 30])
    upright, turned = ((pages.patch < 8) & (pages.angle == angle) for angle in (0, 30))
    print("| Boundary | Outex | Brodatz | Time |\n| --- | --- | --- | --- |")
    for boundary in "periodic", "mirror", "nearest", "zero":
        table = energies(suite.images[suite.train], boundary)
        first = accuracy(table, table, suite.target[suite.train], 5)
        tables = [energies(pages.images[rows], boundary) for rows in (upright, turned)]
        second = accuracy(*tables, pages.target[upright], 4)
        seconds = best_time(lambda b=boundary: riesz_transform(suite.images[0], 8, 4, b))
        print(f"| {boundary} | {first:.1%} | {second:.1%} | {seconds * 1e3:.1f} ms |")
