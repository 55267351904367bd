import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from skriesz import Scan, local_orientation
from skriesz.datasets import make_textures
from skriesz.orientation import _tensor

NOISE = np.random.default_rng(0).normal(size=(150, 170))
DEGREES = st.floats(0, 180)


def stripes(degrees, wavelength=8, shape=(60, 70), spacing=(1, 1)):
    """They run at this angle, counter-clockwise from the x axis as displayed."""
    down, right = np.indices(shape) * np.reshape(spacing, (2, 1, 1))
    across = down * np.cos(np.radians(degrees)) + right * np.sin(np.radians(degrees))
    return np.cos(2 * np.pi * across / wavelength + 1)


def waves(directions, shape, spacing=(1, 1, 1)):
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    return np.cos(places @ np.transpose(directions)).sum(axis=-1)


def degrees_off(angle, degrees):
    return np.abs((np.degrees(angle) - degrees + 90) % 180 - 90)


def as_vectors(result):
    """Unlike an angle, these are continuous, even where the coherence vanishes."""
    return np.ma.filled(result.coherence * np.exp(2j * result.angle), 0)


@given(DEGREES, st.floats(3, 40), st.sampled_from([(1, 1), (1, 0.4), (0.25, 1)]))
def test_stripes_have_their_angle_at_every_pixel(degrees, wavelength, spacing):
    image = stripes(degrees, wavelength, spacing=spacing)
    angle, coherence = local_orientation(image, spacing=spacing)
    assert degrees_off(angle, degrees).max() < 1
    assert 0 <= angle.min() <= angle.max() < np.pi
    assert 0.99 < coherence.min() <= coherence.max() <= 1


def test_angles_count_from_the_x_axis_and_turn_as_the_generators_do():
    rising = np.eye(40)[::-1]
    assert degrees_off(local_orientation(rising).angle[20, 20], 45) < 1e-3
    assert_allclose(abs(local_orientation(rising).direction[20, 20] @ [-1, 1]), 2**0.5, 1e-5)
    upright, turned = map(local_orientation, make_textures(1, 2, 128, rotate=[0, 30])[0])
    assert degrees_off(turned.angle[64, 64] - upright.angle[64, 64], 30) < 1


@given(st.integers(0, 1000), st.sampled_from([(1, 1, 1), (1, 0.5, 0.5), (0.6, 0.6, 1)]))
def test_a_volume_has_the_direction_of_its_fibres(seed, spacing):
    along, *across = Rotation.random(random_state=seed).as_matrix()
    volume = waves(across, (20, 24, 22), spacing)
    found = local_orientation(volume, spatial_dims=3, spacing=spacing)
    assert np.abs(found.direction @ along).min() > np.cos(np.radians(1))
    assert found.coherence.min() > 0.9
    assert 0 <= found.angle.min() <= found.angle.max() < np.pi


def test_elevation_is_positive_towards_later_slices():
    found = local_orientation(waves([[0.6, 0.8, 0], [0, 0, 1]], (20,) * 3), spatial_dims=3)
    assert degrees_off(found.angle, 90).max() < 1
    assert_allclose(np.sin(found.elevation), 0.8, atol=0.01)


def test_sheets_and_isotropic_volumes_are_not_fibres():
    noise = np.random.default_rng(0).normal(size=(40,) * 3)
    sheets = waves([[0.3, 0.5, 0.7]], noise.shape)
    for volume in noise, sheets, sheets + 0.1 * noise:
        assert local_orientation(volume, spatial_dims=3).coherence.mean() < 0.1


@pytest.mark.parametrize("blur", [0, 1, 2])
def test_isotropic_textures_have_little_coherence(blur):
    assert local_orientation(ndimage.gaussian_filter(NOISE, blur)).coherence.mean() < 0.2


def test_oblong_pixels_make_no_fibres():
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(450, 450)), 4)[::3]
    assert local_orientation(image, spacing=(3, 1)).coherence.mean() < 0.2
    assert local_orientation(image).coherence.mean() > 0.5


@pytest.mark.parametrize(("scale", "neighborhood"), [(1.5, 5), (3, 12)])
def test_it_is_the_gaussian_structure_tensor(scale, neighborhood):
    image = ndimage.gaussian_filter(NOISE, 1)
    y, x = (ndimage.gaussian_filter(image, scale, order) for order in ([1, 0], [0, 1]))
    yy, xy, xx = (ndimage.gaussian_filter(p, neighborhood) for p in (y * y, x * y, x * x))
    errors = as_vectors(local_orientation(image, scale, neighborhood=neighborhood))
    errors -= (yy - xx + 2j * xy) / (yy + xx)
    assert np.abs(errors[45:-45, 45:-45]).max() < 0.03


