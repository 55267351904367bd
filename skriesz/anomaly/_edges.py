"""Near the edge of an image or a region, the filters see a mirror image and means are noisier."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage, special

from skriesz._utils.cache import memoize
from skriesz._utils.lattices import Lattice
from skriesz.anomaly._settings import Looking


def edge_weights(lattice: Lattice, width: float) -> np.ndarray:
    """Weights for pooling, which rise from 0 at an edge to 1 at a distance of `width`."""
    along_axes = [
        np.minimum(first, first[::-1])
        for first in _from_first_edges(lattice.grid, lattice.cell.tolist())
    ]
    distances = functools.reduce(np.minimum, np.ix_(*along_axes))
    shares = 1 if lattice.weights is None else lattice.weights[..., 0]
    if not np.all(shares):
        inward = ndimage.distance_transform_edt(shares > 0, lattice.cell)
        distances = np.minimum(distances, inward - lattice.cell.min() / 2)
    return (shares * np.minimum(distances / width, 1) ** 2).astype(np.float32)[..., None]


def edge_factors(
    levels: list[Lattice], region: Lattice | None, looking: Looking
) -> list[np.ndarray]:
    """For each of the four poolings, what the squared distances at its points are multiplied by.

    The `region` has no weights, and its one channel is the share of each cell that is inside.
    """
    fine, *others, around = levels
    assert fine.weights is not None
    steadiness = [np.minimum(fine.weights[..., 0] / looking.steady_weight, 1)]
    for level in others:
        variance = _change_variance(level, region, level.sigma, around.sigma)
        steadiness.append(1 / np.maximum(variance, looking.least_variance))
    faded = [
        factors * _support(level, region, looking.edge_fading) ** 2
        for level, factors in zip(levels, steadiness, strict=False)
    ]
    return [*faded, np.maximum(_support(around, region, around.sigma), looking.least_support)]


def _support(lattice: Lattice, region: Lattice | None, sigma: float) -> np.ndarray:
    """At a lattice's points, the share of a Gaussian that lies in the image and in its region."""
    shares = _box_support(lattice.grid, tuple(lattice.cell.tolist()), sigma)
    if region is None:
        return shares
    return np.maximum(shares * region.pooled(sigma).over(lattice.box, lattice.steps)[..., 0], 1e-6)


def _change_variance(
    lattice: Lattice, region: Lattice | None, narrow: float, wide: float
) -> np.ndarray:
    """That of white noise's mean under one Gaussian less that under another; 1 far from edges.

    It rises at an edge, where the means have fewer pixels, and falls in a small image, where
    both have the same ones.
    """
    totals = {sigma: _support(lattice, region, sigma) for sigma in (narrow, wide)}
    near, far = np.zeros(lattice.grid, np.float32), 0.0
    for first, second, factor in (narrow, narrow, 1), (narrow, wide, -2), (wide, wide, 1):
        # The product of two Gaussians is a multiple of a third.
        both = math.hypot(first, second)
        multiple = factor / both ** len(lattice.grid)
        product = _support(lattice, region, first * second / both)
        near += multiple * product / (totals[first] * totals[second])
        far += multiple
    return near / far


@memoize
def _box_support(grid: tuple[int, ...], cell: tuple[float, ...], sigma: float) -> np.ndarray:
    below = [special.ndtr(first / sigma) for first in _from_first_edges(grid, cell)]
    return functools.reduce(np.multiply, np.ix_(*[a + a[::-1] - 1 for a in below]))


def _from_first_edges(grid: Sequence[int], cell: Sequence[float]) -> list[np.ndarray]:
    """The points' distances, along each axis."""
    pairs = zip(grid, cell, strict=True)
    return [(np.arange(count, dtype=np.float32) + 0.5) * size for count, size in pairs]
