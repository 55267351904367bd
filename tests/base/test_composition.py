"""Our estimators around, inside and beside other people's."""

import numpy as np
import pandas as pd
import pytest
from estimators import all_estimators, name_of, output, transformers
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skriesz import (
    CurveletPOFeatures,
    KDEFeatures,
    KernelRidgeClassifier,
    RieszCovariance,
    RieszFilterbank,
    Scan,
    SteeredSignatureLearner,
    SymmetricKLDistances,
    TextureClassifier,
    TextureRetriever,
)
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = make_textures(3, 2, 64)


def bank(**options):
    return RieszFilterbank(2, 2, **options)


def quantiles(images):
    return np.quantile(images, [0.1, 0.9], axis=(1, 2)).T


def test_a_step_before_ours_gets_the_users_own_images():
    seen = []

    def rectify(images):
        seen.append(type(images))
        return np.abs(images)

    piped = TextureClassifier(make_pipeline(FunctionTransformer(rectify), bank())).fit(X, Y)
    direct = TextureClassifier(bank()).fit(np.abs(X), Y)
    np.testing.assert_allclose(piped.predict_proba(X), direct.predict_proba(np.abs(X)))
    np.testing.assert_allclose(
        piped.predict_map(X[0], 32).probabilities,
        direct.predict_map(np.abs(X[0]), 32).probabilities,
    )
    assert set(seen) == {np.ndarray}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", ["default", "pandas"])
def test_a_union_may_hold_a_users_own_features(container):
    own = FunctionTransformer(quantiles, feature_names_out=lambda *_: ["low", "high"])
    features = make_pipeline(make_union(bank(), own, "drop"), StandardScaler())
    with config_context(transform_output=container):
        classifier = TextureClassifier(features).fit(X, Y)
        assert classifier.score(X, Y) == 1
        assert classifier.predict_map(X[5], 64).labels == 2
    assert classifier.classifier_.n_features_in_ == 8


def test_a_search_over_rotations_runs_the_users_steps_once():
    calls = []
    before = FunctionTransformer(lambda images: calls.append("before") or images)
    beside = FunctionTransformer(lambda images: calls.append("beside") or quantiles(images))
    features = make_pipeline(before, make_union(CurveletPOFeatures(3), beside))
    retriever = TextureRetriever(features, search_rotations=True).fit(X, Y)
    calls.clear()
    assert retriever.score(X, Y) == 1
    assert calls == ["before", "beside"]


@pytest.mark.parametrize("kind", [TextureClassifier, TextureRetriever])
@pytest.mark.parametrize("wrap", [lambda step: step, make_pipeline], ids=["bare", "piped"])
def test_frozen_features_stay_as_they_are(kind, wrap):
    fitted = KDEFeatures(3).fit(X[:2])
    state = dict(vars(fitted))
    assert kind(wrap(FrozenEstimator(fitted)), n_jobs=2).fit(X, Y).score(X, Y) == 1
    assert all(value is state[name] for name, value in vars(fitted).items())


def test_frozen_densities_keep_their_metric_and_their_shifts():
    features = make_pipeline(FrozenEstimator(KDEFeatures(3).fit(X)))
    frozen = TextureRetriever(features, search_rotations=True).fit(X)
    assert frozen.metric_ == "symmetric_kl"
    plain = TextureRetriever(KDEFeatures(3), search_rotations=True).fit(X)
    np.testing.assert_array_equal(frozen.kneighbors(X.mT, 3), plain.kneighbors(X.mT, 3))


@pytest.mark.parametrize("kind", [TextureClassifier, TextureRetriever])
def test_setting_a_nested_parameter_to_its_default_changes_nothing(kind):
    large = make_textures(3, 2, 128)[0]
    plain, named = kind().fit(large, Y), kind().set_params(features__order=4).fit(large, Y)
    np.testing.assert_array_equal(output(named, large), output(plain, large))


@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_any_transformer_chooses_its_scales_from_the_median_image(transformer):
    images = [np.tile(X[0], (4, 4)), *make_textures(2, 1, 128)[0], X[1]]
    labels = [0, 1, 0, 1]
    table = transformer.set_params(n_scales="auto").fit_transform(images, labels)
    expected = 5 if isinstance(transformer, CurveletPOFeatures | KDEFeatures) else 4
    assert (transformer.n_scales, transformer.n_scales_) == ("auto", expected)
    fixed = clone(transformer).set_params(n_scales=expected)
    np.testing.assert_array_equal(table, fixed.fit_transform(images, labels))


