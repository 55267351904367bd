"""What users saved with any release opens whole, and gives the values that it gave."""

import copy
import functools
import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pytest
import tifffile
from estimators import all_estimators, name_of, transformers
from PIL import Image
from sklearn.base import clone
from store_models import default_models, in_colour, result_of

import skriesz
from skriesz import RieszFilterbank, Scan, TextureClassifier
from skriesz._base.nesting import image_steps
from skriesz._migrations import FORMAT
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RELEASES = sorted(Path(__file__).parent.glob("*.joblib"))
STORED = functools.cache(joblib.load)
CASES = [(path, name) for path in RELEASES for name in STORED(path)]
X, Y = make_textures(2, 2, 100, rotate=True, noise=0.3)


@pytest.mark.parametrize(("path", "name"), CASES, ids=[f"{p.stem}: {n}" for p, n in CASES])
def test_a_stored_model_is_whole_and_gives_its_stored_result(path, name):
    stored, method, queries, expected = STORED(path)[name]
    model = pickle.loads(pickle.dumps(stored))
    model.set_params(**model.get_params(deep=False))
    assert repr(clone(model)) == repr(model)
    np.testing.assert_allclose(result_of(model, method, queries), expected, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.stem)
def test_a_migrated_model_has_all_that_a_new_fit_records(path):
    for model, *_ in STORED(path).values():
        for step in image_steps(getattr(model, "features_", model)):
            images = make_textures(2, 2, 16, spatial_dims=step.spatial_dims)[0]
            images = in_colour(images) + 9 if step.n_channels_ else images
            is_dense = isinstance(step, skriesz.TextureSegmenter)
            labels = [np.tri(16, dtype=int)] * 4 if is_dense else Y
            fresh = clone(step).fit(images, None if getattr(step, "n_classes", None) else labels)
            assert vars(step).keys() == vars(fresh).keys()
            assert step.settings_.keys() == fresh.settings_.keys()
            assert step._parameters_at_fit.keys() == fresh._parameters_at_fit.keys()


def test_the_latest_release_pins_the_present_defaults():
    stored = STORED([path for path in RELEASES if "-" not in path.stem][-1])
    expected = {name: repr(model) for name, (model, _) in default_models().items()}
    assert {name: repr(entry[0]) for name, entry in stored.items()} == expected


def test_every_estimator_is_stored_under_its_public_name():
    saved = [list(map(STORED, RELEASES)), TextureClassifier().fit(X, Y).predict_map(X[0], 50)]
    saved += [skriesz.RieszFilterbank(2, 2).fit(X).transform_map(X[0], 50)]
    saved += [skriesz.local_orientation(X[0])]
    detector = skriesz.TextureAnomalyDetector(0.5).fit(X[:1])
    saved += [detector, detector.anomaly_map(X[0])]
    saved += [skriesz.TextureSegmenter(2).fit([np.hstack(X[1:3])])]
    texts = {text for _, text, _ in pickletools.genops(pickle.dumps(saved)) if type(text) is str}
    assert {text for text in texts if text.startswith("skriesz.")} == {
        "skriesz.storage",
        "skriesz.metrics",
    }
    assert not any(text.startswith("sklearn.") for text in texts)  # Its pickles do not last.
    public = [getattr(skriesz, name) for name in skriesz.__all__]
    assert {cls.__name__ for cls in public if isinstance(cls, type)} <= texts


