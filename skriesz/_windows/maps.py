"""What all maps of windows share: the way from windows to pixels."""

import numpy as np

from skriesz._utils.limits import check_output_size
from skriesz.storage import Storable


class WindowMap(Storable):
    """Values for each window of an image."""

    window: tuple[int, ...]
    stride: tuple[int, ...]
    image_shape: tuple[int, ...]

    def _spread(self, values: np.ndarray, remedy: str) -> np.ndarray:
        """Each pixel's nearest window's values; `values` itself if every pixel is a window."""
        starts = first_pixels(self)
        counts = tuple(map(len, starts))
        if values.shape[: len(counts)] != counts:
            raise ValueError(
                f"The values have shape {values.shape}, but the map has {counts} windows. Pass "
                "one value, or one row of them, for each window."
            )
        check_output_size(self.image_shape + values.shape[len(counts) :], values.dtype, remedy)
        # From the last axis, so that the largest step copies whole rows.
        for axis, size in reversed(list(enumerate(self.image_shape))):
            if size > counts[axis]:
                values = values.repeat(np.diff(starts[axis], append=size), axis)
        return values


def first_pixels(grid: WindowMap) -> list[np.ndarray]:
    """Along each axis, the first of the pixels to which each window's centre is nearest."""
    return [
        np.r_[0, (window - stride) // 2 + np.arange(stride, size - window + 1, stride)]
        for size, window, stride in zip(grid.image_shape, grid.window, grid.stride, strict=True)
    ]
