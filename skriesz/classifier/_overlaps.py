"""Finding training images that were cut from one picture and share some of its pixels.

A held-out tile would look familiar only because its neighbours hold its very pixels. Each image is
marked at a few blocks of pixels that their values alone choose, so two images mark the same places
of a part that they share.
"""

import itertools
import operator
from collections import Counter, defaultdict

import numpy as np

from skriesz._input.samples import Sample

# About so many marks an image. With so many in common, all at one offset, two images overlap.
_N_MARKS, _LEAST_SHARED = 48, 3
# Each step doubles a block along an axis, up to 4 rows of 8 pixels.
_STEPS = (-1, 1), (-1, 2), (-1, 4), (-2, 1), (-2, 2)
_FACTORS = np.array([0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F, 0x165667B1], np.uint32)

Marks = np.ndarray
"""A row of blocks' hashes, and one of their positions, as numbers in which offsets subtract."""


def find_overlapping(marks: list[Marks], codes: np.ndarray) -> np.ndarray:
    """Which images to leave out, so that no two others of a class overlap. Its first one stays."""
    rows = np.repeat(range(len(marks)), [own.shape[1] for own in marks])
    hashes, positions = np.hstack(marks)
    _, keys, counts = np.unique(
        hashes + (codes[rows] << 32), return_inverse=True, return_counts=True
    )
    shared = np.column_stack([rows, keys, positions])[counts[keys] > 1].tolist()
    kept: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    overlaps = np.zeros(len(codes), bool)
    for row, group in itertools.groupby(shared, operator.itemgetter(0)):
        own_marks = list(group)
        offsets = Counter(
            (other, place - own) for _, key, own in own_marks for other, place in kept[key]
        )
        overlaps[row] = max(offsets.values(), default=0) >= _LEAST_SHARED
        for _, key, own in () if overlaps[row] else own_marks:
            kept[key].append((row, own))
    return overlaps


def marks_of(sample: Sample) -> Marks:
    if min(sample.shape[-2:]) < 8:
        return np.empty((2, 0), np.int64)
    with np.errstate(over="ignore"):
        hashes = sample.pixels[..., sample.pixels.shape[-1] // 2].astype(np.float32).view(np.uint32)
    hashes ^= hashes >> 16  # Small integers differ only in their high bits.
    inside = sample.inside
    for (axis, step), factor in zip(_STEPS, _FACTORS, strict=True):
        first, second = _pairs(hashes, axis, step)
        hashes = (first ^ second * factor) * _FACTORS[0]
        inside = None if inside is None else np.logical_and(*_pairs(inside, axis, step))
    is_marked = hashes <= min(2**32 * _N_MARKS // sample.area, 2**32 - 1)
    places = np.flatnonzero(is_marked if inside is None else is_marked & inside)
    keys = hashes.ravel()[places]
    # A block that recurs, as in a flat area, says nothing of where it is.
    ordered = np.sort(keys)
    is_lone = ordered.searchsorted(keys, "right") - ordered.searchsorted(keys) == 1
    position = np.unravel_index(places[is_lone], hashes.shape)
    numbers = sum(along << 20 * axis for axis, along in enumerate(position))
    return np.array([keys[is_lone], numbers], np.int64)


def _pairs(values: np.ndarray, axis: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    if axis == -1:
        return values[..., :-step], values[..., step:]
    return values[..., :-step, :], values[..., step:, :]
