"""Whether a region's size or shape shows in its features, and what many small regions cost.

python benchmarks/regions.py [volume] [bias] [shape] [objects]

"volume" needs SKRIESZ_DATA, with the soft-tissue sarcoma scans in Scans/sarcoma/.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

from _timing import best_time, report_ratio

# isort: split
import nibabel
import numpy as np
from _data import blobs
from _peers import cooccurrences
from scipy import fft, ndimage, stats

from skriesz import (
    CurveletPOFeatures,
    RieszFilterbank,
    Scan,
    TextureClassifier,
    with_objects,
    with_regions,
)

random = np.random.default_rng(0)


def correlations(scans, volumes):
    """By scale: the patients that have it, and the median |ρ| of its features with volume."""
    features = RieszFilterbank(align="first", spatial_dims=3)
    table = features.fit_transform(scans).reshape(len(scans), features.n_scales_, -1)
    found = []
    for scale in table.swapaxes(0, 1):
        known = ~np.isnan(scale[:, 0])
        rho = [stats.spearmanr(column[known], volumes[known])[0] for column in scale.T]
        found.append((known.sum(), np.median(np.abs(rho)) if known.sum() > 2 else np.nan))
    return np.array(found)


def volume():
    folder = Path(os.environ["SKRIESZ_DATA"], "Scans", "sarcoma")
    print("Patients with each scale, and the median |ρ| of its features with the tumour's volume")
    for kind in "PET", "MR_T1":
        paths = sorted(folder.glob(f"*/{kind}_mask.nii.gz"))
        files = [nibabel.load(path) for path in paths]
        masks = [np.asarray(file.dataobj) > 0 for file in files]
        spacings = [file.header.get_zooms() for file in files]
        volumes = np.array([m.sum() * np.prod(s) for m, s in zip(masks, spacings, strict=True)])
        scans = [Scan(path.with_name(f"{kind}_image.nii.gz"), path) for path in paths]
        rows = {f"real {kind}": [correlations(scans, volumes)]}
        for name, blur in [("white noise", 0), ("blurred noise", 1)] * (kind == "PET"):
            noise = lambda m, blur=blur: ndimage.gaussian_filter(random.normal(size=m.shape), blur)  # noqa: E731
            voxels = np.array([mask.sum() for mask in masks])
            rows[name] = [
                correlations([Scan(noise(m), m) for m in masks], voxels) for _ in range(10)
            ]
        for name, draws in rows.items():
            counts, rho = np.transpose(draws)
            worst = f"  worst of {len(draws)}: {rho.max(axis=1).round(2)}" * (len(draws) > 1)
            print(f"{name:<15}{counts[:, 0].astype(int)}  {rho.mean(axis=1).round(2)}{worst}")


def textures(count, shape, slope):
    """Gaussian textures whose amplitude falls as the frequency to the power `slope`."""
    radii = np.sqrt(sum(axis**2 for axis in np.ix_(*map(fft.fftfreq, shape))))
    radii.flat[0] = np.inf
    for _ in range(count):
        yield fft.ifftn(fft.fftn(random.normal(size=shape)) / radii**slope).real.astype("f4")


def bias():
    print("The mean energy furthest from the whole texture's, in per cent, by wavelength")
    for features, shape, radii, count in [
        (RieszFilterbank(align="first"), (192, 192), (3.5, 6, 12, 24, 48), 1000),
        (RieszFilterbank(), (192, 192), (3.5, 6, 12, 24, 48), 1000),
        (CurveletPOFeatures(align=None), (192, 192), (8, 16, 32, 48), 1000),
        (CurveletPOFeatures(), (192, 192), (8, 16, 32, 48), 1000),
        (RieszFilterbank(4, 3, "first", spatial_dims=3), (64,) * 3, (3.8, 7.6, 15.2, 24), 200),
        (RieszFilterbank(4, 3, spatial_dims=3), (64,) * 3, (3.8, 7.6, 15.2, 24), 200),
    ]:
        distances = np.linalg.norm(np.indices(shape) - shape[0] / 2 + 0.3, axis=0)
        for name, slope in ("white", 0), ("1/f", 1):
            X = list(textures(count, shape, slope))
            whole, wavelengths = (
                features.fit_transform(X).mean(0),
                features.get_feature_wavelengths(),
            )
            cells = []
            for radius in radii:
                ratios = (
                    features.transform([Scan(x, distances < radius) for x in X]).mean(0) / whole
                )
                errors = [
                    100 * (ratios[(wavelengths == w) & (whole > 0)] - 1)
                    for w in np.unique(wavelengths)
                ]
                worst = [f"{e[np.abs(e).argmax()]:+.0f}" for e in errors if not np.isnan(e).any()]
                cells.append(f"r={radius}: {' '.join(worst)}")
            print(f"{features!r:<60}{name:<7}{' | '.join(cells)}", flush=True)


def shape():
    print("Accuracy where both classes are one texture: mean and highest of 10 draws")
    r = np.hypot(*np.indices((96, 96)) - 47.5)
    for name, regions in (
        ("disc or ring", (r < 30, (r > 30) & (r < 42))),
        ("small or big", (r < 14, r < 40)),
    ):

        def draw(n, regions=regions):
            images = ndimage.gaussian_filter(random.normal(size=(2 * n, 96, 96)), (0, 1.5, 1.5))
            return with_regions(images, np.repeat(regions, n, axis=0)), np.repeat([0, 1], n)

        for around in False, True:
            classifier = TextureClassifier(use_surroundings=around)
            scores = [classifier.fit(*draw(15)).score(*draw(50)) for _ in range(10)]
            print(f"{name}, use_surroundings={around}: {np.mean(scores):.2f}, {max(scores):.2f}")


def objects():
    def ours(image, labels):
        return RieszFilterbank(align="first").fit_transform(with_objects(image, labels))

    dense, sparse = blobs(2000, 44), blobs(2000, 279)
    seconds = best_time(partial(ours, *dense), 3)
    report_ratio(
        "2,000 objects, beside graycomatrix",
        seconds,
        best_time(partial(cooccurrences, *dense), 3),
        2,
    )
    print(
        f"In 40 times the area: {best_time(partial(ours, *sparse), 3) / seconds:.2f} times as long"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (volume, bias, shape, objects)}
    for name in sys.argv[1:] or parts:
        parts[name]()
