import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from io_helpers import (
    VOLUME,
    assert_refused,
    selected,
    write_itk,
    write_nifti,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from skriesz._io import (
    labels_on_grid,
    read_image,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


LABELS = np.zeros(VOLUME.shape, np.uint8)
LABELS[1:4, 2:9, 5:15] = VOLUME[1:4, 2:9, 5:15] % 3 + 1
WRITERS = {"nii": write_nifti, "nrrd": write_itk, "mha": write_itk}


def shifted(*voxels):
    affine = np.eye(4)
    affine[:3, 3] = voxels
    return affine


def stored_otherwise(voxels, affine, order, flips):
    image = nibabel.Nifti1Image(voxels, np.eye(4)).as_reoriented(np.transpose([order, flips]))
    return np.asarray(image.dataobj), affine @ image.affine


@settings(max_examples=100)
@given(
    suffixes=st.tuples(*[st.sampled_from(list(WRITERS))] * 2),
    angles=st.tuples(*[st.sampled_from([0, 10, 45, 135, 35.26])] * 3),
    order=st.permutations(range(3)),
    flips=st.tuples(*[st.sampled_from([1, -1])] * 3),
    margins=st.tuples(*[st.integers(-1, 3)] * 3),
)
def test_files_on_one_lattice_pair_up(tmp_path_factory, suffixes, angles, order, flips, margins):
    folder, affine = tmp_path_factory.getbasetemp(), shifted(-170.3, 80.1, 1200.7)
    affine[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * [0.7, 0.8, 3]
    # The scan holds its own labels, so they show where each voxel has gone.
    scan = WRITERS[suffixes[0]](folder / f"scan.{suffixes[0]}", LABELS, affine)
    part = np.pad(LABELS, 3)[
        tuple(slice(3 - m, 3 + n + m) for m, n in zip(margins, LABELS.shape, strict=True))
    ]
    stored = stored_otherwise(part, affine @ shifted(*-np.array(margins)), order, flips)
    mask = WRITERS[suffixes[1]](folder / f"mask.{suffixes[1]}", *stored)
    image = read_image(scan)
    assert_array_equal(labels_on_grid(image, read_region(mask), "Sample 0"), image.pixels)


@pytest.fixture
def scan(tmp_path):
    return write_nifti(tmp_path / "scan.nii", VOLUME, np.diag([2, 2, 2, 1]))


def mask(scan, voxels, change):
    return write_nifti(scan.with_name("mask.nii"), voxels, np.diag([2, 2, 2, 1]) @ change)


def test_scan_cut_from_a_larger_mask(scan):
    larger = mask(scan, np.pad(LABELS, 2, constant_values=1), shifted(-2, -2, -2))
    assert_array_equal(selected(scan, larger), LABELS > 0)


def test_mask_of_one_slice(scan):
    one = mask(scan, LABELS[..., 7:8], shifted(0, 0, 7) @ np.diag([1, 1, 0.3, 1]))
    assert_array_equal(selected(scan, one), (LABELS > 0) & (np.arange(20) == 7))


def test_label_0_ends_with_a_cropped_mask(scan):
    assert selected(scan, mask(scan, LABELS[:2], np.eye(4)), 0).sum() == (LABELS[:2] == 0).sum()


@pytest.mark.parametrize(
    ("change", "offset"),
    [
        (shifted(0, 0.3, 0), r"0\.6 mm \(0\.3 voxels\)"),
        (np.diag([1, 1, 1.02, 1]), r"0\.76 mm"),
        (np.diag([2, 2, 2, 1]), "mm"),
        (shifted(0, 0, 10), r"\(0, 0, 10\) voxels \(20 mm\)"),
        (shifted(-50, 0, 0), "100 mm"),
        (shifted(50, 0, 0), "100 mm"),
    ],
)
def test_misalignment_gives_its_offset(scan, change, offset):
    with pytest.raises(ValueError, match=f"^Sample 0.*different grids.*{offset}"):
        selected(scan, mask(scan, LABELS, change))


def test_rounding_is_no_misalignment(tmp_path):
    wide = np.ones((512, 16, 20), np.uint8)
    scan = write_nifti(tmp_path / "a.nii", wide, np.diag([0.45, 0.45, 5, 1]))
    rounded = write_nifti(tmp_path / "b.nii", wide, np.diag([0.45, 0.45, 5.0001, 1]))
    assert selected(scan, rounded).all()


def test_mask_without_a_unit(tmp_path):
    image = nibabel.Nifti1Image(VOLUME, np.diag([5.0, 5, 5, 1]))
    image.header.set_xyzt_units("micron")
    nibabel.save(image, scan := tmp_path / "a.nii")
    copied = write_nifti(tmp_path / "b.nii", LABELS, image.affine)
    converted = write_itk(tmp_path / "b.nrrd", LABELS, np.diag([5e-3, 5e-3, 5e-3, 1]))
    for region in copied, converted:
        assert_array_equal(selected(scan, region), LABELS > 0)
    with pytest.raises(ValueError, match="different grids"):
        selected(scan, write_itk(tmp_path / "in_mm.nii", LABELS, image.affine))


@pytest.mark.parametrize("suffix", WRITERS)
def test_shear_is_refused(tmp_path, suffix):
    affine = np.eye(4)
    affine[1:3, 1] = np.cos(0.44), np.sin(0.44)
    assert_refused(WRITERS[suffix](tmp_path / f"a.{suffix}", VOLUME, affine), "sheared by 25.2°")


def test_array_pairs_only_with_a_file_that_keeps_its_order(scan):
    assert_array_equal(selected(scan, LABELS, spatial_dims=3), LABELS > 0)
    with pytest.raises(ValueError, match="both as paths, or both as arrays"):
        selected(mask(scan, VOLUME, np.diag([-1, 1, 1, 1])), LABELS, spatial_dims=3)


def test_real_scans_are_ordered_as_nibabel_orders_them(data_folder):
    paths = sorted((data_folder / "Scans/sarcoma").rglob("*.nii*"))
    assert paths
    for path in paths[::12]:
        expected, picture = nibabel.as_closest_canonical(nibabel.load(path)), read_image(path)
        assert_allclose(picture.affine, expected.affine, atol=1e-3)
        assert_array_equal(picture.pixels, expected.get_fdata())
