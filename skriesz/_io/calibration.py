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
        1e-7: "angstrom å \\u00c5 \\u212b",
        1e-9: "pm",
    }.items()
    for name in names.split()
}


def millimetres_in(unit: object) -> float | None:
    return _MILLIMETRES.get(str(unit).strip().lower().removesuffix("s"))


def unit_name(millimetres: float) -> str:
    return next(name for name, size in _MILLIMETRES.items() if size == millimetres)


def calibration(file: Any, n_axes: int) -> tuple[tuple[float, ...] | None, float | None]:
    """A TIFF's spacing along its stored Z, Y and X, if it is whole, and the size of its unit."""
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
        return None, None
    spacing = tuple(
        float(f"{size * (millimetres_in(unit) or 0):.6g}")
        for size, unit in zip(sizes, units, strict=True)
    )[-n_axes:]
    if not all(0 < size < math.inf for size in spacing):
        return None, None
    return spacing, millimetres_in(units[-1])


def upright_spacing(stored: tuple[float, ...] | None, orientation: int) -> tuple[float, ...] | None:
    """A calibration along the axes as they are read, if it tells more than square pixels."""
    if stored is None or (len(stored) == 2 and math.isclose(*stored, rel_tol=1e-3)):
        return None
    return (*stored[:-2], stored[-1], stored[-2]) if orientation > 4 else stored
