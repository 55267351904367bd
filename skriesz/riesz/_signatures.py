"""Learned, locally steered texture signatures."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, gen_batches

from skriesz._base.feature_cache import Rows, first_scales, through_cache
from skriesz._base.transformer import ImageTransformer
from skriesz._input.batches import Batch
from skriesz._input.entries import Entries
from skriesz._input.labels import encode_labels
from skriesz._input.scans import ImageLike
from skriesz._spectra.contrast import Contrast
from skriesz._utils.checks import check_integer, check_number, check_positive
from skriesz._utils.gaps import filled, known_means
from skriesz._utils.parallel import Progress, run_tasks
from skriesz._utils.scales import octave_wavelengths
from skriesz._utils.settings import Settings
from skriesz._utils.types import Color, OnError, Scales, Spacing, SpatialDims
from skriesz._utils.warn import warn
from skriesz.riesz._energies import plain_energies, signature_energies
from skriesz.riesz._filters import check_order, component_names
from skriesz.riesz._fixed_point import SignatureSearch
from skriesz.riesz._learning import svm_weights
from skriesz.riesz._sampling import VIEW_SAMPLING, Sampling, SparseSampling
from skriesz.riesz._signature_maps import impulse_responses, steered_maps
from skriesz.riesz._sketch import Sketch, draw_sketch
from skriesz.riesz._steering import Steering


class Compression(NamedTuple):
    """The settings of the learner's features."""

    # Relative to the strongest scale. It keeps an empty scale's rounding noise small.
    length_floor: float = 1e-3


