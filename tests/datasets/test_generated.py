import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import pdist
from scipy.special import eval_chebyt, eval_legendre

from skriesz.datasets import make_textures
from skriesz.datasets._generated import _WAVELENGTHS, _wave_vectors

both_dimensions = pytest.mark.parametrize("spatial_dims", [2, 3])


def power_spectra(images):
    """Windowed power, with each frequency's radius and direction."""
    size = images.shape[-1]
    window = np.outer(np.hanning(size), np.hanning(size))
    frequencies = 2 * np.pi * np.fft.fftfreq(size)
    plane = frequencies[:, None] + 1j * frequencies
    return np.abs(np.fft.fft2(images * window)) ** 2, np.abs(plane), np.angle(plane)


def test_shapes_labels_and_contrast():
    images, labels = make_textures(3, 2, (90, 120))
    assert images.shape == (6, 90, 120)
    assert labels.tolist() == [0, 0, 1, 1, 2, 2]
    assert_allclose([images.mean(), images.std()], [0, 1], atol=0.05)
    assert make_textures(1, 2, (4, 5, 6), spatial_dims=3)[0].shape == (2, 4, 5, 6)


@both_dimensions
def test_quarter_turn_is_rot90(spatial_dims):
    upright, _ = make_textures(3, 2, 12, spatial_dims=spatial_dims)
    turned, _ = make_textures(3, 2, 12, spatial_dims=spatial_dims, rotate=90)
    assert_allclose(turned, np.rot90(upright, axes=(1, 2)), atol=1e-12)


def test_any_angle_agrees_with_interpolation():
    upright, turned = (make_textures(2, 1, 81, spacing=0.25, rotate=a)[0] for a in (False, 25))
    interpolated = ndimage.rotate(upright, 25, axes=(1, 2), reshape=False)
    assert_allclose(turned[:, 20:-20, 20:-20], interpolated[:, 20:-20, 20:-20], atol=2e-3)


@pytest.mark.parametrize("angles", [[0, 30], [0, 30, 0, 30]])
def test_an_angle_for_each_sample(angles):
    images, _ = make_textures(2, 2, 8, rotate=angles)
    assert_array_equal(images[::2], make_textures(2, 2, 8)[0][::2])
    assert_array_equal(images[1::2], make_textures(2, 2, 8, rotate=30)[0][1::2])


@both_dimensions
def test_samples_do_not_depend_on_grid_or_count(spatial_dims):
    options = {"spatial_dims": spatial_dims, "rotate": True, "random_state": 3}
    fine, _ = make_textures(3, 3, 13, **options)
    spacing = (1,) * (spatial_dims - 1) + (2,)
    coarse, _ = make_textures(2, 2, 7, spacing=spacing, **options)
    centre = (slice(3, -3),) * (spatial_dims - 1)
    assert_allclose(coarse, fine[[0, 1, 3, 4]][:, *centre, ::2], atol=1e-12)


@both_dimensions
def test_random_rotations_turn_the_same_samples_every_way(spatial_dims):
    upright, turned = (
        make_textures(1, 400, 3, spatial_dims=spatial_dims, rotate=rotate)[0]
        for rotate in (False, True)
    )
    centre = (1,) * spatial_dims
    assert_allclose(turned[:, *centre], upright[:, *centre], atol=1e-12)
    slopes = np.array([np.diff(turned, axis=1 + axis).std() for axis in range(spatial_dims)])
    assert slopes.max() < 1.2 * slopes.min()
    assert np.diff(upright, axis=1).std() > 4 * np.diff(upright, axis=2).std()


def test_noise_is_added_to_the_same_samples():
    noise = make_textures(noise=0.3)[0] - make_textures()[0]
    assert noise.std() == pytest.approx(0.3, rel=0.02)


def test_classes_survive_a_new_seed():
    first, second = (make_textures(25, 1, 128, random_state=seed)[0] for seed in (0, 1))
    assert np.abs(first - second).mean() > 0.5
    spectra = [np.sqrt(power_spectra(images)[0]).reshape(25, -1) for images in (first, second)]
    assert_array_equal(np.corrcoef(*spectra)[:25, 25:].argmax(axis=1), np.arange(25))


def test_classes_share_a_band_limited_spectrum_over_radius():
    power, radius, _ = power_spectra(make_textures(25, 6, 192)[0])
    power = power.reshape(25, 6, 192, 192).sum(axis=1)
    octaves = np.array([power[:, (r <= radius) & (radius < 2 * r)].sum(1) for r in (0.3, 0.6, 1.2)])
    assert_allclose(octaves / octaves.mean(axis=1, keepdims=True), 1, atol=0.2)
    assert power[:, radius > 0.75 * np.pi].sum() < 1e-4 * power.sum()


@both_dimensions
def test_no_rotation_maps_one_class_onto_another(spatial_dims):
    polynomial = eval_chebyt if spatial_dims == 2 else eval_legendre

    def invariants(label):
        """The strength of the angular harmonics of degree 2, 4 and 6 in two octaves."""
        waves = _wave_vectors(label, spatial_dims)
        directions = waves / np.linalg.norm(waves, axis=1, keepdims=True)
        bands = directions[:24], directions[24:48]
        return [polynomial(n, band @ band.T).mean() ** 0.5 for band in bands for n in (2, 4, 6)]

    radii = np.linalg.norm(_wave_vectors(24, spatial_dims), axis=1)
    assert_allclose(radii, 2 * np.pi / _WAVELENGTHS)
    assert pdist([invariants(label) for label in range(25)]).min() > 0.25


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_classes": 26}, "from 1 to 25"),
        ({"n_per_class": 0}, "n_per_class"),
        ({"size": (8, 8, 8)}, "spatial_dims=3"),
        ({"size": 7.5}, "size"),
        ({"size": 10**5}, "past the limit"),
        ({"n_per_class": 10**9}, "past the limit"),
        ({"rotate": [0, 30, 60]}, "one for each sample"),
        ({"rotate": "random"}, "rotate"),
        ({"spacing": 0}, "spacing"),
        ({"noise": -1}, "noise"),
        ({"spatial_dims": 4}, "spatial_dims"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_textures(**arguments)
