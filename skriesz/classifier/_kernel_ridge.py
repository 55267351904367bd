"""scikit-learn's kernel ridge regression as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from skriesz._input.collection import encode_labels
from skriesz._utils.checks import check_integer, check_positive

MOST_EXACT_SAMPLES = 6000
_N_LANDMARKS = 1800  # More would hold up Ctrl-C in one SVD for over two seconds.
_ROWS_AT_A_TIME = 128


class KernelRidgeClassifier(ClassifierMixin, BaseEstimator):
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

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to features of shape (n_samples, n_features) and their labels."""
        check_positive("alpha", self.alpha)
        check_positive("gamma", self.gamma)
        check_integer("n_components", self.n_components, 1)
        X = validate_data(self, X, dtype=[np.float64, np.float32])
        self.classes_, codes = encode_labels(self, y, len(X))
        n_components = min(self.n_components, *X.shape)
        pca = PCA(n_components, svd_solver="randomized", iterated_power=2, random_state=0)
        with np.errstate(invalid="ignore"):  # Constant features have no explained variance ratio.
            pca.fit(X)
        projected = ((X - pca.mean_) @ pca.components_.T).astype(float)
        variance = projected.var(axis=0).sum()
        is_rounding = variance <= 1e-12 * np.sum(pca.mean_.astype(float) ** 2)
        scale = np.sqrt(self.gamma / (1 if is_rounding else variance))
        self.mean_, self.components_ = (
            pca.mean_.astype(float),
            scale * pca.components_.astype(float),
        )
        self.landmarks_, self.coef_ = self._regress(scale * projected, codes)
        self.offsets_ = -np.sum(self.landmarks_**2, axis=1)
        return self

    def _regress(self, samples: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_classes = len(self.classes_)
        targets = (codes[:, None] == np.arange(n_classes)) - 1 / n_classes
        # A rare class's samples count as much as a common class's, all together.
        weights = len(codes) / n_classes / np.bincount(codes)[codes]
        if len(samples) <= MOST_EXACT_SAMPLES:
            exact = KernelRidge(self.alpha, kernel="rbf", gamma=1).fit(samples, targets, weights)
            return samples, exact.dual_coef_
        basis = Nystroem(gamma=1, n_components=_N_LANDMARKS, random_state=0)
        ridge = Ridge(self.alpha, fit_intercept=False, copy_X=False)
        ridge.fit(basis.fit_transform(samples), targets, weights)
        return basis.components_, basis.normalization_.T @ ridge.coef_.T

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores of shape (n_samples, n_classes); for two classes, the second's alone."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        # scikit-learn's own predict would check and measure every landmark again in each call.
        mean, components, landmarks, offsets, coef = (
            array.astype(X.dtype, copy=False)
            for array in (self.mean_, self.components_, self.landmarks_, self.offsets_, self.coef_)
        )
        scores = np.empty((len(X), len(self.classes_)))
        for rows in gen_batches(len(X), _ROWS_AT_A_TIME):
            projected = (X[rows] - mean) @ components.T
            exponents = 2 * projected @ landmarks.T
            exponents += offsets
            exponents -= np.sum(projected**2, axis=1, keepdims=True)
            np.minimum(exponents, 0, out=exponents)  # Rounding must not make a distance negative.
            scores[rows] = np.exp(exponents, out=exponents) @ coef
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class of the highest score, for each sample."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]
