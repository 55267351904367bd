"""Round patches of one size, which say nothing of the size or shape of their region."""

import numpy as np
from scipy import ndimage

from skriesz._input.samples import Sample
from skriesz._utils.cells import bounding_box

# Of the places where a patch fits, only so many are tried.
_MOST_CENTRES = 2048


def depths(sample: Sample) -> tuple[np.ndarray, list[int]]:
    """Each pixel's distance from the outside, within the region's box; and that box's start."""
    inside = np.ones(sample.shape, bool) if sample.inside is None else sample.inside
    box = bounding_box(inside, [0] * inside.ndim)
    distances = ndimage.distance_transform_edt(np.pad(inside[box], 1), sample.spacing)
    return distances[(slice(1, -1),) * inside.ndim], [span.start for span in box]


def round_patches(samples: list[Sample], radius: float, count: int) -> list[Sample]:
    """At most `count` discs or balls that lie within the samples' regions, and apart.

    If none fits, the deepest place gives one that is cut to its region.
    """
    maps = [depths(sample) for sample in samples]
    least = min(radius, max(distances.max() for distances, _ in maps))
    places = []
    for sample, (distances, start) in zip(samples, maps, strict=True):
        centres = np.argwhere(distances >= least) + start
        centres = centres[:: 1 + len(centres) // _MOST_CENTRES]
        while len(centres):
            places.append((sample, centres[0]))
            gaps = np.linalg.norm((centres - centres[0]) * (sample.spacing or 1), axis=1)
            centres = centres[gaps >= 2 * radius]
    count = min(count, len(places))
    chosen = ((np.arange(count) + 0.5) * len(places) / count).astype(int)
    return [_patch(*places[index], radius) for index in chosen]


def _patch(sample: Sample, centre: np.ndarray, radius: float) -> Sample:
    sizes = np.broadcast_to(sample.spacing or 1, len(centre))
    reach = (radius / sizes).astype(int)
    low, high = np.maximum(centre - reach, 0), np.minimum(centre + reach + 1, sample.shape)
    box = tuple(map(slice, low, high, strict=True))
    squares = sum(
        ((axis - c) * size) ** 2 for axis, c, size in zip(np.ogrid[box], centre, sizes, strict=True)
    )
    patch, is_round = sample.part(box), np.asarray(squares < radius**2)
    return patch._replace(inside=is_round if patch.inside is None else is_round & patch.inside)
