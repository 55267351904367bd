"""Every estimator and function, on every size and form of input, on one thread.

python benchmarks/speed_table.py [sizes] [forms] [orders] [volumes] [colour] [parts] [maps] [WORD]

Further words keep only the jobs whose names hold one of them. Each row gives the time a pixel,
the peak memory, how many times as fast it is as the fastest peer, and its time over that of the
FFTs and matrix products in it. Rows under twice the peer's speed are starred.
"""

import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path
from unittest import mock

from _timing import best_time

# isort: split
import numpy as np
from _data import blobs, noise
from _peers import cooccurrences, lbp_classifier, lbp_histograms, pictologics_maps
from _table import is_wanted, row, words
from curvelet_speed import peer_densities
from curvelets.numpy import UDCT
from PIL import Image
from pyrtools.pyramids import SteerablePyramidFreq
from segmentation import four_textures
from skimage.feature import multiscale_basic_features
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

import skriesz
from skriesz.datasets import make_textures

SIZES = [(16, 16), (32, 32), (128, 128), (200, 200), (257, 257), (480, 640), (2048, 2048)]
random = np.random.default_rng(0)


@cache
def peer_time(kind, shape, order=8, n_scales=4):
    """Seconds for one image, of the fastest peer that takes this shape."""
    image = noise(*shape)
    if kind == "lbp":
        return best_time(partial(lbp_histograms, image), 0.05)
    if kind == "riesz":
        peers = [partial(pictologics_maps, image.astype(np.float32), order, n_scales)]
        if image.ndim == 2 and min(shape) >= 2 ** (n_scales + 2):
            peers.append(partial(SteerablePyramidFreq, image.astype(float), n_scales, order))
        return min(best_time(peer, 0.05) for peer in peers)
    # This peer needs sides that its decimation divides, so it gets the image padded.
    padded = np.pad(image.astype(float), [(0, -n % 2 ** (n_scales - 1)) for n in shape])
    udct = UDCT(
        padded.shape, num_scales=n_scales, wedges_per_direction=3, high_frequency_mode="wavelet"
    )
    return best_time(
        partial(udct.forward, padded)
        if kind == "curvelet"
        else partial(peer_densities, udct, padded),
        0.05,
    )


def scales_for(shape):
    return 3 if min(shape) < 32 else 4


def in_total(call, count=1):
    """A peer that does the whole job of so many images in one call."""
    seconds = cache(lambda: best_time(call, 0.05))
    return lambda _: seconds() / count


def estimator_rows(form, X, shapes, pixels=None, n_planes=1, **options):
    """Peers get `pixels` to fit to, and take as long for each of an image's `n_planes`."""
    n_scales, labels = scales_for(shapes[0]), np.arange(len(X)) % 2
    images, classes = make_textures(24, 2, min(*shapes[0], 128), noise=0.3)
    if options:
        images = np.stack([images, images[::-1], np.roll(images, 5, 0)], axis=-1) + 9

    def peer(kind, **settings):
        return lambda shape: n_planes * peer_time(kind, shape, **settings)

    riesz, lbp = peer("riesz", n_scales=n_scales), peer("lbp")
    curvelet, kde = (peer(kind, n_scales=n_scales + 1) for kind in ("curvelet", "kde"))
    joint = {"color": "joint"} if options else {}
    for name, estimator, method, own_peer in [
        ("RieszFilterbank", skriesz.RieszFilterbank(8, n_scales, **options), "transform", riesz),
        (
            "aligned RieszFilterbank",
            skriesz.RieszFilterbank(8, n_scales, "first", **options),
            "transform",
            riesz,
        ),
        (
            "SteeredSignatureLearner",
            skriesz.SteeredSignatureLearner(8, n_scales, max_iter=1, **options),
            "transform",
            riesz,
        ),
        ("RieszCovariance", skriesz.RieszCovariance(**joint), "transform", lbp),
        (
            "CurveletPOFeatures",
            skriesz.CurveletPOFeatures(n_scales + 1, **options),
            "transform",
            curvelet,
        ),
        ("KDEFeatures", skriesz.KDEFeatures(n_scales + 1, **options), "transform", kde),
        ("TextureClassifier", skriesz.TextureClassifier(**joint), "predict", lbp),
        ("TextureRetriever", skriesz.TextureRetriever(), "kneighbors", lbp),
    ]:
        if not is_wanted(name):
            continue
        call = partial(getattr(estimator.fit(images, classes), method), X)
        row(f"{name}.{method}", form, call, shapes, own_peer)
        if len(X) == 1:
            continue
        fit = "fit" if method != "transform" or "Learner" in name else "fit_transform"
        if method == "predict" and pixels is not None:
            own_peer = in_total(partial(lbp_classifier, pixels, labels), len(shapes))
        row(
            f"{name}.{fit}",
            form,
            partial(getattr(clone(estimator), fit), X, labels),
            shapes,
            own_peer,
        )


