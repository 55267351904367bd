"""What the segmenter learns, and how it fits into scikit-learn."""

import joblib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from segmentation_scenes import discs, halves
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import jaccard_score
from sklearn.model_selection import GridSearchCV, cross_validate

from skriesz import TextureSegmenter
from skriesz.datasets import make_textures

IMAGE, TRUTH, STROKES = halves()


@pytest.fixture(scope="module")
def fitted():
    return TextureSegmenter(unlabeled=0).fit([IMAGE], [STROKES])


def test_strokes_label_new_images_at_any_rotation(fitted):
    other, truth, _ = halves((120, 171), seed=1, rotate=True)
    own, found = fitted.predict([IMAGE, other])
    assert np.mean(own == TRUTH) > 0.97
    assert np.mean(found == truth) > 0.95


def test_labels_probabilities_and_the_map_agree(fitted):
    [labels], [probabilities] = fitted.predict([IMAGE]), fitted.predict_proba([IMAGE])
    np.testing.assert_allclose(probabilities.sum(axis=-1), np.ones(IMAGE.shape), atol=1e-5)
    np.testing.assert_array_equal(fitted.classes_[probabilities.argmax(axis=-1)], labels)
    texture_map = fitted.predict_map(IMAGE)
    np.testing.assert_array_equal(texture_map.to_pixels(), labels)
    np.testing.assert_array_equal(texture_map.probabilities, probabilities)


def test_black_corners_do_not_ring_into_a_turned_image(fitted):
    turned, truth = (
        ndimage.rotate(a, 30, order=order) for a, order in ((IMAGE + 9, 3), (TRUTH, 0))
    )
    padded, masked = fitted.predict([turned, np.ma.masked_equal(turned, 0)])
    assert np.mean(padded == masked) > 0.99
    assert np.mean((padded == truth)[truth > 0]) > 0.9


def test_a_blank_background_can_be_a_class():
    truth = discs(IMAGE.shape, [(48, 64)], 36)
    image = np.where(truth, IMAGE, -4)
    segmenter = TextureSegmenter().fit([image], [truth])
    assert segmenter.predict([image])[0].dtype == bool
    assert segmenter.score([image[::-1]], [truth[::-1]]) > 0.95


def test_textures_are_found_without_labels_and_numbered_by_size():
    textures, _ = make_textures(3, 1, (128, 256))
    truth = np.digitize(np.indices(textures.shape[1:])[1], [120, 200])
    image = np.choose(truth, textures)
    segmenter = TextureSegmenter(n_classes=3)
    assert np.mean(segmenter.fit_predict(iter([image]))[0] == truth) > 0.95
    assert segmenter.score([image], [7 - truth]) > 0.9


