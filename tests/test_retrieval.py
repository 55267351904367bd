import tracemalloc

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from skriesz import (
    CurveletPOFeatures,
    KDEFeatures,
    RieszCovariance,
    RieszFilterbank,
    TextureRetriever,
    pairwise_symmetric_kl,
    symmetric_kl,
)
from skriesz.datasets import make_textures
from skriesz.retrieval import _search

IMAGES, LABELS = make_textures(4, 6, noise=0.2)
QUERIES, QUERY_LABELS = make_textures(4, 3, rotate=True, noise=0.2, random_state=1)


@pytest.mark.parametrize("search", [False, True])
def test_defaults_classify_rotated_textures(search):
    retriever = TextureRetriever(search_rotations=search).fit(IMAGES, LABELS)
    assert isinstance(retriever.features_, KDEFeatures if search else RieszCovariance)
    assert retriever.score(QUERIES, QUERY_LABELS) > 0.9


@pytest.mark.parametrize(
    ("features", "metric", "chosen"),
    [
        (KDEFeatures(), "auto", "symmetric_kl"),
        (make_pipeline(KDEFeatures(), "passthrough"), "auto", "symmetric_kl"),
        (make_union(KDEFeatures(3), KDEFeatures(4)), "auto", "symmetric_kl"),
        (make_pipeline(KDEFeatures(), StandardScaler(with_std=False)), "auto", "euclidean"),
        (make_union(KDEFeatures(), RieszFilterbank()), "auto", "euclidean"),
        (CurveletPOFeatures(), "manhattan", "manhattan"),
        (None, symmetric_kl, "symmetric_kl"),
    ],
)
@pytest.mark.parametrize("k", [3, 24])
def test_chunked_search_equals_a_full_table(monkeypatch, features, metric, chosen, k):
    monkeypatch.setattr(_search, "_INDEX_ROWS", 5)
    monkeypatch.setattr(_search, "_QUERY_ROWS", 2)
    retriever = TextureRetriever(features, metric, n_jobs=2).fit(IMAGES)
    assert retriever.metric_ == chosen
    tables = retriever.features_.transform(QUERIES), retriever.index_
    if chosen == "symmetric_kl":
        expected = pairwise_symmetric_kl(*tables)
    else:
        expected = pairwise_distances(*tables, metric=chosen)
    distances, neighbors = retriever.kneighbors(QUERIES, k)
    assert_array_equal(neighbors, expected.argsort()[:, :k])
    assert_allclose(distances, np.sort(expected)[:, :k])


def test_equal_distances_keep_the_order_of_the_index(monkeypatch):
    monkeypatch.setattr(_search, "_INDEX_ROWS", 5)
    retriever = TextureRetriever(CurveletPOFeatures(), "chebyshev").fit(np.ones((12, 64, 64)))
    assert retriever.kneighbors(QUERIES[:1], 3, return_distance=False).tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    "features",
    [
        KDEFeatures(align=None),
        CurveletPOFeatures(align=None, wedges="cartesian", color="channels"),
        make_pipeline(FunctionTransformer(), CurveletPOFeatures(align=None), StandardScaler()),
        make_pipeline(CurveletPOFeatures(align=None), StandardScaler()).set_output(
            transform="pandas"
        ),
        FeatureUnion(
            [("a", CurveletPOFeatures(4, 8, align=None)), ("b", RieszCovariance()), ("c", "drop")],
            transformer_weights={"a": 3},
        ),
    ],
)
@pytest.mark.filterwarnings("error")
def test_search_finds_a_quarter_turn_without_alignment(features):
    retriever, turned = TextureRetriever(features).fit(IMAGES), np.rot90(IMAGES, axes=(1, 2))
    plain = retriever.kneighbors(turned)[0]
    distances, neighbors = retriever.set_params(search_rotations=True).kneighbors(turned)
    assert_array_equal(neighbors[:, 0], np.arange(len(IMAGES)))
    assert distances.max() < 0.01 * plain.min()


