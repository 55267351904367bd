"""Where voxels lie: one axis order for all formats, and a region's place on its scan."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from skriesz._io.picture import Alpha, Picture, Wanted
from skriesz._io.source import Source

_ROUNDING = 0.1
"""The part of a voxel by which positions may differ, since headers hold few digits."""
_SHEAR = 0.01
"""The cosine between two axes past which they are not square: about half a degree."""
_ORDERS = list(itertools.permutations(range(3)))


def placed(
    voxels: np.ndarray,
    affine: np.ndarray,
    name: str,
    wanted: Wanted,
    *,
    sizes: Sequence[float] | None = None,
    alpha: Alpha = "no",
    unit: float | None = None,
    has_one_order: bool = True,
    n_stored_axes: int = 3,
) -> Picture:
    """Voxels with three spatial axes, flipped and swapped to the nearest RAS+ order.

    A scan, its mask and the rest of a cohort then agree however they were stored. Nothing is
    resampled. A single slice becomes a 2-D image. `has_one_order` says that all libraries give
    the format's axes in the order of `voxels`.
    """
    *columns, origin = affine[:3].T.tolist()
    steps = [math.hypot(*column) for column in columns]
    if not all(0 < step < math.inf for step in steps):
        raise ValueError(f"{name} has a spacing of {steps}. Correct its header.")
    axes = [[x / step for x in column] for column, step in zip(columns, steps, strict=True)]
    if wanted != "region":
        _check_square([axis for axis, n in zip(axes, voxels.shape, strict=False) if n > 1], name)

    nearest = max(
        _ORDERS, key=lambda o: abs(axes[o[0]][0]) + abs(axes[o[1]][1]) + abs(axes[o[2]][2])
    )
    flips = [axis for world, axis in enumerate(nearest) if axes[axis][world] < 0]
    for axis in flips:
        span = voxels.shape[axis] - 1
        origin = [start + span * x for start, x in zip(origin, columns[axis], strict=True)]
        columns[axis] = [-x for x in columns[axis]]
    n_axes = 3 if voxels.shape[2] > 1 else 2
    order = sorted(nearest, key=lambda axis: axis >= n_axes)
    voxels = voxels[tuple(slice(None, None, -1 if axis in flips else 1) for axis in range(3))]
    voxels = voxels.transpose(*order, *range(3, voxels.ndim))
    return Picture(
        voxels if n_axes == 3 else voxels[:, :, 0],
        n_axes,
        alpha,
        rounded([(sizes or steps)[axis] for axis in order[:n_axes]]),
        affine=np.array([[*columns[axis], 0] for axis in order] + [[*origin, 1]]).T,
        reoriented=not has_one_order or bool(flips) or order != [0, 1, 2],
        unit=unit,
        source=Source(affine=affine, order=order, flips=flips, n_axes=n_stored_axes, unit=unit),
    )


def rounded(spacing: Sequence[float]) -> tuple[float, ...]:
    """Six digits are all that some headers hold, and equal spacings should compare equal."""
    return tuple([float(f"{size:.6g}") for size in spacing])


def _check_square(axes: list[list[float]], name: str) -> None:
    for (a, b, c), (d, e, f) in itertools.combinations(axes, 2):
        if (cosine := abs(a * d + b * e + c * f)) > _SHEAR:
            degrees = math.degrees(math.asin(min(cosine, 1)))
            raise ValueError(
                f"{name} has a grid that is sheared by {degrees:.1f}°, as a gantry tilt leaves it. "
                "Resample it and its region to square axes, for example with 3D Slicer."
            )


def stack_slices(
    positions: np.ndarray, affine: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The order of parallel slices along their normal, and the affine of their stack."""
    normal = np.cross(affine[:3, 0], affine[:3, 1])
    heights = positions @ normal / np.linalg.norm(normal)
    order = np.argsort(heights)
    gaps, positions = np.diff(heights[order]), positions[order]
    if gaps.min() <= 1e-3 * gaps.max():
        raise ValueError(
            f"{name} has several slices at one position, as time points, echoes and copied files "
            "do. Put one volume's files in a folder, or split them with dcm2niix."
        )
    affine = affine.copy()
    affine[:3, 2] = (positions[-1] - positions[0]) / len(gaps)
    affine[:3, 3] = positions[0]
    indices = np.linalg.solve(affine[:3, :3], (positions - positions[0]).T)
    indices[2] -= np.arange(len(positions))
    if np.abs(indices).max() > _ROUNDING:
        raise ValueError(
            f"{name} has slices that are missing or unevenly spaced: they lie from "
            f"{gaps.min():.4g} to {gaps.max():.4g} mm apart, or out of line. Add the missing "
            "files, or resample the series, for example with 3D Slicer."
        )
    return order, affine


