import numpy as np
import pytest
from numpy.testing import assert_allclose

from skriesz._kernels.angles import DOUBLE_SERIES, SINGLE_SERIES, fibre_angles, fill_directions


@pytest.mark.parametrize(("series", "dtype"), [(SINGLE_SERIES, "f"), (DOUBLE_SERIES, "d")])
def test_directions_are_exact_to_rounding(series, dtype):
    found = np.empty((90, 130), dtype)
    fill_directions((1, 0.75), True, series, found)
    expected = np.arctan2(np.arange(90)[:, None], 0.75 * np.arange(130)) / np.pi
    assert_allclose(found, expected, rtol=0, atol=2 * np.finfo(dtype).eps)


def test_fibre_angles_cover_half_a_turn_without_its_end():
    angles = np.r_[np.linspace(0, 3.14, 200), -1e-9]
    across = np.cos(angles), np.sin(angles)
    tensors = np.float32([across[0] ** 2, across[0] * across[1], across[1] ** 2])
    assert_allclose(fibre_angles(*tensors), [angles, np.ones(201)], atol=1e-6)
