"""Reading label images, drawing labelled pixels from them, and comparing them with predictions."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from skriesz._input.channels import as_picture
from skriesz._input.samples import Reading, Sample, load_sample, sample_name
from skriesz._input.scans import PATH_TYPES, Scan, as_scan
from skriesz._io import labels_on_grid, read_image, read_region
from skriesz.riesz._dense_tiles import slabs_of

MOST_CLASSES = 255
_MOST_BLENDS = 8


class Labelled(NamedTuple):
    """Some of an image's labelled pixels."""

    points: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    """How many pixels of its class each one stands for."""


def as_label_images(y: Any, entries: list[Any]) -> list[Any]:
    """Check the outer form of y."""
    if isinstance(y, (*PATH_TYPES, Image.Image)) or (
        isinstance(y, np.ndarray) and y.ndim == 2 and y.dtype.kind not in "OU"
    ):
        raise ValueError("y is one label image, but one for each image is expected; pass [y].")
    if not hasattr(y, "__iter__"):
        raise TypeError(f"y must be a list of label images, got {type(y).__name__}.")
    y = list(y)
    if len(y) != len(entries):
        raise ValueError(
            f"There are {len(entries)} images and {len(y)} label images; give one for each image. "
            "For one image, pass [image] and [labels]."
        )
    _check_order([as_scan(entry).image for entry in entries], y)
    return y


def _check_order(images: list[Any], labels: list[Any]) -> None:
    """Refuse a file of labels that has the name of another image than its own."""
    if not all(isinstance(source, PATH_TYPES) for source in [*images, *labels]):
        return
    names, own_names = ([Path(path).stem for path in paths] for paths in (images, labels))
    known = set(names)
    for index, (name, own) in enumerate(zip(names, own_names, strict=True)):
        if own != name and own in known:
            raise ValueError(
                f"Sample {index} ({images[index]}) is paired with {labels[index]}, which has the "
                "name of another image. List both in the same order, with a label image for each."
            )


def load_whole(entry: Any, index: int, reading: Reading) -> Sample:
    """An entry of X, on its own grid."""
    if isinstance(entry, Scan) and entry.slice_axis is not None:
        raise ValueError(
            f"{sample_name(entry, index)} has a slice_axis, but is segmented whole. Leave that "
            "out and set spatial_dims=3, or pass its slices as images."
        )
    return load_sample(entry, index, reading)


def load_pair(entry: Any, source: Any, index: int, reading: Reading) -> tuple[Sample, np.ndarray]:
    """An entry of X, and its labels on its grid, which are masked where they say nothing."""
    scan, name = as_scan(entry), sample_name(entry, index)
    image = as_picture(scan.image, name, read_image)
    sample = load_whole(replace(scan, image=image), index, reading)._replace(name=name)
    title, n_axes = f"The label image of s{name[1:]}", len(sample.shape)
    drawn = as_picture(source, title, read_region)
    if drawn.pixels.ndim < 2:
        raise ValueError(
            f"{title} is not an image. Give each pixel a label; for one label an image, use "
            "TextureClassifier."
        )
    drawn = replace(drawn, spatial_dims=drawn.spatial_dims or n_axes)
    image = replace(image, pixels=sample.pixels, spatial_dims=n_axes)
    is_silent: Any = np.ma.getmask(drawn.pixels)
    if drawn.pixels.dtype.kind == "f":
        is_silent = is_silent | np.isnan(np.ma.getdata(drawn.pixels))
    try:
        labels = labels_on_grid(image, drawn, name)
    except ValueError as error:
        raise ValueError(str(error).replace(" region", " label image")) from None
    if is_silent.any():
        is_silent = is_silent.reshape(*is_silent.shape[:n_axes], -1).any(axis=-1)
        is_silent = labels_on_grid(image, replace(drawn, pixels=is_silent), name)
    else:
        is_silent = np.ma.nomask
    if labels.ndim > n_axes:
        if (labels != labels[..., :1]).any():
            raise ValueError(
                f"{title} is in colour or in layers. Pass an image that has one number for each "
                "class, such as a grey or a palette PNG."
            )
        labels = labels[..., 0]
    if sample.inside is not None:
        is_silent = is_silent | ~sample.inside
    return sample, np.ma.masked_array(labels, is_silent)


