"""Moving curvelet rings and wedges between a spectrum and small grids; power by direction.

Windows are the same above and below the x axis, so they are computed for one quadrant. A ring's
rows are too short for vector instructions, so its frequencies are listed in blocks of many rows.
"""

import math
from typing import Any

import numpy as np

from skriesz._kernels.compile import inlined, kernel

_BLOCK = 512


@inlined
def smooth_step(x: float) -> float:
    """A squared window's rise over 0 to 1; its neighbour's fall is 1 minus this."""
    x = min(max(x, 0.0), 1.0)
    return min(x * x * (3 - 2 * x), 1.0)


@inlined
def _rise(x: Any, real: Any) -> Any:
    """The root of `smooth_step`, in the precision `real`."""
    x = min(max(x, real(0)), real(1))
    return x * np.sqrt(real(3) - x - x)


@kernel
def _fill_radial(
    ring: tuple, steps: tuple, rows: np.ndarray, columns: np.ndarray, windows: np.ndarray
) -> None:
    inner, outer, _, polar = ring
    real = windows.dtype.type
    rising, offset = (real(1 / inner), real(-1)) if inner > 0 else (real(0), real(1))
    falling, tall, wide = real(1 / outer), real(steps[0]), real(steps[1])
    for k in range(len(windows)):
        up, right = real(np.int32(rows[k])) * tall, real(np.int32(columns[k])) * wide
        radius = np.sqrt(up * up + right * right) if polar else max(up, right)
        windows[k] = _rise(radius * rising + offset, real) * _rise(real(2) - radius * falling, real)


@inlined
def _columns_within(radius: float, polar: bool, up: float, step: float, width: int) -> int:
    if up >= radius:
        return 0
    right = math.sqrt(radius * radius - up * up) if polar else radius
    return math.ceil(min(right / step, width))


@kernel
def _list_block(
    ring: tuple, steps: tuple, last: tuple, sector: tuple, row: int, block: tuple
) -> tuple[int, int]:
    """List frequencies and their radial windows from `row` on; return the next row, and a count.

    `sector` bounds the ratio of a frequency's distance to the right to that upward.
    """
    (inner, _, reach, polar), (rows, columns, windows) = ring, block
    count, width = 0, last[1] + 1
    while row <= last[0] and count + width <= len(rows):
        up = row * steps[0]
        start = _columns_within(inner, polar, up, steps[1], width)
        stop = _columns_within(reach - 1e-12, polar, up, steps[1], width)
        start = max(start, int(min(up * sector[0] / steps[1], width)))
        if sector[1] < math.inf:
            stop = int(min(stop, up * sector[1] / steps[1] + 1))
        for column in range(start, stop):
            rows[np.uintp(count)], columns[np.uintp(count)] = row, column
            count += 1
        row += 1
    _fill_radial(ring, steps, rows, columns, windows[:count])
    return row, count


@inlined
def _new_block(last: tuple, dtype: Any) -> tuple:
    size = _BLOCK + last[1]
    return np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, dtype)


@kernel
def _phases(shift: float, last: int, gain: float, like: np.ndarray) -> np.ndarray:
    """The factors that put samples at the cells' centres."""
    phases = np.empty(last + 1, like.dtype)
    for k in range(last + 1):
        phases[k] = complex(gain * math.cos(shift * k), gain * math.sin(shift * k))
    return phases


@inlined
def _scaled(value: Any, real: Any, imag: Any, kind: Any) -> Any:
    return kind(complex(value.real * real, value.imag * imag))


