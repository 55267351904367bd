"""The gallery, and every Python block of the README and the manual, run as they stand."""

import re
import runpy
import sys
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from guides import GUIDES, blocks_of, run_guide, run_page, warnings_as_errors
from PIL import Image

import skriesz
from skriesz import datasets, plotting

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if blocks_of(page) and page not in GUIDES
]
# What an example must print, beyond running.
FINDINGS = {"jobs": r"4 of 4 .* 9\d\.\d% of a mosaic.* is good, and with a planted stain defective"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def run_example(script, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [str(script), *arguments])
    with warnings_as_errors():
        runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_without_warnings(page):
    assert len(run_page(page)) > 2


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.name)
def test_a_guide_does_its_job_from_files_in_15_lines(guide):
    assert blocks_of(guide)[0].count("\n") <= 15
    # Starting processes would take longer than the guides do. .ci/installs starts them.
    with joblib.parallel_config(backend="threading"):
        run_guide(guide)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs_without_warnings_and_is_in_the_gallery(script, monkeypatch, capsys):
    run_example(script, monkeypatch)
    assert re.search(FINDINGS.get(script.stem, ""), capsys.readouterr().out, re.DOTALL)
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
