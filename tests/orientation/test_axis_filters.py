import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from skriesz.orientation._axes import filtered, gaussian


@pytest.mark.parametrize("sigma", [0.5, 0.8, 2, 3])
@pytest.mark.parametrize("step", [1, 3])
def test_gaussians_are_scipys_whether_or_not_they_slide(sigma, step):
    image = np.random.default_rng(0).normal(size=(14, 37))
    filters = [gaussian(np.arange(0, n, step), n, sigma) for n in image.shape]
    assert filters[1].slides == (step == 1)
    radius = filters[0].weights.shape[1] // 2
    expected = ndimage.gaussian_filter(image, sigma, mode="constant", radius=radius)
    assert_allclose(filtered(image, filters), expected[::step, ::step], atol=1e-14)
