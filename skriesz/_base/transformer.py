"""What all transformers share: validation, batching, joblib, progress and feature names."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.exceptions import NotFittedError

from skriesz._base.estimator import ImageEstimator
from skriesz._base.feature_cache import through_cache
from skriesz._input.batches import CHANNELS, Batch, Preparation, not_finite
from skriesz._input.entries import Entries, as_entries
from skriesz._input.labels import check_label_count
from skriesz._input.samples import carries_spacing, is_lazy, load_sample, own_spacing
from skriesz._input.scans import ImagesLike
from skriesz._input.tasks import Task, as_tasks
from skriesz._input.views import View, source_of
from skriesz._utils.checks import (
    check_integer,
    check_option,
    check_positive,
    check_spacing,
    is_auto,
)
from skriesz._utils.fitted import check_unchanged, record_parameters, restored_on_failure
from skriesz._utils.limits import MAX_SCALES
from skriesz._utils.parallel import run_tasks
from skriesz._utils.scales import useful_scales, warn_if_too_coarse, well_sampled_scales
from skriesz._utils.settings import default_settings
from skriesz._utils.types import Scales
from skriesz._utils.warn import warn

# An image's shortest side and its spacing, in units of the resolution.
_Grid = tuple[float, tuple[float, ...]]


class Surroundings(NamedTuple):
    """The settings that every transformer has."""

    # How far the filters see past a region, in wavelengths of the coarsest scale.
    surroundings: float = 1.0


class ImageTransformer(TransformerMixin, ImageEstimator, ABC):
    """From images to a table of features.

    A subclass has its parameters, `_feature_names` and `_features`. It may extend
    `_check_parameters`, and learn in `_fit`.
    """

    n_scales: Scales
    # The groups of constants that `fit` records in `settings_`.
    _setting_groups: tuple[type, ...] = ()
    _takes_volumes = False
    # Whether `_features` has an axis of scales, and no scale's depend on a coarser one.
    _has_separate_scales = False

    @abstractmethod
    def _feature_names(self) -> list[str]:
        """The names of one channel's features."""

    @abstractmethod
    def _features(self, batch: Batch) -> np.ndarray:
        """Shape (n_images, n_channels, ...). It runs in workers, so it changes nothing."""

    def _fit(self, entries: Entries, y: ArrayLike | None) -> None:
        """Learn what `_features` needs; `_map` runs a function over `entries`."""

    def _scales_for(self, n_octaves: int) -> int:
        """The `n_scales` that spans so many octaves, from a wavelength of 4 pixels up."""
        return n_octaves

    def _check_scales(self, n_scales: int) -> None:
        """Refuse a number of scales, given or chosen, that the other parameters rule out."""

    def _check_parameters(self) -> None:
        if not is_auto(self.n_scales):
            check_integer('n_scales, unless "auto",', self.n_scales, 1, MAX_SCALES)
        check_option("color", self.color, ("luminance", "channels"))
        check_option("keep_contrast", self.keep_contrast, (False, True))
        check_option("use_surroundings", self.use_surroundings, (False, True))
        check_option("spatial_dims", self.spatial_dims, (2, 3))
        if self.spatial_dims == 3 and not self._takes_volumes:
            raise ValueError(
                f"{type(self).__name__} is 2-D only. For volumes use RieszFilterbank, "
                "RieszCovariance or TextureClassifier."
            )
        if self.resolution is not None:
            check_positive("resolution", self.resolution)

    def fit(self, X: ImagesLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the images, and learn what the features need.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        y : array of shape (n_images,), optional
            Labels, for transformers that learn from them.

        Returns
        -------
        self
        """
        with restored_on_failure(self):
            self._fit_input(X, y, check_values=True)
        return self

    def fit_transform(self, X: ImagesLike, y: ArrayLike | None = None) -> np.ndarray:
        """Fit to the images, then return their features; see `fit` and `transform`."""
        with restored_on_failure(self):
            return self._table(self._fit_input(X, y, check_values=False))

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Compute the features of images.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.

        Returns
        -------
        array of shape (n_images, n_features)
            In the order of `get_feature_names_out`.
        """
        return self._table(self._fitted_entries(X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the features.

        Parameters
        ----------
        input_features : sequence of str, optional
            Only checked against the columns seen in `fit`, if X was a table.

        Returns
        -------
        array of str objects, of shape (n_features,)
        """
        self._check_fitted()
        if input_features is not None:
            if not np.array_equal(
                getattr(self, "feature_names_in_", input_features), input_features
            ):
                raise ValueError("input_features is not equal to feature_names_in_")
            if np.size(input_features) != getattr(self, "n_features_in_", np.size(input_features)):
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {np.size(input_features)}"
                )
        names = self._feature_names()
        if self.color == "channels":
            names = [f"{channel}_{name}" for channel in CHANNELS for name in names]
        return np.array(names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "resolution_")

    def _check_fitted(self) -> None:
        # check_is_fitted builds the tags, which costs as much as a small image's features.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        check_unchanged(self)

    def _fit_input(self, X: ImagesLike, y: ArrayLike | None, *, check_values: bool) -> Entries:
        self._check_parameters()
        if not is_auto(self.n_scales):
            self._check_scales(int(self.n_scales))
        entries = as_entries(self, X, reset=True)
        check_label_count(y, len(entries))
        if check_values:
            _check_values(entries, self.spatial_dims)
        self.settings_ = default_settings([Surroundings, *self._setting_groups])
        self._fit_units(entries)
        self.n_scales_ = 0
        if is_auto(self.n_scales):
            self.n_scales_ = self._scales_for(
                int(np.median(self._map(_octaves, entries, quiet=True)))
            )
            self._check_scales(self.n_scales_)
        else:
            self.n_scales_ = int(self.n_scales)
        record_parameters(self)
        self._fit(entries, y)
        return entries

    def _fitted_entries(self, X: ImagesLike) -> Entries:
        self._check_fitted()
        return as_entries(self, X, reset=False)

    def _fit_units(self, entries: Entries) -> None:
        """Choose the resolution, and the spacing of samples that carry none."""
        carriers = list(filter(carries_spacing, entries)) if isinstance(entries, list) else []
        read = partial(own_spacing, spatial_dims=self.spatial_dims)
        found = list(run_tasks(read, carriers, self.n_jobs, needs_worker=True)) if carriers else []
        in_pixels = self.spacing is None and self.resolution is not None and not carriers
        spacing = 1 if in_pixels else self.spacing
        self.spacing_ = None if spacing is None else check_spacing(spacing, self.spatial_dims)
        if len(carriers) < len(entries):
            found.append(self.spacing_)
        coarsest = max((max(sizes) for sizes in found if sizes), default=None)
        self.resolution_ = self.resolution or coarsest

    def _preparation(self) -> Preparation:
        reach = self.settings_["surroundings"] * 2.0 ** (self.n_scales_ + 1)
        return Preparation(
            spatial_dims=self.spatial_dims,
            keep_channels=self.color == "channels",
            keep_contrast=self.keep_contrast,
            margin=reach if self.use_surroundings else 0,
            spacing=self.spacing_,
            resolution=self.resolution_,
        )

    def _table(self, entries: Entries) -> np.ndarray:
        return self._map(through_cache(self._features, self, self._has_separate_scales), entries)

    def _map(
        self, function: Callable[[Batch], np.ndarray], entries: Entries, *, quiet: bool = False
    ) -> np.ndarray:
        """Gather one row of `function`'s values for each sample, its channels side by side.

        `quiet` leaves out the progress bar and the warnings, for repeated passes.
        """
        tasks = list(as_tasks(entries))
        title = type(self).__name__ if self.verbose and not quiet else None
        work = partial(_run_task, function, self._preparation())
        has_files = isinstance(entries, list) and any(is_lazy(source_of(e)) for e in entries)
        results = run_tasks(work, tasks, self.n_jobs, title, needs_worker=has_files)
        table, grids = None, set()
        for task, (rows, task_grids) in zip(tasks, results, strict=True):
            if table is None:
                table = np.empty((len(entries), rows.shape[1]))
            table[task.start : task.start + len(rows)] = rows
            grids |= task_grids
        if not (quiet or isinstance(entries[0], View)):
            self._warn_of_unresolved_scales(grids)
        assert table is not None
        return table

    def _warn_of_unresolved_scales(self, grids: set[_Grid]) -> None:
        extent = min(extent for extent, _ in grids)
        warn_if_too_coarse(self.n_scales_, self._scales_for(useful_scales(extent)), extent)
        # A user who sets the resolution accepts coarser axes, but one axis must resolve it.
        axis, most = (max, 1.05) if self.resolution is None else (min, 2)
        coarseness = max(axis(spacing) for _, spacing in grids)
        if coarseness > most and self.resolution_ is not None:
            warn(
                f"A scan's spacing of {coarseness * self.resolution_:g} is coarser than the "
                f"resolution, {self.resolution_:g}, so it lacks the finest scales' detail. Check "
                "the units; for comparable features, set resolution to the coarsest spacing."
            )


def _octaves(batch: Batch) -> np.ndarray:
    return np.full(batch.pixels.shape[:2], well_sampled_scales(batch.sides))


def _run_task(
    function: Callable[[Batch], np.ndarray], preparation: Preparation, task: Task
) -> tuple[np.ndarray, set[_Grid]]:
    """A task's rows, and its grids for the caller to warn of: workers' warnings get lost."""
    rows, grids = [], set()
    for batch in preparation.batches(task):
        values = np.concatenate([function(part) for part in preparation.split(batch)], axis=1)
        rows.append(values.reshape(len(values), -1))
        grids.add((min(batch.sides), batch.spacing))
    return np.concatenate(rows), grids


def _check_values(entries: Entries, spatial_dims: int) -> None:
    """Refuse faulty samples that are in memory. Files wait until their pixels are needed."""
    if (
        isinstance(entries, np.ndarray)
        and entries.dtype.kind != "f"
        and not np.ma.is_masked(entries)
    ):
        entries = entries[:1]
    for index, entry in enumerate(entries):
        if not is_lazy(entry):
            sample = load_sample(entry, index, spatial_dims)
            pixels = sample.pixels
            if not np.isfinite(pixels if sample.inside is None else pixels[sample.inside]).all():
                raise not_finite(sample.name)
