import numpy as np
import pytest
from scipy import ndimage

from skriesz import TextureSegmenter
from skriesz.datasets import make_textures


def test_a_crop_of_one_texture_keeps_its_label_at_any_gain():
    textures = make_textures(3, 1, 128, noise=0.5)[0]
    parts = textures * np.reshape([4, 12, 30], (3, 1, 1)) + np.reshape([40, 190, 120], (3, 1, 1))
    truth = np.indices((128, 384))[1] // 128
    segmenter = TextureSegmenter().fit([np.hstack(parts)], [truth])
    for label, part in enumerate(parts):
        found, brighter = segmenter.predict([part, 3 * part + 7])
        assert np.mean(found == label) > 0.98
        assert np.mean(found == brighter) > 0.999


def test_a_crop_of_two_faint_textures_keeps_their_labels():
    textures = make_textures(4, 1, 128, noise=0.5)[0]
    gains, levels = np.reshape([[5, 12, 30, 20], [40, 60, 120, 200]], (2, 4, 1, 1))
    image, truth = np.hstack(textures * gains + levels), np.indices((128, 512))[1] // 128
    segmenter = TextureSegmenter().fit([image], [truth])
    assert segmenter.score([image[:, 64:192]], [truth[:, 64:192]]) > 0.9


def test_an_empty_tile_is_background_and_a_textured_one_is_not():
    textures = make_textures(3, 1, 128, noise=0.3)[0] * 25 + 110
    empty = np.random.default_rng(0).normal(240, 1, (128, 128))
    truth = np.indices((128, 384))[1] // 128
    segmenter = TextureSegmenter().fit([np.hstack([empty, *textures[:2]])], [truth])
    images = [empty, *textures[:2], np.hstack(textures[:2])]
    background, *others = (np.mean(labels == 0) for labels in segmenter.predict(images))
    assert background > 0.98
    assert max(others) < 0.02


ROWS, COLUMNS = np.indices((256, 256)) / 127.5 - 1
LIGHTS = {
    "even": np.ones((256, 256)),
    "ramp": 1 + 0.2 * COLUMNS,
    "slanted ramp": 1 + 0.15 * (ROWS - COLUMNS),
    "vignette": 1 - 0.15 * (ROWS**2 + COLUMNS**2),
}


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("tint", [None, [1.0, 0.8, 0.6]])
def test_textures_keep_their_labels_under_other_light(light, tint):
    truth = 2 * (ROWS > 0) + (COLUMNS > 0)
    image = 128 + 12 * np.choose(truth, make_textures(4, 1, 256)[0]) + 8 * truth
    images = [image, image * LIGHTS[light]]
    even, lit = images if tint is None else [np.multiply.outer(grey, tint) for grey in images]
    assert TextureSegmenter().fit([even], [truth]).score([lit], [truth]) > 0.96


@pytest.mark.parametrize("light", LIGHTS)
def test_phases_that_differ_only_in_brightness_are_not_taken_for_light(light):
    random = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(random.normal(size=(256, 256)), 10) > 0
    truths = np.array([blobs, COLUMNS > 0, np.hypot(ROWS, COLUMNS) < 0.7, blobs.T], int)
    images = 100 + 40 * truths + random.normal(0, 8, truths.shape)
    found = TextureSegmenter().fit(images[:1], truths[:1]).predict(images[1:] * LIGHTS[light])
    assert np.mean(found == truths[1:], axis=(1, 2)).min() > 0.96
