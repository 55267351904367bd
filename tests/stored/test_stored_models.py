"""What users saved with any release opens whole, and gives the values that it gave."""

import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator
from store_models import default_models, result_of

import skriesz

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
RELEASES = sorted(Path(__file__).parent.glob("*.joblib"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_stored_models_give_their_stored_results(release):
    for name, (model, method, queries, expected) in joblib.load(release).items():
        np.testing.assert_allclose(
            result_of(model, method, queries), expected, rtol=2e-3, atol=2e-4, err_msg=name
        )


def test_the_latest_release_pins_the_present_defaults():
    stored = joblib.load(Path(__file__).with_name(f"{skriesz.__version__}.joblib"))
    assert {name: repr(entry[0]) for name, entry in stored.items()} == {
        name: repr(model) for name, (model, _) in default_models().items()
    }


def test_every_estimator_is_stored_under_its_public_name():
    texts = {
        text
        for _, text, _ in pickletools.genops(pickle.dumps(list(map(joblib.load, RELEASES))))
        if isinstance(text, str)
    }
    assert [text for text in texts if text.startswith("skriesz.")] == []
    public = [getattr(skriesz, name) for name in skriesz.__all__]
    estimators = {
        cls.__name__ for cls in public if isinstance(cls, type) and issubclass(cls, BaseEstimator)
    }
    assert estimators <= texts
