import pickle

import numpy as np
import pytest
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skriesz import (
    CurveletPOFeatures,
    KernelRidgeClassifier,
    RieszCovariance,
    RieszFilterbank,
    TextureClassifier,
    with_regions,
)
from skriesz.classifier import _kernel_ridge
from skriesz.classifier._rows import choose_views
from skriesz.datasets import load_image_folder, load_outex, make_textures

TRAIN = make_textures(5, 4, noise=0.3)
TEST = make_textures(5, 12, rotate=True, noise=0.3, random_state=1)


@pytest.mark.parametrize("counts", [(1, 1, 1, 1, 1), (1, 2, 30, 3, 9), (1, 1), (6, 2)])
def test_few_and_unbalanced_images_give_usable_probabilities(counts):
    images, labels = make_textures(len(counts), max(counts), noise=0.3)
    kept = np.concatenate([np.flatnonzero(labels == code)[:n] for code, n in enumerate(counts)])
    names = np.array(list("edcba"))
    classifier = TextureClassifier().fit(images[kept], names[labels[kept]])
    X, y = TEST[0][: 12 * len(counts)], names[TEST[1][: 12 * len(counts)]]
    probabilities, predicted = classifier.predict_proba(X), classifier.predict(X)
    assert np.mean(predicted == y) >= 0.9
    assert log_loss(y, probabilities) < 0.5
    np.testing.assert_array_equal(classifier.classes_[probabilities.argmax(axis=1)], predicted)
    assert classifier.decision_function(X).shape == ((len(X),) if len(counts) == 2 else (len(X), 5))


def test_probabilities_stay_unsure_when_labels_mean_nothing():
    images = np.random.default_rng(0).normal(size=(100, 32, 32))
    classifier = TextureClassifier().fit(images[:60], np.arange(60) % 3)
    assert classifier.predict_proba(images[60:]).max(axis=1).mean() < 0.5


def grains(sizes, n_per_class, seed):
    random = np.random.default_rng(seed)
    fields = [
        ndimage.gaussian_filter(random.normal(size=(96, 96)), s)
        for s in np.repeat(sizes, n_per_class)
    ]
    return np.tanh(fields / np.std(fields, axis=(1, 2), keepdims=True) * 3), np.repeat(
        range(len(sizes)), n_per_class
    )


def test_classes_that_differ_only_in_size_are_not_merged_by_zoom():
    classifier = TextureClassifier().fit(*grains([1.4, 2, 2.8], 6, seed=0))
    assert classifier.max_zoom_ == 1
    assert classifier.score(*grains([1.4, 2, 2.8], 15, seed=1)) >= 0.95


def test_max_zoom_buys_tolerance_of_zoom():
    train = make_textures(10, 4, 96, noise=0.1)
    zoomed = make_textures(10, 6, 96, rotate=True, spacing=0.55, noise=0.1, random_state=1)
    rigid, tolerant = (TextureClassifier(max_zoom=z).fit(*train).score(*zoomed) for z in (1, 2))
    assert tolerant >= 0.9 > rigid


@pytest.mark.parametrize(
    "options",
    [
        {"classifier": make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))},
        {"classifier": KNeighborsClassifier(1)},
        {"features": RieszCovariance(3, 2, bands_per_octave=1)},
        {
            "features": make_pipeline(
                make_union(RieszFilterbank(align="first"), CurveletPOFeatures(4)), StandardScaler()
            )
        },
    ],
    ids=["logistic", "neighbors", "covariance", "union"],
)
def test_both_steps_can_be_replaced(options):
    assert TextureClassifier(**options).fit(*TRAIN).score(*TEST) >= 0.85


