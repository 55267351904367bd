"""Add a release's fitted estimators to those that every later one must open.

python tests/stored/store_models.py

It refuses to overwrite a release's file: those stand for what users have saved.
"""

import sys
import warnings
from pathlib import Path

import joblib
import numpy as np

import skriesz
from skriesz.datasets import make_textures


def models():
    """Each estimator with its defaults, and the method whose result is pinned."""
    return {
        "filterbank": (skriesz.RieszFilterbank(), "transform"),
        "aligned filterbank": (skriesz.RieszFilterbank(align="first"), "transform"),
        "aligned volumes": (skriesz.RieszFilterbank(2, 2, "first", spatial_dims=3), "transform"),
        "signatures": (skriesz.SteeredSignatureLearner(max_iter=2), "transform"),
        "covariance": (skriesz.RieszCovariance(), "transform"),
        "covariance of volumes": (skriesz.RieszCovariance(spatial_dims=3), "transform"),
        "curvelet moments": (skriesz.CurveletPOFeatures(), "transform"),
        "curvelet densities": (skriesz.KDEFeatures(), "transform"),
        "divergences": (skriesz.SymmetricKLDistances(), "transform"),
        "classifier": (skriesz.TextureClassifier(), "predict_proba"),
        "retriever": (skriesz.TextureRetriever(), "kneighbors"),
        "searching retriever": (skriesz.TextureRetriever(search_rotations=True), "kneighbors"),
    }


def textures(spatial_dims, **options):
    size = (36, 40) if spatial_dims == 2 else (16, 18, 20)
    images, labels = make_textures(2, 2, size, spatial_dims=spatial_dims, noise=0.3, **options)
    return np.clip(128 + 30 * images, 0, 255).astype(np.uint8), labels


if __name__ == "__main__":
    path = Path(__file__).with_name(f"{skriesz.__version__}.joblib")
    if path.exists():
        sys.exit(f"{path} exists already.")
    warnings.simplefilter("ignore")
    stored = {}
    for name, (model, method) in models().items():
        spatial_dims = getattr(model, "spatial_dims", 2)
        queries = textures(spatial_dims, rotate=True, random_state=1)[0]
        images, labels = textures(spatial_dims)
        if isinstance(model, skriesz.SymmetricKLDistances):
            images, queries = images[:, 0] / 255, queries[:, 0] / 255
        model.fit(images, labels)
        stored[name] = model, method, queries, np.asarray(getattr(model, method)(queries))
    joblib.dump(stored, path, compress=9)
