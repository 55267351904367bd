"""A classifier's features, with what could not be measured filled in."""

import numpy as np

from skriesz._base.branches import Branches
from skriesz._base.colour_columns import DescribesColour, with_unknown_colours
from skriesz._utils.gaps import filled, known_means


class Tables:
    """The tables of a composite's branches, joined once their gaps have the training `means`.

    So no later step of the user's meets NaN. The colours of grey images are such gaps.
    """

    def __init__(self, branches: Branches, means: list[np.ndarray] | None) -> None:
        self._branches, self.means = branches, means
        self._pairs = list(zip(branches.steps, branches.tables, strict=True))
        self._coloured = [
            (step, table) for step, table in self._pairs if isinstance(step, DescribesColour)
        ]

    @classmethod
    def of_training(cls, branches: Branches) -> Tables:
        pairs = zip(branches.steps, branches.tables, strict=True)
        return cls(branches, [known_means(with_unknown_colours(*pair)) for pair in pairs])

    @property
    def has_colour(self) -> bool:
        return any(step.count_texture_columns() < table.shape[1] for step, table in self._coloured)

    @property
    def is_grey(self) -> np.ndarray:
        none = np.zeros(len(self._branches.tables[0]), bool)
        return np.any([none, *(step.find_grey(table) for step, table in self._coloured)], axis=0)

    @property
    def mean_colours(self) -> np.ndarray:
        none = self._branches.tables[0][:, :0]
        return np.hstack([none, *(step.mean_colours(table) for step, table in self._coloured)])

    def joined(self, rows: np.ndarray | slice = slice(None), *, in_colour: bool) -> np.ndarray:
        """Some rows of features. Without colour, all images have the same."""
        if self.means is None:
            return self._branches.join([table[rows] for _, table in self._pairs])
        tables = []
        for (step, whole), means in zip(self._pairs, self.means, strict=True):
            table = filled(with_unknown_colours(step, whole[rows]), means)
            if not in_colour and isinstance(step, DescribesColour):
                first = step.count_texture_columns()
                if first < len(means):
                    table = table.copy()
                    table[:, first:] = means[first:]
            tables.append(table)
        return self._branches.join(tables)
