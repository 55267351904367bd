"""A score at every pixel of an image."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

from skriesz._io import FilePath, Source, write_maps
from skriesz.storage import Storable


@dataclass(frozen=True, eq=False)
class AnomalyMap(Storable):
    """What `TextureAnomalyDetector.anomaly_map` found in an image or a volume.

    ``np.asarray`` gives the scores, with NaN outside the region.

    Attributes
    ----------
    scores : float32 array of the image's shape
        Higher is more anomalous, on one scale for all images of a detector. The highest is the one
        by which the image is judged. It is masked outside the image's region, if it has one.
    threshold : float
        The score past which this image raises an alarm. It is higher for a larger image, which
        has more places to be unusual by chance.
    source : dict or None
        How the image's file stores it, for `save`.
    """

    scores: np.ndarray
    threshold: float
    source: Source | None = field(default=None, repr=False)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        scores = np.ma.filled(self.scores, np.nan)
        return np.array(scores, dtype) if copy else np.asarray(scores, dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the image."""
        return self.scores.shape

    @property
    def defects(self) -> np.ndarray:
        """True at the pixels past the threshold. There are some exactly if `predict` gives −1."""
        return np.asarray(self) > self.threshold

    def save(self, path: FilePath, *, defects: bool = False) -> None:
        """Write the scores, with NaN outside the region, on the grid of the image's own file.

        Parameters
        ----------
        path : str or path
            Ending in .tif, .tiff, .nii or .nii.gz. NIfTI needs the `nifti` extra.
        defects : bool, default=False
            Whether to write 1 at the pixels past the threshold instead, and 0 elsewhere. Such a
            file can be the region of a `Scan`.
        """
        if defects:
            legend = {"classes": {"good": 0, "defect": 1}}
            write_maps(path, self.defects.view(np.uint8)[..., None], self.source, legend)
        else:
            write_maps(path, np.asarray(self)[..., None], self.source, {"names": ["anomaly"]})
