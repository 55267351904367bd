"""Features at every point of an image or a volume, which no rotation changes.

They are local means, under Gaussians of several widths, of the channels of `_invariants.py` and
of the pixels themselves. Beside them stands each octave's coherence: how well its harmonics keep
one orientation under the Gaussian, which no mean of invariant channels can tell.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage

from skriesz._input.batches import Batch
from skriesz._input.samples import Sizes
from skriesz._spectra.coverage import Edges, cell_shares
from skriesz._utils.cache import memoize
from skriesz._utils.cells import Box
from skriesz._utils.fourier import fast_length, pad
from skriesz._utils.lattices import Lattice
from skriesz._utils.scales import octave_wavelengths
from skriesz._utils.settings import Settings, default_settings, settings_of
from skriesz.riesz._harmonics import harmonic_basis
from skriesz.riesz._invariants import Degrees, Invariants
from skriesz.riesz._sampling import Sampler, Sampling


class Dense(NamedTuple):
    """The settings of dense features. Lengths are in pixels of the resolution."""

    order: int = 4
    n_scales: int = 4
    # The degree of the harmonics whose coherence is measured.
    coherent_degree: int = 2
    point_distance: float = 2.0
    poolings: tuple[float, ...] = (2.0, 6.0, 16.0, 40.0)
    # How far the image is mirrored past its edges: half of the coarsest wavelength, or more.
    mirror_width: float = 16.0
    # Standardised pixels are clipped to this, so that a hot one does not ring far.
    most_deviations: float = 20.0
    # In the image's own pixels, the least width of padding or of another blank area.
    blank_width: int = 5
    # Pixels are averaged in as many as fit into this, which allows for a rounded spacing.
    widest_bin: float = 1.01
    # How far a tile reaches past its own part, and how many values a pooling of it may have.
    tile_margin: float = 192.0
    tile_values: int = 40_000_000


# A Gaussian in a volume holds as many samples as a much wider one in an image.
_FOR_VOLUMES = Dense(
    n_scales=3,
    coherent_degree=1,
    poolings=(1.5, 3.0, 6.0, 12.0),
    mirror_width=8.0,
    tile_margin=48.0,
    tile_values=80_000_000,
)


def dense_settings(spatial_dims: int) -> Settings:
    """Today's values of all settings that `DenseFeatures` reads."""
    own = Dense() if spatial_dims == 2 else _FOR_VOLUMES
    return default_settings([Sampling, Edges, Degrees]) | own._asdict()


