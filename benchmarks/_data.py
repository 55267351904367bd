"""The public texture collections, from a given folder or from SKRIESZ_DATA.

That folder holds Outex_TC_00010/ (Ojala et al., University of Oulu), KTH_TIPS/ (Fritz,
Hayman, Caputo and Eklundh, KTH) and Brodatz/ (D1.gif to D112.gif, 640×640, from Brodatz's
album *Textures*). None of them may be redistributed. Kather/ (Kather et al., 2016) and EuroSAT/
(Helber et al., 2019) have a folder of colour tiles for each class.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import Bunch

from skriesz._io import FilePath, read_image
from skriesz.datasets import load_image_folder, load_outex

# Album numbers of the textures that Contrib_TC_00000 names. The suite was not at hand, so they
# are matched by name, unchecked against its pictures; the album has several of most kinds.
CONTRIB_TEXTURES = {
    "canvas": 21,
    "cloth": 19,
    "cotton": 77,
    "grass": 9,
    "leather": 24,
    "matting": 55,
    "paper": 57,
    "pigskin": 92,
    "raffia": 84,
    "rattan": 65,
    "reptile": 3,
    "sand": 29,
    "straw": 15,
    "weave": 16,
    "wood": 68,
    "wool": 11,
}


def outex(folder: FilePath | None = None) -> Bunch:
    """Outex_TC_00010, as `load_outex` gives it."""
    return load_outex(_collection(folder, "Outex_TC_00010"))


def kth_tips(folder: FilePath | None = None) -> Bunch:
    """KTH-TIPS: `images` is a list of 810 arrays at their own sizes, in 10 classes."""
    data = load_image_folder(_collection(folder, "KTH_TIPS"))
    data.paths, data.images = data.images, [read_image(path).pixels for path in data.images]
    return data


def brodatz_patches(
    folder: FilePath | None = None, angles: Sequence[float] = range(0, 360, 30)
) -> Bunch:
    """The curvelet paper's Brodatz set: 112 classes, 16 patches of 128², at each angle.

    The patches tile the central 512² of a page. Each is cut after the page has been turned
    about the patch's own centre, counter-clockwise and bicubically, so it has no blank corners.
    `patch` numbers the patches of a class from 0 to 15, and `angle` is in degrees. Rotated
    copies of a patch show the same spot, so a fair split goes by `patch`; neighbouring patches
    share only what their corners sweep over.
    """
    numbers = range(1, 113)
    images = np.empty((len(numbers), 16, len(angles), 128, 128), np.uint8)
    offsets = 128 * np.arange(4) - 192
    for label, number in enumerate(numbers):
        page = brodatz_page(folder, number)
        for patch, (row, column) in enumerate(np.ndindex(4, 4)):
            centre = 320 + offsets[column], 320 + offsets[row]
            # Quarter turns are exact, so angles that differ by them share one interpolation.
            cuts = {
                rest: _cut(page, centre, 128, rest, Image.Resampling.BICUBIC)
                for rest in {angle % 90 for angle in angles}
            }
            for index, angle in enumerate(angles):
                images[label, patch, index] = np.rot90(cuts[angle % 90], int(angle // 90))
    target, patches, angle_index = np.indices(images.shape[:3]).reshape(3, -1)
    return Bunch(
        images=images.reshape(-1, 128, 128),
        target=target,
        target_names=np.array([f"D{number}" for number in numbers]),
        patch=patches,
        angle=np.array(angles)[angle_index],
    )


def contrib_approximation(folder: FilePath | None = None) -> Bunch:
    """An approximation of Contrib_TC_00000, by the protocol of the Riesz paper's Section II-F.

    Each of 16 textures gives eight sources of 256², turned bilinearly and cropped to 180². The
    first gives 121 training patches of 16² at each of four angles (7,744 in all). The other
    seven are the test images, at six other angles (672 in all).

    It is not the suite: the scans differ, the choice of textures may, and eight sources do not
    fit on a 640² page without overlap. Here the test sources overlap one another, but never the
    training source. Figures from it are not comparable with published ones.

    `images` is a 1-D array of arrays; `train` and `test` index it.
    """
    train_centre = (128, 128)
    test_centres = [(384, 128), (512, 128), (512, 320), (384, 384), (512, 512), (320, 512)]
    test_centres.append((128, 448))
    bilinear = Image.Resampling.BILINEAR
    train, test = [], []
    for label, number in enumerate(CONTRIB_TEXTURES.values()):
        page = brodatz_page(folder, number)
        for angle in (0, 30, 45, 60):
            source = _cut(page, train_centre, 176, angle, bilinear)
            tiles = source.reshape(11, 16, 11, 16).swapaxes(1, 2).reshape(-1, 16, 16)
            train += [(tile, label, angle) for tile in tiles]
        for angle in (20, 70, 90, 120, 135, 150):
            test += [(_cut(page, at, 180, angle, bilinear), label, angle) for at in test_centres]
    images, target, angles = zip(*train, *test, strict=True)
    return Bunch(
        images=np.fromiter(images, dtype=object),
        target=np.array(target),
        target_names=np.array(list(CONTRIB_TEXTURES)),
        angle=np.array(angles),
        train=np.arange(len(train)),
        test=np.arange(len(train), len(images)),
    )


def aitex_folder(folder: FilePath | None = None) -> Path:
    """AITEX (Silvestre-Blanes et al., 2019): each fabric's train/, good/, defect/ and mask/."""
    return _collection(folder, "AITEX")


