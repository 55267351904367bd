"""The features of altered views, through any composite of transformers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skriesz._base.branches import Branches
from skriesz._base.nesting import as_table
from skriesz._base.transformer import ImageTransformer
from skriesz._input.entries import as_entries
from skriesz._input.views import View


def view_table(
    features: BaseEstimator, X: Any, sources: Sequence[int] | np.ndarray, views: Sequence[View]
) -> np.ndarray:
    """One row for each view, of the image of X that has its position in `sources`.

    Our transformers alter what reaches them, after any steps of the user's. The other parts of a
    union describe the image as it is.
    """

    def transform(step: Any, images: Any) -> Any:
        if not isinstance(step, ImageTransformer):
            output = step.transform(images)
            return output.iloc[sources] if hasattr(output, "iloc") else as_table(output)[sources]
        entries = as_entries(step, images, reset=False)
        altered: list[Any] = [view.of(entries[i]) for i, view in zip(sources, views, strict=True)]
        return step.transform(altered)

    branches = Branches(features, X, ImageTransformer, transform)
    return branches.join(branches.tables)
