"""The package's layers, and its optional dependencies."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import skriesz
from skriesz import RieszFilterbank, datasets, plotting

# From the bottom up. A module imports only from lower layers, and from its own folder.
LAYERS = [
    {"_kernels"},
    {"_utils"},
    {"_migrations"},
    {"storage"},
    {"_io"},
    {"_input"},
    {"_spectra", "_windows", "metrics"},
    {"_base"},
    {"riesz", "curvelet", "orientation"},
    {"classifier", "retrieval"},
    {"segmentation", "anomaly"},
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
    extras = ["matplotlib", "nibabel", "pandas", "skimage", "dask", "distributed", "SimpleITK"]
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


def sources():
    root = Path(skriesz.__file__).parent
    return {path.relative_to(root): path.read_text("utf-8") for path in root.rglob("*.py")}


def test_kernels_stand_apart():
    compiled = re.compile(r"^(@kernel|@inlined|import numba|from numba)", re.MULTILINE)
    assert {path.parts[0] for path, text in sources().items() if compiled.search(text)} == {
        "_kernels"
    }


def test_no_module_reaches_into_anothers_private_members():
    # A NamedTuple's methods are public, and `_utils/fitted.py` owns the record of parameters.
    allowed = {"_asdict", "_replace", "_fields", "_parameters_at_fit"}
    found = []
    for path, text in sources().items():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in (
                "self",
                "super()",
                "cls",
                "self.wider_",
                "self.grey_",
            ):
                found += [(path, node.attr)]
            elif isinstance(node, ast.ImportFrom):
                found += [(path, alias.name) for alias in node.names]
    assert [pair for pair in found if re.match("_[a-z]", pair[1]) and pair[1] not in allowed] == []


PUBLIC = [
    getattr(module, name) for module in (skriesz, datasets, plotting) for name in module.__all__
]


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_public_names_show_their_source_and_spell_out_their_types(thing):
    assert thing.__name__ in inspect.getsource(thing)
    functions = [thing]
    if isinstance(thing, type):
        functions += [
            method
            for name, method in inspect.getmembers(thing, inspect.isfunction)
            if name[0] != "_" and method.__module__.startswith("skriesz")
        ]
    for signature in map(inspect.signature, functions):
        annotations = [parameter.annotation for parameter in signature.parameters.values()]
        assert Any not in [*annotations, signature.return_annotation]
