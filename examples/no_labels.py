"""Find the textures in an image, given only how many there are."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from skriesz import TextureSegmenter
from skriesz.datasets import make_textures
from skriesz.plotting import plot_texture_map

# Six grains of three textures. Each grain lies at its own angle.
centres = [(80, 70), (70, 250), (90, 420), (250, 90), (230, 260), (260, 410)]
kinds = np.array([0, 1, 2, 2, 0, 1])
rows, columns = np.indices((320, 480))
grains = np.argmin([np.hypot(rows - row, columns - column) for row, column in centres], axis=0)
textures, _ = make_textures(3, 2, grains.shape, rotate=True, random_state=0)
image = np.choose(grains, textures[2 * kinds + np.arange(6) // 3])

segmenter = TextureSegmenter(n_classes=3).fit([image])
print(f"Mean IoU: {segmenter.score([image], [kinds[grains]]):.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.6), layout="constrained")
left.imshow(image, cmap="gray")
left.set(title="Six grains of three textures", xticks=[], yticks=[])
plot_texture_map(segmenter.predict_map(image), image, ax=right)
right.set_title("TextureSegmenter(n_classes=3)")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/no_labels.png", dpi=90)
