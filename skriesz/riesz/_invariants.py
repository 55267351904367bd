"""Channels that no rotation changes, at each sample point of an image or a volume.

The orders N and N − 1 together span the harmonics h_l of every degree l up to N. Each band has,
with magnitudes taken to the power ½ so that strong edges do not dominate:

- ``norm<l>``: the magnitude of h_l;
- ``signed``: h_0 with its sign, which tells bright spots from dark ones;
- ``aligned<l>``: the part of h_l along the band's gradient h_1;
- ``across<l>``: the part of h_l along the h_l of the band an octave coarser.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from skriesz._utils.cache import memoize
from skriesz._utils.compile import inlined, kernel
from skriesz._utils.lanes import WIDTH, deposit, fetch, full, load, scratch, sqrt, store
from skriesz.riesz._filters import multi_indices, normalisers
from skriesz.riesz._harmonics import harmonic_basis, templates
from skriesz.riesz._sampling import SampledBatch

# Higher degrees added nothing in cross-validation.
_HIGHEST_ALIGNED, _HIGHEST_ACROSS = 3, 2


@dataclass(frozen=True)
class Invariants:
    """The channels of `n_scales` scales and of the bands between them, from the finest."""

    order: int
    n_scales: int
    bands_per_octave: int

    @property
    def n_bands(self) -> int:
        return (self.n_scales - 1) * self.bands_per_octave + 1

    def level(self, band: int) -> float:
        return 1 + band / self.bands_per_octave

    def kinds(self, band: int) -> list[tuple[str, int]]:
        """A band's channels, as pairs of kind and degree."""
        has_coarser = band + self.bands_per_octave < self.n_bands
        return [
            *(("norm", degree) for degree in range(self.order + 1)),
            ("signed", 0),
            *(("aligned", degree) for degree in range(2, min(self.order, _HIGHEST_ALIGNED) + 1)),
            *(("across", d) for d in range(1, min(self.order, _HIGHEST_ACROSS) + 1) if has_coarser),
        ]

    def names(self) -> list[str]:
        return [
            f"scale{self.level(band):g}_{kind}{degree}"
            for band in range(self.n_bands)
            for kind, degree in self.kinds(band)
        ]

    def compute(self, sampled: SampledBatch) -> np.ndarray:
        """Shape (n_images, n_channels, n_points)."""
        n_images, n_points = len(sampled.spectra), sampled.pooling.size
        starts, _ = channel_layout(self)
        tables = _tables(self.order, len(sampled.grid))
        channels = np.empty((n_images, starts[-1], n_points), np.float32)
        n_kept = tables[-1][min(self.order, _HIGHEST_ACROSS) + 1]
        directions = np.zeros((self.bands_per_octave, n_images, n_kept, n_points), np.float32)
        for band in reversed(range(self.n_bands)):
            _band_channels(
                sampled.responses(self.order, self.level(band)),
                sampled.responses(self.order - 1, self.level(band)),
                *tables,
                directions[band % self.bands_per_octave],
                starts[band],
                starts[band + 1],
                channels,
            )
        return channels


@memoize
def channel_layout(invariants: Invariants) -> tuple[np.ndarray, np.ndarray]:
    """Where each band's channels start, and for each channel the norm of its own harmonic."""
    starts, norms = [0], []
    for band in range(invariants.n_bands):
        norms += [starts[-1] + degree for _, degree in invariants.kinds(band)]
        starts.append(len(norms))
    return np.array(starts), np.array(norms)


