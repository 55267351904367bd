"""Files give the features of the arrays that they hold, from the estimators' side."""

import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skriesz import RieszFilterbank, Scan, riesz_transform

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
RANDOM = np.random.default_rng(0)
DISC = np.hypot(*np.indices((64, 64)) - 31.5) < 20
IMAGE, VOLUME = RANDOM.normal(size=(64, 64)), RANDOM.normal(size=(24, 26, 28)).astype("f4")
BLOCK = np.pad(np.ones((16, 18, 20), np.uint8), 4)


def features(*samples, **options):
    return RieszFilterbank(2, 2, **options).fit_transform(samples)


def test_masks_and_lists_of_labels_select_their_region(tmp_path):
    tifffile.imwrite(tmp_path / "bits.tif", DISC)
    indexed = Image.fromarray((DISC * (1 + (IMAGE > 0))).astype("u1"))
    indexed.putpalette([68, 1, 84, 253, 231, 37, 0, 0, 0])
    indexed.save(tmp_path / "palette.png")
    Image.fromarray(255 * DISC.astype("u1")).save(tmp_path / "lossy.jpg")
    np.save(tmp_path / "array.npy", DISC)
    scans = [Scan(IMAGE, path) for path in sorted(tmp_path.iterdir())]
    table = features(Scan(IMAGE, DISC), *scans, Scan(IMAGE, indexed, label=[1, 2]))
    assert_array_equal(table, table[[0] * 6])


def test_a_stacks_calibration_is_its_spacing_unless_the_user_gives_one(tmp_path):
    path, options = tmp_path / "stack.tif", {"spatial_dims": 3}
    metadata = {"axes": "ZYX", "spacing": 0.8, "unit": "um"}
    tifffile.imwrite(path, VOLUME, imagej=True, resolution=(2, 2), metadata=metadata)
    assert RieszFilterbank(**options).fit([path]).resolution_ == pytest.approx(0.8e-3)
    assert_allclose(
        features(path, **options), features(VOLUME, spacing=(8, 5, 5), **options), atol=1e-5
    )
    assert_array_equal(features(path, spacing=1, **options), features(VOLUME, **options))
    assert_array_equal(features(Scan(path, spacing=1), **options), features(VOLUME, **options))


def test_a_scan_and_a_cropped_mask_of_other_formats_pair_up(tmp_path):
    scan = SimpleITK.GetImageFromArray(VOLUME.T)
    scan.SetSpacing((1, 0.9, 1.1))
    mask = SimpleITK.GetImageFromArray(BLOCK.T)
    mask.CopyInformation(scan)
    SimpleITK.WriteImage(scan, tmp_path / "scan.nrrd")
    SimpleITK.WriteImage(mask[2:22, 3:, :], tmp_path / "mask.nii.gz")
    found = features(Scan(tmp_path / "scan.nrrd", tmp_path / "mask.nii.gz"), spatial_dims=3)
    turned = Scan(VOLUME[::-1, ::-1], BLOCK, spacing=(1, 0.9, 1.1))  # From LPS to RAS.
    assert_allclose(found, features(turned, spatial_dims=3), atol=1e-5)


def test_no_spacing_is_passed_over_in_silence(tmp_path):
    for name, voxels in ("scan.nii", VOLUME), ("mask.nii", BLOCK):
        nibabel.save(nibabel.Nifti1Image(voxels, np.diag([2, 2, 2.2, 1])), tmp_path / name)
    with pytest.warns(UserWarning, match=r"spacing=5 is not used.*Scan\(path"):
        RieszFilterbank(spatial_dims=3, spacing=5).fit([tmp_path / "scan.nii"])
    with pytest.warns(UserWarning, match="spacing=5 is not used"):
        riesz_transform(tmp_path / "scan.nii", 1, 1, spatial_dims=3, spacing=5)
    by_its_mask = RieszFilterbank(spatial_dims=3).fit([Scan(VOLUME, tmp_path / "mask.nii")])
    assert by_its_mask.resolution_ == 2.2
    in_pixels = RieszFilterbank().fit([IMAGE])
    with pytest.raises(ValueError, match=r"fitted to images without a spacing.*spacing=1\)"):
        in_pixels.transform([Scan(IMAGE, spacing=4)])
    assert_array_equal(*in_pixels.transform([Scan(IMAGE, spacing=1), IMAGE]))


def test_choosing_scales_decodes_no_file(tmp_path):
    Image.fromarray(RANDOM.integers(0, 256, (128, 128), np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "a.png").write_bytes((tmp_path / "a.png").read_bytes()[:200])
    assert RieszFilterbank(n_scales="auto").fit([tmp_path / "a.png"]).n_scales_ == 4


def test_an_open_image_that_pickling_would_cut_to_8_bits_is_refused(tmp_path):
    deep = (1150 + 25 * IMAGE).astype("u2")
    tifffile.imwrite(tmp_path / "deep.tif", np.dstack([deep] * 3), photometric="rgb")
    with Image.open(tmp_path / "deep.tif") as image, pytest.raises(ValueError, match="file's path"):
        features(image)
    assert_allclose(*features(tmp_path / "deep.tif", deep), atol=1e-6)


def test_a_dicom_folder_with_a_nifti_mask_gives_the_nifti_scans_features(data_folder):
    root = data_folder / "Scans" / "ct_phantom"
    [mask], [scan] = (
        root.rglob("*mask*.nii*"),
        [p for p in root.rglob("*.nii*") if "mask" not in p.name],
    )
    series = max(
        {p.parent for p in root.rglob("*.dcm")}, key=lambda folder: len(list(folder.iterdir()))
    )
    table = features(Scan(series, mask), Scan(scan, mask), spatial_dims=3, align="first")
    assert np.isfinite(table).all()
    assert_allclose(*table, rtol=1e-4)


@pytest.mark.parametrize("case", ["brain", "breast"])
def test_nrrd_scans_run_from_their_paths(data_folder, case):
    root = data_folder / "Scans" / "nrrd"
    scan = Scan(*(next(root.glob(f"{case}*{part}*.nrrd")) for part in ("image", "label")))
    table = features(scan, spatial_dims=3, use_surroundings=True)
    assert (table > 0).all()
