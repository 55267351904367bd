import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.spatial import Delaunay

from skriesz import Scan, TextureClassifier, TextureRetriever, with_regions
from skriesz._input.cleaning import cleaned, cleaning_settings
from skriesz._input.fill import convex_hull
from skriesz._input.samples import Reading, load_sample
from skriesz.datasets import make_textures


def as_bytes(textures):
    return np.clip(130 + 25 * textures, 1, 254).round().astype(np.uint8)


TRAIN, LABELS = make_textures(6, 3, 96, noise=0.2)
TEST, TRUTH = make_textures(6, 4, 96, rotate=True, noise=0.2, random_state=1)
TRAIN, TEST = as_bytes(TRAIN), as_bytes(TEST)


def clean(image, spatial_dims=2):
    return cleaned(load_sample(image, 0, Reading(spatial_dims)), cleaning_settings())


def turned(image, angle, **options):
    return np.array(Image.fromarray(image).rotate(angle, Image.Resampling.BICUBIC, **options))


def as_jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=90)
    return np.array(Image.open(file))


def with_hot_pixels(image):
    image = image.astype("u2")
    image[[5, 40, 41, 95], [70, 9, 9, 0]] = 4095, 65535, 3000, 1500
    return image


CHANGES = {
    "turned": lambda x: turned(x, 5),
    "turned far": lambda x: turned(x, 45),
    "expanded on white": lambda x: turned(x, 30, expand=True, fillcolor=255),
    "turned with blending": lambda x: ndimage.rotate(x, 20, order=1, mode="grid-constant"),
    "border": lambda x: np.pad(x, 8),
    "one side": lambda x: np.pad(x, [(0, 0), (0, 30)], constant_values=255),
    "grey letterbox": lambda x: np.pad(x, [(20, 20), (0, 0)], constant_values=114),
    "green border": lambda x: np.dstack([np.pad(x, 6, constant_values=c) for c in (0, 200, 0)]),
    "two borders": lambda x: np.pad(np.pad(x, 4, constant_values=255), 10),
    "round field": lambda x: x * (np.hypot(*np.indices(x.shape) - 47.5) < 47),
    "turned JPEG": lambda x: as_jpeg(turned(x, 10)),
    "letterbox JPEG": lambda x: as_jpeg(np.pad(x, [(21, 21), (0, 0)])),
    "grey letterbox JPEG": lambda x: as_jpeg(np.pad(x, [(21, 21), (0, 0)], constant_values=114)),
    "no-data corners": lambda x: turned(x.astype("f4"), 15, fillcolor=-9999),
    "hot pixels": with_hot_pixels,
    "hot pixels in a border": lambda x: with_hot_pixels(np.pad(x, 8)),
}


@pytest.fixture(scope="module")
def classifier():
    return TextureClassifier().fit(TRAIN, LABELS)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_what_is_not_texture_does_not_decide_the_label(classifier, change):
    changed = np.array([change(image) for image in TEST])
    probabilities = classifier.predict_proba(changed)
    assert probabilities[np.arange(len(TRUTH)), TRUTH].min() > 0.5
    np.testing.assert_allclose(classifier.predict_proba(list(changed)), probabilities, atol=1e-4)
    whole = classifier.predict_map(changed[0], changed.shape[1:3]).probabilities
    np.testing.assert_allclose(whole[0, 0], probabilities[0], atol=1e-4)
    assert TextureRetriever().fit(TRAIN, LABELS).score(changed, TRUTH) >= 0.95


def test_a_border_in_training_is_not_learned(classifier):
    framed = [np.pad(x, 8 * (label == 0)) for x, label in zip(TRAIN, LABELS, strict=True)]
    found = TextureClassifier().fit(framed, LABELS).predict_proba(TEST)
    np.testing.assert_allclose(found, classifier.predict_proba(TEST), atol=1e-3)


def test_a_border_is_cut_off_exactly_in_images_and_volumes():
    volume = np.random.default_rng(0).normal(40, 10, (20, 24, 28))
    np.testing.assert_array_equal(clean(np.pad(TEST[0], (3, 90))).pixels[..., 0], TEST[0])
    padded = np.pad(volume, [(0, 0), (5, 5), (2, 9)], constant_values=-2000)
    np.testing.assert_array_equal(clean(padded, 3).pixels[..., 0], volume)
    cylinder = np.broadcast_to(np.hypot(*np.ogrid[-11.5:12, -13.5:14]) < 14, volume.shape)
    np.testing.assert_array_equal(clean(np.where(cylinder, volume, -2000), 3).inside, cylinder)


def test_a_sample_with_a_region_is_taken_as_given(classifier):
    framed, everywhere = np.pad(TEST[0], 8), np.ones((112, 112), bool)
    expected = classifier.classifier_.decision_function(classifier.features_.transform([framed]))
    for given_as in Scan(framed, everywhere), with_regions([framed], [everywhere])[0]:
        np.testing.assert_allclose(classifier.decision_function([given_as]), expected, atol=1e-4)


def field(seed, sigma):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(96, 96)), sigma)
    return values / values.std()


def spots(seed, count, sigma):
    image = np.zeros((96, 96))
    image[*np.random.default_rng(seed).integers(0, 96, (2, count))] = 400 * (1 + 4 * sigma**2)
    return ndimage.gaussian_filter(image, sigma).round()


NATURAL = {
    "binary": lambda seed: field(seed, 1 + seed % 6) > seed % 3 - 1,
    "saturated": lambda seed: np.clip(field(seed, 1 + seed % 8), None, seed % 3 / 2),
    "dark field": lambda seed: spots(seed, 1 + 3 * seed, seed % 3),
    "noisy dark field": lambda seed: spots(seed, 1 + seed, 1) + field(seed, 0) * 3,
    "specks": lambda seed: spots(seed, 15 + seed, 0) + field(seed, 0),
    "vignette": lambda seed: as_bytes(
        field(seed, 1) / 9 - np.hypot(*np.ogrid[-1:1:96j, -1:1:96j]) ** 2 * 2
    ),
    "stripes": lambda seed: (np.indices((96, 96))[0] + seed) % (8 + seed) < 4 + seed // 2,
    "checks": lambda seed: ((np.indices((96, 96)) + seed) // (4 + seed)).sum(axis=0) % 2,
}


@pytest.mark.parametrize("draw", NATURAL.values(), ids=NATURAL)
def test_binary_saturated_and_dark_field_textures_are_left_alone(draw):
    for image in map(draw, range(40)):
        sample = clean(image)
        assert sample.inside is None
        np.testing.assert_array_equal(sample.pixels[..., 0], image)


def test_a_binary_texture_loses_its_border_too():
    image = field(0, 1.5) > 0
    np.testing.assert_array_equal(clean(np.pad(image, 12)).pixels[..., 0], image)


@given(st.integers(0, 999), st.sampled_from([(13, 17), (7, 8, 9)]))
def test_the_hull_holds_the_pixels_of_a_triangulation(seed, shape):
    mask = np.random.default_rng(seed).random(shape) < 0.08
    points = np.argwhere(np.ones(shape))
    expected = Delaunay(np.argwhere(mask)).find_simplex(points, tol=1e-7) >= 0
    np.testing.assert_array_equal(convex_hull(mask).ravel(), expected)
