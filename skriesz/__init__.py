"""Rotation-invariant texture recognition and retrieval for scikit-learn."""

from skriesz._base.feature_cache import feature_cache
from skriesz._input.objects import with_objects
from skriesz._input.scans import Scan, with_regions
from skriesz._windows.feature_map import FeatureMap
from skriesz.anomaly._detector import TextureAnomalyDetector
from skriesz.anomaly._map import AnomalyMap
from skriesz.classifier._classifier import TextureClassifier
from skriesz.classifier._kernel_ridge import KernelRidgeClassifier
from skriesz.classifier._texture_map import TextureMap
from skriesz.curvelet._densities import KDEFeatures
from skriesz.curvelet._moments import CurveletPOFeatures
from skriesz.curvelet._transform import curvelet_transform, inverse_curvelet_transform
from skriesz.metrics import (
    SymmetricKLDistances,
    mean_average_precision,
    pairwise_symmetric_kl,
    retrieval_precision_recall,
    symmetric_kl,
)
from skriesz.orientation._local import local_orientation
from skriesz.orientation._map import OrientationMap
from skriesz.retrieval._retriever import TextureRetriever
from skriesz.riesz._covariance import RieszCovariance
from skriesz.riesz._filterbank import RieszFilterbank
from skriesz.riesz._harmonics import steering_matrix
from skriesz.riesz._signatures import SteeredSignatureLearner
from skriesz.riesz._steering import dominant_angle
from skriesz.riesz._transform import riesz_transform
from skriesz.segmentation._segmenter import TextureSegmenter

__version__ = "0.2.0"

__all__ = [
    "AnomalyMap",
    "CurveletPOFeatures",
    "FeatureMap",
    "KDEFeatures",
    "KernelRidgeClassifier",
    "OrientationMap",
    "RieszCovariance",
    "RieszFilterbank",
    "Scan",
    "SteeredSignatureLearner",
    "SymmetricKLDistances",
    "TextureAnomalyDetector",
    "TextureClassifier",
    "TextureMap",
    "TextureRetriever",
    "TextureSegmenter",
    "curvelet_transform",
    "dominant_angle",
    "feature_cache",
    "inverse_curvelet_transform",
    "local_orientation",
    "mean_average_precision",
    "pairwise_symmetric_kl",
    "retrieval_precision_recall",
    "riesz_transform",
    "steering_matrix",
    "symmetric_kl",
    "with_objects",
    "with_regions",
]
