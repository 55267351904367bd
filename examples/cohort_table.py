"""From a table of paths to a table of features, in which one patient's mask is empty."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import nibabel
import numpy as np
import pandas as pd

from skriesz import RieszFilterbank, with_regions
from skriesz.datasets import make_textures

with tempfile.TemporaryDirectory() as folder:
    # Stand-ins for your own scans and masks, with voxels of 2 mm.
    patients = pd.Index([f"patient {letter}" for letter in "ABCDEFGH"], name="patient")
    cohort = pd.DataFrame({"radius": [17, 9, 14, 0, 6, 16, 12, 10]}, index=patients)
    cohort["scan"] = [f"{folder}/{name}.nii.gz" for name in patients]
    cohort["mask"] = [f"{folder}/{name} mask.nii.gz" for name in patients]
    volumes = make_textures(2, 4, 40, rotate=True, spatial_dims=3, noise=0.3)[0]
    distances = np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0)
    for volume, row in zip(volumes, cohort.itertuples(), strict=True):
        for path, voxels in (row.scan, volume), (row.mask, np.uint8(distances < row.radius)):
            nibabel.save(nibabel.Nifti1Image(voxels, np.diag([2, 2, 2, 1])), path)

    # One warning names patient D's empty mask. Another says that E's is too small for scale 2.
    features = RieszFilterbank(2, 2, align="first", spatial_dims=3, on_error="nan")
    features.set_output(transform="pandas")
    table = features.fit_transform(with_regions(cohort["scan"], cohort["mask"]))

print(cohort[["radius"]].join(table).round(2).iloc[:, [0, 1, 6, 7, 12]])

figure, ax = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
figure.colorbar(ax.imshow(table, aspect="auto"), label="Energy; white is NaN")
wavelengths = features.get_feature_wavelengths()
names = [f"{name[-5:]}, {mm:g} mm" for name, mm in zip(table, wavelengths, strict=True)]
ax.set_xticks(range(len(names)), names, rotation=45, ha="right")
ax.set_yticks(range(len(table)), table.index)
ax.set_xlabel("Riesz component and wavelength")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/cohort_table.png", dpi=90)
