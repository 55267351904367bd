"""Second-order statistics of rotation-invariant Riesz channels."""

import numpy as np

from skriesz._base.transformer import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._input.samples import Sample
from skriesz._kernels.moments import cell_moments
from skriesz._utils.checks import check_integer
from skriesz._utils.settings import settings_of
from skriesz._utils.types import Color, OnError, Scales, Spacing, SpatialDims
from skriesz._windows.features import SharesFiltering
from skriesz._windows.grid import Windows
from skriesz.riesz._invariants import Degrees, Invariants, channel_layout
from skriesz.riesz._log_covariance import Weighting, moment_features
from skriesz.riesz._sampling import Sampler, Sampling
from skriesz.riesz._windows import Tiling, can_share, window_moments

_MAX_ORDER = {2: 12, 3: 6}
_MAX_CHANNELS = 256


class RieszCovariance(SharesFiltering, ImageTransformer):
    """How the odd and even Riesz harmonics of all scales vary together, at any rotation.

    Each pixel has channels that no rotation changes: the magnitude of each harmonic, and its
    parts along the gradient and along the next octave. The features are the harmonics' log
    energies, the channels' means, and the matrix logarithm of their covariance. They are weighted
    for Euclidean distances, so they need no StandardScaler.

    Parameters
    ----------
    order : int, default=4
        The highest harmonic degree: from 1 to 12, or to 6 for volumes.
    n_scales : int or "auto", default=3
        Number of octaves, from a wavelength of 4 pixels up. "auto" takes as many as the
        training samples support.
    bands_per_octave : int, default=2
        From 1 to 3. Above 1, further bands lie between the scales.
    {on_error}
    {input_parameters}

    Attributes
    ----------
    {fitted_attributes}

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3, random_state=0)
    >>> RieszCovariance().fit_transform(images).shape
    (6, 1152)
    """

    _setting_groups = Sampling, Degrees, Weighting, Tiling
    _takes_volumes = True

    def __init__(
        self,
        order: int = 4,
        n_scales: Scales = 3,
        *,
        bands_per_octave: int = 2,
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
        self.order = order
        self.n_scales = n_scales
        self.bands_per_octave = bands_per_octave

    def _invariants(self, n_scales: int) -> Invariants:
        degrees = settings_of(Degrees, self.settings_)
        return Invariants(int(self.order), n_scales, int(self.bands_per_octave), degrees)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("order", self.order, 1, _MAX_ORDER[self.spatial_dims])
        check_integer("bands_per_octave", self.bands_per_octave, 1, 3)

    def _check_scales(self, n_scales: int) -> None:
        invariants = Invariants(int(self.order), n_scales, int(self.bands_per_octave), Degrees())
        n_channels = len(channel_layout(invariants)[1])
        if n_channels > _MAX_CHANNELS:
            raise ValueError(
                f"These parameters give {n_channels} channels, past the limit of {_MAX_CHANNELS}. "
                "Lower order, n_scales or bands_per_octave."
            )

    def _feature_names(self) -> list[str]:
        channels = self._invariants(self.n_scales_).names()
        pairs = (
            (first, second) for row, second in enumerate(channels) for first in channels[: row + 1]
        )
        return [
            *(f"log_energy_{name}" for name in channels if "norm" in name),
            *(f"mean_{name}" for name in channels),
            *(f"log_cov_{first}_{second}" for first, second in pairs),
        ]

    def _feature_wavelengths(self) -> np.ndarray:
        invariants = self._invariants(self.n_scales_)
        channels = invariants.wavelengths()
        rows, columns = np.tril_indices(len(channels))
        norms = np.unique(channel_layout(invariants)[1])
        return np.r_[channels[norms], channels, np.maximum(channels[rows], channels[columns])]

    def _features(self, batch: Batch) -> np.ndarray:
        invariants, sampler = (
            self._invariants(batch.held(self.n_scales_)),
            Sampler(batch, self.settings_),
        )
        everywhere = np.array([[0, 0, sampler.n_points]])
        moments = cell_moments(invariants.compute(sampler), sampler.pooling, everywhere)
        return batch.by_channel(self._moment_features(moments[:, 0], invariants))

    def _moment_features(self, moments: np.ndarray, invariants: Invariants) -> np.ndarray:
        weighting = settings_of(Weighting, self.settings_)
        return moment_features(moments, invariants, weighting, self.keep_contrast)

    def shared_window_features(
        self, sample: Sample, windows: Windows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sum the windows' moments from one filtering.

        :meta private:
        """
        batch = self._preparation().uncut(sample)
        is_shared = can_share(batch, windows, settings_of(Tiling, self.settings_))
        if not is_shared.any():
            return is_shared, np.empty((0, 0))
        invariants = self._invariants(self.n_scales_)
        lines = window_moments(batch, windows, invariants, self.settings_)
        table = np.concatenate([self._moment_features(moments, invariants) for moments in lines])
        table = table.reshape(len(is_shared), -1)
        return is_shared, table if is_shared.all() else table[is_shared]
