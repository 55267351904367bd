"""Generated textures in colour."""

import numpy as np

from skriesz.datasets import make_textures

PINK, PURPLE, GREEN = np.array([[200, 140, 170], [140, 110, 190], [110, 170, 100]])


def painted(textures, colours, seed=0):
    """8-bit images that vary about their colours as the textures do, with a sensor's noise."""
    shades = np.moveaxis(np.multiply.outer(1 + 0.1 * textures, np.ones(3)), 0, -2) * colours
    noise = np.random.default_rng(seed).normal(0, 1.5, (*textures.shape, 3))
    return np.clip(np.moveaxis(shades, -2, 0) + noise, 0, 255).round().astype(np.uint8)


def two_by_two(n_per_class, seed=0, size=48):
    """Classes 0 and 1 share one texture, and 2 and 3 another. The even ones are pink."""
    textures, kinds = make_textures(
        2, 2 * n_per_class, size, rotate=True, noise=0.3, random_state=seed
    )
    is_purple = np.arange(len(kinds)) % 2
    return painted(textures, np.array([PINK, PURPLE])[is_purple], seed), 2 * kinds + is_purple


def as_grey(images):
    return (images @ [0.299, 0.587, 0.114]).round().astype(np.uint8)
