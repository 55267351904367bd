"""`TextureClassifier.fit` beside LBP at three radii with an SVM, on one thread.

python benchmarks/fit_speed.py [outex] [kather] [photographs]
"""

import sys
import time

from _timing import best_time, report_ratio

# isort: split
import numpy as np
from _data import brodatz_page, colour_tiles
from _data import outex as load_outex
from _peers import lbp_classifier

from skriesz import TextureClassifier


def compare(job, images, labels):
    ours = best_time(lambda: TextureClassifier().fit(images, labels), 3)
    start = time.perf_counter()
    lbp_classifier(images, labels)
    report_ratio(job, ours, time.perf_counter() - start, 2)


def outex():
    data = load_outex()
    compare("Outex, 480 images of 128²", data.images[data.train], data.target[data.train])


def kather():
    data = colour_tiles("Kather")
    compare("Kather, 1,000 colour tiles of 150²", data.images[::2], data.target[::2])


def photographs():
    """Four parts of each of 25 Brodatz pages. Classes so small get every view."""
    pages = [np.asarray(brodatz_page(None, number))[:640, :640] for number in range(1, 26)]
    images = [np.rot90(page, turns)[:480].copy() for page in pages for turns in range(4)]
    compare("100 photographs of 640×480", images, np.arange(100) // 4)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (outex, kather, photographs)}
    for name in sys.argv[1:] or parts:
        parts[name]()
