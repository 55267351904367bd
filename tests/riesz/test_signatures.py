import tracemalloc

import numpy as np
import pytest
import riesz_oracles as oracles
from skimage import data
from skimage.util import view_as_blocks
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skriesz import RieszFilterbank, Scan, SteeredSignatureLearner, riesz_transform, steering_matrix
from skriesz.datasets import load_outex, make_textures
from skriesz.riesz import _sketch
from skriesz.riesz._roots import Trial, find_root

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

PHOTOS = data.brick(), data.grass(), data.gravel(), data.moon()
IMAGES = np.concatenate(
    [view_as_blocks(photo, (64, 64))[:3, :4].reshape(-1, 64, 64) for photo in PHOTOS]
).astype(float)
LABELS = np.repeat(range(4), 12)


def with_svms(features):
    return make_pipeline(features, StandardScaler(), OneVsRestClassifier(SVC(C=100)))


def equation_9(energies, is_member):
    means = energies.mean(axis=0)
    least = 0.1 * means.reshape(3, -1).mean(axis=1).repeat(len(means) // 3) + 1e-4 * means.max()
    table = (energies - means) / np.hypot(energies.std(axis=0), least)
    svm = SVC(C=0.02, class_weight="balanced").fit(table, is_member)
    weights = svm.dual_coef_[0] @ svm.support_vectors_
    return weights / np.linalg.norm(weights)


@pytest.fixture(scope="module")
def learner():
    return SteeredSignatureLearner(4, 3, compression=0).fit(IMAGES, LABELS)


@pytest.mark.filterwarnings("error")
def test_one_round_keeps_the_signatures_of_the_unsteered_energies():
    learner = SteeredSignatureLearner(4, 3, max_iter=1).fit(IMAGES, LABELS)
    energies = RieszFilterbank(4, 3).fit_transform(IMAGES)
    expected = [equation_9(energies, code == LABELS) for code in range(4)]
    np.testing.assert_allclose(learner.signatures_.reshape(4, -1), expected, atol=1e-6)
    assert learner.n_iter_ == 1


def test_the_residual_is_how_far_a_further_round_moves_the_signature(learner):
    energies = learner.transform(IMAGES).reshape(len(IMAGES), 4, -1)
    for code, signature in enumerate(learner.signatures_):
        moved = equation_9(energies[:, code], code == LABELS) - signature.ravel()
        assert np.linalg.norm(moved) == pytest.approx(learner.residuals_[code], abs=1e-3)
    assert learner.converged_.all()
    assert learner.residuals_.max() < 0.02


def test_classes_that_do_not_converge_keep_their_best_iterate_and_warn_once():
    with pytest.warns(ConvergenceWarning, match=r"classes \[0, 1, 2, 3\]") as caught:
        learner = SteeredSignatureLearner(4, 3, max_iter=4, tol=0, C=100).fit(IMAGES, LABELS)
    assert len(caught) == 1
    assert not learner.converged_.any()
    best = learner.residual_history_.argmin(axis=1)
    np.testing.assert_array_equal(learner.signatures_, learner.signature_history_[range(4), best])


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"max_iter": 2}, "raise max_iter"), ({"max_iter": 6, "tol": 0}, "raise tol")],
)
def test_the_warning_names_what_stopped_the_search(options, advice):
    with pytest.warns(ConvergenceWarning, match=advice):
        SteeredSignatureLearner(4, 3, **options).fit(IMAGES[::3], LABELS[::3])


@pytest.mark.parametrize(("n_classes", "n_per_class", "order"), [(5, 2, 8), (3, 8, 4), (4, 3, 5)])
def test_classes_that_hardly_differ_once_steered_converge(n_classes, n_per_class, order):
    images, labels = make_textures(n_classes, n_per_class)
    learner = SteeredSignatureLearner(order, 3, compression=0).fit(images, labels)
    energies = learner.transform(images).reshape(len(images), n_classes, -1)
    for code, signature in enumerate(learner.signatures_):
        moved = equation_9(energies[:, code], code == labels) - signature.ravel()
        assert np.linalg.norm(moved) < 0.02
    np.testing.assert_allclose(np.linalg.norm(learner.signatures_, axis=(1, 2)), 1)


def test_a_sample_of_the_images_and_points_is_enough_to_converge(monkeypatch):
    monkeypatch.setattr(_sketch, "_MOST_ROWS", 24)
    monkeypatch.setattr(_sketch, "_MOST_VALUES", 24 * 5 * 512)
    monkeypatch.setattr(_sketch, "_MOST_POINTS_A_SIDE", 4096)
    assert SteeredSignatureLearner(4, 3, max_iter=10).fit(IMAGES, LABELS).converged_.all()


