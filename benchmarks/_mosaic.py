"""A mosaic of five rotated Brodatz textures, and training patches from elsewhere on their pages."""

import numpy as np
from _data import brodatz_page
from scipy import ndimage

TEXTURES = {"grass": 9, "straw": 15, "weave": 16, "leather": 24, "raffia": 84}


def brodatz_mosaic(size=1536, seed=0):
    """Four quadrants and a central disc. Returns the patches, their labels, mosaic and truth."""
    random = np.random.default_rng(seed)
    offsets = np.indices((size, size)) - (size - 1) / 2
    truth = np.where(np.hypot(*offsets) < size / 4, 4, 2 * (offsets[0] > 0) + (offsets[1] > 0))
    mosaic, patches = np.zeros((size, size), np.uint8), []
    for code, number in enumerate(TEXTURES.values()):
        page = np.asarray(brodatz_page(None, number))
        patches += [page[r : r + 128, c : c + 128] for r in (0, 128) for c in range(0, 640, 128)]
        # The rest of the page is repeated, since it is smaller than its part of the mosaic.
        angle = random.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        source = turn @ offsets[:, truth == code]
        values = ndimage.map_coordinates(page[256:], source, float, mode="grid-wrap")
        mosaic[truth == code] = np.clip(128 + 40 * (values - values.mean()) / values.std(), 0, 255)
    names = np.array(list(TEXTURES))
    return np.array(patches), names.repeat(10), mosaic, names[truth]
