"""Windowed pieces of half spectra, wrapped onto small grids, and the adjoint of that.

An inverse FFT of a wrapped piece samples the filtered image at the centres of the grid's
cells. Windows are computed as they are applied, so that they can be turned by any angle and
a new image size costs nothing.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from skriesz._kernels.wedges import bin_power, move_ring, move_wedges
from skriesz._utils import buffers
from skriesz._utils.fourier import in_place
from skriesz._utils.real_rows import real_rows
from skriesz.curvelet._filters import HIGHEST_FREQUENCY, Scale, cone_slope, cone_start, directions


@dataclass(frozen=True)
class Spectra:
    """Forward-normalised half spectra, of shape (n_images, height, width // 2 + 1)."""

    values: np.ndarray
    shape: tuple[int, ...]
    spacing: tuple[float, ...] = (1.0, 1.0)

    def isotropic_band(
        self, scale: Scale, grid: tuple[int, ...], gain: float = 1.0, limit: float = math.inf
    ) -> np.ndarray:
        """Real coefficients of shape (n_images, *grid), from the frequencies below `limit`."""
        piece = buffers.zeros((len(self.values), grid[0], grid[1] // 2 + 1), self.values.dtype)
        geometry = _geometry(self.shape, self.spacing, scale, grid, limit)
        move_ring(self.values, piece, *geometry, gain, False)
        return real_rows(in_place(fft.ifft, piece, (1,), "forward"), grid[1])

    def add_isotropic_band(self, scale: Scale, band: np.ndarray, gain: float) -> None:
        """Add the adjoint of `isotropic_band`."""
        geometry = _geometry(self.shape, self.spacing, scale, band.shape[1:])
        move_ring(self.values, fft.rfft2(band), *geometry, gain, True)

    def wedges(
        self, scale: Scale, grid: tuple[int, ...], first: np.ndarray, count: int, gain: float = 1.0
    ) -> np.ndarray:
        """Complex coefficients of shape (n_images, count, *grid).

        Each image's wedges start at its number in `first`, which need not be whole. They are
        all of the scale's, or else one cone's.
        """
        pieces = buffers.zeros((len(self.values), count, *grid), self.values.dtype)
        self._move_wedges(scale, pieces, first, gain, adjoint=False)
        return in_place(fft.ifft, pieces, (2, 3), "forward")

    def add_wedges(self, scale: Scale, wedges: np.ndarray, first: np.ndarray, gain: float) -> None:
        """Add the adjoint of `wedges`."""
        self._move_wedges(scale, fft.fft2(wedges), first, gain, adjoint=True)

    def power_by_direction(self, scale: Scale, n_directions: int) -> np.ndarray:
        """A scale's power, of shape (n_images, n_directions), binned over half the circle."""
        power = np.zeros((len(self.values), n_directions))
        geometry = _geometry(self.shape, self.spacing, scale, self.shape, HIGHEST_FREQUENCY)
        bin_power(self.values, power, self._directions(scale), *geometry[:3])
        return power

    def _move_wedges(
        self, scale: Scale, pieces: np.ndarray, first: np.ndarray, gain: float, *, adjoint: bool
    ) -> None:
        geometry = _geometry(self.shape, self.spacing, scale, pieces.shape[2:])
        angles, sector = self._directions(scale), (0.0, math.inf)
        if pieces.shape[1] < scale.n_wedges:  # The other cone's frequencies need no visit.
            is_level = first[0] == cone_start(scale) % scale.n_wedges
            sector = (1 / cone_slope(scale), math.inf) if is_level else (0.0, cone_slope(scale))
        move_wedges(
            self.values, pieces, angles, first, scale.n_wedges, sector, *geometry, gain, adjoint
        )

    def _directions(self, scale: Scale) -> np.ndarray:
        return directions(self.shape, self.spacing, scale.polar, self.values.real.dtype)


@functools.lru_cache(1024)
def _geometry(
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    scale: Scale,
    grid: tuple[int, ...],
    limit: float = math.inf,
) -> tuple:
    """A ring, the frequency steps, the last indices in the ring, and the sample shifts."""
    (height, width), reach = shape, min(2 * scale.outer, limit)
    tall, wide = height * spacing[0], width * spacing[1]
    if reach == math.inf:
        last = height // 2, width // 2
    else:  # The Nyquist frequency has no sign, so it stays on the image's own grid.
        last = (
            min(math.ceil(reach * tall) - 1, (height - 1) // 2),
            min(math.ceil(reach * wide) - 1, (width - 1) // 2),
        )
    shifts = math.pi * (1 / grid[0] - 1 / height), math.pi * (1 / grid[1] - 1 / width)
    return (scale.inner, scale.outer, reach, scale.polar), (1 / tall, 1 / wide), last, shifts
