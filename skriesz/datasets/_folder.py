"""Folders of image files, with one subfolder for each class."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from skriesz._io.files import FilePath, has_spacing

# What operating systems, archivers and file servers leave behind, besides hidden names.
_CLUTTER = {
    "thumbs.db",
    "__macosx",
    "__pycache__",
    "@eadir",
    "$recycle.bin",
    "system volume information",
}
_BACKUPS = ("~", ".bak")
# Pillow knows these formats, but they hold no pixels that it decodes.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "PALM", "PDF", "WMF"}
# Images that Pillow reads only with a plugin, if at all. Skipping them would lose data.
_FOREIGN_IMAGES = (
    *(".arw", ".avif", ".cr2", ".cr3", ".dng", ".exr", ".heic", ".heif", ".jxl", ".nef", ".raw"),
    *(".czi", ".dm3", ".dm4", ".lif", ".mrc", ".nd2", ".npy"),
    *(".dcm", ".dicom", ".ima", ".img", ".mgz", ".mha", ".mhd", ".nrrd"),
)


def load_image_folder(path: FilePath, *, labelled: bool = True) -> Bunch:
    """List the images in a folder that has one subfolder for each class.

    No pixels are read: estimators read the files as they need them. Folders within a class
    belong to that class. Hidden files and folders, system files such as ``Thumbs.db``, and
    files that are not images are skipped. An empty class, an image beside the class folders
    and an image in a format that cannot be read are errors.

    Parameters
    ----------
    path : str or path
        The folder. If it has no subfolders, its images are one class, named after it.
    labelled : bool, default=True
        False makes one class of all images at any depth, as a search needs.

    Returns
    -------
    sklearn.utils.Bunch
        images : list of str
            Absolute paths, sorted by class and then by name.
        target : int array of shape (n_images,)
            Indices into `target_names`.
        target_names : str array of shape (n_classes,)
            The subfolders' names, sorted.
    """
    root = check_folder(path, "the folder that holds the class folders")
    entries = visible_entries(root)
    folders = [entry for entry in entries if entry.is_dir()] if labelled else []
    loose = [entry for entry in entries if not entry.is_dir() and _is_image(entry)]
    if folders and loose:
        raise ValueError(
            f"{loose[0]} lies beside the class folders, so it has no class. Move it into one or "
            f"out of {root}, or pass labelled=False to list all images without classes."
        )
    classes = {folder.name: list(_images_below(folder)) for folder in folders or [root]}
    for name, images in classes.items():
        if not images:
            raise ValueError(
                f"The class folder {root / name} holds no images. Add some, or remove the folder."
                if folders
                else f"{root} holds no images. Pass a folder of PNG, JPEG, TIFF or NIfTI files."
            )
    return Bunch(
        images=[str(image) for images in classes.values() for image in images],
        target=np.repeat(np.arange(len(classes)), [len(images) for images in classes.values()]),
        target_names=np.array(list(classes)),
    )


def check_folder(path: FilePath, wanted: str) -> Path:
    """The absolute path of an existing folder."""
    folder = Path(os.path.abspath(os.path.expanduser(path)))
    if not folder.exists():
        raise FileNotFoundError(f"{folder} does not exist. Pass {wanted}.")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Pass {wanted}; unpack an archive first.")
    return folder


def visible_entries(folder: Path) -> list[Path]:
    """A folder's files and subfolders without clutter, in the same order on every system."""
    return [
        folder / name
        for name in sorted(os.listdir(folder))
        if not (name.startswith(".") or name.endswith(_BACKUPS) or name.lower() in _CLUTTER)
    ]


def _images_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above):
        raise ValueError(f"{folder} links to a folder that contains it. Remove the link.")
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from _images_below(entry, (*above, real))
        elif _is_image(entry):
            yield entry


def _is_image(file: Path) -> bool:
    suffix = file.suffix.lower()
    if kind := Image.registered_extensions().get(suffix):
        return kind not in _NOT_PICTURES
    if has_spacing(file):
        return True
    if suffix in _FOREIGN_IMAGES:
        raise ValueError(
            f"{file} is in a format that skriesz does not read. Convert it to PNG, TIFF or NIfTI, "
            "or move it out of the folder."
        )
    if not file.exists():
        raise FileNotFoundError(f"{file} is a broken link. Repair or remove it.")
    # Instruments write images with no extension, or with one of their own.
    with file.open("rb") as stream:
        try:
            return Image.open(stream).format not in _NOT_PICTURES
        except Image.DecompressionBombError:
            return True
        except (OSError, ValueError):
            return False
