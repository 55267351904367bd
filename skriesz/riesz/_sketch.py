"""A bounded sample of the finest scale's responses, to foresee a round without filtering."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from skriesz._input.entries import Entries
from skriesz._input.preparation import Preparation
from skriesz._input.samples import is_lazy
from skriesz._input.tasks import Task, as_tasks
from skriesz._kernels.lanes import WIDTH
from skriesz._utils.parallel import run_tasks
from skriesz._utils.settings import Settings, settings_of
from skriesz.riesz._learning import standardised
from skriesz.riesz._sampling import Sampler
from skriesz.riesz._steering import Steering, steered_energies

_MOST_VALUES, _MOST_ROWS = 2**21, 2048
# Of a class, and of all the others, in one estimate.
_MOST_POINTS_A_SIDE = 2**16


@dataclass(frozen=True)
class Sketch:
    """Some points of some training images; of a small set, all.

    Attributes
    ----------
    rows : array of shape (n_rows,)
        Where those images' channels are in the SVMs' table.
    responses : float32 array of shape (n_rows, order + 1, n_points)
        Scaled so that their moduli sum to the energies.
    steering : Steering
    """

    rows: np.ndarray
    responses: np.ndarray
    steering: Steering

    def forecast(
        self, weights: np.ndarray, energies: np.ndarray, duals: np.ndarray, is_member: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function from other weights to how much they would change the finest scale of F.

        The arguments are of a round: the `weights` that steered it, and for each row of its table
        the finest scale's `energies` and the SVM's `duals`, which are taken to stay as they are.
        """
        sides = is_member[self.rows], ~is_member[self.rows]
        points = [_within_budget(self.responses, side) for side in sides]
        rows = np.concatenate([self.rows[side] for side in sides])
        shares = duals[rows]
        for side in shares > 0, shares < 0:  # These rows stand for those that were left out.
            shares[side] *= np.abs(duals).sum() / 2 / (np.abs(shares[side]).sum() or 1)

        def sampled(weights: np.ndarray) -> np.ndarray:
            pooling = (np.ones((1, side.shape[-1]), np.float32) for side in points)
            steer = partial(steered_energies, weights=weights[None], steering=self.steering)
            return np.concatenate(list(map(steer, points, pooling, strict=True)))[:, 0]

        # Most of a sample's error is the same for nearby weights.
        known = energies[rows, None]
        errors, before = sampled(weights) - known, shares @ standardised(known)
        return lambda weights: shares @ standardised(sampled(weights) - errors) - before


def _within_budget(responses: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Fewer points of the rows that are kept, with an axis for their one scale."""
    count, rows = responses.shape[-1], np.flatnonzero(is_kept)
    most = _whole_blocks(_MOST_POINTS_A_SIDE / len(rows))
    if count <= most:
        return responses[rows, None]
    # Equal steps could follow one column of an image.
    points = ((np.arange(most) + np.arange(most) * 0.618 % 1) * count / most).astype(int)
    return np.take(responses, points, axis=-1)[rows, None] * np.float32(count / most)


def _whole_blocks(n_points: float) -> int:
    return max(int(n_points // WIDTH), 1) * WIDTH


def draw_sketch(
    entries: Entries,
    usable: np.ndarray,
    codes: np.ndarray,
    preparation: Preparation,
    order: int,
    settings: Settings,
    n_jobs: int | None,
) -> Sketch:
    """Sample the entries at the positions `usable`, whose classes are `codes`."""
    n_channels = preparation.n_described
    step = math.ceil(len(usable) * n_channels / _MOST_ROWS)
    chosen = np.concatenate([np.flatnonzero(codes == code)[::step] for code in np.unique(codes)])
    rows = (chosen[:, None] * n_channels + np.arange(n_channels)).ravel()
    n_points = _whole_blocks(_MOST_VALUES / (len(rows) * (order + 1)))

    some = [entries[position] for position in usable[chosen]]
    draw = partial(_draw, preparation, order, settings, n_points)
    results = run_tasks(draw, as_tasks(some), n_jobs, needs_worker=any(map(is_lazy, some)))
    responses, longest = np.zeros((len(rows), order + 1, n_points), np.float32), 1
    for row, points in enumerate(points for result in results for points in result):
        responses[row, :, : points.shape[1]] = points
        longest = max(longest, points.shape[1])
    responses = np.ascontiguousarray(responses[..., :longest])
    return Sketch(rows, responses, settings_of(Steering, settings))


def _draw(
    preparation: Preparation, order: int, settings: Settings, n_points: int, task: Task
) -> list[np.ndarray]:
    """For each channel of each entry, an array of shape (order + 1, at most `n_points`)."""
    n_channels = preparation.n_described
    drawn = [np.empty((order + 1, 0), np.float32)] * (len(task.entries) * n_channels)
    areas = [0] * len(drawn)
    for batch, rows in preparation.batches(task):
        if batch.n_octaves == 0:
            continue
        for first, part in enumerate(preparation.split(batch)):
            sampler = Sampler(part, settings)
            shares = (sampler.pooling / sampler.contrasts()[:, None]).astype(np.float32)
            responses = part.by_channel(sampler.responses(order, 1) * shares[:, None])
            for image, channel in np.ndindex(responses.shape[:2]):
                row = rows.positions[image] * n_channels + first + channel
                points, area = responses[image, channel], rows.areas[image] if rows.areas else 1
                if areas[row]:  # A volume's slices are averaged by their areas.
                    share = float(area / (areas[row] + area))
                    points = np.hstack([(1 - share) * drawn[row], share * points])
                drawn[row], areas[row] = _thinned(points, n_points), areas[row] + area
    return drawn


def _thinned(points: np.ndarray, most: int) -> np.ndarray:
    """At most so many columns, whose moduli have about the same sums however they are steered.

    They are drawn in proportion to their lengths, since a few edges can hold most of the energy.
    """
    lengths = np.sqrt(np.einsum("np,np->p", points, points, dtype=float))
    if np.count_nonzero(lengths) <= most:
        return points[:, lengths > 0]
    ends = np.cumsum(lengths)
    kept = np.searchsorted(ends, (np.arange(most) + 0.5) * ends[-1] / most)
    return points[:, kept] * (ends[-1] / most / lengths[kept]).astype(np.float32)
