"""The two steps from a batch to covariance features, between which moments may be summed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skriesz._input.batches import Batch
from skriesz._kernels.moments import cell_moments
from skriesz._utils.cache import memoize
from skriesz._utils.settings import Settings, settings_of
from skriesz.riesz._colour import Colours
from skriesz.riesz._invariants import Invariants, channel_layout
from skriesz.riesz._log_covariance import Weighting, moment_features
from skriesz.riesz._sampling import Sampler

ImageMoments = tuple[np.ndarray, ...]
"""One image's part of each stack of moments."""


class Energies(NamedTuple):
    """Along a first axis: sums of a `power` of each band's amplitude, and of the weights."""

    sums: np.ndarray
    power: int


@dataclass(frozen=True)
class Description:
    """What a fitted `RieszCovariance` computes, for some number of scales."""

    invariants: Invariants
    settings: Settings
    colours: Colours | None
    intensities: np.ndarray | None

    def samplers(self, batch: Batch, grid: tuple[int, ...] | None = None) -> list[Sampler]:
        """One for the planes that get all harmonics, and one for any opponents."""
        if self.colours is None or self.colours.n_channels == 1:
            return [Sampler(batch, self.settings, grid)]
        parts = np.split(batch.pixels, [1], axis=1)
        return [Sampler(replace(batch, pixels=part), self.settings, grid) for part in parts]

    def moments(
        self, samplers: list[Sampler], weights: np.ndarray, runs: np.ndarray
    ) -> list[np.ndarray]:
        """`cell_moments` of the channels, and of those that colour adds."""
        stacks = [self.invariants.compute(samplers[0])]
        if self.colours is not None:
            stacks += self.colours.stacks(samplers, stacks[0])
        return [cell_moments(stack, weights, runs) for stack in stacks]

    def whole_moments(self, batch: Batch) -> list[np.ndarray]:
        """`moments` over all of each image's region."""
        samplers = self.samplers(batch)
        return self.moments(samplers, samplers[0].pooling, np.array([[0, 0, samplers[0].n_points]]))

    @staticmethod
    def by_image(moments: list[np.ndarray], n_images: int) -> list[ImageMoments]:
        """The first stack runs through an image's planes, and the others through the images."""
        colours = [[stack[image::n_images] for image in range(n_images)] for stack in moments[1:]]
        return list(zip(np.split(moments[0], n_images), *colours, strict=True))

    @staticmethod
    def joined(images: list[ImageMoments]) -> list[np.ndarray]:
        """The inverse of `by_image`."""
        texture, *colours = zip(*images, strict=True)
        stacks = [np.stack(parts, axis=1).reshape(-1, *parts[0].shape[1:]) for parts in colours]
        return [np.concatenate(texture), *stacks]

    def taken_from(self, larger: Description, moments: ImageMoments) -> ImageMoments:
        """An image's moments, from those of a description with more scales."""
        parts = [_among(moments[0], self.invariants, larger.invariants)]
        if self.colours and larger.colours:
            parts.append(moments[1][: self.invariants.n_scales + 2])
            parts += [_among(last, self.colours, larger.colours) for last in moments[2:]]
        return tuple(parts)

    def energies(self, moments: list[np.ndarray]) -> list[Energies]:
        """For each of an image's planes, from moments of shape (n_stacks, *cells, size, size)."""
        starts, norms = channel_layout(self.invariants)
        rows = np.r_[starts[:-1] + 1, len(norms)]  # Each band's gradient.
        found = [Energies(np.moveaxis(plane[..., rows, rows], -1, 0), 1) for plane in moments[0]]
        if self.colours is not None:
            n = self.colours.n_channels
            for k in range(1, n):
                sums = np.concatenate([moments[1][1:, ..., k, k], moments[1][:1, ..., n, n]])
                found.append(Energies(sums, 2))
        return found

    def features(self, moments: list[np.ndarray], batch: Batch) -> np.ndarray:
        """From moments of shape (n_stacks, n_regions, ...) to a row for each plane and region."""
        weighting, n_regions = settings_of(Weighting, self.settings), moments[0].shape[1]
        texture, *rest = (stack.reshape(-1, *stack.shape[2:]) for stack in moments)
        table = moment_features(texture, self.invariants, weighting, batch.keeps_contrast)
        if self.colours is None or batch.units is None:
            return table
        units = batch.units.repeat(n_regions, axis=0)
        return np.hstack([table, self.colours.features(rest, units, self.intensities)])


def _among(
    moments: np.ndarray, some: Invariants | Colours, all_: Invariants | Colours
) -> np.ndarray:
    rows = _rows_of(some, all_)
    return moments[..., rows[:, None], rows]


@memoize
def _rows_of(some: Invariants | Colours, all_: Invariants | Colours) -> np.ndarray:
    """Where some channels, and the constant after them, are among all."""
    return np.flatnonzero([*np.isin(all_.channel_names(), some.channel_names()), True])
