"""What all transformers share: validation, batching, joblib, progress and feature names."""

import copy
import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from skriesz._feature_cache import remembering
from skriesz._input.batches import CHANNELS, Batch, Preparation, not_finite
from skriesz._input.collection import Images, as_images, check_label_count
from skriesz._input.scans import carries_spacing, is_lazy, load_sample, own_spacing
from skriesz._utils.checks import check_integer, check_option, check_positive, check_spacing
from skriesz._utils.fitted import check_unchanged, record_parameters
from skriesz._utils.limits import MAX_SCALES
from skriesz._utils.parallel import run_tasks
from skriesz._utils.scales import useful_scales, warn_if_too_coarse

# An image's shortest side and its spacing, in units of the resolution.
_Grid = tuple[float, tuple[float, ...]]

_INPUT_PARAMETERS = """\
color : {"luminance", "channels"}, default="luminance"
    Whether colour becomes luminance, or red, green and blue each get their own features.
keep_contrast : bool, default=False
    By default each image is standardised, so that gain and offset do not matter. True
    keeps the gain, for calibrated images such as CT.
use_surroundings : bool, default=False
    Whether the filters see the masked pixels around a region of interest, as in
    radiomics. By default masked pixels have no effect.
spatial_dims : {2, 3}, default=2
    2 for images, 3 for volumes.
spacing : float or sequence of float, optional
    A pixel's size along each axis, for samples that do not carry their own.
resolution : float, optional
    The pixel size, in the units of the spacing, from which scales are counted. By default
    the coarsest spacing in the training data, which every axis of every scan resolves.
image_shape : tuple of int, optional
    The shape of the images that the rows of a 2-D X hold. One entry may be -1.
n_jobs : int, optional
    Number of threads, or of workers in another joblib backend. -1 means all cores.
verbose : int, default=0
    If positive, show a progress bar."""


