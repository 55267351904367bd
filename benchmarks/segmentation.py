"""TextureSegmenter's accuracy, speed and memory, all with its defaults.

    python benchmarks/segmentation.py [micrographs] [mosaics] [volumes] [speed] [memory]

The first two need SKRIESZ_DATA, with UHCS/ (DeCost, Lei, Francis and Holm) and Outex_US_00000/
(University of Oulu).
"""

from _timing import best_time, report_ratio  # isort: skip

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix

from skriesz import TextureSegmenter
from skriesz.datasets import make_textures


def read(folder, pattern):
    paths = sorted(Path(os.environ["SKRIESZ_DATA"], folder).glob(pattern))
    return [np.asarray(Image.open(path)) for path in paths]


def micrographs():
    images, labels = (np.array(read("UHCS", f"{kind}/*.png")) for kind in ("images", "labels"))
    predicted, folds = np.empty_like(labels), np.arange(len(images)) % 6
    for fold in range(6):
        segmenter = TextureSegmenter().fit(images[folds != fold], labels[folds != fold])
        predicted[folds == fold] = segmenter.predict(images[folds == fold])
    pairs = confusion_matrix(labels.ravel(), predicted.ravel())
    ious = 100 * pairs.diagonal() / (pairs.sum(axis=0) + pairs.sum(axis=1) - pairs.diagonal())
    print(f"UHCS, six folds: {np.mean(predicted == labels):.2%} of pixels (target 89%)")
    print(f"  mean IoU {ious.mean():.1f} (target 66, aim 70); by class {ious.round(1)}")


def mosaics():
    [truth], [strokes] = (read("Outex_US_00000", name) for name in ("truth.png", "scribbles.png"))
    turned_truth = ndimage.rotate(truth, 30, reshape=False, order=0)
    is_shown, rows, crops = turned_truth > 0, [], []
    boxes = [np.s_[i : i + 128, j : j + 128] for i, j in 128 * np.argwhere(np.ones((4, 4)))]
    ramp = np.linspace(0.8, 1.2, truth.shape[1])
    for image in read("Outex_US_00000", "images/*.png"):
        segmenter = TextureSegmenter(unlabeled=0).fit([image], [strokes])
        # The corners of the turned mosaic are black, and only masked for the second figure.
        turned = ndimage.rotate(image, 30, reshape=False, order=1)
        upright, *others = segmenter.predict([image, turned, np.ma.masked_where(~is_shown, turned)])
        parts = segmenter.predict([image[box] for box in boxes])
        crops += [np.mean(part == truth[box]) for part, box in zip(parts, boxes, strict=True)]
        [found] = TextureSegmenter(n_classes=5).fit_predict([image])
        pairs = confusion_matrix(truth.ravel() - 1, found.ravel())
        rows.append(
            [
                np.mean(upright == truth),
                *(np.mean((labels == turned_truth)[is_shown]) for labels in others),
                np.mean(segmenter.predict([image * ramp])[0] == truth),
                pairs[linear_sum_assignment(pairs, maximize=True)].sum() / truth.size,
            ]
        )
    jobs = (
        "from strokes (target 97%)",
        "turned by 30°, black corners (target 2 points fewer)",
        "turned by 30°, masked corners",
        "lit by a ramp of ±20%",
        "with no labels (target 94.5%)",
    )
    for job, shares in zip(jobs, np.transpose(rows), strict=True):
        print(f"Outex mosaics {job}: {shares.mean():.2%} of pixels; the worst {shares.min():.2%}")
    print(
        f"Their {len(crops)} crops of 128², each by itself: {np.mean(crops):.2%} of pixels; "
        f"{np.sum(np.less(crops, 0.8))} under 80%, the worst {min(crops):.2%}"
    )


