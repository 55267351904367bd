"""Moving curvelet rings and wedges between a spectrum and small grids; power by direction."""

import math

import numpy as np

from skriesz._kernels.compile import inlined, kernel


@inlined
def smooth_step(x: float) -> float:
    """A squared window's rise over 0 to 1; its neighbour's fall is 1 minus this."""
    x = min(max(x, 0.0), 1.0)
    return min(x * x * (3 - 2 * x), 1.0)


@kernel
def _ring_row(ring: tuple, up: float, step: float, squares: np.ndarray) -> tuple[int, int]:
    """Fill in the squared radial window along a row; return the columns where it is not 0."""
    inner, outer, reach, polar = ring
    start = count = 0
    for column in range(len(squares)):
        right = column * step
        radius = math.sqrt(up * up + right * right) if polar else max(abs(up), right)
        rise = smooth_step(radius / inner - 1) if inner > 0 else 1.0
        is_within = radius < reach - 1e-12
        squares[column] = rise * (1 - smooth_step(radius / outer - 1)) if is_within else 0.0
        start += rise == 0
        count += is_within
    return start, count


@kernel
def _phases(shift: float, count: int) -> np.ndarray:
    phases = np.empty(count, np.complex128)
    for k in range(count):
        phases[k] = complex(math.cos(shift * k), math.sin(shift * k))
    return phases


@kernel
def _fill_weights(
    squares: np.ndarray, phases: np.ndarray, row_shift: float, weights: np.ndarray
) -> None:
    """The radial window, with the phases that put samples at the cells' centres."""
    phase = complex(math.cos(row_shift), math.sin(row_shift))
    for column in range(len(weights)):
        turned, window = phase * phases[column], math.sqrt(squares[column])
        weights[column] = complex(window * turned.real, window * turned.imag)


@kernel
def move_ring(
    spectra: np.ndarray,
    pieces: np.ndarray,
    ring: tuple,
    steps: tuple,
    last: tuple,
    shifts: tuple,
    adjoint: bool,
) -> None:
    height = spectra.shape[1]
    phases = _phases(shifts[1], last[1] + 1)
    squares, weights = np.empty(len(phases)), np.empty(len(phases), spectra.dtype)
    for row in range(-last[0], min(last[0], (height - 1) // 2) + 1):
        _ring_row(ring, row * steps[0], steps[1], squares)
        _fill_weights(squares, phases, row * shifts[0], weights)
        for image in range(len(spectra)):
            line, piece = spectra[image, row], pieces[image, row]
            if adjoint:
                for column in range(len(weights)):
                    line[column] += piece[column] * weights[column].conjugate()
            else:
                for column in range(len(weights)):
                    piece[column] = line[column] * weights[column]


@kernel
def move_wedges(
    spectra: np.ndarray,
    pieces: np.ndarray,
    angles: np.ndarray,
    first: np.ndarray,
    n_wedges: int,
    ring: tuple,
    steps: tuple,
    last: tuple,
    shifts: tuple,
    adjoint: bool,
) -> None:
    n_images, count, n_rows, n_columns = pieces.shape
    flat, width = pieces.reshape(n_images, -1), last[1] + 1
    phases, squares = _phases(shifts[1], width), np.empty(width)
    weights, numbers = np.empty(width, spectra.dtype), np.empty(width, np.uint32)
    windows = np.empty((2, width), angles.dtype)
    # Wedges are numbered on past a full circle, so that no position needs a division.
    # A frequency in the far half of the circle goes, conjugated, to the opposite wedge.
    offsets, opposite = np.empty(6 * n_wedges, np.intp), np.empty(6 * n_wedges, np.uintp)
    for number in range(len(offsets)):
        slot = number % n_wedges
        offsets[number] = slot * n_rows * n_columns if slot < count else -1
        opposite[number] = number // n_wedges % 2
    columns, cells = np.empty((2, width), np.intp), np.empty((2, width), np.intp)
    for column in range(width):
        columns[0, column], columns[1, column] = column % n_columns, -column % n_columns
    for row in range(-last[0], last[0] + 1):
        start, stop = _ring_row(ring, row * steps[0], steps[1], squares)
        start = max(start, int(row >= 0))  # The first column holds each frequency twice.
        _fill_weights(squares, phases, row * shifts[0], weights)
        for flip in range(2):
            row_offset = (-row if flip else row) % n_rows * n_columns
            for column in range(width):
                cells[flip, column] = row_offset + columns[flip, column]
        wedges_up = float(n_wedges if row < 0 else -n_wedges)  # Rows count downward.
        row_angles = angles[abs(row)]
        for image in range(n_images):
            line, piece = spectra[image, row], flat[image]
            origin = 4 * n_wedges - 0.5 - first[image] % (2 * n_wedges)
            for column in range(width):  # Apart from the scattering, this vectorises.
                position = origin + wedges_up * row_angles[column]
                below = np.int32(position)
                share = smooth_step(position - below)
                numbers[column] = below
                windows[0, column], windows[1, column] = math.sqrt(1 - share), math.sqrt(share)
            for k in range(np.uintp(start), np.uintp(stop)):
                value = line[k] * weights[k]
                for side in range(2):
                    wedge = np.uintp(numbers[k] + side)
                    if offsets[wedge] < 0:
                        continue
                    cell = np.uintp(offsets[wedge] + cells[opposite[wedge], k])
                    real = windows[side, k]
                    imag = -real if opposite[wedge] else real
                    if adjoint:
                        back = complex(piece[cell].real * real, piece[cell].imag * imag)
                        line[k] += back * weights[k].conjugate()
                    else:
                        piece[cell] += complex(value.real * real, value.imag * imag)
            if adjoint and start == 0:
                spectra[image, -row, 0] = line[0].conjugate()


@kernel
def bin_power(
    spectra: np.ndarray,
    power: np.ndarray,
    angles: np.ndarray,
    ring: tuple,
    steps: tuple,
    last: tuple,
) -> None:
    n_directions = power.shape[1]
    squares = np.empty(last[1] + 1)
    for row in range(-last[0], last[0] + 1):
        start, stop = _ring_row(ring, row * steps[0], steps[1], squares)
        start = max(start, int(row >= 0))
        origin, bins_up = (0, n_directions) if row < 0 else (n_directions, -n_directions)
        row_angles = angles[abs(row)]
        for k in range(np.uintp(start), np.uintp(stop)):
            position = origin + bins_up * np.float64(row_angles[k])
            below = min(int(position), n_directions - 1)
            above, share = (below + 1 if below + 1 < n_directions else 0), position - below
            for image in range(len(spectra)):
                wave = np.complex128(spectra[image, row, k])
                value = squares[k] * (wave.real * wave.real + wave.imag * wave.imag)
                power[image, np.uintp(below)] += value * (1 - share)
                power[image, np.uintp(above)] += value * share
