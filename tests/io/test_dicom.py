import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from io_helpers import (
    COLOUR,
    DEEP,
    GREY,
    VOLUME,
    assert_reads,
    assert_refused,
    ct_slice,
    selected,
    write_dicom,
    write_nifti,
    write_series,
)
from numpy.testing import assert_allclose, assert_array_equal

from skriesz._io import (
    read_header,
    read_image,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


IN_RAS = VOLUME.T[::-1, ::-1]


@pytest.mark.parametrize("suffix", [".dcm", ".IMA", ""])
def test_series(tmp_path, capfd, suffix):
    folder = write_series(tmp_path / "Schädel 布", suffix=suffix)
    write_dicom(folder / "contours.dcm", None, kind="481.3", SeriesInstanceUID="1.5")
    write_dicom(folder / "segments.dcm", GREY, kind="66.4", SeriesInstanceUID="1.6")
    write_dicom(folder / "dose.dcm", DEEP[..., 0], kind="481.2", SeriesInstanceUID="1.7")
    (folder / "notes.txt").write_text("no image")
    picture = assert_reads(folder, IN_RAS, 3)
    assert picture.spacing == (0.7, 0.8, 3)
    assert not capfd.readouterr().err
    assert_allclose(picture.affine[:3, 3], [-10 - 19 * 0.7, -20 - 11 * 0.8, 0])
    assert_refused(folder / "contours.dcm", "RTSTRUCT.*plastimatch", read=read_region)
    assert_refused(folder / "segments.dcm", "DICOM-SEG.*segimage2itkimage", read=read_region)


def test_sagittal_series(tmp_path):
    for index, pixels in enumerate(VOLUME):
        plane = {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}
        ct_slice(tmp_path / f"{index}", pixels, (-2 * index, 0, 0), **plane)
    assert assert_reads(tmp_path, VOLUME.swapaxes(1, 2)[:, ::-1, ::-1], 3).spacing == (2, 0.7, 0.8)


def test_each_slice_has_its_own_rescaling(tmp_path):
    slopes = [1, 0.25, 2, 0.5, 40]
    for index, slope in enumerate(slopes):
        rescale = {"RescaleSlope": slope, "RescaleIntercept": -1024}
        ct_slice(tmp_path / f"{index}.dcm", VOLUME[index], (0, 0, index), **rescale)
    assert_reads(tmp_path, IN_RAS * np.array(slopes) - 1024, 3)


@pytest.mark.parametrize("read", [read_image, read_header])
@pytest.mark.parametrize(
    ("heights", "cause"),
    [
        ((0, 3, 6, 12, 15), "missing or unevenly spaced.*3 to 6 mm"),
        ((0, 3, 6, 8, 10), "unevenly"),
        ((0, 0, 3, 3), "several slices at one position"),
    ],
)
def test_slices_that_form_no_grid(tmp_path, heights, cause, read):
    assert_refused(write_series(tmp_path, heights), cause, read=read)


def test_rounded_positions_are_even(tmp_path):
    assert read_header(write_series(tmp_path, (0, 0.63, 1.25, 1.88, 2.5))).spacing[2] == 0.625


@pytest.mark.parametrize("read", [read_image, read_header])
@pytest.mark.parametrize("name", ["0.dcm", "z.dcm"])
def test_slice_of_another_size(tmp_path, name, read):
    ct_slice(write_series(tmp_path) / name, VOLUME[0, :6], (10, 20, 15))
    assert_refused(tmp_path, "several DICOM series", read=read)


def test_gantry_tilt(tmp_path):
    tilted = write_series(tmp_path, ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28])
    assert_refused(tilted, "sheared by 16.3°")


@pytest.mark.parametrize(
    "tags", [{"SeriesInstanceUID": "1.9"}, {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}]
)
def test_stranger_in_a_series(tmp_path, tags):
    ct_slice(write_series(tmp_path) / "z.dcm", VOLUME[0], (10, 20, 15), **tags)
    assert_refused(tmp_path, "several DICOM series")


@pytest.mark.parametrize("kept", [0, 100, 700])
def test_damaged_last_slice_is_not_left_out(tmp_path, kept):
    last = write_series(tmp_path) / "e.dcm"
    last.write_bytes(last.read_bytes()[:kept])
    assert_refused(tmp_path, "damaged")


@pytest.mark.parametrize("syntax", ["1.2.840.10008.1.2", "1.2.840.10008.1.2.1"])
def test_pixels_that_are_lacking_are_not_made_up(tmp_path, syntax):
    path = ct_slice(
        write_series(tmp_path) / "z", VOLUME[0, :6], (10, 20, 15), Rows=12, syntax=syntax
    )
    for source in path, tmp_path:
        assert_refused(source, "fewer pixels than its header")


@pytest.mark.parametrize("tags", [{"Rows": 30_000, "Columns": 30_000}, {"NumberOfFrames": 10**7}])
def test_oversize_file_is_not_decoded(tmp_path, monkeypatch, tags):
    path = write_dicom(tmp_path / "a.dcm", GREY, **tags)
    monkeypatch.delattr(sitk.ImageFileReader, "Execute")
    assert_refused(path, "past the limit")


