"""Second-order statistics of rotation-invariant Riesz channels."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from skriesz._base.colour_columns import DescribesColour
from skriesz._base.feature_cache import Rows, through_cache
from skriesz._base.transformer import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._input.entries import Entries
from skriesz._input.samples import Sample
from skriesz._input.survey import intensities_of, pooled_intensities
from skriesz._utils.checks import check_integer
from skriesz._utils.settings import default_settings, settings_of
from skriesz._utils.shared_store import current_store
from skriesz._utils.types import JointColor, OnError, Scales, Spacing, SpatialDims
from skriesz._windows.features import SharesFiltering
from skriesz._windows.grid import Windows
from skriesz.riesz._colour import Colours, ColourWeighting
from skriesz.riesz._description import Description, ImageMoments
from skriesz.riesz._invariants import Degrees, Invariants, channel_layout
from skriesz.riesz._log_covariance import Weighting, count_features
from skriesz.riesz._sampling import VIEW_SAMPLING, Sampling, SparseSampling
from skriesz.riesz._windows import Tiling, window_features

_MAX_ORDER = {2: 12, 3: 6}
_MAX_CHANNELS = 256


class RieszCovariance(SharesFiltering, DescribesColour, ImageTransformer):
    """How the odd and even Riesz harmonics of all scales vary together, at any rotation.

    Each pixel has channels that no rotation changes: the magnitude of each harmonic, and its
    parts along the gradient and along the next octave. The features are the harmonics' log
    energies, the channels' means, and the matrix logarithm of their covariance. They are weighted
    for Euclidean distances, so they need no StandardScaler.

    With ``color="joint"`` those features are of luminance. They are followed by the channels'
    means, their covariance in each octave, and how their differences vary with the texture.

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
    intensities_ : array of shape (2, n_channels), or None
        With joint channels and `keep_contrast`: each channel's mean and deviation over the training
        samples. A sample's means are given relative to these.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3, random_state=0)
    >>> RieszCovariance().fit_transform(images).shape
    (6, 1152)
    """

    _setting_groups = Sampling, SparseSampling, Degrees, Weighting, Tiling
    _view_settings = VIEW_SAMPLING
    _takes_volumes = True
    _joins_channels = True

    def __init__(
        self,
        order: int = 4,
        n_scales: Scales = 3,
        *,
        bands_per_octave: int = 2,
        on_error: OnError = "raise",
        color: JointColor = "luminance",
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

    def _description(self, n_scales: int) -> Description:
        degrees, colours = settings_of(Degrees, self.settings_), None
        invariants = Invariants(int(self.order), n_scales, int(self.bands_per_octave), degrees)
        if self._is_joint:
            weighting = settings_of(ColourWeighting, self.settings_)
            colours = Colours(invariants, len(self._channel_names()), weighting)
        return Description(invariants, self.settings_, colours, self.intensities_)

    def _fit(self, entries: Entries, y: ArrayLike | None) -> None:
        self.intensities_ = None
        if self._is_joint:
            self.settings_ |= default_settings([ColourWeighting])
        if self._is_joint and self.keep_contrast:
            found = self._survey(partial(intensities_of, self._preparation()), entries)
            self.intensities_ = pooled_intensities(found, len(self._channel_names()))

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
        description = self._description(self.n_scales_)
        channels, colours = description.invariants.channel_names(), description.colours
        pairs = (
            (first, second) for row, second in enumerate(channels) for first in channels[: row + 1]
        )
        return [
            *(f"log_energy_{name}" for name in channels if "norm" in name),
            *(f"mean_{name}" for name in channels),
            *(f"log_cov_{first}_{second}" for first, second in pairs),
            *(colours.names(self._channel_names()) if colours else ()),
        ]

    def _feature_wavelengths(self) -> np.ndarray:
        description = self._description(self.n_scales_)
        channels, colours = description.invariants.wavelengths(), description.colours
        rows, columns = np.tril_indices(len(channels))
        norms = np.unique(channel_layout(description.invariants)[1])
        pairs = np.maximum(channels[rows], channels[columns])
        return np.r_[channels[norms], channels, pairs, colours.wavelengths() if colours else ()]

    def _features(self, batch: Batch, moments_of: Rows | None = None) -> np.ndarray:
        description = self._description(batch.held(self.n_scales_))
        if moments_of is None:
            moments = description.whole_moments(batch)
        else:
            moments = description.joined(moments_of(batch))
        shape = len(batch.pixels), batch.n_described, -1
        return description.features(moments, batch).reshape(shape)

    def _cached_features(self) -> Rows:
        """The cache keeps moments: unlike the features, those of fewer scales are among them."""
        if current_store() is None:
            return self._features
        moments_of = through_cache(self._moments, self, self.n_scales_, self._fewer_moments)
        return partial(self._features, moments_of=moments_of)

    def _moments(self, batch: Batch) -> list[ImageMoments]:
        description = self._description(batch.held(self.n_scales_))
        return description.by_image(description.whole_moments(batch), len(batch.pixels))

    def _fewer_moments(self, moments: ImageMoments, n_had: int, n_scales: int) -> ImageMoments:
        if n_had == n_scales:
            return moments
        return self._description(n_scales).taken_from(self._description(n_had), moments)

    def count_texture_columns(self) -> int:
        """The number of features before those that `color="joint"` adds.

        :meta private:
        """
        description = self._description(self.n_scales_)
        n_planes = len(self._channel_names()) if self.color == "channels" else 1
        return n_planes * count_features(description.invariants)

    def find_grey(self, table: np.ndarray) -> np.ndarray:
        """Which rows of joint features are of grey images.

        :meta private:
        """
        if not self._is_joint or self.n_channels_ == 1:
            return np.zeros(len(table), bool)
        return table[:, self.count_texture_columns()] < self.settings_["least_colorfulness"]

    def mean_colours(self, table: np.ndarray) -> np.ndarray:
        """Each channel's mean, from rows of joint features.

        :meta private:
        """
        if not self._is_joint:
            return table[:, :0]
        means = table[:, self.count_texture_columns() + 1 :][:, : self.n_channels_]
        return means / self.settings_["colour_mean_weight"]

    def shared_window_features(
        self, sample: Sample, windows: Windows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sum the windows' moments from one filtering.

        :meta private:
        """
        batch = self._preparation().uncut(sample)
        return window_features(batch, windows, self._description(self.n_scales_))
