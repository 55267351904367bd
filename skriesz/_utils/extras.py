"""Optional dependencies."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}, from skriesz's {extra!r} extra. Run "
            f'`pip install ".[{extra}]"` in the skriesz folder, or `pip install {package}`.'
        ) from error
