"""Learn a signature for each of three photographs, and see how it settles and where it fires."""

from pathlib import Path

import matplotlib.pyplot as plt
from skimage import data, util

from skriesz import SteeredSignatureLearner
from skriesz.plotting import plot_convergence, plot_response_map, plot_signature_evolution

photos = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
images, labels = [], []
for name, photo in photos.items():
    patches = util.view_as_blocks(photo, (64, 64)).reshape(-1, 64, 64)
    images += list(patches)
    labels += [name] * len(patches)

learner = SteeredSignatureLearner(order=4, n_scales=3).fit(images, labels)
print(f"Converged: {learner.converged_} after {learner.n_iter_} rounds")

figure, axes = plt.subplot_mosaic("AA;BC", figsize=(8, 8), layout="constrained")
plot_signature_evolution(learner, "brick", ax=axes["A"])
plot_convergence(learner, ax=axes["B"])
plot_response_map(learner, photos["brick"][:160, :160], "brick", ax=axes["C"])

Path("output").mkdir(exist_ok=True)
figure.savefig("output/learned_signatures.png", dpi=90)
