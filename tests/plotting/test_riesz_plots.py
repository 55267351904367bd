import matplotlib.pyplot as plt
import numpy as np
import pytest

from skriesz import SteeredSignatureLearner, TextureMap, plotting
from skriesz.datasets import make_textures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def learner():
    images, labels = make_textures(2, 6, noise=0.3)
    return SteeredSignatureLearner(2, 2, max_iter=3, tol=0).fit(
        images, np.array(["a", "b"])[labels]
    )


def test_a_quarter_turn_of_the_templates_turns_their_pictures():
    upright, turned = (plotting.plot_templates(3, theta)[0] for theta in (0, np.pi / 2))
    assert len(upright) == 4
    for before, after in zip(upright, turned, strict=True):
        np.testing.assert_allclose(
            after.images[0].get_array(), np.rot90(before.images[0].get_array()), atol=1e-6
        )


def test_signatures_are_drawn_into_the_given_axes(learner):
    _, given = plt.subplots(2, 1)
    axes = plotting.plot_signatures(learner, ["b"], ax=given)
    assert axes[:, 0].tolist() == given.tolist()
    assert (axes[0, 0].get_title(), axes[1, 0].get_xlabel()) == (
        "b",
        f"{learner.scale_weights_[1, 1]:.0%}",
    )
    with pytest.raises(ValueError, match="'c' is not a class"):
        plotting.plot_signatures(learner, ["c"])


def test_evolution_ends_at_the_kept_signature(learner):
    last = plotting.plot_signature_evolution(learner, "a")[0, -1]
    kept = plotting.plot_signatures(learner)[0, 0]
    np.testing.assert_array_equal(last.images[0].get_array(), kept.images[0].get_array())


def test_convergence_shows_the_mean_residual(learner):
    line = plotting.plot_convergence(learner).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), learner.residual_history_.mean(axis=0))


def test_ticks_lie_along_the_stripes(learner):
    rows, columns = np.indices((64, 64))
    ticks = plotting.plot_response_map(
        learner, np.cos((2 * rows + columns) * 0.7), "a"
    ).collections[0]
    across = np.abs(2 * ticks.V + ticks.U) / np.sqrt(5)
    assert len(across) > 20
    assert np.median(across) < 0.1


def test_the_texture_map_colours_the_pixels_that_it_labels():
    codes, classes = np.array([[0, 1, 1], [2, 2, 1]]), np.array(["x", "y", "z", "unused"])
    texture_map = TextureMap(classes[codes], np.eye(4)[codes], classes, (8, 8), (4, 4), (12, 18))
    ax = plotting.plot_texture_map(texture_map, np.eye(12, 18))
    mesh = ax.collections[0]
    np.testing.assert_array_equal(mesh.get_array(), codes)
    assert mesh.get_coordinates()[0, :, 0].tolist() == [-0.5, 5.5, 9.5, 17.5]
    assert texture_map.to_pixels()[0, 5:7].tolist() == ["x", "y"]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["x", "y", "z"]
