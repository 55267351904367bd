"""Small images of known textures."""

import numpy as np

from skriesz.datasets import make_textures


def halves(shape=(96, 128), seed=0, **options):
    """Two textures side by side along the last axis; the truth, 1 and 2; and strokes on 0."""
    textures, _ = make_textures(2, 1, shape, spatial_dims=len(shape), random_state=seed, **options)
    truth = 1 + (np.indices(shape)[-1] >= shape[-1] // 2)
    strokes, row = np.zeros_like(truth), tuple(n // 2 for n in shape[:-1])
    eighth = shape[-1] // 8
    strokes[*row, eighth : 3 * eighth], strokes[*row, -3 * eighth : -eighth] = 1, 2
    return np.choose(truth - 1, textures), truth, strokes


def discs(shape, centres, radius):
    places = np.moveaxis(np.indices(shape), 0, -1)
    return np.any([np.linalg.norm(places - centre, axis=-1) < radius for centre in centres], axis=0)
