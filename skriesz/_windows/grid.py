"""A regular grid of windows in any number of dimensions, and its division into blocks."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_even_slices

from skriesz._utils.cells import Box
from skriesz._utils.checks import check_integer
from skriesz._utils.types import Size

# By number of axes: the most windows and pixels along a block's side, which bound its memory,
# and how many pixels its filters may see past its windows.
_BLOCKS = {2: (48, 4096, 128), 3: (12, 192, 32)}


@dataclass(frozen=True)
class Windows:
    """Windows of one size; along each axis, `counts` of them start `stride` apart from `origin`.

    Flat lists of windows run in C order, with the last axis fastest.
    """

    size: tuple[int, ...]
    stride: tuple[int, ...]
    counts: tuple[int, ...]
    origin: tuple[int, ...]

    @classmethod
    def covering(cls, shape: tuple[int, ...], window: Size, stride: Size | None) -> Windows:
        """As many as fit into an image. By default they lie a quarter of their size apart."""
        size = _for_each_axis("window", window, len(shape))
        stride = [max(n // 4, 1) for n in size] if stride is None else stride
        steps = _for_each_axis("stride", stride, len(shape))
        room = np.subtract(shape, size)
        if room.min() < 0:
            raise ValueError(
                f"window={size} is larger than the image, {shape}. Use a smaller window."
            )
        return cls(size, steps, tuple((room // steps + 1).tolist()), (0,) * len(shape))

    @property
    def bounds(self) -> list[np.ndarray]:
        """Along each axis, the windows' starts and stops, of shape (count, 2)."""
        axes = zip(self.origin, self.stride, self.counts, self.size, strict=True)
        return [first + step * np.arange(n)[:, None] + [0, size] for first, step, n, size in axes]

    def boxes(self) -> list[Box]:
        spans = [[slice(*pair) for pair in pairs.tolist()] for pairs in self.bounds]
        return list(itertools.product(*spans))

    def cells(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The windows' edges cut the image into cells.

        Returns, along each axis, the cells' edges, and each window's first and last + 1 cell.
        """
        bounds = self.bounds
        edges = [np.unique(pairs) for pairs in bounds]
        return edges, list(map(np.searchsorted, edges, bounds, strict=True))

    def reduce(self, operation: np.ufunc, images: np.ndarray) -> np.ndarray:
        """Reduce each window of a stack of images, to the shape (n_images, n_windows)."""
        for cuts, spans in zip(*self.cells(), strict=True):
            pairs = itertools.pairwise(cuts)
            cells = np.array([operation.reduce(images[:, a:b], 1) for a, b in pairs])
            images = np.stack([operation.reduce(cells[a:b]) for a, b in spans], axis=-1)
        return images.reshape(len(images), -1)

    def blocks(self) -> Iterator[tuple[Box, Box, Windows]]:
        """Each block's place among the windows, the pixels that it needs, and its windows there."""
        most_windows, most_pixels, surroundings = _BLOCKS[len(self.size)]
        sides = []
        for step, bounds in zip(self.stride, self.bounds, strict=True):
            per_block = min(max(most_pixels // step, 1), most_windows)
            side = []
            for place in gen_even_slices(len(bounds), -(-len(bounds) // per_block)):
                first, last = int(bounds[place][0, 0]), int(bounds[place][-1, 1])
                span = slice(max(first - surroundings, 0), last + surroundings)
                side.append((place, span, place.stop - place.start, first - span.start))
            sides.append(side)
        for block in itertools.product(*sides):
            place, box, counts, origin = zip(*block, strict=True)
            yield place, box, Windows(self.size, self.stride, counts, origin)


def _for_each_axis(name: str, value: Size, n_axes: int) -> tuple[int, ...]:
    sizes = np.ravel(np.array(value, object)).tolist()
    sizes = sizes * n_axes if np.ndim(value) == 0 else sizes
    if len(sizes) != n_axes:
        raise ValueError(
            f"{name} must be one number of pixels, or one for each of the {n_axes} axes; "
            f"got {value!r}."
        )
    for size in sizes:
        check_integer(name, size, 1)
    return tuple(map(int, sizes))
