import numpy as np
import pytest
import riesz_oracles as oracles
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from skriesz import Scan, riesz_transform, steering_matrix
from skriesz._utils.fourier import half_spectra
from skriesz.datasets import make_textures
from skriesz.riesz._filters import Simoncelli, band
from skriesz.riesz._synthesis import synthesise

sides, seeds = st.integers(16, 41), st.integers(0, 2**16)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


@given(sides, sides, st.integers(0, 12), seeds)
def test_maps_equal_the_literal_formula(height, width, order, seed):
    image = noise(seed, height, width)
    expected = oracles.maps(image, order, [1, 2, 3])
    np.testing.assert_allclose(riesz_transform(image, order, 3), expected, atol=1e-11)


@given(st.tuples(*[st.integers(8, 15)] * 3), st.integers(0, 4), seeds)
def test_volumes_with_spacing_equal_the_literal_formula(shape, order, seed):
    volume = noise(seed, 2 * shape[0], 2 * shape[1], shape[2])
    maps = riesz_transform(volume, order, 2, spatial_dims=3, spacing=(1.5, 2, 3))
    expected = oracles.maps(volume, order, [1, 2], spacing=(0.5, 2 / 3, 1))
    np.testing.assert_allclose(maps, expected, atol=1e-11)


@given(sides, sides, st.integers(1, 20), seeds)
def test_components_keep_their_bands_energy(height, width, order, seed):
    image = noise(seed, height, width)
    energies = np.sum(riesz_transform(image, order, 3) ** 2, axis=(1, 2, 3))
    np.testing.assert_allclose(energies, np.sum(riesz_transform(image, 0, 3) ** 2, axis=(1, 2, 3)))


@given(st.integers(1, 10), st.floats(0, 360))
def test_steering_agrees_with_rotating_an_analytic_image(order, degrees):
    distance = np.hypot(*np.indices((129, 129)) - 64)

    def central_responses(turn):
        image = make_textures(4, 1, 129, rotate=turn)[0][3] * np.exp(-((distance / 16) ** 2))
        return riesz_transform(image, order, 2)[:, :, 64, 64]

    steered = central_responses(0.0) @ steering_matrix(order, np.deg2rad(degrees)).T
    np.testing.assert_allclose(steered, central_responses(-degrees), atol=2e-3)


@given(st.tuples(*[st.integers(1, 6)] * 2), st.tuples(*[st.integers(1, 8)] * 2), st.integers(0, 5))
def test_a_coarse_grid_holds_exact_samples(strides, grid, order):
    shape = tuple(np.multiply(strides, grid).tolist())
    spectra, filters = (
        half_spectra(noise(0, 2, *shape)),
        band(shape, (1, 1), Simoncelli(1), (order,), np.float64),
    )
    every = synthesise(spectra, filters, shape)[..., :: strides[0], :: strides[1]]
    np.testing.assert_allclose(synthesise(spectra, filters, grid), every, atol=1e-12)


@pytest.mark.parametrize("order", [0, 1, 4])
@pytest.mark.parametrize(
    ("boundary", "mode"), [("mirror", "symmetric"), ("nearest", "edge"), ("zero", "constant")]
)
def test_boundaries_continue_the_image(boundary, mode, order):
    image = noise(0, 45, 70) + 1
    expected = oracles.maps(np.pad(image, 300, mode), order, [1, 2])[..., 300:-300, 300:-300]
    error = np.abs(riesz_transform(image, order, 2, boundary) - expected).max()
    assert error < 0.01 * np.ptp(expected)


def test_log_profile_is_the_laplacian_of_gaussian_in_physical_units():
    image = noise(0, 40, 50)
    maps = riesz_transform(image, 0, 2, profile="log", sigma=4, spacing=2)
    for scale, sigma in enumerate([2, 4]):
        expected = ndimage.gaussian_laplace(image, sigma, mode="wrap", truncate=8)
        np.testing.assert_allclose(maps[scale, 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("given_type", "kept"), [("u1", "f4"), (">u2", "f4"), ("f4", "f4"), ("i8", "f8")]
)
def test_precision_follows_the_image(given_type, kept):
    image = np.random.default_rng(0).integers(0, 200, (20, 20))
    maps = riesz_transform(image.astype(given_type), 3, 2)
    assert maps.dtype == kept
    np.testing.assert_allclose(maps, oracles.maps(image, 3, [1, 2]), atol=1e-3)


def test_colour_masks_and_scans_are_read_as_in_the_estimators():
    image = noise(0, 20, 24)
    expected = riesz_transform(image, 2, 2, spacing=(1, 2))
    colour = Scan(np.dstack([image] * 3), spacing=(1, 2))
    np.testing.assert_allclose(riesz_transform(colour, 2, 2), expected, atol=1e-12)
    holed = np.ma.masked_invalid(np.where(image > 1, np.nan, image))
    filled = holed.filled(holed.mean())
    np.testing.assert_allclose(
        riesz_transform(holed, 2, 2), riesz_transform(filled, 2, 2), atol=1e-12
    )


def test_a_scale_too_coarse_names_the_largest_useful_one():
    with pytest.warns(UserWarning, match="largest useful n_scales is 3"):
        assert np.isfinite(riesz_transform(noise(0, 16, 40), 2, 9, "mirror")).all()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.ones((9, 9)), {"order": 21}, "order must be an integer from 0 to 20"),
        (np.ones((9, 9)), {"n_scales": 13}, "n_scales must be"),
        (np.ones((9, 9)), {"boundary": "wrap"}, "boundary must be one of"),
        (np.ones((9, 9)), {"sigma": 2}, 'profile="log"'),
        (np.ones((9, 9, 9)), {}, "spatial_dims=3"),
        (np.full((40, 40), np.nan), {}, "NaN"),
        (np.ones((9, 9), complex), {}, "Complex"),
        (np.broadcast_to(0.0, (30000, 30000)), {}, "limit of 536,870,912 pixels"),
        (np.broadcast_to(0.0, (20000, 20000)), {}, "limit of 16 GiB"),
    ],
)
def test_bad_input_is_refused(image, options, message):
    with pytest.raises(ValueError, match=message):
        riesz_transform(image, **options)


LOG = {"profile": "log", "sigma": 3, "boundary": "zero"}


@pytest.mark.parametrize(
    ("name", "phantom", "index", "level", "options"),
    [
        ("8_a_1", "checkerboard", (0, 0, 0), 1, {}),
        ("8_a_2", "checkerboard", (0, 0, 0), 2, {}),
        ("8_a_3", "checkerboard", (0, 0, 0), 3, {}),
        ("9_a", "impulse", (1, 0, 0), 1, LOG),
        ("9_b_1", "sphere", (0, 2, 0), 1, LOG),
        ("10_b_1", "pattern_1", (0, 2, 0), 1, {"boundary": "nearest"}),
    ],
)
def test_ibsi_reference_maps_match(data_folder, name, phantom, index, level, options):
    import nibabel

    volume = nibabel.load(data_folder / f"ibsi2/phantoms/{phantom}.nii.gz").get_fdata()
    expected = nibabel.load(data_folder / f"ibsi2/reference_maps/{name}-ValidCRM.nii").get_fdata()
    maps = riesz_transform(
        volume, sum(index), level, spatial_dims=3, spacing=2, frequency_grid="ibsi", **options
    )
    ours = maps[-1, oracles.indices(sum(index), 3).index(index)]
    assert np.abs(ours - expected).max() <= 0.01 * np.ptp(expected)