def test_a_grid_search_reaches_the_default_steps():
    grid = {"features__order": [2, 4], "features__n_scales": [2], "classifier__alpha": [0.1]}
    best = GridSearchCV(TextureClassifier(max_zoom=1), grid, cv=2).fit(*TRAIN).best_estimator_
    assert (best.features_.n_scales_, best.classifier_.alpha) == (2, 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifier": SVC(decision_function_shape="ovo")}, "one score for each class"),
        ({"features": RieszCovariance(spatial_dims=3)}, "on the TextureClassifier itself"),
        ({"features": StandardScaler()}, "one of skriesz's transformers"),
        ({"max_zoom": 0.5}, "from 1 to 8"),
    ],
)
def test_steps_that_cannot_work_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        TextureClassifier(**options).fit(*TRAIN)


def test_the_steps_can_be_inspected_and_get_the_input_parameters():
    features = RieszCovariance(keep_contrast=True)
    classifier = TextureClassifier(features, color="channels").fit(*TRAIN)
    assert (classifier.features_.color, classifier.features_.keep_contrast) == ("channels", True)
    assert features.color == "luminance"
    codes = classifier.classifier_.predict(classifier.features_.transform(TEST[0]))
    np.testing.assert_array_equal(classifier.classes_[codes], classifier.predict(TEST[0]))


@pytest.mark.parametrize(("side", "n_scales"), [(4, 1), (16, 2), (64, 3), (128, 4), (480, 5)])
def test_scales_follow_the_images_size(side, n_scales):
    assert TextureClassifier().fit(*make_textures(2, 1, side)).features_.n_scales_ == n_scales


def test_large_sets_get_fewer_views_and_small_classes_keep_theirs():
    codes = np.repeat([0, 1], [2000, 5])
    images, changes = choose_views(codes, 11, 200, in_colour=False)
    assert len(images) + len(codes) == 6000
    assert np.sum(codes[images] == 1) == 55
    assert np.ptp(np.bincount(changes)) <= 2
    assert len(set(zip(images, changes, strict=True))) == len(images)


def test_small_images_get_fewer_views_and_colour_adds_to_them():
    codes = np.repeat([0, 1], [100, 4])
    grey, colour = (choose_views(codes, 13, 64, in_colour=c) for c in (False, True))
    assert np.bincount(codes[grey[0]]).tolist() == [300, 52]
    assert set(zip(*grey, strict=True)) < set(zip(*colour, strict=True))


def test_a_model_of_500_colour_tiles_is_small_and_saved_without_loss():
    images, labels = make_textures(10, 50, 64, noise=0.3)
    images = 128 + 20 * np.stack([images, images[::-1], np.roll(images, 25, 0)], axis=-1)
    model = TextureClassifier(color="joint").fit(images, labels)
    saved = pickle.dumps(model)
    assert len(saved) < 5e6
    found = pickle.loads(saved).decision_function(images[:5])
    np.testing.assert_array_equal(found, model.decision_function(images[:9])[:5])


def test_the_approximate_kernel_agrees_with_the_exact_one(monkeypatch):
    features = RieszCovariance().fit(TRAIN[0])
    X, y, queries = features.transform(TEST[0]), TEST[1], features.transform(TRAIN[0])
    exact = KernelRidgeClassifier().fit(X, y).decision_function(queries)
    monkeypatch.setattr(_kernel_ridge, "MOST_EXACT_SAMPLES", 10)
    monkeypatch.setattr(_kernel_ridge, "_N_LANDMARKS", len(X))
    monkeypatch.setattr(_kernel_ridge, "_FEW_IN_A_CLASS", 1)
    np.testing.assert_allclose(
        KernelRidgeClassifier().fit(X, y).decision_function(queries), exact, atol=1e-4
    )


def test_volumes_of_one_orientation_teach_all():
    classifier = TextureClassifier(spatial_dims=3).fit(*make_textures(12, 3, 40, spatial_dims=3))
    assert (
        classifier.score(*make_textures(12, 10, 40, spatial_dims=3, rotate=True, random_state=1))
        >= 0.98
    )


