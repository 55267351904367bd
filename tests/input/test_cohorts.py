"""Cohorts: their resolution, thick slices, faulty samples, names and objects."""

import joblib
import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile
from estimators import all_estimators, name_of, output, transformers
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skriesz import (
    CurveletPOFeatures,
    RieszCovariance,
    RieszFilterbank,
    Scan,
    TextureClassifier,
    TextureRetriever,
    with_objects,
    with_regions,
)
from skriesz._input import samples
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = make_textures(2, 3, 64, noise=0.3)
RADII = np.hypot(*np.indices((64, 64)) - 31.5)


def bank(**options):
    return RieszFilterbank(2, 2, **options)


def resolution(*sizes):
    return bank().fit([Scan(X[0], spacing=(0.5, size)) for size in sizes]).resolution_


@pytest.mark.parametrize("odd", [(), (6.5,), (3.3,), (0.5,), (4, 5, 9)])
def test_a_few_odd_scans_do_not_move_the_resolution(odd):
    assert resolution(*[3] * 14, *odd) == 3


def test_the_resolution_suits_both_of_two_protocols_and_ignores_a_far_outlier():
    assert resolution(*[2] * 10, *[5] * 6) == resolution(2, 5) == 5
    spread = np.linspace(3, 4, 11)
    assert resolution(*spread, 20) == resolution(*spread)


def test_a_scan_that_is_too_coarse_is_named_and_changes_no_other_row():
    cohort = [Scan(x, spacing=1) for x in X]
    with pytest.warns(UserWarning, match=r"spacing of 2.5 is coarser.*: Sample 6 \(odd\)\. "):
        table = bank().fit_transform([*cohort, Scan(X[0], spacing=(1, 2.5), name="odd")])
    assert_array_equal(table[:-1], bank().fit_transform(cohort))


@pytest.mark.parametrize("wavelength", [3, 6, 12])
@pytest.mark.parametrize(
    "features", [RieszFilterbank(0), CurveletPOFeatures(scale_weights=None)], ids=repr
)
def test_a_wave_excites_the_feature_of_its_wavelength(features, wavelength):
    wave = np.cos(2 * np.pi * 0.75 * np.indices((128, 128))[1] / wavelength)
    [row] = features.fit_transform([Scan(wave, spacing=0.75)])
    assert features.get_feature_wavelengths()[row.argmax()] == wavelength


def test_a_covariance_has_the_longer_of_its_two_wavelengths():
    features = RieszCovariance(spacing=0.5).fit(X)
    found = dict(
        zip(features.get_feature_names_out(), features.get_feature_wavelengths(), strict=True)
    )
    assert found["log_cov_scale1_norm0_scale3_norm1"] == 8
    assert (found["mean_scale1_norm2"], found["mean_scale1_across2"]) == (2, 4)


SLICES = np.stack([X[0], X[1], X[3], X[4]], axis=-1)
SECTIONS = np.stack([RADII < 30, RADII < 0, RADII < 20, RADII < 2], axis=-1)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_slices_are_averaged_by_area_at_their_own_resolution(transformer, tmp_path):
    transformer.fit([Scan(x, spacing=0.7) for x in X], Y)
    parts = [Scan(SLICES[..., k], SECTIONS[..., k], spacing=0.7) for k in (0, 2)]
    areas = [part.region.sum() for part in parts]
    expected = np.average(transformer.transform(parts), axis=0, weights=areas)
    for name, voxels in ("scan", SLICES), ("mask", SECTIONS.astype("u1")):
        nibabel.save(
            nibabel.Nifti1Image(voxels, np.diag([0.7, 0.7, 5, 1])), tmp_path / f"{name}.nii"
        )
    scans = [
        Scan(SLICES, SECTIONS, spacing=(0.7, 0.7, 5), slice_axis=-1),
        Scan(*np.moveaxis([SLICES, SECTIONS], -1, 1), spacing=(5, 0.7, 0.7), slice_axis="auto"),
        Scan(tmp_path / "scan.nii", tmp_path / "mask.nii", slice_axis="auto"),
    ]
    assert_allclose(transformer.transform(scans), [expected] * 3, atol=1e-5)


@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_blank_slices_are_left_out_unless_all_are_blank(transformer):
    padded = np.pad(SLICES, [(0, 0), (0, 0), (2, 3)], constant_values=-1024)
    scans = [Scan(volume, slice_axis=-1) for volume in (SLICES, padded, 0 * SLICES)]
    plain, found, blank = transformer.fit(X, Y).transform(scans)
    assert_allclose(found, plain, atol=1e-5)
    assert_allclose(blank, transformer.transform([0 * SLICES[..., 0]])[0], atol=1e-5)


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_every_estimator_learns_from_slices(estimator):
    scans = [Scan(np.stack([x, x.T]), spacing=(5, 0.7, 0.7), slice_axis="auto") for x in X]
    estimator.fit(scans, Y)
    assert getattr(estimator, "features_", estimator).resolution_ == 0.7
    flat = [Scan(x[None], spacing=(5, 0.7, 0.7), slice_axis=0) for x in X]
    assert_allclose(
        output(estimator, flat), output(estimator, [Scan(x, spacing=0.7) for x in X]), atol=1e-5
    )


