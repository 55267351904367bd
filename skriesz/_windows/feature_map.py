"""Features across an image or a volume."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

from skriesz._io import FilePath, Source, write_maps
from skriesz._windows.maps import WindowMap

Names = str | Sequence[str] | np.ndarray


@dataclass(frozen=True, eq=False)
class FeatureMap(WindowMap):
    """What a transformer's `transform_map` found in each window of an image or a volume.

    Window (i, j) starts at the pixel (i·stride[0], j·stride[1]); a volume has one more axis.
    ``feature_map[name]`` is one feature's value in every window.

    Attributes
    ----------
    values : float32 array of shape (n_rows, n_columns, n_features)
        NaN where a window holds none of the region, or too little for a feature's scale.
    feature_names : array of str objects, of shape (n_features,)
        As from the transformer's `get_feature_names_out`.
    window, stride, image_shape : tuple of int
        The windows' size and step, and the image's size, in pixels.
    source : dict or None
        How the image's file stores it, for `save`.
    region : bool array of shape image_shape, or None
        The image's region of interest, if it has one.
    """

    values: np.ndarray
    feature_names: np.ndarray
    window: tuple[int, ...]
    stride: tuple[int, ...]
    image_shape: tuple[int, ...]
    source: Source | None = field(default=None, repr=False)
    region: np.ndarray | None = field(default=None, repr=False)

    def __getitem__(self, names: Names) -> np.ndarray:
        if isinstance(names, str):
            return self.values[..., self._position(names)]
        return self.values[..., [self._position(name) for name in np.ravel(names).tolist()]]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def to_pixels(self, values: Names | None = None) -> np.ndarray:
        """Give each pixel the features of the window whose centre is nearest.

        Parameters
        ----------
        values : str, sequence of str, or array of shape (n_rows, n_columns, ...), optional
            The name of one feature, the names of several, or numbers of your own for each
            window. By default all features.

        Returns
        -------
        array of shape (height, width), or (height, width, n_features)
            NaN outside the region.
        """
        chosen = self.values if values is None else values
        if not (isinstance(chosen, np.ndarray) and chosen.ndim > 1):
            chosen = self[chosen]
        # As a copy in floats, it can take the NaN.
        chosen = chosen.astype(np.promote_types(chosen.dtype, np.float32))
        pixels = self._spread(chosen, "Name the features that you need.")
        if self.region is not None:
            np.copyto(pixels.T, np.nan, where=~self.region.T)
        return pixels

    def save(self, path: FilePath, features: Names | None = None) -> None:
        """Write the features at every pixel, on the grid of the image's own file.

        The file has its source's axis order, position and spacing, so a viewer overlays the two.
        It holds float32 values, with NaN outside the region, and the features' names.

        Parameters
        ----------
        path : str or path
            Ending in .tif or .tiff, where features are channels; or in .nii or .nii.gz, where
            they lie along the fourth axis. NIfTI needs the `nifti` extra.
        features : str or sequence of str, optional
            The names of the features to save; by default all.
        """
        names = np.ravel(self.feature_names if features is None else features).tolist()
        if not names:
            raise ValueError("features is empty. Name at least one, or leave it out to save all.")
        layers = self.to_pixels(self[names].astype(np.float32, copy=False))
        write_maps(path, layers, self.source, {"names": names})

    def _position(self, name: str) -> int:
        names = self.feature_names.tolist()
        if name not in names:
            similar = difflib.get_close_matches(str(name), names, cutoff=0)
            raise KeyError(
                f"The map has no feature {name!r}. Choose from its feature_names, such as "
                f"{similar}, or index its values."
            )
        return names.index(name)
