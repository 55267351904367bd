"""Search a folder of images for the textures most like a query, at any rotation.

    python examples/search_folder.py [FOLDER QUERY [QUERY ...]]

With no arguments it searches patches of scikit-image's CC0 brick, grass and gravel.
"""

import argparse
import tempfile
from pathlib import Path

from PIL import Image

from skriesz import TextureRetriever
from skriesz.datasets import load_image_folder
from skriesz.plotting import plot_matches


def write_samples(folder):
    """Fill the folder from each photograph's top half; return turned queries from the bottom."""
    from skimage import data

    queries = []
    for name, angle in ("brick", 35), ("grass", 70), ("gravel", 120):
        photograph = Image.fromarray(getattr(data, name)())
        for k in range(8):
            left, top = 128 * (k % 4), 128 * (k // 4)
            photograph.crop((left, top, left + 128, top + 128)).save(f"{folder}/{name}_{k}.png")
        turned = photograph.rotate(angle, Image.Resampling.BICUBIC, center=(256, 384))
        queries.append(turned.crop((192, 320, 320, 448)))
    return queries


def search(folder, queries):
    paths = load_image_folder(folder, labelled=False).images
    retriever = TextureRetriever(n_jobs=-1, verbose=1).fit(paths)
    distances, neighbors = retriever.kneighbors(queries, min(5, len(paths)))
    for number, (row, found) in enumerate(zip(distances, neighbors, strict=True)):
        print(f"Query {number}")
        for distance, index in zip(row, found, strict=True):
            print(f"  {distance:8.3f}  {paths[index]}")

    names = [Path(path).name for path in paths]
    axes = plot_matches(queries, paths, distances, neighbors, names=names)
    Path("output").mkdir(exist_ok=True)
    axes[0, 0].figure.savefig("output/search_folder.png", dpi=90)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", nargs="?")
parser.add_argument("queries", nargs="*")
options = parser.parse_args()
if options.folder is None:
    with tempfile.TemporaryDirectory() as samples:
        search(samples, write_samples(samples))
elif options.queries:
    search(options.folder, options.queries)
else:
    parser.error("give at least one query image after the folder")
