"""Altered views of training images, from which a classifier learns what to ignore."""

import math
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skriesz._input.patches import round_patches
from skriesz._input.regions import Regions
from skriesz._input.samples import Sample
from skriesz._utils.cells import bounding_box

_CROP = 0.62
_NOISE = 0.5
_TILT = 0.25
_BEND = 0.25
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
    noise : float
        Deviation of added white noise, relative to the image's.
    bend : float
        Curvature of a tone curve, as from another illuminant or camera: positive values spread
        the bright tones, and negative ones the dark.
    patches : pair of float and int, optional
        Describe the region by round patches of this radius, at most so many.
    is_quiet : bool
        Whether to keep back the warnings about it.
    """

    source: Any = None
    zoom: float = 1
    stretch: float = 1
    corner: tuple[int, ...] | None = None
    noise: float = 0
    bend: float = 0
    patches: tuple[float, int] | None = None
    is_quiet: bool = True

    @property
    def rescales(self) -> bool:
        return self.zoom != 1 or self.stretch != 1

    @staticmethod
    def lenient(regions: Regions) -> Regions:
        """Our own estimators gain from a scale even where it is too biased to be reported."""
        return regions._replace(
            region_step=min(regions.region_step, _LENIENT_STEP),
            least_area=min(regions.least_area, _LENIENT_AREA),
        )

    def of(self, source: Any) -> "View":
        return replace(self, source=source)

    def parts(self, samples: list[Sample]) -> list[Sample]:
        """The loaded `source`, or its slices, as this view's patches, crop and zoom leave it."""
        if self.patches is not None:
            samples = round_patches(samples, *self.patches)
        if self.corner is not None:
            samples = [self._cropped(sample, self.corner) for sample in samples]
        if not self.rescales:
            return samples
        stretches = (self.stretch, *[1] * (len(samples[0].shape) - 2), 1 / self.stretch)
        zoom = tuple(self.zoom * stretch for stretch in stretches)
        return [sample._replace(zoom=zoom) for sample in samples]

    def retouched(self, sample: Sample) -> Sample:
        """One of those parts, once it is cut out, with this view's noise and tone curve."""
        if not (self.noise or self.bend):
            return sample
        with np.errstate(over="ignore", invalid="ignore"):  # Unseen pixels may hold anything.
            return sample._replace(pixels=self._new_pixels(sample))

    def _cropped(self, sample: Sample, corner: tuple[int, ...]) -> Sample:
        if sample.inside is None:
            whole = tuple(slice(0, n) for n in sample.shape)
        else:
            whole = bounding_box(sample.inside, [0] * len(sample.shape))
        box = []
        for span, is_far in zip(whole, corner, strict=False):
            length = math.ceil(_CROP * (span.stop - span.start))
            start = span.stop - length if is_far else span.start
            box.append(slice(start, start + length))
        if sample.inside is None:
            return sample._replace(pixels=sample.pixels[*box])
        inside = np.zeros_like(sample.inside)
        inside[*box] = sample.inside[*box]
        return sample._replace(inside=inside) if inside.any() else sample

    def _new_pixels(self, sample: Sample) -> np.ndarray:
        pixels = sample.pixels.astype(np.result_type(sample.pixels.dtype, np.float32), order="C")
        values = pixels.reshape(-1, pixels.shape[-1])
        values = values if sample.inside is None else values[sample.inside.ravel()]
        values = values[:: 1 + len(values) // 2**20 * 2].astype(float)
        mean = values.mean(axis=0)
        reach = np.abs(values - mean).max() or 1.0  # Keeps the squares in range.
        deviation = float(reach * np.std((values - mean) / reach))
        if not deviation:
            return pixels
        pixels -= mean
        if self.bend:
            rate = self.bend / deviation
            # Beyond four deviations the curve is flat, so that no outlier explodes.
            pixels *= rate
            np.expm1(np.clip(pixels, -4 * _BEND, 4 * _BEND, out=pixels), out=pixels)
            pixels /= rate
        if self.noise:
            # Seeded by the pattern itself, the noise depends on no other image, gain or offset.
            seed = zlib.crc32((np.diff(values[:4096, 0]) > 0).tobytes())
            noise = np.random.default_rng(seed).standard_normal((*sample.shape, 1), np.float32)
            noise = noise.astype(pixels.dtype, copy=False)
            noise *= self.noise * deviation
            pixels += noise
        return pixels


def training_views(max_zoom: float) -> list[View]:
    """Crops, noise, tone curves; and tilts and half-octave zooms, up to `max_zoom` either way."""
    found = [*(View(corner=corner) for corner in _CORNERS), View(noise=_NOISE)]
    found += [View(bend=_BEND), View(bend=-_BEND)]
    octaves = math.log2(max_zoom)
    n_steps = math.ceil(2 * octaves - 1e-9)
    for sign in (1, -1) if n_steps else ():
        found.append(View(stretch=2 ** (sign * min(_TILT, octaves))))
        found += [View(zoom=max_zoom ** (sign * k / n_steps)) for k in range(1, n_steps + 1)]
    return found


def source_of(entry: Any) -> Any:
    """What has to be loaded for an entry of X."""
    return entry.source if isinstance(entry, View) else entry
