"""Add a release's fitted estimators to those that every later one must open.

python tests/stored/store_models.py

Run it with that release installed. It never overwrites a file: those stand for what users have
saved.
"""

import warnings
from pathlib import Path

import joblib
import numpy as np
from sklearn.base import clone

import skriesz
from skriesz import Scan
from skriesz.datasets import make_textures


def default_models():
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


def textures(size, n_per_class=2, **options):
    images, labels = make_textures(
        2, n_per_class, size, spatial_dims=len(size), noise=0.3, **options
    )
    return np.clip(128 + 30 * images, 0, 255).astype(np.uint8), labels


def in_colour(images):
    return np.stack([images, images[::-1], images[:, ::-1]], axis=-1)


def result_of(model, method, queries):
    result = getattr(model, method)(queries)
    if method == "transform_map":
        return result.values
    return np.ma.filled(result.probabilities, -1) if method == "predict_map" else np.asarray(result)


def defaults():
    for name, (model, method) in default_models().items():
        size = (36, 40) if getattr(model, "spatial_dims", 2) == 2 else (16, 18, 20)
        queries = textures(size, rotate=True, random_state=1)[0]
        images, labels = textures(size)
        if isinstance(model, skriesz.SymmetricKLDistances):
            images, queries = images[:, 0] / 255, queries[:, 0] / 255
        yield name, model.fit(images, labels), method, queries


def inputs():
    """Images large enough to be sampled sparsely, in each form that changes the computation."""
    rows, columns = np.indices((128, 128))
    regions = np.hypot(rows - 60, columns - 70) < 50, np.hypot(rows - 30, 2 * columns - 99) < 14
    forms = {
        "whole": ({}, lambda X: X),
        "regions": ({}, lambda X: [Scan(x, r) for x, r in zip(X, regions, strict=True)]),
        "surroundings": (
            {"use_surroundings": True, "keep_contrast": True},
            lambda X: skriesz.with_regions(X, regions),
        ),
        "colour": ({}, in_colour),
        "channels": ({"color": "channels"}, in_colour),
        "spacing": ({}, lambda X: [Scan(X[0], spacing=(0.5, 0.8)), Scan(X[1], spacing=0.7)]),
    }
    images, labels = textures((128, 128), 1)
    queries = textures((128, 128), 1, rotate=True, random_state=1)[0]
    # Halfway between the classes, probabilities follow every change of the features.
    blends = queries // 2 + queries[::-1, ::-1] // 2
    small = skriesz.RieszCovariance(2, 2)
    for form, (options, shaped) in forms.items():
        for name, model, method in [
            ("filterbank", skriesz.RieszFilterbank(align="first"), "transform"),
            ("signatures", skriesz.SteeredSignatureLearner(4, max_iter=2), "transform"),
            ("covariance", skriesz.RieszCovariance(), "transform"),
            ("curvelet moments", skriesz.CurveletPOFeatures(), "transform"),
            ("curvelet densities", skriesz.KDEFeatures(), "transform"),
            ("classifier", skriesz.TextureClassifier(small, max_zoom=1), "predict_proba"),
        ]:
            model.set_params(**options).fit(shaped(images), labels)
            yield f"{name}, {form}", model, method, shaped(blends)

    retriever = skriesz.TextureRetriever(skriesz.KDEFeatures(4), skriesz.symmetric_kl, True)
    yield "retriever, regions", retriever.fit(images), "kneighbors", forms["regions"][1](queries)
    classifier = skriesz.TextureClassifier(max_zoom=1).fit(images, labels)
    mosaic = np.tile(np.hstack([*queries, *blends]), (2, 2))[:160, :700]
    yield "texture map", classifier, "predict_map", mosaic
    yield "masked map", classifier, "predict_map", Scan(mosaic, np.indices((160, 700))[1] > 200)

    ball = np.linalg.norm(np.indices((32, 32, 24)) - 14, axis=0) < 13
    scans = [Scan(v, ball, spacing=(0.8, 0.8, 1)) for v in textures((32, 32, 24), 1)[0]]
    for model in skriesz.RieszFilterbank(2, 2, "first"), clone(small):
        model.set_params(spatial_dims=3).fit(scans)
        yield f"{type(model).__name__}, scans", model, "transform", scans


def jobs():
    """Colour, untidy images, maps, segmentation and defects."""
    images, labels = textures((64, 64), 4)
    queries = textures((64, 64), 1, rotate=True, random_state=1)[0]
    blends = queries // 2 + queries[::-1, ::-1] // 2
    small = skriesz.RieszCovariance(2, 2)
    classifier = skriesz.TextureClassifier(small, max_zoom=1, color="joint")
    classifier.fit(in_colour(images), labels)
    untidy = [*in_colour(blends), blends[0], np.pad(blends[1], 12), np.zeros((64, 64))]
    for method in "predict_proba", "score_samples", "kneighbors":
        yield f"colour classifier, {method}", classifier, method, untidy
    yield (
        "colour retriever",
        skriesz.TextureRetriever().fit(in_colour(images)),
        "kneighbors",
        untidy,
    )
    measured = clone(small).set_params(color="joint", keep_contrast=True)
    yield "measured colours", measured.fit(in_colour(images)), "transform", in_colour(queries)

    radii = np.hypot(*np.indices((64, 64)) - 31.5)
    scans = [
        Scan(image, radii < 12 + 16 * label) for image, label in zip(images, labels, strict=True)
    ]
    patched = skriesz.TextureClassifier(small, max_zoom=1).fit(scans, labels)
    yield "patches", patched, "predict_proba", skriesz.with_regions(blends, [radii < 20] * 2)
    sliced = [Scan(queries, slice_axis=0)]
    yield "slices", skriesz.RieszFilterbank(2, "auto").fit(sliced), "transform", sliced
    yield (
        "feature map",
        clone(small).fit(images),
        "transform_map",
        np.tile(np.hstack(queries), (2, 1)),
    )

    strokes = np.full((64, 128), -1)
    strokes[30:34, 10:50], strokes[30:34, 80:120] = 0, 1
    flawed = images[:2].copy()
    flawed[1, 20:28, 20:28] = 255
    for form, shaped in ("grey", np.asarray), ("colour", in_colour):
        mosaic, query = (np.hstack(shaped(pair)) for pair in (images[[0, -1]], queries))
        segmenter = skriesz.TextureSegmenter().fit([mosaic], [strokes])
        yield f"segmenter, {form}", segmenter, "predict_proba", [query[:32]]
        detector = skriesz.TextureAnomalyDetector(0.25).fit(shaped(images[:4]))
        yield f"detector, {form}", detector, "decision_function", [*shaped(flawed), flawed[1]]
        yield f"anomaly map, {form}", detector, "anomaly_map", shaped(flawed)[1]
    clustering = skriesz.TextureSegmenter(2).fit([np.hstack(images[[0, -1]])])
    yield "segmenter, no labels", clustering, "predict_proba", [np.hstack(queries)[:32]]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for suffix, cases in ("", defaults), ("-inputs", inputs), ("-jobs", jobs):
        path = Path(__file__).with_name(f"{skriesz.__version__}{suffix}.joblib")
        if path.exists():
            print(f"{path} exists already.")
            continue
        stored = {name: (*case, result_of(*case)) for name, *case in cases()}
        joblib.dump(stored, path, compress=("xz", 9))
