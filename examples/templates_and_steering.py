"""Riesz templates, and how weighted sums of them turn by any angle."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from skriesz.plotting import plot_templates

ORDER = 3

figure, axes = plt.subplots(3, ORDER + 1, figsize=(7, 5.6), layout="constrained")
for row, degrees in zip(axes, (0, 30, 75), strict=True):
    # No new filter is needed: each row is steering_matrix(ORDER, theta) times the first.
    plot_templates(ORDER, np.deg2rad(degrees), ax=row)
    row[0].set_ylabel(f"steered by {degrees}°")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/templates_and_steering.png", dpi=90)
