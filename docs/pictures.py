"""Draw the manual's pictures into docs/images.

    python docs/pictures.py [NAME ...]

A name is that of a function here, or of a script in examples/. By default all are drawn.
"""

import contextlib
import runpy
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from skriesz import RieszCovariance, TextureClassifier, riesz_transform
from skriesz.plotting import plot_wedge_energies

DOCS = Path(__file__).resolve().parent
EXAMPLES = {script.stem: script for script in sorted(DOCS.parent.glob("examples/*.py"))}


def show(ax, image, title=None, **style):
    ax.imshow(image, **{"cmap": "gray", **style})
    ax.set(title=title, xticks=[], yticks=[])


def square(photo, degrees=0, size=160, centre=(256, 256)):
    whole = ndimage.rotate(photo.astype(float), degrees, reshape=False, mode="reflect")
    return whole[tuple(slice(middle - size // 2, middle + size // 2) for middle in centre)]


def riesz_idea():
    """One photograph, split by the size and the direction of its detail."""
    image = square(data.brick())
    maps = riesz_transform(image, order=2, n_scales=3, boundary="mirror")
    figure = plt.figure(figsize=(8.4, 3.9), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[1, 1.7])
    show(left.subplots(), image, "A photograph")
    axes = right.subplots(2, 3)
    for scale, column in enumerate(axes.T):
        style = {"cmap": "RdBu_r", "vmin": -abs(maps[scale]).max(), "vmax": abs(maps[scale]).max()}
        show(column[0], maps[scale, 0], f"Scale {scale + 1}: {4 * 2**scale} pixels", **style)
        show(column[1], maps[scale, 2], **style)
    axes[0, 0].set_ylabel("Vertical detail")
    axes[1, 0].set_ylabel("Horizontal detail")


def covariance_idea():
    """Two measures at every pixel form a cloud, whose shape does not turn with the image."""
    cases = [("brick", 0), ("brick", 40), ("grass", 0), ("gravel", 0)]
    _, axes = plt.subplots(2, 4, figsize=(8.4, 4.4), layout="constrained")
    for (name, degrees), (top, bottom) in zip(cases, axes.T, strict=True):
        image = square(getattr(data, name)(), degrees)
        show(top, image, f"{name}, turned" if degrees else name)
        maps = riesz_transform(image, order=2, n_scales=2, boundary="mirror")[1]
        spots = -(maps[0] + maps[2])
        stripes = np.hypot(maps[0] - maps[2], np.sqrt(2) * maps[1])
        cloud = (values[::2, ::2] / abs(values).mean() for values in (spots, stripes))
        bottom.scatter(*cloud, s=2, alpha=0.15, linewidths=0)
        bottom.set(xlim=(-6, 6), ylim=(0, 6), xticks=[], yticks=[], xlabel="dark ↔ bright")
    axes[1, 0].set_ylabel("How striped")


def curvelet_idea():
    """The energy moves around the wedges as the image turns."""
    figure, axes = plt.subplots(1, 4, figsize=(10, 2.5), layout="constrained")
    for degrees, (left, right) in zip((0, 40), axes.reshape(2, 2), strict=True):
        image = square(data.brick(), degrees)
        show(left, image, f"Turned by {degrees}°" if degrees else "Upright")
        plot_wedge_energies(image, ax=right)
    for colour_bar in set(figure.axes) - set(axes):
        colour_bar.set_ylabel("Energy")


def classifier_idea():
    """Turned tiles land beside the upright ones of their class."""
    photos = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
    random = np.random.default_rng(0)
    upright = [
        photo[:96, left : left + 96] for photo in photos.values() for left in range(0, 480, 96)
    ]
    turned = [
        square(photo[352 - 75 : 352 + 75, left : left + 150], random.uniform(0, 360), 96, (75, 75))
        for photo in photos.values()
        for left in range(0, 360, 24)
    ]
    features = RieszCovariance(n_scales=3).fit(upright)
    known, new = features.transform(upright), features.transform(turned)
    plane = np.linalg.svd(known - known.mean(axis=0), full_matrices=False)[2][:2].T
    found = TextureClassifier().fit(upright, np.repeat(range(3), 5)).predict(turned)

    _, axes = plt.subplot_mosaic(
        "adP;beP;cfP", figsize=(8, 4), width_ratios=[1, 1, 4], layout="constrained"
    )
    for code, name in enumerate(photos):
        show(axes["abc"[code]], upright[5 * code], None if code else "Training")
        show(axes["def"[code]], turned[15 * code], None if code else "New")
        axes["abc"[code]].set_ylabel(name, color=f"C{code}", fontsize="large")
    points = axes["P"]
    colours = [f"C{code}" for code in np.repeat(range(3), 5)]
    points.scatter(*(known @ plane).T, c=colours, marker="s", edgecolors="k", label="Training")
    points.scatter(*(new @ plane).T, c=[f"C{code}" for code in found], s=12, label="New")
    points.set(title="Each image's features as a point", xticks=[], yticks=[])
    for handle in points.legend(loc="center").legend_handles:
        handle.set_facecolor("grey")


IDEAS = {f.__name__: f for f in (riesz_idea, covariance_idea, curvelet_idea, classifier_idea)}


def draw(name):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        drawn = Path("output", f"{name}.png")
        drawn.parent.mkdir()
        if name in IDEAS:
            IDEAS[name]()
            plt.savefig(drawn, dpi=90)
        else:
            sys.argv = [str(EXAMPLES[name])]
            runpy.run_path(sys.argv[0], run_name="__main__")
        plt.close("all")
        with Image.open(drawn) as picture:
            picture.convert("RGB").save(DOCS / "images" / f"{name}.jpg", quality=80, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*IDEAS, *EXAMPLES]:
        draw(name)
