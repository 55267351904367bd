"""The symmetric Kullback-Leibler divergence, and the quality of a retrieval."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skriesz._kernels.divergence import divergence
from skriesz._utils.fitted import restored_on_failure
from skriesz._utils.limits import check_output_size
from skriesz.storage import Storable

# Smaller values count as this, so that empty bins give finite distances.
_SMALLEST = 1e-12
# Keeps ratios finite. No density comes near it.
_LARGEST = 1e100
_BLOCK_ROWS = 1024


def symmetric_kl(p: ArrayLike, q: ArrayLike) -> float:
    """Compute the symmetric Kullback-Leibler divergence, Σ (p - q) log(p / q).

    It serves as ``KNeighborsClassifier(metric=symmetric_kl)``. It breaks the triangle
    inequality, so with 15 features or fewer also set ``algorithm="brute"``.

    Parameters
    ----------
    p, q : array of shape (n_features,)
        Densities, or several joined, as `KDEFeatures` gives them. They are not normalised.
        Values below 1e-12 count as 1e-12.

    Returns
    -------
    float
        Finite and not negative.
    """
    p, q = np.ascontiguousarray(p), np.ascontiguousarray(q)
    if p.ndim != 1 or p.shape != q.shape:
        raise ValueError(
            f"symmetric_kl takes two densities of one length, got shapes {p.shape} and {q.shape}. "
            "For tables of densities, use pairwise_symmetric_kl."
        )
    total = divergence(_as_floats(p), _as_floats(q), _SMALLEST, _LARGEST)
    if total < 0:
        raise _not_densities(np.concatenate([p, q]))
    return total


def pairwise_symmetric_kl(X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
    """Compute `symmetric_kl` between all rows of two tables, by matrix products.

    Parameters
    ----------
    X : array of shape (n_samples_X, n_features)
        One density, or several joined, in each row.
    Y : array of shape (n_samples_Y, n_features), optional
        By default X; the result is then exactly symmetric, with a diagonal of zeros.

    Returns
    -------
    array of shape (n_samples_X, n_samples_Y)
        Finite and not negative. A result past 16 GiB is refused.
    """
    is_square = Y is None or Y is X
    X = np.asarray(X)
    Y = X if is_square else np.asarray(Y)
    if X.ndim != 2 or Y.ndim != 2 or X.shape[1] != Y.shape[1]:
        raise ValueError(
            "pairwise_symmetric_kl takes tables with one density in each row and equally many "
            f"columns, got shapes {X.shape} and {Y.shape}. For one pair, use symmetric_kl."
        )
    check_output_size((len(X), len(Y)), float, "TextureRetriever searches in chunks.")
    distances = np.empty((len(X), len(Y)))
    for start in range(0, len(X), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        p, log_p, own_p = _expand(X[rows])
        for other in range(start if is_square else 0, len(Y), _BLOCK_ROWS):
            columns = slice(other, other + _BLOCK_ROWS)
            if is_square and other == start:
                half = own_p[:, None] - p @ log_p.T
                np.fill_diagonal(half, 0)
                block = half + half.T
            else:
                q, log_q, own_q = _expand(Y[columns])
                block = own_p[:, None] - p @ log_q.T
                block += own_q
                block -= log_p @ q.T
            distances[rows, columns] = np.maximum(block, 0, out=block)
            if is_square and other != start:
                distances[columns, rows] = block.T
    return distances


class SymmetricKLDistances(
    Storable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """From densities to their divergences from each training sample.

    As the step before ``KNeighborsClassifier(metric="precomputed")``, it finds the neighbours
    that ``metric=symmetric_kl`` finds, by matrix products instead of a call for each pair.

    Attributes
    ----------
    densities_ : array of shape (n_samples, n_features)
        The training samples.

    Examples
    --------
    >>> SymmetricKLDistances().fit([[0.5, 0.5], [0.9, 0.1]]).transform([[0.5, 0.5]]).round(2)
    array([[0.  , 0.88]])
    """

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Keep the training densities.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            Densities.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
        """
        with restored_on_failure(self):
            table = validate_data(self, X, dtype=np.float64, copy=True, ensure_all_finite=False)
            self.densities_ = _checked(table)
        self._n_features_out = len(table)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Compute the divergences from the training densities.

        Parameters
        ----------
        X : array of shape (n_queries, n_features)
            Densities.

        Returns
        -------
        array of shape (n_queries, n_samples)
        """
        check_is_fitted(self, "densities_")
        X = validate_data(self, X, reset=False, ensure_all_finite=False)
        is_training_set = np.array_equal(X, self.densities_)
        return pairwise_symmetric_kl(X, None if is_training_set else self.densities_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def retrieval_precision_recall(
    neighbors: ArrayLike,
    query_labels: ArrayLike,
    index_labels: ArrayLike,
    *,
    leave_one_out: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the mean precision and recall after each number of retrieved images.

    An indexed image is relevant to a query if it has the query's label.

    Parameters
    ----------
    neighbors : int array of shape (n_queries, n_neighbors)
        Each query's indexed images, nearest first, as `kneighbors` returns them.
    query_labels : array of shape (n_queries,)
        The queries' labels.
    index_labels : array of shape (n_indexed,)
        The labels of all indexed images.
    leave_one_out : bool, default=False
        Set this if the queries are the indexed images, in order: none then counts as its own
        match, and the results are one shorter.

    Returns
    -------
    precision : array of shape (n_neighbors,)
        The share of the first k matches that are relevant, for k from 1 up.
    recall : array of shape (n_neighbors,)
        The share of the relevant images that are among them.
    """
    hits, n_relevant = _hits(neighbors, query_labels, index_labels, leave_one_out)
    precision = hits.mean(axis=0).cumsum() / np.arange(1, hits.shape[1] + 1)
    return precision, np.einsum("q,qk->k", 1 / n_relevant, hits).cumsum() / len(hits)


