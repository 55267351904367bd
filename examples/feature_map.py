"""A feature map of a region in a volume, saved so that a viewer overlays it on the scan."""

from pathlib import Path

import matplotlib.pyplot as plt
import nibabel
import numpy as np
from scipy import ndimage

from skriesz import RieszFilterbank, Scan

# A lesion of coarse texture, with a nodule of fine texture to one side. Only texture tells them
# apart. Like many scans, it is stored with two axes running against RAS+.
noise = np.random.default_rng(0).normal(size=(96, 96, 48))
fine, coarse = (ndimage.gaussian_filter(noise, sigma) for sigma in (0.7, 1.4))
x, y, z = np.indices(noise.shape)
lesion = ((x - 48) / 42) ** 2 + ((y - 48) / 34) ** 2 + ((z - 24) / 20) ** 2 < 1
nodule = (x - 64) ** 2 + (y - 56) ** 2 + (z - 24) ** 2 < 15**2
volume = np.where(nodule, fine / fine.std(), coarse / coarse.std())

Path("output").mkdir(exist_ok=True)
affine = nibabel.affines.from_matvec(np.diag([-0.8, -0.8, 0.8]), [38, 20, -110])
nibabel.save(nibabel.Nifti1Image(volume.astype("f4"), affine), "output/scan.nii.gz")
nibabel.save(nibabel.Nifti1Image(lesion.astype("u1"), affine), "output/lesion.nii.gz")

scan = Scan("output/scan.nii.gz", "output/lesion.nii.gz")
filterbank = RieszFilterbank(
    order=0, n_scales=2, spatial_dims=3, keep_contrast=True, use_surroundings=True
)
feature_map = filterbank.fit([scan]).transform_map(scan, window=16, stride=4)
finest = feature_map.feature_names[0]
feature_map.save("output/fine_texture.nii.gz", finest)
print("Open output/fine_texture.nii.gz over output/scan.nii.gz in 3D Slicer, ITK-SNAP or FSLeyes.")

# The saved map has the scan's own axes, so the same index gives the same slice.
saved = nibabel.load("output/fine_texture.nii.gz").get_fdata()
print(f"{finest}: {saved[nodule & lesion].mean():.2f} in the nodule")
print(f"{finest}: {saved[~nodule & lesion].mean():.2f} in the rest of the lesion")

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.8), layout="constrained")
for ax, title in (left, "A slice and its region"), (right, "The saved map over the scan"):
    ax.imshow(volume[:, :, 24].T, cmap="gray")
    ax.set(title=title, xticks=[], yticks=[])
left.contour(lesion[:, :, 24].T, [0.5], colors="yellow")
figure.colorbar(right.imshow(saved[:, :, 24].T, cmap="inferno", alpha=0.8), label=finest)
figure.savefig("output/feature_map.png", dpi=90)
