import numpy as np
import pytest
import tifffile
from io_helpers import (
    COLOUR,
    DEEP,
    DISC,
    GREY,
    VOLUME,
    assert_reads,
    assert_refused,
    selected,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skriesz._io import (
    read_header,
    read_image,
    read_region,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def tiff(tmp_path):
    return tmp_path / "image.tif"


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
    assert_array_equal(read_region(tiff).pixels, stored)


@pytest.mark.parametrize("thumbnail_first", [False, True])
@pytest.mark.parametrize(("pixels", "spatial_dims"), [(GREY, 2), (VOLUME, None)])
def test_thumbnail_is_not_a_slice(tiff, pixels, spatial_dims, thumbnail_first):
    parts = [(pixels, 0), (COLOUR[::2, ::2], 1)]
    with tifffile.TiffWriter(tiff) as writer:
        for part, subfiletype in parts[::-1] if thumbnail_first else parts:
            writer.write(part, subfiletype=subfiletype)
    assert_reads(tiff, pixels, spatial_dims)


def test_pages_that_differ_are_refused(tiff):
    Image.fromarray(GREY).save(tiff, save_all=True, append_images=[Image.fromarray(GREY[:5])])
    assert_refused(tiff, "pages that differ")


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("byteorder", "<>")
class TestLayouts:
    @pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "i8", "f2", "f4", "f8"])
    def test_sample_types(self, tiff, dtype, byteorder, compression):
        pixels = VOLUME[0].astype(dtype)
        tifffile.imwrite(tiff, pixels, byteorder=byteorder, compression=compression, bigtiff=True)
        assert_reads(tiff, pixels)

    @pytest.mark.parametrize("dtype", ["u2", "f4"])
    def test_deep_colour(self, tiff, dtype, byteorder, compression):
        stack = np.stack([DEEP, DEEP[::-1]])[..., :3].astype(dtype)
        options = {"byteorder": byteorder, "compression": compression, "photometric": "rgb"}
        tifffile.imwrite(tiff, stack[0], rowsperstrip=5, **options)
        assert_reads(tiff, stack[0])
        tifffile.imwrite(tiff, stack, **options)
        assert_reads(tiff, stack, None)
        planes = np.moveaxis(stack, -1, 1)
        tifffile.imwrite(tiff, planes[0], planarconfig="separate", **options)
        assert_reads(tiff, stack[0])
        tifffile.imwrite(tiff, planes, planarconfig="separate", metadata=None, **options)
        assert_reads(tiff, stack, None)

    @pytest.mark.parametrize("n_bands", [2, 3, 4, 5])
    def test_bands(self, tiff, n_bands, byteorder, compression):
        options = {"byteorder": byteorder, "compression": compression, "metadata": None}
        bands = VOLUME[:n_bands]
        tifffile.imwrite(tiff, bands, photometric="minisblack", planarconfig="separate", **options)
        assert_reads(tiff, np.moveaxis(bands, 0, -1))

    @pytest.mark.parametrize("metadata", [{}, None])
    def test_plain_pages_keep_their_order(self, tiff, metadata, byteorder, compression):
        options = {"byteorder": byteorder, "compression": compression, "metadata": metadata}
        tifffile.imwrite(tiff, VOLUME, **options)
        assert_reads(tiff, VOLUME, None)


def test_pages_that_were_appended(tiff):
    for page in VOLUME:
        tifffile.imwrite(tiff, page, append=True)
    assert_reads(tiff, VOLUME, None)
    tifffile.imwrite(tiff, VOLUME, append=True)
    assert_refused(tiff, "6 series.*series=0")


@pytest.mark.parametrize(
    ("layout", "spatial_dims"),
    [
        ({"truncate": True}, None),
        ({"truncate": True, "imagej": True, "metadata": {"axes": "ZYX"}}, 3),
        ({"volumetric": True}, 3),
    ],
)
def test_stack_behind_one_page(tiff, layout, spatial_dims):
    tifffile.imwrite(tiff, VOLUME, **layout)
    assert_reads(tiff, VOLUME, spatial_dims)


