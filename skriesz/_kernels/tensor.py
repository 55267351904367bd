"""Structure tensors, their eigenvectors, and Riesz components in those axes."""

from typing import Any

import numpy as np

from skriesz._kernels.compile import inlined, kernel
from skriesz._kernels.lanes import (
    WIDTH,
    absolute,
    copysign,
    deposit,
    fetch,
    full,
    load,
    maximum,
    scratch,
    sqrt,
    store,
    where_greater,
)

_JACOBI_SWEEPS = 4
_BLOCK = 512
# The least energy whose inverse is finite.
_TINY = 1e-308


@kernel
def outer_products(gradients: np.ndarray, hessians: np.ndarray, products: np.ndarray) -> None:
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
def align_and_pool(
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


@kernel
def least_axes(tensors: np.ndarray) -> np.ndarray:
    """Rows of each tensor's eigenvector of the least eigenvalue, then of its rising eigenvalues."""
    found = np.empty_like(tensors)
    tensor, axes = scratch(6), scratch(9)
    for start in range(0, tensors.shape[1], WIDTH):
        fetch(tensor, tensors, start)
        _eigenvectors(tensor, axes)
        for row, entry in enumerate((0, 3, 5)):
            store(axes, 3 + row, load(tensor, entry))
        deposit(axes, found, start)
    return found


@kernel
def normalise_tensors(
    sums: np.ndarray, own: tuple, is_diagonal: np.ndarray, flat: float
) -> np.ndarray:
    """Float32 tensors with a trace of 1, from rows of their entries and lastly of their weights.

    `own` has each cell's trace and weight before averaging. Tensors fade to no direction where
    its energy is under the share `flat` of the average's, or else a flat area would take the
    direction of the nearest texture, however far.
    """
    n_entries, n_cells = len(sums) - 1, sums.shape[1]
    tensors, n_axes = np.empty((n_entries, n_cells), np.float32), is_diagonal.sum()
    gains, rests = np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, n_cells, _BLOCK):
        count = min(_BLOCK, n_cells - start)
        gains[:] = 0
        for entry in range(n_entries):
            if is_diagonal[entry]:
                line = sums[entry, start:]
                for k in range(count):
                    gains[k] += line[k]
        own_energies, own_weights, weights = own[0][start:], own[1][start:], sums[-1, start:]
        for k in range(count):
            energy = gains[k]
            found, least = own_energies[k] * weights[k], flat * energy * own_weights[k]
            kept = found / least if found < least else 1.0
            kept = kept if energy > _TINY else 0.0
            gains[k], rests[k] = kept / max(energy, _TINY), (1 - kept) / n_axes
        for entry in range(n_entries):
            line, out = sums[entry, start:], tensors[entry, start:]
            for k in range(count):
                out[k] = line[k] * gains[k] + rests[k] * is_diagonal[entry]
    return tensors
