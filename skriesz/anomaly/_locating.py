"""A map that shows where the defects are.

A wide cue takes in a strong defect from far away, and so marks a halo around it. Therefore what
the finest cues find is masked, and the wider ones mark only what they still find without it.
A surface that is a little unusual all over would hide its defects too, and so gives way to them.
"""

from functools import partial

import numpy as np

from skriesz.anomaly._scoring import Scorer, highest, own_points
from skriesz.riesz._dense_tiles import Tile, Workers


def local_scores(
    scorer: Scorer, workers: Workers, shape: tuple[int, ...], tiles: list[Tile], threshold: float
) -> np.ndarray:
    """A score at each pixel of an image. The highest is the one by which the image is judged."""
    out, peak = np.full(shape, -np.inf, np.float32), -np.inf
    results = workers.over_tiles(partial(_without_halos, scorer, threshold), tiles)
    for tile, (scores, own_peak) in zip(tiles, results, strict=True):
        part, peak = out[tile.core], max(peak, own_peak)
        part[...] = _at_pixels(scores, scorer.tiler.steps(tile.spacing), part.shape)
    # The peak may have lain in a halo, and then it belongs to the defects.
    if threshold < (top := float(out.max())) < peak:
        is_marked = out > threshold
        out[is_marked] += (out[is_marked] - threshold) * ((peak - top) / (top - threshold))
    elif top <= threshold < peak:  # Two tiles may disagree on what lies in their margins.
        out.flat[out.argmax()] = peak
    return out


def _without_halos(scorer: Scorer, threshold: float, tile: Tile) -> tuple[np.ndarray, float]:
    """The scores at a tile's own points, and the highest that they had with the halos."""
    points, cues = scorer.scores(tile)
    box, is_inside = own_points(tile, points)
    scores, sample = highest(cues, points), tile.sample
    peak = float(scores[box][is_inside].max())
    if peak > threshold:
        settings = scorer.tiler.settings
        fine = highest([cue for cue in cues if cue.sigma == settings["poolings"][0]], points)
        rest = _at_pixels(fine <= threshold, points.steps, sample.shape)
        inside, known = (rest if a is None else rest & a for a in (sample.inside, sample.known))
        local, below = highest(cues[:-1], points), threshold - settings["halo_drop"]
        strongest = local[box][is_inside].max()
        if inside.any() and not rest.all():
            masked = sample._replace(inside=inside, known=known)
            cues = scorer.scores(tile._replace(sample=masked))[1]
            local = highest(cues[:-1], points)
        surface = highest(cues[-1:], points)
        level = np.median(surface[box][is_inside])
        if strongest > max(threshold, level - settings["surface_lead"]):
            surface -= max(level, 0)
        # A halo stays just below the threshold, since a defect's faint rim may lie in it.
        limit = np.maximum(np.maximum(local, surface), np.maximum(fine, below))
        scores = np.where(fine > threshold, scores, np.minimum(scores, limit))
    return np.where(is_inside, scores[box], -np.inf), peak


def _at_pixels(values: np.ndarray, steps: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel has the value of the point whose cell it lies in."""
    for axis, (step, length) in enumerate(zip(steps, shape, strict=True)):
        values = values.take(np.arange(length) // step, axis)
    return values
