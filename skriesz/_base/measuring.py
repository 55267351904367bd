"""How every transformer fits its units and scales, and computes its table."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from skriesz._base.feature_cache import through_cache
from skriesz._base.tables import Job, Notes, gather
from skriesz._base.units import WithUnits
from skriesz._base.warnings import warn_of_coarse_scans, warn_of_failures, warn_of_small_regions
from skriesz._input import survey
from skriesz._input.batches import Batch
from skriesz._input.entries import Entries, as_entries
from skriesz._input.labels import check_label_count
from skriesz._input.preparation import Input, Preparation
from skriesz._input.regions import Regions
from skriesz._input.samples import is_lazy, sample_name
from skriesz._input.scans import ImagesLike
from skriesz._input.views import View, source_of
from skriesz._spectra.coverage import Edges
from skriesz._utils.checks import (
    check_integer,
    check_option,
    is_auto,
)
from skriesz._utils.fitted import (
    check_unchanged,
    record_parameters,
    require_fitted,
    restored_on_failure,
)
from skriesz._utils.limits import MAX_SCALES
from skriesz._utils.scales import useful_scales, warn_if_too_coarse
from skriesz._utils.settings import Settings, default_settings, settings_of
from skriesz._utils.types import OnError, Scales


class Measuring(TransformerMixin, WithUnits, ABC):
    """The working part of `ImageTransformer`, which documents it and names the rows."""

    n_scales: Scales
    on_error: OnError
    # The groups of constants that `fit` records in `settings_`, besides those of the input. A later
    # group's default replaces an earlier one's of the same name.
    _setting_groups: tuple[type, ...] = ()
    _takes_volumes = False
    # Whether the features hold more than means, so that surroundings cannot make up for a region
    # that is too small for a scale.
    _needs_room = True
    # How many more scales than octaves there are.
    _extra_scales = 0
    # Settings that views get instead, to save time.
    _view_settings: ClassVar[Settings] = {}

    @abstractmethod
    def _features(self, batch: Batch) -> np.ndarray:
        """Shape (n_images, n_channels, ...), for the octaves that the batch holds.

        It runs in workers, so it changes nothing.
        """

    @abstractmethod
    def _feature_wavelengths(self) -> np.ndarray:
        """For each of one channel's features, its wavelength in pixels of the resolution."""

    def _cached_features(self) -> Callable[[Batch], np.ndarray]:
        """`_features`, through any `feature_cache`."""
        return through_cache(self._features, self)

    def _fit(self, entries: Entries, y: ArrayLike | None) -> None:
        """Learn what `_features` needs; `_map` runs a function over `entries`."""

    def _check_scales(self, n_scales: int) -> None:
        """Refuse a number of scales, given or chosen, that the other parameters rule out."""

    def _scale_name(self, octave: int) -> str:
        """What the features' names call an octave, counted from 1 at the finest."""
        return f"scale {octave}"

    def _check_parameters(self) -> None:
        if not is_auto(self.n_scales):
            check_integer('n_scales, unless "auto",', self.n_scales, 1, MAX_SCALES)
        check_option("on_error", self.on_error, ("raise", "nan"))
        if self.color in ("joint", "auto") and not self._joins_channels:
            raise ValueError(
                f"{type(self).__name__} cannot describe channels together. Set its color to "
                '"channels" or "luminance", or use RieszCovariance.'
            )
        joint = ("auto", "joint") if self._joins_channels else ()
        check_option("color", self.color, (*joint, "luminance", "channels"))
        self._check_input_parameters()
        if self.spatial_dims == 3 and not self._takes_volumes:
            raise ValueError(
                f"{type(self).__name__} is 2-D only. Keep spatial_dims=2 and pass "
                "skriesz.Scan(volume, slice_axis=...), or use RieszFilterbank, RieszCovariance "
                "or TextureClassifier."
            )

    def fit_transform(self, X: ImagesLike, y: ArrayLike | None = None) -> np.ndarray:
        with restored_on_failure(self):
            return self._table(self._fit_input(X, y))

    def transform(self, X: ImagesLike) -> np.ndarray:
        return self._table(self._fitted_entries(X))

    def for_views(self) -> Self:
        """A copy for the many altered views of training images, which need less precision.

        :meta private:
        """
        quick = copy.copy(self)
        quick.settings_ = self.settings_ | self._view_settings | {"table_type": np.float32}
        return quick

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "settings_")

    def _check_fitted(self) -> None:
        require_fitted(self, "settings_")
        check_unchanged(self)

    def _fitted_entries(self, X: ImagesLike) -> Entries:
        self._check_fitted()
        return as_entries(self, X, reset=False)

    def _fit_input(self, X: ImagesLike, y: ArrayLike | None) -> Entries:
        self._check_parameters()
        if not is_auto(self.n_scales):
            self._check_scales(int(self.n_scales))
        entries = as_entries(self, X, reset=True)
        check_label_count(y, len(entries))
        self.settings_ = default_settings([Input, Regions, Edges, *self._setting_groups])
        self._fit_units(entries, skips_errors=self.on_error == "nan")
        self._fit_channels(entries)
        self._fit_scales(entries)
        record_parameters(self, but=("on_error",))
        self._fit(entries, y)
        return entries

    def _survey[Found](
        self, look: Callable[..., Found], entries: Entries, only: range | None = None
    ) -> list[Found]:
        return survey.survey(look, entries, self.n_jobs, self.on_error == "nan", only)

    def _fit_channels(self, entries: Entries) -> None:
        """Count the channels that are kept. Grey stands for equal red, green and blue."""
        self.n_channels_ = None
        if self.color == "luminance":
            return
        look = partial(survey.channels_of, self.reading())
        count, has_colour = survey.first_in_colour(
            partial(self._survey, look, entries), len(entries)
        )
        is_measured = self.keep_contrast and self.color != "channels"
        if has_colour or self.color != "auto":
            is_grey = count == 1 and self.channel_axis is None and not is_measured
            self.n_channels_ = 3 if is_grey else count

    @property
    def _is_joint(self) -> bool:
        return self.n_channels_ is not None and self.color != "channels"

    def _channel_names(self) -> list[str]:
        if self.n_channels_ == 3 and self.channel_axis is None:
            return ["red", "green", "blue"]
        return [f"channel{k}" for k in range(self.n_channels_ or 0)]

    def _fit_scales(self, entries: Entries) -> None:
        if not is_auto(self.n_scales):
            self.n_scales_ = int(self.n_scales)
            return
        self.n_scales_ = 1 + self._extra_scales
        are_alike = isinstance(entries, np.ndarray) and not np.ma.is_masked(entries)
        look = partial(survey.octaves_of, self._preparation())
        found = self._survey(look, entries[:1] if are_alike else entries)
        self.n_scales_ = survey.supported_octaves(found) + self._extra_scales
        self._check_scales(self.n_scales_)

    def _check_values(self, entries: Entries) -> None:
        """Refuse faulty samples that are in memory. Files wait until their pixels are needed."""
        if self.on_error == "nan":
            return
        if (
            isinstance(entries, np.ndarray)
            and entries.dtype.kind != "f"
            and not np.ma.is_masked(entries)
        ):
            entries = entries[:1]
        self._preparation().check([(i, e) for i, e in enumerate(entries) if not is_lazy(e)])

    def _preparation(self) -> Preparation:
        regions = settings_of(Regions, self.settings_)
        reach = regions.surroundings * 2.0 ** (self.n_scales_ + 1)
        return Preparation(
            reading=self.reading(),
            resolution=self.resolution_,
            refuses_any_spacing=self.settings_["refuses_any_spacing"],
            n_channels=self.n_channels_,
            is_joint=self._is_joint,
            keep_contrast=self.keep_contrast,
            regions=regions,
            n_octaves=self.n_scales_ - self._extra_scales,
            margin=reach if self.use_surroundings else 0,
            needs_room=self._needs_room,
        )

    def _table(self, entries: Entries) -> np.ndarray:
        return self._map(self._cached_features(), self._feature_wavelengths, entries)

    def _map(
        self,
        function: Callable[[Batch], np.ndarray],
        wavelengths: Callable[[], np.ndarray],
        entries: Entries,
        *,
        quiet: bool = False,
    ) -> np.ndarray:
        """One row of values for each sample; see `Job` for the arguments.

        `quiet` leaves out the progress bar and the warnings, for passes within `fit`.
        """
        check_option("on_error", self.on_error, ("raise", "nan"))
        job = Job(function, wavelengths, self._preparation(), self.on_error == "nan")
        title = type(self).__name__ if self.verbose and not quiet else None
        dtype = self.settings_.get("table_type", np.float64)
        table, notes = gather(job, entries, self.n_jobs, title, dtype)
        if quiet:
            return table
        warn_of_failures(notes)
        if notes.octaves:
            self._warn_of_small_regions(notes, entries)
        if notes.shortest_side < np.inf:
            useful = useful_scales(notes.shortest_side) + self._extra_scales
            if self.n_scales_ > useful:
                name = sample_name(source_of(entries[notes.shortest]), notes.shortest)
                warn_if_too_coarse(
                    self.n_scales_, useful, notes.shortest_side, name, self.resolution_
                )
        if self.resolution_ is not None:
            is_chosen = self.resolution is not None
            warn_of_coarse_scans(notes, entries, self.resolution_, is_chosen=is_chosen)
        return table

    def _warn_of_small_regions(self, notes: Notes, entries: Entries) -> None:
        unit = self.resolution_ or 1
        scales = [
            f"{self._scale_name(octave)} (wavelength {2 ** (octave + 1) * unit:g})"
            for octave in range(1, self.n_scales_ - self._extra_scales + 1)
        ]
        fewest = min(notes.octaves.values())
        remedies = ["draw larger regions"]
        if not (self.use_surroundings or self._needs_room):
            remedies.append("let the filters see past the regions with use_surroundings=True")
        if self.resolution_ is not None:
            remedies.append(f"set a finer resolution than {self.resolution_:g}")
        if not isinstance(entries[0], View):  # Our own estimators fill the gaps themselves.
            remedies += [f"set n_scales={fewest + self._extra_scales}"] * (fewest > 0)
            remedies.append("impute the missing values")
        warn_of_small_regions(notes, entries, scales, remedies)
