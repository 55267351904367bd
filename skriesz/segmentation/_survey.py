"""Regular points over the training images, few enough that regions can be grown on them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from skriesz._utils.cells import Box
from skriesz._utils.lattices import Lattice, centres
from skriesz.riesz._dense_tiles import Tiler
from skriesz.segmentation._outlines import Outline
from skriesz.segmentation._points import PointReader, Points, is_in, joined


@dataclass(frozen=True)
class Survey:
    """The features of regular points in some boxes of the images, and of labelled pixels.

    Attributes
    ----------
    boxes : list of Lattice
        Of one channel. Their weights, if they have any, are 0 outside the regions.
    tables : array of shape (n_poolings, n_rows, n_channels)
        The rows are the points in regions, box by box, and then the labelled pixels.
    wavelengths : array of shape (n_channels,)
    known : int array of shape (n_labelled,)
        The labelled pixels' classes.
    nearest : int array of shape (n_labelled,)
        The row of each one's nearest point.
    """

    boxes: list[Lattice]
    tables: np.ndarray
    wavelengths: np.ndarray
    known: np.ndarray
    nearest: np.ndarray

    @property
    def n_points(self) -> int:
        return self.tables.shape[1] - len(self.known)

    @property
    def area(self) -> float:
        """That of the points' cells, in pixels of the resolution."""
        return self.n_points * float(np.mean([box.cell.prod() for box in self.boxes]))

    def up_to(self, wavelength: float, n_poolings: int | None = None) -> Survey:
        """With only the finer bands, and the planes' own values."""
        is_kept = self.wavelengths <= wavelength
        tables = self.tables[:n_poolings][..., is_kept]
        return replace(self, tables=tables, wavelengths=self.wavelengths[is_kept])

    def smoothed(self, values: np.ndarray, sigma: float) -> np.ndarray:
        """Local means of values whose first rows are those of the points."""
        parts, first = [], 0
        for box in self.boxes:
            rows: slice | np.ndarray = slice(None)
            if box.weights is None:
                whole = values[first : first + box.values.size]
            else:
                rows = np.flatnonzero(box.weights)
                whole = np.zeros((box.values.size, values.shape[1]), np.float32)
                whole[rows] = values[first : first + len(rows)]
            pooled = box.holding(whole).pooled(sigma, may_thin=False)
            parts.append(pooled.values.reshape(whole.shape)[rows])
            first += len(parts[-1])
        return np.concatenate(parts)

    def shares(self, codes: np.ndarray, n_classes: int, sigma: float) -> np.ndarray:
        """How much of each point's surroundings each class has."""
        return self.smoothed(np.eye(n_classes, dtype=np.float32)[codes], sigma)


def survey_of(
    reader: PointReader, outlines: list[Outline], most: int, strokes: Points | None = None
) -> tuple[Survey, Points]:
    """About `most` points at most: in the tiles that hold strokes, or in all if there are none."""
    boxes, points = _lay_out(reader.tiler, outlines, most, strokes)
    strokes = strokes or points.take(np.arange(0))
    table = reader.table(joined([points, strokes]))
    is_inside = ~np.isnan(table[:, 0])
    if not is_inside.all():
        masks = np.split(is_inside, np.cumsum([box.values.size for box in boxes]))
        pairs = zip(boxes, masks, strict=False)
        boxes = [replace(box, weights=box.holding(mask).values) for box, mask in pairs]
        table, points = table[is_inside], points.take(is_inside[: len(points.codes)])
    if not len(points.codes):
        raise ValueError("The regions are too thin to hold a texture. Draw wider ones.")
    # The images lie far apart along one more axis.
    places, stroked = (np.c_[1e9 * part.images, part.positions] for part in (points, strokes))
    nearest = KDTree(places, balanced_tree=False).query(stroked)[1]
    features = reader.tiler.features
    tables = table.reshape(len(table), len(features.poolings), -1).swapaxes(0, 1)
    return Survey(boxes, tables, features.wavelengths(), strokes.codes, nearest), points


def _lay_out(
    tiler: Tiler, outlines: list[Outline], most: int, strokes: Points | None
) -> tuple[list[Lattice], Points]:
    places = [
        (image, box, np.array(tiler.steps(outline.spacing)))
        for image, outline in enumerate(outlines)
        for core in tiler.cores(outline.shape, outline.spacing)
        if (box := _overlap(core, outline.box))
        and (strokes is None or is_in(strokes.positions[strokes.images == image], box).any())
    ]
    n_points = sum(
        math.prod(s.stop - s.start for s in box) / steps.prod() for _, box, steps in places
    )
    # A few points too many are better than twice the distance.
    factor = max(math.ceil((n_points / most) ** (1 / len(outlines[0].shape)) - 0.1), 1)
    boxes, parts = [], []
    for image, box, finest in places:
        steps = tuple((factor * finest).tolist())
        grid = np.minimum(centres(box, steps), [span.stop - 1 for span in box])
        boxes.append(
            Lattice(np.ones_like(grid[..., :1], np.float32), steps, outlines[image].spacing)
        )
        count = boxes[-1].values.size
        parts.append(Points(np.full(count, image), grid.reshape(count, -1), np.zeros(count, int)))
    return boxes, joined(parts)


def _overlap(first: Box, second: Box) -> Box | None:
    box = tuple(
        slice(max(a.start, b.start), min(a.stop, b.stop))
        for a, b in zip(first, second, strict=True)
    )
    return box if all(span.start < span.stop for span in box) else None