def labelled_slabs(labels: np.ndarray, unlabeled: int | None) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of rows, and which of their pixels have a label."""
    for rows in slabs_of(labels.shape):
        is_known = ~np.ma.getmaskarray(labels[rows])
        if unlabeled is not None:
            # A Python integer would be cast to the labels' type, and can overflow float16.
            is_known &= np.ma.getdata(labels)[rows] != np.int64(unlabeled)
        yield rows, is_known


def draw_labelled(labels: np.ndarray, unlabeled: int | None, most: int, name: str) -> Labelled:
    """Of each class, all pixels or about `most` of them."""
    random, slabs = np.random.RandomState(0), []
    for rows, is_known in labelled_slabs(labels, unlabeled):
        places = np.flatnonzero(is_known)
        values = np.ma.getdata(labels)[rows].ravel()[places]
        drawn, weights = [places[:0]], [np.empty(0)]
        subject = f"The label image of s{name[1:]} has"
        if len(classes := check_classes(np.unique(values), subject)) > _MOST_BLENDS:
            _check_edges(np.ma.getdata(labels)[rows], is_known, subject)
        for label in classes:
            own = np.flatnonzero(values == label)
            count = min(len(own), math.ceil(most * is_known.size / labels.size))
            # One from each of `count` equal runs, which spreads them evenly.
            bounds = np.arange(count + 1) * len(own) // count
            drawn.append(own[random.randint(bounds[:-1], bounds[1:])])
            weights.append(np.diff(bounds))
        kept = np.concatenate(drawn)
        points = np.unravel_index(places[kept] + rows.start * labels[0].size, labels.shape)
        slabs.append((np.column_stack(points), values[kept], np.concatenate(weights)))
    return Labelled(*map(np.concatenate, zip(*slabs, strict=True)))


def _check_edges(labels: np.ndarray, is_known: np.ndarray, subject: str) -> None:
    """Refuse a ramp of values along the edges: many that fill no square, and touch each other."""
    first, right, below = labels[..., :-1, :-1], labels[..., :-1, 1:], labels[..., 1:, :-1]
    solid = first[(first == right) & (first == below) & (first == labels[..., 1:, 1:])]
    is_thin = is_known & ~np.isin(labels, np.unique(solid))
    touches = is_thin[..., :-1, 1:] & (first != right) | is_thin[..., 1:, :-1] & (first != below)
    if len(np.unique(first[is_thin[..., :-1, :-1] & touches])) > _MOST_BLENDS:
        raise ValueError(
            f"{subject} soft edges, so every value in them would be a class. Draw with a hard "
            "brush, and resize labels by nearest neighbours only."
        )


def check_classes(classes: np.ndarray, subject: str) -> np.ndarray:
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"{subject} {len(classes)} different values, past the limit of {MOST_CLASSES} classes. "
            "Give all objects of a class one number, and do not save labels as JPEG."
        )
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ValueError(
            f"{subject} values that are not whole numbers. Give each class an integer, and resize "
            "labels by nearest neighbours only."
        )
    return classes


def count_classes(drawn: list[Labelled], unlabeled: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The classes, at least two, and the number of pixels of each."""
    classes, codes = np.unique(np.concatenate([part.labels for part in drawn]), return_inverse=True)
    if len(check_classes(classes, "The label images have")) < 2:
        found = f"only the class {classes[0]}" if len(classes) else "no labelled pixel"
        raise ValueError(
            f"The label images have {found}, given unlabeled={unlabeled}. Label at least 2 "
            "classes, the background included; or set n_classes, and pass no labels."
        )
    return classes, np.bincount(codes, np.concatenate([part.weights for part in drawn]))


def count_pairs(truth: np.ndarray, predicted: np.ndarray, unlabeled: int | None) -> Counter[Any]:
    """How many labelled pixels have each pair of a true and a predicted label."""
    pairs: Counter[Any] = Counter()
    for rows, is_known in labelled_slabs(truth, unlabeled):
        true, found = (np.ma.getdata(labels)[rows][is_known] for labels in (truth, predicted))
        for label in check_classes(np.unique(true), "A label image has").tolist():
            others, counts = np.unique(found[true == label], return_counts=True)
            pairs.update(
                {(label, other): n for other, n in zip(others.tolist(), counts, strict=True)}
            )
    return pairs


def mean_iou(pairs: Counter[Any], *, matches_classes: bool) -> float:
    """Over the classes that occur. With `matches_classes`, under the best renumbering."""
    if not pairs:
        raise ValueError("The label images have no labelled pixel to score. Check unlabeled.")
    classes, codes = np.unique(list(pairs), return_inverse=True)
    confusion = np.zeros((len(classes), len(classes)))
    confusion[*codes.reshape(-1, 2).T] = list(pairs.values())
    if matches_classes:
        confusion = confusion[confusion.any(axis=1)][:, confusion.any(axis=0)]
        confusion = np.pad(confusion, [(0, max(confusion.shape) - n) for n in confusion.shape])
        confusion = confusion[:, linear_sum_assignment(confusion, maximize=True)[1]]
    shared = confusion.diagonal()
    return float(np.mean(shared / (confusion.sum(axis=0) + confusion.sum(axis=1) - shared)))
