"""One row of features for each cell of a label image."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial import KDTree
from skimage.segmentation import find_boundaries
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from skriesz import RieszFilterbank, with_objects
from skriesz.datasets import make_textures

# A stand-in for your micrograph and its segmentation: 64 cells, each of one of two textures.
random = np.random.default_rng(0)
centres = 48 * np.indices((8, 8)).reshape(2, -1).T + random.uniform(10, 38, (64, 2))
labels = 1 + KDTree(centres).query(np.moveaxis(np.indices((384, 384)), 0, -1))[1]
textures = make_textures(2, 4, 384, rotate=True, noise=0.3)[0]
image = np.choose(random.integers(0, 8, 65)[labels], textures)
labels[find_boundaries(labels)] = 0

# With files, pass their paths: with_objects("cells.tif", "labels.tif").
cells = with_objects(image, labels)
features = RieszFilterbank(n_scales="auto", align="first").set_output(transform="pandas")
table = features.fit_transform(cells)
print(table.round(2).iloc[:5, :4])  # The index holds the cells' labels.

groups = np.full(labels.max() + 1, np.nan)
groups[table.index] = make_pipeline(SimpleImputer(), KMeans(2, random_state=0)).fit_predict(table)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 4.2), layout="constrained")
left.imshow(np.ma.masked_where(labels == 0, image), cmap="gray")
left.set(title="The cells", xticks=[], yticks=[])
right.imshow(groups[labels], cmap="Paired", interpolation="nearest")
right.set(title="Two clusters of their rows", xticks=[], yticks=[])

Path("output").mkdir(exist_ok=True)
figure.savefig("output/cell_table.png", dpi=90)
