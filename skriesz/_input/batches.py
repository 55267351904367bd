"""Samples of one grid as a batch of standardised float32 images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skriesz._input.colours import luminance, opponents
from skriesz._input.regions import Cut
from skriesz._input.samples import Sizes
from skriesz._kernels.grids import standardise
from skriesz._utils import buffers

_NATIVE_TYPES = tuple(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))
_NOT_FINITE = (
    "contains NaN or infinity. Fill those pixels, or mask them with np.ma.masked_invalid(image)."
)


@dataclass(slots=True)
class Batch:
    """Images on one grid, ready for filtering.

    Attributes
    ----------
    pixels : float32 array of shape (n_images, n_channels, *grid)
        Of mean 0 over the region, and of deviation 1 unless contrast is kept. Pixels that
        the filters must not see are 0.
    spacing : tuple of float
        A pixel's size along each axis, in units of the resolution: 1 for plain images.
    inside : bool array of shape (n_images, *grid), or None for everywhere
        The regions that features describe.
    seen : bool array of that shape, or None for everywhere
        The pixels that hold data. They include the region, and may be the same array.
    n_octaves : int or None
        How many octaves, from a wavelength of 4 up, the regions hold, if features are to be
        limited to those and corrected for what the filters cannot see.
    halves : int array of shape (n_images, n_axes), or None
        Only for padded regions: 1 where a region lies half a pixel past the grid's middle.
    keeps_contrast : bool
    units : array of shape (n_images, n_channels, 2), or None
        Only if the channels are described together, as luminance and opponents: the value that
        each one's 0 stands for, and the step that its 1 does.
    """

    pixels: np.ndarray
    spacing: Sizes
    inside: np.ndarray | None = None
    seen: np.ndarray | None = None
    n_octaves: int | None = None
    halves: np.ndarray | None = None
    keeps_contrast: bool = False
    units: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[2:]

    @property
    def sides(self) -> list[float]:
        """The grid's lengths, in units of the resolution."""
        return [n * size for n, size in zip(self.shape, self.spacing, strict=True)]

    @property
    def planes(self) -> np.ndarray:
        """Every channel of every image in one stack, for filters, which treat all alike."""
        return self.pixels.reshape(-1, *self.shape)

    @property
    def arrays(self) -> tuple[Any, ...]:
        """All that has an entry for each image, or is None."""
        return self.pixels, self.inside, self.seen, self.halves, self.units

    @property
    def n_described(self) -> int:
        """How many channels have features of their own."""
        return self.pixels.shape[1] if self.units is None else 1

    def by_channel(self, values: np.ndarray) -> np.ndarray:
        """From values for each of `planes` to the shape (n_images, n_channels, ...)."""
        return values.reshape(*self.pixels.shape[:2], *values.shape[1:])

    def by_plane(self, values: np.ndarray) -> np.ndarray:
        """From values for each image to the same for each of `planes`."""
        n_channels = self.pixels.shape[1]
        return values if n_channels == 1 else values.repeat(n_channels, axis=0)

    def held(self, n_octaves: int) -> int:
        """As many of these octaves as the regions hold."""
        return n_octaves if self.n_octaves is None else min(n_octaves, self.n_octaves)

    def select(self, images: Sequence[int] | np.ndarray) -> Batch:
        parts: list[Any] = [None if array is None else array[images] for array in self.arrays]
        pixels, inside, seen, halves, units = parts
        seen = inside if self.seen is self.inside else seen
        return replace(self, pixels=pixels, inside=inside, seen=seen, halves=halves, units=units)


def stacked(cuts: Sequence[Cut], spacing: Sizes) -> Batch:
    """Cuts of one kind side by side. The pixels are still as they were, with channels last."""
    first, shape, n_octaves = cuts[0]
    samples = [cut.sample for cut in cuts]
    if shape == first.shape:
        pixels = first.pixels[None] if len(cuts) == 1 else np.stack([s.pixels for s in samples])
        inside = None if first.inside is None else np.array([s.inside for s in samples])
        seen = None if first.known is None else np.array([s.known for s in samples])
        return Batch(
            pixels, spacing, inside, inside if first.known is first.inside else seen, n_octaves
        )
    pixels = buffers.zeros((len(cuts), *shape, first.pixels.shape[-1]), first.pixels.dtype)
    inside = np.zeros((len(cuts), *shape), bool)
    spare = np.subtract(shape, [sample.shape for sample in samples])
    for index, (sample, starts) in enumerate(zip(samples, (-(-spare // 2)).tolist(), strict=True)):
        place: Any = index, *[slice(a, a + n) for a, n in zip(starts, sample.shape, strict=True)]
        pixels[place], inside[place] = sample.pixels, sample.inside
    return Batch(pixels, spacing, inside, inside, n_octaves, spare % 2)


def standardised(
    raw: Batch, n_channels: int | None, keep_contrast: bool, is_joint: bool = False
) -> tuple[Batch, dict[int, str]]:
    """A batch from `stacked` pixels: their luminance, or `n_channels`, apart or joint.

    Also returns what is wrong with any of the images, by position.
    """
    planes = _planes(raw.pixels, n_channels, is_joint)
    n_images = len(raw.pixels)
    pixels = buffers.empty(planes.shape, np.float32)
    flat = pixels.reshape(len(planes), -1)
    inside, seen = (
        None if mask is None else mask.reshape(n_images, -1) for mask in (raw.inside, raw.seen)
    )
    units = standardise(planes.reshape(flat.shape), inside, seen, keep_contrast, flat)
    per_image = len(planes) // n_images
    faults = {int(plane) // per_image: _NOT_FINITE for plane in (units[:, 1] < 0).nonzero()[0]}
    if keep_contrast and planes.dtype.kind == "f":
        for plane, peak in enumerate(np.abs(flat).max(axis=1)):
            # Single precision could not hold the products of such values.
            if peak > 1e12 or 0 < peak < 1e-12:
                faults[plane // per_image] = (
                    f"varies by {peak:.0e}, outside the 1e-12 to 1e12 that keep_contrast "
                    "supports. Change its units, or mask its no-data values."
                )
    pixels = pixels.reshape(n_images, per_image, *planes.shape[1:])
    batch = Batch(pixels, raw.spacing, raw.inside, raw.seen, raw.n_octaves, raw.halves)
    batch.keeps_contrast = keep_contrast
    batch.units = units.reshape(n_images, per_image, 2) if is_joint else None
    return batch, faults


def _planes(stack: np.ndarray, n_channels: int | None, is_joint: bool) -> np.ndarray:
    """Each image's luminance or channels, contiguous and in a type that the kernel takes."""
    grid = stack.shape[1:-1]
    if n_channels is None:
        planes = luminance(stack)
    else:
        channels = np.broadcast_to(stack, (len(stack), *grid, n_channels))
        planes = opponents(channels) if is_joint else np.moveaxis(channels, -1, 1)
        planes = planes.reshape(-1, *grid)
    dtype = planes.dtype.newbyteorder("=")
    if dtype not in _NATIVE_TYPES:
        dtype = np.dtype("f4" if dtype.itemsize <= 2 else "f8")
    # One compiled kernel serves writable and read-only input.
    planes = np.ascontiguousarray(planes, dtype).view()
    planes.flags.writeable = False
    return planes


def not_finite(name: str) -> ValueError:
    return ValueError(f"{name} {_NOT_FINITE}")
