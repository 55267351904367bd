"""The best pipeline that the package has, in one estimator."""

import math
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skriesz._base import ImageEstimator, image_steps, working_for
from skriesz._input.batches import Batch
from skriesz._input.collection import Images, as_images, encode_labels
from skriesz._input.views import View, changes
from skriesz._utils.checks import check_number, check_option
from skriesz._utils.fitted import check_unchanged, record_parameters
from skriesz._utils.scales import useful_scales
from skriesz.classifier._kernel_ridge import KernelRidgeClassifier
from skriesz.classifier._texture_map import TextureMap, map_windows
from skriesz.classifier._training import HeldOut, choose_views, class_scores
from skriesz.riesz._covariance import RieszCovariance

_AUTO_ZOOM = 2.0
# Where zoom does no harm, the two log losses are within a tenth of each other.
_CLEARLY_LESS = 0.85
_SHARED_PARAMETERS = (
    "color",
    "keep_contrast",
    "use_surroundings",
    "spatial_dims",
    "spacing",
    "resolution",
)


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """Recognise textures at any rotation, from one labelled image a class upward.

    It fits `KernelRidgeClassifier` to `RieszCovariance` features of the images and of their
    cropped, noisy, tilted and zoomed views, and calibrates its probabilities by
    cross-validation. The result depends on no random state.

    Parameters
    ----------
    features : transformer, optional
        A skriesz transformer, or a Pipeline or FeatureUnion of them. By default
        `RieszCovariance`, with as many scales as the training images' size supports. Input
        parameters that are set here, such as `color`, are passed on to it.
    classifier : classifier, optional
        Any scikit-learn classifier with ``decision_function`` or ``predict_proba``. By
        default `KernelRidgeClassifier`.
    max_zoom : float or "auto", default="auto"
        How much larger or smaller than in training a texture may appear, from 1 to 8. Use
        1 where size tells classes apart. "auto" means 2, unless cross-validation on the
        training images clearly favours 1.
    {input_parameters}

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels.
    features_ : transformer
        The fitted transformer.
    classifier_ : classifier
        The fitted classifier; its labels are indices into `classes_`.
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

    features: Any
    classifier: Any
    max_zoom: Any

    def __init__(
        self,
        features: Any = None,
        classifier: Any = None,
        max_zoom: float | str = "auto",
        *,
        color: str = "luminance",
        keep_contrast: bool = False,
        use_surroundings: bool = False,
        spatial_dims: int = 2,
        spacing: Any = None,
        resolution: float | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        y : array of shape (n_images,)
            Labels, of at least two classes.

        Returns
        -------
        self
        """
        check_option("spatial_dims", self.spatial_dims, (2, 3))
        if self.max_zoom != "auto":
            check_number('max_zoom, unless "auto",', self.max_zoom, 1, 8)
        max_zoom = _AUTO_ZOOM if self.max_zoom == "auto" else self.max_zoom
        for step in image_steps(self.features):
            if step.image_shape is not None or step.spatial_dims not in (2, self.spatial_dims):
                raise ValueError(
                    "Set spatial_dims and image_shape on the TextureClassifier itself, which "
                    "reads X, rather than on its features."
                )
        images = as_images(self, X, reset=True)
        classes, codes = encode_labels(self, y, len(images))
        classifier = self._new_classifier()
        features = self._new_features(images)
        originals = features.fit_transform(self._entries(images), classes[codes])

        alterations = changes(max_zoom)
        sources, kinds = choose_views(codes, len(alterations))
        views = [
            View(images.items[source], alterations[kind], self.spatial_dims)
            for source, kind in zip(sources, kinds, strict=True)
        ]
        table = np.vstack([originals, features.transform(views)], dtype=np.float32)
        is_view = np.arange(len(table)) >= len(images)
        is_crop, is_rescaled = is_view.copy(), is_view.copy()
        is_crop[is_view] = [view.change.corner is not None for view in views]
        is_rescaled[is_view] = [view.change.rescales for view in views]

        held_out = HeldOut(codes, np.r_[: len(images), sources], is_crop)
        used = np.ones(len(table), bool)
        temperature, loss = held_out.calibrate(held_out.scores(classifier, table, used))
        if self.max_zoom == "auto":
            unzoomed = held_out.calibrate(held_out.scores(classifier, table, ~is_rescaled))
            if unzoomed[1] < _CLEARLY_LESS * loss:
                max_zoom, used, temperature = 1, ~is_rescaled, unzoomed[0]

        self.classifier_ = clone(classifier).fit(table[used], held_out.codes[used])
        self.classes_, self.features_ = classes, features
        self.max_zoom_, self.temperature_ = float(max_zoom), temperature
        record_parameters(self)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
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

    def predict_proba(self, X: Any) -> np.ndarray:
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

    def predict(self, X: Any) -> np.ndarray:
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

    def predict_map(self, image: Any, window: Any = 128, stride: Any = None) -> TextureMap:
        """Classify every window of one large 2-D image.

        With `RieszCovariance` features, each part of the image is filtered once, however many
        windows overlap there, so the filters also see just past a window's edge. Windows
        that are partly masked or very faint are cut out, as are all with other features.

        Parameters
        ----------
        image : array, masked array, PIL image, path or Scan
            One image. Masked pixels have no effect.
        window : int or pair of int, default=128
            The windows' size in pixels; best about that of the training images.
        stride : int or pair of int, optional
            Pixels from one window to the next; by default a quarter of the window.

        Returns
        -------
        TextureMap
            It unpacks as ``labels, probabilities``, with one entry for each window.
        """
        self._check_fitted()
        if self.spatial_dims == 3:
            raise ValueError("predict_map is 2-D only. Pass a volume's regions to predict instead.")
        return map_windows(
            self.features_,
            self._probabilities,
            self.classes_,
            image,
            window,
            stride,
            self.n_jobs,
            self.verbose,
        )

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of a step that is None, such as ``features__order``, create it."""
        for step, default in (("features", RieszCovariance), ("classifier", KernelRidgeClassifier)):
            is_named = any(name.startswith(f"{step}__") for name in params)
            if is_named and params.get(step, getattr(self, step)) is None:
                params[step] = default()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The common checks score points in a plane, and an image of two pixels has no texture.
        tags.classifier_tags.poor_score = True
        return tags

    def _check_fitted(self) -> None:
        check_is_fitted(self, "classifier_")
        check_unchanged(self)

    def _entries(self, images: Images) -> Any:
        """X for the transformer. In a list, narrow images are not taken for one in colour."""
        return images.items if self.image_shape is None else list(images.items)

    def _new_classifier(self) -> Any:
        classifier = KernelRidgeClassifier() if self.classifier is None else self.classifier
        for name, value in classifier.get_params().items():
            if name.endswith("decision_function_shape") and value == "ovo":
                raise ValueError(
                    f'classifier must give one score for each class; set {name}="ovr".'
                )
        return classifier

    def _probabilities(self, table: np.ndarray) -> np.ndarray:
        return softmax(class_scores(self.classifier_, table) / self.temperature_, axis=1)

    def _scores(self, X: Any) -> np.ndarray:
        self._check_fitted()
        table = working_for(self, self.features_).transform(
            self._entries(as_images(self, X, reset=False))
        )
        return class_scores(self.classifier_, np.asarray(table))

    def _new_features(self, images: Images) -> Any:
        """An unfitted transformer, with the input parameters that are set here."""
        features = RieszCovariance() if self.features is None else clone(self.features)
        defaults = TextureClassifier().get_params()
        shared = {
            name: getattr(self, name)
            for name in _SHARED_PARAMETERS
            if not np.array_equal(getattr(self, name), defaults[name])
        }
        if not image_steps(features):
            raise ValueError(
                "features must be one of skriesz's transformers, such as RieszCovariance(), or a "
                f"Pipeline or FeatureUnion that starts with them; got {features!r}."
            )
        for step in image_steps(features):
            step.set_params(**shared)
        features = working_for(self, features)
        if self.features is None:
            features.fit(self._entries(images))
            features.n_scales = int(np.median(features._map(_fitting_scales, images, quiet=True)))
        return features


def _fitting_scales(batch: Batch) -> np.ndarray:
    """The octaves of which an image has enough samples: 4 at 128², one more for each doubling."""
    size = math.prod(batch.pixels.shape[1:]) * math.prod(batch.spacing)
    n_scales = min(
        max(round(math.log2(size) / 2) - 3, 2), 5, max(useful_scales(batch.extent) - 1, 1)
    )
    return np.full(len(batch.pixels), n_scales)
