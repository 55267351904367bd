import tracemalloc

import numpy as np

from skriesz._utils import buffers

SHAPE = 300, 300


def test_memory_is_used_again_and_zeroed():
    first = buffers.empty(SHAPE, "f8")
    first[:], address = 1, first.ctypes.data
    del first
    second = buffers.zeros(SHAPE, "c8")
    assert second.ctypes.data == address
    np.testing.assert_array_equal(second, np.zeros(SHAPE, "c8"), strict=True)


def test_memory_is_not_used_again_while_any_view_of_it_lives():
    view = buffers.empty(SHAPE, "f8").T[::2].view("i8")[3]
    others = [buffers.empty(SHAPE, "f8") for _ in range(20)]
    assert not any(np.shares_memory(view, other) for other in others)


def test_idle_memory_is_bounded():
    tracemalloc.start()
    arrays = [buffers.empty([2**k], "u1") for k in range(19, 27) for _ in range(8)]
    del arrays
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 2**25 < held < 100 * 2**20
