"""What is a defect, what is none, and how often a good image raises an alarm."""

from functools import partial

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score
from surfaces import cloth, fitted, grain, peak_of, spot, with_knot

from skriesz import TextureAnomalyDetector
from skriesz._utils.cells import block_maxima
from skriesz._utils.lattices import Lattice
from skriesz.anomaly._light import trend
from skriesz.anomaly._odd_images import find_defective
from skriesz.anomaly._settings import Learning, Looking

GOOD = cloth(100)
ROWS, COLUMNS = np.indices(GOOD.shape)
PATCH = spot(GOOD.shape, (40, 60), 14)
DEFECTS = {
    "knot": with_knot(GOOD),
    "crack": GOOD - 30 * np.exp(-((ROWS - COLUMNS + 20.0) ** 2) / 2) * (PATCH > 0.3),
    "broken thread": np.where((abs(ROWS - 40) < 3) & (PATCH > 0.3), 120, GOOD),
    "worn patch": 120 + (GOOD - 120) * (1 - 0.5 * PATCH),
    "faint stain": GOOD - 8 * PATCH,
    "patch turned by 45°": np.where(PATCH > 0.5, cloth(101, degrees=45), GOOD),
    "patch turned by 90°": np.where(PATCH > 0.5, cloth(101, degrees=90), GOOD),
}


@pytest.mark.parametrize("name", DEFECTS)
def test_a_defect_is_found_in_its_place(detector, name):
    assert detector.predict([GOOD, DEFECTS[name]]).tolist() == [1, -1]
    assert np.hypot(*(peak_of(detector.anomaly_map(DEFECTS[name])) - (40, 60))) < 22


def test_a_knot_at_the_edge_is_found(detector):
    found = detector.anomaly_map(with_knot(GOOD, (4, 50)))
    assert found.defects[4, 50]


@pytest.mark.parametrize("other", [grain(0), cloth(0, period=14), np.full((96, 96), 120.0)])
def test_another_surface_is_a_defect_as_a_whole(detector, other):
    assert detector.anomaly_map(other).defects.mean() > 0.5


def test_a_part_at_another_angle_is_no_defect(detector):
    turned = [cloth(200 + degrees, degrees=degrees) for degrees in range(5, 180, 12)]
    assert np.sum(detector.predict(turned) == -1) <= 3
    assert np.all(detector.predict([with_knot(image) for image in turned]) == -1)


def test_flips_and_quarter_turns_keep_the_score(detector):
    image = DEFECTS["crack"]
    scores = detector.score_samples([image, image.T, np.rot90(image), image[::-1]])
    np.testing.assert_allclose(scores, scores[0], atol=0.05)


def test_the_corners_of_a_turned_image_are_left_out(detector):
    found = detector.anomaly_map(ndimage.rotate(cloth(101), 30))
    assert np.isnan(np.asarray(found)[3, 3])
    assert not found.defects.any()
    assert detector.predict([ndimage.rotate(DEFECTS["knot"], 30)]) == -1


def test_a_blank_side_or_hole_is_a_defect_and_no_padding(detector):
    holed = ndimage.rotate(cloth(101), 30)
    holed[60:70, 60:70] = 0
    assert detector.predict([np.where(ROWS < 12, 0, GOOD), holed]).tolist() == [-1, -1]


def test_exposure_and_uneven_light_hardly_change_the_score(detector):
    for image in GOOD, DEFECTS["knot"]:
        ramp = 0.8 + 0.4 * (ROWS + COLUMNS) / 190
        same, exposed, lit = detector.score_samples([image, 1e-3 * image - 7, image * ramp])
        assert exposed == pytest.approx(same, abs=0.01)
        assert lit == pytest.approx(same, abs=0.5)


def test_keep_contrast_makes_the_exposure_count():
    detector = fitted([cloth(seed) for seed in range(4)], keep_contrast=True)
    assert detector.predict([GOOD, GOOD + 30, 2 * GOOD - 120]).tolist() == [1, -1, -1]


