"""Temporary arrays whose memory is used again by the next batch.

The C library hands large freed blocks back to the system, and faults them in again page by page,
which can take longer than the filtering itself.
"""

import math
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

# Smaller arrays come cheaply from the C library, and larger ones would be too much to keep.
_LEAST_BYTES, _MOST_BYTES = 2**18, 2**25
_POOL_BYTES = 96 * 2**20


@dataclass(eq=False)
class _Block:
    memory: memoryview
    # The block is idle once this is dead. A callback would be simpler, but swallows Ctrl-C.
    user: weakref.ref[np.ndarray]


_pool: list[_Block] = []  # With the most recently used last, since those are still in the cache.
_lock = threading.Lock()


def empty(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """Like `np.empty`. The memory is offered again once the array and all its views are gone."""
    count = int(math.prod(shape))
    n_bytes = count * np.dtype(dtype).itemsize
    if not _LEAST_BYTES < n_bytes <= _MOST_BYTES:
        return np.empty(shape, dtype)
    with _lock:
        memory = _take(1 << (n_bytes - 1).bit_length())
        if memory is None:
            return np.empty(shape, dtype)
        # Through a memoryview, so that views keep this array alive, rather than the memory's owner.
        array = np.frombuffer(memory, dtype, count)
        _pool.append(_Block(memory, weakref.ref(array)))
    return array.reshape(shape)


def zeros(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """Like `np.zeros`, in memory as from `empty`."""
    if not _LEAST_BYTES < math.prod(shape) * np.dtype(dtype).itemsize <= _MOST_BYTES:
        return np.zeros(shape, dtype)
    array = empty(shape, dtype)
    array.view(np.uint8).fill(0)  # As bytes, it is as fast as the C library's.
    return array


def _take(size: int) -> memoryview | None:
    """Idle memory of this size; or new memory, if dropping idle blocks makes room for it."""
    idle = [block for block in _pool if block.user() is None]
    for block in reversed(idle):
        if len(block.memory) == size:
            _pool.remove(block)
            return block.memory
    while size + sum(len(block.memory) for block in _pool) > _POOL_BYTES:
        if not idle:
            return None
        _pool.remove(idle.pop(0))
    return np.empty(size, np.uint8).data
