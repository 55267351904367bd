"""Second-order statistics of rotation-invariant Riesz channels."""

from typing import Any

import numpy as np

from skriesz._base import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._utils.checks import check_integer
from skriesz.riesz._invariants import Invariants, channel_layout
from skriesz.riesz._log_covariance import moment_features
from skriesz.riesz._moments import cell_moments
from skriesz.riesz._sampling import SampledBatch

_MAX_ORDER = {2: 12, 3: 6}
_MAX_CHANNELS = 256


class RieszCovariance(ImageTransformer):
    """How the odd and even Riesz harmonics of all scales vary together, at any rotation.

    Each pixel has channels that no rotation changes: the magnitude of each harmonic, and its
    parts along the gradient and along the next octave. The features are the harmonics' log
    energies, the channels' means, and the matrix logarithm of their covariance. They are weighted
    for Euclidean distances, so they need no StandardScaler.

    Parameters
    ----------
    order : int, default=4
        The highest harmonic degree: from 1 to 12, or to 6 for volumes.
    n_scales : int, default=3
        Number of octaves, from a wavelength of 4 pixels up.
    bands_per_octave : int, default=2
        From 1 to 3. Above 1, further bands lie between the scales.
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
    >>> RieszCovariance().fit_transform(images).shape
    (6, 1152)
    """

    _takes_volumes = True
    order: int
    bands_per_octave: int

    def __init__(
        self,
        order: int = 4,
        n_scales: int = 3,
        *,
        bands_per_octave: int = 2,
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

    @property
    def _invariants(self) -> Invariants:
        return Invariants(int(self.order), int(self.n_scales), int(self.bands_per_octave))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("order", self.order, 1, _MAX_ORDER[self.spatial_dims])
        check_integer("bands_per_octave", self.bands_per_octave, 1, 3)
        n_channels = len(channel_layout(self._invariants)[1])
        if n_channels > _MAX_CHANNELS:
            raise ValueError(
                f"These parameters give {n_channels} channels, past the limit of {_MAX_CHANNELS}. "
                "Lower order, n_scales or bands_per_octave."
            )

    def _feature_names(self) -> list[str]:
        channels = self._invariants.names()
        pairs = (
            (first, second) for row, second in enumerate(channels) for first in channels[: row + 1]
        )
        return [
            *(f"log_energy_{name}" for name in channels if "norm" in name),
            *(f"mean_{name}" for name in channels),
            *(f"log_cov_{first}_{second}" for first, second in pairs),
        ]

    def _features(self, batch: Batch) -> np.ndarray:
        sampled = SampledBatch(batch)
        everywhere = np.array([[0, 0, sampled.pooling.size]])
        moments = cell_moments(self._invariants.compute(sampled), sampled.pooling, everywhere)
        return moment_features(moments[:, 0], self._invariants, self.keep_contrast)