@pytest.mark.parametrize(("noise", "from_strokes"), [(0, True), (0.1, True), (1, True), (1, False)])
def test_regions_that_differ_only_in_brightness_are_told_apart(noise, from_strokes):
    rows, columns = np.indices((160, 192))
    truth = np.where(discs(rows.shape, [(80, 96)], 45), 2, columns // 96)
    image = truth + np.random.default_rng(0).normal(0, noise, truth.shape)
    strokes = np.where((rows == 80) & (np.abs(columns % 72 - 24) < 15), truth, -1)
    segmenter = TextureSegmenter(3).fit([image], [strokes] if from_strokes else None)
    assert segmenter.score([image], [truth]) > 0.9


def test_hot_pixels_spoil_nothing_else(fitted):
    image = IMAGE.copy()
    image[5, 5], image[50, 100] = 1e4, 1e30
    assert fitted.score([image], [TRUTH]) > 0.9


@pytest.mark.parametrize("from_strokes", [False, True])
def test_small_objects_of_a_rare_class_are_kept(from_strokes):
    def scene(seed, centres):
        (ground, spots), is_spot = (
            make_textures(2, 1, 192, random_state=seed)[0],
            discs((192, 192), centres, 6),
        )
        return np.where(is_spot, 3 * spots, ground), is_spot.astype(int)

    centres = [(30, 40), (100, 150), (160, 60)]
    image, labels = scene(0, centres)
    if from_strokes:
        labels = np.where(discs(labels.shape, centres, 4), 1, -1)
        labels[68:72, 20:170] = 0
    new_centres = [(50, 140), (90, 30), (150, 120), (20, 20)]
    new, truth = scene(1, new_centres)
    [found] = TextureSegmenter().fit([image], [labels]).predict([new])
    assert found[*np.transpose(new_centres)].all()
    assert jaccard_score(truth.ravel(), found.ravel()) > 0.45


def test_a_volume_is_labelled_from_strokes_in_one_slice():
    volume, truth, strokes = halves((40, 40, 64), rotate=True)
    [found] = TextureSegmenter(unlabeled=0, spatial_dims=3).fit_predict([volume], [strokes])
    assert np.mean(found == truth) > 0.95


def test_the_score_is_the_mean_iou_of_all_labelled_pixels(fitted):
    images, truths = [IMAGE, IMAGE[:, ::-1]], [TRUTH.copy(), TRUTH]
    truths[0][:40], truths[0][-5:] = 0, 3
    true, found = np.ravel(truths), np.ravel(fitted.predict(images))
    expected = jaccard_score(true[true > 0], found[true > 0], average="macro")
    assert fitted.score(images, truths) == pytest.approx(expected)


@pytest.mark.parametrize(
    "classifier", [None, RandomForestClassifier(3), RidgeClassifier()], ids=repr
)
def test_any_classifier_gives_the_same_result_every_time(classifier):
    segmenter = TextureSegmenter(unlabeled=0, classifier=classifier)
    first, second = (
        clone(segmenter).fit([IMAGE], [STROKES]).predict_proba([IMAGE])[0] for _ in "12"
    )
    np.testing.assert_array_equal(first, second)
    assert np.mean(first.argmax(axis=-1) + 1 == TRUTH) > 0.95


@pytest.mark.filterwarnings("error")
def test_it_is_validated_and_tuned_over_images():
    images, truths, _ = zip(*(halves(seed=seed) for seed in range(2)), strict=True)
    assert cross_validate(TextureSegmenter(), images, truths, cv=2)["test_score"].min() > 0.9
    search = GridSearchCV(TextureSegmenter(), {"classifier__alpha": [1e4, 0.5]}, cv=2)
    assert search.fit(np.array(images), np.array(truths)).best_params_ == {"classifier__alpha": 0.5}


def test_a_stored_model_names_nothing_private_and_keeps_its_values(fitted, tmp_path):
    joblib.dump(fitted, tmp_path / "model")
    assert (tmp_path / "model").read_bytes().count(b"skriesz.") == 1
    loaded = joblib.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba([IMAGE]), fitted.predict_proba([IMAGE]))


def test_a_failed_fit_changes_nothing_and_changed_parameters_are_refused():
    with pytest.raises(NotFittedError):
        TextureSegmenter().predict([IMAGE])
    segmenter = TextureSegmenter().fit([IMAGE], [TRUTH])
    before = joblib.hash(segmenter)
    with pytest.raises(ValueError, match="only the class 5"):
        segmenter.fit([IMAGE], [np.full_like(TRUTH, 5)])
    assert joblib.hash(segmenter) == before
    with pytest.raises(ValueError, match="Fit it again"):
        segmenter.set_params(keep_contrast=True).predict([IMAGE])


def test_outex_mosaics(data_folder):
    folder = data_folder / "Outex_US_00000"
    truth = np.asarray(Image.open(folder / "truth.png"))
    paths = sorted(folder.glob("images/*.png"))
    [found] = TextureSegmenter(unlabeled=0).fit_predict(paths[:1], [folder / "scribbles.png"])
    assert np.mean(found == truth) > 0.97
    assert TextureSegmenter(5).fit(paths[1:2]).score(paths[1:2], [truth]) > 0.92


def test_steel_micrographs(data_folder):
    images, labels = (
        sorted(data_folder.glob(f"UHCS/{kind}/*.png")) for kind in ("images", "labels")
    )
    assert TextureSegmenter().fit(images[::3], labels[::3]).score(images[1::6], labels[1::6]) > 0.6
