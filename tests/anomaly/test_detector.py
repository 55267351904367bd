"""The detector's forms of input, its errors and scikit-learn's conventions."""

import pickle
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator
from surfaces import cloth, fitted, grain, peak_of, spot, with_knot

from skriesz import Scan, TextureAnomalyDetector
from skriesz.anomaly._cues import describe
from skriesz.anomaly._settings import Learning, Looking, Scoring, detector_settings
from skriesz.riesz._dense import dense_settings

pytestmark = pytest.mark.filterwarnings("ignore:false_alarm_rate=")
FEW = [cloth(seed, (64, 80)) for seed in range(3)]
NEW = [cloth(9, (64, 80)), with_knot(cloth(9, (64, 80)))]


@pytest.fixture(scope="module")
def expected():
    return fitted(FEW).score_samples(NEW)


def test_the_common_checks_pass(monkeypatch):
    known = {}

    def remembered(tiler, tile):  # The checks fit to the same few rows again and again.
        key = tile.sample.pixels.astype(float).tobytes(), np.array(tile.exposure).tobytes()
        if key not in known:
            known[key] = describe(tiler, tile)
        return known[key]

    for module in "_scoring", "_training":
        monkeypatch.setattr(f"skriesz.anomaly.{module}.describe", remembered)
    # Some checks need outliers among images of two pixels, which differ only in their exposure.
    detector = TextureAnomalyDetector(keep_contrast=True, image_shape=(1, -1))
    results = check_estimator(detector, on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) >= 40


def test_the_methods_agree(detector):
    assert is_outlier_detector(detector)
    scores = detector.score_samples(NEW)
    np.testing.assert_array_equal(detector.decision_function(NEW), scores - detector.offset_)
    assert detector.predict(NEW).tolist() == [1, -1]
    assert clone(detector).fit_predict(iter(FEW)).tolist() == fitted(FEW).predict(FEW).tolist()


def test_a_pickle_names_only_public_classes_and_keeps_its_settings(detector, monkeypatch):
    saved, before = pickle.dumps(detector), detector.score_samples(NEW)
    assert b"skriesz.anomaly" not in saved
    monkeypatch.setattr("skriesz.anomaly._detector.detector_settings", None)
    np.testing.assert_array_equal(pickle.loads(saved).score_samples(NEW), before)


def test_the_groups_of_settings_share_no_name():
    names = [*Looking._fields, *Scoring._fields, *Learning._fields, *dense_settings(2)]
    assert len(set(names)) == len(names)


