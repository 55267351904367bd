import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from estimators import all_estimators, name_of, output
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from skriesz import RieszCovariance, RieszFilterbank, Scan, SteeredSignatureLearner, feature_cache
from skriesz._utils.cache import ByteCache
from skriesz._utils.shared_store import current_store
from skriesz.datasets import make_textures
from skriesz.riesz._sampling import Sampler

X, Y = make_textures(3, 5, 32, rotate=True, noise=1)


@pytest.fixture
def computed(monkeypatch):
    """The sizes of the batches whose features are computed."""
    sizes, features = [], RieszFilterbank._features

    def counting(self, batch):
        sizes.append(len(batch.pixels))
        return features(self, batch)

    monkeypatch.setattr(RieszFilterbank, "_features", counting)
    return sizes


def test_the_cache_stays_within_its_bytes_under_threads():
    cache = ByteCache(100_000)

    def use(key):
        cache.put(key % 50, np.full(1000, key % 50))
        found = cache.get((key + 1) % 50)
        return cache.n_bytes if found is None or found[0] == (key + 1) % 50 else np.inf

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(use, range(5000))) < 110_000
    assert 80_000 < cache.n_bytes <= 100_000


def test_a_search_computes_each_image_once_for_each_order(computed):
    model = Pipeline([("riesz", RieszFilterbank(align="first")), ("knn", KNeighborsClassifier())])
    grid = {"riesz__order": [2, 4], "riesz__n_scales": [3, 2, 1], "knn__n_neighbors": [1, 3]}
    expected = GridSearchCV(model, grid).fit(X, Y).cv_results_["mean_test_score"]
    computed.clear()
    with feature_cache():
        scores = GridSearchCV(model, grid).fit(X, Y).cv_results_["mean_test_score"]
    assert sum(computed) == 2 * len(X)
    with feature_cache(), joblib.parallel_config(backend="threading"):
        threaded = GridSearchCV(model, grid, n_jobs=2).fit(X, Y).cv_results_["mean_test_score"]
    np.testing.assert_array_equal([scores, threaded], [expected, expected])


def test_nothing_is_kept_after_the_block_or_beyond_its_bytes(computed):
    with feature_cache():
        RieszFilterbank().fit_transform(X)
    RieszFilterbank().fit_transform(X)
    with feature_cache(max_bytes=1):
        RieszFilterbank().fit(X).transform([*X, *X])
    assert sum(computed) == 4 * len(X)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", all_estimators(spacing=1), ids=name_of)
def test_results_and_pickles_are_the_same_with_the_cache(estimator):
    hole = np.ones((32, 32))
    hole[10:20, 10:20] = 0
    alike = [X[0], X[0].reshape(16, 64), Scan(X[0], hole), Scan(X[0], spacing=(1, 2)), X[1], X[0]]

    def results():
        fits = [
            clone(estimator).fit(X[part], Y[part]) for part in (np.s_[::2], np.s_[3:], np.s_[::2])
        ]
        return [output(fitted, alike) for fitted in fits], len(pickle.dumps(fits[0]))

    expected, size = results()
    with feature_cache():
        cached, cached_size = results()
    np.testing.assert_array_equal(cached, expected)
    assert cached_size == size


class Scaled(RieszFilterbank):
    def _fit(self, entries, y):
        self._gain = len(entries)

    def _features(self, batch):
        return self._gain * super()._features(batch)


def test_all_fitted_state_tells_transformers_apart():
    with feature_cache():
        first, second = (Scaled().fit(X[:n]).transform(X) for n in (1, 2))
        sparser = Scaled().fit(X[:1])
        sparser.settings_["fewest_points"] = 16
        assert not np.array_equal(sparser.transform(X), first)
    np.testing.assert_array_equal(second, 2 * first)


class Logging(RieszFilterbank):
    """Notes in a file how many images it filters, in whichever process."""

    def __init__(self, log=None, order=4, n_scales=3):
        super().__init__(order, n_scales)
        self.log = log

    def _features(self, batch):
        with open(self.log, "a") as file:
            file.write("." * len(batch.pixels))
        return super()._features(batch)


def test_worker_processes_share_the_cache_until_the_block_ends(tmp_path):
    log = tmp_path / "log"
    model = Pipeline([("riesz", Logging(log)), ("knn", KNeighborsClassifier(1))])
    search = GridSearchCV(model, {"riesz__n_scales": [3, 2, 1]}, n_jobs=2, refit=False)

    def run():
        log.write_text("")
        return search.fit(X, Y).cv_results_["mean_test_score"].tolist(), len(log.read_text())

    with feature_cache():
        folder = current_store().folder
        scores, n_filtered = run()
        assert n_filtered <= 2 * len(X)  # Both workers may begin with the same images.
        assert run() == (scores, 0)
    assert not folder.exists()
    assert run() == (scores, 15 * len(X))


def test_an_inner_block_leaves_the_outer_ones_cache(computed):
    with feature_cache():
        with feature_cache():
            RieszFilterbank().fit_transform(X)
        RieszFilterbank().fit_transform(X)
    assert sum(computed) == len(X)


COLOUR = np.stack([X, X[::-1], np.roll(X, 1, 0)], axis=-1) + 9


@pytest.mark.parametrize(
    ("transformer", "images"),
    [
        (RieszFilterbank(align="first"), X),
        (RieszFilterbank(color="channels"), COLOUR),
        (RieszCovariance(), X),
        (RieszCovariance(3, bands_per_octave=3), X),
        (RieszCovariance(color="channels"), COLOUR),
        (RieszCovariance(color="joint"), COLOUR),
        (RieszCovariance(color="joint", channel_axis=-1), np.tile(COLOUR, 3)),
        (RieszCovariance(2, spatial_dims=3), make_textures(2, 1, 32, spatial_dims=3)[0]),
    ],
)
def test_fewer_scales_are_served_exactly_from_more(transformer, images, monkeypatch):
    def tables(*counts):
        return [clone(transformer).set_params(n_scales=n).fit_transform(images) for n in counts]

    expected = tables(2, 1)
    with feature_cache():
        tables(1, 3)
        monkeypatch.setattr(Sampler, "responses", None)
        for found, table in zip(tables(2, 1), expected, strict=True):
            np.testing.assert_array_equal(found, table)


def test_the_learners_unsteered_energies_serve_other_folds_and_scales(monkeypatch):
    learner = SteeredSignatureLearner(4, 2)
    expected = clone(learner).fit(X[1:], Y[1:]).signatures_
    with feature_cache():
        SteeredSignatureLearner(4, 3).fit(X, Y)
        monkeypatch.setattr("skriesz.riesz._signatures.plain_energies", None)
        np.testing.assert_array_equal(learner.fit(X[1:], Y[1:]).signatures_, expected)
