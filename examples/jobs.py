"""Classify, segment, find a defect, retrieve and measure, on three CC0 photographs."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage import data, util

from skriesz import (
    RieszFilterbank,
    TextureAnomalyDetector,
    TextureClassifier,
    TextureRetriever,
    TextureSegmenter,
    with_regions,
)
from skriesz.plotting import plot_anomaly_map, plot_texture_map

PHOTOS = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
COLOURS = {"brick": "C0", "grass": "C1", "gravel": "C2"}

# The top half of each photograph is for learning, and the bottom half for testing.
TILES = np.concatenate(
    [util.view_as_blocks(top[:256], (128, 128)).reshape(-1, 128, 128) for top in PHOTOS.values()]
)
LABELS = np.repeat(list(PHOTOS), 8)


def turned(name, degrees, size=128):
    """A square from the bottom half of a photograph, at an angle."""
    bottom = PHOTOS[name][256:].astype(float)
    whole = ndimage.rotate(bottom, degrees, reshape=False, mode="reflect")
    return whole[128 - size // 2 : 128 + size // 2, 256 - size // 2 : 256 + size // 2]


def show(ax, image, caption=None, colour="black"):
    ax.imshow(image, cmap="gray")
    ax.set(xticks=[], yticks=[])
    box = {"facecolor": colour, "linewidth": 0, "pad": 2}
    ax.text(0.05, 0.06, caption, color="white", bbox=box, transform=ax.transAxes)


def quarters(panel):
    return panel.subplots(2, 2, gridspec_kw={"wspace": 0, "hspace": 0}).flat


def classify(panel):
    truth = ["brick", "grass", "gravel", "brick"]
    images = [turned(name, angle) for name, angle in zip(truth, (35, 70, 120, 100), strict=True)]
    found = TextureClassifier().fit(TILES, LABELS).predict(images)
    print(f"Classify      {np.sum(found == truth)} of {len(truth)} turned tiles are right")
    for ax, image, name in zip(quarters(panel), images, found, strict=True):
        show(ax, image, name, COLOURS[name])


def segment(panel):
    rows, columns = np.indices((256, 256))
    truth = np.where(rows + 15 * np.sin(columns / 25) < 100, 1, 2 + (columns > 60 + 0.4 * rows))
    pieces = [turned(name, 30, 256) for name in PHOTOS]
    mosaic = np.choose(truth - 1, [(piece - piece.mean()) / piece.std() for piece in pieces])
    strokes = np.zeros_like(truth)
    strokes[44:49, 70:190], strokes[180:185, 25:95], strokes[180:185, 170:240] = 1, 2, 3

    found = TextureSegmenter(unlabeled=0).fit([mosaic], [strokes]).predict_map(mosaic)
    print(f"Segment       {np.mean(found.labels == truth):.1%} of a mosaic's pixels are right")
    ax = plot_texture_map(found, mosaic.clip(-2.5, 2.5), alpha=0.35, ax=panel.subplots())
    ax.contourf(strokes > 0, [0.5, 1], colors="white")
    ax.get_legend().remove()


def find_defects(panel):
    good = PHOTOS["grass"][256:, 128:384].astype(float)
    rows, columns = np.indices(good.shape)
    spot = np.exp(-0.5 * (np.hypot(rows - 110, columns - 150) / 14) ** 4)
    stained = good * (1 - 0.7 * spot)

    detector = TextureAnomalyDetector().fit(TILES)
    verdicts = np.where(detector.predict([good, stained]) == 1, "good", "defective")
    print(f"Find defects  grass is {verdicts[0]}, and with a planted stain {verdicts[1]}")
    plot_anomaly_map(detector.anomaly_map(stained), stained, alpha=0.15, ax=panel.subplots())


def retrieve(panel):
    query = turned("brick", 60)
    _, [nearest] = TextureRetriever().fit(TILES).kneighbors([query], 3)
    print(f"Retrieve      the nearest tiles to turned brick are {', '.join(LABELS[nearest])}")
    captions = "query", "match 1", "match 2", "match 3"
    for ax, image, caption in zip(quarters(panel), [query, *TILES[nearest]], captions, strict=True):
        show(ax, image, caption)


def measure(panel):
    images = [turned(name, 0) for name in PHOTOS]
    rows, columns = np.indices((128, 128)) - 64
    region = np.hypot(rows, columns) < 50 + 7 * np.sin(3 * np.arctan2(rows, columns))
    features = RieszFilterbank(order=0, n_scales=4)
    table = features.fit_transform(with_regions(images, [region] * 3))
    print(f"Measure       {len(table)} regions give {table.shape[1]} features each")

    axes = panel.subplot_mosaic([list(PHOTOS), ["table"] * 3], height_ratios=[1, 1.5])
    wavelengths = [f"{length:g} px" for length in features.get_feature_wavelengths()]
    for name, image, row in zip(PHOTOS, images, table, strict=True):
        show(axes[name], image)
        axes[name].contour(region, [0.5], colors=COLOURS[name])
        axes["table"].plot(wavelengths, row, "o-", color=COLOURS[name])
    axes["table"].set(yticks=[], ylabel="Energy")


jobs = {
    "Classify": classify,
    "Segment": segment,
    "Find defects": find_defects,
    "Retrieve": retrieve,
    "Measure": measure,
}
figure = plt.figure(figsize=(13, 2.95), layout="constrained")
for (title, job), panel in zip(jobs.items(), figure.subfigures(1, len(jobs)), strict=True):
    panel.suptitle(title, fontsize="x-large")
    job(panel)

Path("output").mkdir(exist_ok=True)
figure.savefig("output/jobs.png", dpi=90)
print("\nThe picture of all five is in output/jobs.png")
