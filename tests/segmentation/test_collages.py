"""Training images that show one class each."""

import numpy as np
import pytest
from scipy import ndimage

from skriesz import Scan, TextureSegmenter

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
# A grain's size, and the texture's brightness and contrast.
TEXTURES = (0.8, 90, 12), (1.2, 150, 25), (2.0, 120, 6)


def textures(seed, shape):
    random, found = np.random.default_rng(seed), []
    for sigma, mean, deviation in TEXTURES:
        noise = ndimage.gaussian_filter(random.normal(size=shape), sigma)
        found.append(np.clip(mean + deviation * noise / noise.std(), 0, 255).astype(np.uint8))
    return found


def in_colour(image):
    return np.stack([image, image // 2 + 30, 255 - image], axis=-1)


def constant_labels(images, n_axes=2):
    shapes = [np.shape(getattr(image, "image", image))[:n_axes] for image in images]
    return [np.full(shape, 2 * k + 1) for k, shape in enumerate(shapes)]


def accuracy(segmenter, shaped=lambda image: image, shape=(96, 80)):
    parts = textures(9, shape)
    [found] = segmenter.predict([shaped(np.hstack(parts))])
    return np.mean(found == np.hstack(constant_labels(parts, len(shape))))


def masked(image):
    is_outside = np.hypot(*np.indices(image.shape) - 60) > 55
    return np.ma.masked_array(np.where(is_outside, np.nan, image), is_outside)


FORMS = {
    "plain": lambda X: X,
    "other sizes": lambda X: [X[0], X[1][:50, :70], X[2][:100]],
    "other types": lambda X: [X[0], X[1].astype("u2") * 257, X[2] / 255],
    "masked": lambda X: list(map(masked, X)),
}


@pytest.mark.parametrize("form", FORMS)
def test_swatches_teach_an_image_of_several_classes(form):
    swatches = FORMS[form](textures(0, (120, 130)))
    assert accuracy(TextureSegmenter().fit(swatches, constant_labels(swatches))) > 0.95


@pytest.mark.parametrize("keep_contrast", [False, True])
def test_new_swatches_keep_their_class(keep_contrast):
    swatches = textures(0, (120, 130))
    labels = constant_labels(swatches)
    segmenter = TextureSegmenter(keep_contrast=keep_contrast).fit(swatches, labels)
    assert segmenter.score(textures(1, (120, 130)), labels) > 0.95


def test_swatches_in_colour_teach_colour_and_grey():
    swatches = list(map(in_colour, textures(0, (100, 100))))
    segmenter = TextureSegmenter().fit(swatches, constant_labels(swatches))
    assert segmenter.color_ == "joint"
    assert accuracy(segmenter, in_colour) > 0.95
    assert accuracy(segmenter, lambda image: in_colour(image) @ [0.299, 0.587, 0.114]) > 0.9


def test_swatches_of_other_spacings_are_brought_to_one():
    first, second, third = textures(0, (100, 100))
    finer = ndimage.zoom(first.astype(float), 1.5, mode="reflect", grid_mode=True)
    swatches = [Scan(finer, spacing=0.2), Scan(second, spacing=0.3), Scan(third, spacing=0.3)]
    segmenter = TextureSegmenter(resolution=0.3).fit(swatches, constant_labels(swatches))
    assert accuracy(segmenter, lambda image: Scan(image, spacing=0.3)) > 0.95


def test_volumes_of_one_class_each():
    swatches = textures(0, (24, 24, 24))
    segmenter = TextureSegmenter(spatial_dims=3).fit(swatches, constant_labels(swatches, 3))
    assert accuracy(segmenter, shape=(24, 32, 24)) > 0.9


def test_many_swatches_at_any_exposure():
    gains = np.random.default_rng(0).uniform(0.6, 1.4, 30)
    swatches = [image for seed in range(10) for image in textures(seed + 10, (64, 64))]
    labels = constant_labels(swatches[:3]) * 10
    segmenter = TextureSegmenter().fit(list(gains[:, None, None] * swatches), labels)
    assert accuracy(segmenter) > 0.9
