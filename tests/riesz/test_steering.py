import numpy as np
import pytest
import riesz_oracles as oracles
from hypothesis import given
from hypothesis import strategies as st

from skriesz import dominant_angle, riesz_transform, steering_matrix
from skriesz.riesz._harmonics import harmonic_basis
from skriesz.riesz._steering import Steering, steered_energies

orders, angles, seeds = st.integers(0, 20), st.floats(-10, 10), st.integers(0, 2**16)


@given(orders, angles)
def test_steering_matrix_is_that_of_the_appendix(order, theta):
    expected = oracles.steering_matrix(order, theta)
    np.testing.assert_allclose(steering_matrix(order, theta), expected, atol=1e-10)


@given(orders, angles)
def test_steering_is_orthogonal(order, theta):
    matrix = steering_matrix(order, theta)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(order + 1), atol=1e-12)


@given(orders, angles, angles)
def test_angles_add(order, a, b):
    first, second, both = steering_matrix(order, [a, b, a + b])
    np.testing.assert_allclose(first @ second, both, atol=1e-12)


@given(st.integers(0, 12), angles)
def test_rotation_mixes_only_harmonics_of_one_degree(order, theta):
    basis, degrees = harmonic_basis(order, 2)
    mixing = basis @ steering_matrix(order, theta) @ basis.T
    np.testing.assert_allclose(np.diag(mixing), np.cos(degrees * theta), atol=1e-10)
    np.testing.assert_allclose(mixing * (degrees != degrees[:, None]), 0, atol=1e-10)


@pytest.mark.parametrize("order", [*range(1, 11), 15])
def test_dominant_angle_reaches_the_maximum_that_root_finding_gives(order):
    random = np.random.default_rng(order)
    weights, coefficients = random.normal(size=order + 1), random.normal(size=(order + 1, 2000))
    theta = dominant_angle(weights, coefficients)
    reached = np.einsum("pn,np->p", weights @ steering_matrix(order, theta), coefficients)
    lowest, highest = oracles.response_extremes(weights, coefficients)
    assert np.mean(highest - reached <= 1e-3 * (highest - lowest)) >= 0.999
    assert theta.min() >= 0
    assert theta.max() < (2 * np.pi if order % 2 else np.pi)


def test_angles_are_counter_clockwise_as_displayed():
    rows, columns = np.indices((64, 64))
    # Upright stripes, turned by 45° so that their tops lean left.
    image = np.cos(2 * np.pi * 11 * (columns - rows) / 64)
    theta = dominant_angle([-1, 0, 0], riesz_transform(image, 2, 1)[0])
    np.testing.assert_allclose(theta[image > 0.5], np.pi / 4, atol=1e-4)


@pytest.mark.parametrize("gain", [1e-200, 1e200])
def test_dominant_angle_ignores_units(gain):
    weights, coefficients = np.arange(4.0), np.random.default_rng(0).normal(size=(4, 5, 7))
    expected = dominant_angle(weights, coefficients)
    np.testing.assert_allclose(
        dominant_angle(weights * gain, coefficients * gain), expected, atol=1e-5
    )


@pytest.mark.parametrize("order", [0, 1, 4])
def test_without_a_preference_the_angle_is_zero(order):
    assert dominant_angle(np.ones(order + 1), np.zeros((order + 1, 3))).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("weights", "coefficients", "message"),
    [
        (np.ones(3), np.ones((4, 5)), "one scale"),
        (np.ones(2), np.full((2, 5), np.nan), "NaN"),
        (np.ones(2), np.ones((2, 5), complex), "real"),
    ],
)
def test_dominant_angle_refuses_bad_input(weights, coefficients, message):
    with pytest.raises(ValueError, match=message):
        dominant_angle(weights, coefficients)


@given(st.integers(1, 10), seeds)
def test_the_finest_scales_angle_steers_every_scale(order, seed):
    random = np.random.default_rng(seed)
    responses = random.normal(size=(2, 3, order + 1, 1500)).astype(np.float32)
    weights, pooling = random.normal(size=(2, order + 1)), random.dirichlet(np.ones(1500) * 9)
    energies = steered_energies(responses, pooling.astype(np.float32)[None], weights, Steering())
    for image, signature in np.ndindex(2, 2):
        matrices = steering_matrix(order, dominant_angle(weights[signature], responses[image, 0]))
        expected = np.abs(np.einsum("pnk,jkp->jnp", matrices, responses[image])) @ pooling
        np.testing.assert_allclose(energies[image, signature], expected, atol=0.015)