def test_a_stain_of_another_colour_is_a_defect_at_any_exposure():
    def dyed(seed):
        noise = np.random.default_rng(seed).normal(0, 1, (96, 96, 3))
        return cloth(seed)[..., None] * [1.2, 0.9, 0.6] + noise

    detector, good = fitted([dyed(seed) for seed in range(6)]), dyed(100)
    # Both keep the luminance.
    stained, redyed = (good + a * np.array([10, -5.1, 0]) for a in (PATCH[..., None], 4))
    assert detector.color_ == "joint"
    assert detector.predict([good, stained, redyed]).tolist() == [1, -1, -1]
    forms = [stained.astype("u1"), 257 * stained.astype("u1").astype("u2"), stained // 1 / 255]
    np.testing.assert_allclose(np.diff(detector.score_samples(forms)), 0, atol=0.02)
    plain = fitted([dyed(seed) for seed in range(6)], color="luminance")
    assert plain.predict([stained]) == 1

    greys = [GOOD, DEFECTS["knot"]]
    expected = plain.decision_function(greys)
    mixed = detector.decision_function([stained, *greys, *(np.dstack([a] * 3) for a in greys)])
    np.testing.assert_allclose(mixed[1:], np.tile(expected, 2), atol=1e-4)
    assert mixed[0] == detector.decision_function([stained])[0]
    found = detector.anomaly_map(greys[1])
    assert found.threshold - found.scores.max() == pytest.approx(expected[1], abs=1e-4)


def test_one_image_of_each_of_several_kinds_is_enough():
    makers = [cloth, grain, partial(grain, sigma=2.5)]
    detector = fitted([make(0, (160, 160)) for make in makers])
    good = [make(1, (96, 96)) for make in makers]
    assert len(detector.kinds_) >= 3
    assert detector.predict(good + [with_knot(a) for a in good]).tolist() == [1] * 3 + [-1] * 3


def test_the_rate_holds_for_images_of_other_sizes():
    detector = TextureAnomalyDetector(0.25).fit([grain(seed) for seed in range(40)])
    for shape in (64, 64), (96, 96), (192, 256):
        alarms = detector.predict([grain(seed, shape) for seed in range(100, 140)]) == -1
        assert 0.02 < alarms.mean() < 0.45


def test_small_images_raise_no_more_alarms_than_the_large_training_ones():
    detector = TextureAnomalyDetector(0.1).fit([grain(seed, (192, 192)) for seed in range(19)])
    assert np.mean(detector.predict([grain(seed, (56, 56)) for seed in range(100, 200)]) < 0) < 0.2


def test_too_few_images_for_the_rate_bring_a_warning_and_a_wider_margin():
    images = [cloth(seed, (48, 48)) for seed in range(4)]
    enough = TextureAnomalyDetector(0.2).fit(images)
    assert enough.offset_ == enough.held_out_scores_.min()
    with pytest.warns(UserWarning, match="needs at least 99 good images.*too few: 4"):
        assert TextureAnomalyDetector(0.01).fit(images).offset_ < enough.offset_


def test_small_training_images_bring_a_warning_for_larger_ones():
    with pytest.warns(UserWarning, match="too small to set a threshold for larger"):
        fitted([cloth(0, (32, 32))]).predict([GOOD])


@pytest.mark.parametrize(("count", "flawed"), [(6, [3]), (15, [0, 9, 14])])
def test_defective_training_images_are_named_and_left_out(count, flawed):
    images = [with_knot(cloth(seed)) if seed in flawed else cloth(seed) for seed in range(count)]
    names = ", ".join(f"Sample {index}" for index in flawed)
    with pytest.warns(UserWarning, match=f"defect are left out: {names}\\."):
        detector = TextureAnomalyDetector(0.2).fit(images)
    clean = TextureAnomalyDetector(0.2).fit(np.delete(images, flawed, axis=0))
    assert sorted(detector.held_out_scores_.argsort()[: len(flawed)]) == flawed
    new = [cloth(99), with_knot(cloth(99), (70, 20))]
    np.testing.assert_array_equal(detector.decision_function(new), clean.decision_function(new))
    assert detector.predict(new)[1] == -1


@pytest.mark.filterwarnings("error")
def test_a_mark_that_many_training_images_have_is_learned():
    images = [with_knot(cloth(seed)) if seed % 3 == 0 else cloth(seed) for seed in range(20)]
    assert TextureAnomalyDetector().fit(images).decision_function([with_knot(cloth(99))]) > -0.5


@pytest.mark.parametrize(("rate", "scale"), [(0.05, 0.45), (0.05, 2), (0.01, 1)])
def test_leaving_out_adds_about_a_tenth_to_the_false_alarms(rate, scale):
    scores = -np.random.default_rng(0).gumbel(2, scale, 200_000)
    assert find_defective(scores, rate, Learning()).mean() == pytest.approx(rate / 10, rel=0.2)


def test_the_trend_of_a_plane_is_that_plane_up_to_the_edges():
    plane = (np.indices((50, 70)) * [[[0.02]], [[-0.01]]]).sum(axis=0, dtype="f4")[..., None]
    lattice = Lattice(plane, (2, 2), (1.0, 1.0), np.ones_like(plane))
    np.testing.assert_allclose(trend(lattice, Looking()), plane, atol=0.01)


def test_block_maxima_take_in_the_last_smaller_blocks():
    values = np.random.default_rng(0).normal(size=(7, 10))
    expected = [[values[i : i + 2, j : j + 4].max() for j in (0, 4, 8)] for i in (0, 2, 4, 6)]
    np.testing.assert_array_equal(block_maxima(values, (2, 4)), expected)


def test_real_defects_in_a_fabric(data_folder):
    folder = data_folder / "AITEX" / "03"
    if not folder.is_dir():
        pytest.skip("SKRIESZ_DATA has no AITEX")
    train, good, defective = (
        sorted(folder.glob(f"{p}/*.png")) for p in ("train", "good", "defect")
    )
    scores = fitted(map(Image.open, train[:6])).score_samples(good + defective)
    assert roc_auc_score([1] * len(good) + [0] * len(defective), scores) > 0.95


def test_the_rate_holds_for_images_much_larger_than_small_training_ones():
    images = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(24, 192, 192)), (0, 1, 1)
    )
    detector = TextureAnomalyDetector().fit(
        images[:4].reshape(4, 4, 48, 4, 48).swapaxes(2, 3).reshape(-1, 48, 48)
    )
    assert np.mean(detector.predict(images[4:]) == -1) <= 0.15
    images[4, 100, 60:90] -= 8 * images.std()
    assert detector.anomaly_map(images[4]).defects[100, [75, 160]].tolist() == [True, False]
