"""Labels and probabilities across a large image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skriesz.storage import Storable


@dataclass(frozen=True, eq=False)
class TextureMap(Storable):
    """What `TextureClassifier.predict_map` found in each window of an image or a volume.

    Window (i, j) starts at the pixel (i·stride[0], j·stride[1]); a volume has one more axis.
    If the image has a mask, the arrays are masked where a window holds none of the region.

    Attributes
    ----------
    labels : array of shape (n_rows, n_columns)
        Each window's class.
    probabilities : array of shape (n_rows, n_columns, n_classes)
        In the order of `classes`.
    classes : array of shape (n_classes,)
        The classifier's labels.
    window, stride, image_shape : tuple of int
        The windows' size and step, and the image's size, in pixels.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    classes: np.ndarray
    window: tuple[int, ...]
    stride: tuple[int, ...]
    image_shape: tuple[int, ...]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.labels, self.probabilities))

    def to_pixels(self, values: np.ndarray | None = None) -> np.ndarray:
        """Give each pixel the value of the window whose centre is nearest.

        Parameters
        ----------
        values : array of shape (n_rows, n_columns, ...), optional
            One value for each window; by default `labels`.

        Returns
        -------
        array of shape (height, width, ...)
        """
        nearest = [
            np.clip((np.arange(size) - (window - stride) // 2) // stride, 0, count - 1)
            for size, window, stride, count in zip(
                self.image_shape, self.window, self.stride, self.labels.shape, strict=True
            )
        ]
        return (self.labels if values is None else values)[np.ix_(*nearest)]
