"""A region's features estimate its texture, and not its size or shape."""

import re

import nibabel
import numpy as np
import pytest
from estimators import name_of, transformers
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import fft, ndimage, stats
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skriesz import (
    CurveletPOFeatures,
    RieszCovariance,
    RieszFilterbank,
    Scan,
    TextureClassifier,
    TextureRetriever,
    feature_cache,
    with_regions,
)
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings(
    "ignore:Some regions are too small", "ignore::sklearn.exceptions.ConvergenceWarning"
)
X, Y = make_textures(2, 3, 96, noise=0.3)
RADII = np.hypot(*np.indices((96, 96)) - 47.5)


def textures(count, shape, slope):
    radii = np.sqrt(sum(axis**2 for axis in np.ix_(*map(fft.fftfreq, shape))))
    radii.flat[0] = np.inf
    axes, noise = range(1, len(shape) + 1), np.random.default_rng(0).normal(size=(count, *shape))
    return fft.ifftn(fft.fftn(noise, axes=axes) / radii**slope, axes=axes).real


@pytest.mark.parametrize("slope", [0, 1], ids=["white", "1/f"])
@pytest.mark.parametrize(
    ("features", "radii"),
    [
        (RieszFilterbank(4, 3, "first"), (3.5, 6, 12)),
        (RieszFilterbank(4, 3, keep_contrast=True), (3.5, 6, 12)),
        (RieszFilterbank(4, 3, "first", use_surroundings=True), (1, 4)),
        (CurveletPOFeatures(4, 8, align=None), (8, 16)),
        (CurveletPOFeatures(3), (8, 16)),
        (RieszFilterbank(2, 2, "first", spatial_dims=3), (3.8, 7.6)),
    ],
    ids=repr,
)
def test_mean_energies_are_the_whole_textures_from_the_smallest_region_up(features, radii, slope):
    shape, count = ((64, 64), 800) if features.spatial_dims == 2 else ((28,) * 3, 120)
    images = textures(count, shape, slope)
    whole = features.fit_transform(images).mean(axis=0)
    distances = np.linalg.norm(np.indices(shape) - shape[0] / 2 + 0.3, axis=0)
    for radius in radii:
        means = features.transform([Scan(x, distances < radius) for x in images]).mean(axis=0)
        is_known = ~np.isnan(means)
        assert_allclose(means[is_known], whole[is_known], rtol=0.12)
        assert is_known.any()
    assert is_known.all()


@pytest.mark.parametrize("blur", [0, 1])
def test_noise_in_real_tumours_does_not_follow_their_volume(data_folder, blur):
    paths = sorted(data_folder.glob("Scans/sarcoma/*/PET_mask.nii.gz"))
    masks, random = (
        [np.asarray(nibabel.load(p).dataobj) > 0 for p in paths],
        np.random.default_rng(0),
    )
    scans = [Scan(ndimage.gaussian_filter(random.normal(size=m.shape), blur), m) for m in masks]
    table = RieszFilterbank(4, 2, "first", spatial_dims=3).fit_transform(scans)
    volumes = [mask.sum() for mask in masks]
    rho = [stats.spearmanr(column, volumes, nan_policy="omit")[0] for column in table.T]
    assert (np.median(np.abs(rho).reshape(2, -1), axis=1) < 0.3).all()
    assert np.isfinite(table[:, 0]).mean() >= 0.85
    assert not (table == 0).any()


@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_a_scale_that_a_region_cannot_hold_is_nan_with_one_warning(transformer):
    small = 9 if "Riesz" not in repr(transformer) and "Steered" not in repr(transformer) else 4.5
    transformer.set_params(n_scales=4).fit(X, Y)
    scans = [Scan(X[0], radius > RADII, name=f"r{radius}") for radius in (45, small, 1)]
    with pytest.warns(UserWarning, match="too small or too thin") as caught:
        table = transformer.transform(scans)
    [message] = [str(warning.message) for warning in caught]
    assert "(wavelength 4) and coarser: Sample 2 (r1)" in message
    assert f"(wavelength 8) and coarser: Sample 1 (r{small})" in message
    assert "n_scales" not in message  # No number of scales would help the last region.
    assert "r45" not in message
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match=r"set n_scales=(\d)") as caught:
        transformer.transform(scans[:2])
    fewer = clone(transformer).set_params(
        n_scales=int(re.search(r"n_scales=(\d)", str(caught[0].message))[1])
    )
    assert np.isfinite(fewer.fit(X, Y).transform(scans[:2])).all()
    is_fine = transformer.get_feature_wavelengths() <= 4
    assert_array_equal(np.isfinite(table), [is_fine | True, is_fine, is_fine & False])


