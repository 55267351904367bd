"""Rotation-invariant texture recognition and retrieval for scikit-learn."""

from skriesz._feature_cache import feature_cache
from skriesz._input.scans import Scan, with_regions
from skriesz.classifier._classifier import TextureClassifier
from skriesz.classifier._kernel_ridge import KernelRidgeClassifier
from skriesz.classifier._texture_map import TextureMap
from skriesz.riesz._covariance import RieszCovariance
from skriesz.riesz._filterbank import RieszFilterbank
from skriesz.riesz._harmonics import steering_matrix
from skriesz.riesz._signatures import SteeredSignatureLearner
from skriesz.riesz._steering import dominant_angle
from skriesz.riesz._transform import riesz_transform

__version__ = "0.1.0"

__all__ = [
    "KernelRidgeClassifier",
    "RieszCovariance",
    "RieszFilterbank",
    "Scan",
    "SteeredSignatureLearner",
    "TextureClassifier",
    "TextureMap",
    "dominant_angle",
    "feature_cache",
    "riesz_transform",
    "steering_matrix",
    "with_regions",
]