@dataclass(frozen=True)
class DenseFeatures:
    """The features of `n_planes` standardised planes.

    In a table they come pooling by pooling, from the finest, each with the same channels.
    """

    settings: Settings
    n_planes: int

    @property
    def poolings(self) -> tuple[float, ...]:
        return self.settings["poolings"]

    def wavelengths(self) -> np.ndarray:
        """For each channel of one pooling, that of its band; 0 for a plane's own values."""
        return _wavelengths(self._invariants, self.n_planes)

    def steps(self, spacing: Sizes) -> tuple[int, ...]:
        """The pixels from one point to the next, along each axis."""
        return tuple(max(round(self.settings["point_distance"] / size), 1) for size in spacing)

    def compute(
        self, planes: np.ndarray, spacing: Sizes, inside: np.ndarray | None = None
    ) -> list[Lattice]:
        """Two lattices for each pooling, from which `table_at` reads the features."""
        means, tensors = self.unpooled(planes, spacing, inside)
        lattices = []
        for sigma in self.poolings:
            means, tensors = means.pooled(sigma), tensors.pooled(sigma)
            parts = tensors.values.reshape(
                *tensors.grid, self.n_planes * self._invariants.n_scales, -1
            )
            # Like all channels, it goes with the root of the contrast.
            lattices += [means, tensors.holding(np.einsum("...k,...k", parts, parts) ** 0.25)]
        return lattices

    def unpooled(
        self, planes: np.ndarray, spacing: Sizes, inside: np.ndarray | None = None
    ) -> list[Lattice]:
        """The channels, and the parts of each plane's and octave's orientation tensor.

        Pixels that are not `inside` have no effect. Past the edges and the region, the filters see
        a mirror image, and pooling takes in nothing.
        """
        steps, weights = self.steps(spacing), None
        if inside is not None:
            planes = _mirrored_outward(planes, inside, spacing)
            weights = block_means(inside[None], steps)[0, ..., None]
        return [
            Lattice(values, steps, spacing, weights)
            for values in self._at_points(planes, spacing, steps)
        ]

    @property
    def _invariants(self) -> Invariants:
        dense = settings_of(Dense, self.settings)
        return Invariants(dense.order, dense.n_scales, 1, settings_of(Degrees, self.settings))

    def _at_points(
        self, planes: np.ndarray, spacing: Sizes, steps: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The channels, and the parts of the orientation tensors, each along a last axis."""
        invariants, degree = self._invariants, self.settings["coherent_degree"]
        grid = -(-np.array(planes.shape[1:]) // steps)
        before = np.ceil(self.settings["mirror_width"] / np.multiply(steps, spacing)).astype(int)
        padded_grid = tuple(fast_length(int(n)) for n in grid + 2 * before)
        widths = np.c_[before * steps, (padded_grid - before) * steps - planes.shape[1:]]
        channels, tensors = [], []
        for plane in planes:
            padded = np.pad(plane, widths, "symmetric")[None]
            sampler = Sampler(Batch(padded[None], spacing), self.settings, padded_grid)
            channels += [invariants.compute(sampler), block_means(padded, steps)]
            tensors += [_tensor(sampler, degree, 1 + scale) for scale in range(invariants.n_scales)]
        box = tuple(map(slice, before, before + grid, strict=True))
        return _channels_last(channels, padded_grid, box), _channels_last(tensors, padded_grid, box)


def block_means(images: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    """The means over blocks of each image of a stack. The last pixels fill up the last blocks."""
    widths = [(0, -n % step) for n, step in zip(images.shape[1:], steps, strict=True)]
    images = pad(images, widths, "nearest")
    return cell_shares(images, tuple(np.floor_divide(images.shape[1:], steps).tolist()))


@memoize
def _wavelengths(invariants: Invariants, n_planes: int) -> np.ndarray:
    means, coherences = np.r_[invariants.wavelengths(), 0], octave_wavelengths(invariants.n_scales)
    return np.r_[np.tile(means, n_planes), np.tile(coherences, n_planes)]


@memoize
def _tensor_bases(degree: int, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """From components to the harmonic, and from its squares to their traceless part."""
    basis, degrees = harmonic_basis(degree, n_axes)
    own = basis[degrees == degree]
    return own.astype(np.float32), linalg.helmert(len(own)).astype(np.float32)


def _tensor(sampler: Sampler, degree: int, level: int) -> np.ndarray:
    """The traceless part of h·hᵀ/|h| for the harmonic h, in an orthonormal basis."""
    basis, traceless = _tensor_bases(degree, len(sampler.grid))
    harmonic = basis @ sampler.responses(degree, level)[0]
    harmonic /= np.sqrt(np.sqrt(np.einsum("ij,ij->j", harmonic, harmonic) + 1e-30))
    diagonal = traceless @ harmonic**2
    return np.vstack([diagonal, *(math.sqrt(2) * a * b for a, b in combinations(harmonic, 2))])


def _channels_last(blocks: list[np.ndarray], grid: tuple[int, ...], box: Box) -> np.ndarray:
    """A box of the maps in all blocks. It goes a few rows at a time, to stay in the cache."""
    views = [np.moveaxis(block.reshape(-1, *grid), 0, -1)[box] for block in blocks]
    out = np.empty((*views[0].shape[:-1], sum(view.shape[-1] for view in views)), np.float32)
    step = math.ceil(2**16 / out[0].size)
    for rows in (slice(first, first + step) for first in range(0, len(out), step)):
        np.concatenate([view[rows] for view in views], axis=-1, out=out[rows])
    return out


def _mirrored_outward(planes: np.ndarray, inside: np.ndarray, spacing: Sizes) -> np.ndarray:
    """Give each pixel outside the region its mirror image's value, or else the nearest one."""
    nearest = ndimage.distance_transform_edt(~inside, spacing, False, True)
    own = np.indices(inside.shape, sparse=True, dtype=nearest.dtype)
    mirrored = tuple(
        np.clip(2 * near - at, 0, n - 1)
        for near, at, n in zip(nearest, own, inside.shape, strict=True)
    )
    return np.where(inside[mirrored], planes[:, *mirrored], planes[:, *nearest])
