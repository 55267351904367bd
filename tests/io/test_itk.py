import numpy as np
import pytest
import SimpleITK as sitk
from io_helpers import (
    GREY,
    VOLUME,
    assert_reads,
    assert_refused,
    selected,
    write_itk,
    write_nifti,
)
from numpy.testing import assert_allclose, assert_array_equal

from skriesz._io import (
    read_image,
)

pytestmark = pytest.mark.filterwarnings("error")


AFFINE = np.diag([0.7, 0.8, 3, 1])


def write_nrrd(path, voxels, *lines):
    """As 3D Slicer writes it."""
    fields = ["NRRD0004", "type: short", f"dimension: {voxels.ndim}", "endian: little"]
    fields += [f"sizes: {' '.join(map(str, voxels.shape))}", "encoding: raw"]
    fields += ["space: right-anterior-superior", *lines]
    path.write_bytes("\n".join([*fields, "\n"]).encode() + voxels.astype("<i2").tobytes("F"))
    return path


STEPS = "(0.7,0,0) (0,0.8,0) (0,0,3)"
LAYERED = f"space directions: none {STEPS}", "kinds: list domain domain domain"


@pytest.mark.parametrize("suffix", ["nrrd", "nhdr", "mha", "mhd"])
@pytest.mark.parametrize("voxels", [VOLUME, np.stack([VOLUME] * 4, axis=-1)], ids=["one", "four"])
def test_volume(tmp_path, suffix, voxels):
    picture = assert_reads(write_itk(tmp_path / f"a.{suffix}", voxels, AFFINE), voxels, 3)
    assert picture.spacing == (0.7, 0.8, 3)
    assert_allclose(picture.affine, AFFINE)


@pytest.mark.parametrize("suffix", ["nrrd", "mha"])
def test_image(tmp_path, suffix):
    sitk.WriteImage(sitk.GetImageFromArray(GREY), tmp_path / f"a.{suffix}")
    assert_reads(tmp_path / f"a.{suffix}", GREY.T[::-1, ::-1])


def test_nrrd_units(tmp_path):
    units = 'space units: "microns" "microns" "microns"'
    path = write_nrrd(tmp_path / "a.nrrd", VOLUME, f"space directions: {STEPS}", units)
    assert assert_reads(path, VOLUME, 3).spacing == (7e-4, 8e-4, 3e-3)


def test_several_volumes_are_refused(tmp_path):
    volumes = np.stack([VOLUME] * 2)
    sequence = write_nrrd(tmp_path / "a.seq.nrrd", volumes, *LAYERED, "axis 0 index type:=numeric")
    sitk.WriteImage(sitk.GetImageFromArray(volumes, isVector=False), tmp_path / "a.mha")
    for path in sequence, tmp_path / "a.mha":
        assert_refused(path, "several volumes")


def test_slicer_segmentation(tmp_path):
    scan, labels = write_nifti(tmp_path / "a.nii", VOLUME, AFFINE), np.zeros_like(VOLUME)
    labels[1:4, 2:9, 5:15] = VOLUME[1:4, 2:9, 5:15] % 5
    crop, fields = labels[1:4, 2:9, 5:15], ("space origin: (0.7,1.6,15)", "Segment0_Name:=Tumör")
    path = write_nrrd(tmp_path / "a.seg.nrrd", crop, f"space directions: {STEPS}", *fields)
    assert_array_equal(selected(scan, path, [1, 3]), np.isin(labels, [1, 3]))
    write_nrrd(path, np.stack([crop == label for label in (1, 2, 3, 4)]), *LAYERED, *fields)
    assert_array_equal(selected(scan, path), labels > 0)
    with pytest.raises(ValueError, match="in layers"):
        selected(scan, path, 1)


def test_array_does_not_pair_with_a_file_that_libraries_order_differently(tmp_path):
    cube = VOLUME[:, :5, :5]
    with pytest.raises(ValueError, match="both as paths, or both as arrays"):
        selected(write_itk(tmp_path / "a.nrrd", cube, AFFINE), cube > 0, spatial_dims=3)


@pytest.mark.parametrize("case", ["brain1", "breast1"])
def test_real_scans(data_folder, case):
    scan, mask = (data_folder / f"Scans/nrrd/{case}_{part}.nrrd" for part in ("image", "label"))
    voxels, labels = (sitk.GetArrayFromImage(sitk.ReadImage(path)) for path in (scan, mask))
    inside = read_image(scan).pixels[selected(scan, mask, 1)]
    assert_array_equal(np.sort(inside), np.sort(voxels[labels == 1]))
