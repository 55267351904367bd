"""Aligning 3-D Riesz components with the local structure tensor."""

import itertools
from typing import Any

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._utils.cache import memoize
from skriesz._utils.compile import inlined, kernel
from skriesz._utils.lanes import (
    WIDTH,
    absolute,
    copysign,
    fetch,
    full,
    load,
    maximum,
    scratch,
    sqrt,
    store,
    where_greater,
)
from skriesz.riesz._filters import multi_indices, normalisers
from skriesz.riesz._sampling import SampledBatch, sample_grid

MAX_ALIGNED_ORDER = 4
_JACOBI_SWEEPS = 4
# Where eigenvalues are close, a little aliasing would tip the axes towards the grid's.
_FINEST_STRIDE = 1.5


def aligned_volume_energies(batch: Batch, order: int, n_scales: int) -> np.ndarray:
    """Shape (n_volumes, n_scales, n_components)."""
    dense = sample_grid(batch.pixels.shape[1:], batch.spacing, _FINEST_STRIDE)
    energies = [tensor_aligned_energies(SampledBatch(batch, dense), order, 1)]
    if n_scales > 1:
        sampled = SampledBatch(batch)
        energies += [tensor_aligned_energies(sampled, order, j + 1) for j in range(1, n_scales)]
    return np.stack(energies, axis=1)


def tensor_aligned_energies(sampled: SampledBatch, order: int, level: float) -> np.ndarray:
    """Mean absolute components in the tensor's axes; shape (n_volumes, n_components).

    The last axis follows the strongest variation, so the first component does too. Absolute
    values do not depend on which way along an axis its eigenvector points.
    """
    responses = sampled.responses(order, level)
    energies = np.zeros(responses.shape[:2])
    scaling = normalisers(order, 3).astype(np.float32)
    for volume, tensor, out in zip(
        responses, _structure_tensors(sampled, level), energies, strict=True
    ):
        _align_and_pool(volume, tensor, sampled.pooling[None], scaling, _contractions(order), out)
    return energies


def _structure_tensors(sampled: SampledBatch, level: float) -> np.ndarray:
    """Upper triangles of g·gᵀ + H·H, averaged over a Gaussian of half the scale's wavelength.

    The first-order responses g and the second-order ones H are a quarter period apart. Alone,
    g·gᵀ would ripple at twice a wave's frequency, which the sample points alias.
    """
    products = _outer_products(sampled.responses(1, level), sampled.responses(2, level))
    products = products.reshape(-1, *sampled.grid)
    spectra = fft.rfftn(products, axes=(1, 2, 3))
    cycles = np.ix_(*map(fft.fftfreq, sampled.grid[:2]), fft.rfftfreq(sampled.grid[2]))
    for axis, cell in zip(cycles, sampled.cell, strict=True):
        exponent = 2 * (np.pi * axis * 2**level / cell) ** 2
        spectra *= np.exp(-np.minimum(exponent, 20)).astype(np.float32)
    return fft.irfftn(spectra, sampled.grid, axes=(1, 2, 3)).reshape(len(sampled.spectra), 6, -1)


@kernel
def _outer_products(gradients: np.ndarray, hessians: np.ndarray) -> np.ndarray:
    products = np.empty_like(hessians)
    for volume in range(len(gradients)):
        g, h, out = gradients[volume], hessians[volume], products[volume]
        # Any unit will do, so choose one in which the products' squares stay in range.
        size = np.float32(1e-20)
        for value in g.ravel():
            size += abs(value)
        unit = np.float32(g.size / size)
        mixed = np.float32(unit / np.sqrt(2))  # Mixed components carry a factor of √2.
        for p in range(g.shape[1]):
            x, y, z = unit * g[2, p], unit * g[1, p], unit * g[0, p]
            xx, yy, zz = unit * h[5, p], unit * h[2, p], unit * h[0, p]
            xy, xz, yz = mixed * h[4, p], mixed * h[3, p], mixed * h[1, p]
            out[0, p] = x * x + xx * xx + xy * xy + xz * xz
            out[1, p] = x * y + xx * xy + xy * yy + xz * yz
            out[2, p] = x * z + xx * xz + xy * yz + xz * zz
            out[3, p] = y * y + xy * xy + yy * yy + yz * yz
            out[4, p] = y * z + xy * xz + yy * yz + yz * zz
            out[5, p] = z * z + xz * xz + yz * yz + zz * zz
    return products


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


