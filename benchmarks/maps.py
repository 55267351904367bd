"""Feature maps and fibre directions: accuracy, and speed as ratios to peers on one thread.

python benchmarks/maps.py [angles] [coherence] [speed] [windows] [memory]
"""

from _timing import best_time, report_ratio  # isort: skip

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.feature import structure_tensor, structure_tensor_eigenvalues

from skriesz import RieszCovariance, RieszFilterbank, Scan, local_orientation
from skriesz.datasets import make_textures


def fibres(shape, spacing, wavelength, random):
    """Waves across a random direction, and that direction."""
    n_axes = len(shape)
    turn = Rotation.random(random_state=random).as_matrix()
    along = turn[0, :n_axes] / np.linalg.norm(turn[0, :n_axes])
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    image = np.zeros(shape)
    for angle in np.arange(1 if n_axes == 2 else 3) * np.pi / 3:
        across = [along[1], -along[0]] if n_axes == 2 else [np.cos(angle), np.sin(angle)] @ turn[1:]
        image += np.cos(2 * np.pi * places @ across / wavelength + random.uniform(0, 7))
    return image, along


def degrees_off(found, along):
    return np.degrees(np.arccos(np.abs(found.astype(float) @ along).clip(0, 1)))


def peer_direction(image, sigma):
    """scikit-image's tensor, and the eigenvector of its least eigenvalue."""
    entries = structure_tensor(image, sigma, mode="reflect", order="rc")
    tensor = np.empty((*image.shape, image.ndim, image.ndim))
    tensor[..., *np.triu_indices(image.ndim)] = np.stack(entries, axis=-1)
    return np.linalg.eigh(tensor, "U")[1][..., 0]


def angles():
    print("Worst error of any pixel, edges included, in degrees; and the least coherence")
    for shape, spacing, sigma in [
        ((96, 96), (1, 1), 12),
        ((96, 192), (1, 0.5), None),
        ((32, 32, 32), (1, 1, 1), 6),
        ((24, 48, 48), (1, 0.4, 0.4), None),
    ]:
        ball = sum(x**2 for x in np.ix_(*[np.linspace(-1, 1, n) for n in shape])) < 0.8
        for wavelength in 3, 4, 8, 16:
            random, rows = np.random.RandomState(0), []
            for _ in range(24 if len(shape) == 2 else 8):
                image, along = fibres(shape, spacing, wavelength, random)
                whole, masked = (
                    local_orientation(Scan(image, region, spacing=spacing), spatial_dims=len(shape))
                    for region in (None, ball)
                )
                found = whole.direction, np.asarray(masked.direction)[ball]
                errors = [degrees_off(direction, along).max() for direction in found]
                peer = degrees_off(peer_direction(image, sigma), along).max() if sigma else np.nan
                rows.append([*errors, peer, -whole.coherence.min()])
            whole, masked, peer, coherence = np.max(rows, axis=0)
            print(
                f"spacing {spacing!s:<14} wavelength {wavelength:>2}: {whole:5.2f}, in a mask "
                f"{masked:5.2f}, scikit-image {peer:5.2f}; coherence {-coherence:.3f}"
            )
    down, right = np.indices((400, 400)) - 199.5
    radius = np.hypot(down, right)
    found = local_orientation(np.cos(2 * np.pi * radius / 8)).direction
    errors = np.degrees(np.arcsin(np.abs(found[..., 0] * down + found[..., 1] * right) / radius))
    inner = errors[36:-36, 36:-36][radius[36:-36, 36:-36] > 12].max()
    print(
        f"rings: {inner:.2f} away from the centre and the edges, {errors[0].max():.2f} at an edge"
    )


def coherence():
    print("Coherence under the defaults: mean, and 5th and 95th percentiles")
    random = np.random.RandomState(0)
    for shape in (512, 512), (80, 80, 80):
        noise = random.normal(size=shape)
        images = {
            f"noise, blurred by {sigma}": ndimage.gaussian_filter(noise, sigma, mode="wrap")
            for sigma in (0, 1, 2, 3)
        }
        streaks = ndimage.gaussian_filter(noise, [*[1] * (len(shape) - 1), 16], mode="wrap")
        images["streaks, 16 times as long as wide"] = streaks
        waves = fibres(shape, 1, 8, random)[0]
        images["parallel fibres with 30% noise"] = waves + 0.3 * waves.std() * noise
        lines = make_textures(1, 1, shape, rotate=True, spatial_dims=len(shape))[0][0]
        images["make_textures' " + ("lines" if len(shape) == 2 else "sheets")] = lines
        for name, image in images.items():
            found = local_orientation(image, spatial_dims=len(shape)).coherence
            low, high = np.percentile(found, [5, 95])
            print(f"{len(shape)}-D {name:<36} {found.mean():.3f} ({low:.3f} to {high:.3f})")


def peer_maps(image, sigma):
    """The least that scikit-image needs: in 2-D the angle has a formula."""
    if image.ndim == 3:
        return peer_direction(image, sigma)
    yy, xy, xx = entries = structure_tensor(image, sigma, order="rc")
    greater, lesser = structure_tensor_eigenvalues(entries)
    return np.arctan2(2 * xy, yy - xx) / 2, (greater - lesser) / (greater + lesser)


def speed():
    for shape, sigmas in ((256, 256), [12]), ((1024, 1024), [12, 4, 2]), ((96, 96, 96), [6, 2]):
        image = np.random.default_rng(0).random(shape)
        for sigma in sigmas:
            ours = partial(local_orientation, image, neighborhood=sigma, spatial_dims=len(shape))
            job = f"local_orientation, {shape}, neighborhood={sigma}"
            report_ratio(job, best_time(ours), best_time(partial(peer_maps, image, sigma)), 2)


def windows():
    image = make_textures(1, 1, 512, rotate=True, noise=0.3)[0][0]
    cut = sliding_window_view(image, (64, 64))[::16, ::16].reshape(-1, 64, 64)
    for transformer, target in (RieszFilterbank(n_scales=3), 0.8), (RieszCovariance(), 2):
        transformer.fit(cut[:1])
        name, expected = type(transformer).__name__, transformer.transform(cut)
        ours, peer = partial(transformer.transform_map, image), partial(transformer.transform, cut)
        report_ratio(f"{name}.transform_map over transform", *map(best_time, (ours, peer)), target)
        errors = np.linalg.norm(ours().values.reshape(expected.shape) - expected, axis=1)
        spread = np.linalg.norm(expected - expected.mean(axis=0), axis=1).mean()
        print(
            f"  they differ by {errors.mean() / np.linalg.norm(expected, axis=1).mean():.1%} of a "
            f"row's length, and {errors.mean() / spread:.0%} of the spread within one texture"
        )


def memory():
    for shape in (10_000, 10_000), (300, 512, 512):
        with tempfile.TemporaryDirectory() as folder:
            image = np.memmap(Path(folder, "image"), np.uint8, "w+", shape=shape)
            for part in np.array_split(image, 30):
                part[:] = np.random.default_rng(0).integers(0, 256, part.shape, np.uint8)
            tracemalloc.start()
            output = local_orientation(image, spatial_dims=len(shape)).angle.nbytes * len(shape)
            extra = (tracemalloc.get_traced_memory()[1] - output) / 2**20
            tracemalloc.stop()
        print(f"local_orientation of a memmap of {shape}: {extra:,.0f} MiB beyond its output")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (angles, coherence, speed, windows, memory)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
