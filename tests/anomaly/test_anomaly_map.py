"""The map: its agreement with `predict`, tiles, files and its plot."""

import copy
import pickle

import matplotlib.pyplot as plt
import nibabel
import numpy as np
import pytest
import tifffile
from surfaces import cloth, fitted, spot, with_knot

from skriesz import AnomalyMap, Scan
from skriesz.plotting import plot_anomaly_map

GOOD = cloth(100, (75, 101))
KNOTTED = with_knot(GOOD)


@pytest.mark.parametrize("image", [GOOD, KNOTTED, Scan(KNOTTED, np.tri(75, 101, 31))])
def test_the_map_agrees_with_the_decision(detector, image):
    found, [decision] = detector.anomaly_map(image), detector.decision_function([image])
    assert np.asarray(found).shape == found.defects.shape == GOOD.shape
    assert found.threshold - found.scores.max() == pytest.approx(decision, abs=1e-5)
    assert found.defects.any() == (decision < 0)


def test_only_the_defect_is_marked_and_only_the_region_is_scored(detector):
    region = np.tri(96, 256, 180, bool)
    found = pickle.loads(
        pickle.dumps(detector.anomaly_map(Scan(with_knot(cloth(101, region.shape)), region)))
    )
    np.testing.assert_array_equal(np.isfinite(found), region)
    assert found.defects[40, 60]
    assert not found.defects[:, 130:].any()


def test_a_strong_defect_is_marked_in_its_own_place_alone(detector):
    place = spot((160, 160), (70, 90), 4)
    image = cloth(102, place.shape) - 600 * place
    found, [decision] = detector.anomaly_map(image), detector.decision_function([image])
    assert found.defects[place > 0.5].all()
    assert not found.defects[spot(place.shape, (70, 90), 20) < 0.5].any()
    assert found.threshold - found.scores.max() == pytest.approx(decision, abs=1e-4)


def test_a_cloth_that_is_a_little_unusual_does_not_hide_its_defect(detector):
    sound, place = cloth(102, (160, 160), period=7), spot((160, 160), (70, 90), 4)
    assert detector.anomaly_map(sound).defects.mean() > 0.5
    defects = detector.anomaly_map(sound - 150 * place).defects
    assert defects[place > 0.5].all()
    assert defects.mean() < 0.15


def test_a_halo_is_gone_with_use_surroundings_too():
    detector = fitted([cloth(seed) for seed in range(4)], use_surroundings=True)
    image = cloth(102, (160, 160)) - 600 * spot((160, 160), (70, 90), 4)
    assert 0 < detector.anomaly_map(image).defects.mean() < 0.05


def test_tiles_give_the_map_of_the_whole(detector):
    image, tiled = with_knot(cloth(5, (64, 1500)), (30, 750)), copy.deepcopy(detector)
    tiled.settings_["tile_values"], tiled.n_jobs = 2_000_000, 2
    assert len(tiled._tiler().cores(image.shape, (1.0, 1.0))) > 2
    whole, parts = detector.anomaly_map(image), tiled.anomaly_map(image)
    # The filters have long tails, which a margin cuts off. The threshold is near 3.
    assert np.abs(parts.scores - whole.scores).mean() < 0.03
    assert parts.scores.max() == pytest.approx(whole.scores.max(), abs=0.05)
    assert np.mean(parts.defects != whole.defects) < 0.005
    assert parts.threshold == whole.threshold > detector.anomaly_map(GOOD).threshold


def test_a_map_is_saved_on_its_files_grid(detector, tmp_path):
    affine = np.diag([-1.0, 1, 1, 1])
    nibabel.save(nibabel.Nifti1Image(KNOTTED, affine), tmp_path / "scan.nii")
    found = detector.anomaly_map(Scan(tmp_path / "scan.nii"))
    found.save(tmp_path / "defects.nii", defects=True)
    saved = nibabel.load(tmp_path / "defects.nii")
    np.testing.assert_array_equal(saved.affine, affine)
    assert saved.get_fdata()[40, 60] == 1
    assert saved.get_fdata().sum() == found.defects.sum()
    found = detector.anomaly_map(KNOTTED)
    found.save(tmp_path / "scores.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "scores.tif"), found)


def test_the_plot_outlines_defects_and_nothing_else(detector):
    plt.switch_backend("agg")
    good, knotted = (plot_anomaly_map(detector.anomaly_map(a), a) for a in (GOOD, KNOTTED))
    assert not good.collections
    assert knotted.collections[0].get_paths()[0].get_extents().contains(60, 40)
    assert good.images[1].get_clim() == knotted.images[1].get_clim()
    with pytest.raises(ValueError, match="volume"):
        plot_anomaly_map(AnomalyMap(np.zeros((4, 4, 4)), 1.0))
    plt.close("all")
