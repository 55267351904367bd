"""A map of an image's own values must be saved as that image is stored."""

import itertools
import json
import pickle

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from io_helpers import GREY, VOLUME, ct_slice, write_dicom, write_itk, write_nifti, write_series
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.transform import Rotation

from skriesz import (
    FeatureMap,
    RieszFilterbank,
    Scan,
    TextureClassifier,
    TextureMap,
    local_orientation,
)
from skriesz._input.samples import Reading, load_image
from skriesz._io import read_image
from skriesz.datasets import make_textures

ORDERS = st.sampled_from(list(itertools.permutations(range(3))))
SIGNS = st.tuples(*[st.sampled_from([1, -1])] * 3)


def oblique(order=(2, 0, 1), signs=(-1, 1, -1)):
    affine = np.eye(4)
    axes = Rotation.from_rotvec([0.1, 0.2, -0.15]).as_matrix()[:, order]
    affine[:3] = np.c_[axes * signs * [0.7, 0.9, 2.5], [-31, 12, 80]]
    return affine


def maps_of(image, n_axes):
    """A feature map of the image's values and their negatives, and a map of where they are odd."""
    sample = load_image(image, Reading(n_axes))
    values, grid = sample.pixels.astype("f4"), [(1,) * n_axes] * 2 + [sample.shape, sample.source]
    odd = sample.pixels[..., 0].astype(int) % 2
    return (
        FeatureMap(values * [1, -1], np.array(["same", "negative"]), *grid),
        TextureMap(odd, np.eye(2)[odd], np.arange(2), *grid),
    )


def assert_is_a_region(image, n_axes, folder):
    labels = pickle.loads(pickle.dumps(maps_of(image, n_axes)[1]))
    for name in "labels.nii.gz", "labels.tif":
        labels.save(folder / name)
        inside = load_image(Scan(image, folder / name, label=1), Reading(n_axes)).inside
        assert_array_equal(inside, labels.labels)


def assert_overlays(path, source):
    """By ITK, every voxel has its source's value and place."""
    saved = sitk.ReadImage(path)
    assert_array_equal(sitk.GetArrayFromImage(saved), sitk.GetArrayFromImage(source))
    for corner in itertools.product(*[(0, n - 1) for n in source.GetSize()]):
        places = [image.TransformIndexToPhysicalPoint(corner) for image in (saved, source)]
        assert_allclose(*places, atol=1e-3)


@given(ORDERS, SIGNS, st.sampled_from([".nii.gz", ".nrrd", ".mha"]), st.booleans())
def test_a_scan_in_any_orientation(tmp_path_factory, order, signs, suffix, is_slice):
    folder, voxels = tmp_path_factory.mktemp("scan"), VOLUME[..., :1] if is_slice else VOLUME
    write, n_axes = write_nifti if "nii" in suffix else write_itk, 3 - is_slice
    path = write(folder / f"scan{suffix}", voxels, oblique(order, signs))
    features = maps_of(path, n_axes)[0]
    features.save(folder / "one.nii", "same")
    assert_overlays(folder / "one.nii", sitk.ReadImage(path))
    features.save(folder / "both.nii")
    saved = nibabel.load(folder / "both.nii")
    assert_allclose(saved.affine, oblique(order, signs), atol=1e-4)
    assert_array_equal(saved.dataobj, np.stack([voxels, -voxels], axis=-1))
    assert json.loads(saved.header.extensions[0].content) == {"names": ["same", "negative"]}
    features.save(folder / "both.tif")
    assert_array_equal(tifffile.imread(folder / "both.tif")[..., 0, :, :], voxels.T.squeeze())
    assert_is_a_region(path, n_axes, folder)


@pytest.mark.parametrize(("qform", "sform", "unit"), [(1, 4, "mm"), (0, 0, None), (1, 0, "micron")])
def test_a_nifti_headers_own_placing_is_kept(tmp_path, qform, sform, unit):
    scan = nibabel.Nifti1Image(VOLUME, None)
    scan.set_qform(oblique(), qform)
    scan.set_sform(oblique(signs=(1, 1, 1)), sform)
    scan.header.set_xyzt_units(unit)
    nibabel.save(scan, tmp_path / "scan.nii")
    maps_of(tmp_path / "scan.nii", 3)[0].save(tmp_path / "map.nii", "same")
    saved = nibabel.load(tmp_path / "map.nii")
    for field in "qform_code", "sform_code", "xyzt_units", "pixdim", "srow_y", "quatern_c":
        assert_array_equal(saved.header[field], scan.header[field])
    assert_overlays(tmp_path / "map.nii", sitk.ReadImage(tmp_path / "scan.nii"))
    assert_is_a_region(tmp_path / "scan.nii", 3, tmp_path)