def test_one_frame_may_be_left_unsaid(tmp_path):
    ct_slice(write_series(tmp_path) / "c.dcm", VOLUME[0], (10, 20, 0), NumberOfFrames=1)
    assert_reads(tmp_path, IN_RAS, 3)


def test_images_without_positions(tmp_path):
    for index, pixels in enumerate(VOLUME):
        write_dicom(tmp_path / f"{index}.dcm", pixels)
    assert_refused(tmp_path, "without positions")


def test_slice_pairs_with_a_drawing_and_with_a_volume(tmp_path):
    path = write_series(tmp_path / "series") / "a.dcm"
    assert assert_reads(path, IN_RAS[..., 1]).spacing == (0.7, 0.8)
    assert_array_equal(selected(path, VOLUME[1] > 0), IN_RAS[..., 1] > 0)
    mask = write_nifti(tmp_path / "m.nii", np.uint8(IN_RAS > 0), read_image(path.parent).affine)
    assert_array_equal(selected(path, mask), IN_RAS[..., 1] > 0)


def test_radiograph_stays_upright(tmp_path):
    pixels = DEEP[..., 0]
    path = write_dicom(tmp_path / "a.dcm", pixels, kind="1.1", ImagerPixelSpacing=[0.2, 0.1])
    assert assert_reads(path, pixels).spacing == (0.2, 0.1)
    assert_array_equal(selected(path, pixels > 2000), pixels > 2000)
    sitk.WriteImage(sitk.ReadImage(path) > 2000, tmp_path / "mask.nrrd")
    assert_array_equal(selected(path, tmp_path / "mask.nrrd"), pixels > 2000)


def test_zero_as_white(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", DEEP[..., 0], "MONOCHROME1", BitsStored=12, HighBit=11)
    assert assert_reads(path, 4095 - DEEP[..., 0]).spacing is None
    assert_refused(path, "MONOCHROME1", read=read_region)


def test_colour(tmp_path):
    assert_reads(write_dicom(tmp_path / "a.dcm", COLOUR, "RGB"), COLOUR)
    tags, palette = {}, np.resize(COLOUR, (256, 3))
    for name, entries in zip(("Red", "Green", "Blue"), palette.T, strict=True):
        tags[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{name}PaletteColorLookupTableData"] = (entries.astype("<u2") * 257).tobytes()
    assert_reads(write_dicom(tmp_path / "a.dcm", GREY, "PALETTE COLOR", **tags), palette[GREY])


def item(**tags):
    data = pydicom.Dataset()
    data.update(tags)
    return [data]


def write_frames(path, heights, slopes=(1,) * 5, **tags):
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.8, 0.7], SliceThickness=1),
    )
    frames = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[10, 20, height]),
            PixelValueTransformationSequence=item(RescaleSlope=slope, RescaleIntercept=-7),
        )[0]
        for height, slope in zip(heights, slopes, strict=True)
    ]
    groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": frames}
    return write_dicom(path, VOLUME, kind="2.1", **groups, **tags)


@pytest.mark.parametrize("syntax", ["1.2.840.10008.1.2", "1.2.840.10008.1.2.1"])
@pytest.mark.parametrize("heights", [(0, 3, 6, 9, 12), (12, 9, 6, 3, 0), (0, 9, 3, 12, 6)])
def test_frames_are_slices(tmp_path, heights, syntax):
    path = write_frames(tmp_path / "a.dcm", heights, syntax=syntax)
    expected = IN_RAS[..., np.argsort(heights)].astype("i4") - 7
    assert assert_reads(path, expected, 3).spacing == (0.7, 0.8, 3)


def test_frames_that_are_no_volume(tmp_path):
    path = tmp_path / "a.dcm"
    assert_refused(write_frames(path, (0, 3, 6, 9, 15)), "unevenly")
    assert_refused(write_frames(path, (0, 3, 0, 3, 0)), "one position")
    assert_refused(write_frames(path, range(5), range(1, 6)), "rescaling")
    assert_refused(write_dicom(path, np.stack([GREY] * 3), kind="3.1", FrameTime=40), "time points")
    assert_reads(write_dicom(path, np.stack([GREY] * 3), kind="7.2"), np.stack([GREY] * 3), None)


def test_real_series_is_its_nifti(data_folder):
    root = data_folder / "Scans/ct_phantom"
    series, mask = root / "dicom/image", root / "nifti/mask/mask.nii.gz"
    picture, nifti = read_image(series), read_image(root / "nifti/image/phantom.nii.gz")
    assert_array_equal(picture.pixels, nifti.pixels)
    assert picture.spacing == nifti.spacing == read_header(series).spacing
    assert_array_equal(selected(series, mask), read_region(mask).pixels > 0)
    assert_refused(root / "dicom/mask", "RTSTRUCT", read=read_region)
