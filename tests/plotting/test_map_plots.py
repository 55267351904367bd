import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skriesz import OrientationMap, TextureMap, plotting

ANGLE = np.ma.masked_array(np.radians([[0, 90], [92, 47]]), [[0, 0], [0, 1]])
MAP = OrientationMap(ANGLE, np.ma.masked_array([[1, 0], [0.5, 1]], ANGLE.mask), spacing=(2, 1))


@pytest.fixture(autouse=True)
def without_a_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_hue_is_the_angle_saturation_the_coherence_and_brightness_the_image():
    ax = plotting.plot_orientation_map(MAP)
    colours = ax.images[0].get_array()
    assert_allclose(colours[0], [[1, 0, 0, 1], [1, 1, 1, 1]])
    assert_allclose(colours[1, 0], [0.5, 1, 1, 1], atol=0.05)
    assert (colours[1, 1, 3], ax.get_aspect()) == (0, 2)
    colours = plotting.plot_orientation_map(MAP, np.array([[9, 0], [9, 0]])).images[0].get_array()
    assert_allclose(colours[0], [[1, 0, 0, 1], [0, 0, 0, 1]])


def test_the_histogram_weighs_the_region_by_coherence():
    bars = plotting.plot_orientation_histogram(MAP, bins=4).patches
    assert_allclose([bar.get_height() for bar in bars], [1 / 3, 0, 1 / 6, 0])


def test_fibres_that_cross_a_slice_show_no_angle():
    elevation = np.broadcast_to(np.array([0, np.pi / 2])[:, None, None], (2, 5, 5))
    volume = OrientationMap(np.zeros((2, 5, 5)), np.ones((2, 5, 5)), elevation)
    for index, colour in (0, [1, 0, 0, 1]), (None, [1, 1, 1, 1]):
        ax = plotting.plot_orientation_map(volume, np.ones((2, 5, 5)), slice_index=index)
        assert_allclose(ax.images[0].get_array()[0, 0], colour)
    assert_allclose(plotting.plot_orientation_histogram(volume).patches[0].get_height(), 0.5)


def test_an_image_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"shape \(2, 2\), not \(5, 5\)"):
        plotting.plot_orientation_map(MAP, np.eye(5))


def test_a_map_of_every_pixel_is_drawn_with_a_coarser_mesh():
    labels = np.broadcast_to(np.arange(3000) // 1500, (7, 3000))
    texture_map = TextureMap(labels, np.eye(2)[labels], np.arange(2), (1, 1), (1, 1), (7, 3000))
    mesh = plotting.plot_texture_map(texture_map).collections[0]
    np.testing.assert_array_equal(mesh.get_array(), labels[::3, ::3])
    assert mesh.get_coordinates()[0, [0, 500, -1], 0].tolist() == [-0.5, 1499.5, 2999.5]
