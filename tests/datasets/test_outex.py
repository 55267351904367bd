import numpy as np
import pytest
from PIL import Image

from skriesz.datasets import load_outex

LISTS = {
    "000/classes.txt": "2\ntile005 1 1\ncanvas001 0 1\n",
    "000/train.txt": "2\n000002.ras 1\n000000.ras 0\n",
    "000/test.txt": "2\n000001.ras 0\n000003.ras 1\n",
    "001/classes.txt": "2\ncanvas001 3 1\ntile005 7 1\n",
    "001/train.txt": "2\n000000.ras 3\n000002.ras 7\n",
    "001/test.txt": "1\n000004.ras 7\n",
    "defs.txt": "5\n" + "".join(f"00000{i}.ras inca 100dpi {5 * i:02}\n" for i in range(5)),
}


@pytest.fixture
def suite(tmp_path):
    """A copy in which images are .bmp and lists say .ras. Image i has the grey value i."""
    for folder in ("images", "000", "001"):
        (tmp_path / folder).mkdir()
    for index in range(5):
        Image.new("L", (6, 4), index).save(tmp_path / "images" / f"00000{index}.bmp")
    for name, text in LISTS.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", "\t").replace(".ras", ".RAS").strip(),
    ],
    ids=["plain", "Windows", "blank lines", "tabs and capitals"],
)
def test_first_problem(suite, respell):
    for name, text in LISTS.items():
        (suite / name).write_bytes(respell(text).encode())
    data = load_outex(str(suite))
    assert (data.images.shape, data.images.dtype) == ((4, 4, 6), np.uint8)
    assert data.images[:, 0, 0].tolist() == [0, 1, 2, 3]
    assert data.target.tolist() == [0, 0, 1, 1]
    assert data.target_names.tolist() == ["canvas001", "tile005"]
    assert (data.train.tolist(), data.test.tolist()) == ([2, 0], [1, 3])
    assert data.angles.tolist() == [0, 5, 10, 15]
    assert data.paths[3] == str(suite / "images" / "000003.bmp")


@pytest.mark.parametrize("problem", [1, "001", np.int64(1)])
def test_second_problem(suite, problem):
    data = load_outex(suite, problem)
    assert data.images[data.test, 0, 0].tolist() == [4]
    assert data.target_names[data.target].tolist() == ["canvas001", "tile005", "tile005"]
    assert data.angles.tolist() == [0, 10, 20]


def test_without_angles(suite):
    (suite / "defs.txt").unlink()
    assert "angles" not in load_outex(suite)


def test_images_of_different_sizes(suite):
    Image.new("L", (9, 4)).save(suite / "images" / "000003.bmp")
    data = load_outex(suite)
    assert [image.shape for image in data.images[data.test]] == [(4, 6), (4, 9)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train", b"3\n000000.ras 0\n000002.ras 1", "announces 3 entries but lists 2"),
        ("train", b"000000.ras 0", "must start with its number"),
        ("train", b"", "is empty"),
        ("train", b"0", "lists no images"),
        ("train", b"1\n000000.ras,0", "a name, a space and a class"),
        ("train", b"1\n000000.ras 5", "class 5, not in classes"),
        ("train", b"1\n000001.ras 1", "in two classes"),
        ("train", "1\n000000.ras 0".encode("utf-16"), "Save it as UTF-8"),
        ("classes", b"2\na 0 1\nb 0 1", "one number to two classes"),
    ],
)
def test_faulty_lists(suite, name, content, message):
    (suite / "000" / f"{name}.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_outex(suite)


def test_missing_or_ambiguous_parts(suite):
    with pytest.raises(ValueError, match="no problem 2; choose from 000, 001"):
        load_outex(suite, 2)
    with pytest.raises(FileNotFoundError, match="holds images/"):
        load_outex(suite / "000")
    Image.new("L", (6, 4)).save(suite / "images" / "000004.png")
    with pytest.raises(ValueError, match="Keep one"):
        load_outex(suite, 1)
    (suite / "images" / "000001.bmp").unlink()
    with pytest.raises(FileNotFoundError, match=r"000001\.ras is missing"):
        load_outex(suite)


def test_outex_tc_00010(data_folder):
    data = load_outex(data_folder / "Outex_TC_00010")
    assert (data.images.shape, data.images.dtype) == ((4320, 128, 128), np.uint8)
    assert np.bincount(data.target[data.train]).tolist() == [20] * 24
    assert np.bincount(data.target[data.test]).tolist() == [160] * 24
    assert set(data.angles[data.train]) == {0}
    assert set(data.angles[data.test]) == {5, 10, 15, 30, 45, 60, 75, 90}
