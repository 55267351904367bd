"""The parameters by which every estimator of images reads its input."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skriesz._utils.types import JointColor, Spacing, SpatialDims
from skriesz.storage import Storable

_COLOR = """\
color : {"luminance", "channels"}, default="luminance"
    Whether colour becomes luminance, or each channel gets its own features.
"""

_JOINT_COLOR = """\
color : {"auto", "joint", "luminance", "channels"}, default="%s"
    Whether the channels are described together, become luminance, or each get their own
    features. "auto" is "joint" if the training samples have colour, and else "luminance".
"""

_INPUT_PARAMETERS = """\
channel_axis : int, optional
    The axis of each array that holds its channels: any number, and none of them alpha. By
    default a last axis of 3 is colour. Most files say where their channels are.
keep_contrast : bool, default=False
    By default each image is standardised, so that gain and offset do not matter. True
    keeps the gain, for calibrated images such as CT; joint channels then keep their means too.
use_surroundings : bool, default=False
    Whether the filters see the masked pixels around a region of interest, as in
    radiomics. By default masked pixels have no effect.
spatial_dims : {2, 3}, default=2
    2 for images, 3 for volumes.
spacing : float or sequence of float, optional
    A pixel's size along each axis, for samples that do not carry their own.
resolution : float, optional
    The pixel size, in the units of the spacing, from which scales are counted. By default
    the coarsest spacing of the training scans, leaving aside the coarsest quarter of them.
image_shape : tuple of int, optional
    The shape of the images that the rows of a 2-D X hold. One entry may be -1.
n_jobs : int, optional
    Number of threads, or of workers in another joblib backend. -1 means all cores.
verbose : int, default=0
    If positive, show a progress bar."""

_ON_ERROR = """\
on_error : {"raise", "nan"}, default="raise"
    Whether a sample that cannot be read or described stops the call, or gets a row of NaN.
    One warning then lists each such sample with its cause."""

_FITTED_ATTRIBUTES = """\
n_scales_ : int
    The number of scales in use.
n_channels_ : int or None
    The number of channels that the features describe; None for luminance.
spacing_ : tuple of float or None
    The spacing of samples that carry none.
resolution_ : float or None
    The pixel size from which scales are counted; None if no spacing is known.
settings_ : dict
    The constants that define the features' values, as they were at the time of `fit`."""


class ImageEstimator(Storable, BaseEstimator):
    """An estimator with the input parameters that every estimator of images has.

    They are documented where a subclass's docstring names them in braces, and so are the
    attributes that every transformer has.
    """

    # Whether `color` may be "joint" or "auto".
    _joins_channels = False

    def __init__(
        self,
        *,
        color: JointColor,
        channel_axis: int | None,
        keep_contrast: bool,
        use_surroundings: bool,
        spatial_dims: SpatialDims,
        spacing: Spacing | None,
        resolution: float | None,
        image_shape: tuple[int, ...] | None,
        n_jobs: int | None,
        verbose: int,
    ) -> None:
        self.color = color
        self.channel_axis = channel_axis
        self.keep_contrast = keep_contrast
        self.use_surroundings = use_surroundings
        self.spatial_dims = spatial_dims
        self.spacing = spacing
        self.resolution = resolution
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__:
            default = inspect.signature(cls).parameters.get("color")
            color = _JOINT_COLOR % default.default if cls._joins_channels and default else _COLOR
            text = inspect.cleandoc(cls.__doc__)
            text = text.replace("{input_parameters}", color + _INPUT_PARAMETERS)
            text = text.replace("{on_error}", _ON_ERROR)
            cls.__doc__ = text.replace("{fitted_attributes}", _FITTED_ATTRIBUTES)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.three_d_array = True
        return tags
