"""Areas of one value, such as the corners that turning or registering an image leaves."""

import itertools

import numpy as np
from scipy import ndimage

from skriesz._input.samples import Sample

# A blank area is at least so many pixels across.
_WIDTH = 5
_ENOUGH_PLACES = 2**14
# Rarer blank places are specks of saturation.
_LEAST_SHARE = 0.002


def has_blanks(sample: Sample) -> bool:
    """Whether the region has areas of one value."""
    n_axes = len(sample.shape)
    places = np.random.RandomState(0).randint(0, sample.shape, (_ENOUGH_PLACES, n_axes))
    if sample.inside is not None:
        places = places[sample.inside[*places.T]]
    return _is_blank(sample, places).sum() > _LEAST_SHARE * len(places)


def padding_value(sample: Sample) -> np.ndarray | None:
    """The pixel of which two or more of the image's corners consist, if there is one."""
    ends = [(0, max(length - _WIDTH, 0)) for length in sample.shape]
    corners = np.array(list(itertools.product(*ends)))
    if sample.inside is not None:
        corners = corners[sample.inside[*corners.T]]
    values = sample.pixels[*corners[_is_blank(sample, corners)].T]
    return values[0] if len(values) > 1 and (values == values[0]).all() else None


def is_padding(pixels: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The areas of that value, and their rim, which interpolation has mixed with them."""
    has_value = (pixels == value).all(axis=-1)
    areas, count = ndimage.label(has_value)
    is_wide = np.zeros(count + 1, bool)
    is_wide[areas[ndimage.minimum_filter(has_value, _WIDTH)]] = True
    return ndimage.maximum_filter(is_wide[areas], 3)


def _is_blank(sample: Sample, starts: np.ndarray) -> np.ndarray:
    """Whether the pixels along each axis from some places equal those at the places."""
    first, is_blank = sample.pixels[*starts.T], np.ones(len(starts), bool)
    for offset in np.kron(np.arange(1, _WIDTH)[:, None], np.eye(starts.shape[1], dtype=int)):
        places = np.minimum(starts + offset, np.subtract(sample.shape, 1))
        is_blank &= (sample.pixels[*places.T] == first).all(axis=-1)
    return is_blank
