"""Riesz wavelets in the frequency domain, for any number of axes.

Component l of order N is (−i)^N·√(N!/∏l_d!)·∏ω_d^l_d · profile(|ω|)/|ω|^N. Only the last factor
couples the axes, and all components share it, so it alone is tabulated.
"""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from skriesz._spectra.contrast import detail_profile
from skriesz._utils.checks import check_integer
from skriesz._utils.fourier import frequencies

MAX_ORDER = {2: 20, 3: 10}


def check_order(order: int, spatial_dims: int = 2, lowest: int = 0) -> None:
    check_integer("order", order, lowest, MAX_ORDER[spatial_dims])


@functools.cache
def multi_indices(order: int, n_axes: int) -> np.ndarray:
    """Each component's derivative order along each axis, in lexicographic order."""
    every = itertools.product(range(order + 1), repeat=n_axes)
    return np.array([index for index in every if sum(index) == order])


@functools.cache
def normalisers(order: int, n_axes: int) -> np.ndarray:
    """√(N!/∏l_d!), with which the components' squared moduli sum to 1."""
    products = [math.prod(map(math.factorial, index)) for index in multi_indices(order, n_axes)]
    return np.sqrt(math.factorial(order) / np.array(products, float))


def component_names(order: int, n_axes: int) -> list[str]:
    return ["riesz_" + "_".join(map(str, index)) for index in multi_indices(order, n_axes)]


@dataclass(frozen=True)
class Simoncelli:
    """The wavelet that peaks at π/2^level and ends an octave to each side."""

    level: float
    support = 2.0

    @property
    def unit(self) -> float:
        return math.pi / 2**self.level

    def __call__(self, log_radius: np.ndarray) -> np.ndarray:
        # As a sine of the distance from the band's ends, it is exactly 0 outside.
        inset = np.maximum(math.log(2) - np.abs(log_radius), 0)
        return np.sin(inset * (math.pi / 2 / math.log(2)), out=inset)


@dataclass(frozen=True)
class LaplacianOfGaussian:
    """The Laplacian of a Gaussian of deviation `sigma`."""

    sigma: float
    support = 9.0

    @property
    def unit(self) -> float:
        return 1 / self.sigma

    def __call__(self, log_radius: np.ndarray) -> np.ndarray:
        square = np.exp(2 * log_radius)
        return -square * np.exp(-square / 2) / self.sigma**2


@dataclass(frozen=True)
class Detail:
    """The filter that measures contrast."""

    support = 0.5
    unit = 2 * math.pi

    def __call__(self, log_radius: np.ndarray) -> np.ndarray:
        return detail_profile(np.exp(log_radius))


Profile = Simoncelli | LaplacianOfGaussian | Detail


@dataclass(frozen=True)
class Band:
    """One scale's components on the box of frequencies where they are not zero.

    Images count as volumes of one slice, so that one kernel serves both.

    Attributes
    ----------
    axes : three arrays
        Frequencies at the indices -k to k, in the profile's unit.
    radials : array
        For each order N, profile(|ω|)/|ω|^N on `axes`. Along an axis where it is even, only the
        indices 0 to k are kept; the last axis is always so.
    exponents : array of shape (n_components, 3)
        Order by order.
    factors : array of shape (n_components,)
        The constant factors, less one -i if the order is odd.
    """

    axes: tuple[np.ndarray, ...]
    radials: np.ndarray
    exponents: np.ndarray
    factors: np.ndarray

    def subset(self, components: slice) -> Band:
        """Some of the components, if there is only one order."""
        return Band(self.axes, self.radials, self.exponents[components], self.factors[components])


def band(
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    profile: Profile,
    orders: tuple[int, ...],
    dtype: type = np.float32,
    ibsi_side: int = 0,
) -> Band:
    """Tabulate a scale for a grid; `ibsi_side` is as in `frequencies`."""
    axes: list[np.ndarray] = [np.zeros(1, dtype)] * (3 - len(shape)) + [
        (frequencies(n, size, profile.support * profile.unit, ibsi_side) / profile.unit).astype(
            dtype
        )
        for n, size in zip(shape, spacing, strict=True)
    ]
    # The profile is even along each axis, unless the grid is the IBSI's.
    is_halved = (not ibsi_side, not ibsi_side, True)
    squares = [
        axis[len(axis) // 2 * half :] ** 2 for axis, half in zip(axes, is_halved, strict=True)
    ]
    squares[0] += 1e-30  # Gives the origin a logarithm, at which every profile is 0.
    radials: np.ndarray = np.empty((len(orders), *map(len, squares)), dtype)
    np.add(squares[0][:, None, None] + squares[1][:, None], squares[2], out=radials[0])
    powers, exponents, factors = _components(orders, len(shape), dtype)
    # In slabs, so that a large volume's temporaries stay small.
    values = radials.reshape(len(orders), -1)
    for first in range(0, values.shape[1], 2**15):
        slab = values[:, first : first + 2**15]
        log_radius = np.log(slab[0]) * 0.5
        np.multiply(profile(log_radius), np.exp(np.minimum(powers * log_radius, 60)), out=slab)
    return Band(tuple(axes), radials, exponents, factors)


@functools.cache
def _components(orders: tuple[int, ...], n_axes: int, dtype: type) -> tuple[np.ndarray, ...]:
    """Each order's power of the radius, as a column; and a `Band`'s exponents and factors."""
    indices = np.concatenate([multi_indices(order, n_axes) for order in orders])
    factors = np.concatenate(
        [normalisers(order, n_axes) * (-1) ** (order // 2) for order in orders]
    )
    exponents = np.pad(indices, [(0, 0), (3 - n_axes, 0)]).astype(np.intp)
    return -np.array(orders, dtype)[:, None], exponents, factors.astype(dtype)
