"""Folders of image files, with one subfolder for each class."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from skriesz._io import FilePath, dicom_series, itk
from skriesz._io.formats import DICOM, OTHER, Format, format_by_name, format_of
from skriesz._io.pillow import NOT_PICTURES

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


def load_image_folder(
    path: FilePath, *, labelled: bool = True, pattern: str | None = None
) -> Bunch:
    """List the images in a folder that has one subfolder for each class.

    No pixels are read: estimators read the files as they need them. Folders within a class
    belong to that class, and a folder that holds one DICOM series is one image. Hidden files
    and folders, system files such as ``Thumbs.db``, and files that are not images are skipped.
    An empty class, an image beside the class folders and an image in a format that cannot be
    read are errors.

    Parameters
    ----------
    path : str or path
        The folder. If it has no subfolders, its images are one class, named after it.
    labelled : bool, default=True
        False makes one class of all images at any depth, as a search needs.
    pattern : str, optional
        Lists only the images whose paths end like this, in any letter case, such as
        ``"*_image.nii.gz"`` or ``"images/*"``. It leaves out masks that lie beside their images.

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
    if pattern is not None and not (isinstance(pattern, str) and PurePosixPath(pattern).parts):
        raise ValueError(f"pattern must be text such as '*.png', or None; got {pattern!r}.")
    entries, listing = visible_entries(root), _Listing(root, pattern)
    folders = [entry for entry in entries if entry.is_dir()] if labelled else []
    if folders and (loose := listing.samples_in(root, entries)):
        what = f"The DICOM series in {root}" if root in loose else min(loose)
        raise ValueError(
            f"{what} lies beside the class folders, so it has no class. Move it into one, pass "
            "a pattern that leaves it out, or pass labelled=False to list all images without "
            "classes."
        )
    classes = {folder.name: list(_images_below(folder, listing)) for folder in folders or [root]}
    for name, images in classes.items():
        if not images and pattern is not None:
            raise ValueError(
                f"{root / name if folders else root} holds no images that match {pattern!r}. "
                "Change the pattern"
                + (", or pass labelled=False if the subfolders are no classes." if folders else ".")
            )
        if not images:
            raise ValueError(
                f"The class folder {root / name} holds no images. Add some, or remove the folder."
                if folders
                else f"{root} holds no images. Pass a folder of image or volume files."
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


def _images_below(folder: Path, listing: _Listing, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above):
        raise ValueError(f"{folder} links to a folder that contains it. Remove the link.")
    entries = visible_entries(folder)
    samples = listing.samples_in(folder, entries)
    if folder in samples:
        yield folder
    for entry in entries:
        if entry in samples:
            yield entry
        elif entry.is_dir():
            yield from _images_below(entry, listing, (*above, real))


class _Listing:
    """Which files are samples, in folders that are visited from the top down."""

    def __init__(self, root: Path, pattern: str | None) -> None:
        self._root, self._pattern = root, pattern
        self._data_files: set[Path] = set()

    def samples_in(self, folder: Path, entries: list[Path]) -> set[Path]:
        """The folder's own images, and the folder itself if it holds a DICOM series."""
        files = [entry for entry in entries if not entry.is_dir()]
        for file in files:
            if file.suffix.lower() in (".mhd", ".nhdr"):
                self._data_files |= itk.data_files(file)
        samples, slices, folder_matches = set(), [], self._matches(folder)
        for file in files:
            matches = self._matches(file)
            if file in self._data_files or not (matches or folder_matches):
                continue
            found = _image_format(file)
            if found is DICOM:
                slices.append(str(file))
            elif found and matches and found.reader is None:
                raise ValueError(
                    f"{file} is in a format that skriesz does not read ({found.name}). Convert it "
                    "to PNG, TIFF or NIfTI, or pass a pattern that leaves it out."
                )
            elif found and matches:
                samples.add(file)
        return samples | set(map(Path, dicom_series.samples_among(slices, str(folder))))

    def _matches(self, path: Path) -> bool:
        if self._pattern is None:
            return True
        return PurePosixPath(path.relative_to(self._root).as_posix().lower()).match(
            self._pattern.lower()
        )


def _image_format(file: Path) -> Format | None:
    """None for a file that is no image. Only a file with an unknown suffix is opened."""
    named = format_by_name(file)
    if named and named.reader:
        return named
    if not named and (kind := Image.registered_extensions().get(file.suffix.lower())):
        return None if kind in NOT_PICTURES else OTHER
    if not file.exists():
        raise FileNotFoundError(f"{file} is a broken link. Repair or remove it.")
    # Instruments write images with no extension, or with one of their own.
    found = format_of(str(file))
    if found.has_spacing or found.reader is None or found.name == "NumPy":
        return found
    with file.open("rb") as stream:  # Pillow's signatures are short enough to begin a text.
        try:
            return None if Image.open(stream).format in NOT_PICTURES else found
        except Image.DecompressionBombError:
            return found
        except OSError, ValueError:
            return None
