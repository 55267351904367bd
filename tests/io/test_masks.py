import numpy as np
import pytest
import tifffile
from io_helpers import (
    DISC,
    assert_refused,
    selected,
    write_png,
)
from numpy.testing import assert_array_equal
from PIL import Image

from skriesz._io import (
    Picture,
    labels_on_grid,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


IMAGE = np.zeros(DISC.shape)
WHITE = DISC * np.uint8(255)
LABELS = np.uint8(DISC * (1 + np.arange(64) // 32))


def test_tiff_masks_in_which_zero_is_white(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", DISC)
    assert_array_equal(selected(IMAGE, path), DISC)
    tifffile.imwrite(path, WHITE, imagej=True, photometric="miniswhite")
    assert_array_equal(selected(IMAGE, path, 255), DISC)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "gif"])
def test_palette_gives_its_indices(tmp_path, suffix):
    image = Image.fromarray(LABELS)
    image.putpalette([68, 1, 84, 253, 231, 37, 0, 0, 0])
    image.save(path := tmp_path / f"a.{suffix}")
    for region in path, image:
        assert_array_equal(selected(IMAGE, region), DISC)
        assert_array_equal(selected(IMAGE, region, 2), LABELS == 2)


def test_samples_are_not_stretched(tmp_path):
    Image.fromarray(DISC).save(tmp_path / "a.png")
    assert_array_equal(selected(IMAGE, tmp_path / "a.png", 1), DISC)
    write_png(tmp_path / "b.png", 64, 64, 4, 0, LABELS[:, ::2] << 4 | LABELS[:, 1::2])
    (tmp_path / "a.pgm").write_bytes(b"P5 64 64 2\n" + LABELS.tobytes())
    for name in "b.png", "a.pgm":
        assert_array_equal(read_region(tmp_path / name).pixels, LABELS)


@pytest.mark.parametrize("quality", [30, 75, 95])
@pytest.mark.parametrize("colour", [255, 100, (255, 255, 255), (255, 0, 0)])
def test_jpeg_gives_its_region_without_ringing(tmp_path, colour, quality):
    mask = np.multiply.outer(DISC, colour).astype("u1")
    Image.fromarray(mask).save(path := tmp_path / "a.jpg", quality=quality)
    assert np.count_nonzero(selected(IMAGE, path) != DISC) <= (
        0 if quality > 50 else 0.02 * DISC.sum()
    )


def test_other_lossy_masks(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", WHITE, compression="jpeg")
    Image.fromarray(WHITE).save(tmp_path / "a.png", "JPEG")
    Image.fromarray(WHITE).save(tmp_path / "a.webp")
    with Image.open(tmp_path / "a.png") as image:
        for region in tmp_path / "a.tif", tmp_path / "a.png", tmp_path / "a.webp", image:
            assert_array_equal(selected(IMAGE, region, 255), DISC)


@pytest.mark.parametrize("labels", [LABELS, LABELS * 120, WHITE // 2 + 60])
def test_labels_that_jpeg_cannot_keep_are_refused(tmp_path, labels):
    Image.fromarray(labels).save(tmp_path / "a.jpg")
    assert_refused(tmp_path / "a.jpg", "lossy.*PNG", read=read_region)


def test_labels():
    for label in [1, 2], (2, 1, 7), np.array([1.0, 2]):
        assert_array_equal(selected(IMAGE, LABELS, label), DISC)
    assert_array_equal(selected(IMAGE, LABELS, 0), ~DISC)
    assert_array_equal(selected(IMAGE, DISC * np.float32(0.1), 0.1), DISC)
    for label, cause in ([], "list of numbers"), ("1", "list of numbers"), (300, "of label 300"):
        with pytest.raises(ValueError, match=f"^Sample 0.*{cause}"):
            selected(IMAGE, LABELS, label)


@pytest.mark.parametrize("label", [None, [0, 1]])
def test_masked_entries_and_nan_are_outside(label):
    for region in np.ma.masked_array(np.ones((64, 64)), ~DISC), np.where(DISC, 1, np.nan):
        assert_array_equal(selected(IMAGE, region, label), DISC)


@pytest.mark.parametrize("colour", [0, 255])
def test_region_drawn_only_by_transparency_is_refused(tmp_path, colour):
    drawn = np.dstack([np.full((64, 64, 3), colour, np.uint8), WHITE])
    Image.fromarray(drawn).save(tmp_path / "rgba.png")
    Image.fromarray(drawn).convert("LA").save(tmp_path / "la.png")
    for region in drawn, tmp_path / "rgba.png", tmp_path / "la.png":
        with pytest.raises(ValueError, match="transparency"):
            selected(IMAGE, region)


def test_transparent_background_is_outside(tmp_path):
    drawn = np.where(DISC[..., None], [255, 0, 0, 128], [255, 255, 255, 0]).astype("u1")
    Image.fromarray(drawn).save(tmp_path / "rgba.png")
    Image.fromarray(LABELS + 1).convert("P").save(tmp_path / "palette.png", transparency=1)
    for name in "rgba.png", "palette.png":
        assert_array_equal(selected(IMAGE, tmp_path / name), DISC)
    with pytest.raises(ValueError, match="transparency"):
        selected(IMAGE, drawn)


def test_regions_in_colour():
    red = np.dstack([WHITE, 0 * WHITE, 0 * WHITE])
    for region in red, np.dstack([red, WHITE]), np.dstack([red, WHITE | 255]):
        assert_array_equal(selected(IMAGE, region), DISC)
        assert_array_equal(labels_on_grid(Picture(IMAGE, 2), Picture(region, 2), ""), red)
    assert_array_equal(selected(IMAGE, np.dstack([LABELS] * 3), 2), LABELS == 2)
    with pytest.raises(ValueError, match=r"region in colour.*label=255"):
        selected(IMAGE, red, 255)
    with pytest.raises(ValueError, match="no black background"):
        selected(IMAGE, red | 1)


def test_arrays_of_other_shapes_are_refused():
    with pytest.raises(ValueError, match=r"Sample 0 has shape.*resample"):
        selected(IMAGE, DISC[1:])
