import pickle
import warnings

import joblib
import numpy as np
import pytest
from estimators import name_of, transformers
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from skriesz import FeatureMap, RieszCovariance, RieszFilterbank, Scan, local_orientation
from skriesz._windows.grid import Windows
from skriesz.datasets import make_textures

X, Y = make_textures(2, 2, 64, noise=0.3)
IMAGE = make_textures(1, 1, (100, 130), rotate=True, noise=0.3)[0][0]
DISC = np.hypot(*np.indices(IMAGE.shape) - 35) < 34
FILTERBANK = RieszFilterbank(2, 2).fit(X)


def by_transform(transformer, found, cut):
    """The features of `cut(box)` for each window, or NaN where that is None."""
    boxes = Windows.covering(found.image_shape, found.window, found.stride).boxes()
    parts = {index: part for index, box in enumerate(boxes) if (part := cut(box)) is not None}
    table = np.full((len(boxes), len(found.feature_names)), np.nan)
    with warnings.catch_warnings(action="ignore"):
        table[list(parts)] = transformer.transform(list(parts.values()))
    return table.reshape(found.values.shape)


def assert_matches(transformer, found, cut):
    expected = by_transform(transformer, found, cut)
    assert_allclose(found.values, expected, rtol=1e-4, atol=1e-4)


def warnings_of(transformer, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = transformer.transform_map(*arguments)
    return found, [str(warning.message) for warning in caught]


@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_each_window_has_the_features_that_transform_gives(transformer):
    with warnings.catch_warnings(action="ignore"):
        found = transformer.fit(X, Y).transform_map(IMAGE, (64, 70), (18, 20))
    assert found.values.shape[:2] == (3, 4)
    assert_array_equal(found.feature_names, transformer.get_feature_names_out())
    expected = by_transform(transformer, found, IMAGE.__getitem__)
    tolerance = 0.1 if isinstance(transformer, RieszCovariance) else 1e-5
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("use_surroundings", [False, True])
@pytest.mark.filterwarnings("ignore:.*have features that are NaN")
def test_windows_describe_their_part_of_a_region(use_surroundings):
    transformer = RieszFilterbank(2, 2, use_surroundings=use_surroundings).fit(X)
    found = transformer.transform_map(Scan(IMAGE, DISC), 32, 16)
    assert_matches(transformer, found, lambda b: Scan(IMAGE[b], DISC[b]) if DISC[b].any() else None)
    assert np.isnan(found.to_pixels()[~DISC]).all()
    assert np.isfinite(found.to_pixels()[20:50, 20:50]).all()


def test_a_volume_with_channels_and_a_spacing():
    volume = np.random.default_rng(0).random((2, 20, 30, 30))
    options = {"spatial_dims": 3, "color": "channels", "channel_axis": 0, "spacing": (2, 1, 1)}
    transformer = RieszFilterbank(1, 1, **options).fit([volume])
    found = transformer.set_output(transform="pandas").transform_map(volume, (8, 16, 16), 7)
    assert found.values.shape == (2, 3, 3, 6)
    assert_matches(transformer, found, lambda box: volume[:, *box])


def test_a_subclass_keeps_its_own_transform():
    class Doubled(RieszCovariance):
        def transform(self, X):
            return 2 * super().transform(X)

    transformer = Doubled(2, 2).fit(X)
    assert_matches(transformer, transformer.transform_map(IMAGE, 64, 30), IMAGE.__getitem__)


def test_blocks_of_a_memmap_leave_no_seams_on_threads_or_dask(tmp_path, capsys):
    from distributed import Client

    np.save(tmp_path / "image.npy", np.tile(IMAGE, (1, 4)))
    image = np.load(tmp_path / "image.npy", mmap_mode="r")[::-1]
    transformer = RieszFilterbank(2, 2, n_jobs=2, verbose=1).fit(X)
    found = transformer.transform_map(image, 32, (40, 4))
    assert capsys.readouterr().err.count("100%") == 1
    assert_matches(transformer, found, image.__getitem__)
    client = Client(
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        threads_per_worker=2,
    )
    with client, joblib.parallel_config(backend="dask"):
        assert_array_equal(transformer.transform_map(image, 32, (40, 4)), found)
        angle = local_orientation(image, n_jobs=2).angle
    assert_array_equal(angle, local_orientation(image).angle)


@pytest.mark.parametrize("kind", [RieszFilterbank, RieszCovariance])
def test_each_warning_comes_once(kind):
    transformer = kind(2, 2, spacing=1, n_jobs=2).fit(X)
    assert warnings_of(transformer, Scan(IMAGE, DISC), 40)[1] == []
    for image, window, stride, message in [
        (IMAGE, 6, (30, 2), "too coarse for Sample 0 (each window of the image)"),
        (Scan(IMAGE, spacing=2), 32, (30, 1), "coarser than the resolution"),
        (Scan(IMAGE, DISC), 12, (30, 2), "too small or too thin"),
        (
            Scan(IMAGE, np.indices(IMAGE.shape)[0] > 70),
            64,
            64,
            "2 of the 2 windows over the region",
        ),
    ]:
        (text,) = warnings_of(transformer, image, window, stride)[1]
        assert message in text


@pytest.mark.parametrize("kind", [RieszFilterbank, RieszCovariance])
def test_a_nan_is_refused_or_spoils_only_its_windows(kind):
    image = IMAGE.copy()
    image[0, 0] = np.nan
    transformer = kind(2, 2).fit(X)
    with pytest.raises(ValueError, match="The image contains NaN"):
        transformer.transform_map(image, 32)
    found, (text,) = warnings_of(transformer.set_params(on_error="nan"), image, 32, 32)
    assert text.startswith("1 of the 12 windows")
    assert_matches(transformer, found, image.__getitem__)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 40))
