"""Every estimator and function, on every size and form of input, on one thread.

python benchmarks/speed_table.py [sizes] [forms] [orders] [volumes] [WORD ...]

Further words keep only the jobs whose names hold one of them. Each row gives the time a pixel,
the peak memory, how many times as fast it is as the fastest peer, and its time over that of the
FFTs and matrix products in it. Rows under twice the peer's speed are starred.
"""

import sys
import tempfile
import time
import tracemalloc
import warnings
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from unittest import mock

from _timing import best_time

# isort: split
import numpy as np
from _data import noise
from _peers import lbp_histograms, pictologics_maps
from curvelet_speed import peer_densities
from curvelets.numpy import UDCT
from PIL import Image
from pyrtools.pyramids import SteerablePyramidFreq
from scipy import fft
from sklearn.base import clone

import skriesz
from skriesz.datasets import make_textures
from skriesz.riesz import _covariance, _windows

SIZES = [(16, 16), (32, 32), (128, 128), (200, 200), (257, 257), (480, 640), (2048, 2048)]
UNAVOIDABLE = [(fft, name) for name in ("rfftn", "irfftn", "fftn", "ifftn", "irfft", "fft", "ifft")]
UNAVOIDABLE += [(fft, name) for name in ("rfft2", "irfft2", "fft2", "ifft2")]
UNAVOIDABLE += [(fft, "rfft"), (np.fft, "rfft"), (_covariance, "moment_features")]
UNAVOIDABLE += [(_covariance, "cell_moments"), (_windows, "cell_moments")]
random = np.random.default_rng(0)
words = []


@cache
def peer_time(kind, shape, order=8, n_scales=4):
    """Seconds for one image, of the fastest peer that takes this shape."""
    image = noise(*shape)
    if kind == "lbp":
        return best_time(partial(lbp_histograms, image), 0.05) if image.ndim == 2 else None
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


def unavoidable_share(call):
    spent = []

    def timed(function, *args, **kwargs):
        start = time.perf_counter()
        result = function(*args, **kwargs)
        spent.append(time.perf_counter() - start)
        return result

    with ExitStack() as stack:
        for module, name in UNAVOIDABLE:
            stack.enter_context(
                mock.patch.object(module, name, partial(timed, getattr(module, name)))
            )
        start = time.perf_counter()
        call()
        return sum(spent) / (time.perf_counter() - start)


def row(job, form, call, shapes, peer=None):
    if words and not any(word in job for word in words):
        return
    seconds, share = best_time(call, 0.1), unavoidable_share(call)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratio = sum(map(peer, shapes)) / seconds if peer and peer(shapes[0]) else None
    print(
        f"{job:<38}{form:<24}{1e9 * seconds / sum(map(np.prod, shapes)):9.1f}{peak / 2**20:8.1f}"
        f"{f'{ratio:.1f}x' if ratio else '-':>8}{f'{1 / share:.1f}x' if share else '-':>8}"
        f"{' *' if ratio and ratio < 2 else ''}",
        flush=True,
    )


def scales_for(shape):
    return 3 if min(shape) < 32 else 4


def estimator_rows(form, X, shapes):
    n_scales = scales_for(shapes[0])
    train = make_textures(24, 2, min(*shapes[0], 128), noise=0.3)
    riesz, lbp = partial(peer_time, "riesz", n_scales=n_scales), partial(peer_time, "lbp")
    curvelet, kde = (
        partial(peer_time, kind, n_scales=n_scales + 1) for kind in ("curvelet", "kde")
    )
    # The peers only transform, so a fit that learns more than that has none.
    for name, estimator, method, peer, fit_peer in [
        ("RieszFilterbank", skriesz.RieszFilterbank(8, n_scales), "transform", riesz, riesz),
        (
            "aligned RieszFilterbank",
            skriesz.RieszFilterbank(8, n_scales, "first"),
            "transform",
            riesz,
            riesz,
        ),
        (
            "SteeredSignatureLearner",
            skriesz.SteeredSignatureLearner(8, n_scales, 2),
            "transform",
            riesz,
            None,
        ),
        ("RieszCovariance", skriesz.RieszCovariance(), "transform", lbp, lbp),
        (
            "CurveletPOFeatures",
            skriesz.CurveletPOFeatures(n_scales + 1),
            "transform",
            curvelet,
            curvelet,
        ),
        ("KDEFeatures", skriesz.KDEFeatures(n_scales + 1), "transform", kde, kde),
        ("TextureClassifier", skriesz.TextureClassifier(), "predict", lbp, None),
        ("TextureRetriever", skriesz.TextureRetriever(), "kneighbors", lbp, lbp),
    ]:
        if words and not any(word in name for word in words):
            continue
        row(
            f"{name}.{method}",
            form,
            partial(getattr(estimator.fit(*train), method), X),
            shapes,
            peer,
        )
        if form.endswith("batch"):
            fit = "fit_transform" if method == "transform" and fit_peer else "fit"
            call = partial(getattr(clone(estimator), fit), X, np.arange(len(X)) % 2)
            row(f"{name}.{fit}", form, call, shapes, fit_peer)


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
        estimator_rows(f"{name}, batch", X, one * len(X))


def forms():
    X = noise(64, 128, 128)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.png") for index in range(len(X))]
        for path, image in zip(paths, X, strict=True):
            Image.fromarray(image).save(path)
        estimator_rows("128×128, PNG paths", paths, [(128, 128)] * len(X))
    disc = np.hypot(*np.indices((128, 128)) - 63.5) <= 56
    estimator_rows(
        "128×128, masked", skriesz.with_regions(X, [disc] * len(X)), [(128, 128)] * len(X)
    )
    shapes = [tuple(random.integers(64, 257, 2).tolist()) for _ in range(24)]
    mixed = [noise(*shape) for shape in shapes]
    # As in a long list, hardly any image finds its filters ready.
    with mock.patch("skriesz._utils.cache._FILTERS.max_bytes", 2**19):
        estimator_rows("own sizes, 64 to 256", mixed, shapes)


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


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (sizes, forms, orders, volumes)}
    words += [word for word in sys.argv[1:] if word not in parts]
    print(f"{'Job':<38}{'Input':<24}{'ns/pixel':>9}{'MiB':>8}{'peer':>8}{'FFTs':>8}")
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name]()
