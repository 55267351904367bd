"""TIFF and its kin (OME, ImageJ, LSM, whole slides), through tifffile."""

import json
from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base as Tag
from tifffile import PHOTOMETRIC as KIND

from skriesz._io import values
from skriesz._io.calibration import calibration, upright_spacing
from skriesz._io.picture import Alpha, Picture, Wanted, blank, check_array_size, native
from skriesz._io.source import Source
from skriesz._utils.limits import check_size

_THUMBNAIL_OR_MASK = 0b101
_SLIDE_EXTRAS = {"thumbnail", "label", "macro", "overview", "map"}
_JPEG = (6, 7, 33007, 34892)
_PILLOW_MODES = {KIND.SEPARATED: "CMYK", KIND.YCBCR: "YCbCr", KIND.CIELAB: "LAB"}
_PASS_ONE = "Save one as a file, or pass it as an array: tifffile.imread(path, series=0)"


def read(name: str, wanted: Wanted, stream: IO[bytes] | None = None) -> Picture:
    with tifffile.TiffFile(stream or name) as file:
        series = _only_series(file, name)
        page = series.keyframe
        found = zip(series.axes.upper(), series.shape, strict=True)
        kept = [(axis, n) for axis, n in found if n > 1 or axis in "YX"]
        axes, shape = "".join(axis for axis, _ in kept), [n for _, n in kept]
        axes = axes if "Y" in axes and "X" in axes else "Q" * len(axes)  # Names such as DHW.
        axes = axes.replace("I", "Z") if series.kind == "imagej" and "Z" not in axes else axes
        if others := [axis for axis in axes if axis not in "ZYXCESQI"]:
            raise ValueError(
                f"{name} holds several time points, positions or views, along {others[0]} of its "
                f"axes {axes} {tuple(shape)}. {_PASS_ONE}, indexed along that axis."
            )
        is_named = "Q" not in axes and "I" not in axes
        grid = [shape[axes.index(axis)] for axis in "IZYX" if axis in axes]
        check_array_size(name, shape) if "Q" in axes else check_size(name, grid)
        pixels = blank(shape) if wanted == "header" else series.asarray(maxworkers=1)
        pixels = native(pixels).reshape(shape)
        orientation = values.known_orientation(page.tags.valueof(Tag.Orientation))
        sizes, unit = calibration(file, len(grid)) if is_named else (None, None)
        affine = _affine_of_map(file, len(grid)) if wanted == "region" else None
        pixels = values.upright(pixels, orientation, axes.find("Y"), axes.find("X"))
        if "Q" not in axes:
            stored, axes = axes, "".join(sorted(axes, key="IZYXCES".index))
            pixels = pixels.transpose([stored.index(axis) for axis in axes])
        alpha = _alpha(page) if axes[-1] == "S" and "C" not in axes else "no"
        if wanted != "header":
            pixels = _values(pixels, series, axes, name, wanted)
    if is_named and pixels.ndim > len(grid) + 1:
        pixels = pixels.reshape(*pixels.shape[: len(grid)], -1)
    spacing = upright_spacing(sizes, orientation)
    return Picture(
        pixels, len(grid) if is_named else None, alpha, spacing, spacing is not None,
        raster_affine=affine, source=Source(orientation=orientation, spacing=sizes, unit=unit),
    )  # fmt: skip


def _affine_of_map(file: Any, n_axes: int) -> np.ndarray | None:
    """Where the pages, rows and columns lie, if they are a saved map of a medical file."""
    text = (file.imagej_metadata or {}).get("skriesz_affine")
    axes = [2, 1, 0, 3] if n_axes == 3 else [1, 0, 2, 3]
    return None if text is None else np.array(json.loads(text))[:, axes]


