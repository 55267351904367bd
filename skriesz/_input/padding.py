"""Areas of one value, such as the corners that turning or registering an image leaves.

`fill.py` seeks the outline of a whole picture. These rules also work on one tile of it at a time.
"""

import itertools

import numpy as np
from scipy import ndimage

from skriesz._input.samples import Sample

_ENOUGH_PLACES = 2**14
# Rarer blank places are specks of saturation.
_LEAST_SHARE = 0.002


def has_blanks(sample: Sample, width: int) -> bool:
    """Whether the region has areas of one value that are so many pixels across."""
    n_axes = len(sample.shape)
    places = np.random.RandomState(0).randint(0, sample.shape, (_ENOUGH_PLACES, n_axes))
    if sample.inside is not None:
        places = places[sample.inside[*places.T]]
    return _is_blank(sample, places, width).sum() > _LEAST_SHARE * len(places)


def padding_value(sample: Sample, width: int, *, may_be_one_sided: bool) -> np.ndarray | None:
    """The pixel that all corners have, as after a turn; or that two consist of, after a shift."""
    if min(sample.shape) <= width:
        return None
    values = sample.pixels[*_corners(sample, 1).T]
    if len(values) == 2 ** len(sample.shape) and (values == values[0]).all():
        return values[0]
    if not may_be_one_sided:
        return None
    corners = _corners(sample, width)
    values = sample.pixels[*corners[_is_blank(sample, corners, width)].T]
    return values[0] if len(values) > 1 and (values == values[0]).all() else None


def is_padding(pixels: np.ndarray, value: np.ndarray, width: int) -> np.ndarray:
    """The areas of that value along the edges, and their rim, which interpolation has mixed in."""
    areas, count = ndimage.label((pixels == value).all(axis=-1))
    edges = np.concatenate([areas.take([0, -1], axis).ravel() for axis in range(areas.ndim)])
    is_outer = np.bincount(edges[edges > 0], minlength=count + 1) >= width
    return ndimage.maximum_filter(is_outer[areas], 3)


def _corners(sample: Sample, width: int) -> np.ndarray:
    """Where those squares in the corners start that lie in the region."""
    corners = np.array(list(itertools.product(*[(0, n - width) for n in sample.shape])))
    return corners if sample.inside is None else corners[sample.inside[*corners.T]]


def _is_blank(sample: Sample, starts: np.ndarray, width: int) -> np.ndarray:
    """Whether the pixels along each axis from some places equal those at the places."""
    first, is_blank = sample.pixels[*starts.T], np.ones(len(starts), bool)
    for offset in np.kron(np.arange(1, width)[:, None], np.eye(starts.shape[1], dtype=int)):
        places = np.minimum(starts + offset, np.subtract(sample.shape, 1))
        is_blank &= (sample.pixels[*places.T] == first).all(axis=-1)
    return is_blank
