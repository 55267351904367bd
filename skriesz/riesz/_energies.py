"""Mean absolute responses of a batch's planes, over their contrast."""

import numpy as np

from skriesz._input.batches import Batch
from skriesz._kernels.pooling import mean_absolute
from skriesz._utils.settings import Settings, settings_of
from skriesz.riesz._sampling import Sampler
from skriesz.riesz._steering import Steering, steered_energies


def plain_energies(batch: Batch, order: int, n_scales: int, settings: Settings) -> np.ndarray:
    """Unsteered, in the shape (n_planes, n_scales, n_components)."""
    sampler = Sampler(batch, settings)
    levels = range(1, n_scales + 1)
    energies = [mean_absolute(sampler.responses(order, j), sampler.pooling) for j in levels]
    return (np.array(energies) / sampler.contrasts()[:, None]).swapaxes(0, 1)


def signature_energies(
    batch: Batch, order: int, n_scales: int, settings: Settings, directions: np.ndarray
) -> np.ndarray:
    """Steered by each row of `directions`: (n_planes, n_directions, n_scales, n_components)."""
    sampler, steering = Sampler(batch, settings), settings_of(Steering, settings)
    responses = sampler.octaves(order, n_scales)
    energies = steered_energies(responses, sampler.pooling, directions, steering)
    return energies / sampler.contrasts()[:, None, None, None]
