"""Energies of Riesz wavelets."""

from typing import Literal

import numpy as np

from skriesz._base.feature_cache import Rows, first_scales, through_cache
from skriesz._base.transformer import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._spectra.contrast import Contrast
from skriesz._utils.checks import check_integer, check_option
from skriesz._utils.scales import octave_wavelengths
from skriesz._utils.types import Color, OnError, Scales, Spacing, SpatialDims
from skriesz.riesz._energies import plain_energies, signature_energies
from skriesz.riesz._filters import check_order, component_names
from skriesz.riesz._sampling import VIEW_SAMPLING, Sampling
from skriesz.riesz._steering import Steering
from skriesz.riesz._tensor import MAX_ALIGNED_ORDER, TensorSampling, aligned_volume_energies


class RieszFilterbank(ImageTransformer):
    """Mean absolute responses to the Riesz wavelets of each scale.

    Parameters
    ----------
    order : int, default=4
        The order N of the Riesz transform: up to 20, or 10 for volumes. Higher orders tell
        finer angles apart. There are N + 1 components, or (N + 1)(N + 2)/2 in a volume.
    n_scales : int or "auto", default=4
        Number of octaves, from a wavelength of 4 pixels up. "auto" takes as many as the
        training samples support.
    align : {None, "first"}, default=None
        None leaves the wavelets as they are, so that features change with rotation.
        "first" turns them at each pixel, so that the first template follows the texture:
        in images to its largest response at the finest scale, and in volumes, up to order
        4, to the axes of each scale's structure tensor.
    {on_error}
    {input_parameters}

    Attributes
    ----------
    {fitted_attributes}

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3, random_state=0)
    >>> RieszFilterbank(order=2, n_scales=3, align="first").fit_transform(images).shape
    (6, 9)
    """

    _setting_groups = Sampling, Contrast, Steering, TensorSampling
    _view_settings = VIEW_SAMPLING
    _takes_volumes = True
    _needs_room = False

    def __init__(
        self,
        order: int = 4,
        n_scales: Scales = 4,
        align: Literal["first"] | None = None,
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
        self.order = order
        self.n_scales = n_scales
        self.align = align

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_order(self.order, self.spatial_dims)
        check_option("align", self.align, (None, "first"))
        if self.align and self.spatial_dims == 3:
            check_integer("For aligned volumes, order", self.order, 0, MAX_ALIGNED_ORDER)

    def _feature_names(self) -> list[str]:
        components = component_names(self.order, self.spatial_dims)
        return [f"scale{j + 1}_{name}" for j in range(self.n_scales_) for name in components]

    def _feature_wavelengths(self) -> np.ndarray:
        n_components = len(component_names(self.order, self.spatial_dims))
        return octave_wavelengths(self.n_scales_).repeat(n_components)

    def _features(self, batch: Batch) -> np.ndarray:
        return batch.by_channel(self._energies(batch))

    def _cached_features(self) -> Rows:
        return through_cache(self._features, self, self.n_scales_, first_scales)

    def _energies(self, batch: Batch) -> np.ndarray:
        n_scales = batch.held(self.n_scales_)
        if self.align and self.spatial_dims == 3:
            return aligned_volume_energies(batch, self.order, n_scales, self.settings_)
        if self.align is None:
            return plain_energies(batch, self.order, n_scales, self.settings_)
        first = np.eye(1, self.order + 1)
        energies = signature_energies(batch, self.order, n_scales, self.settings_, first)[:, 0]
        # The second template is the first's derivative by θ. At the maximum it holds only
        # rounding errors, which a scaler would blow up.
        energies[:, 0, 1:2] = 0
        return energies
