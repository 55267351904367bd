"""How an estimator that filters images checks its input parameters and fits its units."""

from functools import partial

import numpy as np

from skriesz._base.estimator import ImageEstimator
from skriesz._base.tables import Notes
from skriesz._base.warnings import warn_of_coarse_scans
from skriesz._input import survey
from skriesz._input.entries import Entries
from skriesz._input.samples import Reading
from skriesz._utils.checks import check_integer, check_option, check_positive, check_spacing
from skriesz._utils.settings import Settings
from skriesz._utils.warn import warn


class WithUnits(ImageEstimator):
    """An estimator with `spacing_` and `resolution_`, and the settings of `Input`."""

    settings_: Settings

    def _check_input_parameters(self) -> None:
        check_option("keep_contrast", self.keep_contrast, (False, True))
        check_option("use_surroundings", self.use_surroundings, (False, True))
        check_option("spatial_dims", self.spatial_dims, (2, 3))
        if self.channel_axis is not None:
            check_integer("channel_axis", self.channel_axis, -4, 3)
        if self.resolution is not None:
            check_positive("resolution", self.resolution)

    def _fit_units(self, entries: Entries, *, skips_errors: bool = False) -> None:
        """Choose the resolution, and the spacing of samples that carry none."""
        given = None if self.spacing is None else check_spacing(self.spacing, self.spatial_dims)
        self.spacing_, found = given, [given]
        if isinstance(entries, list) and any(map(survey.may_carry_spacing, entries)):
            look = partial(survey.spacing_of, self.reading())
            found = survey.survey(look, entries, self.n_jobs, skips_errors)
        spacings = [spacing for spacing in found if spacing is not None]
        if self.resolution is not None and not spacings:  # It is a number of pixels.
            self.spacing_ = (1.0,) * self.spatial_dims
        self.resolution_ = self.resolution or (
            survey.typical_resolution(spacings) if spacings else None
        )
        if (
            given is not None
            and spacings
            and not any(np.allclose(given, s, 0.01, 0) for s in spacings)
        ):
            warn(
                f"spacing={self.spacing!r} is not used, since every sample has its own, such as "
                f"{spacings[0]}. To override a file's, pass skriesz.Scan(path, spacing=...)."
            )

    def _warn_of_coarse_scans(self, entries: Entries) -> None:
        if self.resolution_ is None:
            return
        notes, look = Notes(), partial(survey.spacing_of, self.reading())
        for index, spacing in enumerate(survey.survey(look, entries, self.n_jobs, False)):
            if spacing is not None:
                relative = tuple(size / self.resolution_ for size in spacing)
                notes.spacings.setdefault(relative, []).append(index)
        warn_of_coarse_scans(
            notes, entries, self.resolution_, is_chosen=self.resolution is not None
        )

    def reading(self) -> Reading:
        """How this estimator reads an entry of X, once it is fitted.

        :meta private:
        """
        reads = self.settings_["reads_transparency"], self.settings_["reads_calibration"]
        return Reading(self.spatial_dims, self.channel_axis, self.spacing_, *reads)
