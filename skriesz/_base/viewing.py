"""The features of altered views, through any composite of transformers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skriesz._base.branches import Branches, holds
from skriesz._base.nesting import as_table
from skriesz._base.transformer import ImageTransformer
from skriesz._input.entries import Entries, any_has_region, as_entries
from skriesz._input.views import View, ViewStack
from skriesz._utils.warn import quietly


def viewed(features: BaseEstimator, X: Any, sources: np.ndarray, views: Sequence[View]) -> Branches:
    """Tables with a row for each view, of the image of X that has its position in `sources`.

    Our transformers alter what reaches them, after any steps of the user's. The other parts of a
    union describe the image as it is.
    """
    with quietly():  # The images themselves have given their warnings.
        return Branches(
            features, X, ImageTransformer, partial(_viewed, sources=sources, views=views)
        )


def lenient_branches(features: BaseEstimator, X: Any, view: View) -> Branches:
    """The tables of X, in which regions get the further scales that views get."""
    return Branches(features, X, ImageTransformer, partial(_lenient, view=view))


def lenient_output(features: BaseEstimator, X: Any, view: View) -> Any:
    """The same, joined. A lone transformer's output keeps its container for later steps."""
    if isinstance(features, ImageTransformer) or not holds(features, ImageTransformer):
        return _lenient(features, X, view)
    branches = lenient_branches(features, X, view)
    return branches.join(branches.tables)


def first_input(features: BaseEstimator, X: Any) -> Entries:
    """The entries that reach the first of our transformers in `features`."""
    found = []

    def note(step: Any, images: Any) -> np.ndarray:
        if isinstance(step, ImageTransformer):
            found.append(as_entries(step, images, reset=False))
        return np.empty((0, 0))

    Branches(features, X, ImageTransformer, note)
    return found[0]


def _lenient(step: Any, images: Any, view: View) -> Any:
    if not isinstance(step, ImageTransformer):
        return step.transform(images)
    if not (view.cleaning or view.patches or any_has_region(images)):
        return step.transform(images)
    entries = as_entries(step, images, reset=False)
    if isinstance(entries, np.ndarray) and not (view.patches or np.ma.isMaskedArray(entries)):
        return step.transform(ViewStack(entries, view))
    views: list[Any] = [view.of(entry) for entry in entries]
    return step.transform(views)


def _viewed(step: Any, images: Any, sources: np.ndarray, views: Sequence[View]) -> Any:
    if not isinstance(step, ImageTransformer):
        return _rows(step.transform(images), sources)
    entries = list(as_entries(step, images, reset=False))
    order = np.argsort(sources, kind="stable")  # So that each image is read only once.
    altered: list[Any] = [views[k].of(entries[sources[k]]) for k in order]
    return _rows(step.for_views().transform(altered), np.argsort(order))


def _rows(output: Any, positions: np.ndarray) -> Any:
    """Some rows of a transformer's output, in a data frame if that is one.

    There are many views, and the last step takes them in single precision.
    """
    if hasattr(output, "iloc"):
        return output.iloc[positions]
    return (
        output[positions] if hasattr(output, "columns") else as_table(output, np.float32)[positions]
    )
