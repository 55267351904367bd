"""What X may be, for every estimator."""

import numpy as np
import pandas as pd
import pytest
from estimators import all_estimators, name_of, output, transformers
from PIL import Image
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skriesz import RieszCovariance, RieszFilterbank, SteeredSignatureLearner, TextureClassifier
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TEXTURES, Y = make_textures(2, 3, (37, 42), noise=0.3)
X = np.clip(128 + 30 * TEXTURES, 0, 255).astype(np.uint8)
COLOUR = np.stack([X, X[::-1], X[:, ::-1]], axis=-1)


@pytest.fixture(scope="module", params=all_estimators(), ids=name_of)
def fitted(request):
    return clone(request.param).fit(*make_textures(2, 3, 40, random_state=1))


def saved(images, folder):
    paths = [folder / f"{index}.png" for index in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    return paths


def as_memmap(folder):
    np.save(folder / "stack.npy", X)
    return np.load(folder / "stack.npy", mmap_mode="r")


FORMS = {
    "list": lambda _: list(X),
    "nested lists": lambda _: X.tolist(),
    "generator": lambda _: (image for image in X),
    "object array": lambda _: np.fromiter(X, object),
    "read-only memmap": as_memmap,
    "PIL images": lambda _: [Image.fromarray(image) for image in X],
    "paths": lambda folder: saved(X, folder),
    "array of strings": lambda folder: np.array(saved(X, folder), str),
    "series of strings": lambda folder: pd.Series(
        map(str, saved(X, folder)), index=range(9, 3, -1)
    ),
    "big-endian": lambda _: X.astype(">i4"),
    "half precision": lambda _: X.astype("f2"),
    "long double": lambda _: X.astype(np.longdouble),
    "Fortran order": lambda _: np.asfortranarray(X),
    "strided": lambda _: X.repeat(2, axis=2)[:, :, ::2],
    "uint16 on a large offset": lambda _: X + np.uint16(65000),
    "float64 on a huge offset": lambda _: X + 1e12,
    "tiny units": lambda _: X * 1e-200,
    "huge units": lambda _: X * 1e200,
    "grey as RGB": lambda _: np.stack([X] * 3, axis=-1),
    "one channel": lambda _: X[..., None],
    "nothing masked": lambda _: np.ma.masked_array(X, np.zeros(X.shape, bool)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_images_gives_the_same_result(fitted, form, tmp_path):
    np.testing.assert_allclose(output(fitted, FORMS[form](tmp_path)), output(fitted, X), atol=2e-4)


@pytest.mark.parametrize("form", FORMS)
def test_the_classifier_trains_alike_on_every_form(form, tmp_path):
    found, expected = (TextureClassifier(max_zoom=1).fit(x, Y) for x in (FORMS[form](tmp_path), X))
    np.testing.assert_allclose(
        found.decision_function(COLOUR), expected.decision_function(COLOUR), atol=0.02
    )


def test_an_images_result_does_not_depend_on_its_neighbours(fitted):
    mixed = [X[0], X[1, :31, :33].astype(float), X[2] > 128, X[3], COLOUR[4]]
    expected = np.vstack([output(fitted, [image]) for image in mixed])
    np.testing.assert_allclose(output(fitted, mixed), expected, atol=1e-5)


def test_colour_becomes_luminance_from_arrays_and_files(fitted, tmp_path):
    expected = output(fitted, COLOUR @ [0.299, 0.587, 0.114])
    opaque, translucent = (np.concatenate([COLOUR, a[..., None]], -1) for a in (X | 255, X | 1))
    for images in COLOUR, opaque, saved(translucent, tmp_path):
        np.testing.assert_allclose(output(fitted, images), expected, atol=2e-4)


def test_the_input_is_not_modified(fitted):
    images = TEXTURES.astype(np.float32)
    output(clone(fitted).fit(images, Y), images)
    np.testing.assert_array_equal(images, TEXTURES.astype(np.float32))


@pytest.mark.parametrize("transformer", transformers(color="channels"), ids=name_of)
def test_channels_can_be_kept_apart(transformer):
    table = transformer.fit_transform(COLOUR, Y).reshape(len(X), 3, -1)
    green = transformer.transform(COLOUR[..., 1]).reshape(table.shape)
    np.testing.assert_allclose(table[:, 1], green[:, 0], atol=1e-5)
    assert not np.allclose(table[:, 0], table[:, 1], atol=1e-3)
    assert transformer.get_feature_names_out()[-1].startswith("blue_")


@pytest.mark.parametrize("estimator", all_estimators(keep_contrast=True), ids=name_of)
def test_contrast_can_be_kept_while_offset_is_not(estimator):
    expected = output(estimator.fit(TEXTURES, Y), TEXTURES)
    np.testing.assert_allclose(output(estimator, TEXTURES + 500), expected, atol=2e-3)
    assert not np.allclose(output(estimator, 3 * TEXTURES), expected, atol=2e-3)


@pytest.mark.parametrize("shape", [(37, 42), (-1, 42), (37, -1)])
def test_rows_are_images_of_image_shape(shape):
    masked = np.ma.masked_greater(X, 170)
    for images in X, masked:
        rows = RieszFilterbank(image_shape=shape).fit_transform(images.reshape(len(X), -1))
        np.testing.assert_array_equal(rows, RieszFilterbank().fit_transform(images))


@pytest.mark.parametrize("shape", [(1, 1), (1, 17), (2, 3), (7, 5), (131, 3)])
def test_tiny_images_warn_and_give_finite_results(fitted, shape):
    with pytest.warns(UserWarning, match=r"largest useful n_scales is \d"):
        assert np.isfinite(output(fitted, [np.random.default_rng(0).random(shape)])).all()


def test_flat_images_give_one_finite_result(fitted):
    result = output(fitted, [np.full((40, 40), value) for value in (0, 0.1, 65535)])
    assert np.isfinite(result).all()
    np.testing.assert_allclose(result, result[[0, 0, 0]], atol=1e-9)
    assert np.isfinite(output(clone(fitted).fit(np.ones((4, 40, 40)), [0, 0, 1, 1]), X)).all()


def with_value(value):
    images = TEXTURES.copy()
    images[4, 5, 6] = value
    return images


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (with_value(np.nan), "Sample 4 contains NaN.*masked_invalid"),
        (list(with_value(-np.inf)), "Sample 4 contains NaN or infinity"),
        ([*TEXTURES[:5], TEXTURES[5] * 1j], "Sample 5 is complex"),
        ([*X[:5], np.ma.masked_all((9, 9))], "Sample 5 has an empty region"),
        ([*X[:5], np.ones((0, 9))], "Sample 5 has no pixels"),
        ([*X[:5], None], "Sample 5 is missing"),
        ([*X[:5], np.broadcast_to(np.uint8(0), (30000, 30000))], "Sample 5.*limit"),
        (X[0], r"one image, pass \[X\].*image_shape.*FeatureUnion"),
        (COLOUR[0], r"one image with channels; pass \[X\]"),
        (X[0, ..., None], "one image with channels"),
        (np.moveaxis(COLOUR, -1, 1), "channels come first, set channel_axis=0"),
        (np.ones((6, 20, 20, 20)), "spatial_dims=3.*2-D only"),
        ("image.png", r"pass \[X\]"),
        (".", "load_image_folder"),
        ([], "no images"),
    ],
)
def test_bad_images_are_refused_with_cause_and_remedy(fitted, images, message):
    with pytest.raises(ValueError, match=message):
        output(fitted, images)
    with pytest.raises(ValueError, match=message):
        clone(fitted).fit(images, Y)


def test_an_unreadable_file_is_named(fitted, tmp_path):
    paths = saved(X, tmp_path)
    paths[3].write_bytes(paths[3].read_bytes()[:200])
    with pytest.raises(ValueError, match=r"3\.png cannot be read.*truncated"):
        output(fitted, paths)


def test_parameters_changed_after_fit_are_refused_until_they_are_set_back(fitted):
    name = next(name for name in ("n_scales", "max_zoom", "metric") if hasattr(fitted, name))
    expected, original = output(fitted, X), getattr(fitted, name)
    try:
        with pytest.raises(ValueError, match=f"fitted with {name}=.*Fit it again"):
            output(fitted.set_params(**{name: 4}), X)
    finally:
        fitted.set_params(**{name: original})
    np.testing.assert_array_equal(output(fitted, X), expected)


@pytest.mark.parametrize("kind", [RieszFilterbank, RieszCovariance, SteeredSignatureLearner])
@pytest.mark.parametrize("integer", [np.uint8, np.int64])
def test_numpy_integers_are_integers(kind, integer):
    found = kind(integer(11), integer(2)).fit_transform(X, Y)
    np.testing.assert_array_equal(found, kind(11, 2).fit_transform(X, Y))


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_a_contrast_that_single_precision_cannot_keep_is_refused(gain):
    with pytest.raises(ValueError, match=r"Sample 0 varies by.*Change its units"):
        RieszCovariance(keep_contrast=True).fit_transform(TEXTURES * gain)


def test_one_transformer_cannot_follow_another():
    with pytest.raises(ValueError, match="FeatureUnion"):
        make_pipeline(RieszFilterbank(), RieszCovariance()).fit(X)


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_labels_of_the_wrong_length_are_refused(estimator):
    with pytest.raises(ValueError, match="6 images and 5 labels"):
        estimator.fit(X, Y[:5])


@pytest.mark.parametrize("estimator", [SteeredSignatureLearner(), TextureClassifier()], ids=name_of)
def test_one_class_is_refused(estimator):
    with pytest.raises(ValueError, match="at least 2 classes"):
        estimator.fit(X, ["a"] * 6)


@pytest.mark.parametrize("index", [2, 4, 5])
def test_estimators_for_images_alone_say_so(index):
    with pytest.raises(ValueError, match="2-D only"):
        transformers(spatial_dims=3)[index].fit(np.ones((2, 9, 9, 9)), [0, 1])