@pytest.fixture(scope="module")
def outex(data_folder):
    data = load_outex(data_folder / "Outex_TC_00010")
    data.fitted = TextureClassifier(n_jobs=2).fit(data.images[data.train], data.target[data.train])
    data.X, data.y = data.images[data.test], data.target[data.test]
    return data


def test_outex_has_at_most_three_errors(outex):
    assert np.sum(outex.fitted.predict(outex.X) != outex.y) <= 3


def test_outex_with_noise(outex):
    noisy = outex.X + np.random.default_rng(0).normal(0, 10, outex.X.shape)
    assert outex.fitted.score(noisy, outex.y) >= 0.97


def test_outex_with_regions(outex):
    X, y = outex.X[::3], outex.y[::3]
    whole = outex.fitted.score(X, y)
    disc = np.hypot(*np.indices((128, 128)) - 63.5) <= 56
    assert whole - outex.fitted.score(with_regions(X, [disc] * len(X)), y) <= 0.01
    fields = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=X.shape), (0, 10, 10))
    halves = fields > np.median(fields, axis=(1, 2), keepdims=True)
    assert whole - outex.fitted.score(with_regions(X, halves), y) <= 0.03


@pytest.mark.parametrize(("n_per_class", "target"), [(1, 0.92), (2, 0.96), (5, 0.99)])
def test_outex_from_a_few_images(outex, n_per_class, target):
    random, scores = np.random.default_rng(0), []
    for part in range(3):
        train = random.permuted(outex.train.reshape(24, 20), axis=1)[:, :n_per_class].ravel()
        classifier = TextureClassifier(n_jobs=2).fit(outex.images[train], outex.target[train])
        scores.append(classifier.score(outex.X[part::3], outex.y[part::3]))
    assert np.mean(scores) >= target


def test_kth_tips_from_files_of_mixed_sizes(data_folder):
    """One split; benchmarks/classifier_accuracy.py averages ten."""
    data = load_image_folder(data_folder / "KTH_TIPS")
    paths, order = (
        np.array(data.images),
        np.random.default_rng(0).permuted(np.arange(810).reshape(10, 81), axis=1),
    )
    train, test = order[:, :40].ravel(), order[:, 40:].ravel()
    classifier = TextureClassifier(n_jobs=2).fit(paths[train], data.target[train])
    assert classifier.score(paths[test], data.target[test]) >= 0.985


@pytest.mark.parametrize(
    "classifier", [None, LogisticRegression(), make_pipeline(StandardScaler(), SVC())], ids=repr
)
def test_a_weight_counts_as_copies_of_an_image_in_any_order(classifier):
    images, labels = make_textures(3, 4, 32, noise=1)
    weights = np.array([3, 1, 0, 2, 1, 1, 4, 1, 0, 0, 0, 0])
    model = TextureClassifier(classifier=classifier, max_zoom=1)
    weighted = model.fit(images, labels, weights).predict_proba(images)
    assert model.classes_.tolist() == [0, 1]
    copies = np.arange(12).repeat(weights)[::-1]
    repeated = model.fit(images[copies], labels[copies]).predict_proba(images)
    np.testing.assert_allclose(weighted, repeated, atol=1e-6)
    unweighted = model.fit(images, labels, weights > 0).predict_proba(images)
    assert not np.allclose(weighted, unweighted, atol=1e-4)


@pytest.mark.parametrize(
    ("classifier", "weights", "message"),
    [
        (KNeighborsClassifier(1), np.ones(20), "takes no sample_weight"),
        (None, np.ones(19), "one weight for each of the 20"),
        (None, np.arange(20) - 1, "sample 0 has -1"),
        (None, np.zeros(20), "zero for every sample"),
    ],
)
def test_weights_that_cannot_work_are_refused(classifier, weights, message):
    with pytest.raises(ValueError, match=message):
        TextureClassifier(classifier=classifier).fit(*TRAIN, weights)
