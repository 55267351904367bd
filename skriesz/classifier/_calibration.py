"""From a classifier's scores to probabilities under which all classes are equally likely."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr

from skriesz._utils.groups import balanced

# How far the slope of the logits over the classes' log sizes is expected to stray from 0.
_USUAL_TILT = 0.5
# Where a choice does not matter, the two log losses are within a tenth of each other.
_CLEARLY_LESS = 0.85


class Calibration(NamedTuple):
    """Probabilities are the softmax of (scores + intercepts) / temperature."""

    temperature: float
    intercepts: np.ndarray
    loss: float
    least_loss: float
    """What perfect scores of the same images would get."""

    @property
    def is_unbeatable(self) -> bool:
        return self.least_loss >= _CLEARLY_LESS * self.loss

    def clearly_beats(self, other: Calibration) -> bool:
        return self.loss < _CLEARLY_LESS * other.loss


def calibrate(
    scores: np.ndarray, codes: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> Calibration:
    """Minimise the log loss of held-out scores. `sizes` counts each class's pictures.

    The intercepts undo any leaning toward large classes, or toward small ones. A class of one
    picture is scored on its own crops, which cannot show that.
    """
    shares = balanced(weights, codes) / weights.sum()
    n_effective = 1 / np.sum(shares**2)
    # As in Platt's method, n right answers promise no more than (n + 1)/(n + 2).
    doubt = 1 / (n_effective + 2)
    targets = np.full(scores.shape, doubt / (scores.shape[1] - 1))
    targets[np.arange(len(codes)), codes] = 1 - doubt
    least_loss = float(entr(targets[0]).sum())
    targets *= shares[:, None]
    spread, rarities = np.ptp(scores, axis=1).mean() or 1.0, np.log(sizes.mean() / sizes)

    below_best = (scores - scores.max(axis=1, keepdims=True)) / spread

    def loss(log_temperature: float, tilt: float) -> float:
        logits = below_best / np.exp(log_temperature) + tilt * rarities
        prior = (tilt / _USUAL_TILT) ** 2 / 2 / n_effective
        return prior + shares @ np.log(np.exp(logits).sum(axis=1)) - np.vdot(targets, logits)

    best, tilt = minimize_scalar(loss, bounds=(-6, 3), args=(0,)), 0.0
    for _ in range(3 if 1 < sizes.min() < sizes.max() else 0):
        tilt = minimize_scalar(partial(loss, best.x), bounds=(-3, 3)).x
        best = minimize_scalar(loss, bounds=(-6, 3), args=(tilt,))
    temperature = float(spread * np.exp(best.x))
    return Calibration(temperature, temperature * tilt * rarities, float(best.fun), least_loss)
