"""The probabilities of every window of a large image."""

from dataclasses import dataclass

import numpy as np

from skriesz._base.branches import Branches, thawed
from skriesz._base.transformer import ImageTransformer
from skriesz._input.cleaning import look_at
from skriesz._input.samples import Sample, as_input
from skriesz._utils.settings import Settings
from skriesz._utils.warn import quietly
from skriesz._windows.features import SharesFiltering, sharing_hook
from skriesz._windows.grid import Windows
from skriesz.classifier._scoring import Scoring
from skriesz.classifier._tables import Tables


@dataclass(frozen=True)
class WindowScorer(SharesFiltering):
    """A fitted classifier as `map_windows` takes it, with probabilities for its features."""

    model: Scoring

    @property
    def sharing(self) -> SharesFiltering | None:
        can_share = not self.model.patches_ and sharing_hook(thawed(self.model.features_))
        return self if can_share else None

    def cut_out(self, windows: list[Sample]) -> np.ndarray:
        images = as_input(windows, self.model._first_step.channel_axis)
        with quietly():
            scores = self.model._image_scores(images, None, is_quiet=True)
        return self.model._probabilities(scores)

    def shared_window_features(
        self, sample: Sample, windows: Windows
    ) -> tuple[np.ndarray, np.ndarray]:
        model, step = self.model, thawed(self.model.features_)
        is_shared, table = step.shared_window_features(sample, windows)
        if model.cleaning_ is not None and sample.inside is None and is_shared.any():
            is_clean = ~_find_suspects(sample, windows, model.cleaning_)
            table, is_shared = table[is_clean[is_shared]], is_shared & is_clean
        if not is_shared.any():
            return is_shared, table
        tables = Tables(
            Branches(step, None, ImageTransformer, lambda *_: table), model.feature_means_
        )
        return is_shared, model._probabilities(model._table_scores(tables))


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
