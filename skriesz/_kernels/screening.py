"""A quick look at a few of each image's pixels."""

import numpy as np

from skriesz._kernels.compile import inlined, kernel


@kernel
def flat_corners(
    runs: np.ndarray, middle: np.ndarray, flatness: float, most_alike: float
) -> np.ndarray:
    """For each image and run, a pixel of the run that has the colour of all of it, or else -1.

    `runs` has shape (n_images, n_runs, length, n_channels), and `middle` (n_images, n_pixels,
    n_channels). Opposite runs are listed from opposite ends. A run may deviate by `flatness` times
    its distance from the middle, if half of it is exact or the opposite run is as flat. At
    most the share `most_alike` of the middle may have its colour.
    """
    n_images, n_runs, length, _ = runs.shape
    found = np.full((n_images, n_runs), -1)
    for i, r in np.ndindex(n_images, n_runs):
        run, best, most, least = runs[i, r], 0, 0, np.inf
        for k in range(0, length, 2):
            count, spread = 0, 0.0
            for pixel in range(length):
                distance = _distance(run, pixel, run, k)
                count, spread = count + (distance == 0), spread + distance / length
            if spread < least:
                best, most, least = k, count, spread
        if 2 * most < length:
            least = max(least, _mean_distance(runs[i, n_runs - 1 - r], run, best))
        if least < flatness * _mean_distance(middle[i], run, best):
            n_alike = 0
            for pixel in range(middle.shape[1]):
                n_alike += _distance(middle[i], pixel, run, best) == 0
            found[i, r] = best if n_alike <= most_alike * middle.shape[1] else -1
    return found


@inlined
def _distance(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    total = 0.0
    for channel in range(first.shape[1]):
        total += abs(first[i, channel] - second[j, channel])
    return total


@inlined
def _mean_distance(pixels: np.ndarray, colours: np.ndarray, j: int) -> float:
    total = 0.0
    for i in range(len(pixels)):
        total += _distance(pixels, i, colours, j)
    return total / len(pixels)


@kernel
def stick_out(middle: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Whether an image's extremes lie past the range of its `middle` by that range again.

    The middle's own two most extreme pixels do not count.
    """
    found = np.zeros(len(middle), np.bool_)
    for i in range(len(middle)):
        low = second_low = np.inf
        high = second_high = -np.inf
        for pixel in range(middle.shape[1]):
            small = large = middle[i, pixel, 0]
            for channel in range(1, middle.shape[2]):
                value = middle[i, pixel, channel]
                small, large = min(small, value), max(large, value)
            low, second_low = min(low, small), min(second_low, max(low, small))
            high, second_high = max(high, large), max(second_high, min(high, large))
        width = second_high - second_low
        found[i] = width > 0 and max(highest[i] - second_high, second_low - lowest[i]) > width
    return found
