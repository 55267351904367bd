"""scikit-learn's kernel ridge regression as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from skriesz._checks import check_integer, check_positive
from skriesz._input.collection import encode_labels

MOST_EXACT_SAMPLES = 6000
_N_LANDMARKS = 2000
_ROWS_AT_A_TIME = 512


class KernelRidgeClassifier(ClassifierMixin, BaseEstimator):
    """Gaussian kernel ridge regression of class indicators, on principal components.

    This is the last step of `TextureClassifier`; it takes a table of features. Above 6,000
    samples the kernel is approximated from 2,000 of them, so that time and memory grow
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
    pca_ : sklearn.decomposition.PCA
        The projection.
    regressor_ : sklearn.kernel_ridge.KernelRidge or Pipeline
        The regression of the projected samples.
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
        self.pca_ = PCA(
            min(self.n_components, *X.shape),
            svd_solver="randomized",
            iterated_power=2,
            random_state=0,
        ).set_output(transform="default")
        with np.errstate(invalid="ignore"):  # Constant features have no explained variance ratio.
            projected = self.pca_.fit(X).transform(X).astype(float)
        gamma = self.gamma / (projected.var(axis=0).sum() or 1)
        if len(X) <= MOST_EXACT_SAMPLES:
            self.regressor_ = KernelRidge(self.alpha, kernel="rbf", gamma=gamma)
        else:
            landmarks = Nystroem(gamma=gamma, n_components=_N_LANDMARKS, random_state=0)
            self.regressor_ = make_pipeline(
                landmarks, Ridge(self.alpha, fit_intercept=False, copy_X=False)
            )
        # A rare class's samples count as much as a common class's, all together.
        weights = len(codes) / len(self.classes_) / np.bincount(codes)[codes]
        weight_name = "sample_weight" if len(X) <= MOST_EXACT_SAMPLES else "ridge__sample_weight"
        targets = np.eye(len(self.classes_))[codes] - 1 / len(self.classes_)
        self.regressor_.fit(projected, targets, **{weight_name: weights})
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores of shape (n_samples, n_classes); for two classes, the second's alone."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        parts = gen_batches(len(X), _ROWS_AT_A_TIME)
        scores = np.vstack(
            [self.regressor_.predict(self.pca_.transform(X[part])) for part in parts]
        )
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class of the highest score, for each sample."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]
