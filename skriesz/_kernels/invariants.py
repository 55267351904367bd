"""One band's rotation-invariant channels, as `riesz/_invariants.py` defines them."""

from typing import Any

import numpy as np

from skriesz._kernels.compile import inlined, kernel
from skriesz._kernels.lanes import WIDTH, deposit, fetch, full, load, scratch, sqrt, store


@inlined
def _combine(weights: np.ndarray, row: int, values: np.ndarray) -> Any:
    total = full(0)
    for column in range(weights.shape[1]):
        if weights[row, column] != 0:
            total += weights[row, column] * load(values, column)
    return total


@kernel
def band_channels(
    responses: np.ndarray,
    basis: np.ndarray,
    zonal: np.ndarray,
    exponents: np.ndarray,
    first_rows: np.ndarray,
    highest_aligned: int,
    highest_across: int,
    directions: np.ndarray,
    start: int,
    stop: int,
    channels: np.ndarray,
) -> None:
    """Write one band's channels. `directions` holds the coarser band's, then its own."""
    n_rows, n_axes, order = len(basis), exponents.shape[1], len(first_rows) - 2
    block, units, monomials = scratch(n_rows), scratch(n_rows), scratch(n_rows)
    coarser, powers = scratch(directions.shape[1]), scratch(n_axes * (order + 1))
    out = scratch(2 * order + 4)
    for image in range(len(responses)):
        own_responses = responses[image]
        own_directions, own_channels = directions[image], channels[image, start:stop]
        for point in range(0, responses.shape[2], WIDTH):
            fetch(block, own_responses, point)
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
            for degree in range(2, min(order, highest_aligned) + 1):
                cosine = full(0)
                for row in range(first_rows[degree], first_rows[degree + 1]):
                    cosine += load(units, row) * _combine(zonal, row, monomials)
                store(out, channel, cosine * load(out, degree))
                channel += 1

            for degree in range(1, min(order, highest_across) + 1):
                cosine = full(0)
                for row in range(first_rows[degree], first_rows[degree + 1]):
                    cosine += load(units, row) * load(coarser, row)
                store(out, channel, cosine * load(out, degree))
                channel += 1
            deposit(units, own_directions, point)
            deposit(out, own_channels, point)
