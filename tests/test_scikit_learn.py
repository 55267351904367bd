"""The estimators as scikit-learn's own tools see them."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from estimators import all_estimators, name_of, output, transformers
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import estimator_checks

from skriesz import (
    KernelRidgeClassifier,
    RieszCovariance,
    RieszFilterbank,
    TextureClassifier,
    TextureRetriever,
)
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings(
    "ignore:n_scales=", "ignore::sklearn.exceptions.ConvergenceWarning"
)
X, Y = make_textures(3, 6, 32, rotate=True, noise=0.2)

ROWS = {"image_shape": (1, -1)}


@pytest.mark.parametrize(
    "estimator", [*all_estimators(**ROWS), KernelRidgeClassifier()], ids=name_of
)
def test_the_common_checks_pass(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) >= 45


@pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names", "ignore:X has feature names"
)
@pytest.mark.parametrize("transformer", transformers(**ROWS), ids=name_of)
@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_dataframe_column_names_consistency",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_the_feature_name_and_output_checks_pass(transformer, check):
    assert getattr(estimator_checks, check)(name_of(transformer), transformer) is None


@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_pandas_output_has_distinct_names_and_keeps_a_series_index(transformer):
    series = pd.Series(list(X), index=range(100, 100 + len(X)))
    table = transformer.set_output(transform="pandas").fit_transform(series, Y)
    assert table.columns.is_unique
    assert table.columns.tolist() == transformer.get_feature_names_out().tolist()
    assert table.index.equals(series.index)


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_clones_pickles_and_global_pandas_output_give_the_same_results(estimator):
    with pytest.raises(NotFittedError):
        output(estimator, X)
    expected = output(estimator.fit(X, Y), X[::-1])
    np.testing.assert_array_equal(output(pickle.loads(pickle.dumps(estimator)), X[::-1]), expected)
    with config_context(transform_output="pandas"):
        np.testing.assert_allclose(output(clone(estimator).fit(X, Y), X[::-1]), expected, atol=1e-5)


@pytest.mark.parametrize("transformer", transformers()[1:4], ids=name_of)
def test_grid_search_over_order_and_scales(transformer):
    model = Pipeline([("riesz", transformer), ("knn", KNeighborsClassifier(1))])
    search = GridSearchCV(
        model, {"riesz__order": [1, 4], "riesz__n_scales": [1, 2]}, cv=3, error_score="raise"
    )
    assert search.fit(X, Y).best_params_["riesz__order"] == 4
    assert search.best_score_ >= 0.9


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("scoring", [None, "accuracy", "f1_macro"])
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(RieszCovariance(), KNeighborsClassifier(1)),
        TextureClassifier(),
        TextureRetriever(),
    ],
    ids=name_of,
)
def test_masks_reach_the_test_folds(model, scoring, as_list):
    holed = np.ma.masked_invalid(np.pad(X, [(0, 0), (3, 5), (4, 2)], constant_values=np.nan))
    options = {"cv": 2, "scoring": scoring, "error_score": "raise"}
    scores = cross_validate(model, list(holed) if as_list else holed, Y, **options)["test_score"]
    np.testing.assert_array_equal(scores, cross_validate(model, X, Y, **options)["test_score"])


@pytest.mark.parametrize("column", ["file", ["file"]])
def test_a_tables_column_of_paths(column, tmp_path):
    from PIL import Image

    table = pd.DataFrame({"file": [str(tmp_path / f"{i}.tif") for i in range(3)], "age": [1, 2, 3]})
    for path, image in zip(table["file"], X, strict=False):
        Image.fromarray(image.astype("f4")).save(path)
    both = make_column_transformer((RieszFilterbank(), column), remainder="passthrough")
    expected = np.c_[RieszFilterbank().fit_transform(X[:3]), table["age"]]
    np.testing.assert_allclose(both.fit_transform(table), expected, atol=1e-6)
    assert len(both.get_feature_names_out()) == expected.shape[1]


@pytest.mark.parametrize("estimator", all_estimators()[1:-1], ids=name_of)
def test_input_parameters_have_one_name_and_default(estimator):
    def keywords(cls):
        return [(p.name, p.default) for p in inspect.signature(cls).parameters.values()][-10:]

    expected = keywords(RieszFilterbank)
    if not hasattr(estimator, "transform"):  # A transformer's columns do not depend on the data.
        expected[0] = "color", "auto"
    assert keywords(type(estimator)) == expected