def test_the_scales_that_a_region_holds_do_not_depend_on_those_that_it_lacks():
    scans = [Scan(X[0], RADII < 8)]
    for kind in RieszFilterbank, RieszCovariance:
        fewer, more = (kind(4, n_scales).fit(X) for n_scales in (2, 4))
        shared = np.isin(more.get_feature_names_out(), fewer.get_feature_names_out())
        with feature_cache():
            assert_array_equal(more.transform(scans)[:, shared], fewer.transform(scans))
        assert_array_equal(more.transform(scans)[:, shared], fewer.transform(scans))


@pytest.mark.filterwarnings("error:Some regions")
@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_auto_takes_the_scales_that_the_regions_hold(transformer):
    transformer.set_params(n_scales="auto")
    counts = []
    for smallest in 9, 45:
        scans = with_regions(X, [radius > RADII for radius in (smallest, 45, 45, 46, 47, 47)])
        assert np.isfinite(transformer.fit_transform(scans, Y)).all()
        counts.append(transformer.n_scales_)
    assert counts[0] < counts[1]


def test_scattered_holes_cost_no_scale():
    holed = np.ma.masked_array(X, np.random.default_rng(0).random(X.shape) < 0.05)
    features = RieszFilterbank(align="first").fit(X)
    assert_allclose(features.transform(holed), features.transform(X), rtol=0.25, atol=0.05)


@pytest.mark.parametrize(
    "features", [RieszFilterbank(4, 3, "first"), RieszCovariance(), CurveletPOFeatures(3)], ids=repr
)
@pytest.mark.parametrize("X", [X, textures(2, (96, 96), 0)], ids=["directed", "isotropic"])
def test_a_regions_features_ignore_quarter_turns_its_place_and_its_neighbours(features, X):
    region = (RADII < 15) | (np.hypot(*np.indices((96, 96)) - [[[40]], [[58]]]) < 12)
    turned = [Scan(np.rot90(X[0], k), np.rot90(region, k)) for k in range(4)]
    moved = Scan(np.pad(X[0], (5, 0)), np.pad(region, (5, 0)))
    table = features.fit_transform([*turned, moved, Scan(X[1], RADII < 17)])
    assert_allclose(table[:5], features.transform(turned[:1]).repeat(5, 0), rtol=0.01, atol=2e-3)


@pytest.mark.parametrize("mark", [-3.4e38, -9999, 0.25])
@pytest.mark.parametrize("transformer", transformers(use_surroundings=True), ids=name_of)
def test_a_no_data_value_is_no_surrounding(transformer, mark):
    gap, region = np.indices((96, 96))[0] < 26, RADII < 20
    marked, holed = (np.where(gap, value, X[0]).astype("f4") for value in (mark, np.nan))
    forms = [
        np.ma.masked_array(marked, gap),
        *with_regions([np.ma.masked_array(marked, gap)], [region]),
    ]
    expected = [np.ma.masked_invalid(holed), Scan(holed, region)]
    if mark != 0.25:  # Within the data's range, only a mask can say that it is none.
        forms += [np.ma.masked_array(marked, ~region), Scan(marked, region)]
        expected += expected[1:] * 2
    table = transformer.fit(X, Y).transform(forms)
    assert np.isfinite(table).all()
    assert_array_equal(table, transformer.transform(expected))


SHAPES = {
    "disc or ring": (RADII < 30, (RADII > 30) & (RADII < 42)),
    "small or big": (RADII < 14, RADII < 40),
}


def drawn(regions, n_per_class, seed, blurs=(1.5, 1.5)):
    noise = np.random.default_rng(seed).normal(size=(2, n_per_class, 96, 96))
    images = [ndimage.gaussian_filter(x, (0, b, b)) for x, b in zip(noise, blurs, strict=True)]
    masks = np.repeat(regions, n_per_class, axis=0)
    return with_regions(np.concatenate(images), masks), np.repeat([0, 1], n_per_class)


