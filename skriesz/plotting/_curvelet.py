"""Pictures of one image's curvelet bands."""

from typing import Any

import numpy as np
from sklearn.base import clone

from skriesz._input.batches import Batch
from skriesz._utils.checks import check_integer
from skriesz.curvelet._bands import aligned_bands
from skriesz.curvelet._densities import KDEFeatures, band_densities
from skriesz.curvelet._filters import to_degrees
from skriesz.curvelet._moments import CurveletPOFeatures
from skriesz.curvelet._transformer import CurveletTransformer
from skriesz.plotting._axes import get_axes

_MARK = "tab:red"


def plot_wedge_energies(image: Any, features: Any = None, *, ax: Any = None) -> Any:
    """Draw an image's energy in each curvelet wedge, and mark its principal orientation.

    Rings are scales, with the coarsest inside. A wedge lies in the direction in which its
    waves travel, and is shaded by its energy beside the highest of its scale.

    Parameters
    ----------
    image : array, masked array, PIL image, path or Scan
        One image. Colour becomes luminance.
    features : CurveletPOFeatures or KDEFeatures, optional
        Gives the tiling and the alignment. It need not be fitted.
    ax : matplotlib Axes, optional
        Ordinary, not polar, axes to draw on.

    Returns
    -------
    matplotlib Axes
    """
    features, batch = _prepare(image, features, CurveletPOFeatures, CurveletTransformer)
    if features.n_scales < 3:
        raise ValueError("With n_scales=2 there are no wedges to draw; use at least 3.")
    ax, polar = get_axes(ax), features.wedges == "polar"
    unaligned = list(aligned_bands(batch, features._scales, None))[1:-1]
    angles = np.broadcast_to(features._orientations(batch)[0], len(unaligned))
    for ring, (bands, angle) in enumerate(zip(unaligned, angles, strict=True), 1):
        energies = bands.magnitudes[0].astype(float) ** 2 @ bands.weights
        shades = np.tile(energies / (energies.max() or 1), 2)
        edges = to_degrees(np.linspace(0, 2, 8 * len(shades) + 1), polar)
        x, y = _ring_points(edges, [ring, ring + 0.94], polar)
        mesh = ax.pcolormesh(x, y, np.repeat(shades, 8)[None], cmap="Blues", vmin=0, vmax=1)
        x, y = _ring_points([angle, angle + 180], [ring, ring + 0.94], polar)
        ax.plot(x, y, color=_MARK, linewidth=2)
    shown = angles[:1] if np.ptp(angles) == 0 else angles
    ax.set_title(f"Principal orientation {', '.join(f'{round(a) % 180}°' for a in shown)}")
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.figure.colorbar(mesh, ax=ax, shrink=0.7, label="Energy, relative to its scale's highest")
    return ax


def plot_band_density(
    image: Any, features: Any = None, *, scale: int = 2, wedge: int = 0, ax: Any = None
) -> Any:
    """Draw the histogram of one band's log magnitudes, with the density that describes it.

    Parameters
    ----------
    image : array, masked array, PIL image, path or Scan
        One image. Colour becomes luminance.
    features : KDEFeatures, optional
        Gives the tiling, the alignment and the grid. If it is not fitted, a copy is fitted to
        `image`.
    scale : int, default=2
        From 0, the coarsest.
    wedge : int, default=0
        From 0, the principal one.
    ax : matplotlib Axes, optional
        The axes to draw on.

    Returns
    -------
    matplotlib Axes
    """
    features, batch = _prepare(image, features, KDEFeatures, KDEFeatures)
    check_integer("scale", scale, 0, features.n_scales - 1)
    check_integer("wedge", wedge, 0, features._scales[scale].n_wedges - 1)
    bands, grid = list(features._bands(batch))[scale], features.grids_[scale]
    step = grid[1] - grid[0]
    magnitudes = bands.gain * bands.magnitudes[0, wedge].astype(float)
    logs = np.log(np.clip(magnitudes, *np.exp(grid[[0, -1]])))
    edges = np.linspace(grid[0] - step / 2, grid[-1] + step / 2, len(grid) + 1)
    density = band_densities(bands, grid, features.bandwidth)[0, wedge] / step
    ax = get_axes(ax)
    ax.hist(logs, edges, weights=bands.weights, density=True, color="0.8", label="Histogram")
    ax.plot(grid, density, "o-", color=_MARK, markersize=4, label="Kernel density")
    ax.set(xlabel="Log magnitude", ylabel="Density", title=f"Scale {scale}, wedge {wedge}")
    ax.legend()
    return ax


def _prepare(image: Any, features: Any, default: type, kind: type) -> tuple[Any, Batch]:
    """A fitted transformer, and the image as it sees it."""
    features = default() if features is None else features
    if not isinstance(features, kind):
        raise ValueError(f"features must be like {default.__name__}(); got {features!r}.")
    transformer: Any = features
    if not transformer.__sklearn_is_fitted__():
        transformer = clone(transformer).fit([image])
    return transformer, transformer._preparation().whole_image(image)


def _ring_points(degrees: Any, radii: list[float], polar: bool) -> tuple[np.ndarray, np.ndarray]:
    """Points of shape (n_radii, n_angles) on circles, or on squares."""
    x, y = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    norm = 1 if polar else np.maximum(abs(x), abs(y))
    return np.outer(radii, x / norm), np.outer(radii, y / norm)
