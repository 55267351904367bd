import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skriesz import KernelRidgeClassifier, RieszCovariance, Scan, TextureClassifier
from skriesz._input.samples import Reading
from skriesz.classifier import _kernel_ridge
from skriesz.classifier._glance import glance_at
from skriesz.classifier._rows import choose_views
from skriesz.classifier._training import _in_own_span
from skriesz.datasets import load_image_folder, make_textures


def blurred(sigmas, seed):
    """Textures whose grain varies from image to image, so that classes overlap."""
    random = np.random.default_rng(seed)
    sigmas = np.multiply(sigmas, random.lognormal(0, 0.12, len(sigmas)))
    return np.array([ndimage.gaussian_filter(random.normal(size=(32, 32)), s) for s in sigmas])


@pytest.mark.parametrize("last_step", [None, LogisticRegression(max_iter=500)], ids=repr)
def test_more_images_of_one_class_do_not_cost_the_other(last_step):
    truth = np.repeat([0, 1], 150)
    test, scores, shares = blurred(0.7 + 0.25 * truth, 99), [], []
    for seed, many in np.ndindex(5, 2):
        labels = np.repeat([1, 0], [5, 100 if many else 5])
        model = TextureClassifier(RieszCovariance(2, 2), last_step, max_zoom=1)
        model.fit(blurred(0.7 + 0.25 * labels, seed), labels)
        scores.append(model.score(test, truth))
        shares.append(model.predict_proba(test)[:, 1].mean())
    assert np.mean(scores[1::2]) >= np.mean(scores[::2]) - 0.01
    assert np.mean(shares[1::2]) == pytest.approx(0.5, abs=0.12)  # Classes are equally likely.


@pytest.mark.parametrize(
    "copy", [np.copy, lambda x: np.rot90(x, axes=(1, 2)), lambda x: (x * 100).round()]
)
def test_copies_do_not_inflate_confidence(copy):
    images, labels = blurred([1] * 80, 0), np.arange(30) % 2
    model = TextureClassifier().fit([*images[:30], *copy(images[:30])], np.tile(labels, 2))
    assert np.median(model.predict_proba(images[30:]).max(axis=1)) < 0.6


