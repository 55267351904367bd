import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from skriesz import CurveletPOFeatures, KDEFeatures, TextureRetriever
from skriesz.datasets import make_textures
from skriesz.plotting import (
    plot_band_density,
    plot_matches,
    plot_precision_recall,
    plot_wedge_energies,
)

IMAGES, LABELS = make_textures(2, 3, noise=0.5)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("wedges", ["polar", "cartesian"])
def test_mark_and_darkest_wedge_lie_across_the_stripes(ax, wedges):
    down, right = np.indices((96, 96))
    image = np.cos(0.8 * (right * np.cos(0.5) - down * np.sin(0.5)))
    assert plot_wedge_energies(image, CurveletPOFeatures(wedges=wedges), ax=ax) is ax
    x, y = ax.lines[0].get_xydata()[-1]
    assert np.arctan2(y, x) == pytest.approx(0.5, abs=0.04)
    ring = ax.collections[1]
    x, y = ring.get_coordinates()[0, ring.get_array().argmax() + 4]
    assert np.arctan2(y, x) == pytest.approx(0.5, abs=0.1)


def test_density_is_the_bands_feature(ax):
    features = KDEFeatures().fit(IMAGES)
    grid, density = (
        plot_band_density(IMAGES[0], features, scale=1, wedge=2, ax=ax).lines[0].get_data()
    )
    expected = features.transform(IMAGES[:1]).reshape(42, 20)[3]
    assert_allclose(density * (grid[1] - grid[0]), expected)
    assert sum(bar.get_height() * bar.get_width() for bar in ax.patches) == pytest.approx(1)


def test_wrong_bands_and_transformers_are_named(ax):
    with pytest.raises(ValueError, match="wedge must be"):
        plot_band_density(IMAGES[0], scale=0, wedge=1, ax=ax)
    with pytest.raises(ValueError, match="KDEFeatures"):
        plot_band_density(IMAGES[0], CurveletPOFeatures(), ax=ax)


def test_recall_runs_along_x(ax):
    plot_precision_recall([1, 0.5], [0.2, 0.9], label="curve", ax=ax)
    assert_array_equal(ax.lines[0].get_xydata(), [[0.2, 1], [0.9, 0.5]])
    assert ax.get_legend().get_texts()[0].get_text() == "curve"


def test_each_query_stands_beside_its_matches(ax):
    distances, neighbors = TextureRetriever().fit(IMAGES).kneighbors(IMAGES[:2], 3)
    axes = plot_matches(IMAGES[:2], IMAGES, distances, neighbors, names=list("abcdef"), ax=ax)
    assert axes.shape == (2, 4)
    assert_array_equal(axes[1, 3].images[0].get_array(), IMAGES[neighbors[1, 2]])
    assert axes[1, 1].get_title().startswith("b\n")
    with pytest.raises(ValueError, match=r"pass \[query\]"):
        plot_matches(IMAGES[0], IMAGES, distances, neighbors, ax=ax)
