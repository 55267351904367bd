"""Signatures as pictures, and their responses at every pixel."""

import numpy as np

from skriesz._input.batches import Batch
from skriesz._utils.limits import check_output_size
from skriesz._utils.settings import Settings
from skriesz.riesz._harmonics import circular_degrees, steering_terms
from skriesz.riesz._sampling import Sampler
from skriesz.riesz._steering import dominant_angle
from skriesz.riesz._transform import riesz_transform


def impulse_responses(signatures: np.ndarray, size: int) -> np.ndarray:
    """From weights (..., n_scales, order + 1) to matched patterns (..., n_scales, size, size)."""
    n_scales, n_components = signatures.shape[-2:]
    # A margin keeps the coarsest scale from wrapping round into the picture.
    margin = min(2 ** (n_scales + 1), 256)
    impulse = np.zeros((size + 2 * margin,) * 2, np.float32)
    impulse[margin + size // 2, margin + size // 2] = 1
    kernels = riesz_transform(impulse, n_components - 1, n_scales)
    # A filter responds most to its own reflection, which for odd orders is its negative.
    patterns = kernels[..., margin:-margin, margin:-margin] * (-1) ** (n_components - 1)
    return np.einsum("...jn,jnyx->...jyx", signatures, patterns)


def steered_maps(
    signatures: np.ndarray, batch: Batch, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Each signature's steered response and angle, at every pixel of the batch's one image."""
    n_signatures, n_scales, n_components = signatures.shape
    order, shape = n_components - 1, batch.shape
    n_maps = 2 * (n_signatures + n_scales * n_components)
    check_output_size((n_maps, *shape), np.float32, "Pass a part of the image.")
    sampler = Sampler(batch, settings, grid=shape)
    responses = sampler.octaves(order, n_scales)[0]
    responses /= sampler.contrasts()[0]
    maps, angles = np.empty((2, n_signatures, responses.shape[-1]), np.float32)
    terms, degrees = np.array(steering_terms(order)), circular_degrees(order).astype(np.float32)
    for signature, response, angle in zip(signatures, maps, angles, strict=True):
        angle[:] = dominant_angle(signature[0], responses[0])
        weights = np.einsum("jn,pmnk->pmjk", signature, terms).astype(np.float32)
        a, b = np.tensordot(weights, responses, 2)
        phases = np.outer(degrees, angle)
        response[:] = np.sum(a * np.cos(phases) + b * np.sin(phases), axis=0)
    return maps.reshape(-1, *shape), angles.reshape(-1, *shape)
