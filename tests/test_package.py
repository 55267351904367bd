"""The package's layers, and its optional dependencies."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import skriesz
from skriesz import RieszFilterbank, plotting

# From the bottom up. A module imports only from lower layers, and from its own folder.
LAYERS = [
    {"_utils"},
    {"_io"},
    {"_input"},
    {"_feature_cache", "metrics"},
    {"_base"},
    {"riesz", "curvelet"},
    {"_search"},
    {"classifier", "retrieval"},
    {"plotting", "datasets"},
    {"__init__"},
]


def test_imports_point_downward():
    root, upward = Path(skriesz.__file__).parent, []
    layer = {name: height for height, names in enumerate(LAYERS) for name in names}
    for module in root.rglob("*.py"):
        own = module.relative_to(root).parts[0].removesuffix(".py")
        imported = re.findall(
            r"^\s*(?:from|import) skriesz\.(\w+)", module.read_text("utf-8"), re.MULTILINE
        )
        upward += [
            (own, other) for other in imported if other != own and layer[other] >= layer[own]
        ]
    assert upward == []


def test_the_main_job_needs_no_extra():
    extras = ["matplotlib", "nibabel", "pandas", "skimage", "dask", "distributed", "tifffile"]
    script = f"""
import sys
class Absent:
    def find_spec(self, name, path, target=None):
        if name in {extras}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import skriesz, skriesz.datasets, skriesz.plotting
X, y = skriesz.datasets.make_textures()
print(skriesz.TextureClassifier().fit(X[::5], y[::5]).score(X, y))
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) == 1


def test_a_missing_extra_is_named(monkeypatch):
    for module in "matplotlib.pyplot", "nibabel":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"matplotlib.*\[plot\]"):
        plotting.plot_templates()
    with pytest.raises(ImportError, match=r"nibabel.*\[nifti\]"):
        RieszFilterbank(spatial_dims=3).fit(["scan.nii"])
