"""Labels and probabilities across a large image."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from skriesz._io import FilePath, Source, write_maps
from skriesz._utils.types import Label
from skriesz._windows.maps import WindowMap

# ImageJ has no wider integers. One lower number is kept for the pixels outside a region.
_LARGEST_LABEL = 2**15 - 1


@dataclass(frozen=True, eq=False)
class TextureMap(WindowMap):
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
    source : dict or None
        How the image's file stores it, for `save`.
    region : bool array of shape image_shape, or None
        The image's region of interest, if it has one.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    classes: np.ndarray
    window: tuple[int, ...]
    stride: tuple[int, ...]
    image_shape: tuple[int, ...]
    source: Source | None = field(default=None, repr=False)
    region: np.ndarray | None = field(default=None, repr=False)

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
            Masked outside the region. If every pixel is a window, it is not a copy.
        """
        values = self.labels if values is None else np.asanyarray(values)
        pixels = self._spread(values, "Use the labels, or one class's probabilities.")
        if self.region is None:
            return pixels
        outside = np.broadcast_to(~self.region.T, pixels.shape[::-1]).T
        return np.ma.masked_array(pixels, outside | np.ma.getmask(pixels))

    @property
    def label_values(self) -> dict[Label, int]:
        """The number that stands for each class in a saved file.

        Classes that are whole numbers, up to ±32,767, stand for themselves. Others, such as
        strings, are numbered from 1 in the order of `classes`.
        """
        classes = self.classes.tolist()
        if all(
            isinstance(c, int | float) and abs(c) <= _LARGEST_LABEL and c % 1 == 0 for c in classes
        ):
            return {label: int(label) for label in classes}
        return {label: number for number, label in enumerate(classes, 1)}

    def save(self, path: FilePath, *, probabilities: bool = False) -> None:
        """Write the label of every pixel, on the grid of the image's own file.

        The file has its source's axis order, position and spacing, so a viewer overlays the two,
        and it can be the region of a `Scan`. It holds the integers of `label_values`. Pixels
        outside the region are 0; if a class has that number, they are one below the lowest class.

        Parameters
        ----------
        path : str or path
            Ending in .tif, .tiff, .nii or .nii.gz. NIfTI needs the `nifti` extra.
        probabilities : bool, default=False
            Whether to write each class's probability instead, with NaN outside the region. The
            classes are the channels of a TIFF, or lie along the fourth axis of a NIfTI file.
        """
        names = [str(label) for label in self.classes.tolist()]
        if probabilities:
            layers = self.to_pixels(self.probabilities.astype(np.float32, copy=False))
            write_maps(path, np.ma.filled(layers, np.nan), self.source, {"names": names})
        else:
            legend = {"classes": dict(zip(names, self.label_values.values(), strict=True))}
            write_maps(path, self._numbered_pixels()[..., None], self.source, legend)

    def _numbered_pixels(self) -> np.ndarray:
        numbers = list(self.label_values.values())
        has_gaps = self.region is not None or np.ma.is_masked(self.labels)
        outside = min(numbers) - 1 if has_gaps and 0 in numbers else 0
        fits_a_byte = min(outside, *numbers) >= 0 and max(numbers) < 256
        numbered = np.full(self.labels.shape, outside, np.uint8 if fits_a_byte else np.int16)
        for label, number in self.label_values.items():
            np.putmask(numbered, np.ma.filled(self.labels == label, False), number)
        return np.ma.filled(self.to_pixels(numbered), outside)
