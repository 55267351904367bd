"""What the curvelet transformers share: the tiling, alignment and cyclic shifts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from skriesz._base.shifts import ShiftsFeatures
from skriesz._base.transformer import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._input.preparation import Preparation
from skriesz._input.scans import ImageLike, ImagesLike
from skriesz._spectra.contrast import Contrast
from skriesz._utils.checks import check_option, is_auto
from skriesz.curvelet._alignment import ALIGNMENTS, Alignment, Probing
from skriesz.curvelet._bands import Bands, BandSampling, aligned_bands, region_direction
from skriesz.curvelet._filters import (
    Scale,
    Wedges,
    check_tiling,
    tiling,
    to_degrees,
)

# Threads take turns at the GIL between compiled calls, so they gain only if those are long.
_BATCH_PIXELS = 2**19

_CURVELET_PARAMETERS = """\
n_scales : int or "auto", default=5
    Number of scales, from 2 to 12, counting the isotropic coarsest and finest. "auto" takes
    as many as the training samples support.
n_angles : int, default=16
    Wedges around the whole circle at the second scale: a multiple of 4, at least 8. They
    double at the third scale, and at every second one from there. Half of them are kept.
wedges : {"polar", "cartesian"}, default="polar"
    Rings cut at even angles, or the paper's concentric squares cut at even slopes.
align : {"global", "per_scale", "energy"} or None, default="global"
    "global" turns all wedges to one angle of highest cross energy, finer than a wedge.
    "per_scale", the paper's method, starts each scale at its two adjacent wedges of highest
    cross energy, and "energy" at its wedge of highest energy. None keeps the image's axes."""


class CurveletTransformer(ShiftsFeatures, ImageTransformer):
    """Features that are a fixed number of values for each band, from coarse to fine."""

    n_angles: int
    wedges: Wedges
    align: Alignment
    _setting_groups: tuple[type, ...] = Contrast, BandSampling, Probing
    _extra_scales = 1

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__:
            cls.__doc__ = cls.__doc__.replace("{curvelet_parameters}", _CURVELET_PARAMETERS)

    def principal_orientation(self, X: ImagesLike) -> np.ndarray:
        """Find the angles to which images are aligned.

        An angle is that in which the dominant waves travel, across their stripes. It counts
        counter-clockwise from the x axis of the displayed image, so upright stripes are at 0°,
        and turning an image with `scipy.ndimage.rotate` adds to it.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.

        Returns
        -------
        array of shape (n_images,) or (n_images, n_scales - 2)
            Degrees in [0, 180): one for each scale with wedges if `align` is "per_scale" or
            "energy", and otherwise the global one. With ``color="channels"``, an axis of
            channels follows the first. A scale that a region is too small for has NaN.
        """
        entries = self._fitted_entries(X)
        is_by_scale = self.align in ("per_scale", "energy")
        wavelengths = [scale.wavelength for scale in self._scales[1:-1]] if is_by_scale else [4]
        vectors = self._map(self._orientations, partial(np.repeat, wavelengths, 2), entries)
        # Rounded first, so that no angle just short of 0 comes out as 180.
        angles = (np.degrees(np.arctan2(vectors[:, 1::2], vectors[:, ::2])) / 2).round(10) % 180
        channels = (self.n_channels_,) if self.n_channels_ else ()
        return angles.reshape(len(angles), *channels, *(len(wavelengths),) * is_by_scale)

    def _orientations(self, batch: Batch) -> np.ndarray:
        """The cosine and sine of twice each angle, in which slices' angles can be averaged."""
        if self.align in ("per_scale", "energy"):
            found = [bands.direction for bands in self._bands(batch) if bands.direction is not None]
        else:
            found = [region_direction(batch, self._scales[self._held(batch)], self.settings_)]
        directions = np.reshape(found, (len(found), len(batch.planes))).T
        doubled = 2 * np.radians(to_degrees(directions, self.wedges == "polar"))
        return batch.by_channel(np.stack([np.cos(doubled), np.sin(doubled)], axis=-1))

    @property
    def _scales(self) -> list[Scale]:
        return tiling(self.n_scales_, self.n_angles, self.wedges, self.settings_["coarsest_start"])

    def _held(self, batch: Batch) -> slice:
        """Which of the scales the batch holds."""
        return slice(-1 - batch.held(self.n_scales_ - 1), None)

    def _bands(self, batch: Batch) -> Iterator[Bands]:
        return aligned_bands(batch, self._scales[self._held(batch)], self.align, self.settings_)

    def image_bands(self, image: ImageLike, *aligns: Alignment) -> list[list[Bands]]:
        """The bands of one image's luminance under each of the alignments, for plots.

        :meta private:
        """
        self._check_fitted()
        batch = self._preparation().whole_image(image)
        return [list(aligned_bands(batch, self._scales, a, self.settings_)) for a in aligns]

    def _band_names(self) -> list[str]:
        return [
            f"scale{index}_wedge{wedge}" if scale.is_directional else f"scale{index}"
            for index, scale in enumerate(self._scales)
            for wedge in range(scale.n_wedges)
        ]

    def _check_parameters(self) -> None:
        check_tiling(2 if is_auto(self.n_scales) else self.n_scales, self.n_angles, self.wedges)
        check_option("align", self.align, ALIGNMENTS)
        super()._check_parameters()

    def _preparation(self) -> Preparation:
        return replace(super()._preparation(), batch_pixels=_BATCH_PIXELS)

    def _scale_name(self, octave: int) -> str:
        return f"scale {self.n_scales_ - 1 - octave}"

    def _band_wavelengths(self) -> np.ndarray:
        return np.array([scale.wavelength for scale in self._scales for _ in range(scale.n_wedges)])

    def _check_scales(self, n_scales: int) -> None:
        check_tiling(n_scales, self.n_angles, self.wedges)

    def count_shifts(self) -> int:
        """One for each wedge of the finest scale that has any.

        :meta private:
        """
        return max(scale.n_wedges for scale in self._scales)

    def shift_features(self, table: np.ndarray, half_turns: float) -> np.ndarray:
        """Roll each scale's wedges; between two, blend them.

        :meta private:
        """
        counts = [scale.n_wedges for scale in self._scales]
        n_channels = self.n_channels_ or 1
        bands = table.reshape(len(table), n_channels, sum(counts), -1)
        parts = []
        for part in np.split(bands, np.cumsum(counts)[:-1], axis=2):
            fraction, whole = math.modf(half_turns * part.shape[2])
            near = np.roll(part, -int(whole), axis=2)
            parts.append(near + fraction * (np.roll(near, -1, axis=2) - near) if fraction else near)
        return np.concatenate(parts, axis=2).reshape(table.shape)