@pytest.mark.parametrize("stride", [16, 32])
def test_overlapping_tiles_do_not_make_new_images_look_unfamiliar(stride):
    pictures, corners = make_textures(4, 1, 224, noise=0.5)[0], range(0, 161, stride)
    tiles = [p[y : y + 64, x : x + 64] for p in pictures for y in corners for x in corners]
    model = TextureClassifier().fit(tiles, np.arange(len(tiles)) // len(corners) ** 2)
    new, truth = make_textures(5, 25, 64, noise=0.5, random_state=1)
    scores = model.score_samples(new)
    assert np.mean(scores[truth < 4] < 0.05) < 0.15  # Only about 30 of the tiles are apart.
    assert roc_auc_score(truth < 4, scores) > 0.9


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: (128 + 30 * x).clip(0, 255).astype("u1"),
        lambda x: np.stack([x, 2 * x, -x], axis=-1),
        lambda x: x.T,
    ],
)
def test_only_images_of_one_class_that_share_pixels_overlap(form):
    picture = make_textures(1, 1, 160, noise=0.5)[0][0]
    picture[:, :20] = 0
    corners = (0, 0), (0, 64), (30, 20), (64, 0), (90, 90), (80, 85), (10, 10)
    tiles = [form(picture[y : y + 64, x : x + 64]) for y, x in corners]
    found = glance_at(tiles, np.arange(7), np.arange(7) // 6, Reading(), None).overlaps
    assert np.flatnonzero(found).tolist() == [2, 5]


def test_regions_and_volumes_overlap_only_where_their_own_pixels_do():
    volume = make_textures(1, 1, 40, spatial_dims=3, noise=0.5)[0][0]
    parts = [volume[:20], volume[20:], volume[10:30, 5:]]
    found = glance_at(parts, np.arange(3), np.zeros(3, int), Reading(3), None).overlaps
    assert found.tolist() == [False, False, True]
    triangle = np.tri(40, dtype=bool)
    scans = [Scan(volume[0], region) for region in (triangle, ~triangle, triangle[::-1])]
    found = glance_at(scans, np.arange(3), np.zeros(3, int), Reading(), None).overlaps
    assert found.tolist() == [False, False, True]


@pytest.mark.parametrize("counts", [[1] * 750, [3] * 2000, [2000, 5], [13] * 400, [26, 7000, 2]])
def test_every_class_gets_every_kind_of_view(counts):
    codes = np.repeat(range(len(counts)), counts)
    images, changes = choose_views(codes, 13, 200, in_colour=False)
    assert len(set(zip(codes[images], changes, strict=True))) == 13 * len(counts)
    assert len(set(zip(images, changes, strict=True))) == len(images)
    assert len(images) == max(6000 - len(codes), len(codes), 13 * len(counts))


@pytest.mark.parametrize("blank", [np.zeros((48, 48)), np.full((48, 48, 3), 255, "u1")])
@pytest.mark.parametrize("faint", [0, 2])
def test_a_blank_tile_goes_to_the_faintest_class_by_every_method(blank, faint):
    images, labels = make_textures(3, 2, 48, noise=0.3)
    images = 128 + images * np.where(labels == faint, 1.5, 30)[:, None, None]
    model = TextureClassifier().fit(images.round().astype("u1"), labels)
    probabilities = model.predict_proba([blank])[0]
    assert model.predict([blank])[0] == faint == model.predict_map(blank, 48).labels[0, 0]
    assert probabilities[faint] > 0.9
    assert model.score_samples([blank])[0] == 0


def test_blank_training_images_teach_where_a_blank_tile_goes():
    images, labels = make_textures(2, 3, 48, noise=0.3)
    model = TextureClassifier().fit([*images, np.ones((48, 48))], [*labels, 2])
    assert model.predict([np.zeros((60, 60)), *images]).tolist() == [2, *labels]


def test_a_sample_far_from_all_others_goes_to_the_nearest_class():
    table, labels = np.array([[0.0], [1], [5], [6], [10], [11]]), [0, 0, 1, 1, 2, 2]
    assert KernelRidgeClassifier().fit(table, labels).predict([[-900], [900]]).tolist() == [0, 2]


def test_held_out_scores_in_closed_form_are_those_of_a_fit_without_the_group():
    random = np.random.default_rng(0)
    table, codes, groups = (
        random.normal(size=(60, 5)),
        np.arange(60) % 3,
        random.permutation(60) % 20,
    )
    model = KernelRidgeClassifier()
    scores = model.fit_and_hold_out(table, codes, np.ones(60), groups, np.ones(60, bool))[0]
    kernel = np.exp(-np.sum((model.landmarks_[:, None] - model.landmarks_) ** 2, axis=2))
    for group in range(20):
        rest, own = groups != group, groups == group
        matrix = kernel[rest][:, rest] + model.alpha * np.eye(57)
        expected = kernel[own][:, rest] @ np.linalg.solve(matrix, np.eye(3)[codes[rest]])
        np.testing.assert_allclose(scores[own], expected, atol=1e-8)


@pytest.mark.parametrize("n_per_class", [20, 60])
def test_score_samples_holds_its_rate_and_finds_another_texture(n_per_class):
    model = TextureClassifier().fit(*make_textures(3, n_per_class, 32, rotate=True, noise=0.3))
    test, truth = make_textures(4, 150, 32, rotate=True, noise=0.3, random_state=1)
    scores = model.score_samples(test)
    assert np.mean(scores[truth < 3] < 0.2) == pytest.approx(0.2, abs=0.1)
    assert roc_auc_score(truth < 3, scores) > 0.95


def test_neighbors_are_positions_in_the_training_set():
    images, labels = make_textures(3, 4, 48, noise=0.3)
    model = TextureClassifier().fit(images, labels, sample_weight=np.arange(12) != 1)
    distances, neighbors = model.kneighbors(np.rot90(images, axes=(1, 2)), 3)
    np.testing.assert_array_equal(np.delete(neighbors[:, 0], 1), np.delete(np.arange(12), 1))
    np.testing.assert_array_equal(labels[neighbors], labels[:, None].repeat(3, axis=1))
    assert 1 not in neighbors
    assert (np.diff(distances) >= 0).all()
    with pytest.raises(ValueError, match="only 11 training images"):
        model.kneighbors(images, 12)


def test_very_many_small_classes_are_fitted_as_well_in_parts(monkeypatch):
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(100, 20)), np.arange(100).repeat(10)
    train, test = centres[labels] + 0.8 * random.normal(size=(2, 1000, 20))
    exact = KernelRidgeClassifier().fit(train, labels).score(test, labels)
    monkeypatch.setattr(_kernel_ridge, "MOST_EXACT_SAMPLES", 500)
    monkeypatch.setattr(_kernel_ridge, "_N_LANDMARKS", 250)
    assert KernelRidgeClassifier().fit(train, labels).score(test, labels) > exact - 0.03 > 0.5


