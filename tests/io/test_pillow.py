import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
from io_helpers import (
    COLOUR,
    DEEP,
    GREY,
    assert_reads,
    assert_refused,
    write_png,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from skriesz._io import (
    read_header,
    read_image,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def png(tmp_path):
    return tmp_path / "image.png"


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif", "a.ppm", "Gewebe ü 布.png"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_lossless_formats(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert_reads(tmp_path / name, pixels)
    assert_reads(str(tmp_path / name), pixels)
    assert read_header(tmp_path / name).spacing is None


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


def test_one_bit(png):
    Image.fromarray(GREY > 100).save(png)
    assert_reads(png, (GREY > 100) * np.uint8(255))


def test_cmyk(tmp_path):
    image = Image.fromarray(COLOUR).convert("CMYK")
    image.save(tmp_path / "a.tif")
    image.save(tmp_path / "a.jpg", quality=100)
    assert_reads(tmp_path / "a.tif", COLOUR)
    assert_allclose(read_image(tmp_path / "a.jpg").pixels, COLOUR.astype(int), atol=3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    path, plain = tmp_path / f"a.{suffix}", tmp_path / f"plain.{suffix}"
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(path, exif=exif)
    Image.fromarray(GREY).save(plain)
    stored = Image.fromarray(read_image(plain).pixels)
    stored.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored))
    assert_reads(path, expected)
    assert suffix == "jpg" or np.array_equal(read_region(path).pixels, expected)
    with Image.open(path) as image:
        assert_reads(image, expected)


def test_phone_jpeg_gives_its_first_frame(tmp_path):
    first, second = Image.fromarray(COLOUR), Image.fromarray(COLOUR[::2, ::2])
    first.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[second])
    first.save(tmp_path / "plain.jpg")
    assert_reads(tmp_path / "phone.jpg", read_image(tmp_path / "plain.jpg").pixels)


def test_animation_is_refused(tmp_path):
    frames = Image.fromarray(GREY), Image.fromarray(~GREY)
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    assert_refused(tmp_path / "a.gif", "animation")


def test_large_image_reads_quietly_and_leaves_pillows_limit(png):
    limit = Image.MAX_IMAGE_PIXELS
    write_png(png, 10_000, 10_000, 1, 0, np.full((10_000, 1250), 255, np.uint8))
    with warnings.catch_warnings(action="error"):
        pixels = read_image(png).pixels
    assert (pixels.shape, pixels.min()) == ((10_000, 10_000), 255)
    Image.fromarray(GREY).save(png)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_reads, [png] * 100, [GREY] * 100))
    assert limit == Image.MAX_IMAGE_PIXELS


def test_palette_has_alpha_only_if_it_hides_a_pixel(png):
    indices = GREY | 1
    Image.fromarray(indices).convert("P").save(png, transparency=0)
    assert_reads(png, indices)
    Image.fromarray(indices).convert("P").save(png, transparency=int(indices[0, 0]))
    assert_reads(png, np.dstack([indices, (indices != indices[0, 0]) * np.uint8(255)]), alpha="yes")


def test_transparent_colour_is_alpha(png):
    Image.fromarray(COLOUR).save(png, transparency=tuple(COLOUR[3, 4].tolist()))
    alpha = np.full_like(GREY, 255)
    alpha[3, 4] = 0
    assert_reads(png, np.dstack([COLOUR, alpha]), alpha="yes")


@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["LA", "RGBA"])
def test_alpha_is_the_last_channel(png, pixels):
    Image.fromarray(stored := np.dstack([pixels, GREY[::-1]])).save(png)
    assert_reads(png, stored, alpha="yes")


@pytest.mark.parametrize(("colour_type", "n_channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_16_bit_png_keeps_every_bit(png, colour_type, n_channels):
    stored = DEEP[..., :n_channels].squeeze()
    write_png(png, 20, 12, 16, colour_type, stored.astype(">u2"))
    assert_reads(png, stored, alpha="no" if n_channels % 2 else "yes")
    assert_array_equal(read_region(png).pixels, stored)


def test_exif_after_a_pngs_pixels(png):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_png(png, 20, 12, 16, 2, DEEP[..., :3].astype(">u2"))
    data, chunk = png.read_bytes(), b"eXIf" + exif.tobytes()[6:]
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    png.write_bytes(data[:-12] + framed + data[-12:])
    assert_reads(png, np.rot90(DEEP[..., :3], -1))


@pytest.mark.parametrize("pixels", [GREY, COLOUR, DEEP[..., 0], DEEP[..., :3]])
@pytest.mark.parametrize("suffix", ["jp2", "avif"])
def test_jpeg_2000_and_avif_keep_every_bit(tmp_path, suffix, pixels):
    if suffix == "avif" and ".avif" not in Image.registered_extensions():
        pytest.skip("This Pillow does not open AVIF")
    options = {"bitspersample": 12} if pixels.itemsize == 2 else {}
    encode = imagecodecs.jpeg2k_encode if suffix == "jp2" else imagecodecs.avif_encode
    (path := tmp_path / f"a.{suffix}").write_bytes(encode(pixels.copy(), **options))
    assert_reads(path, pixels)


def test_12_bit_pgm_is_not_stretched(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 20 12 4095\n" + DEEP[..., 0].astype(">u2").tobytes())
    assert_array_equal(read_image(tmp_path / "a.pgm").pixels, DEEP[..., 0])


def test_depths_that_no_decoder_keeps_are_refused(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 20 12 65535\n" + DEEP[..., :3].astype(">u2").tobytes())
    Image.fromarray(GREY).save(tmp_path / "a.sgi", bpc=2)
    for name in "a.ppm", "a.sgi":
        assert_refused(tmp_path / name, "16-bit")


@pytest.mark.parametrize("suffix", ["webp", "tga", "pcx", "sgi", "dds"])
def test_other_formats(tmp_path, suffix):
    Image.fromarray(COLOUR).save(tmp_path / f"a.{suffix}", lossless=True)
    assert_reads(tmp_path / f"a.{suffix}", COLOUR)


def test_float_map(tmp_path):
    Image.fromarray(GREY.astype("f4") / 7).save(tmp_path / "a.pfm")
    assert_reads(tmp_path / "a.pfm", GREY.astype("f4") / 7)
    assert_array_equal(read_region(tmp_path / "a.pfm").pixels, GREY.astype("f4") / 7)


@pytest.mark.parametrize("suffix", ["png", "bmp", "gif", "ppm", "tif"])
def test_pillows_limit_does_not_apply(tmp_path, monkeypatch, suffix):
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(tmp_path / f"a.{suffix}").pixels.shape == GREY.shape


def test_a_jpeg_is_refused_with_a_remedy_only_where_pillows_own_plugin_limits_it(
    tmp_path, monkeypatch
):
    Image.fromarray(GREY).save(path := tmp_path / "a.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    try:
        JpegImageFile(path).close()
    except Image.DecompressionBombError:
        with pytest.raises(ValueError, match=r"a\.jpg is past the limit.*Save it as PNG"):
            read_image(path)
    else:
        assert read_image(path).pixels.shape == GREY.shape
