"""Rotation-invariant texture recognition and retrieval for scikit-learn."""

from skriesz._input.scans import Scan, with_regions
from skriesz.riesz._covariance import RieszCovariance
from skriesz.riesz._filterbank import RieszFilterbank
from skriesz.riesz._harmonics import steering_matrix
from skriesz.riesz._signatures import SteeredSignatureLearner
from skriesz.riesz._steering import dominant_angle
from skriesz.riesz._transform import riesz_transform

__version__ = "0.1.0"

__all__ = [
    "RieszCovariance",
    "RieszFilterbank",
    "Scan",
    "SteeredSignatureLearner",
    "dominant_angle",
    "riesz_transform",
    "steering_matrix",
    "with_regions",
]
