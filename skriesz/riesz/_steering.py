"""Turning 2-D signatures, pixel by pixel, to their largest response.

As circular harmonics, a signature's response at the angle θ is Σ a_m·cos mθ + b_m·sin mθ.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skriesz._kernels.steering import best_angles, steer_and_pool
from skriesz._utils.cache import memoize
from skriesz.riesz._filters import MAX_ORDER
from skriesz.riesz._harmonics import circular_basis, circular_degrees

# Grid points in a period of the top harmonic.
_POINTS_FOR_ANGLES = 32


class Steering(NamedTuple):
    """The settings of steered energies."""

    # A coarse grid can only confuse peaks of nearly equal height, which energies do not notice.
    angles_per_period: int = 8


def dominant_angle(weights: ArrayLike, coefficients: ArrayLike) -> np.ndarray:
    """Return at each pixel the angle θ that maximises the signed response wᵀ·A^θ·R.

    This is how far a signature must turn to fit. For the direction of fibres or stripes, use
    `local_orientation`.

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
    cosine, sine = best_angles(maps, signature, *_tables(order, _POINTS_FOR_ANGLES))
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


def steered_energies(
    responses: np.ndarray, pooling: np.ndarray, weights: np.ndarray, steering: Steering
) -> np.ndarray:
    """Mean absolute responses once each signature is steered at the finest scale.

    Parameters
    ----------
    responses : float32 array of shape (n_images, n_scales, order + 1, n_pixels)
    pooling : float32 array of shape (n_images or 1, n_pixels)
        Each pixel's share of the mean.
    weights : array of shape (n_signatures, order + 1)
    steering : Steering

    Returns
    -------
    array of shape (n_images, n_signatures, n_scales, order + 1)
    """
    n_images, n_scales, n_components, _ = responses.shape
    assert weights.shape[1] == n_components  # The kernel checks no index.
    energies = np.zeros((n_images, len(weights), n_scales, n_components))
    tables = _tables(n_components - 1, steering.angles_per_period)
    steer_and_pool(responses, pooling, _as_harmonics(weights), *tables, energies)
    return energies


def _as_harmonics(weights: np.ndarray) -> np.ndarray:
    basis = circular_basis(weights.shape[1] - 1)
    return np.dot(weights, basis.swapaxes(1, 2)).astype(np.float32, order="C")


@memoize
def _tables(order: int, points_per_period: int) -> tuple[np.ndarray, np.ndarray]:
    """The basis, and a grid over [0, π/2] of (cos, sin) of each mθ and lastly of θ."""
    angles = np.linspace(0, np.pi / 2, max(order, 1) * points_per_period // 4 + 1)
    phases = np.outer(angles, [*circular_degrees(order), 1])
    grid = np.stack([np.cos(phases), np.sin(phases)], axis=-1)
    return circular_basis(order).astype(np.float32), grid.astype(np.float32)