def test_the_scale_chooses_between_fine_and_coarse_fibres_in_physical_units():
    image = stripes(20, 4, (200, 200)) + stripes(110, 40, (200, 200))
    assert degrees_off(local_orientation(image).angle, 20).max() < 1
    assert degrees_off(local_orientation(image, 6).angle, 110).max() < 1
    assert_allclose(
        as_vectors(local_orientation(image, 1.5, spacing=0.25)),
        as_vectors(local_orientation(image, 6)),
        atol=1e-5,
    )


@given(st.integers(12, 60), st.integers(12, 60), st.floats(0.5, 5))
def test_turning_or_mirroring_the_image_does_so_to_the_result(height, width, scale):
    image = NOISE[:height, :width]
    plain, turned, mirrored = (
        as_vectors(local_orientation(x, scale, neighborhood=4 * scale))
        for x in (image, np.rot90(image), image[::-1])
    )
    assert_allclose(turned, -np.rot90(plain), atol=1e-4)
    assert_allclose(mirrored, plain[::-1].conj(), atol=1e-4)


@given(DEGREES, st.sampled_from([np.nan, -3e38, 0]), st.sampled_from([1, 3]))
def test_masked_pixels_and_the_masks_edge_have_no_effect(degrees, filling, scale):
    down, right = np.indices((60, 70))
    outside = (np.hypot(down - 30, right - 35) > 28) | (abs(down - right) < 3)
    image = np.ma.masked_array(np.where(outside, filling, 100 + stripes(degrees, 12)), outside)
    found = local_orientation(image, scale)
    assert degrees_off(found.angle, degrees).max() < 1
    assert found.coherence.min() > 0.99
    assert_array_equal(found.direction.mask[..., 1], outside)
    assert not found.coherence.data[outside].any()


def test_flat_areas_have_no_coherence():
    for shape in (20, 20), (9, 9, 9):
        found = local_orientation(np.full(shape, 0.1), spatial_dims=len(shape))
        assert not found.coherence.any()
        assert np.isfinite(found.direction).all()
    image = stripes(30, shape=(60, 160))
    image[:, 80:] = 0.3
    coherence = local_orientation(image).coherence
    assert coherence[:, :50].min() > 0.95
    assert coherence[:, 95:].max() < 0.01


@pytest.mark.parametrize(("gain", "offset"), [(1e-30, 0), (-1e30, 0), (1, 1e9)])
def test_gain_and_offset_do_not_matter(gain, offset):
    found, expected = local_orientation(gain * NOISE + offset), local_orientation(NOISE)
    assert_allclose(as_vectors(found), as_vectors(expected), atol=1e-5)


@pytest.mark.parametrize(("shape", "scale"), [((150, 170), 1), ((150, 170), 4), ((15, 34, 50), 1)])
def test_tiles_leave_no_seams(shape, scale, monkeypatch):
    image = np.ma.masked_greater(NOISE.reshape(shape), 3)
    image[..., :25] = np.ma.masked
    whole = local_orientation(image, scale, spatial_dims=len(shape))
    monkeypatch.setattr(_tensor, "_TILES", {2: (23, 4), 3: (11, 4)})
    tiled = local_orientation(image, scale, spatial_dims=len(shape), n_jobs=2)
    assert_allclose(as_vectors(tiled), as_vectors(whole), atol=1e-5)


def test_every_form_of_an_image_gives_the_same(tmp_path, capsys):
    grey = (128 + 30 * NOISE).clip(0, 255).astype(np.uint8)
    Image.fromarray(grey).convert("RGB").save(tmp_path / "image.png")
    np.save(tmp_path / "image.npy", grey)
    expected = as_vectors(local_orientation(grey))
    for found in (
        local_orientation(tmp_path / "image.png"),
        local_orientation(np.load(tmp_path / "image.npy", mmap_mode="r")),
        local_orientation(np.stack([grey] * 5), channel_axis=0),
        local_orientation(Scan(np.asfortranarray(grey), spacing=0.2), verbose=1),
    ):
        assert_allclose(as_vectors(found), expected, atol=1e-5)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (NOISE, {"scale": 0}, "scale must be a positive"),
        (NOISE, {"scale": 1, "spacing": 1e-3}, "half the image.*units of the spacing"),
        (NOISE, {"scale": 0.01}, "half a pixel"),
        (NOISE, {"scale": 4, "neighborhood": 2}, "at least the scale"),
        (NOISE[:2], {}, "nowhere 3 pixels wide"),
        (Scan(NOISE, np.eye(150, 170)), {}, "nowhere 3 pixels wide"),
        (np.where(NOISE > 3, np.nan, NOISE), {}, "The image contains NaN"),
        (1e200 * NOISE, {}, "change its units"),
        (NOISE.reshape(15, 34, 50), {}, "spatial_dims=3"),
    ],
)
def test_bad_input_is_refused(image, options, message):
    with pytest.raises(ValueError, match=message):
        local_orientation(image, **options)