def test_memory_does_not_grow_with_the_images(monkeypatch):
    settings, peaks = detector_settings(2) | {"most_rows": 2000}, []
    monkeypatch.setattr("skriesz.anomaly._detector.detector_settings", lambda _: settings)
    monkeypatch.setattr("skriesz.anomaly._training._MOST_KEPT_BYTES", 2**17)
    for count in 3, 3, 12:
        tracemalloc.start()
        fitted(FEW[:1] * count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_keeping_the_cues_saves_a_filtering_and_changes_nothing(expected, monkeypatch):
    for n_bytes, n_passes in (2**24, 1), (0, 2):
        monkeypatch.setattr("skriesz.anomaly._training._MOST_KEPT_BYTES", n_bytes)
        with mock.patch("skriesz.anomaly._training.describe", wraps=describe) as spy:
            np.testing.assert_array_equal(fitted(FEW).score_samples(NEW), expected)
        assert spy.call_count == n_passes * len(FEW)


def test_threads_and_progress_change_nothing(expected, capsys):
    np.testing.assert_array_equal(fitted(FEW, n_jobs=2, verbose=1).score_samples(NEW), expected)
    assert "100%" in capsys.readouterr().err


def test_files_and_rows_give_what_arrays_give(expected, tmp_path):
    paths = [tmp_path / f"{index}.tif" for index in range(5)]
    for path, image in zip(paths, FEW + NEW, strict=True):
        Image.fromarray(image.astype("f4")).save(path)
    np.testing.assert_allclose(fitted(paths[:3]).score_samples(paths[3:]), expected, atol=0.01)
    rows = np.reshape(FEW + NEW, (5, -1))
    found = fitted(rows[:3], image_shape=(64, -1)).score_samples(rows[3:])
    np.testing.assert_array_equal(found, expected)


def test_any_channels_are_watched():
    def bands(seed):
        return np.array([grain(4 * seed + band, (64, 80)) for band in range(4)])

    detector, good = fitted([bands(seed) for seed in range(4)], channel_axis=0), bands(9)
    defective = np.array([*good[:3], with_knot(good[3])])
    assert (detector.color_, detector.n_channels_) == ("channels", 4)
    assert detector.predict([good, defective]).tolist() == [1, -1]


def test_finer_pixels_are_brought_to_the_resolution():
    detector = fitted([cloth(seed) for seed in range(4)], spacing=0.2)
    coarse = [cloth(9), with_knot(cloth(9))]
    fine = [Scan(np.kron(image, np.ones((2, 3))), spacing=(0.1, 0.2 / 3)) for image in coarse]
    np.testing.assert_allclose(
        detector.score_samples(fine), detector.score_samples(coarse), atol=0.05
    )
    assert np.hypot(*(peak_of(detector.anomaly_map(fine[1])) / (2, 3) - (40, 60))) < 4


def test_masked_pixels_have_no_effect(detector):
    image, outside = with_knot(cloth(9)), spot((96, 96), (40, 60), 15) > 0.5
    masked = [np.ma.masked_array(np.where(outside, v, image), outside) for v in (np.nan, 1e4)]
    decisions = detector.decision_function([*masked, Scan(image, ~outside)])
    np.testing.assert_allclose(decisions, decisions[0], atol=1e-4)
    assert decisions[0] > 0 > detector.decision_function([Scan(image, outside)])[0]


def test_a_volume_is_searched_whole_or_slice_by_slice(detector):
    volumes = [grain(seed, (32, 36, 40)) for seed in range(4)]
    solid = fitted(volumes[:3], spatial_dims=3)
    found = solid.anomaly_map(with_knot(volumes[3], (12, 20, 25)))
    assert solid.predict(volumes[3:]) == 1
    assert found.defects[12, 20, 25]
    stacks = [Scan(np.stack([NEW[0], last]), slice_axis=0) for last in NEW]
    assert detector.predict(stacks).tolist() == [1, -1]


def test_blank_good_images_make_any_mark_a_defect():
    blank = np.full((64, 80), 7.0)
    assert fitted([blank] * 2).predict([blank, with_knot(blank)]).tolist() == [1, -1]


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, np.nan, "auto", None])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(ValueError, match="false_alarm_rate must lie between 0 and 1"):
        TextureAnomalyDetector(rate).fit(FEW)


def test_a_failed_fit_leaves_the_detector_as_it_was(expected):
    with pytest.raises(NotFittedError):
        TextureAnomalyDetector().anomaly_map(NEW[0])
    detector = fitted(FEW)
    with pytest.raises(ValueError, match=r"Sample 1 .*NaN"):
        detector.fit([grain(0), np.where(np.eye(96), np.nan, grain(1))])
    np.testing.assert_array_equal(detector.score_samples(NEW), expected)
    with pytest.raises(ValueError, match=r"fitted with false_alarm_rate=0\.05"):
        detector.set_params(false_alarm_rate=0.5).predict(NEW)


@pytest.mark.parametrize(("count", "names"), [(1, "Sample 9"), (2, "Sample 18, Sample 19")])
def test_training_images_of_a_rare_kind_are_named(count, names):
    images = [*map(cloth, range(9 * count)), *map(grain, range(count))]
    with pytest.warns(UserWarning, match=f"surface of their own: {names}\\.") as caught:
        TextureAnomalyDetector(0.2).fit(images)
    assert len(caught) == 1
