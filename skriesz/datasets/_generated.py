"""Textures that are sums of plane waves, so that they can be rotated and resampled exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.utils import check_random_state

from skriesz._utils.checks import check_integer, check_number, check_option, check_spacing
from skriesz._utils.limits import check_output_size, check_size

# All classes share these, and so share their power spectrum over radius.
_WAVELENGTHS = np.geomspace(3, 48, 96)
_AMPLITUDES = _WAVELENGTHS**-0.5 * np.sqrt(2 / np.sum(1 / _WAVELENGTHS))
_LONGEST_FINE_WAVE = 6
_SCATTER = np.deg2rad(6)

# A star is the directions that waves take in turn, as (azimuth, elevation) in degrees. No
# rotation or reflection maps one star onto another.
_LINE = [(0, 0)]
_SQUARE = [(0, 0), (90, 0)]
_TRIANGLE = [(0, 0), (60, 0), (120, 0)]
_LOZENGE = [(0, 0), (45, 0)]
_UNEVEN_SQUARE = [(0, 0), (0, 0), (90, 0), (0, 0)]
_CUBE = [(0, 0), (90, 0), (0, 90)]
_STARS = {
    2: (_LINE, _SQUARE, _TRIANGLE, _LOZENGE, _UNEVEN_SQUARE),
    3: (_LINE, _SQUARE, _CUBE, _LOZENGE, _TRIANGLE),
}


def make_textures(
    n_classes: int = 4,
    n_per_class: int = 10,
    size: int | Sequence[int] = 64,
    *,
    rotate: bool | float | Sequence[float] | np.ndarray = False,
    spatial_dims: int = 2,
    spacing: float | Sequence[float] = 1.0,
    noise: float = 0.0,
    random_state: int | np.random.RandomState | None = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate textures that differ only in how their directions are arranged.

    A sample is a sum of 96 plane waves with random phases, of wavelengths from 3 to 48.
    Its class sets the waves' directions: one arrangement for the finest octave, and one for
    the rest. All classes have the same power spectrum over radius.

    A class is the same texture in every call. With equal `random_state`, a class's n-th
    sample is the same function of position, measured from the image's centre, whatever the
    other parameters are. Rotation therefore involves no interpolation.

    Parameters
    ----------
    n_classes : int, default=4
        At most 25. The first five differ at every scale.
    n_per_class : int, default=10
        Samples of each class.
    size : int or sequence of int, default=64
        Pixels along every axis, or along each.
    rotate : bool, float or sequence of float, default=False
        True gives each sample a uniformly random rotation, in 2-D or 3-D. Numbers are
        degrees from axis 0 towards axis 1, which is counter-clockwise as displayed, and how
        `numpy.rot90` turns: one for all samples, one for each sample of a class, or one for
        each sample.
    spatial_dims : {2, 3}, default=2
        2 for images, 3 for volumes.
    spacing : float or sequence of float, default=1
        A pixel's size along each axis, in the wavelengths' units. Above 1.5 the finest waves
        alias.
    noise : float, default=0
        Deviation of added white Gaussian noise. The textures have mean 0 and deviation 1.
    random_state : int, RandomState or None, default=0
        Chooses the samples. Use different values for training and test sets.

    Returns
    -------
    images : float64 array of shape (n_classes * n_per_class, height, width), or likewise in 3-D
        Class by class.
    labels : int array of shape (n_classes * n_per_class,)
        From 0 to ``n_classes - 1``.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(3, 2, size=32, rotate=True)
    >>> images.shape, labels.tolist()
    ((6, 32, 32), [0, 0, 1, 1, 2, 2])
    """
    check_option("spatial_dims", spatial_dims, (2, 3))
    check_integer("n_classes", n_classes, 1, len(_STARS[spatial_dims]) ** 2)
    check_integer("n_per_class", n_per_class, 1)
    check_number("noise", noise, 0)
    shape = _check_shape(size, spatial_dims)
    steps = check_spacing(spacing, spatial_dims)
    n_samples = n_classes * n_per_class
    check_output_size((n_samples, *shape), float, "Make fewer or smaller textures.")
    angles = _check_angles(rotate, n_classes, n_per_class)

    seed = check_random_state(random_state).randint(2**31 - 1)
    axes = [(np.arange(n) - (n - 1) / 2) * step for n, step in zip(shape, steps, strict=True)]
    images = np.empty((n_classes, n_per_class, *shape))
    for label in range(n_classes):
        waves = _wave_vectors(label, spatial_dims)
        for index, image in enumerate(images[label]):
            # RandomState's stream never changes, and each sample has its own.
            random = np.random.RandomState([seed, label, index])
            phases = random.uniform(0, 2 * np.pi, len(waves))
            turn = _random_rotation(random, spatial_dims)
            if angles is not None:
                turn = Rotation.from_rotvec([0, 0, angles[label, index]], degrees=True)
            turned = waves @ turn.as_matrix()[:spatial_dims, :spatial_dims].T
            _sum_waves(turned, _AMPLITUDES * np.exp(1j * phases), axes, out=image)
            if noise:
                image += random.normal(0, noise, shape)
    return images.reshape(n_samples, *shape), np.repeat(np.arange(n_classes), n_per_class)


