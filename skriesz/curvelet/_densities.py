"""Kernel density estimates of aligned curvelet bands."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skriesz._input.batches import Batch
from skriesz._input.entries import Entries
from skriesz._kernels.pooling import smoothed_histograms
from skriesz._spectra.contrast import Contrast
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.checks import check_integer, check_number
from skriesz._utils.settings import settings_of
from skriesz._utils.types import Color, OnError, Scales, Spacing, SpatialDims
from skriesz.curvelet._alignment import Alignment, Probing
from skriesz.curvelet._bands import Bands, BandSampling, typical_magnitudes
from skriesz.curvelet._filters import Wedges
from skriesz.curvelet._transformer import CurveletTransformer

MAX_BINS = 256
# A grid spans the log root mean squares of most training images, and this much more.
_GRID_QUANTILES = (0.05, 0.95)
_GRID_MARGINS = (-1.5, 2.0)


class Binning(NamedTuple):
    """The settings of the densities."""

    # Added to each value, so that a few samples in a tail do not decide a divergence.
    density_floor: float = 1e-5
    # To a bandwidth. Linear binning at this rate errs by at most 1 / (8 · 5²) of the kernel's peak.
    fine_bins: int = 5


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
    {on_error}
    {input_parameters}

    Attributes
    ----------
    grids_ : array of shape (n_scales, n_bins)
        The natural logarithms of the magnitudes at which densities are evaluated. All images,
        and all wedges of a scale, share them. Magnitudes past an end count as that end.
    {fitted_attributes}

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3)
    >>> KDEFeatures().fit_transform(images).shape
    (6, 840)
    """

    _setting_groups = Contrast, BandSampling, Probing, Binning

    def __init__(
        self,
        n_scales: Scales = 5,
        n_angles: int = 16,
        wedges: Wedges = "polar",
        align: Alignment = "global",
        n_bins: int = 20,
        *,
        bandwidth: float = 0.6,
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
        self.n_bins = n_bins
        self.bandwidth = bandwidth

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_bins", self.n_bins, 2, MAX_BINS)
        check_number("bandwidth", self.bandwidth, 0.25, 16)

    def _fit(self, entries: Entries, y: ArrayLike | None) -> None:
        wavelengths = partial(np.array, [scale.wavelength for scale in self._scales])
        typical = self._map(self._typical_magnitudes, wavelengths, entries, quiet=True)
        grids = []
        for magnitudes in typical.reshape(-1, self.n_scales_).T:
            logs = np.log(magnitudes[magnitudes > 0]) if (magnitudes > 0).any() else [0.0]
            low, high = np.quantile(logs, _GRID_QUANTILES) + _GRID_MARGINS
            grids.append(np.linspace(low, high, self.n_bins))
        self.grids_ = np.array(grids)

    def _typical_magnitudes(self, batch: Batch) -> np.ndarray:
        scales = self._scales[self._held(batch)]
        return batch.by_channel(typical_magnitudes(batch, scales, self.settings_))

    def _feature_names(self) -> list[str]:
        return [f"{band}_bin{k}" for band in self._band_names() for k in range(self.n_bins)]

    def _feature_wavelengths(self) -> np.ndarray:
        return self._band_wavelengths().repeat(self.n_bins)

    def _features(self, batch: Batch) -> np.ndarray:
        binning = settings_of(Binning, self.settings_)
        parts = [
            band_densities(bands, grid, self.bandwidth, binning)
            for bands, grid in zip(self._bands(batch), self.grids_[self._held(batch)], strict=True)
        ]
        return batch.by_channel(np.concatenate(parts, axis=1))


def band_densities(
    bands: Bands, grid: np.ndarray, bandwidth: float, binning: Binning
) -> np.ndarray:
    """Densities of shape (n_planes, n_wedges, n_bins), by binning finely and then smoothing."""
    kernels = _kernels(len(grid), float(bandwidth), binning.fine_bins)
    with np.errstate(divide="ignore"):  # Zeros go to the lowest bin.
        logs = np.log(bands.magnitudes, buffers.empty(bands.magnitudes.shape, np.float32))
    rate = (kernels.shape[1] - 1) / (grid[-1] - grid[0])
    return smoothed_histograms(
        logs, bands.weights, grid[0], bands.gains, rate, kernels, binning.density_floor
    )


@memoize
def _kernels(n_bins: int, bandwidth: float, fine_bins: int) -> np.ndarray:
    """What each point of the grid gets from a sample in each fine bin."""
    fine = np.linspace(0, n_bins - 1, (n_bins - 1) * math.ceil(fine_bins / bandwidth) + 1)
    return np.exp(-0.5 * np.minimum(((fine - np.arange(n_bins)[:, None]) / bandwidth) ** 2, 200))
