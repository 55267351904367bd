"""Bringing the state of objects that earlier releases saved up to the present format.

Every value here is a literal: it is what that release did, whatever the defaults are today.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from skriesz._utils.fitted import parameter_record

State = dict[str, Any]

_SAMPLING_1 = {
    "stride": 2.0,
    "region_stride": 2.0,
    "fewest_points": 2**10,
    "most_points": 2**20,
    "ample_points": 2**20,
    "fewest_box_points": 2**10,
}
# By class, the constants that defined the features of format 1.
_SETTINGS_1: dict[str, State] = {
    "ImageTransformer": {
        "reads_transparency": False,
        "reads_calibration": False,
        "refuses_any_spacing": False,
        "corrects_regions": False,
        "surroundings": 1.0,
        "region_step": 0.0,
        "least_overlap_2d": 0.0,
        "least_overlap_3d": 0.0,
        "least_area": 0.0,
        "coarsest_needs_less": False,
        "edge_sigma": 2.0,
        "edge_squarings": 3,
        "spares_ordinary_steps": False,
    },
    "RieszFilterbank": {
        **_SAMPLING_1,
        "contrast_by_detail": False,
        "angles_per_period": 8,
        "tensor_stride": 1.5,
    },
    "SteeredSignatureLearner": {
        **_SAMPLING_1,
        "contrast_by_detail": False,
        "angles_per_period": 8,
        "length_floor": 1e-3,
    },
    "RieszCovariance": {
        **_SAMPLING_1,
        "highest_aligned": 3,
        "highest_across": 2,
        "levels_by_finest_band": False,
        "energy_floor": 1e-3,
        "ridge": 0.01,
        "energy_weight": 0.4,
        "mean_weight": 3.0,
        "scale_decay": 2**-0.3,
        "tile_pixels": 2**18,
        "tile_margin": 0.5,
        "faintest_window": 1 / 30,
        "coarsest_tiled": 1e30,
        "strip_share": 0.0,
        "strongest_neighbour": 2.5,
        "highest_step": 3.5,
        "least_overlap": 0.0,
    },
    "CurveletTransformer": {
        "contrast_by_detail": False,
        "coarsest_start": 0.0,
        "band_density": 1.0,
        "directions_per_wedge": 8,
        "probe_width": 6,
        "least_prominence": 0.0,
    },
    "KDEFeatures": {"density_floor": 1e-5, "fine_bins": 5},
}
_NEW_IN_THE_CLASSIFIER = (
    *("patches_", "wider_", "feature_means_", "cleaning_", "grey_", "blank_"),
    *("ridge_", "familiarities_", "projected_", "positions_"),
)


def _from_format_1(kinds: set[str], state: State) -> None:
    added: State = {"channel_axis": None} if "ImageEstimator" in kinds else {}
    added |= {"blind_to_shape": False} if "TextureClassifier" in kinds else {}
    state |= added
    if "_parameters_at_fit" in state:
        state["_parameters_at_fit"] = parameter_record(state["_parameters_at_fit"] | added)
    if "ImageTransformer" in kinds:
        state["on_error"] = "raise"
    if "TextureClassifier" in kinds and "classifier_" in state:
        state |= dict.fromkeys(_NEW_IN_THE_CLASSIFIER)
        codes = np.arange(len(state["classes_"]))
        color = state["_parameters_at_fit"]["color"]
        state |= {"color_": color, "scored_classes_": codes, "intercepts_": 0.0 * codes}
    if "KernelRidgeClassifier" in kinds:
        state["whitening"] = None
        state |= {"landmark_classes_": None, "spreads_": None} if "coef_" in state else {}
    if "TextureRetriever" in kinds and "index_" in state:
        state["cleaning_"] = None
    if "ImageTransformer" in kinds and "resolution_" in state:
        state["n_scales_"] = int(state["_parameters_at_fit"]["n_scales"])
        state["n_channels_"] = 3 if state["_parameters_at_fit"]["color"] == "channels" else None
        state |= {"intensities_": None} if "RieszCovariance" in kinds else {}
        state["settings_"] = {}
        for kind, settings in _SETTINGS_1.items():
            state["settings_"] |= settings if kind in kinds else {}


# Step k turns format k + 1 into the next, in place.
_STEPS: list[Callable[[set[str], State], None]] = [_from_format_1]
FORMAT = len(_STEPS) + 1


def migrate(cls: type, state: State, stored_format: int) -> None:
    """Update the attributes of an instance of `cls`, in place."""
    for step in _STEPS[stored_format - 1 :]:
        step({kind.__name__ for kind in cls.__mro__}, state)
