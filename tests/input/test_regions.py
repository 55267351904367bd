"""Regions of interest and spacing, for every estimator."""

import nibabel
import numpy as np
import pytest
import SimpleITK
from estimators import all_estimators, name_of, output, transformers
from PIL import Image
from scipy import ndimage
from sklearn.base import clone

from skriesz import RieszCovariance, RieszFilterbank, Scan, TextureClassifier, with_regions
from skriesz._input.preparation import Preparation
from skriesz._input.tasks import Task
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = make_textures(2, 3, 64, noise=0.3)
ROWS, COLUMNS = np.indices((64, 64))
DISC = np.hypot(ROWS - 30, COLUMNS - 35) < 22
DISCS = [DISC] * len(X)
VOLUME = make_textures(1, 1, (30, 28, 26), spatial_dims=3, noise=0.3)[0][0].astype(np.float32)
LABELS = np.zeros(VOLUME.shape, np.uint8)
LABELS[2:22, 4:24, 3:25], LABELS[24:] = 2, 1


@pytest.mark.parametrize("filler", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_masked_pixels_have_no_effect(estimator, filler):
    clean, filled = with_regions(X, DISCS), with_regions(np.where(DISC, X, filler), DISCS)
    expected = output(clone(estimator).fit(clean, Y), clean)
    np.testing.assert_array_equal(output(estimator.fit(filled, Y), np.ma.stack(filled)), expected)


@pytest.mark.parametrize("estimator", all_estimators(use_surroundings=True), ids=name_of)
def test_filters_can_see_the_surroundings(estimator):
    expected = output(estimator.fit(with_regions(X, DISCS), Y), with_regions(X, DISCS))
    changed = output(estimator, with_regions(np.where(DISC, X, 3 - X), DISCS))
    assert not np.allclose(changed, expected, atol=1e-4)
    assert np.isfinite(
        output(estimator, with_regions(np.where(ROWS > 9, X, np.nan), [DISC & (ROWS > 9)] * 6))
    ).all()


@pytest.mark.parametrize(("margin", "shape"), [(0, (48, 48)), (8, (59, 58))])
def test_work_is_limited_to_the_bounding_box_and_margin(margin, shape):
    huge = np.pad(X[0], (0, 3000))[:, :64]
    region = np.pad(DISC, (0, 3000))[:, :64]
    [(batch, _)] = Preparation(margin=margin).batches(Task(with_regions([huge], [region])))
    assert batch.shape == shape


@pytest.mark.filterwarnings("ignore:Some regions are too small")
@pytest.mark.parametrize("use_surroundings", [False, True])
@pytest.mark.parametrize("index", range(8), ids=map(name_of, all_estimators()))
def test_awkward_regions_give_nan_features_but_still_get_answers(index, use_surroundings):
    regions = [
        ROWS == 5,
        ROWS == COLUMNS,
        (ROWS == 7) & (COLUMNS == 9),
        (ROWS % 63 == 0) & (COLUMNS % 63 == 0),
        (ROWS < 6) | (ROWS + COLUMNS > 110),
        (ROWS + COLUMNS) % 2 == 0,
    ]
    estimator = all_estimators(use_surroundings=use_surroundings)[index]
    masked = with_regions(X, regions)
    result = output(estimator.fit([*masked, *X], [*Y, *Y]), masked)
    if hasattr(estimator, "predict") or (use_surroundings and index < 3):
        assert np.isfinite(result).all()
    else:
        assert np.isnan(result[:4]).all()
        assert not np.isinf(result).any()


def test_regions_pair_with_arrays_colour_and_files(tmp_path):
    image, labels = (
        np.clip(128 + 30 * X[0], 0, 255).astype("u1"),
        (DISC * 2 + (ROWS > 58)).astype("u1"),
    )
    Image.fromarray(image).save(tmp_path / "image.png")
    Image.fromarray(labels).save(tmp_path / "labels.png")
    images = [image, np.dstack([image] * 3), tmp_path / "image.png", image]
    regions = [labels, labels, tmp_path / "labels.png", Image.fromarray(labels)]
    features = RieszFilterbank(n_scales=3)
    table = features.fit_transform(with_regions(images, regions, label=2))
    np.testing.assert_array_equal(table, features.transform([np.ma.masked_array(image, ~DISC)] * 4))
    assert np.shares_memory(with_regions([image], [DISC])[0], image)


@pytest.mark.parametrize(
    ("images", "regions", "label", "message"),
    [
        (X, DISCS[1:], None, "6 images and 5 regions"),
        (X[0], DISC, None, r"pass \[image\]"),
        (X[:1], [DISC[1:]], None, "Sample 0 has shape.*resample"),
        (X[:2], [DISC, DISC * 0], None, "Sample 1 has an empty region"),
        (X[:1], [DISC], 3, "no pixel is of label 3"),
        (X[:1], [Image.new("RGB", (64, 64), (3, 0, 0))], 3, "region in colour"),
    ],
)
def test_regions_that_do_not_fit_are_refused(images, regions, label, message):
    with pytest.raises(ValueError, match=message):
        RieszFilterbank().fit(with_regions(images, regions, label=label))


def save_nifti(path, voxels, affine):
    nibabel.save(nibabel.Nifti1Image(voxels, affine), path)
    return path


def test_nifti_scans_bring_their_spacing_and_orientation(tmp_path):
    affine = np.diag([0.8, 0.8, 1.2, 1])
    flipped = affine @ [[-1, 0, 0, 29], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    scan = save_nifti(tmp_path / "scan.nii.gz", VOLUME[::-1], flipped)
    mask = save_nifti(tmp_path / "mask.nii", LABELS, affine)
    features = RieszFilterbank(2, 2, spatial_dims=3)
    table = features.fit_transform(with_regions([scan], [mask], label=2))
    assert features.resolution_ == 1.2
    same = RieszFilterbank(2, 2, spatial_dims=3, spacing=(0.8, 0.8, 1.2))
    np.testing.assert_allclose(table, same.fit_transform(with_regions([VOLUME], [LABELS == 2])))

    with pytest.raises(ValueError, match="both as paths, or both as arrays"):
        features.transform(with_regions([scan], [LABELS]))
    affine[0, 3] = 0.4
    with pytest.raises(ValueError, match="different grids"):
        features.transform(with_regions([scan], [save_nifti(mask, LABELS, affine)]))


def test_a_tiff_stack_is_a_volume_and_never_its_first_page(tmp_path):
    first, *others = map(Image.fromarray, VOLUME)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=others)
    table = RieszCovariance(spatial_dims=3).fit_transform([tmp_path / "stack.tif", VOLUME])
    np.testing.assert_array_equal(table[0], table[1])
    with pytest.raises(
        ValueError, match=r"stack\.tif\) has shape.*For volumes, set spatial_dims=3"
    ):
        RieszCovariance().fit_transform([tmp_path / "stack.tif"])


@pytest.mark.parametrize("transformer", transformers(), ids=name_of)
def test_filters_are_isotropic_in_physical_units(transformer):
    def scans(spacing):
        shape = [round(150 / size) for size in spacing]
        return [
            Scan(x, spacing=spacing)
            for x in make_textures(2, 1, shape, rotate=30, spacing=spacing)[0]
        ]

    square = transformer.fit_transform(scans((1.5, 1.5)), [0, 1])
    oblong = transformer.transform(scans((0.5, 1.5)))
    assert np.linalg.norm(oblong - square) < 0.06 * np.linalg.norm(square)


def test_scans_that_cannot_be_compared_are_not_passed_over():
    features = RieszFilterbank(n_scales=2).fit([Scan(X[0], spacing=0.5)])
    with pytest.raises(ValueError, match="has no spacing"):
        features.transform(X)
    with pytest.warns(
        UserWarning, match="spacing of 1 is coarser than the resolution, 0.5.*Sample 0"
    ):
        features.transform([Scan(X[0], spacing=1)])


def test_units_are_never_guessed():
    with pytest.raises(ValueError, match="fitted to images without a spacing"):
        RieszFilterbank().fit(X).transform([Scan(X[0], spacing=(1, 3))])
    with pytest.raises(ValueError, match="Sample 1 has no spacing"):
        RieszFilterbank(resolution=1).fit_transform([Scan(X[0], spacing=0.5), X[0]])
    with pytest.warns(UserWarning, match="Check the units"):
        RieszFilterbank(spacing=5, resolution=0.5).fit_transform(X)


def test_a_region_in_colour_holds_all_its_colours():
    region = np.zeros((64, 64, 3), np.uint8)
    region[DISC, 0], region[DISC & (ROWS > 30)] = 255, 255
    table = RieszFilterbank().fit_transform(
        with_regions([X[0], np.dstack([X[0]] * 3)], [region] * 2)
    )
    np.testing.assert_allclose(
        table, RieszFilterbank().fit_transform(with_regions(X[[0, 0]], DISCS[:2]))
    )


def test_a_region_that_would_be_passed_over_is_refused(tmp_path):
    with pytest.raises(ValueError, match="a label but no region"):
        RieszFilterbank().fit([Scan(X[0], label=2)])
    drawn_in_alpha = (255 * np.dstack([np.ones((64, 64, 3)), DISC])).astype("u1")
    Image.fromarray(drawn_in_alpha).save(tmp_path / "region.png")
    for region in drawn_in_alpha, tmp_path / "region.png":
        with pytest.raises(ValueError, match="transparency"):
            RieszFilterbank().fit_transform([Scan(X[0], region)])


def test_the_classifier_takes_masked_volumes_of_different_spacings():
    def cohort(spacing, **options):
        shape = [round(40 / size) for size in spacing]
        volumes, labels = make_textures(3, 3, shape, spatial_dims=3, spacing=spacing, **options)
        ball = sum(axis**2 for axis in np.ix_(*(np.linspace(-1, 1, n) for n in shape))) < 1
        return [Scan(volume, ball, spacing=spacing) for volume in volumes], labels

    classifier = TextureClassifier(spatial_dims=3).fit(*cohort((0.7, 0.7, 1.4)))
    assert classifier.score(*cohort((1.4, 1, 1), rotate=True, random_state=1)) == 1


@pytest.mark.parametrize("dtype", ["f4", "u1", "i2"])
def test_a_scan_in_the_place_of_its_mask_is_refused(dtype):
    scan, features = (128 + 30 * X[0]).clip(0, 255).astype(dtype), RieszFilterbank(2, 2)
    with pytest.raises(ValueError, match="seem to be swapped"):
        features.fit_transform([Scan(DISC.astype("u1"), scan)])
    objects = DISC * (1 + ROWS // 8 * 8 + COLUMNS // 8)
    rows = features.fit_transform([Scan(X[0] > 0, objects), Scan(X[0] > 0, DISC)])
    np.testing.assert_array_equal(*rows)


@pytest.mark.parametrize("top", [1, 255])
def test_an_interpolated_mask_is_refused(top):
    soft, features = ndimage.shift(top * DISC.astype(float), 0.4), RieszFilterbank(2, 2)
    with pytest.raises(ValueError, match="interpolated mask"):
        features.fit_transform([Scan(X[0], soft)])
    rows = features.fit_transform([Scan(X[0], DISC * level) for level in (True, 0.25, float(top))])
    np.testing.assert_array_equal(rows, rows[[0, 0, 0]])


def test_other_libraries_images_are_refused_since_their_spacing_would_be_lost():
    for image in SimpleITK.GetImageFromArray(VOLUME), nibabel.Nifti1Image(VOLUME, np.eye(4)):
        with pytest.raises(TypeError, match="Pass its file's path"):
            RieszFilterbank(2, 2, spatial_dims=3).fit_transform([Scan(image, LABELS)])
