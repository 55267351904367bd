import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from skriesz import RieszCovariance, RieszFilterbank, Scan, TextureClassifier
from skriesz._input.samples import load_sample
from skriesz._windows.grid import Windows
from skriesz.datasets import make_textures
from skriesz.riesz._description import Description

TRAIN = make_textures(3, 6, noise=0.3)
PARTS = make_textures(3, 1, (200, 700), rotate=True, noise=0.3, random_state=1)[0]
TRUTH = np.broadcast_to(np.digitize(np.arange(700), [230, 470]), (200, 700))
MOSAIC = np.choose(TRUTH, PARTS)


@pytest.fixture(scope="module")
def classifier():
    return TextureClassifier().fit(*TRAIN)


def cut(image, window, stride):
    windows = sliding_window_view(image, window)[:: stride[0], :: stride[1]]
    return windows.reshape(-1, *window), windows.shape[:2]


@pytest.mark.parametrize(
    ("window", "stride"),
    [((64, 64), (16, 16)), ((63, 80), (50, 7)), ((70, 70), (90, 200)), ((200, 700), (1, 1))],
)
def test_the_map_matches_predict_on_the_same_windows(classifier, window, stride):
    labels, probabilities = classifier.predict_map(MOSAIC, window, stride)
    windows, shape = cut(MOSAIC, window, stride)
    expected = classifier.predict_proba(windows).reshape(*shape, 3)
    assert np.abs(probabilities - expected).mean() < 0.03
    assert np.mean(labels == expected.argmax(axis=-1)) >= 0.95


@pytest.mark.parametrize(
    "options", [{}, {"keep_contrast": True}, {"color": "channels"}, {"spacing": (1, 0.7)}]
)
def test_window_features_are_those_of_the_windows(options):
    image = np.moveaxis(make_textures(3, 1, (700, 600), rotate=True, noise=0.3)[0], 0, -1) * 40
    covariance = RieszCovariance(n_scales=2, **options).fit([image])
    windows = Windows(size=(300, 280), stride=(100, 70), counts=(5, 4), origin=(0, 20))
    expected = covariance.transform([image[box] for box in windows.boxes()])
    is_shared, features = covariance.shared_window_features(
        load_sample(image, 0, covariance.reading()), windows
    )
    assert is_shared.all()
    assert np.linalg.norm(features - expected) < 0.02 * np.linalg.norm(expected)


def with_patch(value):
    image = MOSAIC.copy()
    image[:100, :100] = value
    return image


