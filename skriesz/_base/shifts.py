"""The protocol of features that can be turned without filtering the image again."""

from abc import ABC, abstractmethod

import numpy as np


class ShiftsFeatures(ABC):
    """A fitted transformer whose features follow a rotation by a cyclic shift."""

    @abstractmethod
    def count_shifts(self) -> int:
        """The number of distinct shifts in half a turn."""

    @abstractmethod
    def shift_features(self, table: np.ndarray, half_turns: float) -> np.ndarray:
        """Its `table` of features, as if the directions started so much further on."""