def test_each_pixel_takes_the_window_whose_centre_is_nearest(window, stride, spare):
    centres = np.arange(spare // stride + 1) * stride + (window - 1) / 2
    grid = (1, window), (1, stride), (1, window + spare)
    pixels = FeatureMap(centres[None, :, None], np.array(["centre"]), *grid).to_pixels("centre")[0]
    places = np.arange(window + spare)
    assert_array_equal(abs(pixels - places), abs(centres - places[:, None]).min(axis=1))


def test_features_are_chosen_by_name():
    found = pickle.loads(pickle.dumps(FILTERBANK.transform_map(IMAGE, 32)))
    names = found.feature_names
    assert_array_equal(found[names[2]], found.values[..., 2])
    assert_array_equal(found.to_pixels(names[[3, 1]]), found.to_pixels()[..., [3, 1]])
    assert_array_equal(found.to_pixels(names[1]), found.to_pixels(found.values[..., 1]))
    with pytest.raises(KeyError, match=f"such as.*{names[0]}"):
        found[names[0].upper()]
    with pytest.raises(ValueError, match="for each window"):
        found.to_pixels(IMAGE)


def test_bad_input_and_huge_results_are_refused(tmp_path):
    with pytest.raises(NotFittedError):
        RieszFilterbank().transform_map(IMAGE)
    with pytest.raises(ValueError, match="larger than the image"):
        FILTERBANK.transform_map(IMAGE, 101)
    huge = np.broadcast_to(np.uint8(0), (20_000, 20_000))
    with pytest.raises(ValueError, match=r"GiB.*larger stride"):
        RieszCovariance().fit(X).transform_map(huge, 64, 1)
    grid = huge.shape, huge.shape, huge.shape
    with pytest.raises(ValueError, match=r"GiB.*Name the features"):
        FeatureMap(np.ones((1, 1, 26)), np.array([*"ab" * 13]), *grid).save(tmp_path / "map.tif")