def test_flat_medical_files_and_dicom(tmp_path):
    flat = sitk.GetImageFromArray(GREY)
    flat.SetSpacing([0.5, 2])
    flat.SetOrigin([3, 4])
    sitk.WriteImage(flat, tmp_path / "flat.nrrd")
    sitk.WriteImage(flat, tmp_path / "flat.nii")
    sagittal = {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}
    for path, n_axes in [
        (tmp_path / "flat.nrrd", 2),
        (tmp_path / "flat.nii", 2),
        (ct_slice(tmp_path / "slice.dcm", VOLUME[0], (1, 2, 3), **sagittal), 2),
        (write_dicom(tmp_path / "radiograph.dcm", GREY), 2),
        (write_dicom(tmp_path / "frames.dcm", VOLUME.astype("u1"), kind="7.2"), 3),
        (write_series(tmp_path / "series", heights=(12, 9, 6, 3, 0)), 3),
    ]:
        files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(path) if path.is_dir() else path
        maps_of(path, n_axes)[0].save(tmp_path / "map.nii", "same")
        assert_overlays(tmp_path / "map.nii", sitk.ReadImage(files))
        assert_is_a_region(path, n_axes, tmp_path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["image.png", "image.jpg", "image.tif"])
def test_a_picture_keeps_its_rows_and_its_orientation_tag(tmp_path, name, orientation):
    path, exif = tmp_path / name, Image.Exif()
    exif[274] = orientation
    Image.fromarray(GREY).save(path, exif=exif)
    stored = np.asarray(Image.open(path)) if "jpg" in name else GREY
    features = maps_of(path, 2)[0]
    features.save(tmp_path / "map.tif", "same")
    assert_array_equal(tifffile.imread(tmp_path / "map.tif"), stored)
    assert_array_equal(read_image(tmp_path / "map.tif").pixels, read_image(path).pixels)
    features.save(tmp_path / "map.nii", "same")
    assert_overlays(tmp_path / "map.nii", sitk.GetImageFromArray(stored))
    assert_is_a_region(path, 2, tmp_path)


@pytest.mark.parametrize(("pixels", "axes"), [(GREY, "YX"), (VOLUME, "ZYX")])
def test_a_tiffs_calibration_is_kept(tmp_path, pixels, axes):
    path, metadata = tmp_path / "stack.tif", {"axes": axes, "spacing": 3, "unit": "micron"}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(4, 4), metadata=metadata)
    features = maps_of(path, pixels.ndim)[0]
    features.save(tmp_path / "map.tif")
    with tifffile.TiffFile(tmp_path / "map.tif") as file:
        assert file.pages.first.resolution == (4, 4)
        assert file.imagej_metadata["unit"] == "um"
        assert file.imagej_metadata["Labels"][:2] == ["same", "negative"]
    saved = read_image(tmp_path / "map.tif")
    assert_array_equal(saved.pixels[..., 0], pixels)
    assert saved.spacing == read_image(path).spacing
    features.save(tmp_path / "map.nii", "same")
    zooms = nibabel.load(tmp_path / "map.nii").header.get_zooms()
    assert_allclose(zooms, [0.00025, 0.00025, 0.003][: pixels.ndim], 1e-6)
    assert_is_a_region(path, pixels.ndim, tmp_path)


@pytest.mark.parametrize("pixels", [GREY, VOLUME, np.resize(GREY, (2, 40_000))], ids=np.shape)
def test_an_array_keeps_its_axes_and_the_given_spacing(tmp_path, pixels):
    spacing = (2, 0.5, 0.25)[: pixels.ndim]
    features = maps_of(Scan(pixels, spacing=spacing), pixels.ndim)[0]
    for name in "map.nii", "map.TIFF":
        features.save(tmp_path / name, "same")
        saved = read_image(tmp_path / name)
        assert_array_equal(saved.pixels, pixels)
        assert saved.spacing == spacing
    assert_is_a_region(pixels, pixels.ndim, tmp_path)


