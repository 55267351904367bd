"""Thin lines, such as cracks, which are too faint at each point and show only along a length."""

import numpy as np
from scipy import fft

from skriesz._utils.cache import memoize
from skriesz._utils.cells import block_maxima
from skriesz._utils.fourier import fast_length
from skriesz._utils.lattices import Lattice
from skriesz.anomaly._settings import Looking


def line_strengths(detail: Lattice, looking: Looking) -> Lattice:
    """The strongest mean of one channel along a line through each point, in two dimensions.

    Each direction is measured against its own usual strength around the point, so that the
    threads of a weave, or a tool's marks, are no lines.
    """
    assert detail.weights is not None
    n_directions, length = looking.n_directions, looking.line_length
    (height, width), cell = detail.grid, tuple(detail.cell.tolist())
    reach = looking.line_reach * length
    padded = tuple(
        fast_length(n + round(reach / size)) for n, size in zip(detail.grid, cell, strict=True)
    )
    spectrum = fft.rfft2((detail.values * detail.weights)[..., 0], padded)
    means = fft.irfft2(spectrum * _line_filters(padded, cell, n_directions, length), padded)
    # Half as many points are enough to place a line.
    squares = block_maxima(np.square(means[:, :height, :width]), (1, 2, 2))
    weights = block_maxima(detail.weights, (2, 2, 1))
    steps = tuple(2 * step for step in detail.steps)
    lines = Lattice(np.moveaxis(squares, 0, -1).copy(), steps, detail.spacing, weights)
    usual = lines.pooled(looking.light_pooling).over(lines.box, steps)
    ratios = lines.values / (usual + np.float32(looking.least_line**2))
    return lines.holding(np.sqrt(block_maxima(ratios, (1, 1, n_directions))))


@memoize
def _line_filters(
    shape: tuple[int, ...], cell: tuple[float, ...], n_directions: int, length: float
) -> np.ndarray:
    """The half spectra of Gaussians that extend along one direction each."""
    rows, columns = np.ix_(fft.fftfreq(shape[0], cell[0]), fft.rfftfreq(shape[1], cell[1]))
    angles = np.pi * np.arange(n_directions)[:, None, None] / n_directions
    along = rows * np.cos(angles) + columns * np.sin(angles)
    return np.exp(-2 * (np.pi * length * along) ** 2).astype(np.float32)
