"""All of a detector's settings. Lengths are in pixels of the resolution."""

from typing import NamedTuple

from skriesz._input.preparation import Input
from skriesz._input.regions import Regions
from skriesz._utils.settings import Settings, default_settings
from skriesz.riesz._dense import dense_settings


class Looking(NamedTuple):
    """The settings of the cues."""

    # The width of the planes that are fitted to the light.
    light_pooling: float = 48.0
    # Shares of that width: for thinning the points, and for fitting the planes to those.
    light_shares: tuple[float, float] = (0.45, 0.9)
    # The fine cue has as few points as a pooling of this width, and its distances are smoothed.
    fine_thinning: float = 5.0
    fine_smoothing: float = 3.0
    # At the three widths, distances count from the usual one nearby, if that is above these.
    least_usual: tuple[float, ...] = (0.3, 1.0, 1.2)
    # Deviations that are allowed: of the finest channels from place to place, and from the kind.
    moire_tolerance: float = 0.03
    kind_tolerance: float = 0.03
    # The wide cue gets this share of the first; the finest channels so much more of the second.
    wide_moire: float = 0.7
    kind_moire: float = 2.0
    # Of a surface's colour, as a share of its brightness, beside its texture.
    colour_weight: float = 6.0
    # Lines are sought in images only.
    n_directions: int = 12
    line_length: float = 10.0
    # In lengths, how far a line's filter reaches.
    line_reach: float = 3.0
    # Points this near an edge count less in pooling, and scores fade under a Gaussian this wide.
    edge_width: float = 4.0
    edge_fading: float = 11.0
    # A fine point of less weight lies on the rim of a region, and may be a single pixel's mean.
    steady_weight: float = 0.5
    # Floors under what is divided by, so that blank or tiny images do not magnify rounding noise.
    least_contrast: float = 0.01
    least_direction: float = 0.02
    least_line: float = 0.001
    least_variance: float = 0.1
    least_support: float = 0.1
    least_distance: float = 0.1
    least_spread: float = 1.0


class Scoring(NamedTuple):
    """The settings of how an image is gone through."""

    # The corners around a turned square fill half of the image at most.
    most_padding: float = 0.6
    # The contrast is evened out place by place, so a rough exposure is enough.
    exposure_pixels: int = 4096
    # Training images that are smaller across cannot show how a surface varies over the wider
    # poolings, so larger ones are seen through windows of their size, down to the second side.
    least_whole_side: float = 112.0
    least_side: float = 48.0
    # That holds from this ratio of the areas. This share of a window's side is its margin.
    larger_ratio: float = 2.0
    window_margin: float = 0.25
    # An image that is smaller across, without its faded edges, gets no lower threshold. It has
    # fewer places, but each has fewer others to be compared with, and so varies more.
    least_counted_side: float = 64.0
    # In a map, a halo is lowered to this far below the threshold. A surface that is unusual all
    # over gives way to a defect in it, unless it leads that by the second number.
    halo_drop: float = 1.0
    surface_lead: float = 2.0


class Learning(NamedTuple):
    """The settings of the model of good surfaces, and of its threshold."""

    # Points that the Gaussians are fitted to.
    most_rows: int = 2**16
    most_kinds: int = 12
    # Kinds are added until nine places in ten lie so near to one.
    kind_radius: float = 0.3
    # How many independent places the covariance of all kinds counts for, in that of each.
    prior_places: float = 20.0
    # The share by which blur may weaken a good surface's finest channels.
    blur_tolerance: float = 0.2
    n_folds: int = 4
    # Scores are scaled by their maxima in cells of this size, of which so many are kept.
    cell_size: float = 32.0
    most_cells: int = 50_000
    # Scores are 0 and 1 at these quantiles of those maxima.
    quantiles: tuple[float, float] = (0.5, 0.9)
    # How many cells the scale of all kinds counts for, in that of each.
    prior_cells: float = 64.0
    # However alike the good images are, these are the least distance that scores 0, as a
    # logarithm, and the least rise that scores 1 more.
    least_location: float = -1.0
    least_scale: float = 0.1
    # The surface changes too slowly for cells to show its range, so its scale is fixed.
    surface_scale: float = 0.3
    # A few cells show the tail of the scores poorly, and an error in it grows with an image's size.
    # So the tail of most surfaces counts too, for so many of the highest cells.
    usual_tail: float = 0.42
    prior_highest_cells: float = 32.0
    # With too few images, the least rise in the threshold for a rate that is e times lower.
    least_extrapolation: float = 1.0
    # A training image is defective if at most this share of good ones would score as it does. Their
    # highest scores are taken to spread at least as widely as those of real surfaces do.
    most_left_out: float = 0.005
    least_peak_scale: float = 0.45


# The poolings are for fine faults, for middling ones, for wide ones, and for their surroundings.
_DENSE = {
    "order": 2,
    "n_scales": 3,
    # The aligned channels of a fine weave show the strongest moiré.
    "highest_aligned": 1,
    "coherent_degree": 1,
    "poolings": (2.0, 8.0, 16.0, 32.0),
    "tile_margin": 256.0,
}
# A Gaussian in a volume holds as many samples as a much wider one in an image.
_FOR_VOLUMES = {
    "poolings": (1.5, 4.0, 7.0, 14.0),
    "tile_margin": 80.0,
    "light_pooling": 20.0,
    "fine_thinning": 1.5,
    "fine_smoothing": 2.0,
    "n_directions": 0,
    "edge_fading": 5.0,
    "cell_size": 16.0,
    "least_whole_side": 40.0,
    "least_side": 24.0,
    "least_counted_side": 8.0,
}


def detector_settings(spatial_dims: int) -> Settings:
    settings = default_settings([Input, Regions, Looking, Scoring, Learning]) | dense_settings(
        spatial_dims
    )
    return settings | _DENSE | (_FOR_VOLUMES if spatial_dims == 3 else {})
