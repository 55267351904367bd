import os
from pathlib import Path

import pytest
from anomaly.surfaces import cloth
from hypothesis import settings

from skriesz import TextureAnomalyDetector
from skriesz._utils import buffers

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_spare_buffers(monkeypatch):
    """What a test allocates must not depend on the tests that ran before it in its process."""
    monkeypatch.setattr(buffers, "_pool", [])


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public benchmark data, which the project may not redistribute."""
    if "SKRIESZ_DATA" not in os.environ:
        pytest.skip("SKRIESZ_DATA is not set to a folder of the public benchmark data")
    return Path(os.environ["SKRIESZ_DATA"])


@pytest.fixture(scope="session")
def detector():
    """A detector of defects that has learned generated cloth."""
    return TextureAnomalyDetector().fit([cloth(seed) for seed in range(20)])
