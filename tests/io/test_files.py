import struct
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from io_helpers import (
    COLOUR,
    GREY,
    VOLUME,
    assert_reads,
    assert_refused,
    write_dicom,
    write_itk,
    write_nifti,
    write_png,
    write_series,
)
from PIL import Image

from skriesz._io import (
    may_have_spacing,
    read_header,
    read_image,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


def test_missing_and_foreign_files(tmp_path):
    for name in ("a.png", "a.nii.gz"):
        assert_refused(tmp_path / name, "does not exist", FileNotFoundError)
        (tmp_path / name).write_text("no image")
        assert_refused(tmp_path / name, "damaged")
    assert_refused(tmp_path, "load_image_folder", OSError)


NOISE = np.random.default_rng(0).integers(0, 256, (5, 64, 64), np.uint8)


def write_pages(path, **options):
    first, *others = map(Image.fromarray, NOISE)
    first.save(path, save_all=True, append_images=others, **options)


WRITERS = {
    **{
        f"a.{suffix}": Image.fromarray(NOISE[0]).save
        for suffix in ("png", "jpg", "bmp", "gif", "tif")
    },
    "pages.tif": write_pages,
    "lzw.tif": lambda path: write_pages(path, compression="tiff_lzw"),
    "shaped.tif": lambda path: tifffile.imwrite(path, NOISE),
    "zlib.tif": lambda path: tifffile.imwrite(path, NOISE, compression="zlib"),
    "imagej.tif": lambda path: tifffile.imwrite(path, NOISE, imagej=True),
    "a.ome.tif": lambda path: tifffile.imwrite(path, NOISE),
    **dict.fromkeys(("a.nii", "a.nii.gz"), lambda path: write_nifti(path, NOISE, np.eye(4))),
    **dict.fromkeys(("a.nrrd", "a.mha"), lambda path: write_itk(path, NOISE, np.eye(4))),
    **dict.fromkeys(("z.nrrd", "z.mha"), lambda path: write_itk(path, NOISE, np.eye(4), True)),
    "a.dcm": lambda path: write_dicom(path, NOISE[0]),
    "a.npy": lambda path: np.save(path, NOISE),
}


@pytest.mark.parametrize("kept", [0, 0.3, 0.8])
@pytest.mark.parametrize("name", WRITERS)
def test_truncated_file(tmp_path, name, kept):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert_refused(path, "damaged|truncated")


@pytest.mark.parametrize("name", [name for name in WRITERS if ".nii" not in name])
def test_format_is_told_by_content(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    expected = read_image(path)
    for other in "no suffix", "Gewebe ü 布.PNG", "b.tif", "1.2.840.7", name.upper():
        path = path.rename(tmp_path / other)
        assert_reads(path, expected.pixels, expected.spatial_dims)


def test_nifti_in_bzip2(tmp_path):
    assert_reads(write_nifti(tmp_path / "a.nii.bz2", VOLUME, np.eye(4)), VOLUME, 3)


def test_nifti_under_another_name_is_not_called_damaged(tmp_path):
    path = write_nifti(tmp_path / "a.nii", VOLUME, np.eye(4)).rename(tmp_path / "scan")
    assert_refused(path, "NIfTI.*rename")


def test_formats_that_are_not_read_exactly_are_refused_by_name(tmp_path):
    cards = ["SIMPLE  = T", "BITPIX  = 16", "NAXIS   = 2", "NAXIS1  = 2", "NAXIS2  = 2", "END"]
    (tmp_path / "sky").write_text("".join(card.ljust(80) for card in cards).ljust(5760))
    assert_refused(tmp_path / "sky", r"does not read \(FITS\)")
    tifffile.imwrite(tmp_path / "a.NEF", COLOUR)
    assert_refused(tmp_path / "a.NEF", "camera raw")
    (tmp_path / "a.czi").write_bytes(b"ZISRAWFILE")
    assert_refused(tmp_path / "a.czi", "does not read.*Convert")


@pytest.mark.parametrize("suffix", ["vtk", "gipl", "mnc", "hdr"])
def test_valid_file_of_another_format_is_not_called_damaged(tmp_path, suffix):
    path = write_itk(tmp_path / f"a.{suffix}", VOLUME, np.eye(4))
    assert_refused(path, r"^(?!.* damaged).*format that skriesz.*Convert")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", ">i2", "<f8"])
def test_npy(tmp_path, dtype, order):
    np.save(tmp_path / "a.npy", VOLUME.astype(dtype, order=order))
    assert_reads(tmp_path / "a.npy", VOLUME.astype(dtype[-2:]), None)


def test_npy_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([GREY, None], object))
    assert_refused(tmp_path / "a.npy", "pickled")


@pytest.mark.parametrize("read", [read_image, read_region, read_header])
def test_oversize_headers_are_refused_before_decoding(tmp_path, read):
    write_png(tmp_path / "a.png", 50_000, 50_000, 8, 0, [])
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    for suffix, find, layout in [
        ("jpg", b"\xff\xc0", (5, ">HH")),
        ("bmp", b"BM", (18, "<ii")),
        ("gif", b"GIF", (6, "<HH")),
    ]:
        Image.fromarray(GREY).save(path := tmp_path / f"a.{suffix}")
        data = bytearray(path.read_bytes())
        struct.pack_into(layout[1], data, data.index(find) + layout[0], 50_000, 50_000)
        path.write_bytes(data)
    (tmp_path / "a.pgm").write_bytes(b"P5 50000 50000 255\n")
    (tmp_path / "a.tga").write_bytes(struct.pack("<2xB9xHHBx", 3, 50_000, 50_000, 8))
    tifffile.imwrite(tmp_path / "a.tif", GREY, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            file.pages[0].tags[tag].overwrite(50_000)
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2000 2000 2000\nencoding: raw\n\n"
    )
    (tmp_path / "a.mha").write_text(
        "NDims = 3\nDimSize = 2000 2000 2000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    )
    with (tmp_path / "a.npy").open("wb") as stream:
        fields = {"descr": "u1", "fortran_order": False, "shape": (2000, 2000, 2000)}
        np.lib.format.write_array_header_1_0(stream, fields)
    write_dicom(tmp_path / "a.dcm", GREY, Rows=30_000, Columns=30_000)
    write_series(tmp_path / "series", Rows=12_000, Columns=12_000)
    for path in tmp_path.iterdir():
        assert_refused(path, "past the limit", read=read)


def test_spacing_is_ruled_out_by_name_alone():
    assert not any(map(may_have_spacing, ["a.png", "b.c/a.JPG", Path("a.npy"), "a.webp", "a.ras"]))
    assert all(map(may_have_spacing, ["a.NII.GZ", "a.tif", "a.nhdr", "a.png/IM1", "1.2.84", "png"]))


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.dcm"])
def test_missing_extra_is_named(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    with pytest.raises(ImportError, match="'medical' extra"):
        read_image(tmp_path / name)
