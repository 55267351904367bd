"""From energies to one class's weights, by an SVM."""

import math

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

# An SVM's time grows with the square of its samples, so larger sets are split, and the parts'
# weights are summed.
_MOST_SAMPLES_A_SIDE = 500


def svm_weights(
    energies: np.ndarray, is_member: np.ndarray, C: float
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 9 of the paper, Σ y_i·α_i·x_i, on standardised energies and scaled to unit length.

    `energies` has shape (n_images, n_scales, n_components), and the weights lack the first axis.
    Also returns each image's y_i·α_i, scaled alike.
    """
    table = standardised(energies)
    sides = np.flatnonzero(is_member), np.flatnonzero(~is_member)
    n_parts = [math.ceil(len(side) / _MOST_SAMPLES_A_SIDE) for side in sides]
    duals = np.zeros(len(table))
    for part in range(max(n_parts)):
        rows = np.concatenate([s[part % n :: n] for s, n in zip(sides, n_parts, strict=True)])
        svm = _fitted_svm(table[rows], is_member[rows], C)
        duals[rows[svm.support_]] += svm.dual_coef_[0]
    weights = duals @ table
    return unit(weights).reshape(energies.shape[1:]), duals / (np.linalg.norm(weights) or 1)


def standardised(energies: np.ndarray) -> np.ndarray:
    """From the shape (n_images, n_scales, n_components) to a table for the SVMs."""
    means = energies.mean(axis=0)
    # Plain standardising would let energies that hardly vary, or rounding noise in an empty
    # scale, swing the weights from round to round.
    least = 0.1 * means.mean(axis=1, keepdims=True) + 1e-4 * means.max() + 1e-30
    return ((energies - means) / np.hypot(energies.std(axis=0), least)).reshape(len(energies), -1)


def _fitted_svm(table: np.ndarray, is_member: np.ndarray, C: float) -> SVC:
    """A balanced Gaussian SVC with gamma="scale". Its own kernel takes 2 to 3 times as long."""
    table = table / (np.sqrt(table.shape[1] * table.var()) or 1)
    squares = np.sum(table**2, axis=1)
    exponents = table @ (2 * table.T)
    exponents -= squares
    exponents -= squares[:, None]
    balance = dict(enumerate(len(table) / 2 / np.bincount(is_member)))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        # The seed is not used, but would be drawn from NumPy's global generator.
        svm = SVC(C=C, kernel="precomputed", class_weight=balance, random_state=0)
        return svm.fit(np.exp(exponents, out=exponents), is_member)


def unit(vector: np.ndarray) -> np.ndarray:
    """`vector` at unit length; for zero, the first axis."""
    length = np.linalg.norm(vector)
    return vector / length if length > 0 else np.eye(1, len(vector))[0]