@pytest.mark.parametrize("use_surroundings", [False, True])
@pytest.mark.parametrize("shapes", SHAPES)
def test_the_classifier_does_not_learn_size_or_shape(shapes, use_surroundings):
    classifier = TextureClassifier(use_surroundings=use_surroundings)
    classifier.fit(*drawn(SHAPES[shapes], 10, 0))
    assert classifier.score(*drawn(SHAPES[shapes], 100, 1)) <= 0.62


@pytest.mark.parametrize("shapes", SHAPES)
def test_the_classifier_follows_the_texture_when_the_shapes_change_places(shapes):
    classifier = TextureClassifier(max_zoom=1).fit(*drawn(SHAPES[shapes], 8, 0, (0.7, 1.5)))
    assert classifier.score(*drawn(SHAPES[shapes][::-1], 20, 1, (0.7, 1.5))) >= 0.95
    assert classifier.predict_map(
        np.ma.getdata(drawn(SHAPES[shapes], 1, 2, (0.7, 1.5))[0][1]), 64
    ).labels.all()


def test_regions_that_say_nothing_of_their_class_are_used_whole():
    radii = np.random.default_rng(0).uniform(15, 45, 24)
    images, labels = make_textures(2, 12, 96)
    assert (
        TextureClassifier().fit(with_regions(images, radii[:, None, None] > RADII), labels).patches_
        is None
    )


@pytest.mark.parametrize(
    "model", [TextureClassifier(), TextureRetriever(RieszCovariance(4, 4))], ids=name_of
)
def test_our_estimators_answer_with_the_scales_that_there_are(model):
    images, labels = make_textures(3, 8, 96, noise=0.2)
    queries, truth = make_textures(3, 8, 96, rotate=True, noise=0.2, random_state=1)
    radii = np.tile([45, 14, 45, 30, 20, 45, 45, 1], 3)[:, None, None]
    clone(model).fit(with_regions(images, [RADII < 1] * 24), labels).predict(queries)
    model.fit(with_regions(images, radii > RADII), labels)
    assert model.score(with_regions(queries, [RADII < 14] * 24), truth) >= 0.9
    assert model.score(queries, truth) >= 0.9
    assert_allclose(model.predict_proba([Scan(queries[0], RADII < 1)]).sum(), 1)


@pytest.mark.parametrize("form", ["transparency", "a step of the user's"])
def test_size_is_not_learned_however_the_region_is_given(form):
    def given(n_per_class, seed):
        masked, labels = drawn(SHAPES["small or big"], n_per_class, seed)
        if form != "transparency":
            return [image.filled(np.nan) for image in masked], labels
        layers = [np.dstack([128 + 150 * x.data, 255 * ~x.mask]).clip(0, 255) for x in masked]
        return [Image.fromarray(both.astype("u1")) for both in layers], labels

    mask = FunctionTransformer(lambda images: list(map(np.ma.masked_invalid, images)))
    features = None if form == "transparency" else make_pipeline(mask, RieszCovariance(4, 2))
    classifier = TextureClassifier(features).fit(*given(10, 0))
    assert classifier.patches_
    assert classifier.score(*given(100, 1)) <= 0.62


def test_a_class_of_thin_regions_neither_silences_the_classifier_nor_costs_the_others():
    images, labels = make_textures(4, 8, 96, noise=0.2)
    queries, truth = make_textures(4, 10, 96, rotate=True, noise=0.2, random_state=1)
    bar = abs(np.indices((96, 96))[0] - 40.5) < 3
    regions = with_regions(images, [RADII < 40 if label else bar for label in labels])
    classifier = TextureClassifier().fit(regions, labels)
    assert classifier.wider_.classes_.tolist() == [1, 2, 3]
    probabilities = classifier.predict_proba(queries)
    assert np.mean(probabilities.argmax(axis=1) == truth) >= 0.9
    assert_allclose(
        classifier.predict_map(queries[-1], 96).probabilities[0, 0], probabilities[-1], atol=0.02
    )
    assert TextureClassifier(blind_to_shape=False).fit(regions, labels).patches_ is None


def test_a_later_step_never_meets_the_gaps_in_the_classifiers_own_views():
    features = make_pipeline(RieszCovariance(2, 1), PCA(3))
    classifier = TextureClassifier(features).fit(with_regions(X, [RADII < 4.5] * 6), Y)
    probabilities = classifier.predict_map(Scan(X[0], RADII < 30), 32, 8).probabilities
    assert_allclose(probabilities.sum(axis=-1).compressed(), 1, rtol=1e-5)