@memoize
def _tables(order: int, n_axes: int) -> tuple[np.ndarray, ...]:
    """What the kernel needs, over the components of `order` followed by those of `order` − 1.

    Returns the map to harmonics in order of degree; the map from monomials of a unit vector to
    the unit harmonics of that direction; the monomials' exponents; and each degree's first row.
    """
    orders = order, order - 1
    bases, degrees = zip(*(harmonic_basis(n, n_axes) for n in orders), strict=True)
    by_degree = np.argsort(np.concatenate(degrees), kind="stable")
    basis = block_diag(*bases)[by_degree]
    basis[np.abs(basis) < 1e-12] = 0
    degree = np.concatenate(degrees)[by_degree]
    along_axis = basis @ np.concatenate([templates(n, np.eye(n_axes, 1))[:, 0] for n in orders])
    lengths = np.sqrt(np.bincount(degree, along_axis**2))[degree]
    zonal = basis * np.concatenate([normalisers(n, n_axes) for n in orders]) / lengths[:, None]
    exponents = np.concatenate([multi_indices(n, n_axes) for n in orders])
    first_rows = np.searchsorted(degree, np.arange(order + 2))
    return basis.astype(np.float32), zonal.astype(np.float32), exponents, first_rows


@inlined
def _combine(weights: np.ndarray, row: int, values: np.ndarray) -> Any:
    total = full(0)
    for column in range(weights.shape[1]):
        if weights[row, column] != 0:
            total += weights[row, column] * load(values, column)
    return total


@kernel
def _band_channels(
    upper: np.ndarray,
    lower: np.ndarray,
    basis: np.ndarray,
    zonal: np.ndarray,
    exponents: np.ndarray,
    first_rows: np.ndarray,
    directions: np.ndarray,
    start: int,
    stop: int,
    channels: np.ndarray,
) -> None:
    """Write one band's channels. `directions` holds the coarser band's, then its own."""
    n_rows, n_axes, order = len(basis), exponents.shape[1], len(first_rows) - 2
    block, units, monomials = scratch(n_rows), scratch(n_rows), scratch(n_rows)
    coarser, powers = scratch(directions.shape[1]), scratch(n_axes * (order + 1))
    out, lower_block = scratch(2 * order + 4), block[upper.shape[1] :]
    for image in range(len(upper)):
        own_upper, own_lower = upper[image], lower[image]
        own_directions, own_channels = directions[image], channels[image, start:stop]
        for point in range(0, upper.shape[2], WIDTH):
            fetch(block, own_upper, point)
            fetch(lower_block, own_lower, point)
            fetch(coarser, own_directions, point)
            for degree in range(order + 1):
                squares = full(1e-36)
                for row in range(first_rows[degree], first_rows[degree + 1]):
                    harmonic = _combine(basis, row, block)
                    store(units, row, harmonic)
                    squares += harmonic * harmonic
                norm = sqrt(squares)
                store(out, degree, sqrt(norm))
                reciprocal = 1 / norm
                for row in range(first_rows[degree], first_rows[degree + 1]):
                    store(units, row, load(units, row) * reciprocal)
            store(out, order + 1, load(out, 0) * load(units, 0))
            channel = order + 2

            for axis in range(n_axes):
                power = full(1)
                for exponent in range(order + 1):
                    store(powers, axis * (order + 1) + exponent, power)
                    power *= load(units, 1 + axis)
            for row in range(n_rows):
                monomial = load(powers, exponents[row, 0])
                for axis in range(1, n_axes):
                    monomial *= load(powers, axis * (order + 1) + exponents[row, axis])
                store(monomials, row, monomial)
            for degree in range(2, min(order, _HIGHEST_ALIGNED) + 1):
                cosine = full(0)
                for row in range(first_rows[degree], first_rows[degree + 1]):
                    cosine += load(units, row) * _combine(zonal, row, monomials)
                store(out, channel, cosine * load(out, degree))
                channel += 1

            for degree in range(1, min(order, _HIGHEST_ACROSS) + 1):
                cosine = full(0)
                for row in range(first_rows[degree], first_rows[degree + 1]):
                    cosine += load(units, row) * load(coarser, row)
                store(out, channel, cosine * load(out, degree))
                channel += 1
            deposit(units, own_directions, point)
            deposit(out, own_channels, point)
