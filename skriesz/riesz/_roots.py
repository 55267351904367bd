"""Finding a unit vector v with f(v) = ‖f(v)‖·v, for a rough f in a few dimensions.

Repeating v ← f(v)/‖f(v)‖ wanders, since many solutions repel. Levenberg-Marquardt steps reach
those too, but may end in a minimum that is no solution. They then start again from elsewhere.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skriesz.riesz._learning import unit

Function = Callable[[np.ndarray], np.ndarray]

# A descent ends after so many trials that fail to take a tenth off its residual.
_PATIENCE = 6
_SHORTEST_STEP, _LONGEST_STEP = 0.02, 0.5
_DAMPING = 0.3


class Trial(NamedTuple):
    """v and f(v)."""

    direction: np.ndarray
    value: np.ndarray

    @property
    def gap(self) -> np.ndarray:
        return self.value - np.linalg.norm(self.value) * self.direction

    @property
    def residual(self) -> float:
        return float(np.linalg.norm(self.gap))


def find_root(
    f: Function, start: Trial, goal: float, enough: float, budget: int, seed: int
) -> np.ndarray:
    """The best v of about `budget` trials.

    A descent aims for the residual `goal`, and another follows unless it gets below `enough`.
    """
    random, ends = np.random.default_rng(seed), []
    while True:
        end, n_trials = _descend(f, start, goal, budget)
        ends.append(end)
        budget -= n_trials
        if end.residual < enough or budget < _PATIENCE:
            return min(ends, key=lambda trial: trial.residual).direction
        direction = unit(random.normal(size=len(start.direction)))
        start = Trial(direction, f(direction))


def fitted_slopes(centre: Trial, others: list[Trial]) -> np.ndarray:
    """The Jacobian of f at `centre`: by the nearest trials most, and 0 where none has gone."""
    moves, changes = np.swapaxes(np.array([centre, *others]) - np.array(centre), 0, 1)
    nearness = 1 / (np.sum(moves**2, axis=1, keepdims=True) + 1e-3)
    moves, changes = moves * nearness, changes * nearness
    return np.linalg.solve(moves.T @ moves + np.eye(moves.shape[1]), moves.T @ changes).T


def _descend(f: Function, best: Trial, goal: float, budget: int) -> tuple[Trial, int]:
    """The best trial, and how many were made."""
    trials, milestone, n_idle, radius = [best], best.residual, 0, _LONGEST_STEP
    while best.residual > goal and n_idle < _PATIENCE and len(trials) <= budget:
        step = _step(best, fitted_slopes(best, trials))
        step /= max(1.0, float(np.linalg.norm(step)) / radius)
        direction = unit(best.direction + step)
        trials.append(Trial(direction, f(direction)))
        if trials[-1].residual < best.residual:
            best, radius = trials[-1], min(1.5 * radius, _LONGEST_STEP)
        else:
            radius = max(0.7 * float(np.linalg.norm(step)), _SHORTEST_STEP)
        n_idle += 1
        if best.residual < 0.9 * milestone:
            milestone, n_idle = best.residual, 0
    return best, len(trials)


def _step(trial: Trial, slopes: np.ndarray) -> np.ndarray:
    """Along the sphere, towards where the gap closes."""
    (direction, value), identity = trial, np.eye(len(slopes))
    jacobian = slopes - np.outer(direction, unit(value) @ slopes) - np.linalg.norm(value) * identity
    jacobian = jacobian @ (identity - np.outer(direction, direction))
    damping = (_DAMPING * trial.residual) ** 2 + 1e-12
    return -np.linalg.solve(jacobian.T @ jacobian + damping * identity, jacobian.T @ trial.gap)
