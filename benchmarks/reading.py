"""The time that reading a path takes, over that of the format's own library. Target: 1.2."""

import tempfile
import time
from functools import partial
from pathlib import Path

import _timing  # noqa: F401

# isort: split
import imagecodecs
import nibabel
import numpy as np
import SimpleITK as sitk
import tifffile
from PIL import Image
from scipy import ndimage

from skriesz._io import read_image

TARGET = 1.2
SHAPES = {"small": ((128, 128), (32, 64, 64)), "large": ((2048, 2048), (64, 512, 512))}


def texture(shape, dtype):
    """Smooth noise, which compresses about as well as a photograph or a scan."""
    noise = ndimage.uniform_filter(np.random.default_rng(0).random(shape, np.float32), 3)
    return (noise * (255 if dtype == "u1" else 4095)).astype(dtype)


def write_pillow(path, pixels):
    Image.fromarray(pixels).save(path)


def write_nifti(path, voxels):
    nibabel.save(nibabel.Nifti1Image(voxels.T, np.diag([-1, -1, 2, 1])), path)


def write_itk(path, voxels, compress=False):
    sitk.WriteImage(sitk.GetImageFromArray(voxels), path, compress)


def write_dicom(path, pixels, height=0):
    image, writer = sitk.GetImageFromArray(pixels), sitk.ImageFileWriter()
    tags = {"0008|0060": "CT", "0020|000e": "1.2.3", "0020|0032": f"0\\0\\{height}"}
    for key, value in tags.items():
        image.SetMetaData(key, value)
    writer.KeepOriginalImageUIDOn()
    writer.SetFileName(str(path))
    writer.Execute(image)


def write_series(folder, voxels):
    folder.mkdir()
    for height, pixels in enumerate(voxels):
        write_dicom(folder / f"{height}.dcm", pixels, height)


def read_pillow(path):
    with Image.open(path) as image:
        return np.asarray(image)


def read_deep_png(path):
    return imagecodecs.png_decode(Path(path).read_bytes())


def read_nifti(path):
    return np.asarray(nibabel.load(path, mmap=False).dataobj)


def read_itk(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def read_series(folder):
    return read_itk(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder))


def cases(image_shape, volume_shape):
    """The file's name, its array, its writer, and the library's own call."""
    grey, colour = texture(image_shape, "u1"), texture((*image_shape, 3), "u1")
    deep, volume = texture((*image_shape, 3), "u2"), texture(volume_shape, "i2")
    read_tiff = partial(tifffile.imread, maxworkers=1)
    stack = {"metadata": {"axes": "ZYX", "unit": "um", "spacing": 2}}
    return [
        ("grey.png", grey, write_pillow, read_pillow),
        ("16-bit colour.png", deep, imagecodecs.imwrite, read_deep_png),
        ("colour.jpg", colour, write_pillow, read_pillow),
        ("colour.bmp", colour, write_pillow, read_pillow),
        ("grey.tif", grey, tifffile.imwrite, read_tiff),
        ("lzw.tif", deep, partial(tifffile.imwrite, compression="lzw"), read_tiff),
        ("imagej.tif", volume, partial(tifffile.imwrite, imagej=True, **stack), read_tiff),
        ("stack.ome.tif", volume, partial(tifffile.imwrite, **stack), read_tiff),
        ("scan.nii", volume, write_nifti, read_nifti),
        ("scan.nii.gz", volume, write_nifti, read_nifti),
        ("scan.nrrd", volume, partial(write_itk, compress=True), read_itk),
        ("scan.mha", volume, write_itk, read_itk),
        ("slice.dcm", deep[..., 0].astype("i2"), write_dicom, read_itk),
        ("DICOM series", volume, write_series, read_series),
        ("grey.npy", grey, np.save, np.load),
    ]


def cpu_times(*calls, seconds=0.5):
    """Each call's shortest CPU time. Taking turns spreads a busy machine's noise over all."""
    best, deadline, n_turns = [float("inf")] * len(calls), time.process_time() + seconds, 0
    while (n_turns := n_turns + 1) <= 3 or time.process_time() < deadline:
        for index, call in enumerate(calls):
            start = time.process_time()
            call()
            best[index] = min(best[index], time.process_time() - start)
    return best


def main():
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    for size, shapes in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            for name, array, write, read in cases(*shapes):
                write(path := Path(folder, name), array)
                ours, theirs = cpu_times(partial(read_image, str(path)), partial(read, str(path)))
                verdict = "met" if ours <= TARGET * theirs else "MISSED"
                print(
                    f"{size} {name:<18} ours {ours * 1e3:8.3f} ms  library {theirs * 1e3:8.3f} ms"
                    f"  {ours / theirs:5.2f} (target {TARGET}, {verdict})"
                )


if __name__ == "__main__":
    main()
