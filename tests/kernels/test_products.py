"""The blocked products and the sums of waves, against BLAS and FFTs."""

from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skriesz._kernels.products import add_products
from skriesz._utils.fourier import half_spectra
from skriesz.riesz._filters import Simoncelli, band
from skriesz.riesz._synthesis import Synthesis


@given(st.integers(1, 13), st.integers(1, 13), st.integers(1, 70))
def test_products_are_added_for_any_sizes(n_left, n_right, count):
    left, right = np.random.default_rng(0).normal(size=(2, 13, 70)).astype("f4")
    out = np.ones((n_left, n_right), "f4")
    add_products(left, right, count, False, out)
    assert_allclose(out, 1 + left[:n_left, :count] @ right[:n_right, :count].T, atol=1e-4)


@given(
    st.lists(st.integers(1, 20), min_size=1, max_size=2),
    st.integers(16, 70),
    st.integers(0, 30),
    st.integers(0, 3),
    st.sampled_from([0, 1, 1.5, 3]),
)
def test_summed_waves_are_the_inverse_fft(first_lengths, width, excess, order, level):
    grid = (*first_lengths, width)
    shape = tuple(n + excess for n in grid)
    spectra = half_spectra(np.random.default_rng(0).normal(size=(2, *shape)).astype("f4"))
    filters = band(shape, (1.0,) * len(grid), Simoncelli(level), (order + 1, order))
    summing = Synthesis.of(filters, grid)
    with mock.patch("skriesz.riesz._synthesis._MOST_SUMMED", 0):
        by_ffts = Synthesis.of(filters, grid)
    assert summing.waves is not None
    assert by_ffts.waves is None
    assert_allclose(summing(spectra), by_ffts(spectra), atol=1e-5)