class ImageEstimator(BaseEstimator):
    """An estimator with the input parameters that every estimator of images has.

    They are documented where a subclass's docstring names them in braces.
    """

    color: str
    keep_contrast: bool
    use_surroundings: bool
    spatial_dims: int
    spacing: Any
    resolution: float | None
    image_shape: tuple[int, ...] | None
    n_jobs: int | None
    verbose: int

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__:
            text = inspect.cleandoc(cls.__doc__)
            cls.__doc__ = text.replace("{input_parameters}", _INPUT_PARAMETERS)

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, given as its `locals()`, under their own names."""
        for name, value in arguments.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.three_d_array = True
        return tags


def image_steps(transformer: Any) -> list[ImageEstimator]:
    """Our estimators in a Pipeline or FeatureUnion, or `transformer` itself if it is one."""
    if isinstance(transformer, ImageEstimator):
        return [transformer]
    parts = () if transformer is None else transformer.get_params().values()
    return [part for part in parts if isinstance(part, ImageEstimator)]


def working_for(owner: Any, features: Any) -> Any:
    """`features`, or a copy, with the owner's present `n_jobs` and `verbose`.

    Values that the user set in the owner's own `features` parameter take precedence.
    """
    given, steps = image_steps(owner.features), image_steps(features)
    wanted = [(step.n_jobs or owner.n_jobs, step.verbose or owner.verbose) for step in given]
    wanted = wanted if len(given) == len(steps) else [(owner.n_jobs, owner.verbose)] * len(steps)
    if wanted != [(step.n_jobs, step.verbose) for step in steps]:
        features = copy.deepcopy(features)
        for step, settings in zip(image_steps(features), wanted, strict=True):
            step.n_jobs, step.verbose = settings
    return features


class ImageTransformer(TransformerMixin, ImageEstimator, ABC):
    """From images to a table of features.

    A subclass has its parameters, `_feature_names` and `_features`. It may extend
    `_check_parameters`, and learn in `_fit`.
    """

    n_scales: int
    _takes_volumes = False
    # Whether `_features` has an axis of scales, and no scale's depend on a coarser one.
    _has_separate_scales = False

    @abstractmethod
    def _feature_names(self) -> list[str]:
        """The names of one channel's features."""

    @abstractmethod
    def _features(self, batch: Batch) -> np.ndarray:
        """Features of shape (n_images, n_features). Runs in workers, so it changes nothing."""

    def _fit(self, images: Images, y: Any) -> None:
        """Learn what `_features` needs; `_map` runs a function over `images`."""

    def _useful_scales(self, extent: float) -> int:
        """The largest `n_scales` that an image of this shortest side supports."""
        return useful_scales(extent)

    def _margin(self) -> float:
        """How far the coarsest filter reaches, in units of the resolution."""
        return 2.0 ** (self.n_scales + 1)

    def _check_parameters(self) -> None:
        check_integer("n_scales", self.n_scales, 1, MAX_SCALES)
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

    def fit(self, X: Any, y: Any = None) -> Self:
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
        self._fit_images(X, y, check_values=True)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit to the images, then return their features; see `fit` and `transform`."""
        images = self._fit_images(X, y, check_values=False)
        return self._map(remembering(self._features, self), images)

    def transform(self, X: Any) -> np.ndarray:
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
        images = self._fitted_images(X)
        return self._map(remembering(self._features, self), images)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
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
            if len(input_features) != getattr(self, "n_features_in_", len(input_features)):
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}"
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

    def _fit_images(self, X: Any, y: Any, *, check_values: bool) -> Images:
        self._check_parameters()
        images = as_images(self, X, reset=True)
        if y is not None:
            check_label_count(y, len(images))
        if check_values:
            _check_values(images, self.spatial_dims)
        self._fit_units(images)
        record_parameters(self)
        try:
            self._fit(images, y)
        except BaseException:
            del self.resolution_  # A fit that failed must not look finished.
            raise
        return images

    def _fitted_images(self, X: Any) -> Images:
        self._check_fitted()
        return as_images(self, X, reset=False)

    def _fit_units(self, images: Images) -> None:
        """Choose the resolution, and the spacing of samples that carry none."""
        carriers = [] if images.is_stacked else list(filter(carries_spacing, images.items))
        read = partial(own_spacing, spatial_dims=self.spatial_dims)
        found = list(run_tasks(read, carriers, self.n_jobs, needs_worker=True)) if carriers else []
        in_pixels = self.spacing is None and self.resolution is not None and not carriers
        spacing = 1 if in_pixels else self.spacing
        self.spacing_ = None if spacing is None else check_spacing(spacing, self.spatial_dims)
        if len(carriers) < len(images):
            found.append(self.spacing_)
        coarsest = max((max(sizes) for sizes in found if sizes), default=None)
        self.resolution_ = self.resolution or coarsest

    def _preparation(self) -> Preparation:
        return Preparation(
            spatial_dims=self.spatial_dims,
            keep_channels=self.color == "channels",
            keep_contrast=self.keep_contrast,
            margin=self._margin() if self.use_surroundings else 0,
            spacing=self.spacing_,
            resolution=self.resolution_,
        )

    def _map(
        self, function: Callable[[Batch], np.ndarray], images: Images, *, quiet: bool = False
    ) -> np.ndarray:
        """Gather one row of `function`'s values for each sample, its channels side by side.

        `quiet` leaves out the progress bar and the warnings, for repeated passes.
        """
        tasks = list(images.tasks())
        title = type(self).__name__ if self.verbose and not quiet else None
        work = partial(_run_task, function, self._preparation())
        results = run_tasks(work, tasks, self.n_jobs, title, needs_worker=tasks[0].has_files)
        table, grids = None, set()
        for task, (rows, task_grids) in zip(tasks, results, strict=True):
            if table is None:
                table = np.empty((len(images), rows.shape[1]))
            table[task.start : task.start + len(task)] = rows
            grids |= task_grids
        if not (quiet or images.is_derived):
            self._warn_of_unresolved_scales(grids)
        assert table is not None
        return table

    def _warn_of_unresolved_scales(self, grids: set[_Grid]) -> None:
        extent = min(extent for extent, _ in grids)
        warn_if_too_coarse(self.n_scales, self._useful_scales(extent), extent, stacklevel=6)
        # A user who sets the resolution accepts coarser axes, but one axis must resolve it.
        axis, most = (max, 1.05) if self.resolution is None else (min, 2)
        coarseness = max(axis(spacing) for _, spacing in grids)
        if coarseness > most and self.resolution_ is not None:
            warnings.warn(
                f"A scan's spacing of {coarseness * self.resolution_:g} is coarser than the "
                f"resolution, {self.resolution_:g}, so it lacks the finest scales' detail. Check "
                "the units; for comparable features, set resolution to the coarsest spacing.",
                stacklevel=5,
            )


def _run_task(
    function: Callable[[Batch], np.ndarray], preparation: Preparation, images: Images
) -> tuple[np.ndarray, set[_Grid]]:
    """A task's rows, and its grids for the caller to warn of: workers' warnings get lost."""
    rows, grids = [], set()
    for batch in preparation.batches(images):
        rows += [function(part).reshape(len(part.pixels), -1) for part in preparation.split(batch)]
        grids.add((batch.extent, batch.spacing))
    return np.concatenate(rows).reshape(len(images), -1), grids


def _check_values(images: Images, spatial_dims: int) -> None:
    """Refuse faulty samples that are in memory. Files wait until their pixels are needed."""
    if images.is_stacked and images.items.dtype.kind != "f" and not np.ma.is_masked(images.items):
        return
    for index, item in enumerate(images.items):
        if not is_lazy(item):
            sample = load_sample(item, index, spatial_dims)
            pixels = sample.pixels[..., :3] if sample.pixels.ndim > spatial_dims else sample.pixels
            if not np.isfinite(pixels if sample.inside is None else pixels[sample.inside]).all():
                raise not_finite(sample.name)