def test_the_orientations_of_slices_are_averaged_around_the_half_circle():
    slices = np.stack([make_textures(1, 1, rotate=angle)[0][0] for angle in (0, 10, -10)])
    features = CurveletPOFeatures().fit(X)
    single, both = features.principal_orientation([slices[0], Scan(slices[1:], slice_axis=0)])
    assert abs((single - both + 90) % 180 - 90) < 3


@pytest.mark.parametrize(
    ("scan", "options", "message"),
    [
        (Scan(SLICES, slice_axis="auto"), {}, "no spacing from which"),
        (Scan(SLICES, slice_axis=3), {}, "slice_axis"),
        (Scan(SLICES, slice_axis=2), {"spatial_dims": 3}, "Set spatial_dims=2"),
    ],
)
def test_slices_that_cannot_be_taken_are_refused(scan, options, message):
    with pytest.raises(ValueError, match=message):
        bank(**options).fit_transform([scan])


@pytest.mark.parametrize("color", ["luminance", "channels"])
@pytest.mark.parametrize("transformer", transformers(on_error="nan"), ids=name_of)
def test_bad_samples_get_rows_of_nan_and_one_warning(transformer, color):
    bad = ["absent.nii", *with_regions(X[:1], [RADII < 0]), np.where(RADII < 3, np.nan, X[0]), None]
    transformer = clone(transformer).set_params(color=color, n_scales="auto")
    with pytest.warns(UserWarning, match="rows of NaN") as caught:
        table = transformer.fit_transform([*bad[:2], *X, *bad[2:]], [0, 1, *Y, 0, 1])
    [message] = [str(w.message) for w in caught if w.category is UserWarning]
    for cause in "0: absent.nii does not exist", "1 has an empty", "8 contains NaN", "9 is missing":
        assert cause in message
    assert np.isnan(table[[0, 1, 8, 9]]).all()
    assert_allclose(table[2:8], clone(transformer).fit_transform(X, Y), atol=1e-6)
    with pytest.warns(UserWarning, match="absent"):
        assert_array_equal(transformer.transform(bad[:1]), table[:1])
    with pytest.raises(FileNotFoundError):
        transformer.set_params(on_error="raise").transform(bad)


def test_a_bad_image_in_a_stack_costs_only_its_own_row():
    stack = X.copy()
    stack[2, 5, 5] = np.inf
    with pytest.warns(UserWarning, match="Sample 2 contains"):
        table = bank(on_error="nan").fit_transform(stack)
    assert_array_equal(table, np.where(np.arange(6)[:, None] == 2, np.nan, bank().fit_transform(X)))


def test_the_classifier_makes_up_no_label_for_a_bad_sample():
    with pytest.raises(ValueError, match="could not read"):
        TextureClassifier(bank(on_error="nan")).fit(X, Y)


def test_names_reach_the_table():
    images = pd.Series(list(X), index=list("uvwxyz"))
    named = [Scan(x, name=name) for name, x in images.items()]
    model = make_pipeline(make_union(bank(), RieszCovariance(1, 1)), StandardScaler())
    for scans in named, with_regions(images, [RADII < 25] * 6):
        assert model.set_output(transform="pandas").fit_transform(scans).index.equals(images.index)
    assert isinstance(bank().fit_transform(iter(named)), np.ndarray)
    with pytest.raises(ValueError, match="different orders"):
        with_regions(images, images[::-1])


LABELS = np.zeros((64, 64), np.int64)
LABELS[:20, :25], LABELS[RADII < 14], LABELS[50:, 30:], LABELS[:9, 50:] = 7, 2**40, 3, 3


@pytest.mark.filterwarnings("ignore:Some regions")
@pytest.mark.parametrize("use_surroundings", [False, True])
@pytest.mark.parametrize("index", range(8), ids=map(name_of, all_estimators()))
def test_an_object_is_the_region_of_its_label(index, use_surroundings):
    estimator = all_estimators(use_surroundings=use_surroundings)[index].fit(X, Y)
    expected = output(estimator, [Scan(X[0], LABELS, label) for label in (3, 7, 2**40)])
    assert_allclose(output(estimator, with_objects(X[0], LABELS)), expected, atol=1e-6)