@pytest.mark.parametrize(
    "image",
    [
        MOSAIC * 1e-16,
        MOSAIC * 1e30,
        with_patch(0.3),
        with_patch(-1e6),
        with_patch(-3.4e38),
        np.ma.masked_array(
            MOSAIC + 30 * TRUTH, np.isin(np.indices(MOSAIC.shape)[1] // 40, [5, 6, 11, 12])
        ),
    ],
    ids=[
        "tiny units",
        "huge units",
        "flat part",
        "no data",
        "lowest float",
        "regions of other levels",
    ],
)
def test_the_map_matches_predict_whatever_lies_outside_a_window(classifier, image):
    probabilities = classifier.predict_map(image, 64, 32).probabilities
    used = np.argwhere(~np.ma.getmaskarray(probabilities)[..., 0])
    windows = [image[i : i + 64, j : j + 64] for i, j in 32 * used]
    with warnings.catch_warnings(action="ignore"):
        difference = np.abs(probabilities[*used.T] - classifier.predict_proba(windows))
    assert difference.mean() < 0.02
    assert difference[0].max() < 0.02


def test_pixels_take_the_nearest_windows_label(classifier):
    texture_map = classifier.predict_map(MOSAIC, 64)
    assert texture_map.stride == (16, 16)
    assert np.mean(texture_map.to_pixels() == TRUTH) >= 0.95
    assert texture_map.to_pixels(texture_map.probabilities).shape == (200, 700, 3)


def test_other_features_cut_the_windows_out():
    classifier = TextureClassifier(RieszFilterbank(align="first")).fit(*TRAIN)
    expected = classifier.predict_proba(cut(MOSAIC, (64, 64), (50, 50))[0])
    probabilities = classifier.predict_map(MOSAIC, 64, 50).probabilities
    np.testing.assert_allclose(probabilities.reshape(-1, 3), expected, atol=1e-4)


def test_masked_pixels_have_no_effect_and_empty_windows_no_label(classifier):
    outside = TRUTH > 0
    holed = classifier.predict_map(np.ma.masked_invalid(np.where(outside, np.nan, MOSAIC)), 64, 32)
    kept = classifier.predict_map(Scan(MOSAIC, ~outside), 64, 32)
    np.testing.assert_array_equal(holed.probabilities.filled(0), kept.probabilities.filled(0))
    np.testing.assert_array_equal(holed.labels.mask[0], np.arange(20) * 32 >= 230)
    assert (holed.labels[:, :6] == 0).all()


def test_files_and_threads_give_the_same_map(classifier, tmp_path):
    Image.fromarray(MOSAIC.astype("f4")).save(tmp_path / "mosaic.tif")
    expected = classifier.predict_map(MOSAIC.astype("f4"), 48, 8).probabilities
    threaded = TextureClassifier(n_jobs=2).fit(*TRAIN).predict_map(tmp_path / "mosaic.tif", 48, 8)
    np.testing.assert_allclose(threaded.probabilities, expected, atol=1e-5)


@pytest.mark.parametrize("window", [1, 2, 5])
def test_tiny_windows_and_flat_images_give_finite_probabilities(classifier, window):
    for image in MOSAIC[:12, :12], np.ones((12, 12)):
        np.testing.assert_allclose(
            classifier.predict_map(image, window).probabilities.sum(-1), 1, rtol=1e-5
        )


@pytest.mark.parametrize(
    ("image", "window", "stride", "message"),
    [
        (MOSAIC, 201, None, "larger than the image"),
        (MOSAIC, 64, 0, "stride must be"),
        (MOSAIC, (1, 2, 3), None, "window must be"),
        (np.where(TRUTH == 2, np.nan, MOSAIC), 64, None, "NaN"),
    ],
)
def test_bad_input_is_refused(classifier, image, window, stride, message):
    with pytest.raises(ValueError, match=message):
        classifier.predict_map(image, window, stride)


def test_a_volumes_map_matches_predict_on_the_same_windows():
    train = make_textures(2, 4, 24, spatial_dims=3, noise=0.3)
    classifier = TextureClassifier(spatial_dims=3, max_zoom=1).fit(*train)
    parts = make_textures(2, 1, (30, 40, 140), spatial_dims=3, noise=0.3, random_state=1)[0]
    volume = np.where(np.arange(140) < 72, *parts)
    texture_map = classifier.predict_map(volume, 24, (6, 8, 8))
    windows = sliding_window_view(volume, (24,) * 3)[::6, ::8, ::8]
    expected = classifier.predict_proba(windows.reshape(-1, 24, 24, 24)).reshape(2, 3, 15, 2)
    assert np.abs(texture_map.probabilities - expected).mean() < 0.05
    assert np.mean(texture_map.to_pixels() == (np.arange(140) >= 72)) >= 0.9


class Doubled(RieszCovariance):
    def transform(self, X):
        return 2 * super().transform(X)

    def fit_transform(self, X, y=None):
        return self.fit(X, y).transform(X)


def test_a_subclass_that_changes_the_features_has_its_windows_cut_out():
    classifier = TextureClassifier(Doubled(2, 2), max_zoom=1).fit(*TRAIN)
    expected = classifier.predict_proba(cut(MOSAIC, (64, 64), (100, 100))[0])
    probabilities = classifier.predict_map(MOSAIC, 64, 100).probabilities
    np.testing.assert_allclose(probabilities.reshape(-1, 3), expected, atol=1e-4)


@pytest.mark.parametrize(
    "beside",
    [lambda x: 0 * x - 12, lambda x: x + 8, lambda x: 6 * x],
    ids=["black", "brighter", "stronger"],
)
def test_a_window_of_one_texture_is_right_whatever_lies_beside_it(classifier, beside):
    for texture in PARTS[:, :192, :192]:
        image = beside(texture)
        image[64:128, 64:128] = texture[64:128, 64:128]
        expected = classifier.predict_proba([texture[64:128, 64:128]])[0]
        found = classifier.predict_map(image, 64).probabilities[4, 4]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_pixels_far_coarser_than_the_resolution_take_no_more_tiles(monkeypatch):
    classifier, calls = TextureClassifier(spacing=1, max_zoom=1).fit(*TRAIN), []
    samplers = Description.samplers
    monkeypatch.setattr(Description, "samplers", lambda *a: calls.append(1) or samplers(*a))
    with pytest.warns(UserWarning, match="coarser"):
        classifier.predict_map(Scan(MOSAIC, spacing=1000), 64)
    assert len(calls) < 20


def test_a_map_warns_once_of_windows_too_small_for_the_scales(classifier):
    with pytest.warns(UserWarning, match="too coarse") as caught:
        classifier.predict_map(MOSAIC[:40, :40], 8)
    assert len(caught) == 1
