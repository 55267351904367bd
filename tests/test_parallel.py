"""Threads, processes, clusters, progress, interruption and start-up."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pytest
from estimators import all_estimators, name_of, output
from PIL import Image
from sklearn.base import clone

import skriesz
from skriesz import RieszCovariance, RieszFilterbank, Scan, TextureClassifier, TextureRetriever
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TEXTURES, Y = make_textures(3, 14, 128, noise=0.3)
X = np.clip(128 + 30 * TEXTURES, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_threads_give_the_serial_result(estimator):
    expected = output(clone(estimator).fit(X, Y), X)
    np.testing.assert_array_equal(output(estimator.set_params(n_jobs=2).fit(X, Y), X), expected)


def test_processes_give_the_serial_result_and_their_warnings_arrive():
    with joblib.parallel_config(backend="loky"), pytest.warns(UserWarning, match="largest useful"):
        table = RieszFilterbank(n_jobs=2).fit_transform([*X, X[0, :8]])
    np.testing.assert_array_equal(table[:-1], RieszFilterbank().fit_transform(X))


def test_the_multiprocessing_backend_gives_the_serial_result():
    with joblib.parallel_config(backend="multiprocessing"):
        table = RieszFilterbank(n_jobs=2).fit_transform(X)
    np.testing.assert_array_equal(table, RieszFilterbank().fit_transform(X))


def edited(memmap):
    memmap[:, :40] = 0
    return memmap


MEMMAP_VIEWS = {
    "transposed images": lambda memmap: [image.T for image in memmap],
    "reversed stack": lambda memmap: memmap[::-1],
    "flipped images": lambda memmap: memmap[:, ::-1, ::-1],
    "transposed stack": lambda memmap: memmap.T,
    "scans": lambda memmap: [Scan(image[::-1], image.T > 100) for image in memmap],
    "masked": lambda memmap: np.ma.masked_greater(memmap[:, ::-1], 180, copy=False),
    "edited in memory": edited,
}


@pytest.mark.parametrize("view", MEMMAP_VIEWS)
def test_views_of_a_memmap_reach_processes_as_they_are(view, tmp_path):
    np.save(tmp_path / "stack.npy", X)
    images = MEMMAP_VIEWS[view](np.load(tmp_path / "stack.npy", mmap_mode="c"))
    with joblib.parallel_config(backend="loky"):
        table = RieszFilterbank(2, 2, n_jobs=2).fit_transform(images)
    np.testing.assert_array_equal(table, RieszFilterbank(2, 2).fit_transform(images))


def test_a_map_of_a_flipped_memmap_is_the_same_in_processes(tmp_path):
    np.save(tmp_path / "strip.npy", np.hstack(X[::3]))
    strip = np.load(tmp_path / "strip.npy", mmap_mode="r")[::-1, ::-1]
    classifier = TextureClassifier(max_zoom=1).fit(X[::7], Y[::7])
    expected = classifier.predict_map(strip).probabilities
    with joblib.parallel_config(backend="loky"):
        found = classifier.set_params(n_jobs=2).predict_map(strip).probabilities
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("estimator", [TextureClassifier(), TextureRetriever()], ids=name_of)
def test_n_jobs_can_be_changed_after_fit(estimator, monkeypatch):
    estimator.fit(X[::7], Y[::7])
    threads, features = set(), RieszCovariance._features

    def recording(self, batch):
        threads.add(threading.current_thread())
        return features(self, batch)

    monkeypatch.setattr(RieszCovariance, "_features", recording)
    estimator.set_params(n_jobs=2).predict(X)
    assert threads
    assert threading.main_thread() not in threads


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_only_verbose_shows_progress(estimator, capsys):
    output(estimator.fit(X[::7], Y[::7]), X)
    assert tuple(capsys.readouterr()) == ("", "")
    output(estimator.set_params(verbose=1), X)
    assert "100%" in capsys.readouterr().err


def test_memory_does_not_grow_with_the_number_of_images():
    features, peaks = RieszFilterbank().fit(X), []
    for n_images in 300, 3000:
        images = np.broadcast_to(X[0], (n_images, 128, 128))
        tracemalloc.start()
        table = features.transform(images)
        peaks.append(tracemalloc.get_traced_memory()[1] - table.nbytes)
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.fixture
def cluster(request, tmp_path):
    """Workers of one thread, by default two, and relative paths that only they can open."""
    from distributed import Client, LocalCluster

    paths = [f"{index}.png" for index in range(len(X))]
    for path, image in zip(paths, X, strict=True):
        Image.fromarray(image).save(tmp_path / path)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(getattr(request, "param", 2), **options) as workers,
        Client(workers) as client,
    ):
        client.run(os.chdir, tmp_path)
        yield client, paths


@pytest.mark.parametrize("cluster", [1, 2], indirect=True)
def test_dask_workers_read_the_files_and_give_the_local_result(cluster):
    client, paths = cluster
    assert not os.path.exists(paths[0])
    for estimator in all_estimators():
        with joblib.parallel_config(backend="dask"):
            remote = output(clone(estimator).fit(paths[::3], Y[::3]), paths)
        np.testing.assert_allclose(remote, output(estimator.fit(X[::3], Y[::3]), X), atol=1e-5)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_transform_on_dask_survives_a_killed_worker(cluster, tmp_path):
    client, names = cluster
    paths = [tmp_path / name for name in names]  # The worker's replacement starts elsewhere.
    address, pid = next(iter(client.run(os.getpid).items()))
    finished, killed = threading.Event(), threading.Event()

    def kill_once_busy():
        while not finished.wait(0.02):
            if client.run(lambda dask_worker: dask_worker.state.executed_count, workers=[address])[
                address
            ]:
                os.kill(pid, signal.SIGKILL)
                killed.set()
                return

    killer = threading.Thread(target=kill_once_busy)
    killer.start()
    try:
        with joblib.parallel_config(backend="dask"):
            table = RieszCovariance().fit_transform(paths * 80)
        assert killed.is_set()
    finally:
        finished.set()
        killer.join()
    np.testing.assert_array_equal(table, np.tile(RieszCovariance().fit_transform(X), (80, 1)))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_long_call(n_jobs):
    script = f"""
