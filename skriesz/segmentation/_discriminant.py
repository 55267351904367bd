"""Linear discriminants, which are quick enough to be fitted many times."""

import numpy as np
from scipy import linalg

# Enough rows to estimate a covariance.
_ENOUGH_ROWS = 2**13


def some_rows(count: int) -> slice:
    return slice(None, None, (count // _ENOUGH_ROWS) | 1)


def covariance(table: np.ndarray) -> np.ndarray:
    centred = table - table.mean(axis=0)
    return (centred.T @ centred).astype(float) / len(table)


def shrunk(matrix: np.ndarray, share: float) -> np.ndarray:
    """With a heavier diagonal, which is positive even for features that are constant."""
    return matrix + np.diag(share * matrix.diagonal() + 1e-6)


def class_moments(
    table: np.ndarray, codes: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean, and the covariance within classes. Rows of code -1 do not count."""
    members = (codes == np.arange(n_classes)[:, None]).astype(np.float32)
    means = members @ table / np.maximum(members.sum(axis=1, keepdims=True), 1)
    rows = np.flatnonzero(codes >= 0)
    rows = rows[some_rows(len(rows))]
    return means, covariance(table[rows] - means[codes[rows]])


def discriminant(means: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Weights of shape (n_features + 1, n_classes) for log likelihoods; the last row is added."""
    middle = means.mean(axis=0)
    weights = linalg.cho_solve(linalg.cho_factor(within), (means - middle).T)
    offsets = -0.5 * np.sum((means + middle).T * weights, axis=0)
    return np.vstack([weights, offsets], dtype=np.float32)


def linear_scores(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return table @ weights[:-1] + weights[-1]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the last axis. SciPy's is slow where that is short, and gives subnormal numbers."""
    by_class = np.array(np.moveaxis(scores, -1, 0), np.float32, order="C")
    by_class -= by_class.max(axis=0)
    np.exp(np.maximum(by_class, -30, out=by_class), out=by_class)
    by_class /= by_class.sum(axis=0)
    return np.moveaxis(by_class, 0, -1)
