"""How many scales an image holds."""

import math
from collections.abc import Sequence

import numpy as np

from skriesz._utils.warn import warn


def useful_scales(extent: float) -> int:
    """The number of octaves, from a wavelength of 4 pixels up, that fit into `extent`."""
    return max(1, math.floor(math.log2(extent) + 1e-9) - 1)


def well_sampled_scales(sides: Sequence[float] | np.ndarray) -> int:
    """The octaves of which an image has enough samples: 4 at 128², one more for each doubling."""
    by_size = min(max(round(math.log2(math.prod(sides)) / 2) - 3, 2), 5)
    return min(by_size, max(useful_scales(min(sides)) - 1, 1))


def warn_if_too_coarse(
    n_scales: int,
    useful: int,
    extent: float,
    name: str = "an image",
    resolution: float | None = None,
) -> None:
    if n_scales > useful:
        unit = f" of the resolution, {resolution:g} (check the units)" if resolution else ""
        warn(
            f"n_scales={n_scales} is too coarse for {name}, whose shortest side is {extent:.3g} "
            f"pixels{unit}; the largest useful n_scales is {useful}."
        )


def octave_wavelengths(n_octaves: int) -> np.ndarray:
    """In pixels of the resolution, from the finest."""
    return 2.0 ** np.arange(2, n_octaves + 2)