def test_objects_of_files_are_read_once_and_keep_labels_and_spacing(tmp_path):
    volume = make_textures(1, 1, 32, spatial_dims=3)[0][0].astype("f4")
    labels = np.zeros(volume.shape, np.uint8)
    labels[:12, :14, :20], labels[15:, 10:, 12:] = 9, 4
    for name, voxels in ("scan", volume), ("labels", labels):
        nibabel.save(nibabel.Nifti1Image(voxels, np.diag([2, 2, 1.8, 1])), tmp_path / f"{name}.nii")
    cells = with_objects(Scan(tmp_path / "scan.nii", name="a"), tmp_path / "labels.nii")
    for path in tmp_path.iterdir():
        path.unlink()
    features = RieszFilterbank(2, 1, spatial_dims=3).set_output(transform="pandas")
    table = features.fit_transform(cells)
    assert (table.index.tolist(), features.resolution_) == ([("a", 4), ("a", 9)], 2)
    scans = [Scan(volume, labels, label, (2, 2, 1.8)) for label in (4, 9)]
    assert_allclose(table, features.transform(scans), atol=1e-6)


def test_objects_of_an_image_with_channels_share_it_even_when_saved(tmp_path):
    cells = with_objects(X[:5], LABELS) * 50
    features = bank(color="channels", channel_axis=0, use_surroundings=True)
    assert_array_equal(
        features.fit_transform(cells[:1]), features.transform([Scan(X[:5], LABELS, 3)])
    )
    assert_array_equal(cells[0].region, LABELS == 3)
    joblib.dump(with_objects(X[:5], np.arange(64 * 64).reshape(64, 64) // 64), tmp_path / "cells")
    assert (tmp_path / "cells").stat().st_size < 2 * X[:5].nbytes


@pytest.mark.parametrize(
    ("labels", "message"),
    [(LABELS * 0, "no object"), (LABELS / 2, "whole numbers"), (LABELS[1:], "shape")],
)
def test_labels_that_are_none_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        with_objects(X[0], labels)


def test_the_classifier_reads_a_file_once_for_all_its_views(tmp_path, monkeypatch):
    paths, reads, read = [tmp_path / f"{index}.tif" for index in range(6)], [], samples.read_image
    for path, image in zip(paths, X, strict=True):
        tifffile.imwrite(path, image)
    monkeypatch.setattr(samples, "read_image", lambda path: reads.append(path) or read(path))
    TextureClassifier().fit(paths, Y)
    # So few are also all checked for colour and for contrast. One of each class is checked for
    # alpha, and one is made blank.
    assert len(reads) == (2 + 2) * len(paths) + 2 + 1


def test_names_never_pair_a_row_with_another_samples_data():
    table = pd.DataFrame({"image": list(X), "age": np.arange(6.0)}, index=list("uvwxyz"))
    table["scan"] = with_regions(table["image"], [RADII < 25] * 6)
    own = FunctionTransformer(lambda X: np.ones((len(X), 1)), feature_names_out=lambda *_: ["one"])
    union = make_union(bank(), own).set_output(transform="pandas")
    assert union.fit_transform(table["scan"]).index.equals(table.index)
    shuffled = table[::-1].reset_index(drop=True)
    columns = make_column_transformer(("passthrough", ["age"]), (bank(), "scan"))
    expected = columns.fit_transform(shuffled)
    assert_array_equal(columns.set_output(transform="pandas").fit_transform(shuffled), expected)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_mask_is_a_fault_and_not_the_whole_image(missing):
    with pytest.raises(ValueError, match="region of sample 1 is missing"):
        bank().fit_transform(with_regions(X[:2], [RADII < 25, missing]))


@pytest.mark.filterwarnings("ignore:These samples have rows", "ignore:Some regions")
def test_the_retriever_makes_nothing_up_for_a_blank_sample():
    retriever = TextureRetriever(bank(on_error="nan")).fit(["absent.png", *X], [1, *Y])
    distances, neighbors = retriever.kneighbors(X, 7)
    assert (neighbors[:, -1] == 0).all()
    assert np.isinf(distances[:, -1]).all()
    assert_allclose(retriever.predict_proba([Scan(X[0], RADII < 1)]), [[3 / 7, 4 / 7]])
    with pytest.raises(FileNotFoundError):
        retriever.predict(["absent.png"])


def test_a_scan_in_the_wrong_units_is_named():
    cohort = [Scan(x, spacing=1) for x in X]
    with pytest.warns(UserWarning, match=r"too coarse for Sample 6.*check the units"):
        bank().fit_transform([*cohort, Scan(X[0], spacing=1e-3)])
    with pytest.warns(UserWarning, match="too small.*\n.*Sample 6"):
        table = bank().fit_transform([*cohort, Scan(X[0], RADII < 25, spacing=1e-5)])
    assert np.isnan(table[6]).all()