@pytest.mark.parametrize(
    ("features", "outer"),
    [
        (bank(spacing=2), {"spacing": 3}),
        (make_union(bank(), bank(resolution=2)), {"resolution": 1}),
        (FrozenEstimator(bank().fit(X)), {"keep_contrast": True}),
    ],
)
def test_conflicting_inner_and_outer_parameters_are_refused(features, outer):
    [name] = outer
    with pytest.raises(
        ValueError, match=f"TextureClassifier has {name}=.*RieszFilterbank.*{name}="
    ):
        TextureClassifier(features, **outer).fit(X, Y)


def test_equal_inner_and_outer_parameters_are_no_conflict():
    assert TextureClassifier(bank(spacing=(2, 2)), spacing=2.0).fit(X, Y).features_.resolution_ == 2


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (TextureClassifier(bank()), "features__order"),
        (TextureClassifier(make_pipeline(bank())), "features__rieszfilterbank__order"),
        (TextureClassifier(classifier=KernelRidgeClassifier(2)), "classifier__alpha"),
        (TextureRetriever(bank()), "features__order"),
    ],
)
def test_a_nested_parameter_changed_after_fit_is_refused_until_it_is_set_back(model, name):
    expected = model.fit(X, Y).predict(X)
    with pytest.raises(ValueError, match=r"(order|alpha)=2, which is now 6. Fit it again"):
        model.set_params(**{name: 6}).predict(X)
    np.testing.assert_array_equal(model.set_params(**{name: 2}).predict(X), expected)


def test_a_parameter_edited_in_place_is_noticed_and_nested_threads_are_free():
    spacing = [1, 1]
    model = TextureClassifier(bank(), spacing=spacing).fit(X, Y)
    assert model.set_params(features__n_jobs=2).score(X, Y) == 1
    spacing[0] = 3
    with pytest.raises(ValueError, match="fitted with spacing"):
        model.predict(X)


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_a_failed_fit_leaves_the_estimator_as_it_was(estimator):
    faulty = [Scan(X[0], spacing=2), Scan("absent.png", spacing=2)]
    fit = getattr(estimator, "fit_transform", estimator.fit)
    for _ in "unfitted", "fitted":
        state = dict(vars(estimator))
        with pytest.raises(FileNotFoundError):
            fit(faulty, [7, 8])
        assert vars(estimator).keys() == state.keys()
        assert all(value is state[name] for name, value in vars(estimator).items())
        estimator.fit([Scan(x, spacing=1) for x in X], Y)


@pytest.mark.parametrize(
    "estimator", [KernelRidgeClassifier(), SymmetricKLDistances()], ids=name_of
)
def test_a_failed_fit_to_a_table_leaves_the_estimator_as_it_was(estimator):
    estimator.fit(np.eye(2), [0, 1])
    with pytest.raises(ValueError, match=r"Negative|1 class"):
        estimator.fit(-np.eye(3), [0, 0, 0])
    assert estimator.n_features_in_ == 2


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a", "b", "b", np.nan, np.nan],
        ["a", "a", "b", "b", None, "b"],
        [0, 0, 1, 1, np.nan, 1],
        [0, 0, 1, 1, np.ma.masked, 1],
        np.ma.masked_equal([0, 0, 1, 1, 9, 1], 9),
        pd.Series(["a", "a", "b", "b", None, "b"], dtype="string"),
        pd.Series([0, 0, 1, 1, None, 1], dtype="Int64"),
        pd.Series(["a", "a", "b", "b", None, "b"], dtype="category"),
    ],
)
@pytest.mark.parametrize(
    "estimator",
    [TextureClassifier(), TextureRetriever(RieszCovariance(2, 2)), SteeredSignatureLearner()],
    ids=name_of,
)
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_a_missing_label_is_named(estimator, labels):
    with pytest.raises(ValueError, match="Sample 4 has no label"):
        estimator.fit(X, labels)


def test_a_step_before_ours_may_take_a_table():
    table = pd.DataFrame({"image": list(X), "gain": range(1, 7)}, index=list("uvwxyz"))
    read = FunctionTransformer(lambda rows: rows["image"] * rows["gain"])
    classifier = TextureClassifier(make_pipeline(read, bank())).fit(table, Y, [1, 0, 1, 1, 1, 2])
    assert classifier.score(table, Y) == 1
