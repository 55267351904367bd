"""Loops over the masks of regions, and the correction of responses near their edges."""

import numpy as np

from skriesz._kernels.compile import kernel
from skriesz._kernels.lanes import WIDTH, deposit, fetch, full, load, maximum, scratch, sqrt, store

_BLOCK = 64


@kernel
def overlaps(region: np.ndarray, shape: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """How many pixels a flattened mask shares with itself, moved along an axis by a step.

    A row of `steps` has one for each axis, which need not be whole, and gets their least count.
    """
    least = np.full(len(steps), np.inf)
    stride = len(region)
    for axis in range(len(shape)):
        length, stride = stride, stride // shape[axis]
        for row in range(len(steps)):
            whole, total = int(steps[row, axis]), 0.0
            for step in whole, whole + 1:
                share, count = 1 - abs(steps[row, axis] - step), 0
                for start in range(0, len(region) if share > 0 else 0, length):
                    line = region[start : start + length]
                    moved = line[step * stride :]
                    for k in range(len(moved)):
                        count += line[k] & moved[k]
                total += share * count
            least[row] = min(least[row], total)
    return least


@kernel
def run_ends(rows: np.ndarray) -> np.ndarray:
    """The flat positions of both ends of each run of one non-zero value."""
    found, count = np.empty(1024, np.intp), 0
    width = rows.shape[1]
    for row in range(len(rows)):
        line = rows[row]
        for first in range(0, width, _BLOCK):
            block, n_labelled = line[first : first + _BLOCK], 0
            for k in range(len(block)):  # This vectorises, and skips the background.
                n_labelled += block[k] != 0
            if count + _BLOCK > len(found):
                found = np.concatenate((found, found))
            for k in range(first, first + len(block) if n_labelled else 0):
                is_inner = 0 < k < width - 1 and line[k - 1] == line[k] == line[k + 1]
                if line[k] != 0 and not is_inner:
                    found[count] = row * width + k
                    count += 1
    return found[:count]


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