@pytest.mark.parametrize("kind", ["regions", "slices", "channels"])
def test_the_sketch_of_a_small_set_has_its_energies(kind):
    stacks = IMAGES[:, :32, :32].reshape(16, 3, 32, 32)[::2]
    discs = np.hypot(*np.ogrid[-16:16, -16:16]) < np.array([8, 11, 15])[:, None, None]
    samples = {
        "regions": [Scan(stack[0], discs[k % 3]) for k, stack in enumerate(stacks)],
        "slices": [Scan(stack, discs, slice_axis=0) for stack in stacks],
        "channels": list(np.moveaxis(stacks, 1, -1)),
    }[kind]
    bank = RieszFilterbank(4, 1, color="channels" if kind == "channels" else "luminance")
    energies = bank.fit_transform(samples).reshape(-1, 5)
    filtering = bank._preparation(), 4, bank.settings_
    sketch = _sketch.draw_sketch(samples, np.arange(8), np.arange(8) % 2, *filtering, None)
    np.testing.assert_allclose(np.abs(sketch.responses).sum(-1), energies[sketch.rows], rtol=1e-4)


def test_the_search_reaches_a_solution_that_repels():
    def f(v):
        return np.array([1, 3 * v[1], -4 * v[2] + 2 * v[1]])

    start = np.array([0.96, 0.2, 0.2]) / np.linalg.norm([0.96, 0.2, 0.2])
    root = find_root(f, Trial(start, f(start)), 1e-3, 1e-3, 200, seed=0)
    assert Trial(root, f(root)).residual < 1e-3
    np.testing.assert_allclose(root, [1, 0, 0], atol=2e-3)


def test_signatures_depend_on_neither_n_jobs_nor_the_memory_budget(learner):
    with config_context(working_memory=0):
        other = SteeredSignatureLearner(4, 3, n_jobs=2).fit(IMAGES, LABELS)
    np.testing.assert_array_equal(other.signatures_, learner.signatures_)


def test_fit_does_not_hold_the_images_coefficients():
    images, labels = make_textures(2, 600, 64)
    # Whole batches fill the pool of buffers, whose bound has a test of its own.
    learner = SteeredSignatureLearner(8, 4, tol=1).fit(images[::8], labels[::8])
    tracemalloc.start()
    learner.fit(images, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.15 * len(images) * 36 * 32**2 * 4


@pytest.mark.parametrize("order", [3, 4])
def test_steering_recognises_rotated_textures(order):
    upright = make_textures(4, 12, noise=0.3)
    turned = make_textures(4, 15, rotate=True, noise=0.3, random_state=1)
    assert with_svms(SteeredSignatureLearner(order, 3)).fit(*upright).score(*turned) >= 0.9
    assert with_svms(RieszFilterbank(order, 3)).fit(*upright).score(*turned) < 0.7


def test_binary_unbalanced_string_labels():
    learner = SteeredSignatureLearner(2, 2).fit(IMAGES[:14], ["wood"] * 12 + ["cloth"] * 2)
    assert learner.classes_.tolist() == ["cloth", "wood"]
    assert learner.get_feature_names_out()[[0, -1]].tolist() == [
        "cloth_scale1_riesz_0_2",
        "wood_scale2_riesz_2_0",
    ]
    np.testing.assert_allclose(learner.scale_weights_.sum(axis=1), 1)


def test_features_ignore_quarter_turns_gain_and_offset():
    learner = SteeredSignatureLearner(5, 3).fit(IMAGES, LABELS)
    changed = 7 * np.rot90(IMAGES[::9], axes=(1, 2)) - 300
    np.testing.assert_allclose(
        learner.transform(changed), learner.transform(IMAGES[::9]), rtol=0.01
    )


def test_response_maps_are_the_steered_signatures_responses(learner):
    image = np.pad(IMAGES[20, :40, :50], (0, 1), "wrap")
    responses, angles = learner.response_maps(image)
    maps = riesz_transform(image / oracles.contrast(image), 4, 3)
    expected = np.einsum(
        "cjn,cyxnk,jkyx->cyx", learner.signatures_, steering_matrix(4, angles), maps, optimize=True
    )
    np.testing.assert_allclose(responses, expected, atol=1e-4, rtol=1e-3)
    unsteered = np.einsum("cn,nyx->cyx", learner.signatures_[:, 0], maps[0])
    steered = np.einsum(
        "cn,cyxnk,kyx->cyx", learner.signatures_[:, 0], steering_matrix(4, angles), maps[0]
    )
    assert (steered >= unsteered - 1e-3).all()


@pytest.mark.parametrize("order", [3, 4])
def test_a_signatures_image_is_its_matched_pattern(order):
    learner = SteeredSignatureLearner(order, 2).fit(IMAGES, LABELS)
    pattern = learner.signature_images(65)[1]
    response = np.sum(learner.signatures_[1] * riesz_transform(pattern, order, 2)[..., 32, 32])
    assert response == pytest.approx(np.sum(pattern**2), rel=0.01)
    assert learner.signature_images(9, per_scale=True).shape == (4, 2, 9, 9)


def test_outex_is_classified_with_half_the_papers_error(data_folder):
    suite = load_outex(data_folder / "Outex_TC_00010")
    model = with_svms(SteeredSignatureLearner(8, 6, n_jobs=2))
    model.fit(suite.images[suite.train], suite.target[suite.train])
    assert model.score(suite.images[suite.test], suite.target[suite.test]) >= 0.992
    assert model[0].converged_.all()
