"""Loops over colours."""

import numpy as np

from skriesz._kernels.compile import kernel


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
