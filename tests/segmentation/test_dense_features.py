"""Pooling against its literal formula, and what the dense features must be blind to."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from segmentation_scenes import discs

from skriesz._utils.lattices import Lattice, centres, table_at
from skriesz.datasets import make_textures
from skriesz.riesz._dense import DenseFeatures, dense_settings


@st.composite
def lattices(draw):
    n_axes = draw(st.sampled_from([2, 3]))

    def each(values):
        return draw(st.tuples(*[values] * n_axes))

    random, grid = np.random.default_rng(draw(st.integers(0, 99))), each(st.integers(1, 9))
    values = random.normal(size=(*grid, draw(st.sampled_from([1, 3, 20])))).astype("f4")
    weights = random.uniform(0.1, 1, (*grid, 1)).astype("f4") if draw(st.booleans()) else None
    return Lattice(values, each(st.integers(1, 3)), each(st.sampled_from([0.7, 1.0])), weights)


@given(lattices(), st.floats(1.3, 9))
def test_pooling_is_the_weighted_mean_under_a_cut_gaussian(lattice, sigma):
    pooled = lattice.pooled(sigma)
    old, new = (
        centres(lattice.box, each.steps).reshape(-1, len(each.steps)) for each in (lattice, pooled)
    )
    offsets = (new[:, None] - old) * lattice.spacing / sigma
    weights = np.exp(-0.5 * np.sum(offsets**2, axis=-1)) * (np.abs(offsets) <= 2.5).all(axis=-1)
    weights *= 1 if lattice.weights is None else lattice.weights.ravel()
    expected = weights @ lattice.values.reshape(len(old), -1) / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(pooled.values.reshape(expected.shape), expected, atol=1e-5)


@given(lattices())
def test_both_ways_of_reading_a_lattice_are_linear_interpolation(lattice):
    ones = (1,) * len(lattice.steps)
    pixels = centres(lattice.box, ones).reshape(-1, len(ones))
    places = ((pixels + 0.5) / lattice.steps - 0.5).T
    channels = np.moveaxis(lattice.values, -1, 0)
    expected = np.transpose(
        [ndimage.map_coordinates(c, places, order=1, mode="nearest") for c in channels]
    )
    np.testing.assert_allclose(
        table_at([lattice, lattice], pixels), np.tile(expected, 2), atol=1e-5
    )
    np.testing.assert_allclose(
        lattice.over(lattice.box, ones).reshape(expected.shape), expected, atol=1e-5
    )


def test_a_pyramid_pools_by_the_widths_that_it_names():
    impulse = np.zeros((201, 201, 1), "f4")
    impulse[100, 100] = 1
    for level in Lattice(impulse, (1, 1), (1.0, 1.0)).pyramid([2, 6, 16]):
        offsets = centres(level.box, level.steps)[..., 0] - 100
        deviation = np.sqrt(np.average(offsets**2, weights=level.values[..., 0]))
        assert deviation == pytest.approx(level.sigma, rel=0.08)


def at_the_middle(image, spacing=1.0, inside=None):
    features = DenseFeatures(dense_settings(image.ndim), 1)
    found = features.compute(image[None].astype("f4"), (spacing,) * image.ndim, inside)
    table = table_at(found, (np.array([image.shape]) - 1) / 2)
    return table.reshape(len(features.poolings), len(features.wavelengths()))


@pytest.mark.parametrize(("size", "n_axes"), [(192, 2), (56, 3)])
@pytest.mark.parametrize("angle", [50, 77])
def test_turning_changes_the_features_far_less_than_another_texture(size, n_axes, angle):
    (first, other), (turned, _) = (
        map(at_the_middle, make_textures(2, 1, size, rotate=a, spatial_dims=n_axes)[0])
        for a in (20, angle)
    )
    assert np.linalg.norm((turned - first)[1:]) < 0.15 * np.linalg.norm((other - first)[1:])


def test_coherence_tells_one_direction_from_all():
    noise = np.random.default_rng(0).normal(size=(192, 192))
    parallel, isotropic = (
        at_the_middle(image)[-1, -4] for image in (noise[:1].repeat(192, 0), noise)
    )
    assert parallel > 4 * isotropic


def test_a_region_has_the_features_of_the_whole_whatever_lies_outside():
    image, other = make_textures(2, 1, 128)[0]
    inside = discs(image.shape, [(63.5, 63.5)], 40)
    found = at_the_middle(image, inside=inside)
    np.testing.assert_array_equal(found, at_the_middle(np.where(inside, image, 99), inside=inside))
    whole = at_the_middle(image)
    assert np.linalg.norm(found - whole) < 0.25 * np.linalg.norm(at_the_middle(other) - whole)
