"""Turning 2-D signatures, pixel by pixel, to their largest response.

As circular harmonics, a signature's response at the angle θ is Σ a_m·cos mθ + b_m·sin mθ. A
grid finds the highest peak and Newton steps climb it. Angles are kept as cosine and sine.
"""

from typing import Any

import numpy as np

from skriesz._utils.cache import memoize
from skriesz._utils.compile import inlined, kernel
from skriesz._utils.lanes import (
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
from skriesz.riesz._filters import MAX_ORDER
from skriesz.riesz._harmonics import circular_basis, circular_degrees

# Grid points in a period of the top harmonic. A coarse grid can only confuse peaks of nearly
# equal height, which energies do not notice.
_POINTS_FOR_ENERGIES = 8
_POINTS_FOR_ANGLES = 32
_NEWTON_STEPS = 2


def dominant_angle(weights: Any, coefficients: Any) -> np.ndarray:
    """Return at each pixel the angle θ that maximises the signed response wᵀ·A^θ·R.

    Parameters
    ----------
    weights : array of shape (order + 1,)
        The signature w at one scale.
    coefficients : array of shape (order + 1, ...)
        The responses R at one scale, as from `riesz_transform`.

    Returns
    -------
    array of shape coefficients.shape[1:]
        Radians, counter-clockwise as an image is displayed: in [0, π) for even orders and
        in [0, 2π) for odd ones. Where all angles respond alike, 0.

    Examples
    --------
    >>> print(dominant_angle([0, 1], [1.0, 1.0]).round(3))
    0.785
    """
    weights, coefficients = np.asarray(weights), np.asarray(coefficients)
    if weights.ndim != 1 or coefficients.shape[:1] != weights.shape:
        raise ValueError(
            "weights must have shape (order + 1,) and coefficients (order + 1, ...), got "
            f"{weights.shape} and {coefficients.shape}. Pass one scale of each."
        )
    order = len(weights) - 1
    if not 0 <= order <= MAX_ORDER[2]:
        raise ValueError(f"The order must be from 0 to {MAX_ORDER[2]}, got {order}.")
    maps = _in_single_precision(coefficients.reshape(order + 1, -1), "coefficients")
    signature = _as_harmonics(_in_single_precision(weights, "weights")[None])
    cosine, sine = _angles(maps, signature, *_tables(order, _POINTS_FOR_ANGLES))
    period = 2 * np.pi if order % 2 else np.pi
    angles = np.arctan2(sine, cosine).astype(float)
    angles += period * (angles < 0)
    angles[(angles < 0) | (angles >= period)] = 0  # Rounding can step over the seam.
    return angles.reshape(coefficients.shape[1:])


def _in_single_precision(values: np.ndarray, name: str) -> np.ndarray:
    """Scale to a peak of 1, which changes no angle."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be real, got dtype {values.dtype}.")
    peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    if not np.isfinite(peak):
        raise ValueError(f"{name} contain NaN or infinity; fill those values.")
    return np.ascontiguousarray(values / (peak or 1), np.float32)


def steered_energies(responses: np.ndarray, pooling: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mean absolute responses once each signature is steered at the finest scale.

    Parameters
    ----------
    responses : float32 array of shape (n_images, n_scales, order + 1, n_pixels)
    pooling : float32 array of shape (n_pixels,)
        Each pixel's share of the mean.
    weights : array of shape (n_signatures, order + 1)

    Returns
    -------
    array of shape (n_images, n_signatures, n_scales, order + 1)
    """
    n_images, n_scales, n_components, _ = responses.shape
    assert weights.shape[1] == n_components  # The kernel checks no index.
    energies = np.zeros((n_images, len(weights), n_scales, n_components))
    tables = _tables(n_components - 1, _POINTS_FOR_ENERGIES)
    _steer_and_pool(responses, pooling[None], _as_harmonics(weights), *tables, energies)
    return energies


def _as_harmonics(weights: np.ndarray) -> np.ndarray:
    basis = circular_basis(weights.shape[1] - 1)
    return np.einsum("mpn,sn->smp", basis, weights).astype(np.float32, order="C")


@memoize
def _tables(order: int, points_per_period: int) -> tuple[np.ndarray, np.ndarray]:
    """The basis, and a grid over [0, π/2] of (cos, sin) of each mθ and lastly of θ."""
    angles = np.linspace(0, np.pi / 2, max(order, 1) * points_per_period // 4 + 1)
    phases = np.outer(angles, [*circular_degrees(order), 1])
    grid = np.stack([np.cos(phases), np.sin(phases)], axis=-1)
    return circular_basis(order).astype(np.float32), grid.astype(np.float32)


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
def _angles(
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
def _steer_and_pool(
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
            fetch(share, pooling, start)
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
