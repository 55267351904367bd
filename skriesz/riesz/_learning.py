"""One class's signature as the fixed point of steering and SVM fitting."""

import math

import numpy as np
from sklearn.svm import SVC

# An SVM's time grows with the square of its samples, so larger sets are split, and the parts'
# weights are summed.
_MOST_SAMPLES_A_SIDE = 500
_TIME_STEP, _LONGEST_STEP = 0.5, 0.5


def svm_weights(energies: np.ndarray, is_member: np.ndarray, C: float) -> np.ndarray:
    """Eq. 9 of the paper, Σ y_i·α_i·x_i, on standardised energies and scaled to unit length.

    `energies` has shape (n_images, n_scales, n_components); the result lacks the first axis.
    """
    means = energies.mean(axis=0)
    # Plain standardising would let energies that hardly vary, or rounding noise in an empty
    # scale, swing the weights from round to round.
    least = 0.1 * means.mean(axis=1, keepdims=True) + 1e-4 * means.max() + 1e-30
    table = ((energies - means) / np.hypot(energies.std(axis=0), least)).reshape(len(energies), -1)
    sides = np.flatnonzero(is_member), np.flatnonzero(~is_member)
    n_parts = [math.ceil(len(side) / _MOST_SAMPLES_A_SIDE) for side in sides]
    weights = np.zeros(table.shape[1])
    for part in range(max(n_parts)):
        rows = np.concatenate([s[part % n :: n] for s, n in zip(sides, n_parts, strict=True)])
        svm = SVC(C=C, class_weight="balanced").fit(table[rows], is_member[rows])
        weights += svm.dual_coef_[0] @ table[rows[svm.support_]]
    return _unit(weights).reshape(energies.shape[1:])


class SignatureSearch:
    """Looks for a signature w with F(w) = w, where F is one round of steering and SVM fitting.

    Repeating w ← F(w) wanders. But only the direction u of the finest scale's weights steers,
    so F depends on u alone: the search is for a root of r(u) = direction(F(u)) − u, in a few
    dimensions, and the other weights can be read off F. It follows u' = r(u) by implicit Euler
    steps, which damp oscillations, with a Jacobian fitted to the rounds so far. The steps
    lengthen into Newton's as r shrinks.
    """

    def __init__(self, first: np.ndarray) -> None:
        self._first = first
        self._directions = [_unit(first[0])]
        self._drifts: list[np.ndarray] = []
        self.signatures: list[np.ndarray] = []
        self.residuals: list[float] = []

    @property
    def direction(self) -> np.ndarray:
        """The finest scale's weights to steer by in the next round."""
        return self._directions[-1]

    def record(self, learned: np.ndarray) -> None:
        """Take F of the current direction, and choose the next direction."""
        signature = self._first
        if self.signatures:
            signature = learned.copy()
            signature[0] = np.linalg.norm(learned[0]) * self.direction
        self.signatures.append(signature)
        self.residuals.append(float(np.linalg.norm(learned - signature)))
        self._drifts.append(_unit(learned[0]) - self.direction)
        self._directions.append(_unit(self.direction + self._step()))

    def _step(self) -> np.ndarray:
        drift, identity = self._drifts[-1], np.eye(len(self.direction))
        moves = np.array(self._directions) - self.direction
        changes = np.array(self._drifts) - drift + moves
        # Near rounds count most, and unexplored directions are taken to leave F as it is.
        nearness = 1 / (np.sum(moves**2, axis=1, keepdims=True) + 1e-3)
        moves, changes = moves * nearness, changes * nearness
        jacobian = np.linalg.solve(moves.T @ moves + identity, moves.T @ changes).T - identity
        damping = np.linalg.norm(drift) / _TIME_STEP
        step = np.linalg.lstsq(damping * identity - jacobian, drift)[0]
        return step / max(1.0, float(np.linalg.norm(step)) / _LONGEST_STEP)


def _unit(vector: np.ndarray) -> np.ndarray:
    """`vector` at unit length; for zero, the first template."""
    length = np.linalg.norm(vector)
    return vector / length if length > 0 else np.eye(1, len(vector))[0]
