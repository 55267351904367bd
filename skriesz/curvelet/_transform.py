"""The fast discrete curvelet transform by wrapping, and its inverse."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from skriesz._utils import buffers
from skriesz._utils.fourier import COMPLEX_PRIMES, fast_length, half_spectra
from skriesz._utils.limits import check_output_size, check_size
from skriesz._utils.scales import warn_if_too_coarse
from skriesz.curvelet._filters import (
    Scale,
    Wedges,
    check_tiling,
    cone_start,
    tiling,
    useful_curvelet_scales,
    wedge_extent,
)
from skriesz.curvelet._wrapping import Spectra


def curvelet_transform(
    image: ArrayLike, n_scales: int = 5, n_angles: int = 16, wedges: Wedges = "polar"
) -> list[list[np.ndarray]]:
    """Split images into decimated bands of one scale and direction.

    The transform is a tight frame: the squared moduli of all coefficients sum to the squared
    pixels. Images are taken as periodic, and are not standardised.

    Parameters
    ----------
    image : real array of shape (..., height, width)
        A grey image of any size, or a stack of them. float32 is transformed in single
        precision, and every other type in double.
    n_scales : int, default=5
        Number of scales, from 2 to 12, counting the isotropic coarsest and finest.
    n_angles : int, default=16
        Wedges around the whole circle at the second scale: a multiple of 4, at least 8. They
        double at the third scale, and at every second one from there.
    wedges : {"polar", "cartesian"}, default="polar"
        Rings cut at even angles, or concentric squares cut at even slopes.

    Returns
    -------
    list of lists of arrays of shape (..., rows, columns)
        ``coefficients[scale][wedge]``, from coarse to fine. The first and last scale hold one
        real band. The others hold the complex wedges of half the circle, since the other half
        is conjugate. Of n polar wedges, number k holds the waves that travel at about
        ``180 (k + 1/2) / n`` degrees, counter-clockwise from the x axis as displayed.

    Examples
    --------
    >>> [len(scale) for scale in curvelet_transform(np.zeros((128, 128)))]
    [1, 8, 16, 16, 1]
    """
    check_tiling(n_scales, n_angles, wedges)
    scales = tiling(n_scales, n_angles, wedges)
    pixels = _check_images(image)
    stack, shape = pixels.shape[:-2], pixels.shape[-2:]
    dtype = _precision(pixels)
    n_reals = sum(
        math.prod(grid) * scale.n_wedges for scale in scales for grid in _grids(scale, shape)
    )
    check_output_size((*stack, n_reals), dtype, "Transform fewer images, or tiles, at a time.")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise ValueError("The image contains NaN or infinity. Fill those pixels first.")
    warn_if_too_coarse(n_scales, useful_curvelet_scales(min(shape)), min(shape))

    spectra = _spectra(pixels.reshape(-1, *shape), dtype)
    coefficients = []
    for scale in scales:
        grids = _grids(scale, shape)
        bands: dict[int, np.ndarray] = {}
        if scale.is_directional:
            for numbers, grid in zip(_cones(scale), grids, strict=True):
                first = np.full(len(spectra.values), float(numbers[0]))
                cone = spectra.wedges(scale, grid, first, len(numbers), _gain(scale, grid, shape))
                cone = cone.swapaxes(0, 1).reshape(-1, *stack, *grid)
                bands.update(zip(numbers, cone, strict=True))
        else:
            band = spectra.isotropic_band(scale, grids[0], _gain(scale, grids[0], shape))
            bands[0] = band.reshape(*stack, *grids[0])
        coefficients.append([bands[number] for number in range(scale.n_wedges)])
    return coefficients


def inverse_curvelet_transform(
    coefficients: Sequence[Sequence[np.ndarray]], wedges: Wedges = "polar"
) -> np.ndarray:
    """Rebuild images from their curvelet coefficients.

    This is also the transform's adjoint, so edited coefficients give the image whose own
    coefficients are nearest to them.

    Parameters
    ----------
    coefficients : list of lists of arrays
        As `curvelet_transform` returns them.
    wedges : {"polar", "cartesian"}, default="polar"
        As given to `curvelet_transform`.

    Returns
    -------
    real array of shape (..., height, width)
    """
    scales = _check_coefficients(coefficients, wedges)
    finest = np.asarray(coefficients[-1][0])
    shape, dtype = finest.shape[-2:], _precision(finest)
    n_images = math.prod(finest.shape[:-2])
    values = np.zeros((n_images, shape[0], shape[1] // 2 + 1), np.result_type(dtype, np.complex64))
    spectra = Spectra(values, shape)
    for scale, bands in zip(scales[1:-1], coefficients[1:-1], strict=True):
        for numbers in _cones(scale):
            grid = np.shape(bands[numbers[0]])[-2:]
            cone = np.stack([np.reshape(bands[number], (-1, *grid)) for number in numbers], axis=1)
            first, gain = np.full(n_images, float(numbers[0])), _gain(scale, grid, shape)
            # `_gain` is for a wedge and its conjugate, and a half spectrum holds one of them.
            spectra.add_wedges(scale, cone.astype(values.dtype, copy=False), first, gain / 2)
    for end in (0, -1):
        band: np.ndarray = np.real(coefficients[end][0]).astype(dtype, copy=False)
        gain = _gain(scales[end], band.shape[-2:], shape)
        spectra.add_isotropic_band(scales[end], band.reshape(-1, *band.shape[-2:]), gain)
    return fft.irfft2(values, shape).reshape(finest.shape)


def _spectra(pixels: np.ndarray, dtype: type) -> Spectra:
    if pixels.dtype != dtype:
        given, pixels = pixels, buffers.empty(pixels.shape, dtype)
        pixels[...] = given
    return Spectra(half_spectra(pixels), pixels.shape[1:])


def _gain(scale: Scale, grid: tuple[int, ...], shape: tuple[int, ...]) -> float:
    """What gives samples the energy of a whole band, and a wedge that of its conjugate too."""
    return math.sqrt((1 + scale.is_directional) * math.prod(shape) / math.prod(grid))


def _precision(array: np.ndarray) -> type:
    return np.float32 if array.dtype.char == "f" else np.float64


def _cones(scale: Scale) -> list[list[int]]:
    """The numbers of the wedges around the x axis, and of those around the y axis."""
    numbers = [(cone_start(scale) + k) % scale.n_wedges for k in range(scale.n_wedges)]
    return [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]]


@functools.lru_cache(1024)
def _grids(scale: Scale, shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The smallest fast grids that lose nothing: one for each cone, or for an isotropic band."""
    if scale.outer == math.inf:
        return [shape]
    extents = [(4 * scale.outer, 4 * scale.outer)]
    if scale.is_directional:
        length, width = wedge_extent(scale)
        extents = [(width, length), (length, width)]
    return [
        tuple(
            fast_length(int(n * part) + 1, COMPLEX_PRIMES)
            for n, part in zip(shape, extent, strict=True)
        )
        for extent in extents
    ]


