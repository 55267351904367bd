"""From stored samples to the values that they stand for, whichever format held them."""

from typing import Any

import numpy as np
from scipy import ndimage

# By EXIF orientation: whether to transpose, then the step along rows and along columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def known_orientation(tag: Any) -> int:
    """An EXIF orientation, or 1 for upright if the tag is missing or holds no such thing."""
    return int(tag) if tag in _UPRIGHT else 1


def upright(pixels: np.ndarray, orientation: int, rows: int = 0, columns: int = 1) -> np.ndarray:
    if orientation not in _UPRIGHT:
        return pixels
    transposes, row_step, column_step = _UPRIGHT[orientation]
    steps = [slice(None)] * pixels.ndim
    steps[rows], steps[columns] = slice(None, None, row_step), slice(None, None, column_step)
    return (pixels.swapaxes(rows, columns) if transposes else pixels)[tuple(steps)]


def grey_if_neutral(colours: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(colours, -1, 0)
    return red.copy() if (red == green).all() and (red == blue).all() else colours


def inverted(samples: np.ndarray, n_bits: int) -> np.ndarray:
    """Samples whose zero is white, so that larger is brighter."""
    if samples.dtype.kind == "u":
        return (2**n_bits - 1) - samples
    return -samples if samples.dtype.kind == "f" else ~samples


def without_premultiplication(pixels: np.ndarray) -> np.ndarray:
    """Colours that were stored multiplied by their alpha, which is the last channel."""
    is_float = pixels.dtype.kind == "f"
    opaque = 1 if is_float else np.iinfo(pixels.dtype).max
    partial = (pixels[..., -1] > 0) & (pixels[..., -1] < opaque)
    colours = pixels[partial, :-1] * (opaque / pixels[partial, -1:])
    pixels[partial, :-1] = colours if is_float else np.minimum(np.rint(colours), opaque)
    return pixels


def without_ringing(mask: np.ndarray, is_colour: bool, name: str) -> np.ndarray:
    """The two levels that a mask had before lossy compression."""
    # JPEG keeps luminance at full resolution, while colour bleeds.
    grey = mask[..., :3] @ np.array([0.299, 0.587, 0.114], "f4") if is_colour else mask
    if grey.min() == grey.max():
        return np.rint(grey).astype(mask.dtype)
    level = round(float(np.median(grey[grey > grey.max() / 2])))
    # Ringing and soft edges are thin, so a solid patch of another value is another label.
    is_other = (np.abs(grey / max(level, 1) - 1) > 0.15) & (grey > 0.1 * level)
    if level < 16 or ndimage.minimum_filter(is_other, 5, axes=(-2, -1)).any():
        raise ValueError(
            f"{name} has lossy compression, as in JPEG, which keeps a region only if it is one "
            "bright level on black. Save the original labels as PNG."
        )
    return (grey > level / 2) * mask.dtype.type(255 if 240 <= level < 255 else level)


def whole_labels(scaled: np.ndarray, step: float) -> np.ndarray:
    """The whole numbers that a writer could store only to the nearest `step`."""
    whole = np.rint(scaled)
    is_whole = np.abs(scaled - whole) <= (0.51 * step if step < 1 else 0) + 1e-5
    if not is_whole.all():
        return np.where(is_whole, whole, scaled)
    return whole.astype(np.uint8 if 0 <= whole.min() <= whole.max() <= 255 else np.int64)
