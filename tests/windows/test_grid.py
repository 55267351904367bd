"""Grids of windows in two and three dimensions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from skriesz._windows.grid import Windows

# Along one axis: the window, the stride, and the pixels to spare.
axes = st.lists(
    st.tuples(st.integers(1, 5), st.integers(1, 4), st.integers(0, 60)), min_size=2, max_size=3
)


def image_and_windows(axes):
    size, stride, spare = np.transpose(axes)
    image = np.random.default_rng(0).integers(0, 1000, size + spare)
    views = sliding_window_view(image, size)[tuple(slice(None, None, step) for step in stride)]
    return image, Windows.covering(image.shape, size, stride), views


@given(axes)
def test_boxes_and_reductions_are_those_of_sliding_windows(axes):
    image, windows, views = image_and_windows(axes)
    assert views.shape == (*windows.counts, *windows.size)
    expected = views.reshape(-1, *windows.size)
    np.testing.assert_array_equal([image[box] for box in windows.boxes()], expected)
    np.testing.assert_array_equal(
        windows.reduce(np.add, image[None])[0], expected.reshape(len(expected), -1).sum(axis=1)
    )


@given(axes)
def test_blocks_hold_every_window_once(axes):
    image, windows, views = image_and_windows(axes)
    rebuilt = np.zeros_like(views)
    for place, box, block in windows.blocks():
        parts = [image[box][window] for window in block.boxes()]
        rebuilt[place] += np.reshape(parts, (*block.counts, *block.size))
    np.testing.assert_array_equal(rebuilt, views)
