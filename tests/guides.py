"""Run the manual's guides on small generated files, laid out as the guides describe.

    python tests/guides.py           prints each set of extras that a guide names, as "[a,b]"
    python tests/guides.py "[a,b]"   runs the guides that name just those; "[]" names none

It needs only skriesz and those extras, so that it can check any installation.
"""

import contextlib
import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from skriesz.datasets import make_textures

DOCS = Path(__file__).resolve().parents[1] / "docs"
GUIDES = [*sorted(DOCS.glob("guides/*.md")), DOCS / "retrieval.md"]


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def extras_of(guide):
    """The extras of the guide's first command to install."""
    return re.search(r'`pip install "?\.(\[[\w,]+\])?"?`', guide.read_text("utf-8"))[1] or "[]"


@contextlib.contextmanager
def warnings_as_errors():
    """Those that users see; a library's deprecations within another are hidden from them."""
    with warnings.catch_warnings():
        for category in UserWarning, RuntimeWarning, FutureWarning:
            warnings.simplefilter("error", category)
        yield


def run_page(page):
    """Run a page's blocks in order, and return the names that they defined."""
    names = {"__name__": "__main__"}
    with warnings_as_errors():
        for block in blocks_of(page):
            exec(compile(block, str(page), "exec"), names)
    return names


def run_guide(guide):
    """Write the guide's files into the current folder, run it, and check what it found."""
    write, check = _JOBS[guide.stem]
    write()
    check(run_page(guide))


def _save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(path)


def _as_bytes(texture):
    return np.clip(128 + 30 * texture, 0, 255)


def _write_tiles():
    for index, (tile, label) in enumerate(zip(*make_textures(2, 6, 48, rotate=True), strict=True)):
        name = f"Kather/0{label}_TISSUE/{index}_CRC-Prim-HE-0{index % 3}.jpg"
        _save(name, _as_bytes(tile)[..., None] * [1, 0.6, 0.8])


def _check_labels(names):
    assert np.mean(names["held_out"] == names["labels"]) > 0.8


def _write_cohort():
    import nibabel

    volumes, labels = make_textures(2, 3, 24, rotate=True, spatial_dims=3)
    ball = np.linalg.norm(np.indices((24, 24, 24)) - 11.5, axis=0) < 10
    for index, volume in enumerate(volumes):
        folder = Path(f"Scans/sarcoma/STS_{index}")
        folder.mkdir(parents=True)
        for name, voxels in ("image", volume), ("mask", np.uint8(ball)):
            scan = nibabel.Nifti1Image(voxels, np.diag([4, 4, 4, 1]))
            nibabel.save(scan, folder / f"PET_{name}.nii.gz")
    rows = [f"STS_{index},{label}" for index, label in enumerate(labels)]
    Path("outcomes.csv").write_text("\n".join(["patient,outcome", *reversed(rows)]))


def _check_table(names):
    assert names["table"].index.tolist() == [f"STS_{index}" for index in range(6)]
    assert np.isfinite(names["table"].to_numpy()).all()
    assert names["outcomes"].tolist() == [0, 0, 0, 1, 1, 1]


_HALVES = np.indices((64, 128))[1] // 64


def _write_micrographs():
    textures, _ = make_textures(2, 4, _HALVES.shape, rotate=True)
    for index in range(4):
        _save(f"UHCS/images/{index}.png", _as_bytes(np.choose(_HALVES, textures[index::4])))
        _save(f"UHCS/labels/{index}.png", _HALVES)
    strokes = np.zeros(_HALVES.shape)
    strokes[30:34, 10:50], strokes[30:34, 78:118] = 1, 2
    _save("strokes.png", strokes)


def _check_segments(names):
    for path, truth in ("segmented.tif", _HALVES), ("from_strokes.tif", _HALVES + 1):
        with Image.open(path) as saved:
            assert np.mean(np.asarray(saved) == truth) > 0.85


def _write_cloth():
    tiles, _ = make_textures(1, 13, 64, noise=0.3)
    tiles[-1, 12:52, 32] -= 5 * tiles.std()
    for index, folder in enumerate(["train"] * 10 + ["good"] * 2 + ["defect"]):
        _save(f"AITEX/00/{folder}/{index}.png", _as_bytes(tiles[index]))


def _check_defects(names):
    assert names["found"].defects[32, 32]
    assert 1 in names["detector"].predict(names["good"])


def _write_suite():
    lists = {"classes": ["canvas001 0 1", "canvas002 1 1"], "train": [], "test": []}
    for seed, part in enumerate(["train", "test"]):
        images, labels = make_textures(2, 3, 128, rotate=part == "test", random_state=seed)
        for index, (image, label) in enumerate(zip(images, labels, strict=True)):
            _save(f"Outex_TC_00010/images/{seed}{index}.bmp", _as_bytes(image))
            lists[part].append(f"{seed}{index}.ras {label}")
    Path("Outex_TC_00010/000").mkdir()
    for part, lines in lists.items():
        Path(f"Outex_TC_00010/000/{part}.txt").write_text("\n".join([str(len(lines)), *lines]))


def _check_search(names):
    assert names["search"].score(*names["test"]) > 0.8


def _check_matches(names):
    assert names["retriever"].score(names["queries"], names["query_labels"]) > 0.8


_JOBS = {
    "classify": (_write_tiles, _check_labels),
    "cohort": (_write_cohort, _check_table),
    "inspect": (_write_cloth, _check_defects),
    "papers": (_write_suite, _check_search),
    "retrieval": (_write_tiles, _check_matches),
    "segment": (_write_micrographs, _check_segments),
}

if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*sorted({extras_of(guide) for guide in GUIDES}), sep="\n")
        sys.exit()
    chosen = [guide for guide in GUIDES if extras_of(guide) == sys.argv[1]]
    if not chosen:
        sys.exit(f"No guide names the extras {sys.argv[1]}.")
    for guide in chosen:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run_guide(guide)
        print(f"works: {guide.name}", file=sys.stderr)
