import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skriesz import curvelet_transform, inverse_curvelet_transform

pytestmark = pytest.mark.filterwarnings("ignore:n_scales=")
WEDGES = ["polar", "cartesian"]
sides = st.integers(1, 90)
tilings = st.tuples(st.integers(2, 6), st.sampled_from([8, 12, 16, 20, 32]))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def flat(coefficients):
    return np.concatenate([band.ravel() for scale in coefficients for band in scale])


@pytest.mark.parametrize("wedges", WEDGES)
@given(sides, sides, tilings)
def test_frame_is_tight(wedges, height, width, tiling):
    image = noise(height, width)
    coefficients = curvelet_transform(image, *tiling, wedges)
    assert_allclose(inverse_curvelet_transform(coefficients, wedges), image, rtol=0, atol=1e-10)
    assert_allclose(np.sum(abs(flat(coefficients)) ** 2), np.sum(image**2), rtol=1e-10)


@pytest.mark.parametrize("wedges", WEDGES)
@pytest.mark.parametrize("n_angles", [8, 12, 16, 20, 28, 64])
def test_no_wedge_of_a_larger_image_wraps_onto_itself(wedges, n_angles):
    image = noise(211, 254)
    coefficients = curvelet_transform(image, 4, n_angles, wedges)
    assert_allclose(inverse_curvelet_transform(coefficients, wedges), image, rtol=0, atol=1e-12)


@given(sides, sides, tilings, st.sampled_from(WEDGES))
def test_inverse_is_the_adjoint(height, width, tiling, wedges):
    image, rng = noise(height, width), np.random.default_rng(1)
    coefficients = curvelet_transform(image, *tiling, wedges)
    others = [
        [rng.normal(size=(*b.shape, 2)) @ [1, 1j * np.iscomplexobj(b)] for b in scale]
        for scale in coefficients
    ]
    back = inverse_curvelet_transform(others, wedges)
    assert_allclose(np.vdot(flat(others), flat(coefficients)).real, np.vdot(back, image), atol=1e-9)


@pytest.mark.parametrize("wedge", [0, 3, 5, 9, 14])
def test_wedge_samples_the_literally_filtered_image(wedge):
    image = noise(48, 61)
    band = curvelet_transform(image)[3][wedge]
    down, right = np.meshgrid(*map(np.fft.fftfreq, image.shape), indexing="ij")
    step = np.vectorize(lambda x: 0.0 if x < 0 else 1.0 if x > 1 else 3 * x**2 - 2 * x**3)
    radius = np.hypot(down, right)
    away = np.angle((right - 1j * down) * np.exp(-1j * np.pi * (wedge + 0.5) / 16)) * 16 / np.pi
    squares = step(8 * radius - 1) * (1 - step(4 * radius - 1)) * step(1 - abs(away))
    rows, columns = (
        np.exp(2j * np.pi * np.outer((np.arange(m) + 0.5) * n / m - 0.5, np.fft.fftfreq(n)))
        for m, n in zip(band.shape, image.shape, strict=True)
    )
    expected = rows @ (np.fft.fft2(image, norm="ortho") * np.sqrt(squares)) @ columns.T
    assert_allclose(abs(band), abs(expected) * np.sqrt(2 / band.size), atol=1e-10)


@pytest.mark.parametrize("wedges", WEDGES)
def test_layout_is_the_papers_and_decimated(wedges):
    coefficients = curvelet_transform(noise(128, 128), wedges=wedges)
    assert [len(scale) for scale in coefficients] == [1, 8, 16, 16, 1]
    assert max(band.size for scale in coefficients[:-1] for band in scale) < 128**2 / 8


def test_stack_equals_its_images_and_keeps_single_precision():
    images = noise(2, 3, 33, 40).astype(np.float32)
    stacked = curvelet_transform(images, 4)
    assert stacked[1][0].dtype == np.complex64
    alone = curvelet_transform(images[1, 2].astype(float), 4)
    assert_allclose(flat([[b[1, 2] for b in scale] for scale in stacked]), flat(alone), atol=1e-4)
    rebuilt = inverse_curvelet_transform(stacked)
    assert rebuilt.dtype == np.float32
    assert_allclose(rebuilt, images, atol=1e-5)


def test_inverse_leaves_coefficients_unchanged():
    coefficients = curvelet_transform(noise(40, 40))
    before = flat(coefficients)
    inverse_curvelet_transform(coefficients)
    assert np.array_equal(flat(coefficients), before)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.ones(9), {}, "height, width"),
        (np.ones((0, 9)), {}, "no pixels"),
        (np.ones((9, 9), complex), {}, "real"),
        (np.ones((9, 9, 3)), {}, "colour"),
        (np.full((9, 9), np.nan), {}, "NaN"),
        (np.ma.masked_equal(np.eye(9), 1), {}, "masks"),
        (np.broadcast_to(0.0, (10**6, 128, 128)), {}, "limit"),
        (np.ones((9, 9)), {"n_scales": 1}, "n_scales"),
        (np.ones((9, 9)), {"n_angles": 10}, "multiple of 4"),
        (np.ones((9, 9)), {"n_angles": 512}, "limit"),
        (np.ones((9, 9)), {"wedges": "round"}, "wedges"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        curvelet_transform(image, **options)


def test_inverse_refuses_other_wedges_and_missing_bands():
    coefficients = curvelet_transform(noise(128, 128), wedges="cartesian")
    with pytest.raises(ValueError, match="same wedges"):
        inverse_curvelet_transform(coefficients)
    del coefficients[2][0]
    with pytest.raises(ValueError, match="instead of removing"):
        inverse_curvelet_transform(coefficients, "cartesian")
