from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from skriesz.datasets import load_image_folder


def fill(root, images=(), others=()):
    for name in [*images, *others]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name in images:
        Image.new("L", (4, 4)).save(root / name, "PNG")
    for name in others:
        (root / name).write_text("no image")


def listed(root, **options):
    data = load_image_folder(root, **options)
    names = [Path(path).relative_to(root).as_posix() for path in data.images]
    return list(zip(names, data.target_names[data.target], strict=True))


def test_messy_folder(tmp_path):
    kept = ["b/1.PNG", "b/2.Jpeg", "b/deep/er/3.tif", "b/no_extension", "b/scan.001", "é 布/1.bmp"]
    clutter = ["b/Thumbs.db", "b/._1.PNG", "b/1.PNG~", "b/.cache/1.png", "__MACOSX/b/1.png"]
    fill(
        tmp_path,
        images=[*kept[::-1], *clutter, ".ipynb_checkpoints/1.png"],
        others=["a/1.NII.GZ", "a/broken.png", "a/notes.txt", "a/a.pdf", ".DS_Store", "README"],
    )
    expected = ["a/1.NII.GZ", "a/broken.png", *kept]
    assert listed(tmp_path) == [(name, name.split("/")[0]) for name in expected]
    assert load_image_folder(tmp_path).target.tolist() == [0, 0, 1, 1, 1, 1, 1, 2]


def test_paths_survive_a_change_of_directory(tmp_path, monkeypatch):
    fill(tmp_path, ["a/1.png"])
    monkeypatch.chdir(tmp_path)
    assert load_image_folder(".").images == [str(tmp_path.resolve() / "a" / "1.png")]


def test_flat_folder_is_one_class(tmp_path):
    fill(tmp_path, ["2.png", "1.png"])
    assert listed(tmp_path) == [("1.png", tmp_path.name), ("2.png", tmp_path.name)]


def test_image_without_a_class(tmp_path):
    fill(tmp_path, ["1.png", "a/2.png"], ["empty/notes.txt"])
    with pytest.raises(ValueError, match=r"1\.png lies beside.*labelled=False"):
        load_image_folder(tmp_path)
    assert [name for name, _ in listed(tmp_path, labelled=False)] == ["1.png", "a/2.png"]


def test_empty_folders(tmp_path):
    with pytest.raises(ValueError, match="holds no images"):
        load_image_folder(tmp_path)
    fill(tmp_path, ["a/1.png", "wool/Thumbs.db"])
    with pytest.raises(ValueError, match="wool holds no images"):
        load_image_folder(tmp_path)


def test_unreadable_format_is_not_skipped(tmp_path):
    fill(tmp_path, ["a/1.png"], ["a/2.DCM"])
    with pytest.raises(ValueError, match=r"2\.DCM.*Convert it"):
        load_image_folder(tmp_path)


def test_links(tmp_path):
    fill(tmp_path, ["data/a/1.png", "elsewhere/2.png"])
    root = tmp_path / "data"
    (root / "b").symlink_to(tmp_path / "elsewhere")
    assert listed(root) == [("a/1.png", "a"), ("b/2.png", "b")]
    (root / "a" / "loop").symlink_to(root)
    with pytest.raises(ValueError, match="loop links to a folder that contains it"):
        load_image_folder(root)
    (root / "c").symlink_to(tmp_path / "unmounted")
    with pytest.raises(FileNotFoundError, match="broken link"):
        load_image_folder(root)


def test_path_that_is_no_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        load_image_folder(tmp_path / "absent")
    fill(tmp_path, others=["data.zip"])
    with pytest.raises(NotADirectoryError, match="unpack"):
        load_image_folder(tmp_path / "data.zip")


def test_kth_tips(data_folder):
    data = load_image_folder(data_folder / "KTH_TIPS")
    assert np.bincount(data.target).tolist() == [81] * 10
    assert data.target_names[0] == "aluminium_foil"
