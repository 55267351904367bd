"""The search for a signature w with F(w) = w, where F is one round of steering and SVM fitting.

Only the finest scale steers, and of that only the direction v of the harmonics that change as they
turn. So F depends on v alone: the search is for a v to which the same part f(v) of F is parallel,
and the other weights can be read off F.

That can take hundreds of trials, so they are made on a forecast of f. Only rounds on all the data
give signatures and residuals.
"""

from dataclasses import dataclass, replace

import numpy as np

from skriesz.riesz._harmonics import circular_basis
from skriesz.riesz._learning import unit
from skriesz.riesz._roots import Function, Trial, find_root, fitted_slopes

# Round k is followed by up to k times so many trials: most classes need few, and a few need many.
_TRIALS = 16


@dataclass(frozen=True)
class SignatureSearch:
    """One class's rounds so far, and the finest scale's `weights` to steer by in its next."""

    first: np.ndarray
    weights: np.ndarray
    signatures: tuple[np.ndarray, ...] = ()
    residuals: tuple[float, ...] = ()
    rounds: tuple[Trial, ...] = ()

    @property
    def _basis(self) -> np.ndarray:
        """From components to the harmonics of every degree but 0."""
        order = len(self.weights) - 1
        return circular_basis(order)[1 - order % 2 :].reshape(-1, order + 1)

    def recorded(self, learned: np.ndarray) -> SignatureSearch:
        """With one more round, in which F of `weights` was `learned`."""
        this = Trial(unit(self._basis @ self.weights), self._basis @ learned[0])
        signature = self.first
        if self.rounds:
            signature = np.vstack([learned[0] - this.gap @ self._basis, learned[1:]])
        return replace(
            self,
            signatures=(*self.signatures, signature),
            residuals=(*self.residuals, float(np.linalg.norm(learned - signature))),
            rounds=(*self.rounds, this),
        )

    def advanced(self, forecast: Function, tol: float) -> SignatureSearch:
        """With new `weights`, by a `forecast` of how they change F's from the last round."""
        basis, (*earlier, last), n_rounds = self._basis, self.rounds, len(self.rounds)

        def rough(direction: np.ndarray) -> np.ndarray:
            return last.value + basis @ forecast(direction @ basis)

        def error(trial: Trial) -> Trial:
            foreseen = rough(trial.direction)  # Its length has no bearing on the roots.
            return trial._replace(value=unit(trial.value) * np.linalg.norm(foreseen) - foreseen)

        # The nearest rounds show how the forecast errs.
        earlier.sort(key=lambda trial: -trial.direction @ last.direction)
        errors = [error(trial) for trial in earlier[: len(basis)]]
        slopes = fitted_slopes(Trial(last.direction, 0 * last.value), errors)

        def f(direction: np.ndarray) -> np.ndarray:
            return rough(direction) + slopes @ (direction - last.direction)

        # A long way is foreseen only roughly, so it is no use to aim low.
        goal = max(tol / 2, last.residual / 10)
        direction = find_root(f, last, goal, max(goal, tol), _TRIALS * n_rounds, seed=n_rounds)
        return replace(self, weights=direction @ basis)
