"""Turning 2-D signatures, pixel by pixel, to their largest response.

A grid of angles finds the highest peak, and Newton steps climb it. Angles are kept as cosine
and sine.
"""

from typing import Any

import numpy as np

from skriesz._kernels.compile import inlined, kernel
from skriesz._kernels.lanes import (
    WIDTH,
    absolute,
    copysign,
    deposit,
    fetch,
    full,
    load,
    maximum,
    scratch,
    store,
    where_greater,
)

_NEWTON_STEPS = 2


@inlined
def _to_harmonics(block: np.ndarray, basis: np.ndarray, harmonics: np.ndarray, first: int) -> None:
    """Write the block's cosine and sine parts to alternate rows, from the row `first`."""
    order = basis.shape[2] - 1
    for k in range(len(basis)):
        for part in range(2):
            total = full(0)
            for n in range((order + part) % 2, order + 1, 2):
                total += basis[k, part, n] * load(block, n)
            store(harmonics, first + 2 * k + part, total)


@inlined
def _turn(cosine: Any, sine: Any, by_cosine: Any, by_sine: Any) -> tuple[Any, Any]:
    return cosine * by_cosine - sine * by_sine, sine * by_cosine + cosine * by_sine


@inlined
def _multiples(cosine: Any, sine: Any, is_odd: int, n_degrees: int, phases: np.ndarray) -> None:
    """Write cos mθ and sin mθ for each degree m."""
    double_cosine, double_sine = _turn(cosine, sine, cosine, sine)
    c, s = (cosine, sine) if is_odd else (full(1), full(0))
    for k in range(n_degrees):
        store(phases, 2 * k, c)
        store(phases, 2 * k + 1, s)
        c, s = _turn(c, s, double_cosine, double_sine)


@kernel
def _best_angle(
    harmonics: np.ndarray,
    signature: np.ndarray,
    grid: np.ndarray,
    is_odd: int,
    terms: np.ndarray,
    phases: np.ndarray,
) -> tuple[Any, Any]:
    """The best θ for one block. `phases` is left with its multiples; `terms` is working space."""
    n_degrees, first = len(signature), 1 - is_odd  # The term of m = 0 does not depend on θ.
    for k in range(first, n_degrees):
        c, s = load(harmonics, 2 * k), load(harmonics, 2 * k + 1)
        a, b = _turn(c, s, signature[k, 0], -signature[k, 1])
        store(terms, 2 * k, a)
        store(terms, 2 * k + 1, b)

    # The response at ±θ is even ± odd, and at θ + π it repeats or changes sign.
    best, cosine, sine = full(-np.inf), full(1), full(0)
    for point in range(len(grid)):
        even, odd = full(0), full(0)
        for k in range(first, n_degrees):
            even += grid[point, k, 0] * load(terms, 2 * k)
            odd += grid[point, k, 1] * load(terms, 2 * k + 1)
        c = full(grid[point, n_degrees, 0])
        if is_odd:
            c, even = copysign(c, even), absolute(even)
        response = even + absolute(odd)
        cosine = where_greater(response, best, c, cosine)
        sine = where_greater(response, best, copysign(grid[point, n_degrees, 1], odd), sine)
        best = maximum(response, best)

    steps_per_radian = 2 * (len(grid) - 1) / np.pi
    for _ in range(_NEWTON_STEPS):
        _multiples(cosine, sine, is_odd, n_degrees, phases)
        slope, bend = full(0), full(1e-30)
        for k in range(first, n_degrees):
            a, b = load(terms, 2 * k), load(terms, 2 * k + 1)
            value, change = _turn(a, b, load(phases, 2 * k), 0 - load(phases, 2 * k + 1))
            m = 2 * k + is_odd
            slope += m * change
            bend += m * m * value
        # Half the step, which stays within a grid cell; as a tangent, it gives an exact turn.
        half = 0.5 * slope / maximum(maximum(bend, absolute(slope) * steps_per_radian), 1e-30)
        scale = 2 / (1 + half * half)
        cosine, sine = _turn(cosine, sine, scale - 1, scale * half)
    _multiples(cosine, sine, is_odd, n_degrees, phases)
    return cosine, sine


@kernel
def best_angles(
    maps: np.ndarray, signature: np.ndarray, basis: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    """The cosine and sine of each pixel's best angle."""
    n_rows, n_pixels = 2 * len(basis), maps.shape[1]
    block, harmonics = scratch(n_rows), scratch(n_rows)
    terms, phases = scratch(n_rows), scratch(n_rows)
    result = np.empty((2, n_pixels), np.float32)
    for start in range(0, n_pixels, WIDTH):
        fetch(block, maps, start)
        _to_harmonics(block, basis, harmonics, 0)
        cosine, sine = _best_angle(harmonics, signature[0], grid, 1 - len(maps) % 2, terms, phases)
        store(block, 0, cosine)
        store(block, 1, sine)
        deposit(block, result, start)
    return result


@kernel
def steer_and_pool(
    responses: np.ndarray,
    pooling: np.ndarray,
    signatures: np.ndarray,
    basis: np.ndarray,
    grid: np.ndarray,
    energies: np.ndarray,
) -> None:
    n_images, n_scales, n_components, n_pixels = responses.shape
    order, n_degrees, n_rows = n_components - 1, len(basis), 2 * len(basis)
    block, harmonics, share = scratch(n_rows), scratch(n_scales * n_rows), scratch(1)
    terms, phases, steered = scratch(n_rows), scratch(n_rows), scratch(n_rows)
    totals = scratch(len(signatures) * n_scales * n_components)
    for image in range(n_images):
        for start in range(0, n_pixels, WIDTH):
            fetch(share, pooling[image % len(pooling) :][:1], start)
            if not share.any():
                continue
            for scale in range(n_scales):
                fetch(block, responses[image, scale], start)
                _to_harmonics(block, basis, harmonics, scale * n_rows)
            row = 0
            for signature in signatures:
                _best_angle(harmonics, signature, grid, order % 2, terms, phases)
                for scale in range(n_scales):
                    for k in range(n_degrees):
                        at = scale * n_rows + 2 * k
                        c, s = load(harmonics, at), load(harmonics, at + 1)
                        c, s = _turn(c, s, load(phases, 2 * k), 0 - load(phases, 2 * k + 1))
                        store(steered, 2 * k, c)
                        store(steered, 2 * k + 1, s)
                    for n in range(n_components):
                        part, component = (order - n) % 2, full(0)
                        for k in range(n_degrees):
                            component += basis[k, part, n] * load(steered, 2 * k + part)
                        store(totals, row, load(totals, row) + absolute(component) * load(share, 0))
                        row += 1
        sums = energies[image].reshape(-1)
        for row in range(len(totals)):
            for lane in range(WIDTH):
                sums[row] += totals[row, lane]
                totals[row, lane] = 0
