"""Defects that are planted in good images, and sets of images to plant them in."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from _data import aitex_folder, brodatz_page, outex
from PIL import Image
from scipy import ndimage

KINDS = "knot", "thread", "crack", "faint", "turned"
# Pages of the album that show one even surface.
BRODATZ_PAGES = 4, 6, 16, 17, 21, 24, 29, 53, 55, 57, 77, 84


class Surface(NamedTuple):
    """Good images to learn from, other good ones, and defective ones with their masks and kinds."""

    train: list
    good: list
    defective: list
    masks: list
    kinds: list


def plant(image, kind, random):
    """An 8-bit image with one defect, whose strength goes with the texture's; and its mask."""
    pixels = image.astype(float)
    size, deviation = len(image), (pixels - ndimage.gaussian_filter(pixels, 8)).std()
    centre = random.uniform(*((0.03, 0.97) if kind == "knot" else (0.2, 0.8)), 2) * size
    rows, columns = np.indices(image.shape) - centre[:, None, None]
    angle, sign = random.uniform(0, np.pi), random.choice([-1, 1])
    if kind == "thread":
        angle = random.integers(2) * np.pi / 2
    along = rows * np.cos(angle) + columns * np.sin(angle)
    across = columns * np.cos(angle) - rows * np.sin(angle)
    if kind == "knot":
        share = _soft(np.hypot(along / 1.4, across), random.uniform(1.5, 3.5), 0.5)
        other = ndimage.gaussian_filter(pixels, 1.5) + sign * random.uniform(2, 4) * deviation
    elif kind == "thread":
        share = _soft(across, random.uniform(1, 2.5), 0.5)
        share *= _soft(along, random.uniform(0.15, 0.5) * size, 2)
        other = ndimage.gaussian_filter(pixels, 2) + sign * random.uniform(0.6, 1.8) * deviation
    elif kind == "crack":
        path = ndimage.gaussian_filter1d(random.normal(0, 0.5, 4 * size).cumsum(), 2)
        across -= np.interp(along, np.arange(4 * size) - 2 * size, path - path[2 * size])
        share = np.exp(-0.5 * (across / random.uniform(0.5, 0.9)) ** 2)
        share *= _soft(along, random.uniform(15, 40), 3)
        other = pixels - random.uniform(2.5, 4.5) * deviation
    elif kind == "faint":
        share = _soft(np.hypot(along / 1.3, across), random.uniform(16, 28), 4)
        blurred = ndimage.gaussian_filter(pixels, 1.2)
        is_worn = random.random() < 0.5
        other = 0.3 * pixels + 0.7 * blurred if is_worn else pixels + sign * deviation
    else:
        share = _soft(np.hypot(along, across), random.uniform(14, 24), 1)
        turn = np.radians(random.uniform(30, 90))
        matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        other = ndimage.affine_transform(
            pixels, matrix, centre - matrix @ centre, order=5, mode="reflect"
        )
    return as_bytes(pixels + share * (other - pixels)), share > 0.4


def _soft(distances, radius, width):
    return 0.5 - 0.5 * np.tanh((np.abs(distances) - radius) / (2 * width))


def as_bytes(pixels):
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


def with_planted(train, good, seed, kinds=KINDS, n_each=6):
    random = np.random.default_rng(seed)
    kinds = list(kinds) * n_each
    pairs = [plant(good[i % len(good)], kind, random) for i, kind in enumerate(kinds)]
    return Surface(list(train), list(good), *map(list, zip(*pairs, strict=True)), kinds)


def _read(folder: Path):
    return [np.array(Image.open(path).convert("L")) for path in sorted(folder.glob("*.png"))]


def aitex(folder=None):
    """Each fabric's real defects."""
    for fabric in sorted(path for path in aitex_folder(folder).iterdir() if path.is_dir()):
        train, good, defective, masks = (
            _read(fabric / part) for part in ("train", "good", "defect", "mask")
        )
        yield Surface(train, good, defective, [m > 0 for m in masks], ["real"] * len(masks))


def planted_aitex(folder=None):
    """Only the training tiles: those of four strips to learn from, and of four others to test."""
    for seed, fabric in enumerate(aitex(folder)):
        pairs = np.reshape(fabric.train, (4, 2, 2, 256, 256))
        train, good = (pairs[:, half].reshape(8, 256, 256) for half in (0, 1))
        yield with_planted(train, good, seed)


def planted_brodatz(folder=None):
    """Each page's 16 tiles of 160², shared out like the squares of a chessboard."""
    is_black = np.indices((4, 4)).sum(axis=0) % 2 == 0
    for number in BRODATZ_PAGES:
        page = np.array(brodatz_page(folder, number))[:640, :640]
        tiles = page.reshape(4, 160, 4, 160).swapaxes(1, 2)
        yield with_planted(tiles[is_black], tiles[~is_black], number)


def planted_outex(folder=None):
    """Every second class: ten unturned images to learn from, and the other ten to test."""
    data = outex(folder)
    for label in range(0, 24, 2):
        images = data.images[data.train[data.target[data.train] == label]]
        yield with_planted(images[:10], images[10:], label)


def planted_plastic(folder=None):
    """Generated smooth surfaces, with grain, tool marks, specks and uneven light; only cracks."""
    for seed in range(3):
        random = np.random.default_rng(seed)
        images = [plastic(random, 0.6 + 0.4 * seed) for _ in range(20)]
        yield with_planted(images[:10], images[10:], seed, ["crack"], 20)


def plastic(random, grain, size=192):
    def noise(sigma):
        values = ndimage.gaussian_filter(random.normal(size=(size, size)), sigma, mode="wrap")
        return values / values.std()

    specks = np.maximum(np.abs(noise(1.5)) - 3, 0)
    surface = 4 * noise(grain) + 2 * noise((0.8, 25)) + 2 * noise(5) + 6 * noise(40) - 15 * specks
    return as_bytes(random.uniform(0.8, 1.2) * (150 + surface) + noise(0))
