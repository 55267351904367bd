"""What an image's channels add to the texture of their luminance.

Only luminance gets all harmonics. Its opponents, such as green − red, get the isotropic one. That
gives four blocks of features:

- how far the image is from grey, and each channel's mean;
- the log covariance of the pixels' own colours;
- the same in each octave, from the one above the finest scale;
- how colours and opponents vary with the texture of luminance, and with each other across octaves.

All come from moments, which add up over the cells of a window.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from skriesz._input.colours import mixing_matrix
from skriesz._kernels.colours import signed_roots, small_logarithms
from skriesz._kernels.logarithm import log_covariances
from skriesz._utils import buffers
from skriesz._utils.cache import memoize
from skriesz.riesz._invariants import Invariants
from skriesz.riesz._sampling import Sampler

_TEXTURE_KINDS = ("signed", 0), ("norm", 0), ("norm", 1), ("norm", 2), ("aligned", 2)


class ColourWeighting(NamedTuple):
    """The settings of the joint features."""

    # The blocks' weights in distances, beside luminance's 1.
    colour_mean_weight: float = 5.0
    measured_mean_weight: float = 2.0
    pixel_weight: float = 0.35
    band_weight: float = 0.45
    joint_weight: float = 0.5
    # Mean squares below these are quantisation noise: of colours and of their roots, relative to
    # the image's level; and of luminance's channels, relative to the strongest.
    colour_floor: float = 1e-6
    root_floor: float = 3e-4
    texture_floor: float = 1e-3
    joint_ridge: float = 0.01
    # More channels are described in groups of this size, and have no last block, so that the number
    # of features grows no faster than theirs.
    most_together: int = 8
    # An image is grey if its opponents have less than this share of its variation, as with a little
    # noise or a small mark. Stained tissue and land cover have at least three times as much.
    least_colorfulness: float = 0.05


@dataclass(frozen=True)
class Colours:
    """The further features of `n_channels`, beside those of luminance's `invariants`."""

    invariants: Invariants
    n_channels: int
    weighting: ColourWeighting

    @property
    def has_last_block(self) -> bool:
        return self.n_channels <= self.weighting.most_together

    def channel_names(self) -> list[str]:
        """Of the last block."""
        return list(_joint_channels(self))

    def names(self, channels: list[str]) -> list[str]:
        planes = ["brightness", *(f"opponent{k}" for k in range(1, self.n_channels))]
        places = ["pixel", *(f"scale{level}" for level in range(self.invariants.n_scales + 1))]
        names = ["colorfulness", *(f"mean_{channel}" for channel in channels)]
        names += [
            f"log_cov_{place}_{planes[column]}_{place}_{planes[row]}"
            for place in places
            for row, column in zip(*_pairs_in_groups(self), strict=True)
        ]
        joint, (rows, columns) = self.channel_names(), _last_block(self)
        return names + [
            f"log_cov_{joint[j]}_{joint[i]}" for i, j in zip(rows, columns, strict=True)
        ]

    def wavelengths(self) -> np.ndarray:
        """0 stands for the pixels' own colours."""
        places = np.r_[0, 2.0 ** np.arange(1, self.invariants.n_scales + 2)]
        joint, (rows, columns) = np.array([*_joint_channels(self).values()]), _last_block(self)
        return np.r_[
            np.zeros(1 + self.n_channels),
            places.repeat(len(_pairs_in_groups(self)[0])),
            np.maximum(joint[rows], joint[columns]),
        ]

    def stacks(self, samplers: list[Sampler], texture: np.ndarray) -> list[np.ndarray]:
        """The values whose moments `features` takes, each (n_stacks, n_channels, n_points).

        `samplers` are of luminance and of any opponents, and `texture` is luminance's channels. The
        first stack holds all images' pixels and then their bands; the second has the last block.
        """
        n_images, _, n_points = texture.shape
        shape = self.invariants.n_scales + 2, n_images, self.n_channels, n_points
        linear = buffers.empty(shape, np.float32)
        linear[0, :, 0], linear[1, :, 0] = (
            samplers[0].cell_means(),
            samplers[0].responses(0, 0)[:, 0],
        )
        self.invariants.recover_isotropic(texture, len(samplers[0].grid), linear[2:, :, 0])
        for sampler in samplers[1:]:
            linear[0, :, 1:] = sampler.cell_means().reshape(n_images, -1, n_points)
            for level, band in enumerate(linear[1:]):
                band[:, 1:] = sampler.responses(0, level).reshape(n_images, -1, n_points)
        if not self.has_last_block:
            return [linear.reshape(-1, *shape[2:])]
        rows = _texture_rows(self.invariants)
        joint = buffers.empty((n_images, len(_joint_channels(self)), n_points), np.float32)
        for target, row in enumerate(rows):
            joint[:, target] = texture[:, row]
        first = len(rows) + self.n_channels
        joint[:, len(rows) : first] = linear[0]
        for level, band in enumerate(linear[1:]):
            signed_roots(band, joint, first + 2 * (self.n_channels - 1) * level)
        return [linear.reshape(-1, *shape[2:]), joint]

    def features(
        self, moments: list[np.ndarray], units: np.ndarray, intensities: np.ndarray | None
    ) -> np.ndarray:
        """A row for each region, from the moments of `stacks`.

        `units` are as in `Batch`. Channels count relative to their own level; or, if they are
        measured, by the `intensities`: a typical mean and deviation for each.
        """
        n, weighting = self.n_channels, self.weighting
        means, covariances = _mean_and_covariance(moments[0], n)
        covariances = covariances.reshape(-1, len(units), n, n)
        # In units of the largest, no product overflows.
        scale = np.abs(units).max(axis=(1, 2))[:, None]
        scale[scale == 0] = 1
        origins, steps = units[..., 0] / scale, units[..., 1] / scale
        means = origins + steps * means[: len(units)]
        covariances *= steps[:, :, None] * steps[:, None]
        variances = np.einsum("nii->ni", covariances[0]).clip(0)
        chroma = np.sqrt(np.sum((variances + means**2)[:, 1:], axis=1))
        colorfulness = _ratio(chroma, chroma + np.sqrt(variances[:, 0]))

        unmixing = _unmixing(n)
        means = means @ unmixing.T
        if intensities is None:
            variances = np.einsum("ij,njk,ik->ni", unmixing, covariances[0], unmixing).clip(0)
            sizes = np.sqrt(variances + means**2)
        else:
            sizes = intensities[1] / scale
        level = np.sqrt(np.mean(sizes**2, axis=1, keepdims=True))
        if intensities is None:
            means = weighting.colour_mean_weight * _ratio(means, level)
        else:
            means = weighting.measured_mean_weight * (means - intensities[0] / scale) / sizes
        # With each channel over its own size, only the means see the white balance.
        gains = _ratio(np.ones(n), np.maximum(sizes, 1e-4 * level))
        mixing = _balanced_mixing(n) * gains[:, None] @ unmixing
        blocks = [colorfulness[:, None], means, self._log_covariances(mixing, covariances)]
        if self.has_last_block:
            blocks.append(self._joint_features(moments[1], _ratio(steps, level)))
        return np.hstack(blocks, dtype=np.float32)

    def _log_covariances(self, mixing: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        mixed, size = mixing @ covariances @ mixing.swapaxes(1, 2), self.weighting.most_together
        for first in range(0, self.n_channels, size):
            group = mixed[..., first : first + size, first : first + size]
            # These span too many decades for the logarithm by squaring.
            matrices = np.ascontiguousarray(group).reshape(-1, *group.shape[2:])
            group[...] = small_logarithms(matrices, self.weighting.colour_floor).reshape(
                group.shape
            )
        rows, columns = _pairs_in_groups(self)
        entries = mixed[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))
        entries[0] *= self.weighting.pixel_weight
        entries[1:] *= self.weighting.band_weight
        return entries.swapaxes(0, 1).reshape(len(mixing), -1)

    def _joint_features(self, moments: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """`steps` are those of the planes, relative to the level."""
        weighting, n = self.weighting, len(_joint_channels(self))
        n_texture = len(_texture_rows(self.invariants))
        colours = slice(n_texture, n_texture + self.n_channels)
        totals = np.maximum(moments[:, n, n, None], 1e-30)
        squares = np.einsum("nii->ni", moments)[:, :n] / totals.astype(float)
        squares[:, colours] -= (moments[:, colours, n] / totals) ** 2
        floors, steps = np.empty_like(squares), np.maximum(steps, 1e-30)
        strongest = squares[:, :n_texture].max(axis=1, keepdims=True)
        floors[:, :n_texture] = weighting.texture_floor * np.where(strongest > 1e-15, strongest, 1)
        floors[:, colours] = weighting.colour_floor / steps**2
        floors[:, colours.stop :] = np.tile(
            weighting.root_floor / steps[:, 1:].repeat(2, axis=1), self.invariants.n_scales + 1
        )
        gains = (1 / np.sqrt(squares.clip(0) + floors)).astype(np.float32)
        triangles = log_covariances(np.ascontiguousarray(moments), gains, weighting.joint_ridge)
        rows, columns = _last_block(self)
        weights = weighting.joint_weight * np.where(rows == columns, 1, np.sqrt(2))
        return triangles[:, -len(rows) :] * weights.astype(np.float32)


def _ratio(values: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """0 where the divisor is."""
    return values / np.where(divisors > 0, divisors, np.inf)


def _mean_and_covariance(moments: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    shares = moments / np.maximum(moments[:, n, n, None, None], 1e-30, dtype=float)
    means, upper = shares[:, :n, n], shares[:, :n, :n]
    products = np.where(np.tri(n, dtype=bool), upper.swapaxes(1, 2), upper)
    return means, products - means[:, :, None] * means[:, None]


@memoize
def _unmixing(n_channels: int) -> np.ndarray:
    return np.linalg.inv(mixing_matrix(n_channels))


@memoize
def _balanced_mixing(n_channels: int) -> np.ndarray:
    """The channels' mean, and opponents that are orthogonal to it and to each other."""
    return helmert(n_channels, full=True) / np.sqrt(n_channels)


@memoize
def _texture_rows(invariants: Invariants) -> np.ndarray:
    """The channels of luminance that enter the last block: a few kinds, at whole octaves."""
    channels = [
        (band, kind) for band in range(invariants.n_bands) for kind in invariants.kinds(band)
    ]
    is_used = [
        band % invariants.bands_per_octave == 0 and kind in _TEXTURE_KINDS
        for band, kind in channels
    ]
    return np.flatnonzero(is_used)


@functools.lru_cache(64)
def _joint_channels(colours: Colours) -> dict[str, float]:
    """The names and wavelengths of the last block's channels."""
    invariants, opponents = colours.invariants, range(1, colours.n_channels)
    texture = list(zip(invariants.channel_names(), invariants.wavelengths(), strict=True))
    channels = dict(texture[row] for row in _texture_rows(invariants))
    channels |= {"luminance": 0} | {f"opponent{k}": 0 for k in opponents}
    return channels | {
        f"scale{level}_opponent{k}_{kind}0": 2.0 ** (level + 1)
        for level in range(invariants.n_scales + 1)
        for k in opponents
        for kind in ("signed", "norm")
    }


@memoize
def _last_block(colours: Colours) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of those channels, but for the pairs within luminance's texture."""
    rows, columns = np.tril_indices(len(_joint_channels(colours)) if colours.has_last_block else 0)
    is_new = rows >= len(_texture_rows(colours.invariants))
    return rows[is_new], columns[is_new]


@memoize
def _pairs_in_groups(colours: Colours) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.tril_indices(colours.n_channels)
    size = colours.weighting.most_together
    return rows[rows // size == columns // size], columns[rows // size == columns // size]
