"""The detector of defects: accuracy on real and on planted defects, false alarms, speed and memory.

    python benchmarks/defects.py [aitex] [untidy] [planted] [sizes] [speed] [memory]

SKRIESZ_DATA holds AITEX/, Brodatz/ and Outex_TC_00010/.
"""

import itertools
import sys
import tempfile
import tracemalloc
import warnings
from pathlib import Path

from _timing import best_time, report_ratio  # isort: skip

import _defects
import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from skriesz import TextureAnomalyDetector


def area_under_curve(good, defective):
    """From the scores of `score_samples` or `decision_function`."""
    return roc_auc_score([1] * len(good) + [0] * len(defective), np.r_[good, defective])


def turned(image, random, is_masked=True):
    """By any angle, bicubically, and whole. The corners are masked, or else black."""
    angle = random.uniform(0, 360)
    pixels = _defects.as_bytes(ndimage.rotate(image.astype(float), angle))
    is_outside = ndimage.rotate(np.ones(image.shape), angle, order=0) == 0
    return np.ma.masked_array(pixels, is_outside) if is_masked else pixels


def ramped(image, random):
    """Lit from 80% to 120%, along any direction."""
    angle = random.uniform(0, 2 * np.pi)
    ramp = np.tensordot([np.cos(angle), np.sin(angle)], np.indices(image.shape), 1)
    return _defects.as_bytes(image * (0.8 + 0.4 * (ramp - ramp.min()) / np.ptp(ramp)))


CHANGES = {
    "as they are": lambda image, random: image,
    "turned, corners masked": turned,
    "turned, corners black": lambda image, random: turned(image, random, False),
    "lit by a ramp of ±20%": ramped,
}


def decisions(detector, surface, change=CHANGES["as they are"]):
    """Of the good images, and of the defective ones."""
    random = np.random.default_rng(0)
    return [
        detector.decision_function([change(image, random) for image in images])
        for images in (surface.good, surface.defective)
    ]


def report(title, pairs, note=""):
    areas = [area_under_curve(*pair) for pair in pairs]
    alarms, found = (np.mean(np.concatenate(part) < 0) for part in zip(*pairs, strict=True))
    print(
        f"{title:<34} AUC {np.mean(areas):.3f}  false alarms {alarms:5.1%}  found {found:5.1%}",
        note,
    )


def aitex():
    fabrics = list(_defects.aitex())
    detectors = [TextureAnomalyDetector().fit(fabric.train) for fabric in fabrics]
    print(
        "Targets: AUC 0.975, at most 0.02 less if turned or lit; false alarms 10%; from two, 0.94."
    )
    for title, change in CHANGES.items():
        pairs = [decisions(*pair, change) for pair in zip(detectors, fabrics, strict=True)]
        each = np.round([area_under_curve(*pair) for pair in pairs], 3)
        report(f"AITEX, {title}", pairs, f"by fabric {each}")
    by_pixel, marks = [], []
    for detector, fabric in zip(detectors, fabrics, strict=True):
        maps = [np.asarray(detector.anomaly_map(image)) for image in fabric.good + fabric.defective]
        truth = [np.zeros(image.shape, bool) for image in fabric.good] + fabric.masks
        for image, mask in zip(fabric.defective, fabric.masks, strict=True):
            if (marked := detector.anomaly_map(image).defects).any() and mask.any():
                marks.append([marked.mean(), mask.mean(), marked[mask].mean()])
        by_pixel.append(roc_auc_score(np.ravel(truth), np.ravel(maps)))
    print(f"{'AITEX, by pixel':<34} AUC {np.mean(by_pixel):.3f}  by fabric {np.round(by_pixel, 3)}")
    area, true_area, covered = np.mean(marks, axis=0)
    print(
        f"  Defects that are found fill {true_area:.1%} of a tile. The marks fill {area:.1%}, at "
        f"most {np.max(marks, axis=0)[0]:.0%}, and cover {covered:.0%} of a defect."
    )
    for title, firsts in ("the first two tiles", [0]), ("each of eight pairs", range(0, 16, 2)):
        pairs = [
            decisions(TextureAnomalyDetector().fit(fabric.train[first : first + 2]), fabric)
            for fabric in fabrics
            for first in firsts
        ]
        report(f"AITEX, from {title}", pairs)


