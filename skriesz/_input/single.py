"""The one image of a function, which has no estimator to say how it is read."""

import numpy as np

from skriesz._input.samples import Reading, Sample, load_image
from skriesz._input.scans import ImageLike
from skriesz._utils.checks import check_integer, check_spacing
from skriesz._utils.types import Spacing
from skriesz._utils.warn import warn


def load_single(
    image: ImageLike, spatial_dims: int, channel_axis: int | None, spacing: Spacing | None
) -> Sample:
    """Check these parameters, and read the image by them."""
    if channel_axis is not None:
        check_integer("channel_axis", channel_axis, -4, 3)
    given = None if spacing is None else check_spacing(spacing, spatial_dims)
    sample = load_image(image, Reading(spatial_dims, channel_axis, given))
    if given and sample.spacing and not np.allclose(given, sample.spacing, 0.01, 0):
        warn(
            f"spacing={spacing!r} is not used, since the image has its own, {sample.spacing}. To "
            "override a file's, pass skriesz.Scan(path, spacing=...)."
        )
    return sample
