"""Filtering a spectrum by Riesz wavelets while folding it onto a coarser grid."""

import numpy as np

from skriesz._kernels.compile import inlined, kernel


@inlined
def _power(base: float, exponent: int) -> float:
    result = 1.0
    for _ in range(exponent):
        result *= base
    return result


@kernel
def filter_and_fold(
    spectra: np.ndarray,
    axis0: np.ndarray,
    axis1: np.ndarray,
    axis2: np.ndarray,
    radials: np.ndarray,
    exponents: np.ndarray,
    factors: np.ndarray,
    width: int,
    folded: np.ndarray,
) -> None:
    """Add each frequency's filtered value to its alias. Complex numbers are pairs of reals.

    The components come order by order, and `radials` has a table for each order.
    """
    first = 0
    for radial in radials:
        stop, order = first + 1, _order(exponents, first)
        while stop < len(exponents) and _order(exponents, stop) == order:
            stop += 1
        own = exponents[first:stop], factors[first:stop]
        _fold_order(spectra, axis0, axis1, axis2, radial, *own, width, folded, np.uintp(first))
        first = stop


@inlined
def _order(exponents: np.ndarray, component: int) -> int:
    return exponents[component, 0] + exponents[component, 1] + exponents[component, 2]


@kernel
def _fold_order(
    spectra: np.ndarray,
    axis0: np.ndarray,
    axis1: np.ndarray,
    axis2: np.ndarray,
    radial: np.ndarray,
    exponents: np.ndarray,
    factors: np.ndarray,
    width: int,
    folded: np.ndarray,
    offset: np.uintp,
) -> None:
    last0, last1, last2 = len(axis0) // 2, len(axis1) // 2, len(axis2) // 2
    size0, size1 = spectra.shape[1:3]
    grid0, grid1 = folded.shape[2:4]
    n_components, half = len(factors), width // 2
    is_odd = _order(exponents, 0) % 2 == 1
    row = np.zeros(2 * half + 2, radial.dtype)
    powers2 = np.zeros((n_components, 2 * half + 2), radial.dtype)
    powers1 = np.empty((len(axis1), n_components), radial.dtype)
    powers0 = np.empty(n_components, radial.dtype)
    sources1, targets1 = np.empty((len(axis1), 2), np.uintp), np.empty(len(axis1), np.uintp)
    for i1 in range(len(axis1)):
        sources1[i1, 0], sources1[i1, 1] = (i1 - last1) % size1, (last1 - i1) % size1
        targets1[i1] = (i1 - last1) % grid1
        for c in range(n_components):
            powers1[i1, c] = factors[c] * _power(axis1[i1], exponents[c, 1])

    # Each run of columns k = origin + q lands on the columns q of the half spectrum.
    for origin in range(-((last2 + half) // width) * width, last2 + 1, width):
        first, stop = max(0, -last2 - origin), min(half, last2 - origin) + 1
        start, count = np.uintp(2 * first), np.uintp(2 * (stop - first))
        for c in range(n_components):
            for q in range(stop - first):
                power = _power(axis2[last2 + origin + first + q], exponents[c, 2])
                powers2[c, 2 * q] = powers2[c, 2 * q + 1] = power
        # Negative columns are not stored: they are conjugates of the opposite frequencies.
        sign = -1 if origin < 0 else 1
        nearest, one = np.uintp(sign * (origin + first)), np.uintp(1)
        for image in range(len(spectra)):
            for i0 in range(len(axis0)):
                for c in range(n_components):
                    powers0[c] = _power(axis0[i0], exponents[c, 0])
                source0 = np.uintp(sign * (i0 - last0) % size0)
                target0 = np.uintp((i0 - last0) % grid0)
                r0 = np.uintp(i0 if len(radial) == len(axis0) else abs(i0 - last0))
                for i1 in range(len(axis1)):
                    source1, target1 = sources1[i1, int(origin < 0)], targets1[i1]
                    r1 = np.uintp(i1 if radial.shape[1] == len(axis1) else abs(i1 - last1))
                    for q in range(np.uintp(stop - first)):
                        k = nearest - q if origin < 0 else nearest + q
                        gain = radial[r0, r1, k]
                        re = gain * spectra[image, source0, source1, k + k]
                        im = gain * spectra[image, source0, source1, k + k + one]
                        im = -im if origin < 0 else im
                        row[q + q] = im if is_odd else re
                        row[q + q + one] = -re if is_odd else im
                    for c in range(np.uintp(n_components)):
                        factor = powers0[c] * powers1[i1, c]
                        for p in range(count):
                            folded[image, offset + c, target0, target1, start + p] += (
                                factor * powers2[c, p] * row[p]
                            )
