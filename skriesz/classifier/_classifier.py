"""The best pipeline that the package has, in one estimator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skriesz._base.branches import Branches, holds, thawed
from skriesz._base.estimator import ImageEstimator
from skriesz._base.nesting import (
    as_table,
    fit_table,
    image_steps,
    pass_parameters,
    with_default_step,
    with_workers_of,
)
from skriesz._base.transformer import ImageTransformer
from skriesz._base.viewing import first_input, lenient_branches, viewed
from skriesz._input.entries import any_has_region, as_entries, select_entries
from skriesz._input.labels import check_weights, encode_labels
from skriesz._input.samples import Sample, as_input, load_image
from skriesz._input.scans import ImageLike, ImagesLike
from skriesz._input.views import View, training_views
from skriesz._utils.checks import check_number, check_option, is_auto
from skriesz._utils.fitted import check_unchanged, record_parameters, restored_on_failure
from skriesz._utils.gaps import filled, known_means
from skriesz._utils.limits import MAX_ZOOM
from skriesz._utils.types import Color, Size, Spacing, SpatialDims
from skriesz._windows.features import map_windows, sharing_hook
from skriesz._windows.grid import Windows
from skriesz.classifier._confounding import choose_patches
from skriesz.classifier._kernel_ridge import KernelRidgeClassifier
from skriesz.classifier._texture_map import TextureMap
from skriesz.classifier._training import (
    choose_views,
    class_scores,
    distinct_images,
    train,
    weight_parameter,
)
from skriesz.riesz._covariance import RieszCovariance

_AUTO_ZOOM = 2.0
_SHARED_PARAMETERS = [
    "color",
    "channel_axis",
    "keep_contrast",
    "use_surroundings",
    "spatial_dims",
    "spacing",
    "resolution",
]


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """Recognise textures at any rotation, from one labelled image a class upward.

    It fits `KernelRidgeClassifier` to `RieszCovariance` features of the images and of their
    cropped, noisy, tilted and zoomed views, and calibrates its probabilities by
    cross-validation. The result depends on no random state.

    Parameters
    ----------
    features : transformer, optional
        A skriesz transformer, or a Pipeline or FeatureUnion that holds one; they may be frozen.
        By default ``RieszCovariance(n_scales="auto")``. Input parameters that are set here, such
        as `color`, are passed on to it, and it may not have other values of its own.
    classifier : classifier, optional
        Any scikit-learn classifier with ``decision_function`` or ``predict_proba``. By
        default `KernelRidgeClassifier`.
    max_zoom : float or "auto", default="auto"
        How much larger or smaller than in training a texture may appear, from 1 to 8. Use
        1 where size tells classes apart. "auto" means 2, unless cross-validation on the
        training images clearly favours 1.
    blind_to_shape : bool, default=True
        Whether to keep the size and shape of regions from telling the classes apart, where they
        could. That uses less of the larger regions, so set False if shape may count.
    {input_parameters}

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels.
    features_ : transformer
        The fitted transformer.
    classifier_ : classifier
        The fitted classifier; its labels are indices into `classes_`.
    patches_ : tuple of float and int, or None
        If the classes' regions differ in size or shape: the radius and the number of the round
        patches by which every sample is described, so that neither can be learned.
    wider_ : TextureClassifier or None
        With patches, the classifier that decides among the classes of much wider regions. Its
        labels are indices into `classes_`.
    feature_means_ : list of arrays
        For each transformer, what stands in for a scale that a region is too small for.
    max_zoom_ : float
        The zoom that it was trained to tolerate.
    temperature_ : float
        Probabilities are the softmax of the classifier's scores divided by this.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> upright, labels = make_textures(n_classes=4, n_per_class=3, random_state=0)
    >>> turned, truth = make_textures(n_classes=4, n_per_class=5, rotate=True, random_state=1)
    >>> TextureClassifier().fit(upright, labels).score(turned, truth)
    1.0
    """

    def __init__(
        self,
        features: BaseEstimator | None = None,
        classifier: BaseEstimator | None = None,
        max_zoom: float | Literal["auto"] = "auto",
        *,
        blind_to_shape: bool = True,
        color: Color = "luminance",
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
        self.features = features
        self.classifier = classifier
        self.max_zoom = max_zoom
        self.blind_to_shape = blind_to_shape

    def fit(self, X: ImagesLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        y : array of shape (n_images,)
            Labels, of at least two classes.
        sample_weight : array of shape (n_images,), optional
            A weight of 2 counts as the image given twice, and 0 leaves it out. All classes still
            count equally. Weights act on `classifier`, and not on what `features` learns.

        Returns
        -------
        self
        """
        self._check_parameters()
        classifier = self._new_classifier(is_weighted=sample_weight is not None)
        with restored_on_failure(self):
            images = self._images(X, reset=True)
            weights = check_weights(sample_weight, len(images))
            is_kept = weights > 0
            self.classes_, codes = encode_labels(self, y, len(images), is_kept)
            if not is_kept.all():
                images, weights = select_entries(images, is_kept), weights[is_kept]
            self.features_ = self._new_features()
            try:
                originals = fit_table(self.features_, images, self.classes_[codes])
            except Exception as error:
                if not is_kept.all():
                    error.add_note("Samples are numbered here without those of weight 0.")
                raise
            originals = self._fit_regions(images, originals, codes, weights)
            self._fit_classifier(classifier, images, originals, codes, weights)
            record_parameters(self)
        return self

    def _fit_regions(
        self, images: Any, originals: np.ndarray, codes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Choose the patches and the gaps' filling; return the features as views have them."""
        step, entries = first_input(self.features_, images)
        self.patches_ = self.wider_ = None
        if self.blind_to_shape:
            found = choose_patches(
                entries, codes, step.reading(), step.resolution_ or 1, self.n_jobs
            )
            self.patches_ = found and (found.radius, found.number)
            if found and found.is_wider.sum() > 1:
                rows = found.is_wider[codes]
                given = weights[rows] if np.ptp(weights) else None
                wider = clone(self).set_params(image_shape=None)
                self.wider_ = wider.fit(select_entries(images, rows), codes[rows], given)
        if step is self.features_ and not (self.patches_ or any_has_region(entries)):
            self.feature_means_ = [known_means(originals)]
            return filled(originals, self.feature_means_[0])
        branches = lenient_branches(self.features_, images, View(patches=self.patches_))
        self.feature_means_ = [known_means(table) for table in branches.tables]
        return self._joined(branches)

    def _fit_classifier(
        self,
        classifier: BaseEstimator,
        images: Any,
        originals: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        """Train on the images and their views, and choose the zoom and the temperature."""
        distinct, weights = distinct_images(originals, codes, weights)
        codes = codes[distinct]
        max_zoom = _AUTO_ZOOM if self.max_zoom == "auto" else self.max_zoom
        patterns = [replace(view, patches=self.patches_) for view in training_views(max_zoom)]
        sources, kinds = choose_views(codes, len(patterns))
        views = [patterns[kind] for kind in kinds]
        altered = self._joined(viewed(self.features_, images, distinct[sources], views))
        table = np.vstack([originals[distinct], altered], dtype=np.float32)
        self.classifier_, self.temperature_, has_zoom = train(
            classifier, table, codes, weights, sources, views, may_drop_zoom=is_auto(self.max_zoom)
        )
        self.max_zoom_ = float(max_zoom if has_zoom else 1)

    def decision_function(self, X: ImagesLike) -> np.ndarray:
        """Return the classifier's scores.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images, as for `fit`.

        Returns
        -------
        array of shape (n_images, n_classes)
            For two classes, shape (n_images,), positive for the second.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ImagesLike) -> np.ndarray:
        """Return each class's probability.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images, as for `fit`.

        Returns
        -------
        array of shape (n_images, n_classes)
            In the order of `classes_`.
        """
        return softmax(self._scores(X) / self.temperature_, axis=1)

    def predict(self, X: ImagesLike) -> np.ndarray:
        """Return each image's most probable class.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images, as for `fit`.

        Returns
        -------
        array of shape (n_images,)
        """
        codes = self._scores(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_map(
        self, image: ImageLike, window: Size = 128, stride: Size | None = None
    ) -> TextureMap:
        """Classify every window of one large image or volume.

        With `RieszCovariance` features, each part of the image is filtered once, however many
        windows overlap there, so the filters also see just past a window's edge. Windows
        that are partly masked or very faint are cut out, as are all with other features.

        Parameters
        ----------
        image : array, masked array, PIL image, path or Scan
            One image. Masked pixels have no effect.
        window : int or sequence of int, default=128
            The windows' size in pixels; best about that of the training images.
        stride : int or sequence of int, optional
            Pixels from one window to the next; by default a quarter of the window.

        Returns
        -------
        TextureMap
            It unpacks as ``labels, probabilities``, with one entry for each window.
        """
        self._check_fitted()
        sample = load_image(image, self._first_step.reading())
        windows = Windows.covering(sample.shape, window, stride)
        probabilities: Any = self._window_probabilities(sample, windows)
        labels = self.classes_[probabilities.argmax(axis=-1)]
        if sample.inside is not None:
            probabilities = np.ma.masked_invalid(probabilities)
            labels = np.ma.masked_array(labels, probabilities.mask[..., 0])
        grid = windows.size, windows.stride, sample.shape, sample.source, sample.inside
        return TextureMap(labels, probabilities, self.classes_, *grid)

    def set_params(self, **params: object) -> Self:
        """Set parameters. Those of a step that is None, such as ``features__order``, create it."""
        params = with_default_step(self, params, "features", _default_features)
        params = with_default_step(self, params, "classifier", KernelRidgeClassifier)
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The common checks score points in a plane, and an image of two pixels has no texture.
        tags.classifier_tags.poor_score = True
        return tags

    def _check_fitted(self) -> None:
        check_is_fitted(self, "classifier_")
        check_unchanged(self)

    def _check_parameters(self) -> None:
        check_option("spatial_dims", self.spatial_dims, (2, 3))
        check_option("blind_to_shape", self.blind_to_shape, (False, True))
        if not is_auto(self.max_zoom):
            check_number('max_zoom, unless "auto",', self.max_zoom, 1, MAX_ZOOM)
        if self.features is not None and not holds(self.features, ImageTransformer):
            raise ValueError(
                "features must be one of skriesz's transformers, such as RieszCovariance(), or a "
                f"Pipeline or FeatureUnion that holds one; got {self.features!r}."
            )
        for step in image_steps(self.features):
            if getattr(step, "on_error", None) == "nan":
                raise ValueError(
                    'With on_error="nan" in its features, a TextureClassifier would label images '
                    "that it could not read. Leave those out, and the parameter at its default."
                )
            if step.image_shape is not None or step.spatial_dims not in (2, self.spatial_dims):
                raise ValueError(
                    "Set spatial_dims and image_shape on the TextureClassifier itself, which "
                    "reads X, rather than on its features."
                )

    def _images(self, X: Any, *, reset: bool) -> Any:
        """X for the features. A composite's own steps may take any form of it."""
        if self.image_shape is not None:  # In a list, narrow images are not taken for colour.
            return list(as_entries(self, X, reset=reset))
        is_ours = self.features is None or isinstance(thawed(self.features), ImageTransformer)
        if is_ours or isinstance(X, Iterator) or not hasattr(X, "__len__"):
            return as_entries(self, X, reset=reset)
        return X

    def _new_features(self) -> BaseEstimator:
        """An unfitted transformer, with the input parameters that are set here."""
        features = _default_features() if self.features is None else clone(self.features)
        pass_parameters(self, features, _SHARED_PARAMETERS)
        return with_workers_of(self, features)

    def _new_classifier(self, *, is_weighted: bool) -> BaseEstimator:
        classifier = KernelRidgeClassifier() if self.classifier is None else self.classifier
        for name, value in classifier.get_params().items():
            if name.endswith("decision_function_shape") and value == "ovo":
                raise ValueError(
                    f'classifier must give one score for each class; set {name}="ovr".'
                )
        if is_weighted and not weight_parameter(classifier):
            raise ValueError(
                f"classifier={classifier!r} takes no sample_weight. Leave the weights out, or "
                "choose a classifier that takes them."
            )
        return classifier

    @property
    def _first_step(self) -> Any:
        """The fitted transformer that says how images are read."""
        return image_steps(self.features_)[0]

    def _scores(self, X: ImagesLike) -> np.ndarray:
        self._check_fitted()
        return self._image_scores(self._images(X, reset=False), self, is_quiet=False)

    def _image_scores(
        self, images: Any, owner: "TextureClassifier", *, is_quiet: bool
    ) -> np.ndarray:
        features = with_workers_of(owner, self.features_)
        if isinstance(features, ImageTransformer) and not (self.patches_ or any_has_region(images)):
            table = self._filled([as_table(features.transform(images))])[0]
        else:
            view = View(patches=self.patches_, is_quiet=is_quiet)
            table = self._joined(lenient_branches(features, images, view))
        scores = class_scores(self.classifier_, table)
        if self.wider_ is None:
            return scores
        finer = self.wider_._image_scores(images, owner, is_quiet=True) / self.wider_.temperature_
        together = logsumexp(scores[:, self.wider_.classes_] / self.temperature_, 1, keepdims=True)
        scores[:, self.wider_.classes_] = self.temperature_ * (
            together + log_softmax(finer, axis=1)
        )
        return scores

    def _filled(self, tables: list[np.ndarray]) -> list[np.ndarray]:
        if self.feature_means_ is None:
            return tables
        return [filled(*pair) for pair in zip(tables, self.feature_means_, strict=True)]

    def _joined(self, branches: Branches) -> np.ndarray:
        """The features, with the gaps filled before any later step of the user's meets them."""
        return branches.join(self._filled(branches.tables))

    def _window_probabilities(self, sample: Sample, windows: Windows) -> np.ndarray:
        probabilities = map_windows(
            sample,
            windows,
            self._cut_out_features,
            None if self.patches_ else sharing_hook(thawed(self.features_)),
            self._probabilities,
            len(self.classes_),
            n_jobs=self.n_jobs,
            title="predict_map" if self.verbose else None,
        )
        if self.wider_ is not None:
            together = probabilities[..., self.wider_.classes_].sum(axis=-1, keepdims=True)
            finer = self.wider_._window_probabilities(sample, windows)
            probabilities[..., self.wider_.classes_] = together * finer
        return probabilities

    def _probabilities(self, table: np.ndarray) -> np.ndarray:
        return softmax(class_scores(self.classifier_, table) / self.temperature_, axis=1)

    def _cut_out_features(self, windows: list[Sample]) -> np.ndarray:
        # As views, slivers of a region raise no warning that they are too small.
        images, views = (
            as_input(windows, self._first_step.channel_axis),
            [View(patches=self.patches_)] * len(windows),
        )
        return self._joined(viewed(self.features_, images, np.arange(len(windows)), views))


def _default_features() -> RieszCovariance:
    return RieszCovariance(n_scales="auto")
