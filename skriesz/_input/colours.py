"""From channels to luminance, and to the opponents that hold what luminance leaves out."""

import numpy as np

from skriesz._kernels.colours import mix_channels
from skriesz._utils import buffers


def luminance(channels: np.ndarray) -> np.ndarray:
    """ITU-R 601 luminance of a last axis of three channels, or the mean of any other number.

    It is exact for a grey image.
    """
    if channels.shape[-1] == 1:
        return channels[..., 0]
    return _mixed(channels[None], 1)[0, 0]


def opponents(stack: np.ndarray) -> np.ndarray:
    """From (n_images, *grid, n_channels) to (n_images, n_channels, *grid).

    The first plane is the luminance. Each further one is a channel less the mean of those before
    it, such as green − red and blue − (red + green)/2, and is exactly 0 for a grey image.
    """
    return _mixed(stack, stack.shape[-1])


def mixing_matrix(n_channels: int) -> np.ndarray:
    """What `opponents` does to each pixel."""
    return opponents(np.eye(n_channels)[None])[0]


def _mixed(stack: np.ndarray, n_planes: int) -> np.ndarray:
    n_channels = stack.shape[-1]
    weights = (0.299, 0.587, 0.114) if n_channels == 3 else (1 / n_channels,) * n_channels
    dtype = np.float32 if stack.dtype.itemsize == 1 else np.float64
    is_native = stack.dtype in (np.uint8, np.uint16, np.float32)
    # One compiled kernel serves writable and read-only input.
    values = np.ascontiguousarray(stack, None if is_native else dtype).reshape(len(stack), -1)
    values.flags.writeable = False
    planes = buffers.empty((len(stack), n_planes, values.shape[1] // n_channels), dtype)
    mix_channels(values, tuple(map(dtype, weights)), planes)
    return planes.reshape(len(stack), n_planes, *stack.shape[1:-1])


def full_scale(top: float) -> float:
    """Where the sensor of an image with this highest value is likely to saturate."""
    return next((scale for scale in (1, 255, 65535) if top <= scale), np.inf)


def is_grey(pixels: np.ndarray) -> bool:
    """Whether the channels, along the last axis, are equal everywhere."""
    return all(np.array_equal(pixels[..., 0], pixels[..., c]) for c in range(1, pixels.shape[-1]))
