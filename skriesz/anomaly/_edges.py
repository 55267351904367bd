"""Near the edge of an image or a region, the filters see a mirror image and means are noisier."""

import functools
from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from skriesz._utils.lattices import Lattice


def edge_weights(lattice: Lattice, width: float) -> np.ndarray:
    """Weights for pooling, which rise from 0 at an edge to 1 at a distance of `width`."""
    distances = functools.reduce(np.minimum, np.ix_(*map(np.minimum, *_to_edges(lattice))))
    shares: np.ndarray | float = 1.0
    if lattice.weights is not None:
        shares = lattice.weights[..., 0]
        if not shares.all():
            inward = ndimage.distance_transform_edt(shares > 0, lattice.cell)
            distances = np.minimum(distances, inward - lattice.cell.min() / 2)
    return (shares * np.minimum(distances / width, 1) ** 2).astype(np.float32)[..., None]


def support(lattice: Lattice, region: Lattice | None, sigma: float) -> np.ndarray:
    """At a lattice's points, the share of a Gaussian that lies in the image and in its region."""
    shares = [
        (special.ndtr(before / sigma) - special.ndtr(-after / sigma)).astype(np.float32)
        for before, after in zip(*_to_edges(lattice), strict=True)
    ]
    in_image = functools.reduce(np.multiply, np.ix_(*shares))
    if region is None:
        return in_image
    pooled = replace(region, weights=None).pooled(sigma)
    return in_image * pooled.over(lattice.box, lattice.steps)[..., 0]


def _to_edges(lattice: Lattice) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Along each axis, the points' distances from the first edge and from the last."""
    first = [
        (np.arange(n) + 0.5) * size for n, size in zip(lattice.grid, lattice.cell, strict=True)
    ]
    return first, [distances[::-1] for distances in first]
