"""Join Riesz and curvelet features in a FeatureUnion, and compare it with its parts."""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from skriesz import CurveletPOFeatures, RieszFilterbank
from skriesz.datasets import make_textures

train = make_textures(n_classes=20, n_per_class=15, size=48, rotate=True, noise=0.5, random_state=0)
test = make_textures(n_classes=20, n_per_class=15, size=48, rotate=True, noise=0.5, random_state=1)

riesz, curvelets = RieszFilterbank(order=6, align="first"), CurveletPOFeatures()
candidates = {"Riesz": riesz, "curvelets": curvelets, "both": make_union(riesz, curvelets)}
scores = {}
for name, features in candidates.items():
    classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    scores[name] = make_pipeline(features, StandardScaler(), classifier).fit(*train).score(*test)
    print(f"{name:<10}{len(features.get_feature_names_out()):4} features  {scores[name]:.1%}")

figure, ax = plt.subplots(figsize=(5.5, 2.2), layout="constrained")
ax.bar_label(ax.barh(list(scores), list(scores.values())), fmt="{:.1%}", padding=3)
ax.set(xlim=(0, 1.15), xlabel="accuracy on small, rotated textures")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/feature_union.png", dpi=90)
