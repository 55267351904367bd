import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skriesz import (
    SymmetricKLDistances,
    mean_average_precision,
    pairwise_symmetric_kl,
    retrieval_precision_recall,
    symmetric_kl,
)


def literal_kl(p, q):
    p, q = np.maximum(p, 1e-12), np.maximum(q, 1e-12)
    return np.sum(p * np.log(p / q) + q * np.log(q / p), axis=-1)


def densities(n, size=20, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(size), n)


@given(arrays(float, (3, 37), elements=st.floats(0, 10) | st.just(0.0)))
def test_divergence_is_the_formula_even_with_empty_bins(table):
    expected = literal_kl(table[:, None], table)
    found = np.array([[symmetric_kl(p, q) for q in table] for p in table])
    assert_allclose(found, expected, rtol=1e-12, atol=1e-12)
    assert_array_equal(found, found.T)
    for matrix in found, pairwise_symmetric_kl(table), pairwise_symmetric_kl(table, table.copy()):
        assert_allclose(matrix, expected, atol=1e-9)
        assert matrix.min() >= 0


def test_blocks_join_into_a_symmetric_table_with_a_zero_diagonal():
    table = densities(1100, 3)
    distances = pairwise_symmetric_kl(table)
    assert_allclose(distances, literal_kl(table[:, None], table), atol=1e-12)
    assert_allclose(pairwise_symmetric_kl(table[:1030], table), distances[:1030], atol=1e-12)
    assert_array_equal(distances, distances.T)
    assert not distances.diagonal().any()


@pytest.mark.parametrize("p", [[1, 0, 3], np.float32([1, 0, 3]), np.array([3, 0, 1], ">f8")[::-1]])
def test_any_real_type_is_taken(p):
    assert symmetric_kl(p, [2, 1, 1]) == pytest.approx(literal_kl([1, 0, 3], [2, 1, 1]))


@pytest.mark.parametrize("value", [-1e-9, np.nan, np.inf])
@pytest.mark.parametrize("side", [0, 1])
def test_other_values_than_densities_are_refused(value, side):
    pair = densities(2, 50)
    pair[side, 13] = value
    with pytest.raises(ValueError, match=r"densities are expected.*StandardScaler"):
        symmetric_kl(*pair)
    with pytest.raises(ValueError, match=r"densities are expected.*StandardScaler"):
        pairwise_symmetric_kl(pair[:1], pair[1:])


def test_wrong_shapes_and_huge_results_are_refused():
    with pytest.raises(ValueError, match="one length"):
        symmetric_kl([1, 2], [1, 2, 3])
    with pytest.raises(ValueError, match="each row"):
        pairwise_symmetric_kl([1, 2])
    with pytest.raises(ValueError, match="limit"):
        pairwise_symmetric_kl(np.broadcast_to(0.5, (10**5, 2)))


def test_precomputed_route_predicts_as_the_callable_does():
    train, test, labels = densities(40), densities(30, seed=1), np.arange(40) % 4
    fast = make_pipeline(SymmetricKLDistances(), KNeighborsClassifier(metric="precomputed"))
    slow = KNeighborsClassifier(metric=symmetric_kl)
    assert_array_equal(*(model.fit(train, labels).predict_proba(test) for model in (fast, slow)))


@parametrize_with_checks([SymmetricKLDistances()])
def test_pipeline_step_passes_the_common_checks(estimator, check):
    check(estimator)


def test_precision_and_recall_of_a_worked_example():
    arguments = [[0, 2, 1], [0, 1, 2]], ["a", "b"], ["a", "a", "b"]
    precision, recall = retrieval_precision_recall(*arguments)
    assert_allclose(precision, [1 / 2, 1 / 4, 1 / 2])
    assert_allclose(recall, [1 / 4, 1 / 4, 1])
    assert mean_average_precision([[0], [0]], *arguments[1:]) == pytest.approx(1 / 4)


@given(st.integers(0, 100), st.booleans())
def test_mean_average_precision_is_scikit_learns(seed, leave_one_out):
    distances, labels = np.random.default_rng(seed).random((12, 12)), np.arange(12) % 5
    kept = ~np.eye(12, dtype=bool) | (not leave_one_out)
    expected = [
        average_precision_score(labels[others] == label, -row[others])
        for row, label, others in zip(distances, labels, kept, strict=True)
    ]
    found = mean_average_precision(distances.argsort(), labels, labels, leave_one_out=leave_one_out)
    assert found == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0.1, 0.2]], [0], [0, 1]), "second result"),
        (([[0, 1]], [0, 1], [0, 1]), "one label for each query"),
        (([[0, 2]], [0], [0, 1]), "outside"),
        (([[0, 1]], [2], [0, 1]), "no relevant image"),
    ],
)
def test_bad_rankings_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mean_average_precision(*arguments)
