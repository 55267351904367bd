"""All of a segmenter's settings, for images and for volumes."""

from skriesz._input.preparation import Input
from skriesz._input.regions import Regions
from skriesz._utils.settings import Settings, default_settings
from skriesz.riesz._dense import dense_settings
from skriesz.segmentation._growing import Growing
from skriesz.segmentation._levelling import Levelling
from skriesz.segmentation._prediction import Prediction
from skriesz.segmentation._training import Training

# A volume has many more points within a distance, and so less noise to smooth away.
_FOR_VOLUMES = {
    "context_poolings": (2.5, 5.0, 12.0),
    "small_area": 2.0**17,
    "smoothings": (8.0, 5.0, 3.0),
    "border_wavelength": 4.0,
    "border_temperature": 0.25,
    "border_smoothing": 0.5,
}


def segmenter_settings(spatial_dims: int) -> Settings:
    settings = default_settings([Input, Regions, Training, Growing, Levelling, Prediction])
    return settings | dense_settings(spatial_dims) | (_FOR_VOLUMES if spatial_dims == 3 else {})