@pytest.mark.parametrize(
    ("first", "others", "message"),
    [
        ({"spacing": 4}, {"spacing": 1}, "coarser than the resolution.*Sample 0"),
        ({"region": np.tri(32, k=-30)}, {"region": np.tri(32, k=20)}, "too small or too thin"),
    ],
)
def test_fit_warns_once_of_an_odd_training_sample(first, others, message):
    images, labels = make_textures(2, 12, 32)
    scans = [Scan(images[0], **first), *(Scan(image, **others) for image in images[1:])]
    with pytest.warns(UserWarning, match=message) as caught:
        TextureClassifier().fit(scans, labels)
    assert len(caught) == 1


def grains(random, sigmas, count, shape, smoothed):
    """Classes that differ only in the size of their grain along the `smoothed` axes."""
    noises = [
        ndimage.gaussian_filter(random.normal(size=shape), sigma, axes=smoothed)
        for sigma in np.repeat(sigmas, count)
    ]
    return [100 + 20 * noise / noise.std() for noise in noises], np.repeat(
        range(len(sigmas)), count
    )


@pytest.mark.parametrize(("sigmas", "count"), [((1, 1.15, 1.3), 3), ((1, 1.06, 1.12), 70)])
def test_coloured_classes_that_differ_in_size_alone_are_told_apart(sigmas, count):
    random = np.random.default_rng(0)
    classifier = TextureClassifier().fit(*grains(random, sigmas, count, (64, 64, 3), (0, 1)))
    assert classifier.max_zoom_ == 1
    assert classifier.score(*grains(random, sigmas, 20, (64, 64, 3), (0, 1))) > 0.8


def test_stacks_of_many_slices_are_not_taken_for_copies_of_each_other():
    volumes, labels = grains(np.random.default_rng(0), (1, 1.06), 10, (24, 48, 48), (1, 2))
    stacks = np.array([Scan(volume, slice_axis=0) for volume in volumes])
    classifier = TextureClassifier().fit(stacks[::2], labels[::2])
    assert len(classifier.familiarities_) == 10
    assert classifier.score(stacks[1::2], labels[1::2]) >= 0.8


@pytest.mark.parametrize("whitening", [None, 0.015])
def test_a_wide_table_in_its_own_span_is_assessed_alike(whitening):
    codes = np.arange(40) % 2
    table = np.random.default_rng(0).normal(size=(40, 200)) + 0.3 * codes[:, None] + 2
    narrow, ridge = _in_own_span(table), KernelRidgeClassifier(whitening=whitening)
    assert narrow.shape == (40, 40)
    found = [ridge.fit(rows[:30], codes[:30]).assess(rows[30:]) for rows in (table, narrow)]
    for usual, quick in zip(*found, strict=True):
        np.testing.assert_allclose(quick, usual, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:n_scales=")
def test_a_class_of_small_images_is_known_in_large_ones(data_folder):
    data = load_image_folder(data_folder / "KTH_TIPS")
    images = np.array(data.images).reshape(10, 81)[:4]
    train, test = images[:, ::8], images[1, 4::4]
    cut = [np.array(Image.open(path).convert("L"))[:48, :48] for path in train[1]]
    labels = np.repeat([0, 2, 3, 1], train.shape[1])
    classifier = TextureClassifier().fit([*train[[0, 2, 3]].ravel(), *cut], labels)
    assert np.mean(classifier.predict(test) == 1) > 0.6