@inlined
def _rotate_rows(rows: np.ndarray, p: int, q: int, cosine: Any, sine: Any) -> None:
    a, b = load(rows, p), load(rows, q)
    store(rows, p, cosine * a - sine * b)
    store(rows, q, sine * a + cosine * b)


@inlined
def _order_rows(rows: np.ndarray, p: int, q: int, key_p: Any, key_q: Any) -> None:
    a, b = load(rows, p), load(rows, q)
    store(rows, p, where_greater(key_p, key_q, b, a))
    store(rows, q, where_greater(key_p, key_q, a, b))


@inlined
def _eigenvectors(tensor: np.ndarray, axes: np.ndarray) -> None:
    """Jacobi's method; row 3i + d of `axes` becomes entry d of the i-th smallest eigenvector."""
    for row in range(9):
        store(axes, row, full(row % 4 == 0))
    diagonal, across = (0, 3, 5), (4, 2, 1)  # across[r] couples the two axes other than r.
    for step in range(3 * _JACOBI_SWEEPS):
        p, q = step % 3, (step + 1) % 3
        pp, qq = load(tensor, diagonal[p]), load(tensor, diagonal[q])
        pq = load(tensor, across[3 - p - q])
        pq = where_greater(absolute(pq), 1e-8 * (pp + qq), pq, 0)  # Stops short of subnormals.
        gap = 0.5 * (qq - pp)
        tangent = pq / copysign(
            maximum(absolute(gap) + sqrt(gap * gap + pq * pq), absolute(pq) + 1e-30), gap
        )
        cosine = 1 / sqrt(1 + tangent * tangent)
        store(tensor, diagonal[p], pp - tangent * pq)
        store(tensor, diagonal[q], qq + tangent * pq)
        store(tensor, across[3 - p - q], full(0))
        _rotate_rows(tensor, across[q], across[p], cosine, tangent * cosine)
        for d in range(3):
            _rotate_rows(axes, 3 * p + d, 3 * q + d, cosine, tangent * cosine)
    for p in (0, 1, 0):
        low, high = load(tensor, diagonal[p]), load(tensor, diagonal[p + 1])
        _order_rows(tensor, diagonal[p], diagonal[p + 1], low, high)
        for d in range(3):
            _order_rows(axes, 3 * p + d, 3 * p + 3 + d, low, high)


@kernel
def _align_and_pool(
    responses: np.ndarray,
    tensors: np.ndarray,
    pooling: np.ndarray,
    scaling: np.ndarray,
    steps: np.ndarray,
    energies: np.ndarray,
) -> None:
    n_components = len(responses)
    entries, totals = scratch(n_components + len(steps)), scratch(n_components)
    tensor, axes, share = scratch(6), scratch(9), scratch(1)
    for start in range(0, responses.shape[1], WIDTH):
        fetch(share, pooling, start)
        fetch(tensor, tensors, start)
        fetch(entries, responses, start)
        _eigenvectors(tensor, axes)
        for c in range(n_components):
            store(entries, c, load(entries, c) / scaling[c])
        for step in range(len(steps)):
            total = full(0)
            for d in range(3):
                total += load(axes, 3 * steps[step, 0] + d) * load(entries, steps[step, 1 + d])
            store(entries, n_components + step, total)
        for c in range(n_components):
            aligned = absolute(load(entries, len(steps) + c))
            store(totals, c, load(totals, c) + aligned * load(share, 0))
    for c in range(n_components):
        for lane in range(WIDTH):
            energies[c] += scaling[c] * totals[c, lane]