class SteeredSignatureLearner(ImageTransformer):
    """Learn one steerable signature for each class, and describe images by its responses.

    A signature is a weighted sum of Riesz wavelets, from a one-versus-all kernel SVM. It is
    turned at each pixel to its largest response, and learned again from the turned wavelets'
    energies until it settles (Depeursinge et al., 2014). The features are those energies,
    for each class's signature in turn.

    Each round filters the images again. Between rounds, `fit` looks for the next signatures on a
    sample of about 8 MiB of the responses, so that few rounds are needed. Its table of energies
    stays within scikit-learn's ``working_memory``, 1 GiB by default. Equal data give equal results.

    Parameters
    ----------
    order : int, default=8
        The order N of the Riesz transform, from 1 to 20. Higher orders allow richer signatures.
    n_scales : int or "auto", default=4
        Number of octaves, from a wavelength of 4 pixels up. "auto" takes as many as the
        training samples support.
    max_iter : int, default=30
        Most rounds of steering and SVM fitting. With 1, the signatures are those learned from
        unsteered energies, as in the paper's tables, and there is no warning of convergence.
    tol : float, default=0.02
        A signature has converged when a further round would move it, as a unit vector, by
        less than this.
    C : float, default=0.02
        The SVMs' cost of errors. Large values converge less readily.
    compression : float, default=0.85
        From 0 to 1. In the features, each scale's energies are divided by their length to this
        power. 0 gives the paper's plain energies, in which a scale's overall strength, repeated
        for every class and component, drowns what the signatures found.
    {on_error}
    {input_parameters}

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels.
    signatures_ : array of shape (n_classes, n_scales, order + 1)
        Each class's weights, of unit length: the iterate with the least residual.
    scale_weights_ : array of shape (n_classes, n_scales)
        Each scale's share of a signature's absolute weights.
    converged_ : bool array of shape (n_classes,)
        Whether a class's residual is below `tol`.
    residuals_ : array of shape (n_classes,)
        How far a further round would move each signature.
    n_iter_ : int
        The rounds that the slowest class took.
    signature_history_ : array of shape (n_classes, n_rounds, n_scales, order + 1)
        Every iterate. A class that has converged repeats its last.
    residual_history_ : array of shape (n_classes, n_rounds)
        The residual of every iterate.
    {fitted_attributes}

    Examples
    --------
    >>> from skriesz.datasets import make_textures
    >>> images, labels = make_textures(n_classes=3, n_per_class=8, random_state=0)
    >>> learner = SteeredSignatureLearner(order=4, n_scales=2).fit(images, labels)
    >>> learner.signatures_.shape, learner.transform(images).shape
    ((3, 2, 5), (24, 30))
    """

    _setting_groups = Sampling, SparseSampling, Contrast, Steering, Compression
    _view_settings = VIEW_SAMPLING
    _needs_room = False

    def __init__(
        self,
        order: int = 8,
        n_scales: Scales = 4,
        max_iter: int = 30,
        tol: float = 0.02,
        *,
        C: float = 0.02,
        compression: float = 0.85,
        on_error: OnError = "raise",
        color: Color = "luminance",
        channel_axis: int | None = None,
        keep_contrast: bool = False,
        use_surroundings: bool = False,
        spatial_dims: SpatialDims = 2,
        spacing: Spacing | None = None,
        resolution: float | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            color=color,
            channel_axis=channel_axis,
            keep_contrast=keep_contrast,
            use_surroundings=use_surroundings,
            spatial_dims=spatial_dims,
            spacing=spacing,
            resolution=resolution,
            image_shape=image_shape,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.on_error = on_error
        self.order = order
        self.n_scales = n_scales
        self.max_iter = max_iter
        self.tol = tol
        self.C = C
        self.compression = compression

    @property
    def scale_weights_(self) -> np.ndarray:
        weights = np.abs(self.signatures_).sum(axis=2)
        return weights / weights.sum(axis=1, keepdims=True)

    def signature_images(self, size: int = 64, *, per_scale: bool = False) -> np.ndarray:
        """Draw each signature as the pattern to which it responds most.

        Parameters
        ----------
        size : int, default=64
            The images' height and width, in pixels of the resolution.
        per_scale : bool, default=False
            Whether to keep the scales apart, rather than sum them.

        Returns
        -------
        array of shape (n_classes, size, size) or (n_classes, n_scales, size, size)
        """
        self._check_fitted()
        check_integer("size", size, 1, 2048)
        images = impulse_responses(self.signatures_, size)
        return images if per_scale else images.sum(axis=1)

    def response_maps(self, image: ImageLike) -> tuple[np.ndarray, np.ndarray]:
        """Steer each signature over one image.

        Parameters
        ----------
        image : array, masked array, PIL image, path or Scan
            One image. Colour becomes luminance.

        Returns
        -------
        responses : array of shape (n_classes, height, width)
            The steered signature's response, summed over scales.
        angles : array of shape (n_classes, height, width)
            Its angle in radians, as from `dominant_angle`.
        """
        self._check_fitted()
        batch = self._preparation().whole_image(image)
        return steered_maps(self.signatures_, batch, self.settings_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_order(self.order, lowest=1)
        check_integer("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0)
        check_positive("C", self.C)
        check_number("compression", self.compression, 0, 1)

    def _feature_names(self) -> list[str]:
        return [
            f"{label}_scale{scale + 1}_{component}"
            for label in self.classes_
            for scale in range(self.n_scales_)
            for component in component_names(self.order, 2)
        ]

    def _feature_wavelengths(self) -> np.ndarray:
        return self._wavelengths(len(self.classes_))

    def _wavelengths(self, n_signatures: int) -> np.ndarray:
        return np.tile(octave_wavelengths(self.n_scales_).repeat(self.order + 1), n_signatures)

    def _features(self, batch: Batch) -> np.ndarray:
        energies = _energies(
            self.order, self.n_scales_, self.settings_, self.signatures_[:, 0], batch
        )
        lengths = np.linalg.norm(energies, axis=-1, keepdims=True)
        floor = self.settings_["length_floor"] * lengths.max(axis=-2, keepdims=True) + 1e-30
        return energies / (lengths + floor) ** self.compression

    def _fit(self, entries: Entries, y: ArrayLike | None) -> None:
        self.classes_, codes = encode_labels(self, y, len(entries))
        n_classes = len(self.classes_)
        table, labels, usable = self._training_table(entries, codes, None)
        sides = [labels == code for code in range(n_classes)]
        learn = partial(svm_weights, table[:, 0], C=self.C)
        searches = [SignatureSearch(w, w[0]) for w, _ in run_tasks(learn, sides, self.n_jobs)]
        # Half of the budget is left for the workers' coefficients and the SVMs' copies.
        group_size = max(1, int(get_config()["working_memory"] * 2**19 // table.nbytes))
        sketch = None
        if self.max_iter > 1:
            filtering = self._preparation(), self.order, self.settings_
            sketch = draw_sketch(entries, usable, codes[usable], *filtering, self.n_jobs)

        progress = Progress(type(self).__name__ if self.verbose else None, self.max_iter)
        unsettled = list(range(n_classes))
        for n_rounds in range(1, self.max_iter + 1):
            advance = partial(
                _round, self.C, self.tol, sketch if n_rounds < self.max_iter else None
            )
            for group in gen_batches(len(unsettled), group_size):
                members = unsettled[group]
                directions = np.array([searches[code].weights for code in members])
                table = self._training_table(entries, codes, directions)[0]
                tasks = [(searches[c], table[:, i], sides[c]) for i, c in enumerate(members)]
                for code, search in zip(
                    members, run_tasks(advance, tasks, self.n_jobs), strict=True
                ):
                    searches[code] = search
                del table, tasks  # Before the next group's table is made.
            unsettled = [code for code in unsettled if searches[code].residuals[-1] >= self.tol]
            note = f"{n_classes - len(unsettled)} of {n_classes} classes converged"
            progress.show(n_rounds if unsettled else self.max_iter, note)
            if not unsettled:
                break
        self.n_iter_ = n_rounds
        self._keep_best(searches)

    def _training_table(
        self, entries: Entries, codes: np.ndarray, directions: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Energies of shape (n_rows, n_directions, n_scales, order + 1), and each row's class.

        Entries with no energies are left out; the positions of the others are also returned.
        """
        energies: Rows = partial(_energies, self.order, self.n_scales_, self.settings_, directions)
        if directions is None:  # Only these are the same in every fold.
            owner = "unsteered", self.order, self.settings_
            energies = through_cache(energies, owner, self.n_scales_, first_scales)
        shape = (1 if directions is None else len(directions), self.n_scales_, self.order + 1)
        table = self._map(energies, partial(self._wavelengths, shape[0]), entries, quiet=True)
        usable = np.flatnonzero(~np.isnan(table[:, 0]))
        if len(lost := np.setdiff1d(codes, codes[usable])):
            raise ValueError(
                f"No sample of the classes {self.classes_[lost].tolist()} can be described: each "
                "is faulty, or too small for the finest scale. Add larger ones, or leave them out."
            )
        # Channels that are kept apart are further samples of their image's class.
        table = table.reshape(-1, *shape)
        if np.isnan(table.sum()):
            table = filled(table[~np.isnan(table[:, 0, 0, 0])], known_means(table))
        return table, codes[usable].repeat(len(table) // len(usable)), usable

    def _keep_best(self, searches: list[SignatureSearch]) -> None:
        def padded(history: tuple[Any, ...]) -> tuple[Any, ...]:
            return history + history[-1:] * (self.n_iter_ - len(history))

        self.signature_history_ = np.array([padded(search.signatures) for search in searches])
        self.residual_history_ = np.array([padded(search.residuals) for search in searches])
        best = np.arange(len(searches)), self.residual_history_.argmin(axis=1)
        self.signatures_ = self.signature_history_[best]
        self.residuals_ = self.residual_history_[best]
        self.converged_ = self.residuals_ < self.tol
        if self.max_iter > 1 and not self.converged_.all():  # One round seeks no fixed point.
            warn(
                f"The signatures of classes {self.classes_[~self.converged_].tolist()} did not "
                f"converge within max_iter={self.max_iter}, and keep their best iterates (largest "
                f"residual {self.residuals_.max():.3f}, tol={self.tol}). They can be used as they "
                f"are. {self._advice()}",
                ConvergenceWarning,
            )

    def _advice(self) -> str:
        defaults = SteeredSignatureLearner()
        if self.tol < defaults.tol and self.residuals_.max() < defaults.tol:
            return f"All are within the default tol={defaults.tol}; raise tol to accept them."
        if self.max_iter < defaults.max_iter:
            return f"To let them converge, raise max_iter to {defaults.max_iter}."
        if self.C > defaults.C:
            return f"To let them converge, lower C towards {defaults.C}."
        return "At this order they may have no fixed point; another order is likely to."


def _energies(
    order: int, n_scales: int, settings: Settings, directions: np.ndarray | None, batch: Batch
) -> np.ndarray:
    arguments = batch, order, batch.held(n_scales), settings
    if directions is None:
        return batch.by_channel(plain_energies(*arguments))
    return batch.by_channel(signature_energies(*arguments, directions))


def _round(
    C: float,
    tol: float,
    sketch: Sketch | None,
    task: tuple[SignatureSearch, np.ndarray, np.ndarray],
) -> SignatureSearch:
    """Learn from one class's steered energies and, with a `sketch`, choose how to steer next."""
    search, energies, is_member = task
    learned, duals = svm_weights(energies, is_member, C)
    search = search.recorded(learned)
    if sketch is None or search.residuals[-1] < tol:
        return search
    return search.advanced(sketch.forecast(search.weights, energies[:, 0], duals, is_member), tol)
