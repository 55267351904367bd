"""The gallery, and every Python block of the README and the manual, run as they stand."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import skriesz
from skriesz import datasets, plotting

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def run_example(script, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [str(script), *arguments])
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_without_warnings(page):
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, str(page), "exec"), namespace)
    assert len(namespace) > 2


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_saves_its_picture_and_is_in_the_gallery(script, monkeypatch):
    run_example(script, monkeypatch)
    with Image.open(f"output/{script.stem}.png") as picture:
        assert np.std(picture.convert("L")) > 10
    assert f"images/{script.stem}." in (ROOT / "docs/gallery.md").read_text("utf-8")


def test_the_demo_takes_class_folders(monkeypatch, capsys):
    for index, (image, label) in enumerate(
        zip(*datasets.make_textures(3, 8, rotate=True), strict=True)
    ):
        Path(f"my textures/class {label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray((30000 + 3000 * image).astype("u2")).save(
            f"my textures/class {label}/{index}.PNG"
        )
    run_example(ROOT / "examples/quickstart.py", monkeypatch, "my textures")
    assert re.search(
        r"3 classes, 12 training.*TextureClassifier\(\) +100\.00%",
        capsys.readouterr().out,
        re.DOTALL,
    )


@pytest.mark.parametrize(
    "module", [skriesz, datasets, plotting], ids=lambda module: module.__name__
)
def test_the_reference_lists_every_public_name(module):
    listed = re.findall(
        rf"auto\w+:: {module.__name__}\.(\w+)$",
        (ROOT / "docs/api.md").read_text("utf-8"),
        re.MULTILINE,
    )
    assert sorted(listed) == sorted(module.__all__)
