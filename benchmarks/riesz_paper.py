"""Fig. 7 and Table I of the Riesz paper: orders 1 to 10, unsteered, aligned and learned.

python benchmarks/riesz_paper.py FOLDER    an Outex suite, each of its problems
python benchmarks/riesz_paper.py contrib   an approximation of Contrib_TC_00000, from Brodatz

The figure goes to output/riesz_paper_<name>.png.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from _data import contrib_approximation
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skriesz import RieszFilterbank, SteeredSignatureLearner
from skriesz.datasets import load_outex


class PolarityBlind(SteeredSignatureLearner):
    """Averaged with the negative image's features, which an odd order cannot tell apart."""

    def _features(self, batch):
        negative = replace(batch, pixels=-batch.pixels)
        return (super()._features(batch) + super()._features(negative)) / 2


ORDERS = np.arange(1, 11)
METHODS = {
    "unsteered": lambda n, j: RieszFilterbank(n, j),
    "first template": lambda n, j: RieszFilterbank(n, j, "first"),
    "signatures, as in the paper": lambda n, j: SteeredSignatureLearner(n, j, 1, compression=0),
    "signatures, one round": lambda n, j: SteeredSignatureLearner(n, j, 1),
    "signatures, defaults": lambda n, j: SteeredSignatureLearner(n, j),
    "one round, blind to polarity": lambda n, j: PolarityBlind(n, j, 1),
}


def accuracy(features, data):
    svms = OneVsRestClassifier(SVC(C=100), n_jobs=-1)
    model = make_pipeline(features.set_params(n_jobs=-1), StandardScaler(), svms)
    model.fit(data.images[data.train], data.target[data.train])
    return 100 * model.score(data.images[data.test], data.target[data.test])


def reproduce(name, data, n_scales, methods):
    print(f"\n{name}, {n_scales} scales, % right\n")
    print("| Method |", " | ".join(map(str, ORDERS)), "| even | odd | all |")
    print("| --- " * 14 + "|")
    figure, ax = plt.subplots(layout="constrained")
    for method in methods:
        row = np.array([accuracy(METHODS[method](int(order), n_scales), data) for order in ORDERS])
        means = [f"{part.mean():.1f} ± {part.std():.1f}" for part in (row[1::2], row[::2], row)]
        print(
            f"| {method} |",
            " | ".join([*(f"{value:.1f}" for value in row), *means]),
            "|",
            flush=True,
        )
        ax.plot(ORDERS, row, "o-", label=method)
    ax.set(title=name, xlabel="order N", ylabel="accuracy (%)", xticks=ORDERS)
    ax.legend()
    Path("output").mkdir(exist_ok=True)
    figure.savefig(f"output/riesz_paper_{name.replace(' ', '_')}.png")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", ConvergenceWarning)
    if sys.argv[1] == "contrib":
        # The paper's own methods only: there are 7,744 training patches.
        reproduce("Contrib_TC_00000 approximation", contrib_approximation(), 3, list(METHODS)[:3])
    else:
        folder = Path(sys.argv[1])
        for problem in sorted(path.name for path in folder.glob("[0-9][0-9][0-9]")) or ["000"]:
            reproduce(f"{folder.name} {problem}", load_outex(folder, problem), 6, METHODS)
