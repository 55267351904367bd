"""How many scales an image holds."""

import math
import warnings


def useful_scales(extent: float) -> int:
    """The number of octaves, from a wavelength of 4 pixels up, that fit into `extent`."""
    return max(1, math.floor(math.log2(extent) + 1e-9) - 1)


def warn_if_too_coarse(n_scales: int, useful: int, extent: float, stacklevel: int) -> None:
    if n_scales > useful:
        warnings.warn(
            f"n_scales={n_scales} is too coarse for an image or region whose shortest side is "
            f"{extent:.0f} pixels; the largest useful n_scales is {useful}.",
            stacklevel=stacklevel,
        )
