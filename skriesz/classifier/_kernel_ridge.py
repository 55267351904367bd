"""scikit-learn's kernel ridge regression as a classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from skriesz._input.labels import check_weights, encode_labels
from skriesz._utils.checks import check_integer, check_positive
from skriesz._utils.fitted import restored_on_failure
from skriesz.storage import Storable

MOST_EXACT_SAMPLES = 6000
_N_LANDMARKS = 1800  # More would hold up Ctrl-C in one SVD for over two seconds.
_ROWS_AT_A_TIME = 128
# In units of the last place: what rounding leaves of a singular value of zero.
_ROUNDING = 100


class KernelRidgeClassifier(Storable, ClassifierMixin, BaseEstimator):
    """Gaussian kernel ridge regression of class indicators, on principal components.

    This is the last step of `TextureClassifier`; it takes a table of features. Above 6,000
    samples the kernel is approximated from 1,800 of them, so that time and memory grow
    linearly.

    Parameters
    ----------
    alpha : float, default=0.025
        The ridge. Larger values smooth more.
    gamma : float, default=0.6
        The kernel's narrowness, relative to the features' total variance.
    n_components : int, default=256
        Most principal components to keep.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels.
    mean_ : array of shape (n_features,)
        The features' mean.
    components_ : array of shape (n_components, n_features)
        The principal axes, in units of the kernel's width.
    landmarks_ : array of shape (n_landmarks, n_components)
        The projected samples on which kernels are centred.
    coef_ : array of shape (n_landmarks, n_classes)
        The scores of a projected sample z are Σ coef·exp(2·z·landmark − ‖z‖² + offset).
    offsets_ : array of shape (n_landmarks,)
        The landmarks' negated squared lengths.
    """

    def __init__(self, alpha: float = 0.025, gamma: float = 0.6, n_components: int = 256) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.n_components = n_components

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
        check_positive("alpha", self.alpha)
        check_positive("gamma", self.gamma)
        check_integer("n_components", self.n_components, 1)
        with restored_on_failure(self):
            table = validate_data(self, X, dtype=[np.float64, np.float32])
            weights = check_weights(sample_weight, len(table))
            self.classes_, codes = encode_labels(self, y, len(table), weights > 0)
            if not weights.all():
                table, weights = table[weights > 0], weights[weights > 0]
            projected = self._fit_projection(table, weights / weights.sum())
            self.landmarks_, self.coef_ = self._regress(projected, codes, weights)
            self.offsets_ = -np.sum(self.landmarks_**2, axis=1)
        return self

    def _fit_projection(self, table: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Find the weighted principal axes, and return the samples along them."""
        mean = shares.astype(table.dtype) @ table
        roots = np.sqrt(shares).astype(table.dtype)[:, None]
        weighted = table - mean
        weighted *= roots
        _, lengths, axes = randomized_svd(
            weighted, min(self.n_components, *table.shape), n_iter=2, random_state=0
        )
        # Axes along which no sample varies would be arbitrary.
        axes = axes[lengths >= _ROUNDING * np.finfo(table.dtype).eps * lengths[0]]
        projected = (weighted @ axes.T / roots).astype(float)
        variance = shares @ np.sum(projected**2, axis=1)
        is_rounding = variance <= 1e-12 * np.sum(mean.astype(float) ** 2)
        scale = np.sqrt(self.gamma / (1 if is_rounding else variance))
        self.mean_, self.components_ = mean.astype(float), scale * axes.astype(float)
        return scale * projected

    def _regress(
        self, samples: np.ndarray, codes: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        n_classes = len(self.classes_)
        targets = (codes[:, None] == np.arange(n_classes)) - 1 / n_classes
        # A rare class's samples count as much as a common class's, all together.
        weights = weights * weights.sum() / n_classes / np.bincount(codes, weights)[codes]
        if len(samples) <= MOST_EXACT_SAMPLES:
            exact = KernelRidge(self.alpha, kernel="rbf", gamma=1).fit(samples, targets, weights)
            return samples, exact.dual_coef_
        basis = Nystroem(gamma=1, n_components=_N_LANDMARKS, random_state=0)
        ridge = Ridge(self.alpha, fit_intercept=False, copy_X=False)
        ridge.fit(basis.fit_transform(samples), targets, weights)
        return basis.components_, basis.normalization_.T @ ridge.coef_.T

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores of shape (n_samples, n_classes); for two classes, the second's alone."""
        check_is_fitted(self)
        table = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        # scikit-learn's own predict would check and measure every landmark again in each call.
        mean, components, landmarks, offsets, coef = (
            array.astype(table.dtype, copy=False)
            for array in (self.mean_, self.components_, self.landmarks_, self.offsets_, self.coef_)
        )
        scores = np.empty((len(table), len(self.classes_)))
        for rows in gen_batches(len(table), _ROWS_AT_A_TIME):
            projected = (table[rows] - mean) @ components.T
            exponents = 2 * projected @ landmarks.T
            exponents += offsets
            exponents -= np.sum(projected**2, axis=1, keepdims=True)
            np.minimum(exponents, 0, out=exponents)  # Rounding must not make a distance negative.
            scores[rows] = np.exp(exponents, out=exponents) @ coef
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of the highest score, for each sample."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]
