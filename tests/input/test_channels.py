"""Any number of channels, and transparency."""

import numpy as np
import pytest
import tifffile
from estimators import all_estimators, name_of, output, transformers
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone

from skriesz import RieszFilterbank, Scan, TextureClassifier, riesz_transform, with_regions
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = make_textures(2, 2, (40, 44), noise=0.3)
BANDS = np.clip(
    128 + 30 * np.stack([np.roll(X, 7 * k, 1) + k * X[::-1] / 9 for k in range(5)], 1), 0, 255
)
BANDS = BANDS.astype(np.uint8)
DISC = np.hypot(*np.indices((40, 44)) - 20) < 18


def bank(**options):
    return RieszFilterbank(2, 2, **options)


@pytest.mark.parametrize("n_bands", [1, 2, 4, 5])
def test_each_channel_gets_the_features_that_it_has_alone(n_bands):
    features = bank(color="channels", channel_axis=0)
    table = features.fit_transform(BANDS[:, :n_bands])
    assert_allclose(table, np.hstack([bank().fit_transform(BANDS[:, k]) for k in range(n_bands)]))
    assert features.get_feature_names_out()[-1] == f"channel{n_bands - 1}_scale2_riesz_2_0"
    assert len(features.get_feature_wavelengths()) == table.shape[1]


@pytest.mark.parametrize("estimator", all_estimators(color="channels"), ids=name_of)
def test_channels_may_lie_on_any_axis_and_have_regions(estimator):
    results = []
    for axis, form in (0, np.asarray), (-1, list), (1, list):
        name = "channel_axis" if hasattr(estimator, "channel_axis") else "features__channel_axis"
        images = form([np.moveaxis(bands, 0, axis) for bands in BANDS[:, :4]])
        fitted = clone(estimator).set_params(**{name: axis}).fit(images, Y)
        results.append([output(fitted, images), output(fitted, with_regions(images, [DISC] * 4))])
    assert_allclose(results[1:], [results[0]] * 2, atol=1e-5)


def test_the_luminance_of_bands_is_their_mean():
    assert_allclose(
        bank(channel_axis=0).fit_transform(BANDS), bank().fit_transform(BANDS.mean(1)), atol=1e-6
    )
    assert_allclose(
        riesz_transform(BANDS[0], channel_axis=0), riesz_transform(BANDS[0].mean(0)), atol=1e-3
    )


def test_volumes_have_channels_too():
    volumes = make_textures(2, 1, 16, spatial_dims=3)[0]
    table = bank(color="channels", channel_axis=0, spatial_dims=3).fit_transform([volumes])
    assert_allclose(table.reshape(2, -1), bank(spatial_dims=3).fit_transform(volumes))


@pytest.mark.parametrize("n_bands", [2, 4, 5])
@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_a_file_says_where_its_channels_are(tmp_path, flavour, n_bands):
    paths = [tmp_path / f"{index}.tif" for index in range(4)]
    for path, bands in zip(paths, BANDS[:, :n_bands], strict=True):
        tifffile.imwrite(
            path, bands, photometric="minisblack", metadata={"axes": "CYX"}, **{flavour: True}
        )
    options = {"color": "channels", "max_zoom": 1}
    read = TextureClassifier(bank(), **options).fit(paths, Y)
    given = TextureClassifier(bank(), channel_axis=0, **options).fit(BANDS[:, :n_bands], Y)
    assert_allclose(
        read.predict_map(paths[0], 32).probabilities,
        given.predict_map(BANDS[0, :n_bands], 32).probabilities,
        atol=1e-5,
    )


@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_fully_transparent_pixels_are_outside_the_region(transformer, tmp_path):
    expected = transformer.fit(X, Y).transform([Scan(BANDS[0, 0], DISC)])
    clear = np.dstack([*[np.where(DISC, BANDS[0, 0], 9)] * 3, 255 * DISC]).astype(np.uint8)
    soft = np.dstack([clear[..., 0], DISC * (BANDS[0, 1] | 1)])
    Image.fromarray(soft).save(tmp_path / "soft.png")
    forms = [clear, clear / 255, Image.fromarray(clear), tmp_path / "soft.png"]
    assert_allclose(transformer.transform(forms), expected.repeat(4, 0), atol=1e-4)
    assert_allclose(transformer.transform(clear[None]), expected, atol=1e-4)
    seeing = clone(transformer).set_params(use_surroundings=True).fit(X, Y)
    assert_array_equal(
        *seeing.transform([clear, np.where(DISC[..., None], clear, np.uint8([99, 9, 200, 0]))])
    )


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (np.moveaxis(BANDS[:, :4], 1, -1), {}, "may be alpha.*channel_axis=-1"),
        (np.moveaxis(BANDS[:, :2], 1, -1), {}, "last axis holds channels, set channel_axis=-1"),
        (BANDS, {}, "channel_axis=0"),
        (BANDS[0], {"channel_axis": 0}, r"channel_axis=0 it needs.*pass \[X\]"),
        (BANDS, {"channel_axis": 3}, "channel_axis"),
        (
            [BANDS[0], BANDS[1, :2]],
            {"channel_axis": 0, "color": "channels"},
            "Sample 1 has 2 channels",
        ),
    ],
)
def test_channels_are_never_guessed(images, options, message):
    with pytest.raises(ValueError, match=message):
        bank(**options).fit_transform(images)


def test_a_fourth_band_that_tifffile_took_for_alpha_is_not_dropped(tmp_path):
    bands = np.moveaxis(BANDS[0, :4], 0, -1)
    tifffile.imwrite(tmp_path / "a.tif", bands)
    with pytest.raises(ValueError, match="channel_axis=-1"):
        bank().fit_transform([tmp_path / "a.tif"])
    assert_array_equal(
        *bank(color="channels", channel_axis=-1).fit_transform([tmp_path / "a.tif", bands])
    )
