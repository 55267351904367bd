"""The estimator that finds defects."""

import math
from collections.abc import Iterator
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from skriesz._input.entries import as_entries, select_entries
from skriesz._input.mixing import Colours, colours_of
from skriesz._input.samples import Reading, load_image, load_sample
from skriesz._input.scans import ImageLike, ImagesLike
from skriesz._utils.fitted import check_unchanged, record_parameters, restored_on_failure
from skriesz._utils.settings import settings_of
from skriesz._utils.types import JointColor, Spacing, SpatialDims
from skriesz._utils.warn import warn
from skriesz.anomaly._locating import local_scores
from skriesz.anomaly._map import AnomalyMap
from skriesz.anomaly._model import Gaussians
from skriesz.anomaly._odd_images import find_defective, warn_of_odd_images
from skriesz.anomaly._scoring import Scorer, area_of, tiles_of, without_padding
from skriesz.anomaly._settings import Learning, detector_settings
from skriesz.anomaly._training import learn
from skriesz.riesz._dense_estimator import DenseEstimator
from skriesz.riesz._dense_tiles import Workers, lacks_colour


class TextureAnomalyDetector(OutlierMixin, DenseEstimator):
    """Find defects in a textured surface, having seen only good samples of it.

    Each place is compared with its surroundings at several widths, by rotation-invariant Riesz
    channels, and the surroundings with the kinds of good surface. An image scores as its most
    unusual place does. It is for surfaces of texture, not for whole objects with edges and parts.
    The result depends on no random state.

    Parameters
    ----------
    false_alarm_rate : float, default=0.05
        The share of new good images for which `predict` should give −1. `fit` sets
        the threshold on held-out images. It needs 1/rate − 1 of them, and with fewer it
        extrapolates and warns.
    color : {"auto", "joint", "channels", "luminance"}, default="auto"
        "joint" uses luminance and two opponent colours. "channels" standardises each channel by
        itself, which suits stains, bands and MR sequences. "auto" is "joint" for three channels
        of like range, "channels" for any others, and "luminance" if a training image is grey.
    channel_axis : int, optional
        The axis of each array that holds its channels. By default a last axis of 3 is colour.
    keep_contrast : bool, default=False
        By default the exposure does not matter. With True, a surface that is brighter, darker or
        of another contrast as a whole is a defect too, as suits calibrated images such as CT.
    use_surroundings : bool, default=False
        Whether the features take in the pixels around a region of interest. By default masked
        pixels have no effect.
    spatial_dims : {2, 3}, default=2
        2 for images, 3 for volumes.
    spacing : float or sequence of float, optional
        A pixel's size along each axis, for samples that do not carry their own.
    resolution : float, optional
        The pixel size, in the units of the spacing, from which scales are counted. By default as
        for `RieszCovariance`. Raise it for coarse textures: with no spacing, 2 doubles all scales.
    image_shape : tuple of int, optional
        The shape of the images that the rows of a 2-D X hold. One entry may be -1.
    n_jobs : int, optional
        Number of threads, or of workers in another joblib backend, which share out the images or
        the tiles of a large one. -1 means all cores.
    verbose : int, default=0
        If positive, show a progress bar.

    Attributes
    ----------
    offset_ : float
        `decision_function` is `score_samples` less this.
    held_out_scores_ : array of shape (n_images,)
        Very nearly `score_samples` of each training image, by a model that has not seen it. The
        lowest may hold a defect.
    typical_area_, tail_ : float
        An image of e times this area, in pixels of the resolution, is allowed a highest score that
        is `tail_` higher.
    kinds_ : array of shape (n_kinds, n_features)
        The features of each kind of good surface.
    cue_means_, cue_whitenings_ : lists of arrays
        For each cue, the Gaussian of each kind.
    cue_locations_, cue_scales_ : arrays of shape (n_cues, n_kinds)
        By which the logarithms of the cues' distances are put on one scale.
    color_ : str
        What `color` came to.
    grey_ : TextureAnomalyDetector or None
        With joint colour, the detector that judges grey images, by their texture alone.
    n_channels_ : int or None
        The number of channels that other images must have; None for luminance.
    exposure_ : array of shape (2, n) or None
        With `keep_contrast`, the means and the deviations by which all images are scaled.
    spacing_ : tuple of float or None
        The spacing of samples that carry none.
    resolution_ : float or None
        The pixel size from which scales are counted; None if no spacing is known.
    settings_ : dict
        The constants that define the results, as they were at the time of `fit`.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, _ = make_textures(n_classes=1, n_per_class=22, size=96, noise=0.3)
    >>> detector = TextureAnomalyDetector().fit(images[:20])
    >>> good, scratched = images[20:]
    >>> scratched[30:70, 48] -= 5 * scratched.std()
    >>> detector.predict([good, scratched]).tolist()
    [1, -1]
    >>> detector.anomaly_map(scratched).defects[50, [10, 48]].tolist()
    [False, True]
    """

    def __init__(
        self,
        false_alarm_rate: float = 0.05,
        *,
        color: JointColor = "auto",
        channel_axis: int | None = None,
        keep_contrast: bool = False,
        use_surroundings: bool = False,
        spatial_dims: SpatialDims = 2,
        spacing: Spacing | None = None,
        resolution: float | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            color=color,
            channel_axis=channel_axis,
            keep_contrast=keep_contrast,
            use_surroundings=use_surroundings,
            spatial_dims=spatial_dims,
            spacing=spacing,
            resolution=resolution,
            image_shape=image_shape,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.false_alarm_rate = false_alarm_rate

    def fit(self, X: ImagesLike, y: object = None) -> Self:
        """Learn what good surfaces look like, and set the threshold.

        Parameters
        ----------
        X : sequence
            Good images, of one or several kinds of surface: arrays, masked arrays, PIL images,
            paths or `Scan` objects. The odd one with a plain defect is named and left out.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        with restored_on_failure(self):
            entries = list(as_entries(self, X, reset=True))
            self._fit_input(entries, detector_settings(self.spatial_dims))
            colours = Workers(self.n_jobs).over_images(partial(_colours, self.reading()), entries)
            self._fit_colours(colours)
            rare, defective = self._fit_surfaces(entries)
            self._add_grey(colours)
            if self.grey_ is not None:
                defective = np.union1d(defective, self.grey_._fit_surfaces(entries)[1])
            warn_of_odd_images(entries, rare, defective)
            self._warn_of_few_images(len(entries) - len(defective))
            record_parameters(self)
        return self

    def fit_predict(self, X: ImagesLike, y: object = None) -> np.ndarray:
        """Fit to the images, then return `predict` of them.

        Most are taken to be good, so few get −1. To rank them, see `held_out_scores_`.
        """
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X).predict(X)

    def score_samples(self, X: ImagesLike) -> np.ndarray:
        """Return how normal each image is: higher is more normal.

        Parameters
        ----------
        X : sequence
            Images, as for `fit`, of any sizes.

        Returns
        -------
        array of shape (n_images,)
            The negative of the highest score in each one's `anomaly_map`, with an allowance for
            its size.
        """
        work = partial(_peak, self._scorer(), self.grey_ and self.grey_._scorer())
        found = self._workers("score").over_images(work, self._entries(X))
        peaks, areas, is_grey = map(np.array, zip(*found, strict=True))
        self._warn_of_larger_images(areas.max())
        scores = self._allowances(areas) - peaks
        if self.grey_ is not None:
            # Shifted, so that one offset serves both kinds of image.
            shifted = self.grey_._allowances(areas) - peaks - self.grey_.offset_ + self.offset_
            scores[is_grey] = shifted[is_grey]
        return scores

    def decision_function(self, X: ImagesLike) -> np.ndarray:
        """Return `score_samples` less `offset_`, which is negative for images with a defect."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ImagesLike) -> np.ndarray:
        """Return +1 for each good image, and −1 for each one with a defect."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def anomaly_map(self, image: ImageLike) -> AnomalyMap:
        """Return a score at every pixel of one image: higher is more anomalous.

        Parameters
        ----------
        image : array, masked array, PIL image, path or Scan
            One image or volume.

        Returns
        -------
        AnomalyMap
            It converts to an array of the image's shape, and has the pixels past the threshold.
        """
        scorer, threshold_at = self._scorer(), self._threshold
        self._warn_of_coarse_scans([image])
        sample = load_image(image, self.reading())
        if self.grey_ is not None and lacks_colour(sample):
            scorer, threshold_at = self.grey_._scorer(), self.grey_._threshold
        sample = without_padding(sample, self.settings_)
        tiles = tiles_of(scorer.tiler, sample, scorer.window)
        area = area_of(tiles)
        self._warn_of_larger_images(area)
        threshold = threshold_at(area)
        scores = local_scores(scorer, self._workers("anomaly_map"), sample.shape, tiles, threshold)
        if sample.inside is not None:
            scores = np.ma.masked_array(np.where(sample.inside, scores, np.nan), ~sample.inside)
        return AnomalyMap(scores, threshold, sample.source)

    def _check_parameters(self) -> None:
        self._check_input_parameters()
        rate = self.false_alarm_rate
        if not (isinstance(rate, Real) and 0 < rate < 1):
            raise ValueError(
                f"false_alarm_rate must lie between 0 and 1, such as 0.05 for 5%; got {rate!r}."
            )

    def _allowances(self, areas: Any) -> Any:
        """How much higher the highest score of good images of some areas is than the typical."""
        # Scores fade toward the edges, so a small image has even fewer places than its area says.
        fading, cell = 2 * self.settings_["edge_fading"], self.settings_["cell_size"] / 2
        sides, typical = (
            np.maximum(np.power(area, 1 / self.spatial_dims) - fading, cell)
            for area in (areas, self.typical_area_)
        )
        sides = np.maximum(sides, min(typical, self.settings_["least_counted_side"]))
        return self.tail_ * self.spatial_dims * np.log(sides / typical)

    def _threshold(self, area: float) -> float:
        return float(self._allowances(area) - self.offset_)

    def _warn_of_larger_images(self, area: float) -> None:
        side, ratio = self.settings_["least_side"], self.settings_["larger_ratio"]
        if self.typical_area_ < side**self.spatial_dims and area > ratio * self.typical_area_:
            warn(
                "The training images were too small to set a threshold for larger ones, so "
                f"expect more false alarms. Fit to images at least {side:g} pixels across."
            )

    def _fit_surfaces(self, entries: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the images that are of a rare kind, and those that are left out."""
        scores, rare = self._learn(entries)
        rate = float(self.false_alarm_rate)
        is_good = ~find_defective(scores, rate, settings_of(Learning, self.settings_))
        is_good[rare] = True
        self.held_out_scores_ = scores
        if not is_good.all():
            scores, _ = self._learn(select_entries(entries, is_good))
            self.held_out_scores_[is_good] = scores
        # A new good image falls below the k-th lowest of n others with the chance k/(n + 1).
        self.offset_ = float(np.quantile(scores, rate, method="weibull"))
        # Few images understate how images vary, so the step past the lowest is a cautious one.
        slope = max(2 * self.tail_, self.settings_["least_extrapolation"])
        self.offset_ += slope * min(math.log(rate * (len(scores) + 1)), 0)
        return rare, np.flatnonzero(~is_good)

    def _learn(self, entries: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the images' held-out scores, and those that are of a rare kind."""
        scorer, peaks, areas, self.tail_, rare = learn(self._tiler(), entries, self._workers("fit"))
        self.kinds_ = scorer.centres
        self.cue_means_, self.cue_whitenings_ = map(list, zip(*scorer.gaussians, strict=True))
        self.cue_locations_, self.cue_scales_ = scorer.locations, scorer.scales
        self.typical_area_ = float(np.median(areas))
        return self._allowances(areas) - peaks, rare

    def _warn_of_few_images(self, count: int) -> None:
        rate = float(self.false_alarm_rate)
        if count < (needed := math.ceil(1 / rate - 1 - 1e-9)):
            warn(
                f"false_alarm_rate={rate:g} needs at least {needed:,} good images, and there are "
                f"too few: {count:,}. The threshold is extrapolated, so the true rate may "
                "differ. Pass more images, or ask for a higher rate."
            )

    def _scorer(self) -> Scorer:
        check_is_fitted(self, "offset_")
        check_unchanged(self)
        gaussians = list(map(Gaussians, self.cue_means_, self.cue_whitenings_, strict=True))
        side, window = self.typical_area_ ** (1 / self.spatial_dims), None
        if side < self.settings_["least_whole_side"]:
            window = max(side, self.settings_["least_side"])
        scales = self.cue_locations_, self.cue_scales_
        return Scorer(self._tiler(), self.kinds_, gaussians, *scales, window=window)


def _peak(
    scorer: Scorer, grey: Scorer | None, workers: Workers, index: int, entry: Any
) -> tuple[float, float, bool]:
    """An entry's highest score, its area, and whether it was left to the grey scorer."""
    sample = load_sample(entry, index, scorer.tiler.preparation.reading)
    if grey is not None and lacks_colour(sample):
        return *grey.peak(workers, sample), True
    return *scorer.peak(workers, sample), False


def _colours(reading: Reading, workers: Workers, index: int, entry: Any) -> Colours:
    return colours_of(load_sample(entry, index, reading))
