"""Energies of Riesz wavelets."""

from typing import Literal

import numpy as np

from skriesz._base.transformer import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._kernels.pooling import mean_absolute
from skriesz._utils.checks import check_integer, check_option
from skriesz._utils.settings import settings_of
from skriesz._utils.types import Color, Scales, Spacing, SpatialDims
from skriesz.riesz._filters import check_order, component_names
from skriesz.riesz._sampling import Sampler, Sampling
from skriesz.riesz._steering import Steering, steered_energies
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

    _setting_groups = Sampling, Steering, TensorSampling
    _takes_volumes = True
    _has_separate_scales = True

    def __init__(
        self,
        order: int = 4,
        n_scales: Scales = 4,
        align: Literal["first"] | None = None,
        *,
        color: Color = "luminance",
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
            keep_contrast=keep_contrast,
            use_surroundings=use_surroundings,
            spatial_dims=spatial_dims,
            spacing=spacing,
            resolution=resolution,
            image_shape=image_shape,
            n_jobs=n_jobs,
            verbose=verbose,
        )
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

    def _features(self, batch: Batch) -> np.ndarray:
        return batch.by_channel(self._energies(batch))

    def _energies(self, batch: Batch) -> np.ndarray:
        sampling = settings_of(Sampling, self.settings_)
        if self.align and self.spatial_dims == 3:
            tensor = settings_of(TensorSampling, self.settings_)
            return aligned_volume_energies(batch, self.order, self.n_scales_, sampling, tensor)
        sampler = Sampler(batch, sampling)
        if self.align is None:
            return plain_energies(sampler, self.order, self.n_scales_)
        responses = sampler.octaves(self.order, self.n_scales_)
        first, steering = np.eye(1, self.order + 1), settings_of(Steering, self.settings_)
        energies = steered_energies(responses, sampler.pooling, first, steering)[:, 0]
        # The second template is the first's derivative by θ. At the maximum it holds only
        # rounding errors, which a scaler would blow up.
        energies[:, 0, 1:2] = 0
        return energies


def plain_energies(sampler: Sampler, order: int, n_scales: int) -> np.ndarray:
    """Unsteered energies, of shape (n_planes, n_scales, n_components)."""
    levels = range(1, n_scales + 1)
    return np.stack(
        [mean_absolute(sampler.responses(order, j), sampler.pooling) for j in levels], 1
    )
