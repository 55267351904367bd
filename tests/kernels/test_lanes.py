"""Each lane operation, compiled and as plain Python, against NumPy."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skriesz._kernels.lanes import (
    WIDTH,
    absolute,
    backwards,
    copysign,
    deposit,
    fetch,
    full,
    load,
    maximum,
    narrow,
    read_narrow,
    scratch,
    sqrt,
    store,
    swapped_pairs,
    where_greater,
    write,
)

A, B = np.random.default_rng(0).normal(size=(2, WIDTH)).astype(np.float32)
B[:4] = A[:4]
compiled_and_plain = pytest.mark.parametrize(
    "build", [numba.njit, lambda f: f], ids=["jit", "plain"]
)


def operations(rows):
    a, b = load(rows, 0), load(rows, 1)
    total = full(2)
    total += a
    total *= b
    total -= 1
    total /= 4
    results = (
        a + b,
        a - b,
        a * b,
        a / b,
        3 - a,
        1 / a * 0.5,
        total,
        full(True),
        absolute(a),
        sqrt(absolute(b)),
        copysign(a, b),
        copysign(2, b),
        maximum(a, b),
        maximum(a, 0),
        where_greater(a, b, 1, b),
    )
    for row, result in enumerate(results):
        store(rows, 2 + row, result)


@compiled_and_plain
def test_operations_equal_numpys(build):
    expected = [A, B, A + B, A - B, A * B, A / B, 3 - A, 0.5 / A, ((2 + A) * B - 1) / 4, A**0]
    expected += [abs(A), abs(B) ** 0.5, np.copysign(A, B), np.copysign(2, B)]
    expected += [np.maximum(A, B), np.maximum(A, 0), np.where(A > B, 1, B)]
    rows = scratch(len(expected))
    rows[:2] = A, B
    build(operations)(rows)
    assert_allclose(rows, expected, rtol=1e-5, atol=1e-7)


def swap_and_double(rows):
    a, b = load(rows, 0), load(rows, 1)
    a *= 2
    store(rows, 1, load(rows, 0))
    store(rows, 0, b)
    store(rows, 2, a)


@compiled_and_plain
def test_loaded_lanes_are_values_and_not_views(build):
    rows = np.array([A, B, B])
    build(swap_and_double)(rows)
    assert_array_equal(rows, [B, A, 2 * A])


@pytest.mark.parametrize("n_rows", [1, 2, 7])
def test_scratch_is_zeroed_and_starts_on_a_cache_line(n_rows):
    rows = scratch(n_rows)
    assert_array_equal(rows, np.zeros((n_rows, WIDTH), np.float32), strict=True)
    assert rows.ctypes.data % 64 == 0


@pytest.mark.parametrize("is_compiled", [True, False])
@pytest.mark.parametrize("length", [1, WIDTH - 1, WIDTH, WIDTH + 1, 3 * WIDTH])
def test_blocks_are_padded_with_zeros_and_written_back_within_bounds(length, is_compiled):
    take, give = (f if is_compiled else getattr(f, "py_func", f) for f in (fetch, deposit))
    maps = np.arange(1, 2 * length + 1, dtype=np.float32).reshape(2, length)
    guarded, rows = np.full((3, length), -1, np.float32), scratch(2)
    for start in range(0, length, WIDTH):
        rows[:] = 7
        take(rows, maps, start)
        assert_array_equal(rows, np.pad(maps, [(0, 0), (0, WIDTH)])[:, start : start + WIDTH])
        give(rows, guarded[:2], start)
    assert_array_equal(guarded, [*maps, np.full(length, -1)])


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="Only compiled code reads raw memory")
@pytest.mark.parametrize("rows", [np.zeros((3, WIDTH)), np.zeros((WIDTH, 3), np.float32).T])
def test_other_types_and_layouts_do_not_compile(rows):
    with pytest.raises(numba.TypingError):
        numba.njit(swap_and_double)(rows)


def narrow_operations(values):
    a = read_narrow(values, 3)
    write(values, 20, backwards(a) + narrow(1))
    write(values, 40, 2 * swapped_pairs(a))


@compiled_and_plain
def test_narrow_lanes_are_reordered_and_written_anywhere(build):
    values, expected = A.copy(), A.copy()
    build(narrow_operations)(values)
    expected[20:36] = A[3:19][::-1] + 1
    expected[40:56] = 2 * A[3:19].reshape(8, 2)[:, ::-1].ravel()
    assert_array_equal(values, expected)
