"""Aligning 3-D Riesz components with the local structure tensor."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._kernels.tensor import align_and_pool, outer_products
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz._utils.settings import Settings
from skriesz.riesz._filters import multi_indices, normalisers
from skriesz.riesz._sampling import Sampler

MAX_ALIGNED_ORDER = 4
# Along an axis of up to so many points, a matrix product blurs faster than FFTs.
_LONGEST_MATRIX = 256


class TensorSampling(NamedTuple):
    """The settings of aligned volumes."""

    # At the finest scale. Where eigenvalues are close, a little aliasing would tip the axes
    # towards the grid's.
    tensor_stride: float = 1.5


def aligned_volume_energies(
    batch: Batch, order: int, n_scales: int, settings: Settings
) -> np.ndarray:
    """Shape (n_planes, n_scales, n_components)."""
    denser = dict.fromkeys(("stride", "region_stride"), settings["tensor_stride"])
    sampler = Sampler(batch, settings | denser)
    energies, contrasts = [tensor_aligned_energies(sampler, order, 1)], sampler.contrasts()
    if n_scales > 1:
        del sampler  # A large volume's spectrum should not be held twice.
        sampler = Sampler(batch, settings)
        energies += [tensor_aligned_energies(sampler, order, j + 1) for j in range(1, n_scales)]
    return np.stack(energies, axis=1) / contrasts[:, None, None]


def tensor_aligned_energies(sampler: Sampler, order: int, level: float) -> np.ndarray:
    """Mean absolute components in the tensor's axes; shape (n_volumes, n_components).

    The last axis follows the strongest variation, so the first component does too. Absolute
    values do not depend on which way along an axis its eigenvector points.
    """
    by_order = {n: sampler.responses(n, level) for n in (1, 2)}
    tensors = _structure_tensors(by_order[1], by_order[2], sampler, level)
    responses = by_order[order] if order in by_order else sampler.responses(order, level)
    energies = np.zeros(responses.shape[:2])
    scaling = normalisers(order, 3).astype(np.float32)
    pooling = sampler.pooling[:, None]
    for plane, tensor in enumerate(tensors):
        shares = pooling[plane % len(pooling)]
        align_and_pool(
            responses[plane], tensor, shares, scaling, _contractions(order), energies[plane]
        )
    return energies


def _structure_tensors(g: np.ndarray, h: np.ndarray, sampler: Sampler, level: float) -> np.ndarray:
    """Upper triangles of g·gᵀ + H·H, averaged over a Gaussian of half the scale's wavelength.

    The first-order responses g and the second-order ones H are a quarter period apart. Alone,
    g·gᵀ would ripple at twice a wave's frequency, which the sample points alias.
    """
    tensors = buffers.empty(h.shape, h.dtype)
    outer_products(g, h, tensors)
    for axis, (length, cell) in enumerate(zip(sampler.grid, sampler.cell, strict=True)):
        lines = tensors.reshape(-1, length, math.prod(sampler.grid[axis + 1 :]))
        if length > _LONGEST_MATRIX:
            tensors = _blurred(lines, 2**level / cell)
            continue
        matrix, tensors = _blur_matrix(length, 2**level / cell), buffers.empty(lines.shape, h.dtype)
        if lines.shape[2] > 1:
            np.matmul(matrix, lines, tensors)
        else:  # One product for each volume, in place of one for each line.
            np.matmul(
                lines.reshape(len(h), -1, length), matrix, tensors.reshape(len(h), -1, length)
            )
    return tensors.reshape(h.shape)


def _blurred(lines: np.ndarray, sigma: float) -> np.ndarray:
    """By a periodic Gaussian along the second of three axes."""
    exponents = 2 * (np.pi * sigma * fft.rfftfreq(lines.shape[1])) ** 2
    spectra = fft.rfft(lines, axis=1)
    spectra *= np.exp(-np.minimum(exponents, 20)).astype(np.float32)[:, None]
    return fft.irfft(spectra, lines.shape[1], axis=1)


@memoize
def _blur_matrix(length: int, sigma: float) -> np.ndarray:
    """What `_blurred` does, as a symmetric matrix."""
    return _blurred(np.eye(length)[None], sigma)[0].astype(np.float32)


@memoize
def _contractions(order: int) -> np.ndarray:
    """Steps that rotate a symmetric tensor one index at a time.

    Entry (new, old) has the multi-index `new` in the tensor's axes and `old` in the volume's.
    Each step appends an entry: the axis whose derivative it adds, and the three entries that
    this combines. The first entries are the components, and the last the aligned ones.
    """

    def indices(degree: int) -> list[tuple[int, ...]]:
        return list(map(tuple, multi_indices(degree, 3)))

    def moved(index: tuple[int, ...], axis: int, by: int) -> tuple[int, ...]:
        return tuple(n + by * (d == axis) for d, n in enumerate(index))

    rows: dict[Any, int] = {((0, 0, 0), old): row for row, old in enumerate(indices(order))}
    steps = []
    for degree in range(1, order + 1):
        for new, old in itertools.product(indices(degree), indices(order - degree)):
            axis = int(np.argmax(new))
            steps.append([axis, *(rows[moved(new, axis, -1), moved(old, d, 1)] for d in range(3))])
            rows[new, old] = len(rows)
    return np.array(steps, np.intp).reshape(-1, 4)
