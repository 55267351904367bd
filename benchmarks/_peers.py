"""Other packages doing our jobs. They come with the "benchmarks" extra, on Python 3.14."""

import functools
import itertools
import os

import numpy as np
from scipy import fft, ndimage
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.filters import gabor_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

# It would compile every kernel that it has on import, which takes minutes.
os.environ["PICTOLOGICS_DISABLE_WARMUP"] = "1"


def pictologics_maps(image, order, n_scales):
    from pictologics.filters import riesz_simoncelli

    indices = [i for i in itertools.product(range(order + 1), repeat=image.ndim) if sum(i) == order]
    return [riesz_simoncelli(image, level=j + 1, order=i) for j in range(n_scales) for i in indices]


def lbp_histograms(image):
    """scikit-image's uniform local binary patterns at three radii."""
    codes = [local_binary_pattern(image, 8 * r, r, "uniform").astype(int) for r in (1, 2, 3)]
    counts = [np.bincount(c.ravel(), minlength=8 * r + 2) for r, c in enumerate(codes, 1)]
    return np.concatenate(counts) / image.size


def gabor_statistics(image):
    """scikit-image's Gabor kernels at 4 octaves and 8 angles.

    Log means and deviations of the magnitudes are made rotation-invariant by the modulus of
    their Fourier transform over the angles.
    """
    image = ((image - image.mean()) / image.std()).astype(np.float32)
    magnitudes = np.abs(fft.ifft2(fft.fft2(image) * _gabor_bank(image.shape)))
    statistics = np.log([magnitudes.mean(axis=(2, 3)), magnitudes.std(axis=(2, 3))])
    spectrum = fft.rfft(statistics)
    return np.r_[spectrum[..., 0].real.ravel(), np.abs(spectrum[..., 1:]).ravel()]


@functools.lru_cache(4)
def _gabor_bank(shape):
    angles = np.pi * np.arange(8) / 8
    bank = [[fft.fft2(gabor_kernel(0.35 / 2**j, a), shape) for a in angles] for j in range(4)]
    return np.array(bank, np.complex64)


def colour_lbp_histograms(image):
    """The same for each channel."""
    return np.concatenate([lbp_histograms(channel) for channel in np.moveaxis(image, -1, 0)])


def colour_histogram(image):
    """The shares of 8×8×8 cells of an 8-bit image's colours, and of 32 levels of each channel."""
    pixels = image.reshape(-1, 3)
    cells = np.bincount((pixels // 32) @ [64, 8, 1], minlength=512)
    levels = [np.bincount(channel // 8, minlength=32) for channel in pixels.T]
    return np.concatenate([cells, *levels]) / len(pixels)


def lbp_classifier(images, labels):
    """Those histograms, of each channel, with an SVM."""
    describe = lbp_histograms if images[0].ndim == 2 else colour_lbp_histograms
    return make_pipeline(StandardScaler(), SVC()).fit([describe(image) for image in images], labels)


def cooccurrences(image, labels):
    rows = []
    for box in ndimage.find_objects(labels):
        matrix = graycomatrix(image[box] >> 3, [1, 2], np.arange(4) * np.pi / 4, 32)
        rows.append(
            [graycoprops(matrix, p) for p in ("contrast", "correlation", "energy", "homogeneity")]
        )
    return rows