def _check_shape(size: Any, spatial_dims: int) -> tuple[int, ...]:
    shape = (size,) * spatial_dims if np.ndim(size) == 0 else tuple(size)
    if len(shape) != spatial_dims:
        raise ValueError(
            f"size must be one number, or one for each of the {spatial_dims} axes; got {size!r}. "
            "For volumes, set spatial_dims=3."
        )
    for length in shape:
        check_integer("size", length, 1)
    check_size("A texture", shape)
    return shape


def _check_angles(rotate: Any, n_classes: int, n_per_class: int) -> np.ndarray | None:
    """Degrees of shape (n_classes, n_per_class), or None for random rotations."""
    if isinstance(rotate, bool | np.bool_) and rotate:
        return None
    angles = np.ravel(rotate)
    n_samples = n_classes * n_per_class
    is_numeric = angles.dtype.kind in "biuf" and np.isfinite(angles).all()
    if not is_numeric or len(angles) not in (1, n_per_class, n_samples):
        raise ValueError(
            "rotate must be True, False, or degrees: one angle, one for each sample of a class "
            f"({n_per_class}), or one for each sample ({n_samples}); got {rotate!r}."
        )
    return np.resize(angles, (n_classes, n_per_class)).astype(float)


def _random_rotation(random: np.random.RandomState, spatial_dims: int) -> Rotation:
    quaternion = random.normal(size=4)
    if spatial_dims == 2:
        quaternion[:2] = 0  # What is left turns about the third axis.
    return Rotation.from_quat(quaternion)


def _wave_vectors(label: int, spatial_dims: int) -> np.ndarray:
    """A class's angular frequencies, of shape (n_waves, spatial_dims)."""
    stars, n_waves = _STARS[spatial_dims], len(_WAVELENGTHS)
    shift, first = divmod(label, len(stars))
    fine, coarse = (np.resize(stars[i % len(stars)], (n_waves, 2)) for i in (first, first + shift))
    is_fine = _WAVELENGTHS[:, None] <= _LONGEST_FINE_WAVE
    azimuth, elevation = np.deg2rad(np.where(is_fine, fine, coarse)).T
    directions = np.column_stack(
        [
            np.cos(elevation) * np.cos(azimuth),
            np.cos(elevation) * np.sin(azimuth),
            np.sin(elevation),
        ]
    )
    # Exactly parallel waves would beat so slowly that small samples of a class would differ.
    directions += np.random.RandomState(0).normal(0, _SCATTER, directions.shape)
    directions = directions[:, :spatial_dims]
    return directions * (2 * np.pi / _WAVELENGTHS / np.linalg.norm(directions, axis=1))[:, None]


def _sum_waves(
    waves: np.ndarray, weights: np.ndarray, axes: list[np.ndarray], out: np.ndarray
) -> None:
    """Evaluate Re Σ weight·exp(i·wave·x). Plane waves are separable, so this is a product."""
    *slices, rows, columns = (
        np.exp(1j * np.outer(x, k)) for x, k in zip(axes, waves.T, strict=True)
    )
    # Re(a·b) is the real dot product of a and conj(b), which is half the work.
    right = columns.conj().view(float).T
    planes = zip(out, slices[0] * weights, strict=True) if slices else [(out, weights)]
    for plane, plane_weights in planes:
        np.matmul((rows * plane_weights).view(float), right, out=plane)
