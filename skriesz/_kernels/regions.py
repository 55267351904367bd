"""Loops over the masks of regions, and the correction of responses near their edges."""

import numpy as np

from skriesz._kernels.compile import kernel
from skriesz._kernels.lanes import WIDTH, deposit, fetch, full, load, maximum, scratch, sqrt, store


@kernel
def chord_counts(region: np.ndarray) -> np.ndarray:
    """How many straight runs of each length a 3-D mask has, along each of its axes."""
    n0, n1, n2 = region.shape
    counts = np.zeros((3, max(n0, n1, n2) + 1))
    runs0, runs1 = np.zeros((n1, n2), np.intp), np.zeros(n2, np.intp)
    for i0 in range(n0):
        for i1 in range(n1):
            run2 = 0
            for i2 in range(n2):
                if not region[i0, i1, i2]:
                    continue
                runs0[i1, i2] += 1
                runs1[i2] += 1
                run2 += 1
                if i0 + 1 == n0 or not region[i0 + 1, i1, i2]:
                    counts[0, runs0[i1, i2]] += 1
                    runs0[i1, i2] = 0
                if i1 + 1 == n1 or not region[i0, i1 + 1, i2]:
                    counts[1, runs1[i2]] += 1
                    runs1[i2] = 0
                if i2 + 1 == n2 or not region[i0, i1, i2 + 1]:
                    counts[2, run2] += 1
                    run2 = 0
    return counts


@kernel
def row_shares(values: np.ndarray, n_cells: int, halves: np.ndarray) -> np.ndarray:
    """Average each table's rows into `n_cells` rows, by exact overlap.

    A table's cells start half a row late where `halves` is 1.
    """
    n_tables, size, n_columns = values.shape
    shares = np.zeros((n_tables, n_cells, n_columns), np.float32)
    row_length = 2 * n_cells
    for table in range(n_tables):
        for cell in range(n_cells):
            start = 2 * cell * size + halves[table] * n_cells
            stop = start + 2 * size
            for row in range(start // row_length, (stop - 1) // row_length + 1):
                overlap = min(stop, (row + 1) * row_length) - max(start, row * row_length)
                share = np.float32(overlap / (2 * size))
                source, target = values[table, row % size], shares[table, cell]
                for column in range(n_columns):
                    target[column] += share * np.float32(source[column])
    return shares


@kernel
def divide_harmonics(
    responses: np.ndarray, basis: np.ndarray, ranks: np.ndarray, support: np.ndarray
) -> None:
    """In place, divide each harmonic by the root of the support that has its rank.

    `responses` has the shape (n_images, n_components, n_points), `support` the shape
    (n_images or 1, n_ranks, n_points), and `basis` is orthogonal.
    """
    size = len(basis)
    block, harmonics, gains = scratch(size), scratch(size), scratch(support.shape[1])
    for image in range(len(responses)):
        own, shares = responses[image], support[image % len(support)]
        for start in range(0, own.shape[1], WIDTH):
            fetch(block, own, start)
            fetch(gains, shares, start)
            for rank in range(len(gains)):
                store(gains, rank, 1 / sqrt(maximum(load(gains, rank), 1e-30)))
            for row in range(size):
                total = full(0)
                for column in range(size):
                    if basis[row, column] != 0:
                        total += basis[row, column] * load(block, column)
                store(harmonics, row, total * load(gains, ranks[row]))
            for column in range(size):
                total = full(0)
                for row in range(size):
                    if basis[row, column] != 0:
                        total += basis[row, column] * load(harmonics, row)
                store(block, column, total)
            deposit(block, own, start)
