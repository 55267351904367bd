"""The peak memory of a whole process that fits a `TextureClassifier`, and the saved model's size.

python benchmarks/fit_memory.py

It loads no peer. scikit-learn loads pandas wherever that is installed, which adds about 35 MiB.
"""

import io
import resource

import _timing  # noqa: F401

# isort: split
import joblib
from _data import colour_tiles

from skriesz import TextureClassifier


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


data, saved = colour_tiles("EuroSAT", step=4), io.BytesIO()
before = peak()
joblib.dump(TextureClassifier().fit(data.images, data.target), saved)
print(
    f"500 colour tiles of 64²: {peak():.0f} MiB at most (target 400), {before:.0f} of them before "
    f"the fit; a model of {saved.tell() / 1e6:.1f} MB (target 5)"
)
