"""Reaching the image transformers inside a fitted Pipeline or FeatureUnion.

Views of images and shifts of features are a transformer's own affair, but users put steps before
it, beside it and after it. So the composite is cut at the wanted transformers. The steps before
them see X as the user gave it, once. The rest stays a scikit-learn composite, fed with tables.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from skriesz._base.nesting import as_table


def thawed(step: Any) -> Any:
    """The estimator inside a FrozenEstimator, or `step` itself."""
    return thawed(step.estimator) if isinstance(step, FrozenEstimator) else step


def parts_of(step: Any) -> list[tuple[str, Any]]:
    """The named steps of a Pipeline or parts of a FeatureUnion that are estimators."""
    if not isinstance(step, Pipeline | FeatureUnion):
        return []
    named = step.steps if isinstance(step, Pipeline) else step.transformer_list
    return [(name, thawed(part)) for name, part in named if not isinstance(part, str | None)]


def holds(features: Any, kind: type) -> bool:
    """Whether `Branches` finds a transformer of this kind."""
    features = thawed(features)
    return isinstance(features, kind) or any(holds(part, kind) for _, part in parts_of(features))


class Branches:
    """The tables from which a fitted composite makes its features of X.

    There is a branch for each transformer of the wanted `kind`, and one for each part of a union
    that holds none. `transform(step, its_input)` computes a branch's output.

    Attributes
    ----------
    steps : list of estimators
    tables : list of arrays
        One of each for every branch.
    """

    def __init__(
        self, features: BaseEstimator, X: Any, kind: type, transform: Callable[[Any, Any], Any]
    ) -> None:
        self._kind, self._transform = kind, transform
        self.steps: list[Any] = []
        self.tables: list[np.ndarray] = []
        features, self._rest = thawed(features), None
        if isinstance(features, kind):  # A lone transformer needs no composite around it.
            output = transform(features, X)
            self.steps.append(features)
            self.tables.append(output if isinstance(output, np.ndarray) else as_table(output))
        else:
            self._rest = self._cut(features, X)

    def join(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        """The composite's features, if its branches gave these tables."""
        return tables[0] if self._rest is None else as_table(self._rest.transform(list(tables)))

    def _cut(self, step: Any, X: Any) -> BaseEstimator:
        if isinstance(step, self._kind) or not holds(step, self._kind):
            return self._branch(step, self._transform(step, X))
        parts, rest = parts_of(step), copy.copy(step)
        if isinstance(step, FeatureUnion):
            rest.transformer_list = [(name, self._cut(part, X)) for name, part in parts]
            weights = step.transformer_weights or {}
            rest.transformer_weights = {name: weights[name] for name, _ in parts if name in weights}
            rest.n_jobs = None
            return rest
        while not holds(parts[0][1], self._kind):
            X = parts.pop(0)[1].transform(X)
        rest.steps = [(parts[0][0], self._cut(parts[0][1], X)), *parts[1:]]
        return rest

    def _branch(self, step: Any, output: Any) -> BaseEstimator:
        self.steps.append(step)
        self.tables.append(as_table(output))
        # Later steps that were fitted on a data frame expect one again.
        library = type(output).__module__.partition(".")[0]
        stand_in = _GivenTable(len(self.tables) - 1, step, getattr(output, "columns", None))
        return stand_in.set_output(transform=library if hasattr(output, "columns") else "default")


class _GivenTable(TransformerMixin, BaseEstimator):
    """Stands in for a branch: its X is the list of all branches' tables."""

    def __init__(self, position: int, step: Any, columns: Sequence[str] | None) -> None:
        self.position = position
        self.step = step
        self.columns = columns

    def fit(self, X: list[np.ndarray], y: None = None) -> _GivenTable:
        return self

    def transform(self, X: list[np.ndarray]) -> np.ndarray:
        return X[self.position]

    def get_feature_names_out(self, input_features: None = None) -> np.ndarray:
        names = self.step.get_feature_names_out() if self.columns is None else self.columns
        return np.array(names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return True
