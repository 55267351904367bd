import numpy as np
from numpy.testing import assert_allclose

from skriesz import RieszFilterbank
from skriesz.riesz import _tensor


def test_long_axes_are_blurred_like_short_ones(monkeypatch):
    volumes = np.random.default_rng(0).normal(size=(2, 12, 15, 18))
    features = RieszFilterbank(2, 2, "first", spatial_dims=3)
    expected = features.fit_transform(volumes)
    monkeypatch.setattr(_tensor, "_LONGEST_MATRIX", 0)
    assert_allclose(features.fit_transform(volumes), expected, rtol=1e-4)