def _collection(folder: FilePath | None, name: str) -> Path:
    """The collection `name` in `folder`, or `folder` itself if it has that name."""
    folder = folder or os.environ.get("SKRIESZ_DATA")
    if not folder:
        raise SystemExit(f"Set SKRIESZ_DATA to the folder that holds {name}/.")
    path = Path(folder) if Path(folder).name == name else Path(folder, name)
    if not path.is_dir():
        raise SystemExit(f"{path} is missing. Unpack {name} there.")
    return path


def brodatz_page(folder: FilePath | None, number: int) -> Image.Image:
    path = _collection(folder, "Brodatz") / f"D{number}.gif"
    pixels = read_image(path).pixels
    if pixels.shape[0] < 640 or pixels.shape[1] < 640:
        raise SystemExit(f"{path} has shape {pixels.shape}; the 640×640 scans are needed.")
    return Image.fromarray(pixels).convert("L")


def _cut(
    page: Image.Image,
    centre: tuple[int, int],
    size: int,
    degrees: float,
    resample: Image.Resampling,
) -> np.ndarray:
    """The square around `centre` (x, y), once the page is turned counter-clockwise about it."""
    cos, sin = np.cos(np.deg2rad(degrees)), np.sin(np.deg2rad(degrees))
    x, y = centre[0] - (cos - sin) * size / 2, centre[1] - (sin + cos) * size / 2
    to_page = (cos, -sin, x, sin, cos, y)
    return np.asarray(page.transform((size, size), Image.Transform.AFFINE, to_page, resample))


_RANDOM = np.random.default_rng(0)


def noise(*shape: int) -> np.ndarray:
    """8-bit white noise, for timings that do not depend on what an image shows."""
    return _RANDOM.integers(0, 256, shape, np.uint8)


def random_splits(target: np.ndarray, n_per_class: int, n_splits: int, seed: int = 0) -> list:
    """Pairs of training and test indices, with `n_per_class` training images of each class."""
    random, splits = np.random.default_rng(seed), []
    for _ in range(n_splits):
        members = [np.flatnonzero(target == label) for label in np.unique(target)]
        train = np.concatenate([random.permutation(rows)[:n_per_class] for rows in members])
        splits.append((train, np.setdiff1d(np.arange(len(target)), train)))
    return splits


def colour_tiles(name: str, folder: FilePath | None = None, step: int = 1) -> Bunch:
    """Kather or EuroSAT, with `images` as one array. Kather's `slide` runs from 1 to 10."""
    data = load_image_folder(_collection(folder, name))
    data.images, data.target = data.images[::step], data.target[::step]
    if name == "Kather":
        data.slide = np.array([int(re.search(r"HE-(\d+)", str(p))[1]) for p in data.images])
    data.images = np.array([read_image(path).pixels for path in data.images])
    return data


def halves(target: np.ndarray, seed: int = 0) -> list:
    """Two stratified folds, as pairs of training and test indices."""
    return list(StratifiedKFold(2, shuffle=True, random_state=seed).split(target, target))


def blobs(count, pitch):
    """Turned ellipses with lobes, about 32 pixels across, on a square lattice."""
    side = int(np.ceil(np.sqrt(count)))
    labels, offsets = np.zeros((side * pitch,) * 2, np.int32), np.indices((44, 44)) - 21.5
    radii, angles, shapes = np.hypot(*offsets), np.arctan2(*offsets), np.random.default_rng(1)
    for label in range(count):
        outline = shapes.uniform(14, 18) + sum(
            shapes.uniform(0, 2) * np.cos(k * angles + shapes.uniform(0, 7)) for k in (2, 3)
        )
        row, column = pitch * np.array(divmod(label, side))
        labels[row : row + 44, column : column + 44] = (label + 1) * (radii < outline)
    return noise(*labels.shape), labels
