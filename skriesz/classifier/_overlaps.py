"""Finding training images that were cut from one picture and share some of its pixels.

A held-out tile would look familiar only because its neighbours hold its very pixels. Each image is
marked at a few blocks of pixels that their values alone choose, so two images mark the same places
of a part that they share.
"""

from collections import Counter, defaultdict

import numpy as np

from skriesz._input.samples import Sample

# About so many marks an image. With so many in common, all at one offset, two images overlap.
_N_MARKS, _LEAST_SHARED = 48, 3
# Each step doubles a block along an axis, up to 4 rows of 8 pixels.
_STEPS = (-1, 1), (-1, 2), (-1, 4), (-2, 1), (-2, 2)
_FACTORS = np.array([0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F, 0x165667B1], np.uint32)

Marks = list[tuple[int, int]]
"""Pairs of a block's hash and its position, as one number in which offsets subtract."""


def find_overlapping(marks: list[Marks], codes: np.ndarray) -> np.ndarray:
    """Which images to leave out, so that no two others of a class overlap. Its first one stays."""
    kept: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    overlaps = np.zeros(len(codes), bool)
    for row, (own_marks, code) in enumerate(zip(marks, codes.tolist(), strict=True)):
        offsets = Counter(
            (other, place - own) for key, own in own_marks for other, place in kept[code, key]
        )
        overlaps[row] = max(offsets.values(), default=0) >= _LEAST_SHARED
        for key, own in () if overlaps[row] else own_marks:
            kept[code, key].append((row, own))
    return overlaps


def marks_of(sample: Sample) -> Marks:
    if min(sample.shape[-2:]) < 8:
        return []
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
    keys, firsts, counts = np.unique(hashes.flat[places], return_index=True, return_counts=True)
    # A block that recurs, as in a flat area, says nothing of where it is.
    position = np.unravel_index(places[firsts[counts == 1]], hashes.shape)
    numbers = np.sum([along << 20 * axis for axis, along in enumerate(position)], axis=0)
    return list(zip(keys[counts == 1].tolist(), numbers.tolist(), strict=True))


def _pairs(values: np.ndarray, axis: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    if axis == -1:
        return values[..., :-step], values[..., step:]
    return values[..., :-step, :], values[..., step:, :]
