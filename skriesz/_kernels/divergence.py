"""The symmetric Kullback-Leibler divergence of one pair."""

import math

import numpy as np

from skriesz._kernels.compile import inlined, kernel

# 2 artanh(s) / s as a polynomial in s², highest power first.
_ARTANH_SERIES = tuple(2 / k for k in range(19, 0, -2))
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LOG_2 = math.log(2)


@inlined
def _log(x: float) -> float:
    """The logarithm of a normal positive number. Unlike the library's, it vectorises."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ARTANH_SERIES:
        series = series * (s * s) + coefficient
    return np.int32(exponent) * _LOG_2 + s * series


@kernel
def divergence(p: np.ndarray, q: np.ndarray, smallest: float, largest: float) -> float:
    """The divergence, or -1 if a value is out of range."""
    total, n_valid = 0.0, 0
    for k in range(len(p)):
        n_valid += (p[k] >= 0) & (p[k] <= largest) & (q[k] >= 0) & (q[k] <= largest)
        # Ordering the two makes the result exactly symmetric.
        high, low = max(p[k], q[k], smallest), max(min(p[k], q[k]), smallest)
        total += (high - low) * _log(high / low)
    return max(total, 0.0) if n_valid == len(p) else -1.0
