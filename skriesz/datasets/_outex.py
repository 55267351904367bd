"""The test suites of the Outex database."""

from numbers import Integral
from pathlib import Path, PureWindowsPath

import numpy as np
from sklearn.utils import Bunch

from skriesz._io import FilePath, read_image
from skriesz.datasets._folder import check_folder, visible_entries

_WANTED = "an unpacked Outex suite: the folder that holds images/ and 000/"
_RESTORE = "Correct the file, or unpack the suite again."


def load_outex(path: FilePath, problem: int | str = 0) -> Bunch:
    """Read one classification problem of an Outex suite, such as Outex_TC_00010.

    Parameters
    ----------
    path : str or path
        The unpacked suite: the folder that holds ``images/`` and ``000/``. The images may be
        in another format than the lists say, as in the copies with ``.bmp`` files.
    problem : int or str, default=0
        The problem's number, or its folder's name, such as ``"001"``.

    Returns
    -------
    sklearn.utils.Bunch
        images : array of shape (n_images, height, width)
            The problem's images, in the order of their names. Colour adds an axis of 3. If
            their sizes differ, a 1-D array of arrays.
        target : int array of shape (n_images,)
            Indices into `target_names`.
        target_names : str array of shape (n_classes,)
            In the order of the suite's class numbers.
        paths : str array of shape (n_images,)
            The images' files.
        train, test : int arrays
            The suite's split, as indices into `images`.
        angles : float array of shape (n_images,)
            Each image's rotation in degrees. Only if the suite's ``defs.txt`` gives them.

    References
    ----------
    T. Ojala, T. Mäenpää, M. Pietikäinen, J. Viertola, J. Kyllönen and S. Huovinen, the Outex
    database, University of Oulu, ICPR 2002.
    """
    root = check_folder(path, _WANTED)
    image_folder = check_folder(root / "images", _WANTED)
    lists = _problem_folder(root, problem)
    classes = _read_classes(lists / "classes.txt")
    splits = {split: _read_split(lists / f"{split}.txt", classes) for split in ("train", "test")}
    labels: dict[str, int] = {}
    for name, label in splits["train"] + splits["test"]:
        if labels.setdefault(name, label) != label:
            raise ValueError(f"The lists in {lists} put {name} in two classes. {_RESTORE}")

    names = sorted(labels)
    position = {name: index for index, name in enumerate(names)}
    paths = _find_images(image_folder, names)
    suite = Bunch(
        images=_stack([_pixels(file) for file in paths]),
        target=np.searchsorted(list(classes), [labels[name] for name in names]),
        target_names=np.array(list(classes.values())),
        paths=np.array([str(file) for file in paths]),
    )
    for split, rows in splits.items():
        suite[split] = np.array([position[name] for name, _ in rows], dtype=int)
    if (root / "defs.txt").exists() and (angles := _read_angles(root / "defs.txt", names)):
        suite.angles = np.array(angles)
    return suite


def _problem_folder(root: Path, problem: int | str) -> Path:
    problems = [entry.name for entry in visible_entries(root) if (entry / "train.txt").exists()]
    if not problems:
        raise FileNotFoundError(f"{root} has no problem such as 000/train.txt. Pass {_WANTED}.")
    name = str(problem).zfill(3) if isinstance(problem, Integral | str) else None
    if name not in problems:
        raise ValueError(f"{root} has no problem {problem!r}; choose from {', '.join(problems)}.")
    return root / str(name)


def _read_rows(file: Path) -> list[list[str]]:
    """The fields of each line after the first, which counts them."""
    if not file.exists():
        raise FileNotFoundError(f"{file} is missing. Unpack the suite again.")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    if not text.strip():
        raise ValueError(f"{file} is empty. Unpack the suite again.")
    count, *rows = [line.split() for line in text.splitlines() if line.strip()]
    if len(count) != 1 or not count[0].isdecimal():
        raise ValueError(
            f"{file} must start with its number of entries, not {' '.join(count)!r}. {_RESTORE}"
        )
    if int(count[0]) != len(rows):
        raise ValueError(f"{file} announces {count[0]} entries but lists {len(rows)}. {_RESTORE}")
    return rows


def _read_numbered(file: Path) -> list[tuple[str, int]]:
    """The name and the class number with which each entry starts."""
    rows = _read_rows(file)
    for row in rows:
        if len(row) < 2 or not row[1].isdecimal():
            raise ValueError(
                f"{file} has the line {' '.join(row)!r}, where a name, a space and a class "
                f"number are expected. {_RESTORE}"
            )
    return [(row[0], int(row[1])) for row in rows]


def _read_classes(file: Path) -> dict[int, str]:
    """Class names by number, in rising order."""
    rows = sorted((number, name) for name, number in _read_numbered(file))
    if len(dict(rows)) != len(rows):
        raise ValueError(f"{file} gives one number to two classes. {_RESTORE}")
    return dict(rows)


def _read_split(file: Path, classes: dict[int, str]) -> list[tuple[str, int]]:
    rows = [(_file_name(name), label) for name, label in _read_numbered(file)]
    if not rows:
        raise ValueError(f"{file} lists no images. {_RESTORE}")
    for name, label in rows:
        if label not in classes:
            raise ValueError(f"{file} gives {name} class {label}, not in classes.txt. {_RESTORE}")
    return rows


def _read_angles(file: Path, names: list[str]) -> list[float] | None:
    """Each image's angle, or None if the file does not give them all."""
    angles = {_stem(row[0]): row[3] for row in _read_rows(file) if len(row) == 4}
    try:
        return [float(angles[_stem(name)]) for name in names]
    except KeyError, ValueError:
        return None


def _file_name(entry: str) -> str:
    return PureWindowsPath(entry).name.lower()  # It takes either kind of slash.


def _stem(entry: str) -> str:
    return _file_name(entry).rsplit(".", 1)[0]


def _find_images(folder: Path, names: list[str]) -> list[Path]:
    """The file of each name, or else the only one that differs from it in its extension."""
    by_stem: dict[str, list[Path]] = {}
    for file in visible_entries(folder):
        by_stem.setdefault(_stem(file.name), []).append(file)
    paths = []
    for name in names:
        similar = by_stem.get(_stem(name), [])
        files = [file for file in similar if file.name.lower() == name] or similar
        if not files:
            raise FileNotFoundError(f"{folder / name} is missing. Unpack the suite again.")
        if len(files) > 1:
            raise ValueError(f"{name} could be {files[0]} or {files[1]}. Keep one of them.")
        paths.append(files[0])
    return paths


def _pixels(file: Path) -> np.ndarray:
    picture = read_image(file)
    if picture.alpha == "no":
        return picture.pixels
    return picture.pixels[..., 0] if picture.pixels.shape[-1] == 2 else picture.pixels[..., :-1]


def _stack(images: list[np.ndarray]) -> np.ndarray:
    if len({image.shape for image in images}) == 1:
        return np.stack(images)
    return np.fromiter(images, dtype=object, count=len(images))
