import io
import pickle
import struct
import sys
import tracemalloc
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from skriesz._io.files import read_picture, read_spacing

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 256, (12, 20), np.uint8)
COLOUR = RANDOM.integers(0, 256, (12, 20, 3), np.uint8)
DEEP = RANDOM.integers(0, 4096, (12, 20, 4), np.uint16)
VOLUME = RANDOM.integers(-1000, 3000, (5, 12, 20), np.int16)


def assert_reads(source, expected, spatial_dims=2):
    picture = read_picture(source)
    assert_array_equal(picture.pixels, expected, strict=True)
    assert picture.spatial_dims == spatial_dims


def assert_refused(path, cause, error=ValueError):
    with pytest.raises(error, match=cause) as caught:
        read_picture(path)
    assert str(caught.value).startswith(str(path))


def write_png(path, width, height, depth, colour_type, rows):
    """Pillow writes neither 16-bit colour nor a header without its pixels."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows), 1)
    chunks = (b"IHDR" + header, b"IDAT" + data, b"IEND")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.fixture
def tiff(tmp_path):
    return tmp_path / "image.tif"


@pytest.fixture
def png(tmp_path):
    return tmp_path / "image.png"


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif", "a.ppm", "Gewebe ü 布.png"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_lossless_formats(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert_reads(tmp_path / name, pixels)
    assert_reads(str(tmp_path / name), pixels)
    assert read_spacing(tmp_path / name) is None


def test_sun_raster(tmp_path):
    header = struct.pack(">8I", 0x59A66A95, 20, 12, 8, GREY.size, 1, 1, 768)
    falling = bytes(range(255, -1, -1)) * 3
    (tmp_path / "a.ras").write_bytes(header + falling + GREY.tobytes())
    assert_reads(tmp_path / "a.ras", 255 - GREY)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("is_grey", [True, False])
def test_palette_gives_its_values_not_its_indices(tmp_path, suffix, is_grey):
    palette = COLOUR.reshape(-1, 3).copy()
    if is_grey:
        palette[:200] = palette[:200, :1]  # The entries past these are coloured, but unused.
    image = Image.fromarray(GREY % 200)
    image.putpalette(palette.tobytes())
    image.save(tmp_path / f"a.{suffix}")
    expected = (palette[:, 0] if is_grey else palette)[GREY % 200]
    assert_reads(tmp_path / f"a.{suffix}", expected)
    assert_reads(image.convert("PA"), expected)


def test_palette_with_transparency(png):
    Image.fromarray(GREY).convert("P").save(png, transparency=bytes(range(256)))
    assert_reads(png, GREY)


def test_one_bit(png):
    Image.fromarray(GREY > 100).save(png)
    assert_reads(png, (GREY > 100) * np.uint8(255))


@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["LA", "RGBA"])
def test_alpha_is_ignored(png, pixels):
    Image.fromarray(np.dstack([pixels, GREY[::-1]])).save(png)
    assert_reads(png, pixels)


def test_cmyk(tmp_path):
    image = Image.fromarray(COLOUR).convert("CMYK")
    image.save(tmp_path / "a.tif")
    image.save(tmp_path / "a.jpg", quality=100)
    assert_reads(tmp_path / "a.tif", COLOUR)
    assert_allclose(read_picture(tmp_path / "a.jpg").pixels, COLOUR.astype(int), atol=3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    path, plain = tmp_path / f"a.{suffix}", tmp_path / f"plain.{suffix}"
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(path, exif=exif)
    Image.fromarray(GREY).save(plain)
    stored = Image.fromarray(read_picture(plain).pixels)
    stored.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored))
    assert_reads(path, expected)
    with Image.open(path) as image:
        assert_reads(image, expected)


def test_phone_jpeg_gives_its_first_frame(tmp_path):
    first, second = Image.fromarray(COLOUR), Image.fromarray(COLOUR[::2, ::2])
    first.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[second])
    first.save(tmp_path / "plain.jpg")
    assert_reads(tmp_path / "phone.jpg", read_picture(tmp_path / "plain.jpg").pixels)


def test_animation_is_refused(tmp_path):
    frames = Image.fromarray(GREY), Image.fromarray(~GREY)
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    assert_refused(tmp_path / "a.gif", "animation")


@pytest.mark.parametrize(
    ("colour_type", "n_channels", "kept"), [(0, 1, 0), (4, 2, 0), (2, 3, ...), (6, 4, slice(3))]
)
def test_16_bit_png_keeps_every_bit(png, colour_type, n_channels, kept):
    stored = DEEP[..., :n_channels]
    write_png(png, 20, 12, 16, colour_type, stored.astype(">u2"))
    assert_reads(png, stored[:, :, kept])
    with Image.open(png) as image:
        assert_reads(image, stored[:, :, kept])


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("byteorder", "<>")
class TestTiffLayouts:
    @pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "f4"])
    def test_sample_types(self, tiff, dtype, byteorder, compression):
        pixels = VOLUME[0].astype(dtype)
        tifffile.imwrite(tiff, pixels, byteorder=byteorder, compression=compression)
        assert_reads(tiff, pixels)

    @pytest.mark.parametrize("n_channels", [3, 4])
    def test_16_bit_colour_keeps_every_bit(self, tiff, n_channels, byteorder, compression):
        stack = np.stack([DEEP, DEEP[::-1]])[..., :n_channels]
        options = {"byteorder": byteorder, "compression": compression, "photometric": "rgb"}
        tifffile.imwrite(tiff, stack[0], rowsperstrip=5, **options)
        assert_reads(tiff, DEEP[..., :3])
        tifffile.imwrite(tiff, stack, **options)
        assert_reads(tiff, stack[..., :3], 3)

    def test_planar_colour(self, tiff, byteorder, compression):
        options = {"byteorder": byteorder, "compression": compression, "photometric": "rgb"}
        tifffile.imwrite(tiff, COLOUR.transpose(2, 0, 1), planarconfig="separate", **options)
        assert_reads(tiff, COLOUR)
        tifffile.imwrite(tiff, DEEP.T[:3], planarconfig="separate", **options)
        assert_refused(tiff, "16-bit colour.*pass the array")

    def test_stack_is_a_volume(self, tiff, byteorder, compression):
        tifffile.imwrite(tiff, VOLUME, byteorder=byteorder, compression=compression)
        assert_reads(tiff, VOLUME, 3)


def test_unsigned_32_bit_tiff(tiff):
    pixels = GREY.astype(np.uint32) << 24
    tifffile.imwrite(tiff, pixels)
    assert_reads(tiff, pixels)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (255 - GREY, GREY),
        (65535 - DEEP[..., 0], DEEP[..., 0]),
        (-GREY.astype("f4"), GREY.astype("f4")),
    ],
)
def test_tiff_in_which_zero_is_white(tiff, stored, expected):
    tifffile.imwrite(tiff, stored, photometric="miniswhite")
    assert_reads(tiff, expected)


def test_depths_beyond_pillow_are_refused(tmp_path, tiff):
    tifffile.imwrite(tiff, GREY.astype(float))
    assert_refused(tiff, "64-bit.*tifffile")
    (tmp_path / "a.ppm").write_bytes(b"P6 20 12 65535\n" + DEEP[..., :3].astype(">u2").tobytes())
    assert_refused(tmp_path / "a.ppm", "16-bit colour")


@pytest.mark.parametrize("thumbnail_first", [False, True])
@pytest.mark.parametrize(("pixels", "spatial_dims"), [(GREY, 2), (VOLUME, 3)])
def test_thumbnail_is_not_a_slice(tiff, pixels, spatial_dims, thumbnail_first):
    parts = [(pixels, 0), (COLOUR[::2, ::2], 1)]
    with tifffile.TiffWriter(tiff) as writer:
        for part, subfiletype in parts[::-1] if thumbnail_first else parts:
            writer.write(part, subfiletype=subfiletype)
    assert_reads(tiff, pixels, spatial_dims)


def test_pages_that_differ_are_refused(tiff):
    Image.fromarray(GREY).save(tiff, save_all=True, append_images=[Image.fromarray(GREY[:5])])
    assert_refused(tiff, "pages that differ")


@pytest.mark.parametrize("flavour", [{}, {"imagej": True}, {"ome": True}])
def test_hyperstack_is_refused(tiff, flavour):
    tifffile.imwrite(tiff, VOLUME, metadata={"axes": "ZYX"}, **flavour)
    assert_reads(tiff, VOLUME, 3)
    channels = np.stack([VOLUME, VOLUME], axis=1)
    tifffile.imwrite(tiff, channels, metadata={"axes": "ZCYX"}, **flavour)
    assert_refused(tiff, "hyperstack")


@pytest.mark.parametrize(
    "layout", [{"truncate": True}, {"truncate": True, "imagej": True}, {"volumetric": True}]
)
def test_stack_behind_one_page_is_not_its_first_slice(tiff, layout):
    tifffile.imwrite(tiff, VOLUME, **layout)
    assert_refused(tiff, "5 slices")


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("is_loaded", [False, True])
def test_open_stack_is_a_volume_and_stays_on_its_page(tiff, in_memory, is_loaded):
    tifffile.imwrite(tiff, VOLUME)
    with Image.open(io.BytesIO(tiff.read_bytes()) if in_memory else tiff) as image:
        image.seek(2)
        if is_loaded:
            image.load()
        assert_reads(image, VOLUME, 3)
        assert image.tell() == 2
        assert_array_equal(image, VOLUME[2])
        assert_array_equal(read_picture(image.copy()).pixels, VOLUME[2])


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_open_image_gives_the_users_edits(tmp_path, suffix):
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}")
    with Image.open(tmp_path / f"a.{suffix}") as image:
        assert_reads(image, GREY)
        image.paste(7, (0, 0, 20, 12))
        assert_reads(image, np.full_like(GREY, 7))
        assert_reads(pickle.loads(pickle.dumps(image)), np.full_like(GREY, 7))


def test_open_image_is_not_modified():
    image = Image.fromarray(COLOUR).convert("CMYK")
    image.getexif()[0x0112] = 6
    before = image.tobytes()
    assert_reads(image, np.rot90(COLOUR, -1))
    assert (image.mode, image.tobytes(), image.getexif()[0x0112]) == ("CMYK", before, 6)


def test_missing_and_foreign_files(tmp_path):
    for name in ("a.png", "a.nii.gz"):
        assert_refused(tmp_path / name, "does not exist", FileNotFoundError)
        (tmp_path / name).write_text("no image")
        assert_refused(tmp_path / name, "damaged")
    assert_refused(tmp_path, "load_image_folder|permissions", OSError)


@pytest.mark.filterwarnings("ignore:.*(Corrupt EXIF|Truncated File)")
@pytest.mark.parametrize("kept", [0, 0.3, 0.8])
@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "gif", "tif", "tiff", "nii", "nii.gz"])
def test_truncated_file(tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8))
    if "nii" in suffix:
        nibabel.save(nibabel.Nifti1Image(VOLUME, np.eye(4)), path)
    elif suffix == "tiff":
        image.save(path, save_all=True, append_images=[image] * 4, compression="tiff_lzw")
    else:
        image.save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert_refused(path, "damaged|truncated")


def test_oversize_headers_are_refused_before_decoding(tmp_path, png):
    write_png(png, 50_000, 50_000, 8, 0, [])
    assert_refused(png, "past the limit")
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    assert_refused(tmp_path / "a.nii", "past the limit")


def test_large_image_reads_quietly_and_leaves_pillows_limit(png):
    limit = Image.MAX_IMAGE_PIXELS
    write_png(png, 10_000, 10_000, 1, 0, np.full((10_000, 1250), 255, np.uint8))
    with warnings.catch_warnings(action="error"):
        pixels = read_picture(png).pixels
    assert (pixels.shape, pixels.min()) == ((10_000, 10_000), 255)
    Image.fromarray(GREY).save(png)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_reads, [png] * 100, [GREY] * 100))
    assert limit == Image.MAX_IMAGE_PIXELS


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
    picture = read_picture(path)
    assert picture.spacing == read_spacing(path) == (0.7, 0.8, 3)
    assert_allclose(picture.affine, nifti().affine)
    assert not picture.reoriented


@pytest.mark.parametrize("turn", [[[0, -1], [1, -1], [2, 1]], [[2, 1], [0, -1], [1, 1]]])
def test_nifti_is_the_same_in_any_stored_orientation(tmp_path, turn):
    path = saved(nifti().as_reoriented(np.array(turn)), tmp_path)
    assert_reads(path, VOLUME, 3)
    picture = read_picture(path)
    assert picture.spacing == read_spacing(path) == (0.7, 0.8, 3)
    assert_allclose(picture.affine, nifti().affine, atol=1e-5)
    assert picture.reoriented


def test_nifti_without_orientation_keeps_its_order(tmp_path):
    image = nibabel.Nifti1Image(VOLUME, None)
    image.header.set_zooms((0.7, 0.8, 3))
    assert_reads(saved(image, tmp_path), VOLUME, 3)
    assert read_spacing(tmp_path / "a.nii") == (0.7, 0.8, 3)


@pytest.mark.parametrize(("unit", "factor"), [("meter", 1e-3), ("mm", 1), ("micron", 1e3)])
def test_nifti_spacing_is_in_millimetres(tmp_path, unit, factor):
    image = nifti(spacing=np.array([0.7, 0.8, 3]) * factor)
    image.header.set_xyzt_units(unit, "sec")
    assert read_spacing(saved(image, tmp_path)) == (0.7, 0.8, 3)


def test_nifti_with_two_spacings(tmp_path):
    def path(in_affine, in_pixdim):
        image = nifti(spacing=in_affine)
        image.header.set_zooms(in_pixdim)
        return saved(image, tmp_path)

    assert read_spacing(path((1, 1, 1), (2, 2, 5))) == (2, 2, 5)
    assert read_spacing(path((2, 2, 5), (1, 1, 1))) == (2, 2, 5)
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
    read_picture(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (bytes_per_voxel + 0.5) * 128 * 128 * 64


def test_nifti_axes(tmp_path):
    assert_reads(saved(nifti(VOLUME[..., None, None]), tmp_path), VOLUME, 3)
    for single_slice in (GREY, GREY[..., None], GREY[..., None, None]):
        assert_reads(saved(nifti(single_slice), tmp_path), GREY)
        assert read_spacing(tmp_path / "a.nii") == (0.7, 0.8)
    assert_refused(saved(nifti(np.stack([VOLUME] * 2, axis=-1)), tmp_path), "four_to_three")


def test_colour_nifti(tmp_path):
    voxels = COLOUR.view([("R", "u1"), ("G", "u1"), ("B", "u1")])
    assert_reads(saved(nifti(voxels), tmp_path), COLOUR)


def test_nifti_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    with pytest.raises(ImportError, match="'nifti' extra"):
        read_picture("a.nii")
