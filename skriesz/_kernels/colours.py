"""Loops over colours."""

import numpy as np

from skriesz._kernels.compile import inlined, kernel

_MOST_SWEEPS = 30


@kernel
def mix_channels(images: np.ndarray, weights: tuple[float, ...], planes: np.ndarray) -> None:
    """Fill `planes` with the weighted mean of interleaved channels, and then with opponents.

    The weights are a tuple, so that the stride is known when the loops are compiled.
    """
    n_channels, real = len(weights), planes.dtype.type
    for i in range(len(images)):
        values, grey = images[i], planes[i, 0]
        for p in range(len(grey)):
            # Measured from its first channel, a grey pixel is exact.
            first, excess = real(values[p * n_channels]), real(0)
            for c in range(1, n_channels):
                excess += weights[c] * (real(values[p * n_channels + c]) - first)
            grey[p] = first + excess
        if planes.shape[1] == 1:
            continue
        for p in range(len(grey)):
            first, before = real(values[p * n_channels]), real(0)
            for c in range(1, n_channels):
                value = real(values[p * n_channels + c]) - first
                planes[i, c, p] = value - before / real(c)
                before += value


@kernel
def signed_roots(values: np.ndarray, out: np.ndarray, first: int) -> None:
    """From row `first` on, write the root of each opponent's magnitude, with its sign and without.

    Both have the shape (n_images, n_rows, n_points), and the first row of `values` is luminance.
    """
    for i, k in np.ndindex(len(values), values.shape[1] - 1):
        source, signed, plain = values[i, k + 1], out[i, first + 2 * k], out[i, first + 2 * k + 1]
        for p in range(len(source)):
            root = np.sqrt(abs(source[p]))
            signed[p], plain[p] = -root if source[p] < 0 else root, root


@kernel
def small_logarithms(matrices: np.ndarray, floor: float) -> np.ndarray:
    """log(M + floor·I) of each small covariance matrix, by Jacobi's rotations."""
    n, logarithms = matrices.shape[1], np.zeros_like(matrices)
    matrix, vectors = np.empty((n, n)), np.empty((n, n))
    for index in range(len(matrices)):
        for i, j in np.ndindex(n, n):
            matrix[i, j], vectors[i, j] = matrices[index, i, j], i == j
        for _ in range(_MOST_SWEEPS):
            is_done = True
            for p, q in np.ndindex(n, n):
                if p < q and abs(matrix[p, q]) > 1e-9 * floor:
                    is_done = False
                    half = (matrix[q, q] - matrix[p, p]) / 2
                    tangent = matrix[p, q] / (
                        half + np.copysign(np.hypot(half, matrix[p, q]), half)
                    )
                    for columns in matrix, vectors:
                        _rotate(columns, p, q, tangent)
                    _rotate(matrix.T, p, q, tangent)
                    matrix[p, q] = matrix[q, p] = 0
            if is_done:
                break
        for k in range(n):
            value = np.log(max(matrix[k, k], 0) + floor)
            for i, j in np.ndindex(n, n):
                logarithms[index, i, j] += value * vectors[i, k] * vectors[j, k]
    return logarithms


@inlined
def _rotate(matrix: np.ndarray, p: int, q: int, tangent: float) -> None:
    cosine = 1 / np.sqrt(1 + tangent**2)
    for row in range(len(matrix)):
        left, right = cosine * matrix[row, p], cosine * matrix[row, q]
        matrix[row, p], matrix[row, q] = left - tangent * right, right + tangent * left
