"""Boxes of pixels."""

from collections.abc import Sequence

import numpy as np

Box = tuple[slice, ...]


def bounding_box(inside: np.ndarray, margins: Sequence[int]) -> Box:
    """The least box around a region, widened along each axis."""
    box: list[slice] = []
    for axis in range(inside.ndim):
        others = (*range(axis), *range(axis + 1, inside.ndim))
        used = np.logical_or.reduce(inside[tuple(box)], others).nonzero()[0]
        box.append(slice(int(used[0]), int(used[-1]) + 1))
    return widened(tuple(box), margins)


def widened(box: Box, margins: Sequence[int]) -> Box:
    pairs = zip(box, margins, strict=True)
    return tuple([slice(max(span.start - margin, 0), span.stop + margin) for span, margin in pairs])


def block_maxima(values: np.ndarray, steps: Sequence[int]) -> np.ndarray:
    """The highest value in each block. The last blocks may be smaller."""
    for axis, step in enumerate(steps):
        if step > 1:
            # Offset by offset, since a reduction over a short axis is slow.
            rows = values.swapaxes(0, axis)
            out = rows[::step].copy("K")
            for offset in range(1, step):
                part = rows[offset::step]
                np.maximum(out[: len(part)], part, out=out[: len(part)])
            values = out.swapaxes(0, axis)
    return values
