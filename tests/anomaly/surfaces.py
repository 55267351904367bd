"""Generated cloth, and defects for it."""

import warnings

import numpy as np
from scipy import ndimage

from skriesz import TextureAnomalyDetector


def cloth(seed, shape=(96, 96), degrees=0.0, period=6.0):
    random, angle = np.random.default_rng(seed), np.radians(degrees)
    rows, columns = np.indices(shape) + random.uniform(0, 50, (2, 1, 1))
    waver = 6 * ndimage.gaussian_filter(random.normal(size=shape), 5)
    across = rows * np.cos(angle) + columns * np.sin(angle) + waver
    return 120 + 15 * np.sin(2 * np.pi * across / period) + random.normal(0, 6, shape)


def grain(seed, shape=(96, 96), sigma=1.0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return 120 + 10 * noise / noise.std()


def spot(shape, centre, radius):
    offsets = np.indices(shape) - np.reshape(centre, (-1, *[1] * len(shape)))
    return np.exp(-0.5 * np.sum(offsets**2, axis=0) / radius**2)


def with_knot(image, centre=(40, 60)):
    return image - 90 * spot(image.shape, centre, 2.5)


def fitted(images, **parameters):
    """With no warning that the images are few."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "false_alarm_rate=")
        return TextureAnomalyDetector(**parameters).fit(images)


def peak_of(anomaly_map):
    return np.array(np.unravel_index(np.nanargmax(np.asarray(anomaly_map)), anomaly_map.shape))
