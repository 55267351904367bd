"""From a cohort of volumes with drawn regions and different spacings to a table and a score."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skriesz import RieszFilterbank, Scan, with_regions
from skriesz.datasets import make_textures

random = np.random.default_rng(0)
scans, regions, labels = [], [], []
for site, spacing in enumerate([(0.7, 0.7, 1.5), (1.0, 1.0, 1.0)]):  # Two scanners, in mm.
    shape = [round(48 / size) for size in spacing]
    volumes, classes = make_textures(
        3, 8, shape, rotate=True, spatial_dims=3, spacing=spacing, noise=0.3, random_state=site
    )
    axes = np.ix_(*[np.linspace(-24, 24, n) for n in shape])
    for volume in volumes:
        radii = random.uniform(16, 23, 3)
        regions.append(
            sum((axis / radius) ** 2 for axis, radius in zip(axes, radii, strict=True)) < 1
        )
        scans.append(Scan(volume, spacing=spacing))
    labels += [f"tissue {code}" for code in classes]

# With NIfTI files, pass their paths: with_regions(scan_paths, mask_paths, label=1).
X = with_regions(scans, regions)
features = RieszFilterbank(order=2, n_scales=2, align="first", spatial_dims=3)
table = features.set_output(transform="pandas").fit_transform(X)
print(table.groupby(labels).mean().round(3).T)

model = make_pipeline(features, StandardScaler(), LinearDiscriminantAnalysis())
print(f"Cross-validated accuracy: {cross_val_score(model, X, labels).mean():.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.8), layout="constrained")
left.imshow(scans[-1].image[:, :, 24], cmap="gray")
left.contour(regions[-1][:, :, 24], [0.5], colors="yellow")
left.set(title="A slice and its region", xticks=[], yticks=[])
x, y = "scale1_riesz_0_2_0", "scale1_riesz_2_0_0"
for label, rows in table.groupby(labels):
    right.scatter(rows[x], rows[y], label=label)
right.set(title="Both scanners, all orientations", xlabel=x, ylabel=y)
right.legend()

Path("output").mkdir(exist_ok=True)
figure.savefig("output/masked_volumes.png", dpi=90)
