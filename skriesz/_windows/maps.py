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
        nearest = nearest_windows(self)
        counts = tuple(int(indices[-1]) + 1 for indices in nearest)
        if values.shape[: len(counts)] != counts:
            raise ValueError(
                f"The values have shape {values.shape}, but the map has {counts} windows. Pass "
                "one value, or one row of them, for each window."
            )
        check_output_size(self.image_shape + values.shape[len(counts) :], values.dtype, remedy)
        # From the last axis, so that the largest step copies whole rows.
        for axis, indices in reversed(list(enumerate(nearest))):
            if len(indices) > counts[axis]:
                values = values.take(indices, axis)
        return values


def nearest_windows(grid: WindowMap) -> list[np.ndarray]:
    """Along each axis, for each pixel, the index of the window whose centre is nearest."""
    return [
        np.clip((np.arange(size) - (window - stride) // 2) // stride, 0, (size - window) // stride)
        for size, window, stride in zip(grid.image_shape, grid.window, grid.stride, strict=True)
    ]
