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
    products = values[..., :n_axes, None] * values[..., None, :]
    terms = [weights, weights * values, weights * products.reshape(*coarse.grid, -1)]
    totals = ndimage.gaussian_filter(
        np.concatenate(terms, -1), fitting / coarse.cell, mode="constant", axes=range(n_axes)
    )
    means, moments = np.split(totals[..., 1:] / totals[..., :1], [values.shape[-1]], axis=-1)
    moments = moments.reshape(products.shape)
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