@pytest.mark.parametrize("flavour", [{}, {"imagej": True}, {"ome": True}])
def test_named_axes(tiff, flavour):
    def write(pixels, axes):
        tifffile.imwrite(tiff, pixels, metadata={"axes": axes}, photometric="minisblack", **flavour)
        return tiff

    channels = np.stack([VOLUME, -VOLUME], axis=1)
    assert_reads(write(VOLUME, "ZYX"), VOLUME, 3)
    assert_reads(write(VOLUME[:3], "CYX"), np.moveaxis(VOLUME[:3], 0, -1))
    assert_reads(write(VOLUME[:4], "CYX"), np.moveaxis(VOLUME[:4], 0, -1))
    assert_reads(write(channels, "ZCYX"), np.moveaxis(channels, 1, -1), 3)
    assert_reads(write(channels[None], "TZCYX"), np.moveaxis(channels, 1, -1), 3)
    assert_refused(write(VOLUME, "TYX"), "time points.*tifffile.imread")
    assert_refused(write(channels, "TZYX"), "time points", read=read_header)


@pytest.mark.parametrize(("axes", "spatial_dims"), [("zyx", 3), ("DHW", None)])
def test_axes_in_a_users_own_letters(tiff, axes, spatial_dims):
    tifffile.imwrite(tiff, VOLUME, metadata={"axes": axes})
    assert_reads(tiff, VOLUME, spatial_dims)


@pytest.mark.parametrize("metadata", [{}, None])
@pytest.mark.parametrize(
    "storage", [{"compression": "zlib"}, {"tile": (16, 16)}, {"rowsperstrip": 2}]
)
def test_pages_may_be_stored_differently(tiff, storage, metadata):
    with tifffile.TiffWriter(tiff) as writer:
        for index, page in enumerate(VOLUME):
            writer.write(page, metadata=metadata, **(storage if index % 2 else {}))
    assert_reads(tiff, VOLUME, None)


@pytest.mark.parametrize("n_pairs", [1, 6])
def test_each_page_has_its_own_palette(tiff, n_pairs):
    falling = Image.fromarray(255 - GREY)
    falling.putpalette(np.arange(256, dtype="u1")[::-1].repeat(3).tobytes())
    first, *others = [Image.fromarray(GREY).convert("P"), falling] * n_pairs
    first.save(tiff, save_all=True, append_images=others)
    assert_reads(tiff, np.stack([GREY] * 2 * n_pairs), None)


