"""Temporary arrays whose memory is used again by the next batch.

The C library hands large freed blocks back to the system, and faults them in again page by page,
which can take longer than the filtering itself.
"""

import math
import weakref
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

_MOST_IDLE_BYTES = 96 * 2**20
# Idle blocks of 2^k bytes, by k. Appending and popping are safe under threads.
_IDLE: dict[int, list[np.ndarray]] = {k: [] for k in range(19, 26)}


def empty(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """Like `np.empty`. The memory is offered again once the array and all its views are gone."""
    k = _size_class(shape, dtype)
    if k not in _IDLE:
        return np.empty(shape, dtype)
    try:
        block = _IDLE[k].pop()
    except IndexError:
        if not _has_room(2**k):  # Blocks of other sizes are left from another job.
            for blocks in _IDLE.values():
                blocks.clear()
        block = np.empty(2**k, np.uint8)
    # Through a memoryview, so that views keep this array alive, rather than the block.
    array = np.frombuffer(block.data, dtype, math.prod(shape))
    weakref.finalize(array, _offer, k, block).atexit = False
    return array.reshape(shape)


def zeros(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """Like `np.zeros`, in memory as from `empty`."""
    if _size_class(shape, dtype) not in _IDLE:
        return np.zeros(shape, dtype)
    array = empty(shape, dtype)
    array.view(np.uint8).fill(0)  # As bytes, it is as fast as the C library's.
    return array


def _size_class(shape: Sequence[int], dtype: DTypeLike) -> int:
    return (int(math.prod(shape)) * np.dtype(dtype).itemsize - 1).bit_length()


def _offer(k: int, block: np.ndarray) -> None:
    if _has_room(2**k):
        _IDLE[k].append(block)


def _has_room(n_bytes: int) -> bool:
    return n_bytes + sum(len(blocks) << k for k, blocks in _IDLE.items()) <= _MOST_IDLE_BYTES
