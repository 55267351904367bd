"""Classify rotated textures by their curvelet densities and the symmetric KL divergence."""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skriesz import KDEFeatures, retrieval_precision_recall, symmetric_kl
from skriesz.datasets import make_textures
from skriesz.plotting import plot_band_density, plot_precision_recall, plot_wedge_energies

train, train_labels = make_textures(5, 10, size=128, noise=1, random_state=0)
test, test_labels = make_textures(5, 20, size=128, rotate=True, noise=1, random_state=1)

figure, axes = plt.subplots(2, 2, figsize=(8.5, 7), layout="constrained")
for align in (None, "per_scale", "global"):
    features, classifier = KDEFeatures(align=align), KNeighborsClassifier(1, metric=symmetric_kl)
    model = make_pipeline(features, classifier).fit(train, train_labels)
    label = f"align={align!r}: {model.score(test, test_labels):.0%} right"
    print(label)
    ranking = classifier.kneighbors(features.transform(test), len(train), return_distance=False)
    curve = retrieval_precision_recall(ranking, test_labels, train_labels)
    plot_precision_recall(*curve, label=label, ax=axes[1, 1])

axes[0, 0].imshow(test[0], cmap="gray")
axes[0, 0].set(title="A test image", xticks=[], yticks=[])
plot_wedge_energies(test[0], features, ax=axes[0, 1])
plot_band_density(test[0], features, ax=axes[1, 0])

Path("output").mkdir(exist_ok=True)
figure.savefig("output/curvelet_neighbors.png", dpi=90)
