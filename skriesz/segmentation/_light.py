"""Uneven light, as a ramp and a vignette in the planes' own values."""

import numpy as np

from skriesz._utils.lattices import Lattice, table_at


def light_terms(places: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each place a constant, a ramp along each axis, and a vignette; level past the `ends`."""
    ramps = np.clip((2 * places - ends.sum(axis=0)) / np.maximum(ends[1] - ends[0], 1), -1, 1)
    vignette = np.sum(ramps**2, axis=-1, keepdims=True)
    return np.concatenate([np.ones_like(vignette), ramps, vignette], axis=-1, dtype=np.float32)


def typical_ramp(lattice: Lattice, points: np.ndarray, n_steps: int) -> np.ndarray:
    """Each channel's ramp at the points. It has the median slope, which borders hardly move."""
    steps = n_steps * np.array(lattice.steps)
    rises = [
        table_at([lattice], points + s) - table_at([lattice], points - s) for s in np.diag(steps)
    ]
    slopes = np.median(rises, axis=1) / (2 * steps[:, None])
    return ((points - points.mean(axis=0)) @ slopes).astype(np.float32)


class Light:
    """Fits multiples of the `light_terms` of some places to the rows of a table."""

    def __init__(self, terms: np.ndarray, is_own_value: np.ndarray, is_centred: np.ndarray) -> None:
        self.terms, self.is_own_value, self.is_centred = terms, is_own_value, is_centred
        self._inverse, self._means = np.linalg.pinv(terms), terms.mean(axis=0)

    def fit(self, tables: np.ndarray) -> np.ndarray:
        """For each table, a row for each term. A colour that was not centred keeps its mean."""
        offsets = self._inverse @ tables * self.is_own_value
        offsets[..., 0, :] -= self._means @ offsets * ~self.is_centred
        return offsets

    def variance(self, offsets: np.ndarray) -> float:
        """That of the light over the places, summed over the channels."""
        return float(np.var(self.terms @ offsets, axis=0).sum())
