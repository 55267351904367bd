"""One small instance of each estimator of images, for the tests that all of them must pass."""

import numpy as np

from skriesz import (
    CurveletPOFeatures,
    KDEFeatures,
    RieszCovariance,
    RieszFilterbank,
    SteeredSignatureLearner,
    TextureClassifier,
    TextureRetriever,
)


def transformers(**options):
    return [
        RieszFilterbank(2, 2, **options),
        RieszFilterbank(3, 2, "first", **options),
        SteeredSignatureLearner(2, 2, max_iter=2, **options),
        RieszCovariance(2, 2, **options),
        CurveletPOFeatures(3, **options),
        KDEFeatures(3, **options),
    ]


def all_estimators(**options):
    return [
        *transformers(**options),
        TextureClassifier(**options),
        TextureRetriever(RieszCovariance(2, 2, **options)),
    ]


def name_of(estimator):
    return type(estimator).__name__ + (
        "-aligned" if getattr(estimator, "align", "") == "first" else ""
    )


def output(estimator, X):
    """The numbers that a fitted estimator gives for each image."""
    if isinstance(estimator, TextureRetriever):
        return estimator.kneighbors(X, 2)[0]
    method = (
        estimator.predict_proba if isinstance(estimator, TextureClassifier) else estimator.transform
    )
    return np.asarray(method(X))