@kernel
def move_ring(
    spectra: np.ndarray,
    pieces: np.ndarray,
    ring: tuple,
    steps: tuple,
    last: tuple,
    shifts: tuple,
    gain: float,
    adjoint: bool,
) -> None:
    height, kind = spectra.shape[1], spectra.dtype.type
    downs = _phases(shifts[0], last[0], gain, spectra)
    rights = _phases(shifts[1], last[1], 1.0, spectra)
    block = rows, columns, windows = _new_block(last, spectra.real.dtype)
    weights, row = np.empty(len(rights), spectra.dtype), 0
    while row <= last[0]:
        row, count = _list_block(ring, steps, last, (0.0, math.inf), row, block)
        while count:  # The block's rows, from its last.
            up, stop = np.intp(rows[count - 1]), np.intp(columns[count - 1]) + 1
            start = _columns_within(ring[0], ring[3], up * steps[0], steps[1], stop)
            count -= stop - start
            radial, turns = windows[count:], rights[start:stop]
            for side in range(2 if 0 < 2 * up < height else 1):
                down, turn = (up, downs[up]) if side else (-up, downs[up].conjugate())
                for k in range(len(turns)):
                    weights[k] = _scaled(turn * turns[k], radial[k], radial[k], kind)
                for image in range(len(spectra)):
                    line, piece = spectra[image, down, start:], pieces[image, down, start:]
                    if adjoint:
                        for k in range(len(turns)):
                            line[k] += piece[k] * weights[k].conjugate()
                    else:
                        for k in range(len(turns)):
                            piece[k] = line[k] * weights[k]


@kernel
def _fill_targets(
    directions: np.ndarray,
    cells: np.ndarray,
    numbering: tuple,
    layout: tuple,
    targets: np.ndarray,
    windows: np.ndarray,
) -> None:
    """In both wedges that hold a frequency: its cell, and the factors of its two parts."""
    (origin, rate), (n_wedges, n_pieces, n_cells) = numbering, layout
    real, whole = directions.dtype.type, int(origin)
    # Whole wedges are counted apart, so that positions are small and precise.
    fraction, circle = real(origin - whole + n_wedges), np.int32(2 * n_wedges)
    for k in range(len(directions)):
        position = fraction + real(rate) * directions[k]
        past = position - real(np.int32(position))
        own, opposite = cells[0, k], cells[1, k]
        for side in range(2):
            number = np.int32(np.int32(position) + whole + side - n_wedges)
            number = np.int32(number + circle if number < 0 else number)
            number = np.int32(number - circle if number >= circle else number)
            # A frequency in the far half of the circle goes, conjugated, to the opposite wedge.
            is_far = number >= np.int32(n_wedges)
            slot = np.int32(number - n_wedges if is_far else number)
            is_kept = slot < np.int32(n_pieces)
            window = _rise(past if side else real(1) - past, real) * real(is_kept)
            targets[side, k] = (slot * n_cells if is_kept else 0) + (opposite if is_far else own)
            windows[2 * side, k], windows[2 * side + 1, k] = window, -window if is_far else window


@kernel
def _scatter(
    spectrum: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    pieces: np.ndarray,
    targets: np.ndarray,
    windows: np.ndarray,
    adjoint: bool,
) -> None:
    kind = spectrum.dtype.type
    for k in range(len(sources)):
        source, one, other = sources[k], targets[0, k], targets[1, k]
        if adjoint:
            value = _scaled(pieces[one], windows[0, k], windows[1, k], kind)
            value += _scaled(pieces[other], windows[2, k], windows[3, k], kind)
            spectrum[source] += value * weights[k].conjugate()
        else:
            value = spectrum[source] * weights[k]
            pieces[one] += _scaled(value, windows[0, k], windows[1, k], kind)
            pieces[other] += _scaled(value, windows[2, k], windows[3, k], kind)


@kernel
def _wrapped(last: int, length: int, stride: int) -> np.ndarray:
    """Where the indices up to `last`, and their negatives, fall on an axis of a grid."""
    places, place = np.empty((2, last + 1), np.uint32), 0
    for index in range(last + 1):
        places[0, index], places[1, index] = (
            place * stride,
            (length - place if place else 0) * stride,
        )
        place = place + 1 if place + 1 < length else 0
    return places


