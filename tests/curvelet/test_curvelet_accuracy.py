import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from skriesz import CurveletPOFeatures, KDEFeatures, TextureRetriever
from skriesz.datasets import load_outex

both = pytest.mark.parametrize("kind", [CurveletPOFeatures, KDEFeatures])


@pytest.fixture(scope="module")
def outex(data_folder):
    data = load_outex(data_folder / "Outex_TC_00010")
    data.images = np.array([x if np.ndim(x) else Image.open(x).convert("L") for x in data.images])
    return data


@both
@pytest.mark.parametrize(("search", "target"), [(False, 0.96), (True, 0.98)])
def test_suite_split(outex, kind, search, target):
    retriever = TextureRetriever(kind(), search_rotations=search)
    retriever.fit(outex.images[outex.train], outex.target[outex.train])
    assert retriever.score(outex.images[outex.test], outex.target[outex.test]) >= target


@both
def test_a_disc_loses_little(outex, kind):
    retriever = TextureRetriever(kind()).fit(outex.images[outex.train], outex.target[outex.train])
    images, labels = outex.images[outex.test[::3]], outex.target[outex.test[::3]]
    outside = np.broadcast_to(np.hypot(*(np.indices((128, 128)) - 63.5)) > 56, images.shape)
    masked = retriever.score(np.ma.masked_array(images, outside), labels)
    assert masked >= retriever.score(images, labels) - 0.02


@both
@pytest.mark.parametrize(("search", "target"), [(False, 0.98), (True, 0.99)])
def test_twenty_random_training_images_a_class(outex, kind, search, target):
    # One ranking of all images holds the nearest neighbours of every split.
    retriever = TextureRetriever(kind(), search_rotations=search).fit(outex.images)
    step = 3 if search and kind is KDEFeatures else 1  # The slowest search.
    queries = np.arange(0, len(outex.images), step)
    ranking = retriever.kneighbors(outex.images[queries], 300, return_distance=False)
    rng, scores = np.random.default_rng(0), []
    for _ in range(100):
        train = np.zeros(len(outex.images), bool)
        for label in range(24):
            train[rng.choice(np.flatnonzero(outex.target == label), 20, replace=False)] = True
        nearest = ranking[np.arange(len(queries)), train[ranking].argmax(axis=1)]
        scores.append(np.mean((outex.target[nearest] == outex.target[queries])[~train[queries]]))
    assert np.mean(scores) >= target


@both
def test_irregular_halves_lose_little(outex, kind):
    retriever = TextureRetriever(kind()).fit(outex.images[outex.train], outex.target[outex.train])
    images, labels = outex.images[outex.test[::7]], outex.target[outex.test[::7]]
    fields = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=images.shape), (0, 10, 10)
    )
    halves = np.ma.masked_array(images, fields > np.median(fields, axis=(1, 2), keepdims=True))
    assert retriever.score(halves, labels) >= retriever.score(images, labels) - 0.04