def test_search_takes_the_smallest_distance_over_literal_shifts():
    retriever = TextureRetriever(CurveletPOFeatures(4), search_rotations=True).fit(IMAGES)
    low, coarse, fine, high = np.split(retriever.features_.transform(QUERIES)[0], [2, 18, 50])
    shifted = []
    for shift in range(16):
        halves = [np.roll(coarse, 2 * k) for k in (shift // 2, (shift + 1) // 2)]
        shifted.append(np.r_[low, np.mean(halves, axis=0), np.roll(fine, 2 * shift), high])
    expected = pairwise_distances(shifted, retriever.index_).min(axis=0)
    assert_allclose(retriever.kneighbors(QUERIES[:1], 24)[0][0], np.sort(expected), rtol=1e-5)


def test_later_images_and_classes_survive_saving(tmp_path):
    names = np.array(["a", "b", "longer", "longest"])[LABELS]
    retriever = TextureRetriever(KDEFeatures()).partial_fit(IMAGES[:2], list(names[:2]))
    joblib.dump(retriever.partial_fit(iter(IMAGES[2:]), names[2:]), tmp_path / "index.joblib")
    loaded = joblib.load(tmp_path / "index.joblib", mmap_mode="r")
    assert_array_equal(loaded.kneighbors(IMAGES)[1][:, 0], np.arange(len(IMAGES)))
    assert_array_equal(loaded.predict(IMAGES), names)


@pytest.mark.parametrize(("k", "expected"), [(1, "z"), (2, "z"), (3, "a")])
def test_majority_wins_and_the_nearest_breaks_ties(k, expected):
    retriever = TextureRetriever(FunctionTransformer(), n_neighbors=k)
    assert retriever.fit([[0], [1], [2]], ["z", "a", "a"]).predict([[0]]) == [expected]


def test_volumes_are_indexed_too():
    volumes = make_textures(2, 2, 24, spatial_dims=3)[0]
    retriever = TextureRetriever(RieszCovariance(2, 2, spatial_dims=3)).fit(volumes)
    assert_array_equal(retriever.kneighbors(np.rot90(volumes, axes=(1, 3)))[1][:, 0], range(4))


def test_memory_does_not_grow_with_the_index():
    table = np.random.default_rng(0).dirichlet(np.ones(20), 100_000)
    retriever = TextureRetriever(FunctionTransformer(), "symmetric_kl").fit(table)
    tracemalloc.start()
    neighbors = retriever.kneighbors(table[::100], 10, return_distance=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(neighbors[:, 0], np.arange(0, 100_000, 100))
    assert peak < 2**27


def test_progress_and_threads_reach_the_features(capsys):
    retriever = TextureRetriever(make_union(KDEFeatures()), n_jobs=2, verbose=1).fit(IMAGES)
    retriever.kneighbors(QUERIES)
    assert retriever.features_["kdefeatures"].n_jobs == 2
    assert retriever.features["kdefeatures"].n_jobs is None
    shown = capsys.readouterr().err
    assert "KDEFeatures [" in shown
    assert "TextureRetriever [" in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": KDEFeatures}, "must be a transformer"),
        ({"features": RieszFilterbank(), "search_rotations": True}, "curvelet"),
        ({"features": RieszCovariance(), "metric": "symmetric_kl"}, "densities are expected"),
        ({"metric": "nearest"}, "metric"),
        ({"n_neighbors": 0}, "n_neighbors"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        TextureRetriever(**options).fit(IMAGES[:3])


def test_mistakes_are_named():
    retriever = TextureRetriever(CurveletPOFeatures()).fit(IMAGES[:3])
    with pytest.raises(ValueError, match="Pass y to fit"):
        retriever.predict(QUERIES)
    with pytest.raises(ValueError, match="leave out y"):
        retriever.partial_fit(QUERIES, QUERY_LABELS)
    with pytest.raises(ValueError, match="only 3 images"):
        retriever.kneighbors(QUERIES, 4)
    with pytest.raises(ValueError, match=r"pass \[X\]"):
        retriever.kneighbors(QUERIES[0])
    with pytest.raises(ValueError, match="24 images and 3 labels"):
        retriever.fit(IMAGES, LABELS[:3])
    with pytest.raises(ValueError, match="Mix of label"):
        retriever.fit(IMAGES, LABELS).partial_fit(QUERIES[:1], ["new"])


@pytest.mark.filterwarnings("ignore:n_scales=")
@parametrize_with_checks([TextureRetriever(KDEFeatures(3, image_shape=(1, -1)))])
def test_retriever_passes_the_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_probabilities_are_shares_of_the_vote_and_agree_with_predict(k):
    random = np.random.default_rng(0)
    table, labels, queries = (
        random.random((30, 2)),
        random.choice(list("cab"), 30),
        random.random((50, 2)),
    )
    retriever = TextureRetriever(FunctionTransformer(), n_neighbors=k).fit(table, labels)
    probabilities = retriever.predict_proba(queries)
    assert_allclose(
        probabilities, KNeighborsClassifier(k).fit(table, labels).predict_proba(queries)
    )
    assert_array_equal(retriever.classes_[probabilities.argmax(axis=1)], retriever.predict(queries))
