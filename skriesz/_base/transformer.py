"""What users see of every transformer: its methods, and the names of its rows and columns."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skriesz._base.mapping import map_features
from skriesz._base.measuring import Measuring
from skriesz._input.samples import load_image
from skriesz._input.scans import ImageLike, ImagesLike, Scan
from skriesz._utils.fitted import restored_on_failure
from skriesz._utils.types import Size
from skriesz._windows.feature_map import FeatureMap
from skriesz._windows.grid import Windows


class ImageTransformer(Measuring):
    """From images to a table of features.

    A subclass has its parameters, `_feature_names`, `_feature_wavelengths` and `_features`. It
    may extend `_check_parameters`, and learn in `_fit`.
    """

    @abstractmethod
    def _feature_names(self) -> list[str]:
        """The names of one channel's features."""

    def fit(self, X: ImagesLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the images, and learn what the features need.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        y : array of shape (n_images,), optional
            Labels, for transformers that learn from them.

        Returns
        -------
        self
        """
        with restored_on_failure(self):
            self._check_values(self._fit_input(X, y))
        return self

    def fit_transform(self, X: ImagesLike, y: ArrayLike | None = None) -> np.ndarray:
        """Fit to the images, then return their features; see `fit` and `transform`."""
        X = list(X) if isinstance(X, Iterator) else X
        return _with_row_names(super().fit_transform(X, y), X)

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Compute the features of images.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.

        Returns
        -------
        array of shape (n_images, n_features)
            In the order of `get_feature_names_out`. The features of a scale that a region is too
            small for are NaN.
        """
        X = list(X) if isinstance(X, Iterator) else X
        return _with_row_names(super().transform(X), X)

    def transform_map(
        self, image: ImageLike, window: Size = 64, stride: Size | None = None
    ) -> FeatureMap:
        """Compute the features of every window of one image or volume.

        Each window gets what `transform` gives for it. `RieszCovariance` filters each part of the
        image only once, so its filters also see just past a window's edge, and its values differ
        a little.

        Parameters
        ----------
        image : array, masked array, PIL image, path or Scan
            One image or volume. With a region, each window describes its part of the region.
        window : int or sequence of int, default=64
            The windows' size in pixels; at least twice the longest wavelength is best.
        stride : int or sequence of int, optional
            Pixels from one window to the next; by default a quarter of the window.

        Returns
        -------
        FeatureMap
            It gives each feature by name, spreads to pixels, and saves itself for a viewer.
        """
        names = self.get_feature_names_out()
        sample = load_image(image, self.reading())
        return map_features(self, sample, Windows.covering(sample.shape, window, stride), names)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the features.

        Parameters
        ----------
        input_features : sequence of str, optional
            Only checked against the columns seen in `fit`, if X was a table.

        Returns
        -------
        array of str objects, of shape (n_features,)
        """
        self._check_fitted()
        if input_features is not None:
            if not np.array_equal(
                getattr(self, "feature_names_in_", input_features), input_features
            ):
                raise ValueError("input_features is not equal to feature_names_in_")
            count = np.size(input_features)
            if count != getattr(self, "n_features_in_", count):
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {count}"
                )
        names = self._feature_names()
        if self.color == "channels":
            names = [f"{channel}_{name}" for channel in self._channel_names() for name in names]
        return np.array(names, dtype=object)

    def get_feature_wavelengths(self) -> np.ndarray:
        """Return the wavelength to which each feature responds most.

        Returns
        -------
        array of shape (n_features,)
            In the units of the spacing, or in pixels if there is none, and in the order of
            `get_feature_names_out`. A feature of two scales has the longer wavelength.
        """
        self._check_fitted()
        n_copies = len(self._channel_names()) if self.color == "channels" else 1
        return np.tile(self._feature_wavelengths(), n_copies) * (self.resolution_ or 1)


def _with_row_names(table: Any, X: Any) -> Any:
    """Label a pandas table's rows by their samples' names, unless X has an index of its own."""
    if not hasattr(table, "iloc") or hasattr(X, "iloc") or getattr(X, "ndim", 1) != 1:
        return table
    names = [entry.name if isinstance(entry, Scan) else None for entry in X]
    if any(name is not None for name in names):
        import pandas as pd

        table.index = pd.Index([i if name is None else name for i, name in enumerate(names)])
    return table
