"""Arrays, writers and checks that the tests of the readers share."""

import struct
import zlib
from dataclasses import replace

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from PIL import Image

from skriesz._io import Picture, read_header, read_image, read_region, region_mask

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 256, (12, 20), np.uint8)
COLOUR = RANDOM.integers(0, 256, (12, 20, 3), np.uint8)
DEEP = RANDOM.integers(0, 4096, (12, 20, 4), np.uint16)
VOLUME = RANDOM.integers(-1000, 3000, (5, 12, 20), np.int16)
DISC = np.hypot(*np.indices((64, 64)) - 31.5) < 20


def assert_reads(source, expected, spatial_dims=2, alpha="no"):
    """The file gives these pixels, and its header agrees with them."""
    picture = read_image(source)
    assert_array_equal(picture.pixels, expected, strict=True)
    assert (picture.spatial_dims, picture.alpha) == (spatial_dims, alpha)
    if not isinstance(source, Image.Image):
        header, n_axes = read_header(source), spatial_dims or expected.ndim
        assert header.shape[:n_axes] == expected.shape[:n_axes]
        assert (header.spatial_dims, header.spacing) == (spatial_dims, picture.spacing)
        assert header.is_calibration == picture.is_calibration
    return picture


def assert_refused(path, cause, error=ValueError, read=read_image):
    with pytest.raises(error, match=cause) as caught:
        read(path)
    assert str(caught.value).startswith(str(path))


def selected(image, region, label=None, spatial_dims=2):
    """The mask that an image and a region give, each as a file or as an array."""
    pictures = [
        Picture(source, None) if isinstance(source, np.ndarray) else read(source)
        for source, read in ((image, read_image), (region, read_region))
    ]
    pictures = [replace(p, spatial_dims=p.spatial_dims or spatial_dims) for p in pictures]
    return region_mask(*pictures, label, "Sample 0")


def write_png(path, width, height, depth, colour_type, rows):
    """Pillow writes neither 16-bit colour nor a header without its pixels."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows), 1)
    chunks = (b"IHDR" + header, b"IDAT" + data, b"IEND")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_nifti(path, voxels, affine, header=None):
    nibabel.save(
        nibabel.Nifti1Image(voxels, affine, header, dtype=None if header else voxels.dtype), path
    )
    return path


def write_itk(path, voxels, affine, compress=False):
    """As `write_nifti`: the axes are x, y, z and channels, and the affine leads to RAS+."""
    image = sitk.GetImageFromArray(voxels.swapaxes(0, 2), isVector=voxels.ndim == 4)
    lps = np.diag([-1, -1, 1]) @ affine[:3]
    spacing = np.linalg.norm(lps[:, :3], axis=0)
    image.SetSpacing(spacing)
    image.SetDirection((lps[:, :3] / spacing).ravel())
    image.SetOrigin(lps[:, 3].astype(float))
    sitk.WriteImage(image, path, compress)
    return path


def write_dicom(path, pixels, colours="MONOCHROME2", kind="7", **tags):
    """`kind` ends the storage class's UID: 2 is CT, and 7 a secondary capture."""
    data = pydicom.Dataset()
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = tags.pop("syntax", pydicom.uid.ExplicitVRLittleEndian)
    data.SOPClassUID, data.SOPInstanceUID = f"1.2.840.10008.5.1.4.1.1.{kind}", "1.2.3.4"
    data.SeriesInstanceUID = "1.2.3"
    if pixels is not None:
        data.set_pixel_data(pixels, colours, 8 * pixels.itemsize)
    data.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path


def ct_slice(path, pixels, position, **tags):
    plane = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [0.8, 0.7]}
    tags = plane | {"Modality": "CT", "ImagePositionPatient": list(position)} | tags
    return write_dicom(path, pixels, kind="2", **tags)


def write_series(folder, heights=(0, 3, 6, 9, 12), suffix=".dcm", **tags):
    """VOLUME's slices, under names that are out of order."""
    for pixels, height, name in zip(VOLUME, heights, "cadbe", strict=False):
        ct_slice(folder / f"{name}{suffix}", pixels, (10, 20, height), **tags)
    return folder
