"""How many classes `SteeredSignatureLearner` brings to convergence with its defaults, and how fast.

python benchmarks/convergence.py [generated] [public]
"""

import sys
import time
import warnings

from _timing import best_time

# isort: split
import numpy as np
from _data import colour_tiles, kth_tips, outex

from skriesz import SteeredSignatureLearner
from skriesz.datasets import make_textures


def report(name, sets, **parameters):
    start = time.perf_counter()
    learners = [SteeredSignatureLearner(**parameters).fit(*data) for data in sets]
    converged = np.concatenate([learner.converged_ for learner in learners])
    print(
        f"{name:<52}{converged.sum():3} of {len(converged):3} classes, in at most "
        f"{max(learner.n_iter_ for learner in learners):2} rounds and "
        f"{(time.perf_counter() - start) / len(sets):5.2f} s a fit",
        flush=True,
    )


def generated():
    for arguments in {}, {"rotate": True}, {"n_classes": 8, "noise": 0.5}:
        sets = [make_textures(**arguments, random_state=seed) for seed in range(10)]
        report(f"Ten draws, {arguments}", sets)


def public():
    suite, kth = outex(), kth_tips()
    train = suite.images[suite.train], suite.target[suite.train]
    report("Outex", [train])
    report("Outex, 6 scales", [train], n_scales=6)
    report("KTH-TIPS", [(kth.images, kth.target)])
    for name in "Kather", "EuroSAT":
        tiles = colour_tiles(name)
        report(name, [(tiles.images, tiles.target)])
        report(f"{name}, each half", [(tiles.images[k::2], tiles.target[k::2]) for k in (0, 1)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    best_time(lambda: SteeredSignatureLearner().fit(*make_textures(2, 2)), 0)  # Compiles.
    parts = {part.__name__: part for part in (generated, public)}
    for name in sys.argv[1:] or parts:
        parts[name]()