def test_pages_that_a_copied_description_leaves_out_are_kept(tiff):
    tifffile.imwrite(tiff, GREY, ome=True)
    first, *others = map(Image.fromarray, stack := np.stack([GREY, ~GREY, GREY // 2]))
    first.save(tiff, save_all=True, append_images=others, description=tifffile.tiffcomment(tiff))
    assert_reads(tiff, stack, None)


def test_region_whose_slices_are_called_channels(tiff):
    tifffile.imwrite(tiff, np.uint8(VOLUME > 0), imagej=True)
    with pytest.raises(ValueError, match="region is a 2-D image with 5 channels"):
        selected(VOLUME, tiff, spatial_dims=3)


def test_positions_are_refused(tiff):
    with tifffile.TiffWriter(tiff, ome=True) as writer:
        for stack in VOLUME, -VOLUME:
            writer.write(stack, metadata={"axes": "ZYX"})
    assert_refused(tiff, "2 series or positions.*series=0")


def test_ome_set_that_lacks_planes_is_refused(tiff):
    tifffile.imwrite(tiff, VOLUME, ome=True, metadata={"axes": "ZYX"})
    tifffile.tiffcomment(
        tiff, tifffile.tiffcomment(tiff).replace('SizeZ="5"', 'SizeZ="7"').encode()
    )
    assert_refused(tiff, "lacks a file")


def test_lsm_gives_its_channels_without_its_thumbnails(tmp_path):
    stack = np.stack([VOLUME, VOLUME[::-1], -VOLUME], axis=1).astype("u2")
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    info["MagicNumber"], info["StructureSize"] = 0x0400494C, info.nbytes
    for axis, length in zip(("Z", "Channels", "Y", "X", "Time"), (*stack.shape, 1), strict=True):
        info[f"Dimension{axis}"] = length
    options = {"metadata": None, "planarconfig": "separate"}
    with tifffile.TiffWriter(path := tmp_path / "a.lsm") as writer:
        for planes in stack:
            tag = 34412, "B", info.nbytes, info.tobytes(), True
            writer.write(planes, photometric="minisblack", extratags=[tag], **options)
            writer.write(COLOUR.T[:, :4, :6], photometric="rgb", subfiletype=1, **options)
    assert_reads(path, np.moveaxis(stack, 1, -1), 3)


@pytest.mark.parametrize("options", [{"ome": True}, {}])
@pytest.mark.parametrize("subifds", [1, None])
def test_pyramid_gives_its_full_resolution(tiff, options, subifds):
    large = np.tile(COLOUR, (4, 4, 1))
    with tifffile.TiffWriter(tiff, **options) as writer:
        writer.write(large, tile=(16, 16), subifds=subifds)
        writer.write(large[::2, ::2], tile=(16, 16), subfiletype=1)
    assert_reads(tiff, large)


def test_slide_without_its_label(tiff):
    large, options = np.tile(COLOUR, (4, 4, 1)), {"metadata": None}
    with tifffile.TiffWriter(tiff) as writer:
        writer.write(large, tile=(16, 16), description="Aperio Image Library", **options)
        writer.write(COLOUR, description="Aperio Image Library", **options)
        writer.write(COLOUR[:8], description="Aperio\nlabel", subfiletype=1, **options)
    assert_reads(tiff, large)


def test_page_of_half_the_size_is_no_pyramid(tiff):
    large = np.tile(GREY, (8, 8))
    Image.fromarray(large).save(
        tiff, save_all=True, append_images=[Image.fromarray(large[::2, ::2])]
    )
    assert_refused(tiff, "pages that differ")


def test_fourth_sample_is_alpha_only_if_the_file_means_it(tiff):
    pixels = np.dstack([COLOUR, GREY])
    Image.fromarray(pixels).save(tiff)
    assert_reads(tiff, pixels, alpha="yes")
    tifffile.imwrite(tiff, pixels, photometric="rgb")
    assert_reads(tiff, pixels, alpha="maybe")
    tifffile.imwrite(tiff, pixels, photometric="rgb", extrasamples=["unspecified"])
    assert_reads(tiff, pixels)


def test_premultiplied_alpha(tiff):
    stored = np.dstack([COLOUR // 5, np.full_like(GREY, 51)])
    tifffile.imwrite(tiff, stored, photometric="rgb", extrasamples=["assocalpha"])
    assert_reads(tiff, stored * np.uint8([5, 5, 5, 1]), alpha="yes")


def test_colour_spaces(tiff):
    smooth = np.full((32, 32, 3), (200, 90, 30), np.uint8)
    tifffile.imwrite(tiff, smooth, compression="jpeg")
    assert_allclose(read_image(tiff).pixels, smooth.astype(int), atol=2)
    for mode in "YCbCr", "LAB":
        Image.fromarray(smooth).convert(mode).save(tiff)
        assert_allclose(read_image(tiff).pixels, smooth.astype(int), atol=3)
    tifffile.imwrite(tiff, DEEP, photometric="separated")
    assert_refused(tiff, "16-bit SEPARATED")


@pytest.mark.parametrize("compression", ["group4", "packbits", "tiff_lzw"])
def test_one_bit(tiff, compression):
    Image.fromarray(DISC).save(tiff, compression=compression)
    assert_reads(tiff, DISC * np.uint8(255))


IMAGEJ = {"imagej": True, "resolution": (2, 4)}
OME = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}


@pytest.mark.parametrize(
    ("options", "metadata", "spacing"),
    [
        (IMAGEJ, {"unit": "micron", "spacing": 3}, (3e-3, 2.5e-4, 5e-4)),
        (IMAGEJ, {"unit": "\\u00B5m", "spacing": 3, "zunit": "mm"}, (3, 2.5e-4, 5e-4)),
        (IMAGEJ, {"unit": "mm"}, (1, 0.25, 0.5)),
        (IMAGEJ, {"unit": "pixel", "spacing": 3}, None),
        (IMAGEJ, {"unit": "inch"}, None),
        (IMAGEJ, {}, None),
        ({"ome": True}, OME | {"PhysicalSizeZ": 3}, (3e-3, 2.5e-4, 5e-4)),
        ({"ome": True}, OME, None),
        ({"resolution": (300, 600), "resolutionunit": "inch"}, {}, None),
    ],
)
def test_calibration_of_a_stack(tiff, options, metadata, spacing):
    tifffile.imwrite(tiff, VOLUME, metadata={"axes": "ZYX"} | metadata, **options)
    picture = assert_reads(tiff, VOLUME, 3)
    assert (picture.spacing, picture.is_calibration) == (spacing, spacing is not None)


@pytest.mark.parametrize(("resolution", "spacing"), [((2, 2), None), ((2, 4), (0.25, 0.5))])
def test_calibration_of_an_image_counts_if_its_pixels_are_oblong(tiff, resolution, spacing):
    tifffile.imwrite(tiff, GREY, imagej=True, resolution=resolution, metadata={"unit": "mm"})
    assert assert_reads(tiff, GREY).spacing == spacing
