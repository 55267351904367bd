"""Search over order and scales, computing each image's features once for each order."""

import time
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skriesz import RieszFilterbank, feature_cache
from skriesz.datasets import make_textures

images, labels = make_textures(n_classes=12, n_per_class=10, size=128, rotate=True, noise=0.5)
model = Pipeline(
    [
        ("riesz", RieszFilterbank(align="first")),
        ("scale", StandardScaler()),
        ("neighbors", KNeighborsClassifier(1)),
    ]
)
# The most scales come first, so that the cache can serve the others from them.
orders, scales = [1, 2, 4, 6, 8], [4, 3, 2, 1]
search = GridSearchCV(model, {"riesz__order": orders, "riesz__n_scales": scales})
model.fit(images, labels)  # Loads the compiled code, so that the timings compare.

start = time.perf_counter()
search.fit(images, labels)
plain = time.perf_counter() - start

start = time.perf_counter()
with feature_cache():
    search.fit(images, labels)
cached = time.perf_counter() - start
print(f"Best: {search.best_params_}, {search.best_score_:.1%}")
print(f"{plain:.1f} s without the cache, {cached:.1f} s with it: {plain / cached:.1f}x")

# Candidates come in the order of their sorted parameter names.
scores = search.cv_results_["mean_test_score"].reshape(len(scales), len(orders))
figure, ax = plt.subplots(figsize=(5.5, 4), layout="constrained")
ax.imshow(scores, cmap="Greens", vmin=scores.min(), vmax=1.25)
for row in range(len(scales)):
    for column in range(len(orders)):
        ax.text(column, row, f"{scores[row, column]:.0%}", ha="center", va="center")
ax.set(xlabel="order", ylabel="n_scales", title="Cross-validated accuracy")
ax.set_xticks(range(len(orders)), orders)
ax.set_yticks(range(len(scales)), scales)

Path("output").mkdir(exist_ok=True)
figure.savefig("output/grid_search.png", dpi=90)
