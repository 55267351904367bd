"""The direction of fibres across an image or a volume."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from skriesz._io import FilePath, Source, write_maps
from skriesz.storage import Storable


@dataclass(frozen=True, eq=False)
class OrientationMap(Storable):
    """What `local_orientation` found at each pixel. It unpacks as ``angle, coherence``.

    The arrays are float32, of the image's shape. If the image has a region, they are masked
    outside it. Angles are those of physical space, if there is a spacing.

    Attributes
    ----------
    angle : array
        The direction along the fibres, in radians in [0, π), counter-clockwise from the x axis as
        the image is displayed: 0 along a row, and π/2 along a column. In a volume it is the angle
        that they show in the slices ``volume[k]``.
    coherence : array
        From 0, where no direction stands out and the angles mean nothing, to 1, where all fibres
        are parallel.
    elevation : array or None
        In a volume, the angle by which the fibres leave those slices, from −π/2 to π/2. It is
        positive if k grows as one follows them in the direction of `angle`.
    spacing : tuple of float or None
        A pixel's size along each axis.
    source : dict or None
        How the image's file stores it, for `save`.
    """

    angle: np.ndarray
    coherence: np.ndarray
    elevation: np.ndarray | None = None
    spacing: tuple[float, ...] | None = None
    source: Source | None = field(default=None, repr=False)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.angle, self.coherence))

    @property
    def direction(self) -> np.ndarray:
        """Unit vectors along the fibres, with a last axis of components along the image's axes."""
        parts = [-np.sin(self.angle), np.cos(self.angle)]
        if self.elevation is not None:
            level = np.cos(self.elevation)
            parts = [np.sin(self.elevation), *(level * part for part in parts)]
        return (np.ma.stack if np.ma.isMaskedArray(self.angle) else np.stack)(parts, axis=-1)

    def save(self, path: FilePath) -> None:
        """Write the coherence, the angle and any elevation, on the grid of the image's own file.

        They are laid out as `FeatureMap.save` lays out features. The angles keep their values, so
        for a medical file they refer to the RAS+ axes in which it was read.

        Parameters
        ----------
        path : str or path
            Ending in .tif, .tiff, .nii or .nii.gz. NIfTI needs the `nifti` extra.
        """
        names = ["coherence", "angle", "elevation"][: self.angle.ndim]
        layers = np.stack([np.ma.filled(getattr(self, name), np.nan) for name in names], axis=-1)
        write_maps(path, layers, self.source, {"names": names})
