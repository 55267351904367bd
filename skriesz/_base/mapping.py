"""A transformer's features of every window, with each of its warnings given once."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np

from skriesz._base.measuring import Measuring
from skriesz._base.nesting import as_table
from skriesz._input.batches import not_finite
from skriesz._input.samples import Sample, as_input
from skriesz._input.scans import as_scan
from skriesz._utils.warn import quietly, warn
from skriesz._windows.feature_map import FeatureMap
from skriesz._windows.features import map_windows, sharing_hook
from skriesz._windows.grid import Windows
from skriesz._windows.maps import first_pixels


def map_features(
    transformer: Measuring, sample: Sample, windows: Windows, names: np.ndarray
) -> FeatureMap:
    """The map of a fitted transformer, whose features have these names."""
    is_finite = _is_finite(sample)
    if not is_finite and transformer.on_error == "raise":
        raise not_finite(sample.name)
    worker = copy.copy(transformer).set_params(verbose=0)
    check_window(worker, sample, windows)
    values = map_windows(
        sample,
        windows,
        partial(_cut_out_features, worker),
        sharing_hook(worker) if is_finite else None,  # Shared filtering would spread a NaN.
        len(names),
        n_jobs=transformer.n_jobs,
        title="transform_map" if transformer.verbose else None,
    )
    grid = windows.size, windows.stride, sample.shape, sample.source, sample.inside
    found = FeatureMap(values, names, *grid)
    _warn_of_gaps(found, transformer.on_error)
    return found


def _is_finite(sample: Sample) -> bool:
    """Whether the region's pixels are, by their sum, which takes no memory."""
    if sample.pixels.dtype.kind != "f":
        return True
    inside = True if sample.inside is None else sample.inside[..., None]
    with np.errstate(invalid="ignore"):
        return bool(np.isfinite(sample.pixels.sum(dtype=float, where=inside)))


def check_window(transformer: Measuring, sample: Sample, windows: Windows) -> None:
    """Give the errors and warnings that all windows share: of their size, spacing and channels."""
    blank = Sample("", np.zeros((*windows.size, sample.pixels.shape[-1])), None, sample.spacing)
    scan = as_scan(as_input([blank], transformer.channel_axis)[0])
    strict = copy.copy(transformer).set_params(on_error="raise", verbose=0)
    strict.transform([replace(scan, name="each window of the image")])


def _cut_out_features(transformer: Measuring, windows: list[Sample]) -> np.ndarray:
    with quietly():
        return as_table(transformer.transform(as_input(windows, transformer.channel_axis)))


def _warn_of_gaps(found: FeatureMap, on_error: str) -> None:
    """Slivers along a region's edge are too thin in every map, but no pixel takes their values."""
    has_gaps = np.isnan(found.values.max(axis=-1))
    is_shown, causes = np.ones_like(has_gaps), []
    if found.region is not None:
        is_shown = found.region
        for axis, starts in enumerate(first_pixels(found)):
            is_shown = np.logical_or.reduceat(is_shown, starts, axis)
        causes.append(
            "their part of it is too small or too thin for a scale (use a larger window, a "
            "smaller stride or fewer scales)"
        )
    if on_error == "nan":
        causes.append("they hold values that cannot be described, and on_error='nan'")
    if count := np.count_nonzero(has_gaps & is_shown):
        warn(
            f"{count:,} of the {np.count_nonzero(is_shown):,} windows over the "
            f"{'image' if found.region is None else 'region'} have features that are NaN, since "
            f"{', or '.join(causes)}."
        )
