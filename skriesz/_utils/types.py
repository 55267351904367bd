"""Names for the types of parameters."""

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

Color = Literal["luminance", "channels"]
JointColor = Literal["auto", "joint", "luminance", "channels"]
OnError = Literal["raise", "nan"]
SpatialDims = Literal[2, 3]
Scales = int | Literal["auto"]
Spacing = float | Sequence[float] | np.ndarray
"""A pixel's size: one number, or one for each axis."""
Size = int | Sequence[int]
"""A number of pixels: one for all axes, or one for each."""
Label = Hashable
