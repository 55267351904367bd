"""Loops over whole images: standardising, seams and power."""

import numpy as np

from skriesz._kernels.compile import kernel


@kernel
def standardise(
    images: np.ndarray,
    inside: np.ndarray | None,
    seen: np.ndarray | None,
    keep_contrast: bool,
    out: np.ndarray,
) -> np.ndarray:
    """Fill `out`, in double precision; return the value and the step that its 0 and 1 stand for.

    An image that is not finite is left 0, and its step is negative. Each mask serves an equal
    number of consecutive images.
    """
    size = images.shape[1]
    units = np.zeros((len(images), 2))
    for i in range(len(images)):
        image = images[i]
        m = 0 if inside is None else i * len(inside) // len(images)
        count = size if inside is None else np.count_nonzero(inside[m])
        anchor = 0 if inside is None else np.argmax(inside[m])
        # Measured from one of its own pixels, a flat image is exactly zero.
        origin = np.float64(image[anchor])
        total = reach = 0.0
        for p in range(size):
            value = np.float64(image[p]) - origin if inside is None or inside[m, p] else 0.0
            total += value
            reach += abs(value)
        if not reach < np.inf:  # np.isfinite is optimised away when sums may be reordered.
            units[i, 1], out[i] = -1, 0
            continue
        mean = origin + total / count
        gain = 1.0
        if reach > 0 and not keep_contrast:
            gain = count / reach  # Keeps the squares in range, whatever the units.
            squares = 0.0
            for p in range(size):
                value = (
                    (np.float64(image[p]) - mean) * gain if inside is None or inside[m, p] else 0.0
                )
                squares += value * value
            gain /= np.sqrt(squares / count)
        for p in range(size):
            out[i, p] = (np.float64(image[p]) - mean) * gain if seen is None or seen[m, p] else 0.0
        units[i, 0], units[i, 1] = mean, 1 / gain if reach > 0 or keep_contrast else 0
    return units


@kernel
def filtered_power(spectra: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The power of each half spectrum times `factors`. Complex values are pairs of reals."""
    power = np.zeros(len(spectra))
    for image in range(len(spectra)):
        for row in range(len(factors)):
            values, gains, total = spectra[image, row], factors[row], np.float32(0)
            for k in range(len(gains)):
                total += gains[k] ** 2 * (values[2 * k] ** 2 + values[2 * k + 1] ** 2)
            # Past the first column, values stand for their conjugates too.
            power[image] += 2 * total - gains[0] ** 2 * (values[0] ** 2 + values[1] ** 2)
    return power


@kernel
def edge_jumps(images: np.ndarray, only_excess: bool) -> np.ndarray:
    """The last less the first along axis 2 of (n_images, n_before, length, n_after).

    With `only_excess`, an image's jumps shrink by the share of their power that the steps beside
    the edges have too.
    """
    n_images, n_before, length, n_after = images.shape
    jumps = np.empty((n_images, n_before, n_after), images.dtype)
    inner = min(1, length - 1)
    for image in range(n_images):
        found = ordinary = 0.0
        for i in range(n_before):
            lines = images[image, i]
            for j in range(n_after):
                jumps[image, i, j] = lines[-1, j] - lines[0, j]
                found += np.float64(jumps[image, i, j]) ** 2
                ordinary += np.float64(lines[inner, j] - lines[0, j]) ** 2 / 2
                ordinary += np.float64(lines[-1, j] - lines[-1 - inner, j]) ** 2 / 2
        if only_excess and found > 0:
            share = max(1 - ordinary / found, 0.0)
            for i in range(n_before):
                for j in range(n_after):
                    jumps[image, i, j] *= share
    return jumps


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
        across = jump2[image, i0, i1]
        laplacian = axis0[2, i0] + axis1[2, i1] - np.float32(1e-20)
        for i2 in range(spectra.shape[3]):
            seams = step1 * jump1[image, i0, i2] + across * np.complex64(
                complex(axis2[0, i2], axis2[1, i2])
            )
            if i0:
                seams += step0 * jump0[image, i1, i2]
            scale = np.float32(1) / (laplacian + axis2[2, i2])
            spectra[image, i0, i1, i2] -= complex(seams.real * scale, seams.imag * scale)
