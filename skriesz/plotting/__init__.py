"""Matplotlib displays. Each takes `ax=` and returns what it drew on."""

from skriesz.plotting._anomaly_map import plot_anomaly_map
from skriesz.plotting._curvelet import plot_band_density, plot_wedge_energies
from skriesz.plotting._orientation import plot_orientation_histogram, plot_orientation_map
from skriesz.plotting._retrieval import plot_matches, plot_precision_recall
from skriesz.plotting._riesz import (
    plot_convergence,
    plot_response_map,
    plot_signature_evolution,
    plot_signatures,
    plot_templates,
)
from skriesz.plotting._texture_map import plot_texture_map

__all__ = [
    "plot_anomaly_map",
    "plot_band_density",
    "plot_convergence",
    "plot_matches",
    "plot_orientation_histogram",
    "plot_orientation_map",
    "plot_precision_recall",
    "plot_response_map",
    "plot_signature_evolution",
    "plot_signatures",
    "plot_templates",
    "plot_texture_map",
    "plot_wedge_energies",
]
