"""Units of length, and the pixel sizes that ImageJ and OME record."""

import math
from typing import Any
from xml.etree import ElementTree

# Inches are left out: in ImageJ they come from a scanner's or a screen's dots per inch.
_MILLIMETRES = {
    name: size
    for size, names in {
        1e3: "m meter metre",
        10.0: "cm centimeter centimetre",
        1.0: "mm millimeter millimetre",
        1e-3: "um µm μm \\u00b5m micron micrometer micrometre",
        1e-6: "nm nanometer nanometre",
        1e-7: "å \\u00c5 \\u212b angstrom",
        1e-9: "pm",
    }.items()
    for name in names.split()
}


def millimetres_in(unit: object) -> float | None:
    return _MILLIMETRES.get(str(unit).strip().lower().removesuffix("s"))


def calibration(file: Any, n_axes: int, is_transposed: bool) -> tuple[float, ...] | None:
    """A TIFF's spacing along Z, Y and X, if it is whole and tells more than square pixels."""
    first = file.pages.first
    if first.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        found = {} if pixels is None else pixels.attrib
        sizes = [float(found.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"]
        units = [found.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"]
    elif first.is_imagej and "unit" in (found := file.imagej_metadata):
        # ImageJ leaves out a slice distance of 1, and shows 1 where there is none.
        sizes = [abs(float(found.get("spacing", 1)))]
        for pixel_count, length in (first.tags.valueof(code, (1, 1)) for code in (283, 282)):
            sizes.append(length / pixel_count if pixel_count else 0)
        units = [found.get(key, found["unit"]) for key in ("zunit", "yunit", "unit")]
    else:
        return None
    z, y, x = (
        float(f"{size * (millimetres_in(unit) or 0):.6g}")
        for size, unit in zip(sizes, units, strict=True)
    )
    spacing = ((z, x, y) if is_transposed else (z, y, x))[-n_axes:]
    if not all(0 < size < math.inf for size in spacing):
        return None
    return None if n_axes == 2 and math.isclose(y, x, rel_tol=1e-3) else spacing
