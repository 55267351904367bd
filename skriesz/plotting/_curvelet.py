"""Pictures of one image's curvelet bands."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from skriesz._input.scans import ImageLike
from skriesz._utils.checks import check_integer
from skriesz._utils.settings import settings_of
from skriesz.curvelet._densities import Binning, KDEFeatures, band_densities
from skriesz.curvelet._filters import to_degrees
from skriesz.curvelet._moments import CurveletPOFeatures
from skriesz.curvelet._transformer import CurveletTransformer
from skriesz.plotting._axes import get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARK = "tab:red"


def plot_wedge_energies(
    image: ImageLike,
    features: CurveletPOFeatures | KDEFeatures | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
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
    fitted = _fitted(image, features, CurveletPOFeatures, CurveletTransformer)
    if fitted.n_scales_ < 3:
        raise ValueError("With n_scales=2 there are no wedges to draw; use at least 3.")
    ax, polar = get_axes(ax), fitted.wedges == "polar"
    unaligned, aligned = fitted.image_bands(image, None, fitted.align or "global")
    angles = to_degrees(np.concatenate([bands.direction for bands in aligned[1:-1]]), polar) % 180
    for ring, (bands, angle) in enumerate(zip(unaligned[1:-1], angles, strict=True), 1):
        energies = bands.magnitudes[0].astype(float) ** 2 @ bands.weights[0]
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
    image: ImageLike,
    features: KDEFeatures | None = None,
    *,
    scale: int = 2,
    wedge: int = 0,
    ax: "Axes | None" = None,
) -> "Axes":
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
    fitted = _fitted(image, features, KDEFeatures, KDEFeatures)
    check_integer("scale", scale, 0, fitted.n_scales_ - 1)
    bands, grid = fitted.image_bands(image, fitted.align)[0][scale], fitted.grids_[scale]
    check_integer("wedge", wedge, 0, bands.magnitudes.shape[1] - 1)
    step = grid[1] - grid[0]
    magnitudes = bands.gains[0] * bands.magnitudes[0, wedge].astype(float)
    logs = np.log(np.clip(magnitudes, *np.exp(grid[[0, -1]])))
    edges = np.linspace(grid[0] - step / 2, grid[-1] + step / 2, len(grid) + 1)
    binning = settings_of(Binning, fitted.settings_)
    density = band_densities(bands, grid, fitted.bandwidth, binning)[0, wedge] / step
    ax = get_axes(ax)
    ax.hist(logs, edges, weights=bands.weights[0], density=True, color="0.8", label="Histogram")
    ax.plot(grid, density, "o-", color=_MARK, markersize=4, label="Kernel density")
    ax.set(xlabel="Log magnitude", ylabel="Density", title=f"Scale {scale}, wedge {wedge}")
    ax.legend()
    return ax


def _fitted(image: ImageLike, features: Any, default: type, kind: type) -> Any:
    """`features` if it is fitted; otherwise a copy, or the default, fitted to `image`."""
    features = default() if features is None else features
    if not isinstance(features, kind):
        raise ValueError(f"features must be like {default.__name__}(); got {features!r}.")
    return features if hasattr(features, "n_scales_") else clone(features).fit([image])


def _ring_points(degrees: Any, radii: list[float], polar: bool) -> tuple[np.ndarray, np.ndarray]:
    """Points of shape (n_radii, n_angles) on circles, or on squares."""
    x, y = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    norm = 1 if polar else np.maximum(abs(x), abs(y))
    return np.outer(radii, x / norm), np.outer(radii, y / norm)
