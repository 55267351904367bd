"""Energies of Riesz wavelets."""

from typing import Any

import numpy as np

from skriesz._base import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._utils.checks import check_integer, check_option
from skriesz._utils.compile import kernel
from skriesz.riesz._filters import check_order, component_names
from skriesz.riesz._sampling import SampledBatch
from skriesz.riesz._steering import steered_energies
from skriesz.riesz._tensor import MAX_ALIGNED_ORDER, aligned_volume_energies


class RieszFilterbank(ImageTransformer):
    """Mean absolute responses to the Riesz wavelets of each scale.

    Parameters
    ----------
    order : int, default=4
        The order N of the Riesz transform: up to 20, or 10 for volumes. Higher orders tell
        finer angles apart. There are N + 1 components, or (N + 1)(N + 2)/2 in a volume.
    n_scales : int, default=4
        Number of octaves, from a wavelength of 4 pixels up.
    align : {None, "first"}, default=None
        None leaves the wavelets as they are, so that features change with rotation.
        "first" turns them at each pixel, so that the first template follows the texture:
        in images to its largest response at the finest scale, and in volumes, up to order
        4, to the axes of each scale's structure tensor.
    {input_parameters}

    Attributes
    ----------
    spacing_ : tuple of float or None
        The spacing of samples that carry none.
    resolution_ : float or None
        The pixel size from which scales are counted; None if no spacing is known.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3, random_state=0)
    >>> RieszFilterbank(order=2, n_scales=3, align="first").fit_transform(images).shape
    (6, 9)
    """

    _takes_volumes = True
    _has_separate_scales = True

    def __init__(
        self,
        order: int = 4,
        n_scales: int = 4,
        align: str | None = None,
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

    order: int
    align: str | None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_order(self.order, self.spatial_dims)
        check_option("align", self.align, (None, "first"))
        if self.align and self.spatial_dims == 3:
            check_integer("For aligned volumes, order", self.order, 0, MAX_ALIGNED_ORDER)

    def _feature_names(self) -> list[str]:
        components = component_names(self.order, self.spatial_dims)
        return [f"scale{j + 1}_{name}" for j in range(self.n_scales) for name in components]

    def _features(self, batch: Batch) -> np.ndarray:
        if self.align and self.spatial_dims == 3:
            return aligned_volume_energies(batch, self.order, self.n_scales)
        sampled = SampledBatch(batch)
        if self.align is None:
            return plain_energies(sampled, self.order, self.n_scales)
        responses = sampled.octaves(self.order, self.n_scales)
        energies = steered_energies(responses, sampled.pooling, np.eye(1, self.order + 1))[:, 0]
        # The second template is the first's derivative by θ. At the maximum it holds only
        # rounding errors, which a scaler would blow up.
        energies[:, 0, 1:2] = 0
        return energies


def plain_energies(sampled: SampledBatch, order: int, n_scales: int) -> np.ndarray:
    """Unsteered energies, of shape (n_images, n_scales, n_components)."""
    levels = range(1, n_scales + 1)
    return np.stack(
        [_mean_absolute(sampled.responses(order, j), sampled.pooling) for j in levels], 1
    )


@kernel
def _mean_absolute(responses: np.ndarray, pooling: np.ndarray) -> np.ndarray:
    means = np.empty(responses.shape[:2])
    for image in range(len(responses)):
        for component in range(responses.shape[1]):
            total = np.float32(0)
            for point in range(len(pooling)):
                total += abs(responses[image, component, point]) * pooling[point]
            means[image, component] = total
    return means