def four_textures(size, spatial_dims, seed=0):
    """Textures at random orientations around four random centres; the truth; and strokes."""
    random, shape = np.random.default_rng(seed), (size,) * spatial_dims
    textures = make_textures(4, 1, size, rotate=True, spatial_dims=spatial_dims, random_state=seed)
    quadrants = np.c_[np.full((4, spatial_dims - 2), 2), [[1, 1], [1, 3], [3, 1], [3, 3]]]
    centres = size * (quadrants / 4 + random.uniform(-0.08, 0.08, quadrants.shape))
    places = np.moveaxis(np.indices(shape), 0, -1)
    truth = np.argmin([np.linalg.norm(places - centre, axis=-1) for centre in centres], axis=0)
    is_stroke = np.zeros(shape, bool)
    slices = ([size // 4, size // 2, 3 * size // 4],) if spatial_dims == 3 else ()
    for row, column in centres[:, -2:].astype(int):
        is_stroke[*slices, row - 1 : row + 2, column - size // 8 : column + size // 8] = True
    return np.choose(truth, textures[0]).astype(np.float32), truth + 1, (truth + 1) * is_stroke


def volumes():
    for size in 64, 96, 128:
        shares = []
        for seed in range(10, 15):
            volume, truth, strokes = four_textures(size, 3, seed)
            [labels] = TextureSegmenter(unlabeled=0, spatial_dims=3).fit_predict(
                [volume], [strokes]
            )
            shares.append(np.mean(labels == truth))
        print(
            f"Five volumes of {size}³, strokes in three slices: {np.mean(shares):.2%} of voxels "
            f"(target 95%); the worst {min(shares):.2%}"
        )


def speed():
    from skimage.feature import multiscale_basic_features
    from skimage.future import fit_segmenter, predict_segmenter
    from sklearn.ensemble import RandomForestClassifier

    image, _, strokes = four_textures(1024, 2)
    segmenter = TextureSegmenter(unlabeled=0)
    fit = best_time(lambda: segmenter.fit([image], [strokes]), 3)
    predict = best_time(lambda: segmenter.predict([image]), 3)
    forests = {
        "50 trees": RandomForestClassifier(50, random_state=0),
        "its gallery's small 50": RandomForestClassifier(
            50, max_depth=10, max_samples=0.05, random_state=0
        ),
    }
    for name, forest in forests.items():

        def peer_fit(forest=forest):
            return fit_segmenter(strokes, multiscale_basic_features(image, workers=1), forest)

        def peer_predict(forest=forest):
            return predict_segmenter(multiscale_basic_features(image, workers=1), forest)

        report_ratio(f"fit, 1024², scikit-image with {name}", fit, best_time(peer_fit, 3), 2)
        report_ratio(
            f"predict, 1024², scikit-image with {name}", predict, best_time(peer_predict, 3), 5
        )


def memory():
    """Each in a process of its own, which holds no memory from earlier work. Linux only."""
    for shape, target in ("10000,10000", "1"), ("300,512,512", "2"):
        subprocess.run([sys.executable, __file__, "--peak", shape, target], check=True)


def peak(shape, target):
    shape = tuple(map(int, shape.split(",")))
    small, _, strokes = four_textures(500 if len(shape) == 2 else 64, len(shape))
    small, strokes = (128 + 25 * small).astype(np.uint8), strokes.astype(np.uint8)
    segmenter = TextureSegmenter(unlabeled=0, spatial_dims=len(shape))
    segmenter.fit_predict([small], [strokes])
    widths = [(0, n - m) for n, m in zip(shape, small.shape, strict=True)]
    image, strokes = np.pad(small, widths, "wrap"), np.pad(strokes, widths, "wrap")
    held = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    for job, run in (
        ("fit", lambda: segmenter.fit([image], [strokes])),
        ("predict", lambda: segmenter.predict([image])),
    ):
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        start = time.perf_counter()
        run()
        output = image.size * (job == "predict")
        highest = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
        print(
            f"{job}, {shape}: {(highest - held - output) / 2**30:.2f} GiB beyond input and output "
            f"(target {target}), {time.perf_counter() - start:.0f} s"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (micrographs, mosaics, volumes, speed, memory)}
    if sys.argv[1:2] == ["--peak"]:
        peak(*sys.argv[2:])
    else:
        for name in sys.argv[1:] or parts:
            parts[name]()
