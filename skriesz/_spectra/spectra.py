"""A batch's spectra."""

import numpy as np
from scipy import fft

from skriesz._input.batches import Batch
from skriesz._utils.cache import memoize
from skriesz._utils.fourier import half_spectra, remove_seams
from skriesz._utils.settings import Settings


def batch_spectra(batch: Batch, settings: Settings, planes: np.ndarray | None = None) -> np.ndarray:
    """Half spectra of a batch's planes, with no jumps between edges and with regions centred."""
    planes = batch.planes if planes is None else planes
    spectra = half_spectra(planes)
    if batch.halves is None:
        remove_seams(spectra, planes, only_excess=settings["spares_ordinary_steps"])
    elif batch.halves.any():
        for ramps, late in zip(
            _half_steps(batch.shape), batch.by_plane(batch.halves).T, strict=True
        ):
            spectra *= ramps[late]
    return spectra


@memoize
def _half_steps(shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """For each axis, the phase factors that move an image back by no pixel and by half of one."""
    cycles = np.ix_(*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1]))
    return tuple(np.exp(1j * np.pi * np.array([0 * f, f])).astype(np.complex64) for f in cycles)
