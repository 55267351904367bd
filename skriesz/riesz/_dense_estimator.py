"""How an estimator that stands on dense features reads its images and tiles them."""

import copy
from typing import Any, Self

import numpy as np

from skriesz._base.units import WithUnits
from skriesz._input.entries import as_entries
from skriesz._input.exposure import Exposure, Mixing
from skriesz._input.mixing import Colours, choose_mixing, common_exposure
from skriesz._input.preparation import Preparation
from skriesz._input.regions import Regions
from skriesz._input.scans import ImagesLike
from skriesz._utils.checks import check_option
from skriesz._utils.fitted import record_parameters
from skriesz._utils.settings import Settings, settings_of
from skriesz.riesz._dense_tiles import Tiler, Workers


class DenseEstimator(WithUnits):
    """What `TextureSegmenter` and `TextureAnomalyDetector` share. They document the attributes."""

    color_: Mixing
    n_channels_: int | None
    exposure_: np.ndarray | None
    grey_: Self | None

    def _check_input_parameters(self) -> None:
        super()._check_input_parameters()
        check_option("color", self.color, ("auto", "joint", "channels", "luminance"))

    def _fit_input(self, entries: list[Any], settings: Settings) -> None:
        self.settings_ = settings
        self._fit_units(entries)
        self._warn_of_coarse_scans(entries)

    def _fit_colours(self, images: list[Colours]) -> None:
        self.color_, self.n_channels_ = choose_mixing(self.color, images)
        self.exposure_ = common_exposure(images, self.color_) if self.keep_contrast else None
        self.grey_ = None

    def _add_grey(self, images: list[Colours]) -> None:
        """In colour, make `grey_` a copy that reads luminance alone, and is yet to learn."""
        if self.color_ == "joint":
            self.grey_ = copy.copy(self).set_params(color="luminance")
            self.grey_._fit_colours(images)
            record_parameters(self.grey_)

    def _entries(self, X: ImagesLike) -> list[Any]:
        entries = list(as_entries(self, X, reset=False))
        self._warn_of_coarse_scans(entries)
        return entries

    def _workers(self, title: str) -> Workers:
        return Workers(self.n_jobs, title if self.verbose else None)

    def _preparation(self) -> Preparation:
        return Preparation(
            reading=self.reading(),
            resolution=self.resolution_,
            refuses_any_spacing=self.settings_["refuses_any_spacing"],
            regions=settings_of(Regions, self.settings_),
        )

    def _tiler(self, *, ignores_padding: bool = False) -> Tiler:
        return Tiler(
            self._preparation(),
            self.settings_,
            self.color_,
            self.n_channels_,
            None if self.exposure_ is None else Exposure(*self.exposure_),
            self.use_surroundings,
            ignores_padding,
        )
