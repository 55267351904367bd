import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from io_helpers import (
    assert_reads,
    assert_refused,
    write_itk,
)
from numpy.testing import assert_array_equal

from skriesz._io import (
    read_image,
)

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
LENGTHS = st.integers(2, 6)


def noise(shape, dtype):
    values = np.random.default_rng(0).normal(size=shape)
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    return np.frombuffer(
        np.random.default_rng(0).bytes(values.size * np.dtype(dtype).itemsize), dtype
    ).reshape(shape)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


TIFF_OPTIONS = st.fixed_dictionaries(
    {
        "byteorder": st.sampled_from("<>"),
        "compression": st.sampled_from([None, "lzw", "zlib", "zstd", "packbits", "lzma"]),
        "tile": st.sampled_from([None, (16, 16)]),
        "bigtiff": st.booleans(),
    }
)


@settings(max_examples=200)
@given(
    dtype=st.sampled_from([*TYPES, "f2"]),
    axes=st.sampled_from(["", "Z", "C", "ZC", "CZ", "T", "TZ"]),
    samples=st.sampled_from([None, "contig", "separate"]),
    is_ome=st.booleans(),
    options=TIFF_OPTIONS,
    data=st.data(),
)
def test_tiff_with_named_axes(folder, dtype, axes, samples, is_ome, options, data):
    axes += {None: "YX", "contig": "YXS", "separate": "SYX"}[samples]
    array = noise([data.draw(LENGTHS) for _ in axes], dtype)
    options |= {"ome": is_ome and dtype not in ("u8", "i8", "f2"), "planarconfig": samples}
    path = folder / "a.tif"
    tifffile.imwrite(path, array, photometric="minisblack", metadata={"axes": axes}, **options)
    if "T" in axes:
        assert_refused(path, "time points")
        return
    n_axes = 2 + ("Z" in axes)
    array = array.transpose([axes.index(axis) for axis in "ZYXCS" if axis in axes])
    assert_reads(path, array.reshape(*array.shape[:n_axes], -1).squeeze(), n_axes)


@pytest.mark.filterwarnings("ignore:.*stored as RGB:DeprecationWarning")
@settings(max_examples=200)
@given(st.sampled_from(TYPES), st.lists(LENGTHS, min_size=2, max_size=4), TIFF_OPTIONS)
def test_tiff_as_tifffile_guesses_it(folder, dtype, shape, options):
    tifffile.imwrite(folder / "a.tif", array := noise(shape, dtype), **options)
    picture = read_image(folder / "a.tif")
    with tifffile.TiffFile(folder / "a.tif") as file:
        is_planar_colour = file.series[0].axes == "SYX"
    expected = np.moveaxis(array, 0, -1) if is_planar_colour else array
    assert_array_equal(picture.pixels, expected, strict=True)
    assert picture.alpha != "yes"


@settings(max_examples=200)
@given(
    dtype=st.sampled_from(TYPES),
    shape=st.tuples(LENGTHS, LENGTHS, LENGTHS),
    order=st.permutations(range(3)),
    flips=st.tuples(*[st.sampled_from([1, -1])] * 3),
    writer=st.sampled_from(
        ["<.nii", ">.nii", ">.nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd"]
    ),
    variant=st.booleans(),
)
def test_volume_in_any_order(folder, dtype, shape, order, flips, writer, variant):
    array = noise(shape, dtype)
    image = nibabel.Nifti1Image(array, np.diag([0.7, 0.8, 3, 1]), dtype=dtype)
    image = image.as_reoriented(np.transpose([order, flips]))
    stored, path = np.asarray(image.dataobj), folder / f"a{writer.lstrip('<>')}"
    if writer[0] in "<>":
        kind = nibabel.Nifti2Image if variant else nibabel.Nifti1Image
        header = kind.header_class(endianness=writer[0])
        nibabel.save(kind(stored, image.affine, header, dtype=dtype), path)
    else:
        write_itk(path, stored, image.affine, compress=variant)
    assert assert_reads(path, array, 3).spacing == (0.7, 0.8, 3)
