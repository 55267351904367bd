"""Defects in a generated cloth, found by a detector that has seen only good pieces."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

from skriesz import TextureAnomalyDetector
from skriesz.plotting import plot_anomaly_map

random = np.random.default_rng(0)
rows, columns = np.indices((192, 192)) - 96


def cloth(degrees):
    """A twill whose threads waver a little."""
    angle = np.radians(degrees)
    waver = 8 * ndimage.gaussian_filter(random.normal(size=(2, 192, 192)), (0, 6, 6))
    weft = rows * np.cos(angle) + columns * np.sin(angle) + waver[0]
    warp = columns * np.cos(angle) - rows * np.sin(angle) + waver[1]
    weave = 18 * np.sin(weft + 0.4 * warp) + 9 * np.sin(1.2 * warp)
    return 120 + weave + random.normal(0, 6, rows.shape)


def spot(row, column, radius):
    return np.exp(-0.5 * (np.hypot(rows - row, columns - column) / radius) ** 2)


detector = TextureAnomalyDetector().fit([cloth(0) for _ in range(20)])

crack = np.exp(-((rows - 0.5 * columns - 3 * np.sin(columns / 9)) ** 2)) * (abs(columns) < 45)
pieces = {
    "Turned, unevenly lit": cloth(35) * (1 + columns / 480),
    "A knot": cloth(10) - 70 * spot(-30, 40, 2.5),
    "A crack": cloth(70) - 45 * crack,
    "A worn patch": 120 + (cloth(0) - 120) * (1 - 0.4 * spot(20, -20, 20)),
    "A turned patch": np.where(spot(10, 10, 22) > 0.6, cloth(60), cloth(20)),
}
verdicts = detector.predict(list(pieces.values()))

figure, axes = plt.subplots(2, 5, figsize=(12, 5.2), layout="constrained")
for (title, piece), verdict, (top, bottom) in zip(pieces.items(), verdicts, axes.T, strict=True):
    top.imshow(piece, cmap="gray")
    top.set(title=title, xticks=[], yticks=[])
    plot_anomaly_map(detector.anomaly_map(piece), piece, ax=bottom)
    bottom.set_xlabel("good" if verdict == 1 else "defective")
    print(f"{title}: {verdict:+d}")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/defects.png", dpi=90)
