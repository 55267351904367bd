"""Kernel ridge regression as a classifier."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from skriesz._input.labels import check_weights, encode_labels
from skriesz._kernels.products import add_products
from skriesz._utils.checks import check_integer, check_positive
from skriesz._utils.fitted import restored_on_failure
from skriesz._utils.groups import balanced, group_means, ranks_in_group
from skriesz._utils.precision import in_half_precision
from skriesz.classifier._principal_axes import principal_axes
from skriesz.classifier._regression import (
    factorise,
    held_out_residuals,
    kernel,
    kernel_exponents,
    solve,
    solve_by_classes,
    solve_on_landmarks,
)
from skriesz.storage import Storable

MOST_EXACT_SAMPLES = 11_000
_N_LANDMARKS = 4000
# So few samples a class would leave each with too few landmarks.
_FEW_IN_A_CLASS = 40
_ROWS_AT_A_TIME = 48
# A rare class's few samples cover less of it, so its scores would fall off too soon. Its targets
# are raised by this power of its rarity, at which rare and common classes are recalled alike.
_RARITY = 0.7
# Far from all landmarks, scores fall below this and say nothing.
_FAINTEST_SCORE = 1e-5
# Smaller kernel values would be subnormal in products, which is very slow.
_LEAST_EXPONENT = -60


class KernelRidgeClassifier(Storable, ClassifierMixin, BaseEstimator):
    """Gaussian kernel ridge regression of class indicators, on principal components.

    This is the last step of `TextureClassifier`; it takes a table of features. All classes count
    equally, however many samples they have. Above 11,000 samples the kernel is approximated from
    4,000 of them, so that time and memory grow linearly. If those are in hundreds of small classes,
    each class is instead fitted exactly, against a part of the others.

    Parameters
    ----------
    alpha : float, default=0.025
        The ridge. Larger values smooth more.
    gamma : float, default=0.6
        The kernel's narrowness, relative to the features' total variance.
    n_components : int, default=256
        Most principal components to keep.
    whitening : float, optional
        Directions that hold more than this share of the variance within classes are shortened, so
        that they cannot drown the others. By default none is.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels.
    mean_ : array of shape (n_features,)
        The features' mean.
    components_ : array of shape (n_components, n_features)
        The whitened principal axes, in units of the kernel's width.
    landmarks_ : array of shape (n_landmarks, n_components)
        The projected samples on which kernels are centred.
    coef_ : array of shape (n_landmarks, n_classes)
        The scores of a projected sample z are Σ coef·exp(2·z·landmark − ‖z‖² + offset).
    offsets_ : array of shape (n_landmarks,)
        The landmarks' negated squared lengths.
    landmark_classes_ : array of shape (n_landmarks,)
        Their indices into `classes_`.
    spreads_ : array of shape (n_classes,)
        The total variance of each class's projected samples.
    """

    _packed = "components_", "landmarks_"

    def __init__(
        self,
        alpha: float = 0.025,
        gamma: float = 0.6,
        n_components: int = 256,
        whitening: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.n_components = n_components
        self.whitening = whitening

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            Features.
        y : array of shape (n_samples,)
            Labels, of at least two classes.
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 counts as the sample given twice, and 0 leaves it out. All classes
            still count equally.

        Returns
        -------
        self
        """
        with restored_on_failure(self):
            self._fit(X, y, sample_weight)
        return self

    def fit_and_hold_out(
        self,
        table: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        is_scored: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit exactly, and return what `assess` would give some rows without their groups.

        :meta private:
        """
        factor, targets = self._fit(table, codes, weights)
        assert factor is not None
        scores = (targets - held_out_residuals(factor, self.coef_, groups))[is_scored]
        familiarities = np.empty(len(scores))
        for rows, exponents in self._exponents(self.landmarks_[is_scored]):
            exponents[groups[is_scored][rows, None] == groups] = -np.inf
            familiarities[rows] = self._familiarities(exponents, scores[rows])
        return scores, familiarities * self._closeness(table[is_scored], self.landmarks_[is_scored])

    def _fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """Returns the kernel matrix's factor, if the fit is exact, and the targets."""
        check_positive("alpha", self.alpha)
        check_positive("gamma", self.gamma)
        check_integer("n_components", self.n_components, 1)
        if self.whitening is not None:
            check_positive("whitening, unless None,", self.whitening)
        table = validate_data(self, X, dtype=[np.float64, np.float32])
        weights = check_weights(sample_weight, len(table))
        self.classes_, codes = encode_labels(self, y, len(table), weights > 0)
        if not weights.all():
            table, weights = table[weights > 0], weights[weights > 0]
        samples = self._fit_projection(table, codes, weights / weights.sum())
        squares = np.square(samples - group_means(samples, codes, weights)[codes]).sum(axis=1)
        self.spreads_ = group_means(squares[:, None], codes, weights)[:, 0]

        totals = np.bincount(codes, weights)
        targets = np.diag((totals.mean() / totals) ** _RARITY).astype(table.dtype)[codes]
        ridges, factor = self.alpha / balanced(weights, codes), None
        samples, chosen = in_half_precision(samples.astype(table.dtype)), np.arange(len(samples))
        if len(samples) <= MOST_EXACT_SAMPLES:
            factor = factorise(kernel(samples, samples), ridges)
            coef = solve(factor, targets)
        else:
            mixed = np.random.default_rng(0).permutation(chosen)
            spread = mixed[np.argsort(ranks_in_group(codes[mixed]), kind="stable")][:_N_LANDMARKS]
            if len(samples) <= _FEW_IN_A_CLASS * len(self.classes_):
                coef = solve_by_classes(samples, codes, spread, targets, ridges)
            else:
                chosen, coef = spread, solve_on_landmarks(samples, samples[spread], targets, ridges)
        self.landmarks_, self.coef_ = samples[chosen], np.asfortranarray(coef, table.dtype)
        self.offsets_, self.landmark_classes_ = -np.sum(self.landmarks_**2, axis=1), codes[chosen]
        return factor, targets

    def _fit_projection(
        self, table: np.ndarray, codes: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """Find the weighted principal axes, and return the samples along them."""
        mean = shares.astype(table.dtype) @ table
        roots = np.sqrt(shares).astype(table.dtype)[:, None]
        weighted = table - mean
        top = float(max(weighted.max(), -weighted.min())) or 1.0
        weighted *= roots / top
        lengths, axes = principal_axes(weighted, self.n_components)
        lengths = top * lengths.astype(float)
        projected = top * (weighted @ axes.T / roots).astype(float)
        is_rounding = np.sum(lengths**2) <= 1e-12 * np.sum(mean.astype(float) ** 2)
        if self.whitening is not None and not is_rounding:
            within = (projected - group_means(projected, codes, shares)[codes]) * (roots / top)
            variances, directions = np.linalg.eigh((within.T @ within).astype(table.dtype))
            floor = self.whitening * max(variances.sum(), 1e-6 * float(lengths[0] / top) ** 2)
            stretches = np.sqrt(variances.clip(0) + floor)
            projected = projected @ directions / stretches
            axes = directions.T @ axes / stretches[:, None]
        scale = np.sqrt(self.gamma / (1 if is_rounding else shares @ np.sum(projected**2, axis=1)))
        self.mean_ = mean
        self.components_ = in_half_precision((scale * axes).astype(table.dtype, order="C"))
        return scale * projected

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores of shape (n_samples, n_classes); for two classes, their difference."""
        samples = self.project(X)
        scores = np.empty((len(samples), len(self.classes_)))
        for rows, exponents in self._exponents(samples):
            scores[rows] = self._scores(exponents)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of the highest score, for each sample."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def project(self, X: ArrayLike) -> np.ndarray:
        """The samples along `components_`.

        :meta private:
        """
        table = self._checked(X)
        samples = np.empty((len(table), len(self.components_)), self.components_.dtype)
        for rows in _in_parts(table):
            samples[rows] = _products(table[rows] - self.mean_, self.components_)
        return samples

    def _checked(self, X: Any) -> np.ndarray:
        # scikit-learn's checks take longer than scoring a row.
        takes_arrays = hasattr(self, "mean_") and not hasattr(self, "feature_names_in_")
        is_plain = takes_arrays and type(X) is np.ndarray and X.dtype.kind == "f" and X.size
        if is_plain and X.shape[1:] == self.mean_.shape and np.isfinite(X).all():
            return X
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=[np.float64, np.float32])

    def assess(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's score for every class, and how familiar it looks.

        :meta private:
        """
        scores, familiarities = np.empty((len(table), len(self.classes_))), np.empty(len(table))
        samples = self.project(table)
        for rows, exponents in self._exponents(samples):
            scores[rows] = self._scores(exponents)
            familiarities[rows] = self._familiarities(exponents, scores[rows])
        return scores, familiarities * self._closeness(table, samples)

    def _exponents(self, samples: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for rows in _in_parts(samples):
            doubled = _products(2 * samples[rows], self.landmarks_)
            yield rows, kernel_exponents(doubled, samples[rows], self.offsets_)

    def _scores(self, exponents: np.ndarray) -> np.ndarray:
        scores = _products(np.exp(np.maximum(exponents, _LEAST_EXPONENT)), self.coef_.T)
        far = np.flatnonzero(np.abs(scores).max(axis=1) < _FAINTEST_SCORE / 2)
        if len(far) and self.landmark_classes_ is not None:
            scores[far, self.landmark_classes_[exponents[far].argmax(axis=1)]] += _FAINTEST_SCORE
        return scores

    def _familiarities(self, exponents: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The best score, discounted by the distance to that class in units of its spread."""
        best = scores.argmax(axis=1)
        nearest = exponents.max(1, where=self.landmark_classes_ == best[:, None], initial=-np.inf)
        return scores.max(axis=1).clip(0) * np.exp(nearest / (self.spreads_[best] + 1e-6))

    def _closeness(self, table: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """A factor that falls with what the projection leaves out of each row."""
        weights = 1 / np.sum(self.components_**2, axis=1)  # The components are orthogonal.
        left_out = np.sum((table - self.mean_) ** 2, axis=1) - samples**2 @ weights
        variance = np.mean(self.landmarks_**2 @ weights) or 1.0
        return (left_out.clip(0) / variance + 1e-2) ** -0.3


def _in_parts(table: np.ndarray) -> list[slice]:
    return [slice(k, k + _ROWS_AT_A_TIME) for k in range(0, len(table), _ROWS_AT_A_TIME)]


def _products(rows: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """`rows` @ `fitted`.T, rounded alike for a row alone and in any batch."""
    out = np.zeros((len(fitted), len(rows)), fitted.dtype)
    rows = np.ascontiguousarray(rows, fitted.dtype)
    add_products(np.ascontiguousarray(fitted), rows, rows.shape[1], False, out)
    return np.ascontiguousarray(out.T)