def untidy():
    """Every third defective tile joins the training tiles in turn, and the others are tested."""
    pairs = []
    for fabric in _defects.aitex():
        for index in range(0, len(fabric.defective), 3):
            others = [tile for k, tile in enumerate(fabric.defective) if k != index]
            with warnings.catch_warnings(action="ignore"):
                detector = TextureAnomalyDetector().fit([*fabric.train, fabric.defective[index]])
            pairs.append(decisions(detector, fabric._replace(defective=others)))
    report("AITEX, one training tile defective", pairs)


def planted():
    for name in "aitex", "brodatz", "outex", "plastic":
        surfaces = list(getattr(_defects, f"planted_{name}")())
        pairs = [decisions(TextureAnomalyDetector().fit(each.train), each) for each in surfaces]
        kinds = np.array(surfaces[0].kinds)
        by_kind = []
        for kind in dict.fromkeys(kinds):
            areas = [area_under_curve(good, bad[kinds == kind]) for good, bad in pairs]
            by_kind.append(f"{kind} {np.mean(areas):.2f}")
        report(f"Planted in {name}", pairs, ", ".join(by_kind))


SIDES = 64, 128, 256, 512


def alarms_by_size(seed):
    """On one generated surface: by the side that was learned from, and the side that is scored."""
    random, alarms = np.random.default_rng(seed), np.zeros((3, len(SIDES)))
    images = np.array([_defects.plastic(random, 0.6 + 0.4 * seed, 512) for _ in range(160)])
    # One threshold from 40 images is uncertain by about 3 points, so there are four draws.
    for train, test in itertools.pairwise(images.reshape(4, 40, 512, 512)[[0, 1, 2, 3, 0]]):
        for row, learned in zip(alarms, SIDES, strict=False):
            detector = TextureAnomalyDetector().fit(train[:, :learned, :learned])
            row += [np.mean(detector.predict(test[:, :n, :n]) == -1) / 4 for n in SIDES]
    return alarms


def sizes():
    """False alarms on generated surfaces of other sizes than those that were learned from."""
    alarms = np.mean([alarms_by_size(seed) for seed in range(3)], axis=0)
    for row, learned in zip(alarms, SIDES, strict=False):
        shares = ", ".join(f"{n}²: {share:.1%}" for n, share in zip(SIDES, row, strict=True))
        print(f"From 40 images of {learned}², asking for 5%: false alarms at {shares}")


def speed():
    from _peers import lbp_histograms

    fabric = next(_defects.aitex())
    detector, tiles = TextureAnomalyDetector().fit(fabric.train), fabric.good
    ours = best_time(lambda: [detector.score_samples([tile]) for tile in tiles], 3)
    peer = best_time(lambda: [lbp_histograms(tile) for tile in tiles], 3)
    report_ratio("Scoring a 256² tile, against LBP", ours / len(tiles), peer / len(tiles), 3)


def memory():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.png") for index in range(128)]
        for path in paths:
            Image.fromarray(_defects.plastic(random, 1.0, 256)).save(path)
        TextureAnomalyDetector().fit(paths[:4])  # It fills the caches of filters.
        for count in 4, 16, 128:
            tracemalloc.start()
            TextureAnomalyDetector().fit(paths[:count])
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"Fitting to {count:3} files of 256²: at most {peak / 2**20:.1f} MiB")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "false_alarm_rate=|The training images were too small")
    parts = {part.__name__: part for part in (aitex, untidy, planted, sizes, speed, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
