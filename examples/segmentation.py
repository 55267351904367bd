"""Segment a mosaic of rotated photographs, after training on upright patches of them."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage import data, util

from skriesz import TextureClassifier
from skriesz.plotting import plot_texture_map

# The top of each photograph is for training, and the rest for the mosaic.
photos = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
patches = [
    util.view_as_blocks(photo[:128], (64, 64)).reshape(-1, 64, 64) for photo in photos.values()
]
labels = np.repeat(list(photos), len(patches[0]))
classifier = TextureClassifier().fit(np.concatenate(patches), labels)

# Each piece of the mosaic is the part nearest to a centre, with its own texture and angle.
pieces = [
    ((110, 130), "brick", 30),
    ((100, 420), "gravel", 75),
    ((130, 680), "grass", 10),
    ((370, 100), "grass", 130),
    ((330, 400), "brick", 110),
    ((390, 670), "gravel", 200),
]
pixels = np.indices((480, 800))
offsets = [pixels - np.reshape(centre, (2, 1, 1)) for centre, _, _ in pieces]
nearest = np.argmin([np.hypot(*offset) for offset in offsets], axis=0)
mosaic = np.zeros(nearest.shape)
for index, (_, name, degrees) in enumerate(pieces):
    cos, sin = np.cos(np.deg2rad(degrees)), np.sin(np.deg2rad(degrees))
    source = np.array([[cos, sin], [-sin, cos]]) @ offsets[index][:, nearest == index] + [
        [192],
        [256],
    ]
    texture = ndimage.map_coordinates(photos[name][128:], source, float, mode="reflect")
    mosaic[nearest == index] = (texture - texture.mean()) / texture.std()

texture_map = classifier.predict_map(mosaic, window=64, stride=8)
truth = np.array([name for _, name, _ in pieces])[nearest]
print(f"{np.mean(texture_map.to_pixels() == truth):.1%} of the pixels are right")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.3), layout="constrained")
left.imshow(mosaic, cmap="gray", vmin=-3, vmax=3)
left.set(title="Rotated textures", xticks=[], yticks=[])
plot_texture_map(texture_map, mosaic, ax=right).set_title("TextureClassifier.predict_map")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/segmentation.png", dpi=90)
