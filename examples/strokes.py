"""Label every pixel from one stroke a texture, and then a new image with no strokes at all."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from skriesz import TextureSegmenter
from skriesz.datasets import make_textures
from skriesz.plotting import plot_texture_map


def mosaic(truth, seed):
    """Each class is a texture at a random angle."""
    textures, _ = make_textures(4, 1, truth.shape, rotate=True, random_state=seed)
    return np.choose(truth - 1, textures)


rows, columns = np.indices((320, 320)) - 160
radius, angle = np.hypot(rows, columns), np.arctan2(rows, columns)
truth = np.where(radius < 75 + 10 * np.sin(5 * angle), 4, 1 + np.digitize(angle, [-1, 1]))
image = mosaic(truth, seed=0)

# As in napari, 0 is where nothing was drawn.
strokes = np.zeros_like(truth)
for row, column in (45, 70), (160, 250), (275, 70), (160, 135):
    strokes[row : row + 5, column : column + 50] = truth[row, column]
segmenter = TextureSegmenter(unlabeled=0).fit([image], [strokes])

new_truth = 1 + (rows + 25 * np.sin(columns / 30) + 160).clip(0, 319).astype(int) // 80
new_image = mosaic(new_truth, seed=1)
print(f"Mean IoU on the image with the strokes: {segmenter.score([image], [truth]):.3f}")
print(f"Mean IoU on the new image: {segmenter.score([new_image], [new_truth]):.3f}")

figure, axes = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
axes[0].imshow(image, cmap="gray")
axes[0].imshow(
    np.ma.masked_equal(strokes, 0), cmap="tab10", vmin=0.5, vmax=10.5, interpolation="none"
)
axes[0].set(title="Four strokes", xticks=[], yticks=[])
plot_texture_map(segmenter.predict_map(image), image, ax=axes[1]).set_title("Every pixel")
plot_texture_map(segmenter.predict_map(new_image), new_image, ax=axes[2])
axes[2].set_title("A new image, at other angles")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/strokes.png", dpi=90)
