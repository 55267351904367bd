import io
import pickle

import imagecodecs
import numpy as np
import pytest
import tifffile
from io_helpers import (
    COLOUR,
    DEEP,
    GREY,
    VOLUME,
    assert_reads,
)
from numpy.testing import assert_array_equal
from PIL import Image

from skriesz._io import (
    read_image,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def tiff(tmp_path):
    return tmp_path / "image.tif"


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("is_loaded", [False, True])
def test_open_stack_is_a_volume_and_stays_on_its_page(tiff, in_memory, is_loaded):
    tifffile.imwrite(tiff, VOLUME)
    with Image.open(io.BytesIO(tiff.read_bytes()) if in_memory else tiff) as image:
        image.seek(2)
        if is_loaded:
            image.load()
        assert_reads(image, VOLUME, None)
        assert image.tell() == 2
        assert_array_equal(image, VOLUME[2])
        assert_array_equal(read_image(image.copy()).pixels, VOLUME[2])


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


@pytest.mark.parametrize("suffix", ["png", "tif", "jp2"])
def test_deep_colour_is_refused_before_and_after_it_is_cut(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    imagecodecs.imwrite(path, DEEP[..., :3].copy())
    with Image.open(path) as image, Image.open(io.BytesIO(path.read_bytes())) as in_memory:
        for source in image, in_memory:
            with pytest.raises(ValueError, match=r"cuts to 8.*path"):
                read_image(source)
        for source in pickle.loads(pickle.dumps(image)), image:
            if hasattr(source, "filename"):  # Older Pillows pickle no name.
                with pytest.raises(ValueError, match=r"cuts to 8.*path"):
                    read_image(source)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "f4"])
@pytest.mark.parametrize("is_loaded", [False, True])
def test_open_tiff_gives_its_files_samples(tiff, dtype, is_loaded):
    tifffile.imwrite(tiff, pixels := VOLUME[0].astype(dtype))
    with Image.open(tiff) as image:
        if is_loaded:
            image.load()
        assert_reads(image, pixels)


def test_samples_that_pillow_has_changed_are_refused(tiff):
    tifffile.imwrite(tiff, VOLUME[0].astype("i1"))
    image = Image.open(io.BytesIO(tiff.read_bytes()))
    image.load()
    with pytest.raises(ValueError, match="Pillow changes"):
        read_image(image)


def test_region_that_pillow_has_inverted_is_refused(tiff):
    tifffile.imwrite(tiff, GREY > 100, photometric="miniswhite")
    image = Image.open(io.BytesIO(tiff.read_bytes()))
    assert_array_equal(read_region(image).pixels, GREY > 100)
    image.load()
    with pytest.raises(ValueError, match="Pillow changes"):
        read_region(image)


def test_closed_image_is_not_called_damaged(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        pass
    with pytest.raises(ValueError, match="closed before"):
        read_image(image)


def test_open_16_bit_grey_png(tmp_path):
    Image.fromarray(DEEP[..., 0]).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        assert_reads(image, DEEP[..., 0])


def test_loaded_image_outlives_its_file(tmp_path):
    Image.fromarray(COLOUR).save(path := tmp_path / "a.png")
    with Image.open(path) as image:
        image.load()
    path.write_text("no image")
    assert_reads(image, COLOUR)
    path.unlink()
    assert_reads(image, COLOUR)
