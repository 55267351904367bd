"""What lies around each point, by a first, linear guess at the classes.

From it the classifier learns which classes border on which, and that a line goes on.
"""

from itertools import combinations

import numpy as np

from skriesz._utils.lattices import Lattice
from skriesz.segmentation._discriminant import softmax


def with_context(
    guess: np.ndarray, poolings: tuple[float, ...], lattices: list[Lattice]
) -> list[Lattice]:
    """As many of the lattices as `guess` has weights for, and then the guess at each pooling."""
    finest, scores, used = lattices[0], guess[-1], []
    box, steps = finest.box, tuple(2 * step for step in finest.steps)
    ends = np.cumsum([lattice.values.shape[-1] for lattice in lattices])
    for lattice, weights in zip(lattices, np.split(guess[:-1], ends), strict=False):
        if len(weights):
            part = lattice.holding(lattice.values.reshape(-1, len(weights)) @ weights)
            scores = scores + part.over(box, steps)
            used.append(lattice)
    shares = None if finest.weights is None else finest.holding(finest.weights).over(box, steps)
    guessed = Lattice(softmax(scores), steps, finest.spacing, shares)
    return used + [_with_shape(level) for level in guessed.pyramid(poolings)]


def _with_shape(level: Lattice) -> Lattice:
    """The values, their slopes, and how ridged they are: the norm of the traceless Hessian."""

    def derivative(values: np.ndarray, axis: int) -> np.ndarray:
        if level.grid[axis] == 1:
            return np.zeros_like(values)
        return np.gradient(values, float(level.cell[axis] / level.sigma), axis=axis)

    axes = range(len(level.grid))
    slopes = [derivative(level.values, axis) for axis in axes]
    bends = [derivative(slopes[axis], axis) for axis in axes]
    mean_bend = sum(bends) / len(bends)
    ridge = sum((bend - mean_bend) ** 2 for bend in bends)
    ridge += sum(2 * derivative(slopes[a], b) ** 2 for a, b in combinations(axes, 2))
    roots = [np.sqrt(np.sqrt(squares)) for squares in (sum(slope**2 for slope in slopes), ridge)]
    return level.holding(np.concatenate([level.values, *roots], axis=-1))
