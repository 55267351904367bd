"""The direction of fibres, and a coherence that tells aligned ones from a tangle."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

from skriesz import local_orientation
from skriesz.plotting import plot_orientation_histogram, plot_orientation_map

# Wavy fibres that rise to the right, around a disc of texture that has no direction.
random = np.random.default_rng(0)
rows, columns = np.indices((400, 480))
across = rows + 0.6 * columns + 25 * np.sin(columns / 35)
streaks = ndimage.gaussian_filter(random.normal(size=(800, 480)), (1.5, 25))
fibres = ndimage.map_coordinates(streaks, [across + 30, columns])
tangle = ndimage.gaussian_filter(random.normal(size=rows.shape), 1.3)
is_tangled = np.hypot(rows - 220, columns - 310) < 100
image = np.where(is_tangled, tangle / tangle.std(), fibres / fibres.std())

orientation = local_orientation(image)
print(f"Coherence of the fibres: {np.median(orientation.coherence[~is_tangled]):.2f}")
print(f"Coherence of the tangle: {np.median(orientation.coherence[is_tangled]):.2f}")

figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
axes[0].imshow(image, cmap="gray")
some = np.s_[12::25, 12::25]
down, right = np.moveaxis(orientation.direction[some], -1, 0) * orientation.coherence[some]
axes[0].quiver(
    columns[some], rows[some], right, down, color="yellow", angles="xy", pivot="middle",
    scale=24, width=0.006, headwidth=1, headlength=0, headaxislength=0,
)  # fmt: skip
axes[0].set(title="Directions, as long as their coherence", xticks=[], yticks=[])
plot_orientation_map(orientation, image, ax=axes[1]).set_title("Angle as hue")
plot_orientation_histogram(orientation, ax=axes[2]).set_title("Angles, weighted by coherence")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/fibres.png", dpi=90)
