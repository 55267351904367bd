"""Channels that no rotation changes, at each sample point of an image or a volume.

The orders N and N − 1 together span the harmonics h_l of every degree l up to N. Each band has,
with magnitudes taken to the power ½ so that strong edges do not dominate:

- ``norm<l>``: the magnitude of h_l;
- ``signed``: h_0 with its sign, which tells bright spots from dark ones;
- ``aligned<l>``: the part of h_l along the band's gradient h_1;
- ``across<l>``: the part of h_l along the h_l of the band an octave coarser.
"""

import functools
from typing import NamedTuple

import numpy as np

from skriesz._kernels.invariants import band_channels
from skriesz._utils import buffers
from skriesz.riesz._filters import multi_indices, normalisers
from skriesz.riesz._harmonics import harmonic_basis, joint_harmonic_basis, templates
from skriesz.riesz._sampling import Sampler


class Degrees(NamedTuple):
    """The settings of the channels. Higher degrees added nothing in cross-validation."""

    highest_aligned: int = 3
    highest_across: int = 2


class Invariants(NamedTuple):
    """The channels of `n_scales` scales and of the bands between them, from the finest."""

    order: int
    n_scales: int
    bands_per_octave: int
    degrees: Degrees

    @property
    def n_bands(self) -> int:
        return (self.n_scales - 1) * self.bands_per_octave + 1

    def level(self, band: int) -> float:
        return 1 + band / self.bands_per_octave

    def kinds(self, band: int) -> list[tuple[str, int]]:
        """A band's channels, as pairs of kind and degree."""
        aligned, across = (min(self.order, highest) for highest in self.degrees)
        has_coarser = band + self.bands_per_octave < self.n_bands
        return [
            *(("norm", degree) for degree in range(self.order + 1)),
            ("signed", 0),
            *(("aligned", degree) for degree in range(2, aligned + 1)),
            *(("across", d) for d in range(1, across + 1) if has_coarser),
        ]

    def wavelengths(self) -> np.ndarray:
        """For each channel, that of its band, or of the coarser of its two."""
        return np.array(
            [
                2 ** (self.level(band) + (2 if kind == "across" else 1))
                for band in range(self.n_bands)
                for kind, _ in self.kinds(band)
            ]
        )

    def channel_names(self) -> list[str]:
        return [
            f"scale{self.level(band):g}_{kind}{degree}"
            for band in range(self.n_bands)
            for kind, degree in self.kinds(band)
        ]

    def compute(self, sampler: Sampler) -> np.ndarray:
        """Shape (n_planes, n_channels, n_points)."""
        n_planes, n_points = len(sampler.spectra), sampler.n_points
        starts = channel_layout(self)[0].tolist()
        tables = _tables(self.order, len(sampler.grid))
        channels = np.empty((n_planes, starts[-1], n_points), np.float32)
        n_kept = tables[-1][min(self.order, self.degrees.highest_across) + 1]
        directions = buffers.zeros((self.bands_per_octave, n_planes, n_kept, n_points), np.float32)
        for band in reversed(range(self.n_bands)):
            band_channels(
                sampler.responses((self.order, self.order - 1), self.level(band)),
                *tables,
                *self.degrees,
                directions[band % self.bands_per_octave],
                starts[band],
                starts[band + 1],
                channels,
            )
        return channels

    def recover_isotropic(self, channels: np.ndarray, n_axes: int, out: np.ndarray) -> None:
        """Each scale's response of order 0, along the first axis of `out`, with no filtering."""
        starts = channel_layout(self)[0][: -1 : self.bands_per_octave]
        for response, start in zip(out, starts, strict=True):
            np.multiply(channels[:, start], channels[:, start + self.order + 1], out=response)
            response /= _isotropic_gain(self.order // 2 * 2, n_axes)


@functools.lru_cache(256)
def _isotropic_gain(order: int, n_axes: int) -> np.ndarray:
    """The h_0 of an even order, for a response of 1 at order 0."""
    basis, degrees = harmonic_basis(order, n_axes)
    gain = basis[degrees == 0] @ templates(order, np.eye(n_axes, 1))[:, 0]
    return (gain * (-1) ** (order // 2)).astype(np.float32)


@functools.lru_cache(256)
def channel_layout(invariants: Invariants) -> tuple[np.ndarray, np.ndarray]:
    """Where each band's channels start, and for each channel the norm of its own harmonic."""
    starts, norms = [0], []
    for band in range(invariants.n_bands):
        norms += [starts[-1] + degree for _, degree in invariants.kinds(band)]
        starts.append(len(norms))
    return np.array(starts), np.array(norms)


@functools.lru_cache(256)
def _tables(order: int, n_axes: int) -> tuple[np.ndarray, ...]:
    """What the kernel needs, over the components of `order` followed by those of `order` − 1.

    Returns the map to harmonics in order of degree; the map from monomials of a unit vector to
    the unit harmonics of that direction; the monomials' exponents; and each degree's first row.
    """
    orders = order, order - 1
    basis, degree = joint_harmonic_basis(orders, n_axes)
    along_axis = basis @ np.concatenate([templates(n, np.eye(n_axes, 1))[:, 0] for n in orders])
    lengths = np.sqrt(np.bincount(degree, along_axis**2))[degree]
    zonal = basis * np.concatenate([normalisers(n, n_axes) for n in orders]) / lengths[:, None]
    exponents = np.concatenate([multi_indices(n, n_axes) for n in orders])
    first_rows = np.searchsorted(degree, np.arange(order + 2))
    return basis.astype(np.float32), zonal.astype(np.float32), exponents, first_rows
