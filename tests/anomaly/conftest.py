import pytest
from surfaces import cloth

from skriesz import TextureAnomalyDetector


@pytest.fixture(scope="package")
def detector():
    return TextureAnomalyDetector().fit([cloth(seed) for seed in range(20)])
