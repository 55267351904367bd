from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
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
    fill(tmp_path, ["a/1.png"], ["a/2.HEIC"])
    with pytest.raises(ValueError, match=r"2\.HEIC.*Convert it"):
        load_image_folder(tmp_path)
    assert listed(tmp_path, pattern="*.png") == [("a/1.png", "a")]


def test_headers_are_samples_and_their_data_files_are_not(tmp_path):
    fill(tmp_path, others=["a/1.nrrd", "a/2.MHA", "a/3.npy"])
    volume = sitk.Image(4, 4, 4, sitk.sitkUInt8)
    for name, compress in ("4.mhd", False), ("5.mhd", True), ("6.nhdr", False), ("7.nhdr", True):
        sitk.WriteImage(volume, tmp_path / "a" / name, compress)
    (tmp_path / "a/table.csv").write_text("BMI,age")
    expected = ["1.nrrd", "2.MHA", "3.npy", "4.mhd", "5.mhd", "6.nhdr", "7.nhdr"]
    assert listed(tmp_path) == [(f"a/{name}", "a") for name in expected]
    fill(tmp_path, others=["a/8.raw"])
    with pytest.raises(ValueError, match=r"8\.raw.*does not read"):
        load_image_folder(tmp_path)


def write_slices(folder, series, suffix=".dcm"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, uid in enumerate(series):
        image, writer = sitk.Image(4, 4, sitk.sitkInt16), sitk.ImageFileWriter()
        tags = {"0008|0060": "CT", "0020|000e": uid, "0020|0032": f"0\\0\\{index}"}
        for key, value in tags.items():
            image.SetMetaData(key, value)
        writer.KeepOriginalImageUIDOn()
        writer.SetFileName(str(folder / "slice.dcm"))
        writer.Execute(image)
        (folder / "slice.dcm").rename(folder / f"{index}{suffix}")


def test_dicom_series_is_one_sample(tmp_path):
    write_slices(tmp_path / "a/first/CT", ["1.1"] * 3)
    write_slices(tmp_path / "a/second", ["1.2"] * 3, suffix="")
    write_slices(tmp_path / "b", ["1.3", "1.4"])
    fill(tmp_path, others=["a/second/mask.nii"])
    names = ["a/first/CT", "a/second", "a/second/mask.nii", "b/0.dcm", "b/1.dcm"]
    assert [name for name, _ in listed(tmp_path)] == names
    assert listed(tmp_path / "a", labelled=False, pattern="ct") == [("first/CT", "a")]
    assert listed(tmp_path / "a/first/CT") == [(".", "CT")]
    write_slices(tmp_path / "b", ["1.3", "1.3", "1.4"])
    with pytest.raises(ValueError, match=r"several DICOM series.*folder of its own"):
        load_image_folder(tmp_path)


def test_contours_are_no_sample(data_folder):
    assert listed(data_folder / "Scans/ct_phantom/dicom", labelled=False) == [("image", "dicom")]


def test_pattern_leaves_out_masks(tmp_path):
    fill(
        tmp_path,
        ["a/1_image.png", "a/1_mask.png", "b/images/2_IMAGE.PNG", "b/masks/2.png", "key.png"],
    )
    assert listed(tmp_path, pattern="*_image.png") == [
        ("a/1_image.png", "a"),
        ("b/images/2_IMAGE.PNG", "b"),
    ]
    assert listed(tmp_path / "b", labelled=False, pattern="masks/*") == [("masks/2.png", "b")]
    with pytest.raises(ValueError, match=r"a holds no images that match 'images/\*'.*labelled"):
        load_image_folder(tmp_path, pattern="images/*")
    for pattern in "", ["*.png"]:
        with pytest.raises(ValueError, match="pattern must be"):
            load_image_folder(tmp_path, pattern=pattern)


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
