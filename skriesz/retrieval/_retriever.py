"""Search by example among indexed textures."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import unique_labels

from skriesz._base.branches import holds, parts_of, thawed
from skriesz._base.nesting import (
    as_table,
    fit_table,
    image_steps,
    with_default_step,
    with_workers_of,
)
from skriesz._base.shifts import ShiftsFeatures
from skriesz._base.transformer import ImageTransformer
from skriesz._input.cleaning import cleaning_settings
from skriesz._input.labels import check_labels
from skriesz._input.scans import ImagesLike
from skriesz._utils.checks import check_integer, check_option
from skriesz._utils.fitted import check_unchanged, record_parameters, require_fitted
from skriesz._utils.limits import check_output_size
from skriesz.curvelet._densities import KDEFeatures
from skriesz.metrics import symmetric_kl
from skriesz.retrieval._distances import Distances
from skriesz.retrieval._search import Queries, nearest, output_of
from skriesz.riesz._covariance import RieszCovariance
from skriesz.storage import Storable


class TextureRetriever(Storable, ClassifierMixin, BaseEstimator):
    """Index images, find those nearest to a query, and classify by them.

    The search is exact, and runs in chunks, so its memory does not grow with the index.

    Parameters
    ----------
    features : transformer, optional
        From images to a table: any of this package's, or a Pipeline or FeatureUnion of them.
        Options for colour, masks, spacing and volumes are set on it. By default
        ``RieszCovariance(color="auto")``, or `KDEFeatures` if `search_rotations` or `metric` calls
        for it.
    metric : str or callable, default="auto"
        "symmetric_kl", or a metric of `sklearn.metrics.pairwise_distances`. "auto" is the
        divergence if the features are densities from `KDEFeatures`, and otherwise "euclidean".
    search_rotations : bool, default=False
        Take the smallest distance over the cyclic shifts of the query's curvelet wedges, which
        makes up for a wrong principal orientation. By default there are 16, and the search
        takes that many times as long.
    n_neighbors : int, default=1
        How many neighbours vote in `predict`, and how many `kneighbors` returns by default.
    n_jobs : int, optional
        Number of threads, or of workers in another joblib backend. -1 means all cores. It
        is passed on to the image transformers that have none of their own.
    verbose : int, default=0
        If positive, show progress bars.

    Attributes
    ----------
    features_ : transformer
        The fitted copy of `features`.
    metric_ : str or callable
        The metric in use.
    cleaning_ : dict
        The settings by which a fill around an image, and hot pixels, are left out.
    index_ : array of shape (n_indexed, n_features)
        The features of the indexed images, in the order in which they were added.
    labels_ : array of shape (n_indexed,), or None
        Their labels, if they have any.
    classes_ : array of shape (n_classes,), or None
        The distinct labels.

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=2, n_per_class=3)
    >>> distances, neighbors = TextureRetriever().fit(images).kneighbors(images[:1], 3)
    >>> neighbors.shape
    (1, 3)
    """

    def __init__(
        self,
        features: BaseEstimator | None = None,
        metric: str | Callable[[np.ndarray, np.ndarray], float] = "auto",
        search_rotations: bool = False,
        *,
        n_neighbors: int = 1,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.features = features
        self.metric = metric
        self.search_rotations = search_rotations
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ImagesLike, y: ArrayLike | None = None) -> Self:
        """Fit the features to the images, and make them the index.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        y : array of shape (n_images,), optional
            Labels, which only `predict` and `score` need.

        Returns
        -------
        self
        """
        features = self._new_features()
        self._check_search(features)
        X = _reusable(X)
        cleaning = cleaning_settings()
        if holds(features, ImageTransformer):
            index = as_table(output_of(features.fit(X, y), X, cleaning))
        else:
            index = fit_table(features, X, y)
        labels = None if y is None else check_labels(y, len(index)).copy()
        metric = "symmetric_kl" if self.metric is symmetric_kl else self.metric
        if metric == "auto":
            metric = "symmetric_kl" if _gives_densities(features) else "euclidean"
        if index.ndim != 2 or metric == "precomputed":
            raise ValueError(
                "features must turn images into a table, such as KDEFeatures() does, and metric "
                "must compare its rows."
            )
        Distances(metric, index)(index[:1], index[:64])  # A wrong metric fails here, not later.
        self.features_, self.metric_, self.cleaning_ = features, metric, cleaning
        self._set_index(index, labels)
        record_parameters(self, but=("n_neighbors", "search_rotations"))
        return self

    def partial_fit(
        self, X: ImagesLike, y: ArrayLike | None = None, classes: ArrayLike | None = None
    ) -> Self:
        """Add images to the end of the index. The features stay as the first call fitted them.

        Parameters
        ----------
        X : array of shape (n_images, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        y : array of shape (n_images,), optional
            Labels, if and only if the indexed images have them. New classes are welcome.
        classes : ignored
            Present for scikit-learn's conventions.

        Returns
        -------
        self
        """
        if not hasattr(self, "index_"):
            return self.fit(X, y)
        check_unchanged(self)
        if (y is None) != (self.labels_ is None):
            state, remedy = ("have", "pass") if y is None else ("have no", "leave out")
            raise ValueError(f"The indexed images {state} labels, so {remedy} y.")
        features = with_workers_of(self, self.features_)
        added, labels = as_table(output_of(features, _reusable(X), self.cleaning_)), None
        if y is not None and self.labels_ is not None:
            labels = check_labels(y, len(added))
            unique_labels(self.classes_[:1], labels[:1])  # Refuses to mix text and numbers.
            labels = np.concatenate([self.labels_, labels])
        self._set_index(np.vstack([self.index_, added]), labels)
        return self

    def kneighbors(
        self, X: ImagesLike, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Find the indexed images nearest to each query.

        Parameters
        ----------
        X : array of shape (n_queries, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.
        n_neighbors : int, optional
            How many to return, if not the estimator's `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : array of shape (n_queries, n_neighbors)
            Ascending. Only with `return_distance`.
        neighbors : int array of shape (n_queries, n_neighbors)
            Positions in the index.
        """
        found = self._search(X, n_neighbors)[0]
        return found if return_distance else found[1]

    def _search(
        self, X: ImagesLike, n_neighbors: int | None = None, *, is_strict: bool = False
    ) -> tuple[tuple[np.ndarray, np.ndarray], Queries]:
        """With `is_strict`, a query that cannot be read is an error, whatever `on_error` says."""
        require_fitted(self, "index_")
        check_unchanged(self)
        self._check_search(self.features_)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_integer("n_neighbors", k, 1)
        if k > len(self.index_):
            raise ValueError(
                f"n_neighbors={k}, but only {len(self.index_)} images are indexed. Ask for fewer."
            )
        features = with_workers_of(self, self.features_)
        if is_strict and any(getattr(s, "on_error", "") == "nan" for s in image_steps(features)):
            features = copy.deepcopy(features)
            for step in image_steps(features):
                step.on_error = "raise"
        queries = Queries(features, _reusable(X), self.search_rotations, self.cleaning_)
        check_output_size((2, queries.n_queries, k), float, "Ask for fewer queries or neighbours.")
        title = type(self).__name__ if self.verbose else None
        return nearest(queries, self.index_, self.metric_, k, self.n_jobs, title), queries

    def predict(self, X: ImagesLike) -> np.ndarray:
        """Give each image the commonest label of its neighbours; in a tie, the nearest.

        Parameters
        ----------
        X : array of shape (n_queries, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.

        Returns
        -------
        array of shape (n_queries,)
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: ImagesLike) -> np.ndarray:
        """Return each class's share of an image's neighbours.

        Parameters
        ----------
        X : array of shape (n_queries, height, width), or sequence
            Images: arrays, masked arrays, PIL images, paths or `Scan` objects.

        Returns
        -------
        array of shape (n_queries, n_classes)
            In the order of `classes_`. In a tie, the class of `predict` leads by a rounding error.
            A region too small for any feature gets the classes' shares of the whole index.
        """
        require_fitted(self, "index_")
        if self.labels_ is None:
            raise ValueError(
                "The indexed images have no labels. Pass y to fit, or use kneighbors instead."
            )
        (_, neighbors), queries = self._search(X, is_strict=True)
        codes = np.searchsorted(self.classes_, self.labels_[neighbors])
        winners = np.array([row[np.bincount(row)[row].argmax()] for row in codes])
        rows = np.arange(len(codes))
        shares = np.zeros((len(codes), len(self.classes_)))
        np.add.at(shares, (rows[:, None], codes), 1)
        shares /= codes.shape[1]
        is_tie = shares.argmax(axis=1) != winners
        leaders = rows[is_tie], winners[is_tie]
        shares[leaders] = np.nextafter(shares[leaders], 1)
        if (is_blank := queries.is_blank).any():
            shares[is_blank] = np.unique(self.labels_, return_counts=True)[1] / len(self.labels_)
        return shares

    def set_params(self, **params: object) -> Self:
        """Set parameters. Those of `features`, such as ``features__order``, create the default."""
        search = params.get("search_rotations", self.search_rotations)
        default = partial(_default_features, search, params.get("metric", self.metric))
        return super().set_params(**with_default_step(self, params, "features", default))

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X, if it was a table of flattened images."""
        return self.features_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if they had any."""
        return self.features_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = False
        if isinstance(self.features, BaseEstimator):
            tags.input_tags.two_d_array = get_tags(self.features).input_tags.two_d_array
        # Accuracy is the features' doing, and tables of a few columns hold no texture.
        tags.classifier_tags.poor_score = True
        return tags

    def _new_features(self) -> Any:
        if self.features is None:
            features = _default_features(self.search_rotations, self.metric)
        elif hasattr(self.features, "transform") and not isinstance(self.features, type):
            features = clone(self.features)
        else:
            raise ValueError(
                f"features must be a transformer, such as KDEFeatures(); got {self.features!r}."
            )
        return with_workers_of(self, features)

    def _check_search(self, features: Any) -> None:
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_option("search_rotations", self.search_rotations, (False, True))
        if self.search_rotations and not holds(features, ShiftsFeatures):
            raise ValueError(
                "search_rotations shifts curvelet wedges, so features must be or contain "
                "CurveletPOFeatures or KDEFeatures. Otherwise set search_rotations=False."
            )

    def _set_index(self, index: np.ndarray, labels: np.ndarray | None) -> None:
        self.classes_: Any = None if labels is None else np.unique(labels)
        self.index_, self.labels_ = index, labels


def _default_features(search_rotations: object, metric: object) -> BaseEstimator:
    needs_curvelets = search_rotations or metric in ("symmetric_kl", symmetric_kl)
    return KDEFeatures() if needs_curvelets else RieszCovariance(color="auto")


def _reusable(X: Any) -> Any:
    """Every part of a FeatureUnion reads X, so an iterator would serve only the first."""
    return list(X) if isinstance(X, Iterator) else X


def _gives_densities(features: Any) -> bool:
    features = thawed(features)
    if isinstance(features, Pipeline):
        return any(_gives_densities(step) for _, step in parts_of(features)[-1:])
    if isinstance(features, FeatureUnion):
        return all(_gives_densities(part) for _, part in parts_of(features))
    return isinstance(features, KDEFeatures)
