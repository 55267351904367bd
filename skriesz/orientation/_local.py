"""The direction along which an image varies least, and how clearly it does."""

import numpy as np

from skriesz._input.samples import Sample
from skriesz._input.scans import ImageLike
from skriesz._input.single import load_single
from skriesz._kernels.angles import fibre_angles
from skriesz._kernels.tensor import least_axes
from skriesz._utils.checks import check_option, check_positive
from skriesz._utils.parallel import run_tasks
from skriesz._utils.types import Spacing, SpatialDims
from skriesz.orientation._axes import Filter, filtered
from skriesz.orientation._map import OrientationMap
from skriesz.orientation._tensor import cell_tensors, plan_axis, tiles

# By number of axes, in scales: enough that chance gives an isotropic texture little coherence.
_NEIGHBORHOODS = {2: 12, 3: 6}
# Where the two lesser eigenvalues have less than this share of the greatest, it is a sheet.
_SHEET = 0.1


def local_orientation(
    image: ImageLike,
    scale: float | None = None,
    *,
    neighborhood: float | None = None,
    channel_axis: int | None = None,
    spatial_dims: SpatialDims = 2,
    spacing: Spacing | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> OrientationMap:
    """Find the direction of the fibres at every pixel, and how clear that direction is.

    The direction is that in which the image varies least, by its structure tensor. Only pixels
    inside the image and its region count, so edges do not pull the angles towards their own.

    Parameters
    ----------
    image : array, masked array, PIL image, path or Scan
        One image or volume. Colour becomes luminance, and masked pixels have no effect.
    scale : float, optional
        The deviation of the Gaussian that blurs finer detail away: about a third of the fibres'
        width is best. In the units of the spacing, or in pixels if there is none. By default one
        pixel, along the coarsest axis.
    neighborhood : float, optional
        The deviation of the Gaussian over which directions are averaged, in the same units. By
        default 12 times `scale`, or 6 times in a volume. A smaller one follows tighter bends,
        but finds more coherence by chance.
    channel_axis : int, optional
        The axis of an array that holds its channels. Three become luminance, and any other
        number their mean.
    spatial_dims : {2, 3}, default=2
        2 for an image, 3 for a volume.
    spacing : float or sequence of float, optional
        A pixel's size along each axis, unless the image carries its own.
    n_jobs : int, optional
        Number of threads, or of workers in another joblib backend. -1 means all cores.
    verbose : int, default=0
        If positive, show the progress.

    Returns
    -------
    OrientationMap
        It unpacks as ``angle, coherence``. Angles run along the fibres, in radians
        counter-clockwise from the x axis as displayed. Coherence is from 0, on flat or isotropic
        areas and on a volume's sheets, to 1 on parallel fibres.

    Examples
    --------
    >>> upright_stripes = np.tile(np.sin(np.arange(64)), (64, 1))
    >>> angle, coherence = local_orientation(upright_stripes)
    >>> print(np.degrees(angle[32, 32]).round(), coherence[32, 32].round(2))
    90.0 1.0
    """
    check_option("spatial_dims", spatial_dims, (2, 3))
    for name, value in (("scale", scale), ("neighborhood", neighborhood)):
        if value is not None:
            check_positive(name, value)
    sample = load_single(image, spatial_dims, channel_axis, spacing)
    sizes = sample.spacing or (1.0,) * spatial_dims
    scale = float(scale or max(sizes))
    neighborhood = float(neighborhood or _NEIGHBORHOODS[spatial_dims] * scale)
    _check_lengths(scale, neighborhood, sample, sizes)

    title = "local_orientation" if verbose else None
    axes = [
        plan_axis(n, scale / size, neighborhood / size)
        for n, size in zip(sample.shape, sizes, strict=True)
    ]
    tensors = cell_tensors(sample, axes, n_jobs, title and f"{title}, gradients")
    boxes, tasks = tiles(sample.shape, sample.shape), []
    for box in boxes:
        filters, cells = zip(
            *map(Filter.giving, (a.spreading for a in axes), box, strict=True), strict=True
        )
        tasks.append((tensors[:, *cells], filters))
    maps = np.empty((spatial_dims, *sample.shape), np.float32)
    results = run_tasks(_tile_maps, tasks, n_jobs, title and f"{title}, angles")
    for box, result in zip(boxes, results, strict=True):
        for whole, part in zip(maps, result, strict=True):
            whole[box] = part
    if sample.inside is not None:
        maps *= sample.inside  # For functions that ignore masks, such as np.histogram.
        maps = np.ma.masked_array(maps, np.repeat(~sample.inside[None], spatial_dims, axis=0))
    elevation = maps[2] if spatial_dims == 3 else None
    return OrientationMap(maps[0], maps[1], elevation, sample.spacing, sample.source)


def _check_lengths(
    scale: float, neighborhood: float, sample: Sample, sizes: tuple[float, ...]
) -> None:
    unit = f"the units of the spacing, {sizes}" if sample.spacing else "pixels"
    finest = min(sizes) / 2
    coarsest = max(n * size for n, size in zip(sample.shape, sizes, strict=True)) / 2
    if not finest <= scale <= coarsest:
        raise ValueError(
            f"scale={scale:g} must be from half a pixel to half the image, {finest:g} to "
            f"{coarsest:g}. It is in {unit}."
        )
    if neighborhood < scale:
        raise ValueError(
            f"neighborhood={neighborhood:g} must be at least the scale, {scale:g}. Both are in "
            f"{unit}."
        )


def _tile_maps(task: tuple[np.ndarray, tuple[Filter, ...]]) -> list[np.ndarray]:
    """The angle, the coherence and any elevation, from the tensors of a tile's cells."""
    cells, filters = task
    tensors = [filtered(entry, filters) for entry in cells]
    if len(filters) == 2:
        return list(fibre_angles(*map(np.ravel, tensors)).reshape(2, *tensors[0].shape))
    found = least_axes(np.array(tensors).reshape(6, -1)).reshape(6, *tensors[0].shape)
    z, y, x, least, middle, greatest = found
    angle, sign = _in_half_turn(np.arctan2(-y, x))
    coherence = (middle - least) / np.maximum(middle + least, _SHEET * greatest)
    return [angle, np.minimum(coherence, 1), np.arctan2(sign * z, np.sqrt(x * x + y * y))]


def _in_half_turn(angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Angles from [−π, π] in [0, π), and −1 where that reverses their direction."""
    half_turn = np.float32(np.pi)
    is_low = angle < 0
    angle = angle + half_turn * is_low
    is_high = angle >= half_turn  # Rounding can step over the seam.
    return angle * ~is_high, 1 - np.float32(2) * (is_low ^ is_high)
