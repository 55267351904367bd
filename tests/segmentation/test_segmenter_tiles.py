"""Tiles, workers and memmaps change no result."""

import copy
import os

import joblib
import numpy as np
import pytest
from segmentation_scenes import halves

from skriesz import Scan, TextureSegmenter
from skriesz.riesz import _dense_tiles
from skriesz.segmentation import _segmenter

IMAGE, TRUTH, STROKES = halves((64, 96))


def in_small_tiles(segmenter):
    tiled = copy.deepcopy(segmenter)
    tiled.settings_["tile_values"] = 1
    return tiled


@pytest.fixture(scope="module")
def fitted():
    return TextureSegmenter().fit([IMAGE], [TRUTH])


@pytest.mark.parametrize(
    ("shape", "repeats", "spacing"),
    [((64, 96), (1, 9), 1), ((96, 128), (18, 1), (0.4, 1)), ((24, 24, 48), (1, 1, 5), 1)],
)
def test_tiles_leave_no_seams(shape, repeats, spacing):
    image, truth, _ = halves(shape, spacing=spacing)
    segmenter = TextureSegmenter(spatial_dims=len(shape), spacing=spacing).fit([image], [truth])
    large = np.tile(image, repeats)[1:, 3:]
    tiled = in_small_tiles(segmenter)
    cores = tiled._tiler().cores(large.shape, segmenter.spacing_)
    assert len(cores) > 1
    [whole], [parts] = segmenter.predict_proba([large]), tiled.predict_proba([large])
    # The wavelets have faint, endless tails, so the two cannot be equal.
    assert np.abs(whole - parts).mean() < 0.002
    for core in cores:
        seam = tuple(slice(s.start - 2, s.start + 2) if s.start else slice(None) for s in core)
        assert not any(s.start for s in core) or np.abs(whole - parts)[seam].max() < 0.05
    assert np.mean(whole.argmax(axis=-1) == parts.argmax(axis=-1)) > 0.999


def test_each_tile_is_filtered_once(fitted, monkeypatch):
    cores, lattices = [], _dense_tiles.Tiler.lattices
    monkeypatch.setattr(
        _dense_tiles.Tiler,
        "lattices",
        lambda self, a: cores.append(str(a.core)) or lattices(self, a),
    )
    in_small_tiles(fitted).predict([np.tile(IMAGE, (1, 9))])
    assert len(cores) == len(set(cores)) > 1


def test_strokes_are_grown_across_tiles_and_images(monkeypatch):
    settings = _segmenter.segmenter_settings(2) | {"tile_values": 1}
    monkeypatch.setattr(_segmenter, "segmenter_settings", lambda _: settings)
    image, truth, strokes = halves((48, 1000))
    region = np.indices(image.shape)[1] < 760
    images, labels = [IMAGE, Scan(image, region), IMAGE], [0 * STROKES, strokes, STROKES]
    serial, threaded = (TextureSegmenter(unlabeled=0, n_jobs=n).fit(images, labels) for n in (1, 2))
    np.testing.assert_array_equal(serial.predict_proba([image]), threaded.predict_proba([image]))
    assert serial.score(images, [TRUTH, truth, TRUTH]) > 0.95


def test_a_memmap_goes_tile_by_tile_with_progress(fitted, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_dense_tiles, "_SLAB_PIXELS", 5000)
    large, tiled = np.tile(IMAGE, (1, 9)), in_small_tiles(fitted)
    np.save(tmp_path / "large.npy", large.T)
    [found] = tiled.set_params(n_jobs=2, verbose=1).predict(
        [np.load(tmp_path / "large.npy", "r").T]
    )
    assert "100%" in capsys.readouterr().err
    monkeypatch.undo()
    np.testing.assert_array_equal(found, in_small_tiles(fitted).predict([large])[0])


def test_dask_workers_read_the_files_and_share_out_the_tiles(fitted, tmp_path):
    from distributed import Client, LocalCluster

    np.save(tmp_path / "image.npy", IMAGE)
    np.save(tmp_path / "labels.npy", TRUTH)
    large, tiled = np.tile(IMAGE, (1, 9)), in_small_tiles(fitted)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with LocalCluster(1, **options) as workers, Client(workers) as client:
        client.run(os.chdir, tmp_path)
        with joblib.parallel_config(backend="dask"):
            remote = TextureSegmenter().fit(["image.npy"], ["labels.npy"])
            found = remote.predict_proba(["image.npy"]), tiled.predict_proba([large])
    np.testing.assert_allclose(found[0], fitted.predict_proba([IMAGE]), atol=1e-3)
    np.testing.assert_allclose(found[1], tiled.predict_proba([large]), atol=1e-5)


def test_many_images_keep_their_order_in_processes():
    image, truth, _ = halves((32, 48))
    segmenter, images = TextureSegmenter().fit([image], [truth]), [image, image[:, ::-1]]
    expected = segmenter.predict(images)
    found = segmenter.set_params(n_jobs=2).predict(images * 130)
    np.testing.assert_array_equal(found, expected * 130)