@pytest.mark.parametrize(
    ("classes", "numbers", "outside", "dtype"),
    [
        (["fat", "müscle"], [1, 2], 0, "u1"),
        ([3, 7], [3, 7], 0, "u1"),
        ([0, 1], [0, 1], -1, "i2"),
        ([False, True], [0, 1], -1, "i2"),
        ([-1.0, 300.0], [-1, 300], 0, "i2"),
        ([0.5, 1.5], [1, 2], 0, "u1"),
        ([1, 10**6], [1, 2], 0, "u1"),
    ],
)
def test_labels_are_saved_as_integers(tmp_path, classes, numbers, outside, dtype):
    labels = np.ma.masked_array([[*classes, classes[1]]], [[0, 0, 1]])
    probabilities = np.ma.masked_invalid([[[0.75, 0.25], [0, 1], [np.nan] * 2]])
    grid = (2, 2), (2, 2), (2, 6), None, np.arange(12).reshape(2, 6) > 0
    texture_map = TextureMap(labels, probabilities, np.array(classes), *grid)
    assert texture_map.label_values == dict(zip(classes, numbers, strict=True))
    expected = np.repeat([[*numbers, outside]] * 2, 2, axis=1).astype(dtype)
    expected[0, 0] = outside
    texture_map.save(tmp_path / "labels.tif")
    with tifffile.TiffFile(tmp_path / "labels.tif") as file:
        assert_array_equal(file.asarray(), expected, strict=True)
        assert json.loads(file.imagej_metadata["Info"])["classes"][str(classes[1])] == numbers[1]
    texture_map.save(tmp_path / "chances.tif", probabilities=True)
    assert_array_equal(
        tifffile.imread(tmp_path / "chances.tif")[1, 0], [np.nan, 0.25, 1, 1, np.nan, np.nan]
    )


def test_the_estimators_maps_know_their_source(tmp_path):
    X, y = make_textures(2, 3, 32)
    image = np.hstack([X[0], X[0], X[3], X[3]]).astype("f4")[..., None]
    path = write_nifti(tmp_path / "scan.nii", image, np.diag([1.0, -1, 1, 1]))
    region = write_nifti(tmp_path / "region.nii", image * 0 + 1, np.diag([1.0, -1, 1, 1]))
    classifier = TextureClassifier(max_zoom=1).fit(X, y)
    classifier.predict_map(Scan(path, region), 32, 32).save(tmp_path / "labels.nii")
    assert nibabel.load(tmp_path / "labels.nii").dataobj[0, ::32, 0].tolist() == [0, 0, 1, 1]
    filterbank = RieszFilterbank(0, 2).fit(X)
    filterbank.transform_map(path, 32, 32).save(tmp_path / "features.nii")
    saved = nibabel.load(tmp_path / "features.nii").dataobj[0, ::127, 0]
    assert_allclose(saved, filterbank.transform(X[[0, 3]]), rtol=0.02)
    local_orientation(path).save(tmp_path / "fibres.nii")
    saved = nibabel.load(tmp_path / "fibres.nii").dataobj[:, :, 0, 0]
    assert_allclose(saved, local_orientation(image).coherence, atol=1e-5)


def test_a_map_pickled_by_the_first_release_opens_and_saves(tmp_path):
    old = object.__new__(TextureMap)
    state = dict(vars(maps_of(GREY, 2)[1]))
    del state["source"], state["region"]
    old.__setstate__(state)
    old.save(tmp_path / "labels.tif")
    assert_array_equal(tifffile.imread(tmp_path / "labels.tif"), GREY % 2)


def test_a_failed_save_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    def fill_the_disk(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    features, path = maps_of(GREY, 2)[0], tmp_path / "map.tif"
    path.write_bytes(b"earlier")
    monkeypatch.setattr(tifffile, "imwrite", fill_the_disk)
    for error, message, arguments in [
        (OSError, "No space", [path]),
        (KeyError, "no feature", [path, "other"]),
        (ValueError, "empty", [path, []]),
        (ValueError, "TIFF or NIfTI", [tmp_path / "map.png"]),
        (FileNotFoundError, "Create it first", [tmp_path / "missing" / "map.tif"]),
    ]:
        with pytest.raises(error, match=message):
            features.save(*arguments)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"earlier")]
