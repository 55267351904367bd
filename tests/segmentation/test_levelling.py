import numpy as np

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
