"""The estimator that labels every pixel."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skriesz._base.nesting import with_default_step
from skriesz._input.entries import as_entries
from skriesz._input.scans import ImageLike, ImagesLike, Pixels
from skriesz._utils.checks import check_integer
from skriesz._utils.fitted import check_unchanged, record_parameters, restored_on_failure
from skriesz._utils.types import JointColor, Spacing, SpatialDims
from skriesz.classifier._texture_map import TextureMap
from skriesz.classifier._training import class_scores
from skriesz.riesz._dense_estimator import DenseEstimator
from skriesz.riesz._dense_tiles import Workers
from skriesz.segmentation._collages import are_swatches, make_collages
from skriesz.segmentation._labels import MOST_CLASSES, as_label_images, count_classes, mean_iou
from skriesz.segmentation._network import default_network, fit_network, network_scores
from skriesz.segmentation._outlines import Outline, outline
from skriesz.segmentation._prediction import Predictor
from skriesz.segmentation._settings import segmenter_settings
from skriesz.segmentation._training import Examples, Lesson, Trainer


class TextureSegmenter(DenseEstimator):
    """Label every pixel by its texture, from a few strokes, from label images or from no labels.

    Each pixel is described by rotation-invariant Riesz channels, averaged over several widths
    around it, and by a first guess at the classes nearby. Strokes are grown into regions before
    the classifier learns; with no labels, the regions are found by clustering. The result depends
    on no random state.

    Parameters
    ----------
    n_classes : int, optional
        The number of textures to find when `fit` gets no labels.
    unlabeled : int or None, default=-1
        The value of pixels that have no label, which are neither learned from nor scored. Strokes
        from napari or for scikit-image need ``unlabeled=0``, and with the default `fit` refuses
        labels that look like them. None makes every value a class. Masked and NaN pixels of a
        label image never have a label.
    classifier : classifier, optional
        Any scikit-learn classifier with ``decision_function`` or ``predict_proba``. It gets
        standardised features of up to 90,000 points, and a seed if it has none. By default an
        `~sklearn.neural_network.MLPClassifier` of 64 units.
    color : {"auto", "joint", "channels", "luminance"}, default="auto"
        "joint" uses luminance and two opponent colours. "channels" standardises each channel by
        itself, which suits stains, bands and MR sequences. "auto" is "joint" for three channels
        of like range, "channels" for any others, and "luminance" if a training image is grey.
    channel_axis : int, optional
        The axis of each array that holds its channels. By default a last axis of 3 is colour.
        Label images have no such axis.
    keep_contrast : bool, default=False
        By default each image is standardised, so that gain and offset do not matter. True keeps
        both, for calibrated images such as CT, and for parts of one large image.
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
        The shape of the images that the rows of a 2-D X hold. Label images keep their shape.
    n_jobs : int, optional
        Number of threads, or of workers in another joblib backend, which share out the images or
        the tiles of a large one. -1 means all cores.
    verbose : int, default=0
        If positive, show a progress bar.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels. Textures that were found without labels count from 0, from the largest.
    classifier_ : classifier or None
        The fitted `classifier`, if one was given; its labels are indices into `classes_`.
    network_ : list of arrays, or None
        Otherwise the default network's weights and offsets.
    is_supervised_ : bool
        Whether `fit` had labels.
    color_ : str
        What `color` came to.
    grey_ : TextureSegmenter or None
        With joint colour, the segmenter that labels grey images, by their texture alone.
    n_channels_ : int or None
        The number of channels that other images must have; None for luminance.
    exposure_ : array of shape (2, n) or None
        With `keep_contrast`, the means and the deviations by which all images are scaled.
    ignores_padding_ : bool
        Whether padding of one value in an image's corners, as turning leaves it, is kept out of
        the features. It is, unless the training images have blank areas too.
    guess_ : array of shape (n + 1, n_classes)
        The weights and, last, the offsets of the linear first guess.
    feature_means_, feature_scales_ : arrays of shape (n_features,)
        By which the classifier's features are standardised.
    class_offsets_ : array of shape (n_classes,)
        Added to the classifier's scores, since rare classes were drawn more often.
    class_shapes_ : dict
        The classes' mean features, and a matrix that whitens them. By these an image of only some
        classes gets back the brightness and contrast that standardising took from it.
    spacing_ : tuple of float or None
        The spacing of samples that carry none.
    resolution_ : float or None
        The pixel size from which scales are counted; None if no spacing is known.
    settings_ : dict
        The constants that define the results, as they were at the time of `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from skriesz.datasets import make_textures
    >>> image = np.hstack(make_textures(n_classes=2, n_per_class=1, size=96)[0])
    >>> strokes = np.zeros(image.shape, int)
    >>> strokes[48, 20:70], strokes[48, 120:170] = 1, 2
    >>> [labels] = TextureSegmenter(unlabeled=0).fit([image], [strokes]).predict([image])
    >>> labels[10, 16::32].tolist()
    [1, 1, 1, 2, 2, 2]
    """

    network_: list[np.ndarray] | None

    def __init__(
        self,
        n_classes: int | None = None,
        unlabeled: int | None = -1,
        classifier: BaseEstimator | None = None,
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
        self.n_classes = n_classes
        self.unlabeled = unlabeled
        self.classifier = classifier

    def fit(self, X: ImagesLike, y: Iterable[Pixels] | None = None) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        y : sequence of arrays, PIL images or paths, optional
            For each image, an integer at each pixel: its class, or `unlabeled`. Strokes on a
            background of 0 need ``unlabeled=0``. Without y, `n_classes` textures are found.

        Returns
        -------
        self
        """
        self._check_parameters(has_labels=y is not None)
        with restored_on_failure(self):
            entries = list(as_entries(self, X, reset=True))
            labels = [] if y is None else [as_label_images(y, entries)]
            self._fit_input(entries, segmenter_settings(self.spatial_dims))
            outlines = self._outlines(entries, *labels)
            colours = [outline.colours for outline in outlines]
            self._fit_colours(colours)
            self.ignores_padding_ = not any(outline.has_blanks for outline in outlines)
            self.is_supervised_ = y is not None
            if are_swatches(outlines):
                tiler = self._tiler(ignores_padding=self.ignores_padding_)
                entries, pasted = make_collages(entries, outlines, tiler, Workers(self.n_jobs))
                outlines = self._outlines(entries, pasted)
            trainer = self._trainer(entries, outlines)
            examples = self._fit_classes(trainer)
            self._fit_classifier(trainer.lesson(examples))
            del trainer  # It may hold an image's features.
            # From the same examples, so that textures found without labels keep their numbers.
            self._add_grey(colours)
            if self.grey_ is not None:
                self.grey_._fit_classifier(self.grey_._trainer(entries, outlines).lesson(examples))
            record_parameters(self)
        return self

    def fit_predict(self, X: ImagesLike, y: Iterable[Pixels] | None = None) -> list[np.ndarray]:
        """Fit to the images, then return their labels; see `fit` and `predict`."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y).predict(X)

    def predict(self, X: ImagesLike) -> list[np.ndarray]:
        """Return each pixel's most probable class.

        Parameters
        ----------
        X : sequence
            Images, as for `fit`, of any sizes.

        Returns
        -------
        list of arrays of shape (height, width), or likewise in 3-D
            They are masked outside an image's region, if it has one. Those of medical files have
            their axes in RAS+ order.
        """
        return self._workers("predict").over_images(self._predictor().labels, self._entries(X))

    def predict_proba(self, X: ImagesLike) -> list[np.ndarray]:
        """Return each class's probability at each pixel.

        Parameters
        ----------
        X : sequence
            Images, as for `fit`, of any sizes.

        Returns
        -------
        list of float32 arrays of shape (height, width, n_classes), or likewise in 3-D
            In the order of `classes_`, and masked like the labels.
        """
        work = self._predictor().probabilities
        return self._workers("predict_proba").over_images(work, self._entries(X))

    def predict_map(self, image: ImageLike) -> TextureMap:
        """Return one image's labels and probabilities as a map, which can be plotted and saved.

        Parameters
        ----------
        image : array, masked array, PIL image, path or Scan
            One image or volume.

        Returns
        -------
        TextureMap
            Its windows are single pixels.
        """
        work = self._predictor().texture_map
        return self._workers("predict_map").over_images(work, self._entries([image]))[0]

    def score(self, X: ImagesLike, y: Iterable[Pixels]) -> float:
        """Return the mean over the classes of the intersection over union (IoU).

        The labelled pixels of all images count together. Textures that were found without labels
        are first matched to the true classes, one to one.

        Parameters
        ----------
        X : sequence
            Images, as for `fit`.
        y : sequence of arrays, PIL images or paths
            Their true labels, as for `fit`.

        Returns
        -------
        float
            From 0 to 1, over the classes that are true or predicted anywhere.
        """
        work, entries = partial(self._predictor().pairs, self.unlabeled), self._entries(X)
        pairs = self._workers("score").over_images(work, entries, as_label_images(y, entries))
        total: Counter[Any] = sum(pairs, Counter())
        zeros = sum(count for (true, _), count in total.items() if true == 0)
        if self.unlabeled == -1 and 0 not in self.classes_ and zeros > total.total() / 2:
            raise ValueError(
                "Most labels are 0, which is no class of this segmenter. If that is the unpainted "
                "background of strokes, fit with unlabeled=0. To score it, fit with unlabeled=None."
            )
        return mean_iou(total, matches_classes=not self.is_supervised_)

    def set_params(self, **params: object) -> Self:
        """Set parameters. Those of a `classifier` that is None create the default network."""
        return super().set_params(**with_default_step(self, params, "classifier", default_network))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.n_classes is None
        return tags

    def _check_parameters(self, *, has_labels: bool) -> None:
        self._check_input_parameters()
        if self.n_classes is not None:
            check_integer("n_classes", self.n_classes, 2, MOST_CLASSES)
        elif not has_labels:
            raise ValueError(
                "TextureSegmenter requires y to be passed, but the target y is None. Pass label "
                "images, or set n_classes to find that many textures without labels."
            )
        if not (self.unlabeled is None or isinstance(self.unlabeled, Integral)):
            raise ValueError(f"unlabeled must be an integer or None, got {self.unlabeled!r}.")
        methods = "decision_function", "predict_proba"
        if self.classifier is not None and not any(hasattr(self.classifier, m) for m in methods):
            raise ValueError(
                "classifier must be a scikit-learn classifier with decision_function or "
                f"predict_proba, such as LogisticRegression(); got {self.classifier!r}."
            )

    def _outlines(self, entries: list[Any], *labels: list[Any]) -> list[Outline]:
        most = 2 * self.settings_["most_labelled"] // len(entries) + 1
        width = self.settings_["blank_width"]
        look = partial(outline, self._preparation(), width, self.unlabeled, most)
        return Workers(self.n_jobs).over_images(look, entries, *labels)

    def _trainer(self, entries: list[Any], outlines: list[Outline]) -> Trainer:
        tiler = self._tiler(ignores_padding=self.ignores_padding_)
        return Trainer(entries, outlines, tiler, self._workers("fit"))

    def _fit_classes(self, trainer: Trainer) -> Examples:
        """Find the classes, and what there is to learn of them."""
        if self.n_classes is not None and not self.is_supervised_:
            self.classes_ = np.arange(self.n_classes)
            return trainer.from_nothing(self.n_classes)
        drawn = [outline.labelled for outline in trainer.outlines if outline.labelled]
        self.classes_, counts = count_classes(drawn, self.unlabeled)
        if self.n_classes not in (None, len(self.classes_)):
            raise ValueError(
                f"n_classes={self.n_classes}, but the label images have {len(self.classes_)} "
                f"classes, given unlabeled={self.unlabeled}. Leave out n_classes or the labels."
            )
        # Where no pixel has the value `unlabeled`, the background may have another.
        is_whole = counts.sum() == sum(outline.area for outline in trainer.outlines)
        checks_ground = self.unlabeled == -1 or (self.unlabeled == 0 and is_whole)
        return trainer.from_labels(drawn, self.classes_, counts, checks_ground=checks_ground)

    def _fit_classifier(self, lesson: Lesson) -> None:
        table, codes, self.guess_ = lesson.table, lesson.codes, lesson.guess
        self.feature_means_, self.feature_scales_ = lesson.feature_means, lesson.feature_scales
        self.class_offsets_, self.class_shapes_ = lesson.class_offsets, lesson.class_shapes
        if self.classifier is None:
            self.classifier_, self.network_ = None, fit_network(table, codes)
            return
        classifier = clone(self.classifier)
        seeds = {
            name: 0
            for name, value in classifier.get_params().items()
            if name.endswith("random_state") and value is None
        }
        self.classifier_, self.network_ = classifier.set_params(**seeds).fit(table, codes), None

    def _predictor(self) -> Predictor:
        check_is_fitted(self, "classifier_")
        check_unchanged(self)
        return Predictor(
            self._tiler(ignores_padding=self.ignores_padding_),
            self.classes_,
            self.guess_,
            self.feature_means_,
            self.feature_scales_,
            partial(network_scores, self.network_)
            if self.network_
            else partial(class_scores, self.classifier_),
            self.class_offsets_,
            self.class_shapes_,
            self.grey_ and self.grey_._predictor(),
        )
