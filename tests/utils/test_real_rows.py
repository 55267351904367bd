import numpy as np
import pytest
from numpy.testing import assert_allclose

from skriesz._utils.real_rows import real_rows, row_spectra


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shape", [(2, 4, 113), (2, 3, 254), (1, 1, 127), (2, 3, 3, 131), (2, 3, 8)]
)
def test_rows_have_numpys_transforms(shape, dtype):
    images = np.random.default_rng(0).normal(size=shape[::-1]).astype(dtype).T
    spectra, tolerance = row_spectra(images), 100 * np.finfo(dtype).eps
    assert_allclose(spectra, np.fft.rfft(images, norm="forward"), atol=tolerance)
    spectra *= 1 + 1j  # The inverse must ignore imaginary parts that no real row has.
    rows = real_rows(spectra, shape[-1])
    assert rows.dtype == dtype
    assert_allclose(rows, np.fft.irfft(spectra, shape[-1], norm="forward"), atol=tolerance)


def test_images_do_not_share_rounding_errors():
    images = np.zeros((2, 3, 113))
    images[0] = 1e30
    assert not row_spectra(images)[1].any()
