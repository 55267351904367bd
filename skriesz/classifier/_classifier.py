"""The best pipeline that the package has, in one estimator."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags

from skriesz._base.branches import holds
from skriesz._base.colour_columns import DescribesColour
from skriesz._base.nesting import (
    image_steps,
    pass_parameters,
    unfrozen_steps,
    with_default_step,
    with_workers_of,
)
from skriesz._base.transformer import ImageTransformer
from skriesz._base.viewing import first_input
from skriesz._input.cleaning import cleaning_settings
from skriesz._input.entries import select_entries
from skriesz._input.labels import check_weights, encode_labels
from skriesz._input.samples import load_image
from skriesz._input.scans import ImageLike, ImagesLike
from skriesz._utils.checks import check_integer, check_number, check_option, is_auto
from skriesz._utils.fitted import record_parameters, restored_on_failure
from skriesz._utils.limits import MAX_ZOOM
from skriesz._utils.types import JointColor, Size, Spacing, SpatialDims
from skriesz._windows.grid import Windows
from skriesz.classifier._fitting import Fitting
from skriesz.classifier._kernel_ridge import KernelRidgeClassifier
from skriesz.classifier._mapping import Mapping
from skriesz.classifier._texture_map import TextureMap
from skriesz.classifier._training import weight_parameter
from skriesz.riesz._covariance import RieszCovariance

_SHARED_PARAMETERS = [
    "color",
    "channel_axis",
    "keep_contrast",
    "use_surroundings",
    "spatial_dims",
    "spacing",
    "resolution",
]


class TextureClassifier(ClassifierMixin, Fitting, Mapping):
    """Recognise textures at any rotation, from one labelled image a class upward.

    It fits `KernelRidgeClassifier` to `RieszCovariance` features of the images and of their
    cropped, noisy, tinted, tilted and zoomed views, and calibrates its probabilities by
    cross-validation. It uses colour unless that clearly does harm, counts all classes equally, and
    leaves out plain borders and hot pixels. The result depends on no random state.

    Parameters
    ----------
    features : transformer, optional
        A skriesz transformer, or a Pipeline or FeatureUnion that holds one; they may be frozen.
        By default ``RieszCovariance(n_scales="auto")``. Input parameters that are set here, such
        as `color`, are passed on to it, and it may not have other values of its own. With
        ``color="auto"``, a `RieszCovariance` that is left at "luminance" gets colour too.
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
    color_ : {"joint", "luminance", "channels"}
        How it uses colour.
    max_zoom_ : float
        The zoom that it was trained to tolerate.
    features_ : transformer
        The fitted transformer.
    classifier_ : classifier
        The fitted classifier. Its labels are indices into `scored_classes_`.
    scored_classes_ : array
        Indices into `classes_`: all, but in colour not those whose images are mostly grey.
    temperature_, intercepts_ : float, and array
        Probabilities are the softmax of (the classifier's scores + intercepts) / temperature.
    grey_ : TextureClassifier or None
        In colour, the classifier that judges grey images, by their texture alone.
    patches_ : tuple of float and int, or None
        If the classes' regions differ in size or shape: the radius and the number of the round
        patches by which every sample is described, so that neither can be learned.
    wider_ : TextureClassifier or None
        With patches, the classifier that decides among the classes of much wider regions. Its
        labels are indices into `classes_`.
    feature_means_ : list of arrays
        For each transformer, what stands in for a scale that a region is too small for.
    cleaning_ : dict
        The settings by which a fill around an image, and hot pixels, are left out.
    blank_ : dict or None
        A blank tile's features, and the classes' contrasts and colours, by which it is classified.
    ridge_ : KernelRidgeClassifier
        What `score_samples` and `kneighbors` measure with; by default `classifier_` itself.
    familiarities_ : array
        How familiar the held-out training images looked to it, in ascending order.
    projected_, positions_ : arrays
        The training images along its components, and their positions in X.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> upright, labels = make_textures(n_classes=4, n_per_class=3, random_state=0)
    >>> turned, truth = make_textures(n_classes=4, n_per_class=5, rotate=True, random_state=1)
    >>> TextureClassifier().fit(upright, labels).score(turned, truth)
    1.0
    """

    _joins_channels = True
    _packed = ("projected_",)

    def __init__(
        self,
        features: BaseEstimator | None = None,
        classifier: BaseEstimator | None = None,
        max_zoom: float | Literal["auto"] = "auto",
        *,
        blind_to_shape: bool = True,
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
            self.features_, self.cleaning_ = self._new_features(), cleaning_settings()
            self.positions_ = np.flatnonzero(is_kept)
            record_parameters(self)
            try:
                self.features_.fit(images, self.classes_[codes])
                entries = first_input(self.features_, images)
                self._fit_regions(images, entries, codes, weights)
                self._fit_classifiers(classifier, images, entries, codes, weights)
            except Exception as error:
                if not is_kept.all():
                    error.add_note("Samples are numbered here without those of weight 0.")
                raise
        return self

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
        return self._probabilities(self._scores(X))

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
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def score_samples(self, X: ImagesLike) -> np.ndarray:
        """Say how much each image is like any of the classes.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images, as for `fit`.

        Returns
        -------
        array of shape (n_images,)
            From 0 to 1: the share of held-out training images that look less familiar. Setting
            aside what is under 0.05 thus loses about 5% of the known classes' images.
        """

        def shares(model: Any, table: np.ndarray) -> np.ndarray:
            ranks = np.searchsorted(model.familiarities_, model.ridge_.assess(table)[1])
            return ranks / len(model.familiarities_)

        return self._by_colour(X, shares)

    def kneighbors(
        self, X: ImagesLike, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Find the training images that are most like each image, to explain its label.

        `skriesz.plotting.plot_matches` shows the result.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images, as for `fit`.
        n_neighbors : int, optional
            How many to return; by default five, or all if there are fewer.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : array of shape (n_images, n_neighbors)
            Ascending, in widths of the classifier's kernel. Only with `return_distance`.
        neighbors : int array of shape (n_images, n_neighbors)
            Positions in the X that `fit` was given.
        """
        if n_neighbors is not None:
            check_integer("n_neighbors", n_neighbors, 1)

        def search(model: Any, table: np.ndarray) -> np.ndarray:
            count = n_neighbors or min(5, len(model.projected_))
            if count > len(model.projected_):
                raise ValueError(
                    f"n_neighbors={n_neighbors}, but there are only {len(model.projected_)} "
                    "training images. Ask for fewer."
                )
            index = NearestNeighbors(algorithm="brute").fit(model.projected_.astype(float))
            return np.stack(index.kneighbors(model.ridge_.project(table), count), axis=1)

        distances, rows = self._by_colour(X, search).swapaxes(0, 1)
        neighbors = self.positions_[rows.astype(int)]
        return (distances, neighbors) if return_distance else neighbors

    def predict_map(
        self, image: ImageLike, window: Size = 128, stride: Size | None = None
    ) -> TextureMap:
        """Classify every window of one large image or volume.

        With `RieszCovariance` features, each part of the image is filtered once, however many
        windows overlap there, so the filters also see just past a window's edge. Where that could
        change the label, as beside a step in brightness, the window is cut out instead.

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

    def _check_parameters(self) -> None:
        check_option("spatial_dims", self.spatial_dims, (2, 3))
        check_option("color", self.color, ("auto", "joint", "luminance", "channels"))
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

    def _new_features(self) -> BaseEstimator:
        """An unfitted transformer, with the input parameters that are set here."""
        features = _default_features() if self.features is None else clone(self.features)
        pass_parameters(self, features, _SHARED_PARAMETERS)
        for step in unfrozen_steps(features) if self.color == "auto" else ():
            if isinstance(step, DescribesColour) and step.color == "luminance":
                step.color = "auto"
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


def _default_features() -> RieszCovariance:
    return RieszCovariance(n_scales="auto")