@pytest.mark.parametrize("thing", [*all_estimators(), Scan("a.png")], ids=name_of)
@pytest.mark.parametrize(
    ("name", "later"), [("skriesz.__version__", "0.10.0"), ("skriesz.storage.FORMAT", FORMAT + 1)]
)
def test_what_a_later_release_saved_is_refused(thing, name, later, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(name, later)
        saved = pickle.dumps(thing)
    with pytest.raises(ValueError, match=rf"saved by skriesz.*{later}.*Upgrade skriesz"):
        pickle.loads(saved)


def test_a_class_of_a_later_release_is_refused(monkeypatch):
    saved = pickle.dumps(RieszFilterbank())
    monkeypatch.delattr(skriesz, "RieszFilterbank")
    with pytest.raises(ValueError, match="RieszFilterbank was saved by a later release"):
        pickle.loads(saved)


class RieszFilterbankOfAUser(RieszFilterbank):
    pass


def test_a_users_subclass_keeps_its_class():
    model = RieszFilterbankOfAUser().fit(X)
    for twin in pickle.loads(pickle.dumps(model)), copy.copy(model), copy.deepcopy(model):
        assert type(twin) is RieszFilterbankOfAUser
        assert vars(twin) == vars(model)


def test_every_recorded_setting_is_plain_and_steers_some_values(tmp_path):
    """A setting that the code does not read would not protect a model from a new default."""
    volumes = make_textures(2, 1, 24, spatial_dims=3)[0]
    region = np.hypot(*np.indices((100, 100)) - 50) < 20
    images = [X[0], X[1, :40, :40], Scan(X[2], region), np.tile(X[3], (3, 3))]
    mosaic = np.tile(np.hstack([X[0], X[3] / 25, X[3] / 25]), (3, 3))
    cases = [(t.fit(X, Y), "transform", images) for t in transformers(use_surroundings=True)]
    cases += [
        (RieszFilterbank(2, 1, "first", spatial_dims=3).fit(volumes), "transform", volumes),
        (TextureClassifier(max_zoom=1).fit(X, Y), "predict_map", mosaic),
        (
            TextureClassifier(max_zoom=1).fit(X, Y),
            "predict_map",
            np.pad(np.full((128, 128), 2), (128, 44)) + np.tile(X[0], (3, 3)),
        ),
        (TextureClassifier(max_zoom=1, resolution=0.5).fit(X, Y), "predict_map", mosaic),
    ]
    discs = [Scan(X[0], np.hypot(*np.indices((100, 100)) - 50) < r) for r in (3, 9, 14)]
    cases += [(t.fit(X, Y), "transform", discs) for t in transformers()]
    cases += [
        (
            RieszFilterbank(2, 1, spatial_dims=3).fit(volumes),
            "transform",
            [Scan(volumes[0], volumes[0] > -1)],
        )
    ]
    Image.fromarray((255 * np.dstack([X[0] > 0, region])).astype("u1")).save(tmp_path / "a.png")
    tifffile.imwrite(
        tmp_path / "a.tif",
        X[0].astype("f4"),
        imagej=True,
        resolution=(1, 2),
        metadata={"unit": "mm"},
    )
    cases += [
        (RieszFilterbank().fit(X), "transform", [sample])
        for sample in (tmp_path / "a.png", tmp_path / "a.tif", Scan(X[0], spacing=2))
    ]

    def outcome(*case):
        try:
            return result_of(*case)
        except ValueError:
            return 0

    recorded, steering = set(), set()
    for model, method, queries in cases:
        expected = outcome(model, method, queries)
        settings = getattr(model, "features_", model).settings_
        for name, value in settings.items():
            if name in steering:
                continue
            assert type(value) in (int, float, bool)
            recorded.add(name)
            others = {bool: [not value], int: [value // 2, value // 1000], float: [value * 20]}
            for other in filter(lambda other: other or type(other) is bool, others[type(value)]):
                settings[name] = other
                if not np.array_equal(outcome(model, method, queries), expected, equal_nan=True):
                    steering.add(name)
            settings[name] = value
    assert recorded == steering


def test_a_model_of_the_first_release_reads_images_as_it_did(tmp_path):
    model = STORED(RELEASES[0].with_name("0.1.0.joblib"))["aligned filterbank"][0]
    grey = np.clip(128 + 30 * X[0], 0, 255).astype("u1")
    Image.fromarray(np.dstack([grey, grey > 128]).astype("u1")).save(tmp_path / "clear.png")
    options = {"imagej": True, "resolution": (1, 2), "metadata": {"unit": "mm"}}
    tifffile.imwrite(tmp_path / "calibrated.tif", grey, **options)
    forms = [*tmp_path.iterdir(), np.dstack([grey] * 4), Scan(grey, spacing=3)]
    np.testing.assert_allclose(model.transform(forms), model.transform([grey] * 4))


def test_a_classifier_of_the_first_release_says_what_it_lacks():
    model = STORED(RELEASES[0].with_name("0.1.0.joblib"))["classifier"][0]
    for method in model.score_samples, model.kneighbors:
        with pytest.raises(ValueError, match=r"fitted by skriesz 0\.1\.0.*Fit it again"):
            method(X)
