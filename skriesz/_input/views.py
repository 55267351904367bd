"""Altered views of training images, from which a classifier learns what to ignore."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from skriesz._input.cleaning import cleaned
from skriesz._input.patches import round_patches
from skriesz._input.regions import Regions
from skriesz._input.retouching import tinted, with_noise_and_bend
from skriesz._input.samples import Sample, is_given_a_region
from skriesz._utils.cache import memoize
from skriesz._utils.cells import bounding_box
from skriesz._utils.fourier import fast_length
from skriesz._utils.settings import Settings

_CROP = 0.62
# In pixels: the side of what each view should show of a class, and of one image. Less gives noisy
# coarse scales.
_SHOWN_OF_A_CLASS, _SHOWN_OF_AN_IMAGE = 160, 80
# A view that is cut to save time takes at least so many whole slices, and the views take turns.
_SLICES_A_VIEW = 3
_MUCH_SMALLER, _LEAST_SIDE = 0.8, 32
_NOISE = 0.5
_TILT = 0.25
_BEND = 0.25
# Smaller images have no room for blobs, and in larger ones a region's edge counts for little.
_SIDES_FOR_HOLES, _BLOB_SIGMA = (96, 192), 8
_LENIENT_STEP, _LENIENT_AREA = 0.25, 12.0
# Alternate corners of a cube; their first two entries are all four corners of a square.
_CORNERS = ((0, 0, 0), (1, 1, 0), (0, 1, 1), (1, 0, 1))


@dataclass(frozen=True, eq=False)
class View:
    """An entry of X, altered in one way in which another image of its texture might differ.

    Attributes
    ----------
    source : entry of X
        What is altered. Without one, the view is a pattern for `of`.
    zoom : float
        Magnification. The filters are scaled instead of the pixels, so nothing is resampled.
    stretch : float
        Further magnification of the first axis, and reduction of the last, as by a tilt.
    corner : tuple of int, optional
        Keep only the part at this corner, each entry 0 or 1.
    side : int
        If given, the part is cut only to save time: to this length where the image is longer, and
        to a few slices. Regions stay whole.
    has_holes : bool
        Whether half of that part is masked, in blobs. Regions stay as they are.
    noise : float
        Deviation of added white noise, relative to the image's.
    bend : float
        Curvature of a tone curve, as from another illuminant or camera: positive values spread
        the bright tones, and negative ones the dark.
    is_blank : bool
        Whether all pixels are made 0.
    tint : int
        Which of many changes of white balance, and with `bend` of stain, it has; 0 for none.
    cleaning : dict, optional
        The settings by which a fill and hot pixels are left out, if the source has no region.
    patches : pair of float and int, optional
        Describe the region by round patches of this radius, at most so many.
    """

    source: Any = None
    zoom: float = 1
    stretch: float = 1
    corner: tuple[int, ...] | None = None
    side: int = 0
    has_holes: bool = False
    noise: float = 0
    bend: float = 0
    is_blank: bool = False
    tint: int = 0
    cleaning: Settings | None = None
    patches: tuple[float, int] | None = None

    @property
    def rescales(self) -> bool:
        return self.zoom != 1 or self.stretch != 1

    @property
    def is_crop(self) -> bool:
        return self.corner is not None and not self.side

    @staticmethod
    def lenient(regions: Regions) -> Regions:
        """Our own estimators gain from a scale even where it is too biased to be reported."""
        return regions._replace(
            region_step=min(regions.region_step, _LENIENT_STEP),
            least_area=min(regions.least_area, _LENIENT_AREA),
        )

    def of(self, source: Any) -> View:
        return View(**vars(self) | {"source": source})

    def parts(self, samples: list[Sample]) -> list[Sample]:
        """The loaded `source`, or its slices, as cleaning and patches leave it."""
        if self.cleaning is not None and not is_given_a_region(self.source):
            samples = [s if s.inside is not None else cleaned(s, self.cleaning) for s in samples]
        if self.patches is not None:
            samples = round_patches(samples, *self.patches)
        return samples

    def has_parts_of(self, other: object) -> bool:
        return (
            isinstance(other, View)
            and self.source is other.source
            and (self.cleaning, self.patches) == (other.cleaning, other.patches)
        )

    def framed(self, samples: list[Sample]) -> list[Sample]:
        """Those parts, cropped, masked and zoomed."""
        if self.side and samples[0].inside is None:
            step = max(len(samples) // _SLICES_A_VIEW, 1)
            samples = samples[self.tint % step :: step]
        if self.corner is not None:
            samples = [_cropped(sample, self.corner, self.side) for sample in samples]
        if self.has_holes:
            samples = [
                s._replace(inside=_blobs(s.shape)) if s.inside is None else s for s in samples
            ]
        if not self.rescales:
            return samples
        stretches = (self.stretch, *[1] * (len(samples[0].shape) - 2), 1 / self.stretch)
        zoom = tuple(self.zoom * stretch for stretch in stretches)
        return [sample._replace(zoom=zoom) for sample in samples]

    def retouched(self, sample: Sample, *, keeps_colour: bool, is_measured: bool) -> Sample:
        """One of those parts, once it is cut out, with this view's tint, noise and tone curve.

        Only features that see the channels' means need them kept, and measurements have no tint.
        """
        if self.is_blank:
            return sample._replace(pixels=np.zeros_like(sample.pixels))
        with np.errstate(over="ignore", invalid="ignore"):  # Unseen pixels may hold anything.
            if self.tint and keeps_colour and not is_measured:
                sample = sample._replace(pixels=tinted(sample, self.tint, stains=bool(self.bend)))
            if self.noise or self.bend:
                pixels = with_noise_and_bend(sample, self.noise, self.bend, keeps_mean=keeps_colour)
                sample = sample._replace(pixels=pixels)
        return sample


@dataclass(frozen=True)
class ViewStack(Sequence):
    """A stack of images under one view that alters none but by cleaning, so it can stay a stack."""

    stack: np.ndarray
    view: View

    def __len__(self) -> int:
        return len(self.stack)

    def __getitem__(self, index: Any) -> Any:
        found = self.stack[index]
        return ViewStack(found, self.view) if isinstance(index, slice) else self.view.of(found)


def training_views(
    plain: View, max_zoom: float, class_size: float, image_side: float, lengths: np.ndarray
) -> list[View]:
    """Crops, noise, tone curves, holes; and tilts and half-octave zooms, to `max_zoom` either way.

    The more images a typical class has, the less of each has to be filtered, and the fewer
    plain crops are needed. `image_side` is the root of a typical sample's area, and `lengths` has
    for each class that of a typical sample's axes.
    """
    changes: list[dict[str, Any]] = [{"noise": _NOISE}, {"bend": _BEND}, {"bend": -_BEND}]
    octaves = math.log2(max_zoom)
    n_steps = math.ceil(2 * octaves - 1e-9)
    for sign in (1, -1) if n_steps else ():
        changes.append({"stretch": 2 ** (sign * min(_TILT, octaves))})
        changes += [{"zoom": max_zoom ** (sign * k / n_steps)} for k in range(1, n_steps + 1)]
    side = max(_SHOWN_OF_A_CLASS / math.sqrt(class_size), _SHOWN_OF_AN_IMAGE)
    for change, corner in zip(changes, itertools.cycle(_CORNERS)):
        stretch = change.get("stretch", 1)
        shrinking = min(change.get("zoom", 1), stretch, 1 / stretch)
        change |= {"corner": corner, "side": _excerpt_side(side / shrinking, lengths)}
    if _SIDES_FOR_HOLES[0] <= image_side <= _SIDES_FOR_HOLES[1]:
        wider = _excerpt_side(1.25 * side, lengths)
        changes.append({"has_holes": True, "corner": _CORNERS[0], "side": wider})
    crops = _CORNERS if class_size <= len(_CORNERS) else _CORNERS[:1]
    changes = [{"corner": corner} for corner in crops] + changes
    return [replace(plain, tint=number, **change) for number, change in enumerate(changes, 1)]


def _excerpt_side(least: float, lengths: np.ndarray) -> int:
    """Images of all sizes get the same, so that their views share filters and batches.

    If a class's images are much smaller, all get that size. Features are noisier and biased in a
    small image, which would otherwise be learned as a mark of that class.
    """
    side, smallest = max(_CROP * np.median(lengths), least), lengths.min()
    if smallest < _MUCH_SMALLER * lengths.max():
        side = min(side, max(smallest, _LEAST_SIDE))
    return fast_length(math.ceil(side))


def source_of(entry: Any) -> Any:
    """What has to be loaded for an entry of X."""
    return entry.source if isinstance(entry, View) else entry


@memoize
def _blobs(shape: tuple[int, ...]) -> np.ndarray:
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), _BLOB_SIGMA)
    return field >= np.median(field)


def _cropped(sample: Sample, corner: tuple[int, ...], excerpt: int) -> Sample:
    if excerpt and sample.inside is not None:
        return sample
    if sample.inside is None:
        whole = tuple(slice(0, n) for n in sample.shape)
    else:
        whole = bounding_box(sample.inside, [0] * len(sample.shape))
    box = []
    for span, is_far in zip(whole, corner, strict=False):
        side = span.stop - span.start
        length = min(excerpt, side) or math.ceil(_CROP * side)
        start = span.stop - length if is_far else span.start
        box.append(slice(start, start + length))
    if sample.inside is None:
        return sample._replace(pixels=sample.pixels[*box])
    inside = np.zeros_like(sample.inside)
    inside[*box] = sample.inside[*box]
    return sample._replace(inside=inside) if inside.any() else sample