@kernel
def move_wedges(
    spectra: np.ndarray,
    pieces: np.ndarray,
    angles: np.ndarray,
    first: np.ndarray,
    n_wedges: int,
    sector: tuple,
    ring: tuple,
    steps: tuple,
    last: tuple,
    shifts: tuple,
    gain: float,
    adjoint: bool,
) -> None:
    n_images, n_pieces, n_rows, n_columns = pieces.shape
    (height, width), kind = spectra.shape[1:], spectra.dtype.type
    flat_spectra, flat_pieces = spectra.reshape(n_images, -1), pieces.reshape(n_images, -1)
    downs = _phases(shifts[0], last[0], gain, spectra)
    rights = _phases(shifts[1], last[1], 1.0, spectra)
    row_cells, column_cells = _wrapped(last[0], n_rows, n_columns), _wrapped(last[1], n_columns, 1)
    block = rows, columns, radial = _new_block(last, angles.dtype)
    size, layout, row = len(rows), (n_wedges, n_pieces, n_rows * n_columns), 0
    # These have a first axis for the frequencies above the x axis, and those below it.
    sources, weights = np.empty((2, size), np.uintp), np.empty((2, size), spectra.dtype)
    cells, directions = np.empty((2, 2, size), np.uint32), np.empty(size, angles.dtype)
    targets, windows = np.empty((2, size), np.uint32), np.empty((4, size), angles.dtype)
    while row <= last[0]:
        row, count = _list_block(ring, steps, last, sector, row, block)
        for k in range(count):
            up, right = rows[k], columns[k]
            turn, across = _scaled(downs[up], radial[k], radial[k], kind), rights[right]
            # The axes belong to one side each, or their frequencies would count twice.
            weights[0, k] = turn.conjugate() * across if up else kind(0)
            weights[1, k] = turn * across if right else kind(0)
            sources[0, k] = (height - np.intp(up) if up else 0) * width + right
            sources[1, k] = np.intp(up) * width + right
            down, back = row_cells[0, up], row_cells[1, up]
            ahead, behind = column_cells[0, right], column_cells[1, right]
            cells[0, 0, k], cells[0, 1, k] = back + ahead, down + behind
            cells[1, 0, k], cells[1, 1, k] = down + ahead, back + behind
            directions[k] = angles[up, right]
        for image in range(n_images):
            spectrum, piece = flat_spectra[image], flat_pieces[image]
            for side in range(2):
                numbering = (-0.5 - first[image]) % (2 * n_wedges), (1 - 2 * side) * n_wedges
                _fill_targets(directions[:count], cells[side], numbering, layout, targets, windows)
                listed = sources[side, :count]
                _scatter(spectrum, listed, weights[side], piece, targets, windows, adjoint)
    if adjoint:  # The first column holds each frequency twice.
        for image in range(n_images):
            for row in range(1, last[0] + 1):
                spectra[image, row, 0] = spectra[image, -row, 0].conjugate()


@inlined
def _power(wave: Any) -> float:
    return np.float64(wave.real) ** 2 + np.float64(wave.imag) ** 2


@kernel
def bin_power(
    spectra: np.ndarray,
    power: np.ndarray,
    angles: np.ndarray,
    ring: tuple,
    steps: tuple,
    last: tuple,
) -> None:
    height, n_directions = spectra.shape[1], power.shape[1]
    block = rows, columns, windows = _new_block(last, angles.dtype)
    row = 0
    while row <= last[0]:
        row, count = _list_block(ring, steps, last, (0.0, math.inf), row, block)
        for k in range(count):
            up, right = rows[k], columns[k]
            position, square = n_directions * np.float64(angles[up, right]), windows[k] ** 2
            near = np.uintp(np.intp(position))
            share, far = position - near, near + np.uintp(1)
            mirrored = np.uintp(n_directions) - near if near else near
            # The axes belong to one side each, or their frequencies would count twice.
            upper, lower = square * (up > 0), square * (right > 0)
            opposite = np.uintp(height - up if up else 0)
            for image in range(len(spectra)):
                above = upper * _power(spectra[image, opposite, right])
                below = lower * _power(spectra[image, up, right])
                power[image, near] += above * (1 - share)
                power[image, far] += above * share
                power[image, mirrored] += below * (1 - share)
                power[image, np.uintp(n_directions) - far] += below * share
