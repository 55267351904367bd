"""The slow changes of brightness and contrast across an image, which are no defects."""

import numpy as np
from scipy import ndimage

from skriesz._utils.lattices import Lattice, centres
from skriesz.anomaly._settings import Looking


def trend(lattice: Lattice, looking: Looking) -> np.ndarray:
    """At each point, each channel's value on the plane that fits it best under a Gaussian.

    A mean would do in the middle of an image, but would lag behind a ramp at its edges.
    """
    n_axes = len(lattice.grid)
    thinning, fitting = (share * looking.light_pooling for share in looking.light_shares)
    places = centres(lattice.box, lattice.steps).astype(np.float32)
    coarse = lattice.holding(np.concatenate([places, lattice.values], -1)).pooled(thinning)
    assert coarse.weights is not None
    values, weights = coarse.values.astype(float), coarse.weights.astype(float) + 1e-12
    widths = fitting / coarse.cell

    def total(terms: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(terms, widths, mode="constant", axes=range(n_axes))

    weights_around = total(weights)
    means = total(weights * values) / weights_around
    products = (weights * values[..., :n_axes])[..., None] * values[..., None, :]
    moments = total(products) / weights_around[..., None]
    moments -= means[..., :n_axes, None] * means[..., None, :]
    # The floor keeps a plane level along an axis that has no extent.
    spreads = moments[..., :n_axes] + looking.least_spread * np.eye(n_axes)
    slopes = np.linalg.solve(spreads, moments[..., n_axes:])
    intercepts = means[..., n_axes:] - np.einsum("...a,...ac", means[..., :n_axes], slopes)

    out = coarse.holding(intercepts).over(lattice.box, lattice.steps)
    for axis in range(n_axes):
        slope = coarse.holding(slopes[..., axis, :]).over(lattice.box, lattice.steps)
        out += slope * places[..., axis, None]
    return out