def _only_series(file: Any, name: str) -> Any:
    found = [s for s in file.series if not s.keyframe.subfiletype & _THUMBNAIL_OR_MASK]
    found = found or file.series[:1]
    first = found[0]
    if first.kind not in ("shaped", "imagej"):
        found = [s for s in found if s.name.lower() not in _SLIDE_EXTRAS] or found
    if _lacks_pages(file, first):
        raise ValueError(f"{name} is truncated, or lacks a file of its set. Copy it again, whole.")
    # tifffile takes any page of half the size for a level of a pyramid.
    levels = [level.keyframe for level in first.levels[1:] if first.kind == "generic"]
    is_whole = all(page.is_reduced or page.is_tiled for page in levels)
    if first.kind == "ome" and len(file.series) == 1 and len(file.pages) > len(first):
        # Programs copy one plane's description into the stacks that they make of it.
        is_whole = sum(p.aspage().shape == first.keyframe.shape for p in file.pages) <= len(first)
    if len(found) == 1 and is_whole:
        return found[0]
    are_pages = first.kind == "generic" or all(s.kind == "shaped" and len(s) == 1 for s in found)
    if len(found) > 1 and not are_pages:
        raise ValueError(f"{name} holds {len(found)} series or positions. {_PASS_ONE}.")
    pages = [page.aspage() for page in file.pages]  # They were written one at a time.
    pages = [page for page in pages if not page.subfiletype & _THUMBNAIL_OR_MASK]
    if len({(p.shape, p.dtype, p.bitspersample, p.photometric) for p in pages}) > 1:
        raise ValueError(f"{name} has pages that differ, so it is no volume. {_PASS_ONE}.")
    shape, axes = (len(pages), *pages[0].shape), "I" + pages[0].axes
    return tifffile.TiffPageSeries(pages, shape, pages[0].dtype, axes)


def _lacks_pages(file: Any, series: Any) -> bool:
    """tifffile only logs this, and gives zeros or the pages that it found."""
    if series.kind == "ome":
        return series.dataoffset is None and any(page is None for page in series)
    if series.kind == "generic" and (file.imagej_metadata or {}).get("images", 1) > len(file.pages):
        return True
    if series.kind not in ("generic", "uniform", "shaped"):
        return False
    file.filehandle.seek(file.pages.next_page_offset)
    return any(file.filehandle.read(file.tiff.offsetsize))


def _alpha(page: Any) -> Alpha:
    is_rgba = page.photometric == KIND.RGB and page.samplesperpixel == 4
    last = page.extrasamples[-1] if page.extrasamples else None
    # tifffile and GDAL call any fourth band alpha, and OpenCV does not say.
    is_guess = last is None or (last == 2 and (page.software == "tifffile.py" or page.is_geotiff))
    return "maybe" if is_rgba and is_guess else "yes" if last else "no"


def _values(pixels: np.ndarray, series: Any, axes: str, name: str, wanted: Wanted) -> np.ndarray:
    page = series.keyframe
    kind, n_bits, is_jpeg = page.photometric, page.bitspersample, page.compression in _JPEG
    if kind > KIND.MASK and not (is_jpeg and kind == KIND.YCBCR):
        mode = _PILLOW_MODES.get(kind)
        if not mode or (n_bits, axes[-1], pixels.shape[-1]) != (8, "S", Image.getmodebands(mode)):
            raise ValueError(f"{name} has {n_bits}-bit {kind.name} colour. Convert it to RGB.")
        flat = Image.frombytes(mode, (pixels[..., 0].size, 1), pixels.tobytes())
        pixels = np.asarray(flat.convert("RGB")).reshape(*pixels.shape[:-1], 3)
    if wanted == "region":
        return values.without_ringing(pixels, axes[-1] == "S", name) if is_jpeg else pixels
    if kind == KIND.PALETTE and not ({"C", "S"} & set(axes) or page.parent.is_lsm):
        pages = [own.aspage() for own in series] if axes[0] == "I" else [page]
        palettes = np.array([own.colormap.T for own in pages])  # Pillow gives each page its own.
        if ((palettes % 256 == 0) | (palettes % 257 == 0)).all():  # 8 bits, stored as 16.
            palettes = (palettes >> 8).astype(np.uint8)
        planes = zip(palettes, np.split(pixels, len(pages)), strict=True)
        return values.grey_if_neutral(np.concatenate([p.take(i, axis=0) for p, i in planes]))
    if kind == KIND.MINISWHITE and Tag.PhotometricInterpretation in page.tags:
        colours = pixels[..., :-1] if axes[-1] == "S" and _alpha(page) == "yes" else pixels
        colours[...] = values.inverted(colours, n_bits)
    if n_bits in (1, 2, 4):
        return pixels * np.uint8(255 // (2**n_bits - 1))
    is_premultiplied = axes[-1] == "S" and page.extrasamples[-1:] == (1,)
    return values.without_premultiplication(pixels) if is_premultiplied else pixels
