"""How curvelets tile the frequency plane, and the grids on which bands are sampled.

Frequencies are in cycles per unit of the resolution. A direction is measured in half turns,
counter-clockwise from the x axis of a displayed image. Polar tilings use the true radius and
angle; Cartesian ones use concentric squares, and directions that are even in slope.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from skriesz._kernels.angles import DOUBLE_SERIES, SINGLE_SERIES, fill_directions
from skriesz._utils.cache import memoize
from skriesz._utils.checks import check_integer, check_option
from skriesz._utils.limits import MAX_SCALES
from skriesz._utils.scales import useful_scales

Wedges = Literal["polar", "cartesian"]

MAX_WEDGES = 512
"""Most wedges around the circle at any scale."""
HIGHEST_FREQUENCY = 1 / 2
"""Where the wedges end, and what features see: the most that every direction resolves."""


@dataclass(frozen=True)
class Scale:
    """A ring that rises from `inner` to twice that, and falls from `outer` to twice that."""

    inner: float
    outer: float
    n_wedges: int
    """Over half the circle, since a real image's other half is conjugate; 1 if isotropic."""
    polar: bool

    @property
    def is_directional(self) -> bool:
        return self.n_wedges > 1

    @property
    def wavelength(self) -> float:
        """Where the ring peaks; for a low-pass window, where it starts to fall."""
        return 1 / min(self.outer, HIGHEST_FREQUENCY)

    @functools.cached_property
    def area(self) -> float:
        """The share of white noise's power that the ring passes, up to the highest frequency."""
        # With its smooth fall, a low-pass window passes as much as a sharp one 2.3 times its area.
        outer, inner = (min(2.3 * r**2, HIGHEST_FREQUENCY**2) for r in (self.outer, self.inner))
        return (math.pi if self.polar else 4) * (outer - inner)


def check_tiling(n_scales: Any, n_angles: Any, wedges: Any) -> None:
    check_integer("n_scales", n_scales, 2, MAX_SCALES)
    check_integer("n_angles", n_angles, 8, MAX_WEDGES)
    check_option("wedges", wedges, ("polar", "cartesian"))
    if n_angles % 4:
        raise ValueError(f"n_angles must be a multiple of 4, got {n_angles}.")
    finest = n_angles * 2 ** ((n_scales - 2) // 2)
    if finest > MAX_WEDGES:
        raise ValueError(
            f"These parameters give {finest} wedges at one scale, past the limit of {MAX_WEDGES}. "
            "Lower n_angles or n_scales."
        )


@memoize
def tiling(n_scales: int, n_angles: int, wedges: str, coarsest_start: float = 0) -> list[Scale]:
    """The scales from coarse to fine; wedges double at every second one."""
    edges = [0.0, *(HIGHEST_FREQUENCY / 2**s for s in range(n_scales - 1, 0, -1)), math.inf]
    edges[0] = coarsest_start * edges[1]
    counts = [1, *(int(n_angles) // 2 * 2 ** (s // 2) for s in range(1, n_scales - 1)), 1]
    return [Scale(edges[s], edges[s + 1], counts[s], wedges == "polar") for s in range(n_scales)]


def useful_curvelet_scales(extent: float) -> int:
    """The most scales at which the coarsest wedges peak at two or more cycles an image."""
    return useful_scales(extent) + 1


@memoize
def directions(
    shape: tuple[int, ...], spacing: tuple[float, ...], polar: bool, dtype: np.dtype
) -> np.ndarray:
    """Directions, from 0 to 1/2, of the frequencies in the quadrant that points up and right."""
    tall, wide = sides = [n * size for n, size in zip(shape, spacing, strict=True)]
    counts = [
        int(min(HIGHEST_FREQUENCY * side, n // 2)) + 1 for n, side in zip(shape, sides, strict=True)
    ]
    found = np.empty(counts, dtype)
    series = SINGLE_SERIES if dtype == np.float32 else DOUBLE_SERIES
    fill_directions((1 / tall, 1 / wide), polar, series, found)
    return found


def to_degrees(direction: Any, polar: bool) -> np.ndarray:
    """The true angle of a direction."""
    if polar:
        return 180 * np.asarray(direction)
    quarters = np.round(2 * np.asarray(direction))
    return 90 * quarters + np.degrees(np.arctan(4 * direction - 2 * quarters))


def cone_start(scale: Scale) -> int:
    """The first of the half of a scale's wedges that lie around the x axis."""
    return -(scale.n_wedges // 4)


def _slopes(scale: Scale, number: float) -> tuple[float, float]:
    """Of the two edges of a wedge near the x axis."""
    edges = np.array([number - 0.5, number + 1.5]) / scale.n_wedges
    low, high = np.tan(np.radians(to_degrees(edges, scale.polar))).tolist()
    return low, high


def _stretch(scale: Scale, slope: float) -> float:
    """The radius at which a line of this slope is 1 to the right."""
    return math.hypot(1, slope) if scale.polar else max(1, slope)


def _cone_slopes(scale: Scale) -> list[tuple[float, float]]:
    """For the wedges of a cone from its axis to the diagonal."""
    return [_slopes(scale, k) for k in range(cone_start(scale) + scale.n_wedges // 2)]


@functools.lru_cache(256)
def cone_slope(scale: Scale) -> float:
    """How far a cone's wedges reach from its axis."""
    return _cone_slopes(scale)[-1][1]


@functools.lru_cache(256)
def wedge_extent(scale: Scale) -> tuple[float, float]:
    """Length and width of a rectangle on which no wedge of a cone wraps onto itself.

    The length spans any one wedge along the cone's axis, and the width any one cut across it.
    """
    lengths, widths = [], []
    for low, high in _cone_slopes(scale):
        near, far = _stretch(scale, max(low, 0)), _stretch(scale, high)
        lengths.append(2 * scale.outer / near - scale.inner / far)
        widths.append(2 * scale.outer * (high - low) / far)
        if not scale.polar:  # A cut along the square's side can be longer than that at its corner.
            widths.append(2 * scale.outer * (min(high, 1) - low))
    return max(lengths), max(widths)
