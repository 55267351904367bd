"""Riesz response maps."""

import math
from typing import Literal

import numpy as np

from skriesz._input.batches import not_finite
from skriesz._input.colours import luminance
from skriesz._input.samples import Sample
from skriesz._input.scans import ImageLike
from skriesz._input.single import load_single
from skriesz._utils.cache import memoize
from skriesz._utils.checks import check_integer, check_option, check_positive
from skriesz._utils.fourier import BOUNDARIES, half_spectra, pad, padding
from skriesz._utils.limits import MAX_SCALES, check_output_size, check_size
from skriesz._utils.scales import useful_scales, warn_if_too_coarse
from skriesz._utils.types import Spacing, SpatialDims
from skriesz.riesz._filters import LaplacianOfGaussian, Simoncelli, band, check_order
from skriesz.riesz._synthesis import synthesise

_band = memoize(band)


def riesz_transform(
    image: ImageLike,
    order: int = 4,
    n_scales: int = 4,
    boundary: Literal["periodic", "mirror", "nearest", "zero"] = "periodic",
    *,
    channel_axis: int | None = None,
    spatial_dims: SpatialDims = 2,
    spacing: Spacing | None = None,
    resolution: float | None = None,
    profile: Literal["simoncelli", "log"] = "simoncelli",
    sigma: float | None = None,
    frequency_grid: Literal["dft", "ibsi"] = "dft",
) -> np.ndarray:
    """Filter an image or a volume with Riesz wavelets.

    Parameters
    ----------
    image : array, PIL image, path or Scan
        One image or volume. Colour becomes luminance, and masked pixels take the others'
        mean. Contrast is kept.
    order : int, default=4
        The order N of the Riesz transform: up to 20, or 10 for volumes. 0 gives the plain
        wavelet.
    n_scales : int, default=4
        Number of octaves, finest first.
    boundary : {"periodic", "mirror", "nearest", "zero"}, default="periodic"
        How the image continues past its edges. All but "periodic" pad it by two
        wavelengths of the coarsest scale, or by its own size if that is less.
    channel_axis : int, optional
        The axis of an array that holds its channels. Three become luminance, and any other
        number their mean.
    spatial_dims : {2, 3}, default=2
        2 for an image, 3 for a volume.
    spacing : float or sequence of float, optional
        A pixel's size along each axis, unless the image carries its own.
    resolution : float, optional
        The pixel size from which scales are counted; by default the coarsest spacing.
    profile : {"simoncelli", "log"}, default="simoncelli"
        The radial profile: Simoncelli's wavelet, or a Laplacian of Gaussian.
    sigma : float, optional
        For ``profile="log"``, the finest scale's deviation in the units of the spacing; by
        default the resolution. It doubles with each scale. Derivatives are per pixel of
        the resolution.
    frequency_grid : {"dft", "ibsi"}, default="dft"
        "ibsi" samples Simoncelli's wavelets at ``linspace(-π, π, n)``, as the IBSI's
        reference maps do, and keeps the real part. The IBSI defines the Laplacian of
        Gaussian in space, so for that profile the two grids are the same.

    Returns
    -------
    array of shape (n_scales, n_components, height, width), or likewise in 3-D
        Components are in lexicographic order of their derivative orders along the axes:
        in 2-D, component ``n`` is R^(n, order − n). The dtype is float32 where that holds
        the image's values exactly, and float64 otherwise.

    Examples
    --------
    >>> import numpy as np
    >>> riesz_transform(np.eye(64), order=2, n_scales=3).shape
    (3, 3, 64, 64)
    """
    check_option("spatial_dims", spatial_dims, (2, 3))
    check_order(order, spatial_dims)
    check_integer("n_scales", n_scales, 1, MAX_SCALES)
    check_option("boundary", boundary, BOUNDARIES)
    check_option("profile", profile, ("simoncelli", "log"))
    check_option("frequency_grid", frequency_grid, ("dft", "ibsi"))
    for name, value in (("resolution", resolution), ("sigma", sigma)):
        if value is not None:
            check_positive(name, value)
    if sigma is not None and profile != "log":
        raise ValueError('sigma belongs to the Laplacian of Gaussian; set profile="log".')
    order, n_scales = int(order), int(n_scales)
    sample = load_single(image, spatial_dims, channel_axis, spacing)
    physical = sample.spacing or (1.0,) * spatial_dims
    resolution = resolution or max(physical)
    relative = tuple(size / resolution for size in physical)

    shape = sample.shape
    dtype = np.float32 if np.can_cast(sample.pixels.dtype, np.float32) else np.float64
    maps_shape = (n_scales, math.comb(order + spatial_dims - 1, order), *shape)
    check_output_size(
        maps_shape, dtype, "Ask for fewer scales, a lower order or a part of the image."
    )
    width = (sigma or resolution) / resolution
    profiles = [
        Simoncelli(scale + 1) if profile == "simoncelli" else LaplacianOfGaussian(width * 2**scale)
        for scale in range(n_scales)
    ]
    reach = max(16, 4 * math.pi / profiles[-1].unit)
    widths = [padding(n, reach / size, boundary) for n, size in zip(shape, relative, strict=True)]
    grid = tuple(n + sum(sides) for n, sides in zip(shape, widths, strict=True))
    check_size("The padded image", grid)
    extent = min(n * size for n, size in zip(shape, relative, strict=True))
    warn_if_too_coarse(n_scales, useful_scales(extent), extent)

    pixels = pad(_grey(sample, dtype)[None], widths, boundary)
    # The real part of a response is that of the filter averaged with its reflection.
    sides = (1, -1) if frequency_grid == "ibsi" and profile == "simoncelli" else (0,)
    if sides == (0,):  # No filter sees the offset, so it need not cost precision.
        pixels = pixels - pixels.flat[0]
    spectrum = half_spectra(pixels)
    crop = tuple(slice(before, before + n) for n, (before, _) in zip(shape, widths, strict=True))
    maps = np.empty(maps_shape, dtype)
    for scale, radial in zip(maps, profiles, strict=True):
        bands = [_band(grid, relative, radial, (order,), dtype, side) for side in sides]
        for group in _cache_sized_groups(len(scale), pixels.size):
            responses = [synthesise(spectrum, b.subset(group), grid)[0, :, *crop] for b in bands]
            scale[group] = responses[0] if len(bands) == 1 else np.mean(responses, axis=0)
    return maps


def _cache_sized_groups(n_components: int, n_pixels: int) -> list[slice]:
    step = max(1, 2**18 // n_pixels)
    return [slice(first, first + step) for first in range(0, n_components, step)]


def _grey(sample: Sample, dtype: type) -> np.ndarray:
    pixels: np.ndarray = luminance(sample.pixels).astype(dtype, copy=False)
    if sample.inside is not None:
        pixels = np.where(sample.inside, pixels, pixels[sample.inside].mean())
    if not np.isfinite(pixels).all():
        raise not_finite(sample.name)
    return pixels
