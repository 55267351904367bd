import numpy as np
import pytest
from coloured import GREEN, PINK, PURPLE, as_grey, painted, two_by_two
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline, make_union

from skriesz import RieszCovariance, RieszFilterbank, TextureClassifier
from skriesz.datasets import load_image_folder, make_textures

X, Y = two_by_two(3)
TEST, TRUTH = two_by_two(8, seed=1)


@pytest.fixture(scope="module")
def classifier():
    return TextureClassifier().fit(X, Y)


def test_colour_and_texture_both_count(classifier):
    assert classifier.color_ == "joint"
    assert classifier.score(TEST, TRUTH) == 1
    assert TextureClassifier(color="luminance").fit(X, Y).score(TEST, TRUTH) < 0.8


@pytest.mark.parametrize("change", [lambda x: x / 255, lambda x: x.astype("u2") * 257])
def test_the_type_matters_neither_in_training_nor_later(classifier, change):
    expected = classifier.predict_proba(TEST)
    np.testing.assert_allclose(classifier.predict_proba(change(TEST)), expected, atol=1e-3)
    refitted = TextureClassifier().fit(change(X), Y)
    np.testing.assert_allclose(refitted.predict_proba(TEST), expected, atol=5e-3)


@pytest.mark.parametrize("gains", [(1.1, 0.9, 1), (0.9, 1, 1.1), (1, 1.1, 0.9)])
def test_a_modest_change_of_white_balance_changes_no_label(classifier, gains):
    assert classifier.score(TEST * gains, TRUTH) == 1


def test_a_grey_image_is_classified_by_its_texture_in_any_form(classifier, tmp_path):
    grey = as_grey(TEST)
    probabilities = classifier.predict_proba(grey)
    np.testing.assert_array_equal(probabilities.argmax(axis=1) // 2, TRUTH // 2)
    assert probabilities.max(axis=1).mean() < 0.75  # It cannot know the colour.
    Image.fromarray(grey[2]).convert("RGB").save(tmp_path / "grey.png")
    forms = [grey[0] * 0.01 - 7, np.dstack([grey[1]] * 3), tmp_path / "grey.png", TEST[3]]
    expected = np.vstack([probabilities[:3], classifier.predict_proba(TEST[3:4])])
    np.testing.assert_allclose(classifier.predict_proba(forms), expected, atol=1e-3)


def test_a_trace_of_colour_leaves_an_image_grey(classifier):
    grey = np.stack([as_grey(TEST)] * 3, axis=-1).astype(float)
    noise = np.random.default_rng(0).normal(0, 0.03, grey.shape) * grey.std((1, 2), keepdims=True)
    found, expected = classifier.predict_proba(grey + noise), classifier.predict_proba(grey)
    np.testing.assert_allclose(found, expected, atol=0.1)


@pytest.mark.parametrize(
    "is_grey", [np.arange(12) // 4 == 0, np.arange(12) % 4 == 0, np.arange(12) < 8]
)
def test_grey_training_images_do_not_make_greyness_a_class(is_grey):
    textures, labels = make_textures(3, 4, 48, noise=0.3)
    images = painted(textures, np.tile(PINK, (12, 1)))
    images = [as_grey(x) if grey else x for x, grey in zip(images, is_grey, strict=True)]
    classifier = TextureClassifier().fit(images, labels)
    textures, truth = make_textures(3, 6, 48, rotate=True, noise=0.3, random_state=1)
    test = painted(textures, np.tile(PINK, (18, 1)))
    assert classifier.score(test, truth) == classifier.score(as_grey(test), truth) == 1


def test_colour_that_only_misleads_is_dropped():
    textures, labels = make_textures(5, 4, 48, noise=1)
    images = painted(textures, np.random.default_rng(0).uniform(10, 200, (20, 3)))
    assert TextureClassifier().fit(images, labels).color_ == "luminance"
    assert TextureClassifier(color="joint").fit(images, labels).color_ == "joint"


def test_grey_saved_as_colour_gives_the_grey_model():
    grey = as_grey(X)
    plain, stacked = (TextureClassifier().fit(x, Y // 2) for x in (grey, np.stack([grey] * 3, -1)))
    np.testing.assert_allclose(stacked.predict_proba(TEST), plain.predict_proba(TEST), atol=5e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"features": RieszCovariance(2, 2)},
        {
            "features": make_pipeline(
                make_union(RieszCovariance(2, 2), RieszFilterbank(2, 2)), PCA(10)
            )
        },
        {"classifier": LogisticRegression(max_iter=1000)},
    ],
    ids=["covariance", "composite", "logistic"],
)
def test_replaced_steps_get_colour_too(options):
    classifier = TextureClassifier(**options).fit(X, Y)
    assert classifier.score(TEST, TRUTH) >= 0.9
    assert np.mean(classifier.predict(as_grey(TEST)) // 2 == TRUTH // 2) >= 0.9
    assert classifier.score_samples(TEST).mean() > 0.2


def test_measured_intensities_tell_classes_apart_only_if_kept():
    def scans(seed):
        levels = np.repeat([40, 60], 8)
        return np.random.default_rng(seed).normal(levels, 15, (32, 32, 16)).T, levels

    assert TextureClassifier(color="joint", keep_contrast=True).fit(*scans(0)).score(*scans(1)) == 1
    blind = TextureClassifier().fit(*scans(0))
    np.testing.assert_allclose(*(blind.predict_proba(scans(1)[0] + k) for k in (0, 20)), atol=1e-3)


def test_a_map_in_colour_agrees_with_predict(classifier):
    large = two_by_two(1, seed=2, size=144)[0]
    mosaic = np.hstack(
        [*large, painted(large[:1, ..., 0] * 0.0, [GREEN])[0], np.dstack([as_grey(large[0])] * 3)]
    )
    probabilities = classifier.predict_map(mosaic, 48, 12).probabilities[:, ::12]
    windows = [mosaic[12 * i :, 144 * j :][:48, :48] for i, j in np.ndindex(9, 6)]
    expected = classifier.predict_proba(windows).reshape(9, 6, 4)
    assert np.abs(probabilities - expected).mean() < 0.03


@pytest.mark.parametrize(("name", "target"), [("Kather", 0.94), ("EuroSAT", 0.93)])
def test_public_colour_sets(data_folder, name, target):
    """One fold, so a point below the targets; benchmarks/accuracy.py has the protocol."""
    data = load_image_folder(data_folder / name)
    paths, labels = np.array(data.images), data.target
    train, test = next(StratifiedKFold(2, shuffle=True, random_state=0).split(paths, labels))
    classifier = TextureClassifier(max_zoom=2, n_jobs=2).fit(paths[train], labels[train])
    assert classifier.score(paths[test], labels[test]) >= target
    assert 0.02 <= np.mean(classifier.score_samples(paths[test]) < 0.05) <= 0.08


def test_a_blank_tile_of_a_classs_colour_goes_to_that_class():
    classifier = TextureClassifier().fit(X, Y % 2)
    blanks = np.array([PINK, PURPLE, PINK / 2])[:, None, None] * np.ones((48, 48, 1))
    assert classifier.predict(blanks).tolist() == [0, 1, 0]
    assert classifier.predict_proba(blanks).max(axis=1).min() > 0.8
