"""Kernel density estimates of aligned curvelet bands."""

import math
from typing import Any

import numpy as np

from skriesz._input.batches import Batch
from skriesz._input.collection import Images
from skriesz._utils.cache import memoize
from skriesz._utils.checks import check_integer, check_number
from skriesz._utils.compile import kernel
from skriesz.curvelet._bands import Bands, typical_magnitudes
from skriesz.curvelet._transformer import CurveletTransformer

MAX_BINS = 256
_BLOCK = 1024
# Added to each value, so that a few samples in a tail do not decide a divergence.
_FLOOR = 1e-5
# Linear binning at this rate errs by at most 1 / (8 · 5²) of the kernel's peak.
_FINE_BINS_PER_BANDWIDTH = 5
# A grid spans the log root mean squares of most training images, and this much more.
_GRID_QUANTILES = (0.05, 0.95)
_GRID_MARGINS = (-1.5, 2.0)


class KDEFeatures(CurveletTransformer):
    """The density of each curvelet band's log magnitudes, from the principal orientation.

    Each band gives `n_bins` positive values that sum to 1. They are meant for `symmetric_kl`
    as they are, with no scaler. Cavusoglu's (2014) configuration is
    ``KDEFeatures(wedges="cartesian", align="per_scale")``.

    Parameters
    ----------
    {curvelet_parameters}
    n_bins : int, default=20
        The number of points, from 2 to 256, at which each density is evaluated.
    bandwidth : float, default=0.6
        The Gaussian kernel's deviation, in steps between those points: from 0.25 to 16.
    {input_parameters}

    Attributes
    ----------
    grids_ : array of shape (n_scales, n_bins)
        The natural logarithms of the magnitudes at which densities are evaluated. All images,
        and all wedges of a scale, share them. Magnitudes past an end count as that end.
    spacing_ : tuple of float or None
        The spacing of samples that carry none.
    resolution_ : float or None
        The pixel size from which scales are counted; None if no spacing is known.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3)
    >>> KDEFeatures().fit_transform(images).shape
    (6, 840)
    """

    n_bins: int
    bandwidth: float

    def __init__(
        self,
        n_scales: int = 5,
        n_angles: int = 16,
        wedges: str = "polar",
        align: str | None = "global",
        n_bins: int = 20,
        *,
        bandwidth: float = 0.6,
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

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_bins", self.n_bins, 2, MAX_BINS)
        check_number("bandwidth", self.bandwidth, 0.25, 16)

    def _fit(self, images: Images, y: Any) -> None:
        typical = self._map(self._typical_magnitudes, images, quiet=True)
        grids = []
        for magnitudes in typical.reshape(-1, self.n_scales).T:
            logs = np.log(magnitudes[magnitudes > 0]) if magnitudes.any() else [0.0]
            low, high = np.quantile(logs, _GRID_QUANTILES) + _GRID_MARGINS
            grids.append(np.linspace(low, high, self.n_bins))
        self.grids_ = np.array(grids)

    def _typical_magnitudes(self, batch: Batch) -> np.ndarray:
        return typical_magnitudes(batch, self._scales)

    def _feature_names(self) -> list[str]:
        return [f"{band}_bin{k}" for band in self._band_names() for k in range(self.n_bins)]

    def _features(self, batch: Batch) -> np.ndarray:
        parts = [
            band_densities(bands, grid, self.bandwidth)
            for bands, grid in zip(self._bands(batch), self.grids_, strict=True)
        ]
        return np.concatenate(parts, axis=1).reshape(len(batch.pixels), -1)


def band_densities(bands: Bands, grid: np.ndarray, bandwidth: float) -> np.ndarray:
    """Densities of shape (n_images, n_wedges, n_bins), by binning finely and then smoothing."""
    kernels = _kernels(len(grid), float(bandwidth))
    with np.errstate(divide="ignore"):  # Zeros go to the lowest bin.
        logs = np.log(bands.magnitudes)
    rate = (kernels.shape[1] - 1) / (grid[-1] - grid[0])
    return _smoothed_histograms(logs, bands.weights, grid[0] - math.log(bands.gain), rate, kernels)


@memoize
def _kernels(n_bins: int, bandwidth: float) -> np.ndarray:
    """What each point of the grid gets from a sample in each fine bin."""
    fine = np.linspace(
        0, n_bins - 1, (n_bins - 1) * math.ceil(_FINE_BINS_PER_BANDWIDTH / bandwidth) + 1
    )
    return np.exp(-0.5 * np.minimum(((fine - np.arange(n_bins)[:, None]) / bandwidth) ** 2, 200))


@kernel
def _smoothed_histograms(
    logs: np.ndarray, weights: np.ndarray, low: float, rate: float, kernels: np.ndarray
) -> np.ndarray:
    n_images, n_wedges, n_cells = logs.shape
    n_bins, n_fine = kernels.shape
    densities = np.empty((n_images, n_wedges, n_bins))
    # Each fine bin keeps its weight, and the part of that which belongs to the next bin.
    sums, counts = np.empty((n_fine, 2)), np.empty(n_fine)
    bins, parts = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.float32)
    origin, gain, top = np.float32(low), np.float32(rate), np.float32(n_fine - 1)
    for image in range(n_images):
        for wedge in range(n_wedges):
            density = densities[image, wedge]
            sums[:] = 0
            for start in range(0, n_cells, _BLOCK):
                block, block_weights = logs[image, wedge, start : start + _BLOCK], weights[start:]
                for k in range(len(block)):  # Apart from the scattering, this vectorises.
                    position = (block[k] - origin) * gain
                    # Written so that a NaN, from pixels that overflow, stays in range.
                    position = min(position, top) if position > 0 else np.float32(0)
                    below = np.int32(position)
                    bins[k], parts[k] = below, block_weights[k] * (position - np.float32(below))
                for k in range(len(block)):
                    fine = bins[k]
                    sums[fine, 0] += block_weights[k]
                    sums[fine, 1] += parts[k]
            counts[0] = sums[0, 0] - sums[0, 1]
            for k in range(1, n_fine):
                counts[k] = sums[k, 0] - sums[k, 1] + sums[k - 1, 1]
            total = 0.0
            for point in range(n_bins):
                value = 0.0
                for k in range(n_fine):
                    value += counts[k] * kernels[point, k]
                density[point] = value
                total += value
            for point in range(n_bins):
                density[point] = (density[point] / total + _FLOOR) / (1 + n_bins * _FLOOR)
    return densities