def sizes():
    mapper = skriesz.TextureClassifier().fit(*make_textures(5, 4, 128))
    for shape in SIZES:
        X, name = noise(min(max(2**19 // np.prod(shape), 2), 256), *shape), f"{shape[0]}×{shape[1]}"
        n_scales, one = scales_for(shape), [shape]
        transform = partial(skriesz.riesz_transform, X[0], 8, n_scales)
        row("riesz_transform", name, transform, one, partial(peer_time, "riesz", n_scales=n_scales))
        row(
            "dominant_angle", name, partial(skriesz.dominant_angle, np.ones(9), transform()[0]), one
        )
        transform = partial(skriesz.curvelet_transform, X[0], n_scales + 1)
        row(
            "curvelet_transform",
            name,
            transform,
            one,
            partial(peer_time, "curvelet", n_scales=n_scales + 1),
        )
        row(
            "inverse_curvelet_transform",
            name,
            partial(skriesz.inverse_curvelet_transform, transform()),
            one,
        )
        if min(shape) >= 256:
            row(
                "TextureClassifier.predict_map",
                name,
                partial(mapper.predict_map, X[0]),
                one,
                partial(peer_time, "lbp"),
            )
        estimator_rows(f"{name}, one", X[:1], one)
        estimator_rows(f"{name}, batch", X, one * len(X), X)


def forms():
    X = noise(64, 128, 128)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.png") for index in range(len(X))]
        for path, image in zip(paths, X, strict=True):
            Image.fromarray(image).save(path)
        estimator_rows("128×128, PNG paths", paths, [(128, 128)] * len(X), X)
    disc = np.hypot(*np.indices((128, 128)) - 63.5) <= 56
    estimator_rows(
        "128×128, masked", skriesz.with_regions(X, [disc] * len(X)), [(128, 128)] * len(X), X
    )
    shapes = [tuple(random.integers(64, 257, 2).tolist()) for _ in range(24)]
    mixed = [noise(*shape) for shape in shapes]
    # As in a long list, hardly any image finds its filters ready.
    with mock.patch("skriesz._utils.cache._FILTERS.max_bytes", 2**19):
        estimator_rows("own sizes, 64 to 256", mixed, shapes, mixed)


def orders():
    X, (train, labels) = noise(32, 128, 128), make_textures(24, 2, 64)
    for order in range(1, 11):
        form, shapes = f"128×128, order {order}", [(128, 128)] * len(X)
        peer = partial(peer_time, "riesz", order=order)
        row(
            "riesz_transform", form, partial(skriesz.riesz_transform, X[0], order), shapes[:1], peer
        )
        for name, estimator, own_peer in [
            ("RieszFilterbank", skriesz.RieszFilterbank(order), peer),
            ("aligned RieszFilterbank", skriesz.RieszFilterbank(order, align="first"), peer),
            ("SteeredSignatureLearner", skriesz.SteeredSignatureLearner(order, max_iter=1), peer),
            ("RieszCovariance", skriesz.RieszCovariance(order), partial(peer_time, "lbp")),
        ]:
            row(
                f"{name}.transform",
                form,
                partial(estimator.fit(train, labels).transform, X),
                shapes,
                own_peer,
            )


def volumes():
    peer, train = (
        partial(peer_time, "riesz", order=2, n_scales=3),
        make_textures(4, 2, 32, spatial_dims=3),
    )
    for shape in (16, 16, 16), (64, 64, 64), (67, 101, 53), (256, 256, 96):
        X, form = noise(2, *shape), "×".join(map(str, shape))
        row(
            "riesz_transform",
            form,
            partial(skriesz.riesz_transform, X[0], 2, 3, spatial_dims=3),
            [shape],
            peer,
        )
        for name, estimator, method, own_peer in [
            ("RieszFilterbank", skriesz.RieszFilterbank(2, 3), "transform", peer),
            ("aligned RieszFilterbank", skriesz.RieszFilterbank(2, 3, "first"), "transform", peer),
            ("RieszCovariance", skriesz.RieszCovariance(), "transform", partial(peer, order=4)),
            ("TextureClassifier", skriesz.TextureClassifier(), "predict", partial(peer, order=4)),
        ]:
            estimator.set_params(spatial_dims=3).fit(*train)
            row(
                f"{name}.{method}",
                form,
                partial(getattr(estimator, method), X),
                [shape] * 2,
                own_peer,
            )


def colour():
    for count, side in (64, 64), (24, 150), (4, 512):
        X = noise(count, side, side, 3)
        shapes = [(side, side)] * count
        estimator_rows(f"{side}×{side}, colour", X, shapes, X, 3, color="channels")


def parts_of_images():
    """Objects beside their co-occurrence matrices, and volumes that are described by slices."""
    image, labels = blobs(400, 44)
    peer = in_total(partial(cooccurrences, image, labels))
    for estimator in skriesz.RieszFilterbank(align="first"), skriesz.CurveletPOFeatures():
        call = partial(estimator.fit_transform, skriesz.with_objects(image, labels))
        row(f"{type(estimator).__name__}.fit_transform", "400 objects", call, [image.shape], peer)
    scans = [skriesz.Scan(volume, slice_axis=0) for volume in noise(4, 12, 128, 128)]
    estimator_rows("12 slices of 128×128", scans, [(128, 128)] * 48)


def maps():
    """Feature maps beside a peer for each window; the segmenter beside scikit-image's forest."""
    for side in 256, 1024:
        image, _, strokes = four_textures(side, 2)
        image = np.clip(128 + 25 * image, 0, 255).astype(np.uint8)
        form, one, lbp = f"{side}×{side}", [image.shape], partial(peer_time, "lbp")
        n_windows = (side // 16 - 3) ** 2
        for estimator, peer in [
            (skriesz.RieszCovariance(), lbp),
            (
                skriesz.RieszFilterbank(8, 3),
                lambda _, n=n_windows: n * peer_time("riesz", (64, 64), 8, 3),
            ),
        ]:
            call = partial(estimator.fit([image]).transform_map, image)
            row(f"{type(estimator).__name__}.transform_map", form, call, one, peer)

        forest = RandomForestClassifier(50, random_state=0)

        def fit_forest(image=image, strokes=strokes, forest=forest):
            return fit_segmenter(strokes, multiscale_basic_features(image, workers=1), forest)

        def apply_forest(image=image, forest=forest):
            return predict_segmenter(multiscale_basic_features(image, workers=1), forest)

        segmenter = skriesz.TextureSegmenter(unlabeled=0)
        call = partial(segmenter.fit, [image], [strokes])
        row("TextureSegmenter.fit", form, call, one, in_total(fit_forest))
        call = partial(segmenter.predict, [image])
        row("TextureSegmenter.predict", form, call, one, in_total(apply_forest))

    for count, side in (20, 128), (20, 256), (4, 1024):
        X, form, shapes = noise(count, side, side), f"{side}×{side}, batch", [(side, side)] * count
        detector = skriesz.TextureAnomalyDetector(0.25)
        row("TextureAnomalyDetector.fit", form, partial(detector.fit, X), shapes, lbp)
        call = partial(detector.score_samples, X)
        row("TextureAnomalyDetector.score_samples", form, call, shapes, lbp)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {
        part.__name__.split("_")[0]: part
        for part in (sizes, forms, orders, volumes, colour, parts_of_images, maps)
    }
    words += [word for word in sys.argv[1:] if word not in parts]
    print(f"{'Job':<38}{'Input':<24}{'ns/pixel':>9}{'MiB':>8}{'peer':>8}{'FFTs':>8}")
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name]()
