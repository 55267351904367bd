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

from skriesz import RieszFilterbank, Scan, feature_cache
from skriesz._utils.cache import ByteCache
from skriesz.datasets import make_textures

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
