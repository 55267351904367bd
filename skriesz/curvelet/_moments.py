"""Means and deviations of aligned curvelet bands."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from skriesz._input.batches import Batch
from skriesz._input.entries import Entries
from skriesz._kernels.pooling import means_and_deviations
from skriesz._utils.checks import check_number
from skriesz._utils.types import Color, OnError, Scales, Spacing, SpatialDims
from skriesz.curvelet._alignment import Alignment
from skriesz.curvelet._bands import Bands
from skriesz.curvelet._filters import Wedges
from skriesz.curvelet._transformer import CurveletTransformer

# About so many neighbouring cells hold one independent magnitude.
_CELLS_ALIKE = 2.0
# Contrast is that of the fine detail, so the finest scale varies little.
_FINEST_WEIGHT = 3.0


class CurveletPOFeatures(CurveletTransformer):
    """The mean and deviation of each curvelet band's magnitudes, from the principal orientation.

    The features are meant for Euclidean distances as they are. Cavusoglu's (2014) are
    ``CurveletPOFeatures(wedges="cartesian", align="per_scale", scale_weights="paper")``.

    Parameters
    ----------
    {curvelet_parameters}
    scale_weights : {"balanced", "paper"}, sequence of float or None, default="balanced"
        A factor for each scale, from coarse to fine. With None, white noise gives about the
        same values at every scale. "balanced" weighs a scale by its bandwidth, and by less if it
        has many wedges, and triples the finest. "paper" halves the weight at every second scale
        toward the coarsest, which is our reading of the paper's prose.
    {on_error}
    {input_parameters}

    Attributes
    ----------
    scale_weights_ : array of shape (n_scales,)
        The factors in use.
    {fitted_attributes}

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3)
    >>> CurveletPOFeatures().fit_transform(images).shape
    (6, 84)
    """

    def __init__(
        self,
        n_scales: Scales = 5,
        n_angles: int = 16,
        wedges: Wedges = "polar",
        align: Alignment = "global",
        scale_weights: Literal["balanced", "paper"] | Sequence[float] | None = "balanced",
        *,
        on_error: OnError = "raise",
        color: Color = "luminance",
        channel_axis: int | None = None,
        keep_contrast: bool = False,
        use_surroundings: bool = False,
        spatial_dims: SpatialDims = 2,
        spacing: Spacing | None = None,
        resolution: float | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            color=color,
            channel_axis=channel_axis,
            keep_contrast=keep_contrast,
            use_surroundings=use_surroundings,
            spatial_dims=spatial_dims,
            spacing=spacing,
            resolution=resolution,
            image_shape=image_shape,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.on_error = on_error
        self.n_scales = n_scales
        self.n_angles = n_angles
        self.wedges = wedges
        self.align = align
        self.scale_weights = scale_weights

    def _fit(self, entries: Entries, y: ArrayLike | None) -> None:
        self.scale_weights_ = np.array(self._weights(), float)

    def _weights(self) -> list[float]:
        given: Any = self.scale_weights
        if given is None:
            return [1.0] * self.n_scales_
        if isinstance(given, str) and given == "balanced":
            weights = [math.sqrt(scale.area / math.sqrt(scale.n_wedges)) for scale in self._scales]
            return [*weights[:-1], _FINEST_WEIGHT * weights[-1]]
        if isinstance(given, str) and given == "paper":
            return [0.5 ** math.ceil(finer / 2) for finer in reversed(range(self.n_scales_))]
        if np.shape(given) != (self.n_scales_,):
            raise ValueError(
                "scale_weights must be 'balanced', 'paper', None, or one number for each of the "
                f"{self.n_scales_} scales; got {given!r}."
            )
        for weight in given:
            check_number("Each of scale_weights", weight, 0)
        return list(given)

    def _feature_names(self) -> list[str]:
        return [f"{band}_{moment}" for band in self._band_names() for moment in ("mean", "std")]

    def _feature_wavelengths(self) -> np.ndarray:
        return self._band_wavelengths().repeat(2)

    def _features(self, batch: Batch) -> np.ndarray:
        weights = self.scale_weights_[self._held(batch)]
        parts = [
            _moments(bands, weight, batch.n_octaves is not None)
            for bands, weight in zip(self._bands(batch), weights, strict=True)
        ]
        return batch.by_channel(np.concatenate(parts, axis=1))


def _moments(bands: Bands, weight: float, is_corrected: bool) -> np.ndarray:
    moments = means_and_deviations(bands.magnitudes, bands.weights, bands.gains, weight)
    if is_corrected:
        # A few cells vary less about their own mean than the texture does: Bessel's correction.
        shares = np.sum(bands.weights**2, axis=1) / np.sum(bands.weights, axis=1) ** 2
        moments[:, 1::2] /= np.sqrt(np.maximum(1 - _CELLS_ALIKE * shares, 0.25))[:, None]
    return moments
