"""Slow, literal versions of the formulas, against which the fast code is checked."""

import itertools
from math import comb, cos, factorial, prod, sin, sqrt

import numpy as np


def indices(order, n_axes):
    return [i for i in itertools.product(range(order + 1), repeat=n_axes) if sum(i) == order]


def simoncelli(radius, level):
    scaled = 2 ** (level - 1) * radius
    passes = (scaled >= np.pi / 4) & (scaled <= np.pi)
    return passes * np.cos(np.pi / 2 * np.log2(2 * np.where(passes, scaled, 1) / np.pi))


def transfer(omega, index, level):
    """Eq. 2, with N!, times the wavelet."""
    order, radius = sum(index), np.sqrt(sum(w**2 for w in omega))
    angular = prod(
        (w / np.where(radius > 0, radius, 1)) ** n for w, n in zip(omega, index, strict=True)
    )
    scale = sqrt(factorial(order) / prod(map(factorial, index)))
    return (-1j) ** order * scale * angular * simoncelli(radius, level)


def maps(image, order, levels, spacing=None):
    """One full complex FFT for each map."""
    spacing = spacing or [1] * image.ndim
    axes = [2 * np.pi * np.fft.fftfreq(n, d) for n, d in zip(image.shape, spacing, strict=True)]
    omega, spectrum = np.meshgrid(*axes, indexing="ij"), np.fft.fftn(image)
    return np.array(
        [
            [
                np.fft.ifftn(spectrum * transfer(omega, i, level)).real
                for i in indices(order, image.ndim)
            ]
            for level in levels
        ]
    )


def steering_matrix(order, theta):
    """Appendix A: expand each template of the rotated frequencies by the binomial theorem."""
    c, s, matrix = cos(theta), sin(theta), np.zeros((order + 1, order + 1))
    for n in range(order + 1):
        for k1, k2 in itertools.product(range(n + 1), range(order - n + 1)):
            first = comb(n, k1) * c**k1 * s ** (n - k1)
            second = comb(order - n, k2) * (-s) ** k2 * c ** (order - n - k2)
            matrix[n, k1 + k2] += first * second * sqrt(comb(order, n) / comb(order, k1 + k2))
    return matrix


def response_extremes(weights, coefficients):
    """The least and greatest wᵀA^θ·R at each pixel, from the roots of its derivative."""
    order = len(weights) - 1
    angles = 2 * np.pi * np.arange(2 * order + 1) / (2 * order + 1)
    samples = np.array([weights @ steering_matrix(order, a) for a in angles]) @ coefficients
    series = np.fft.fftshift(np.fft.fft(samples, axis=0), axes=0) / len(angles)
    degrees, extremes = np.arange(-order, order + 1), []
    for terms in series.T:
        stationary = np.angle(np.roots((1j * degrees * terms)[::-1]))
        values = (np.exp(1j * np.outer(stationary, degrees)) @ terms).real
        extremes.append((values.min(), values.max()))
    return np.transpose(extremes)


def covariance_features(image, order, n_scales, pooling, ridge, floor):
    """RieszCovariance with two bands an octave, from complex harmonics at every pixel."""
    w0, w1 = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in image.shape), indexing="ij")
    bands = []
    for level in np.arange(1, n_scales + 0.1, 0.5):
        spectrum, band = np.fft.fft2(image) * simoncelli(np.hypot(w0, w1), level), []
        for m in range(order + 1):
            riesz_order = order - (order - m) % 2
            gain = sqrt(
                comb(riesz_order, (riesz_order - m) // 2) / 2**riesz_order * (2 if m else 1)
            )
            harmonic = (-1j) ** riesz_order * gain * np.exp(1j * m * np.arctan2(w1, w0))
            band.append(np.fft.ifft2(spectrum * harmonic).ravel())
        bands.append(np.array(band))
    energies = np.array([np.abs(band) @ pooling for band in bands])
    energies += floor * energies.max()
    channels, octaves = [], []
    for j, band in enumerate(bands):
        root, unit = np.sqrt(np.abs(band) / energies[j][:, None]), band / np.abs(band)
        channels += [*root, root[0] * unit[0].real]
        channels += [root[m] * (unit[m] * unit[1].conj() ** m).real for m in (2, 3) if m <= order]
        if j + 2 < len(bands):
            coarser = bands[j + 2] / np.abs(bands[j + 2])
            channels += [root[m] * (unit[m] * coarser[m].conj()).real for m in (1, 2) if m <= order]
        octaves += [j / 2] * (len(channels) - len(octaves))
    values, vectors = np.linalg.eigh(np.cov(channels, aweights=pooling, bias=True))
    logarithm = (vectors * np.log(values + ridge)) @ vectors.T
    return np.log(energies), np.array(channels) @ pooling, logarithm, np.array(octaves)


def contrast(image):
    """The root mean square of a periodic image's fine detail, over that of unit white noise."""
    cycles = np.linalg.norm(np.meshgrid(*map(np.fft.fftfreq, image.shape), indexing="ij"), axis=0)
    gains = np.where(cycles < 0.5, np.sin(2 * np.pi * cycles), 0)
    return np.sqrt(
        np.mean(np.abs(np.fft.ifftn(np.fft.fftn(image) * gains)) ** 2) / np.mean(gains**2)
    )
