"""Matplotlib displays. Each takes `ax=` and returns what it drew on."""

from skriesz.plotting._riesz import (
    plot_convergence,
    plot_response_map,
    plot_signature_evolution,
    plot_signatures,
    plot_templates,
)
from skriesz.plotting._texture_map import plot_texture_map

__all__ = [
    "plot_convergence",
    "plot_response_map",
    "plot_signature_evolution",
    "plot_signatures",
    "plot_templates",
    "plot_texture_map",
]