def _check_images(image: Any) -> np.ndarray:
    if np.ma.is_masked(image):
        raise ValueError(
            "curvelet_transform takes no masks. Fill the masked pixels, or use "
            "CurveletPOFeatures or KDEFeatures, which describe a region."
        )
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"The image has dtype {pixels.dtype}; pixels must be real or boolean.")
    if pixels.ndim < 2:
        raise ValueError(f"The image has shape {pixels.shape}, not (..., height, width).")
    if pixels.ndim > 2 and pixels.shape[-1] in (3, 4) and min(pixels.shape[-3:-1]) > 4:
        raise ValueError(
            f"The image has shape {pixels.shape}, which looks like colour. Convert it to grey, "
            "or move its channels first with np.moveaxis(image, -1, 0)."
        )
    check_size("The image", pixels.shape[-2:] if pixels.size else pixels.shape)
    return pixels


def _check_coefficients(coefficients: Sequence[Sequence[np.ndarray]], wedges: str) -> list[Scale]:
    """The tiling that gave `coefficients`, once every band is known to fit it."""
    if (
        not isinstance(coefficients, Sequence)
        or len(coefficients) < 2
        or len(coefficients[-1]) != 1
        or np.ndim(coefficients[-1][0]) < 2
    ):
        raise ValueError("coefficients must be the lists that curvelet_transform returns.")
    n_angles = 2 * len(coefficients[1]) if len(coefficients) > 2 else 8
    check_tiling(len(coefficients), n_angles, wedges)
    scales = tiling(len(coefficients), n_angles, wedges)
    full_shape = np.shape(coefficients[-1][0])
    for index, (scale, bands) in enumerate(zip(scales, coefficients, strict=True)):
        grids = _grids(scale, full_shape[-2:])
        upright = _cones(scale)[1] if scale.is_directional else []
        expected = [(*full_shape[:-2], *grids[k in upright]) for k in range(scale.n_wedges)]
        if [np.shape(band) for band in bands] != expected:
            raise ValueError(
                f"The bands of coefficients[{index}] do not have the shapes of {wedges} wedges "
                f"for an image of shape {full_shape}. Pass the same wedges as to "
                "curvelet_transform, and set a band to zero instead of removing it."
            )
    return scales
