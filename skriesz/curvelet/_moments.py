"""Means and deviations of aligned curvelet bands."""

import math
from typing import Any

import numpy as np

from skriesz._input.batches import Batch
from skriesz._utils.checks import check_number
from skriesz._utils.compile import kernel
from skriesz.curvelet._transformer import CurveletTransformer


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
        has many wedges. "paper" halves the weight at every second scale toward the coarsest,
        which is our reading of the paper's prose.
    {input_parameters}

    Attributes
    ----------
    scale_weights_ : array of shape (n_scales,)
        The factors in use.
    spacing_ : tuple of float or None
        The spacing of samples that carry none.
    resolution_ : float or None
        The pixel size from which scales are counted; None if no spacing is known.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3)
    >>> CurveletPOFeatures().fit_transform(images).shape
    (6, 84)
    """

    scale_weights: Any

    def __init__(
        self,
        n_scales: int = 5,
        n_angles: int = 16,
        wedges: str = "polar",
        align: str | None = "global",
        scale_weights: Any = "balanced",
        *,
        color: str = "luminance",
        keep_contrast: bool = False,
        use_surroundings: bool = False,
        spatial_dims: int = 2,
        spacing: Any = None,
        resolution: float | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _fit(self, images: Any, y: Any) -> None:
        self.scale_weights_ = np.array(self._weights(), float)

    def _weights(self) -> list[float]:
        given = self.scale_weights
        if given is None:
            return [1.0] * self.n_scales
        if isinstance(given, str) and given == "balanced":
            return [math.sqrt(scale.area / math.sqrt(scale.n_wedges)) for scale in self._scales]
        if isinstance(given, str) and given == "paper":
            return [0.5 ** math.ceil(finer / 2) for finer in reversed(range(self.n_scales))]
        if np.shape(given) != (self.n_scales,):
            raise ValueError(
                "scale_weights must be 'balanced', 'paper', None, or one number for each of the "
                f"{self.n_scales} scales; got {given!r}."
            )
        for weight in given:
            check_number("Each of scale_weights", weight, 0)
        return list(given)

    def _feature_names(self) -> list[str]:
        return [f"{band}_{moment}" for band in self._band_names() for moment in ("mean", "std")]

    def _features(self, batch: Batch) -> np.ndarray:
        parts = [
            _moments(bands.magnitudes, bands.weights, weight * bands.gain)
            for bands, weight in zip(self._bands(batch), self.scale_weights_, strict=True)
        ]
        return np.concatenate(parts, axis=1)


@kernel
def _moments(magnitudes: np.ndarray, weights: np.ndarray, gain: float) -> np.ndarray:
    n_images, n_wedges, n_cells = magnitudes.shape
    moments = np.empty((n_images, 2 * n_wedges))
    total = 0.0
    for cell in range(n_cells):
        total += weights[cell]
    for image in range(n_images):
        for wedge in range(n_wedges):
            band, mean, variance = magnitudes[image, wedge], 0.0, 0.0
            for cell in range(n_cells):
                mean += np.float64(weights[cell]) * band[cell]
            mean /= total
            for cell in range(n_cells):
                variance += weights[cell] * (band[cell] - mean) ** 2
            moments[image, 2 * wedge] = gain * mean
            moments[image, 2 * wedge + 1] = gain * math.sqrt(variance / total)
    return moments