def on_grid(values: np.ndarray, region: Picture, image: Picture, name: str) -> np.ndarray:
    """`values`, which lie on the grid of `region`, on that of `image`; 0 where there are none."""
    grid, own_grid = image.pixels.shape[: image.spatial_dims], values.shape[: region.spatial_dims]
    affine = region.raster_affine if region.affine is None else region.affine
    if affine is None or image.affine is None:
        if (affine := image.raster_affine) is not None and sorted(grid) == sorted(own_grid):
            return _on_lattice(values, 2, [affine], image, name)
        if image.reoriented or region.reoriented:
            raise ValueError(
                f"{name} pairs a medical file, whose axes are turned to RAS+ as it is read, with "
                "an array or image of unknown orientation. Pass both as paths, or both as arrays; "
                "such paths must be NIfTI, NRRD, MetaImage or DICOM."
            )
        if len(own_grid) < len(grid) and values.ndim > len(own_grid):
            raise ValueError(
                f"{name} is a volume, but its region is a 2-D image with {values.shape[-1]} "
                "channels. If they are really slices, pass the region as an array."
            )
        if own_grid != grid or image.pixels.ndim > len(grid) + 1:
            raise ValueError(
                f"{name} has shape {image.pixels.shape} and its region {values.shape}. "
                "Check that they belong together. If so, resample the region to the image's grid, "
                "by nearest neighbours."
            )
        return values
    affines = [affine]
    if (image.unit is None) != (region.unit is None):
        # A file that names no unit is in millimetres, or was given the other's numbers.
        factor = (image.unit or 1) / (region.unit or 1)
        affines.append(np.diag([factor, factor, factor, 1]) @ affine)
    return _on_lattice(values, len(own_grid), affines, image, name)


def _on_lattice(
    values: np.ndarray, n_axes: int, affines: list[np.ndarray], image: Picture, name: str
) -> np.ndarray:
    grid = image.pixels.shape[: image.spatial_dims]
    values = values if n_axes == 3 else values[:, :, None]
    lengths = np.array((*grid, 1)[:3])
    fits = [_fit(affine, values.shape[:3], np.array(image.affine), lengths) for affine in affines]
    turn, first, error, offset = min(fits, key=lambda fit: fit[2])
    if not error <= _ROUNDING:
        raise ValueError(
            f"{name} and its region lie on different grids: their spacing, origin or axes differ, "
            f"so that voxels are up to {offset:.3g} mm ({error:.2g} voxels) off. Check that they "
            "belong together. If so, resample the region to the image's grid, "
            "by nearest neighbours."
        )
    signs = turn.sum(axis=1)
    values = values.transpose(*np.abs(turn).argmax(axis=1), *range(3, values.ndim))
    values = values[tuple(slice(None, None, sign) for sign in signs)]
    start = np.where(signs > 0, first, first + 1 - values.shape[:3])
    stop = start + values.shape[:3]
    low, high = np.clip(start, 0, lengths), np.clip(stop, 0, lengths)
    part = values[tuple(map(slice, low - start, high - start, strict=True))]
    if part.shape[:3] != tuple(lengths):
        # A scan cut from a larger mask is meant; a mask that hangs over one edge is misplaced.
        is_cut = part.size < values.size and np.count_nonzero(part) < np.count_nonzero(values)
        if is_cut or part.size == 0:
            distance = np.linalg.norm(np.array(image.affine)[:3, :3] @ start)
            raise ValueError(
                f"{name} and its region lie on different grids: the region starts "
                f"{tuple(start.tolist())} voxels ({distance:.3g} mm) off, and reaches outside the "
                "image. Check that they belong together, or crop the region to the image."
            )
        whole = np.zeros((*lengths, *values.shape[3:]), values.dtype)
        whole[tuple(map(slice, low, high, strict=True))] = part
        part = whole
    return part if len(grid) == 3 else part[:, :, 0]


def _fit(
    affine: np.ndarray, shape: tuple[int, ...], target: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The swaps and flips, and the whole shift, that best take a grid's indices to `target`'s.

    Also how far they leave its worst corner from its true place, in voxels and in millimetres.
    """
    mapping = np.linalg.solve(target, affine)[:3]
    order = list(max(_ORDERS, key=lambda o: math.prod(abs(mapping[range(3), o]))))
    for axis in np.flatnonzero(lengths == 1):  # A lone slice's thickness is arbitrary.
        if shape[order[axis]] > 1 and mapping[axis, order[axis]]:
            mapping[axis] /= abs(mapping[axis, order[axis]])
    turn = np.zeros((3, 3), int)
    turn[range(3), order] = np.where(mapping[range(3), order] < 0, -1, 1)
    first = np.rint(mapping[:, 3])
    corners = np.array(list(itertools.product(*((0, n - 1) for n in shape))))
    errors = corners @ (mapping[:, :3] - turn).T + mapping[:, 3] - first
    offset = np.linalg.norm(errors @ target[:3, :3].T, axis=1).max()
    return turn, first.astype(int), float(np.abs(errors).max()), float(offset)
