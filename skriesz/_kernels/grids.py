"""Loops over whole images: standardising, seams and regions on coarse grids."""

import numpy as np

from skriesz._kernels.compile import kernel


@kernel
def standardise(
    images: np.ndarray,
    inside: np.ndarray | None,
    seen: np.ndarray | None,
    keep_contrast: bool,
    out: np.ndarray,
) -> int:
    """Fill `out`, in double precision; return the first image that is not finite, or -1."""
    size = images.shape[1]
    count = size if inside is None else np.count_nonzero(inside)
    anchor = 0 if inside is None else np.argmax(inside)
    for i in range(len(images)):
        image = images[i]
        # Measured from one of its own pixels, a flat image is exactly zero.
        origin = np.float64(image[anchor])
        total = reach = 0.0
        for p in range(size):
            value = np.float64(image[p]) - origin if inside is None or inside[p] else 0.0
            total += value
            reach += abs(value)
        if not reach < np.inf:  # np.isfinite is optimised away when sums may be reordered.
            return i
        mean = origin + total / count
        gain = 1.0
        if reach > 0 and not keep_contrast:
            gain = count / reach  # Keeps the squares in range, whatever the units.
            squares = 0.0
            for p in range(size):
                value = (np.float64(image[p]) - mean) * gain if inside is None or inside[p] else 0.0
                squares += value * value
            gain /= np.sqrt(squares / count)
        for p in range(size):
            out[i, p] = (np.float64(image[p]) - mean) * gain if seen is None or seen[p] else 0.0
    return -1


@kernel
def subtract_smooth_part(
    spectra: np.ndarray,
    jump0: np.ndarray,
    jump1: np.ndarray,
    jump2: np.ndarray,
    axis0: np.ndarray,
    axis1: np.ndarray,
    axis2: np.ndarray,
) -> None:
    for image, i0, i1 in np.ndindex(spectra.shape[:3]):
        step0 = np.complex64(complex(axis0[0, i0], axis0[1, i0]))
        step1 = np.complex64(complex(axis1[0, i1], axis1[1, i1]))
        across = jump2[image, i0, i1, 0]
        laplacian = axis0[2, i0] + axis1[2, i1] - np.float32(1e-20)
        for i2 in range(spectra.shape[3]):
            seams = step1 * jump1[image, i0, 0, i2] + across * np.complex64(
                complex(axis2[0, i2], axis2[1, i2])
            )
            if i0:
                seams += step0 * jump0[image, 0, i1, i2]
            scale = np.float32(1) / (laplacian + axis2[2, i2])
            spectra[image, i0, i1, i2] -= complex(seams.real * scale, seams.imag * scale)


@kernel
def row_shares(values: np.ndarray, n_cells: int) -> np.ndarray:
    size = len(values)
    shares = np.zeros((n_cells, values.shape[1]), np.float32)
    for cell in range(n_cells):
        start, stop = cell * size, (cell + 1) * size
        for row in range(start // n_cells, (stop - 1) // n_cells + 1):
            overlap = min(stop, (row + 1) * n_cells) - max(start, row * n_cells)
            share = np.float32(overlap / size)
            for column in range(values.shape[1]):
                shares[cell, column] += share * np.float32(values[row, column])
    return shares