def mean_average_precision(
    neighbors: ArrayLike,
    query_labels: ArrayLike,
    index_labels: ArrayLike,
    *,
    leave_one_out: bool = False,
) -> float:
    """Compute the precision at each relevant image, averaged over them and over the queries.

    Parameters
    ----------
    neighbors : int array of shape (n_queries, n_neighbors)
        Each query's indexed images, nearest first. Relevant images that are not among them
        count as a precision of 0, so rank the whole index for the usual figure.
    query_labels : array of shape (n_queries,)
        The queries' labels.
    index_labels : array of shape (n_indexed,)
        The labels of all indexed images.
    leave_one_out : bool, default=False
        Set this if the queries are the indexed images, in order: none then counts as its own
        match.

    Returns
    -------
    float
        From 0 to 1.
    """
    hits, n_relevant = _hits(neighbors, query_labels, index_labels, leave_one_out)
    queries, ranks = np.nonzero(hits)
    earlier_hits = np.arange(len(queries)) - np.searchsorted(queries, queries)
    return float(np.sum((earlier_hits + 1) / (ranks + 1) / n_relevant[queries]) / len(hits))


def _hits(
    neighbors: ArrayLike, query_labels: ArrayLike, index_labels: ArrayLike, leave_one_out: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which matches are relevant, and how many relevant images each query has."""
    neighbors, queries, indexed = map(np.asarray, (neighbors, query_labels, index_labels))
    if neighbors.ndim != 2 or neighbors.dtype.kind not in "iu" or neighbors.size == 0:
        raise ValueError(
            "neighbors must be a table of indices, one row for each query. Pass the second "
            "result of kneighbors, or the argsort of a table of distances."
        )
    if queries.shape != (len(neighbors),) or indexed.ndim != 1:
        raise ValueError(
            f"There are {len(neighbors)} queries, and labels of shapes {queries.shape} and "
            f"{indexed.shape}; give one label for each query, then one for each indexed image."
        )
    if neighbors.min() < 0 or neighbors.max() >= len(indexed):
        raise ValueError(
            f"neighbors holds indices outside the {len(indexed)} index_labels; give one label "
            "for each indexed image."
        )
    if leave_one_out and not np.array_equal(queries, indexed):
        raise ValueError("With leave_one_out, the queries must be the indexed images, in order.")
    classes, codes = np.unique(np.concatenate([queries, indexed]), return_inverse=True)
    query_codes, index_codes = codes[: len(queries)], codes[len(queries) :]
    n_relevant = np.bincount(index_codes, minlength=len(classes))[query_codes] - leave_one_out
    if not n_relevant.all():
        raise ValueError(
            f"Query {n_relevant.argmin()} has no relevant image in the index, so its recall is "
            "undefined. Leave it out, or index images of its class."
        )
    hits = index_codes[neighbors] == query_codes[:, None]
    if leave_one_out:
        kept = neighbors != np.arange(len(neighbors))[:, None]
        kept[kept.all(axis=1), -1] = False  # Duplicates may have pushed the query out.
        hits = hits[kept].reshape(len(hits), -1)
    return hits, n_relevant


def _as_floats(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.float64:
        return values
    if values.dtype.kind not in "biufO":
        raise ValueError(f"Densities are expected, which are real; got dtype {values.dtype}.")
    return values.astype(np.float64)


def _not_densities(values: np.ndarray) -> ValueError:
    fault = "Negative values" if (values < 0).any() else "NaN, infinity or huge values"
    return ValueError(
        f"{fault} in data, but densities are expected, such as those of KDEFeatures. If a "
        "StandardScaler or PCA comes before the divergence, remove it."
    )


def _checked(densities: np.ndarray) -> np.ndarray:
    if densities.size and not (densities.min() >= 0 and densities.max() <= _LARGEST):
        raise _not_densities(densities)
    return densities


def _expand(densities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, their logarithms, and each row's product with its own logarithm."""
    values = np.maximum(_checked(_as_floats(densities)), _SMALLEST)
    logs = np.log(values)
    return values, logs, np.einsum("ij,ij->i", values, logs)
