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
from skriesz._windows.features import map_windows, sharing_hook
from skriesz._windows.grid import Windows


def map_features(
    transformer: Measuring, sample: Sample, windows: Windows, n_features: int
) -> np.ndarray:
    """Shape (*windows.counts, n_features), for a fitted transformer."""
    is_finite = _is_finite(sample)
    if not is_finite and transformer.on_error == "raise":
        raise not_finite(sample.name)
    worker = copy.copy(transformer).set_params(verbose=0)
    _check_window(worker, sample, windows)
    values = map_windows(
        sample,
        windows,
        partial(_cut_out_features, worker),
        sharing_hook(worker) if is_finite else None,  # Shared filtering would spread a NaN.
        np.asarray,
        n_features,
        n_jobs=transformer.n_jobs,
        title="transform_map" if transformer.verbose else None,
    )
    _warn_of_gaps(values, sample, windows, transformer.on_error)
    return values


def _is_finite(sample: Sample) -> bool:
    """Whether the region's pixels are, by their sum, which takes no memory."""
    if sample.pixels.dtype.kind != "f":
        return True
    inside = True if sample.inside is None else sample.inside[..., None]
    with np.errstate(invalid="ignore"):
        return bool(np.isfinite(sample.pixels.sum(dtype=float, where=inside)))


def _check_window(transformer: Measuring, sample: Sample, windows: Windows) -> None:
    """Give the errors and warnings that all windows share: of their size, spacing and channels."""
    blank = Sample("", np.zeros((*windows.size, sample.pixels.shape[-1])), None, sample.spacing)
    scan = as_scan(as_input([blank], transformer.channel_axis)[0])
    strict = copy.copy(transformer).set_params(on_error="raise")
    strict.transform([replace(scan, name="each window of the image")])


def _cut_out_features(transformer: Measuring, windows: list[Sample]) -> np.ndarray:
    with quietly():
        return as_table(transformer.transform(as_input(windows, transformer.channel_axis)))


def _warn_of_gaps(values: np.ndarray, sample: Sample, windows: Windows, on_error: str) -> None:
    has_gaps = np.isnan(values.max(axis=-1)).ravel()
    is_used = np.ones_like(has_gaps)
    causes = []
    if sample.inside is not None:
        is_used = windows.reduce(np.logical_or, sample.inside[None])[0]
        causes.append(
            "their part of the region is too small or too thin for a scale, as is usual along its "
            "edge (a larger window or fewer scales leave fewer gaps)"
        )
    if on_error == "nan":
        causes.append("they hold values that cannot be described, and on_error='nan'")
    if count := np.count_nonzero(has_gaps & is_used):
        warn(
            f"{count:,} of {np.count_nonzero(is_used):,} windows have features that are NaN, since "
            f"{', or '.join(causes)}."
        )
    elif not is_used.any():
        warn(
            "No window holds any of the region, which lies between them or past the last one, so "
            "the map is all NaN. Use a smaller stride."
        )
