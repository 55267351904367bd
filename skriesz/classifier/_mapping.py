"""How a fitted `TextureClassifier` gives the probabilities of every window of a large image."""

from functools import partial

import numpy as np

from skriesz._base.branches import Branches, thawed
from skriesz._base.mapping import check_window
from skriesz._base.transformer import ImageTransformer
from skriesz._input.cleaning import look_at
from skriesz._input.samples import Sample, as_input
from skriesz._utils.settings import Settings
from skriesz._utils.warn import quietly
from skriesz._windows.features import Shared, map_windows, sharing_hook
from skriesz._windows.grid import Windows
from skriesz.classifier._scoring import Scoring
from skriesz.classifier._tables import Tables


class Mapping(Scoring):
    """A working part of `TextureClassifier`."""

    def _window_probabilities(self, sample: Sample, windows: Windows) -> np.ndarray:
        check_window(self._first_step, sample, windows)
        shared = None if self.patches_ else sharing_hook(thawed(self.features_))
        return map_windows(
            sample,
            windows,
            self._cut_out_probabilities,
            shared and partial(self._shared_probabilities, shared),
            len(self.classes_),
            n_jobs=self.n_jobs,
            title="predict_map" if self.verbose else None,
        )

    def _cut_out_probabilities(self, windows: list[Sample]) -> np.ndarray:
        images = as_input(windows, self._first_step.channel_axis)
        with quietly():
            return self._probabilities(self._image_scores(images, None))

    def _shared_probabilities(
        self, shared: Shared, sample: Sample, windows: Windows
    ) -> tuple[np.ndarray, np.ndarray]:
        is_shared, table = shared(sample, windows)
        if self.cleaning_ is not None and sample.inside is None and is_shared.any():
            is_clean = ~_find_suspects(sample, windows, self.cleaning_)
            if not is_clean[is_shared].all():
                table, is_shared = table[is_clean[is_shared]], is_shared & is_clean
        if not is_shared.any():
            return is_shared, table
        branches = Branches(self.features_, None, ImageTransformer, lambda *_: table)
        scores = self._table_scores(Tables(branches, self.feature_means_))
        return is_shared, self._probabilities(scores)


def _find_suspects(sample: Sample, windows: Windows, cleaning: Settings) -> np.ndarray:
    """The windows that `predict` would examine for a fill and for hot pixels."""
    corners = np.meshgrid(*(bounds[:, 0] for bounds in windows.bounds), indexing="ij")

    def pixels_at(points: tuple[np.ndarray, ...]) -> np.ndarray:
        pairs = zip(corners, points, strict=True)
        return sample.pixels[*(first.reshape(-1, 1) + steps for first, steps in pairs)]

    pixels = sample.pixels[None]
    lowest, highest = (
        operation.reduce(windows.reduce(operation, pixels).reshape(pixels.shape[-1], -1))
        for operation in (np.minimum, np.maximum)
    )
    return look_at(pixels_at, windows.size, (lowest, highest), cleaning).is_suspect
