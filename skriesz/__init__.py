"""Rotation-invariant texture recognition and retrieval for scikit-learn."""

from skriesz._input.scans import Scan, with_regions

__version__ = "0.1.0"

__all__ = [
    "Scan",
    "with_regions",
]