import signal, numpy as np, skriesz
signal.signal(signal.SIGINT, signal.default_int_handler)
images = np.broadcast_to(np.random.default_rng(0).random((512, 512)), (100_000, 512, 512))
features = skriesz.RieszFilterbank(8, align="first", n_jobs={n_jobs})
features.fit_transform(images[:1])
try:
    print("started", flush=True)
    features.transform(images)
except KeyboardInterrupt:
    print("stopped", flush=True)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=2)[0] == "stopped\n"
        finally:
            process.kill()


FIRST_TRANSFORM = """
import numpy as np, skriesz
from skriesz._kernels.waves import fold_and_sum
print(skriesz.__file__, skriesz.RieszFilterbank().fit_transform([np.eye(40)]).sum(), sep="\\n")
print(sum(fold_and_sum.stats.cache_hits.values()))
"""


def first_transform(folder, environment):
    command = [sys.executable, "-W", "error::UserWarning", "-c", FIRST_TRANSFORM]
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    source, total, cache_hits = result.stdout.splitlines()
    assert float(total) == pytest.approx(RieszFilterbank().fit_transform([np.eye(40)]).sum())
    return Path(source), int(cache_hits)


def test_compiled_kernels_are_cached_on_disk(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [first_transform(tmp_path, environment)[1] for _ in range(2)] == [0, 1]


def test_the_package_works_where_no_cache_can_be_written(tmp_path):
    copy = tmp_path / "skriesz"
    shutil.copytree(
        Path(skriesz.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    # Files in the place of the cache folders stop even the superuser.
    for module in copy.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    blocked = str(copy / "__pycache__" / "cache")
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), blocked)
    assert first_transform(tmp_path, environment) == (copy / "__init__.py", 0)
