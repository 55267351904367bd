import sys
import tracemalloc

import nibabel
import numpy as np
import pytest
from io_helpers import (
    COLOUR,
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
    read_header,
    read_image,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


def nifti(voxels=VOLUME, spacing=(0.7, 0.8, 3)):
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = 10, -20, 30
    return nibabel.Nifti1Image(voxels, affine)


def saved(image, folder, name="a.nii"):
    (folder / "saved.nii").unlink(missing_ok=True)
    path = folder / ("saved.nii.gz" if name.lower().endswith(".gz") else "saved.nii")
    nibabel.save(image, path)
    return path.replace(folder / name)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "A.NII", "Ü.NII.GZ"])
def test_nifti(tmp_path, name):
    path = saved(nifti(), tmp_path, name)
    assert_reads(path, VOLUME, 3)
    picture = read_image(path)
    assert picture.spacing == read_header(path).spacing == (0.7, 0.8, 3)
    assert_allclose(picture.affine, nifti().affine)
    assert not picture.reoriented


@pytest.mark.parametrize("turn", [[[0, -1], [1, -1], [2, 1]], [[2, 1], [0, -1], [1, 1]]])
def test_nifti_is_the_same_in_any_stored_orientation(tmp_path, turn):
    path = saved(nifti().as_reoriented(np.array(turn)), tmp_path)
    assert_reads(path, VOLUME, 3)
    picture = read_image(path)
    assert picture.spacing == read_header(path).spacing == (0.7, 0.8, 3)
    assert_allclose(picture.affine, nifti().affine, atol=1e-5)
    assert picture.reoriented


def test_nifti_without_orientation_keeps_its_order(tmp_path):
    image = nibabel.Nifti1Image(VOLUME, None)
    image.header.set_zooms((0.7, 0.8, 3))
    assert_reads(saved(image, tmp_path), VOLUME, 3)
    assert read_header(tmp_path / "a.nii").spacing == (0.7, 0.8, 3)


@pytest.mark.parametrize(("unit", "factor"), [("meter", 1e-3), ("mm", 1), ("micron", 1e3)])
def test_nifti_spacing_is_in_millimetres(tmp_path, unit, factor):
    image = nifti(spacing=np.array([0.7, 0.8, 3]) * factor)
    image.header.set_xyzt_units(unit, "sec")
    assert read_header(saved(image, tmp_path)).spacing == (0.7, 0.8, 3)


def test_nifti_with_two_spacings(tmp_path):
    def path(in_affine, in_pixdim):
        image = nifti(spacing=in_affine)
        image.header.set_zooms(in_pixdim)
        return saved(image, tmp_path)

    assert read_header(path((1, 1, 1), (2, 2, 5))).spacing == (2, 2, 5)
    assert read_header(path((2, 2, 5), (1, 1, 1))).spacing == (2, 2, 5)
    assert_refused(path((2, 2, 5), (2, 2, 3)), "no clear spacing")


@pytest.mark.parametrize(("slope", "intercept", "dtype"), [(0.5, -1024, "f4"), (0.25, 2**26, "f8")])
def test_nifti_scaling(tmp_path, slope, intercept, dtype):
    image = nifti()
    image.header.set_slope_inter(slope, intercept)
    assert_reads(saved(image, tmp_path), (VOLUME * slope + intercept).astype(dtype), 3)


@pytest.mark.parametrize(("slope", "bytes_per_voxel"), [(1, 2), (0.5, 6)])
def test_nifti_is_not_inflated(tmp_path, slope, bytes_per_voxel):
    image = nifti(np.zeros((128, 128, 64), np.int16), spacing=(-1, -1, 1))
    image.header.set_slope_inter(slope, 0)
    path = saved(image, tmp_path)
    tracemalloc.start()
    read_image(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (bytes_per_voxel + 0.5) * 128 * 128 * 64


def test_nifti_axes(tmp_path):
    assert_reads(saved(nifti(VOLUME[..., None, None]), tmp_path), VOLUME, 3)
    for single_slice in (GREY, GREY[..., None], GREY[..., None, None]):
        assert_reads(saved(nifti(single_slice), tmp_path), GREY)
        assert read_header(tmp_path / "a.nii").spacing == (0.7, 0.8)
    assert_refused(saved(nifti(np.stack([VOLUME] * 2, axis=-1)), tmp_path), "four_to_three")


def test_colour_nifti(tmp_path):
    voxels = COLOUR.view([("R", "u1"), ("G", "u1"), ("B", "u1")])
    assert_reads(saved(nifti(voxels), tmp_path), COLOUR)


def test_nifti_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    with pytest.raises(ImportError, match="'nifti' extra"):
        read_image("a.nii")


def test_components_are_channels(tmp_path):
    voxels = np.stack([VOLUME, -VOLUME], axis=-1)
    assert_reads(write_itk(tmp_path / "a.nii", voxels, np.eye(4)), voxels, 3)


def test_labels_that_were_scaled_into_the_scans_type(tmp_path):
    labels = (VOLUME > 0) + 1.0 * (VOLUME > 2000)
    scan = nibabel.load(saved(nifti(), tmp_path))
    mask = write_nifti(tmp_path / "mask.nii", labels, scan.affine, scan.header)
    assert not (nibabel.load(mask).get_fdata() == 1).any()
    assert_array_equal(read_region(mask).pixels, labels)
    assert_array_equal(selected(tmp_path / "a.nii", mask, 1), labels == 1)


def test_fractions_in_a_region_are_not_rounded(tmp_path):
    image = nifti(VOLUME % 3)
    image.header.set_slope_inter(0.5, 0)
    assert_array_equal(read_region(saved(image, tmp_path)).pixels, VOLUME % 3 / 2)
