import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skriesz import CurveletPOFeatures, KDEFeatures, Scan, symmetric_kl
from skriesz.datasets import make_textures

both = pytest.mark.parametrize("kind", [CurveletPOFeatures, KDEFeatures])
ALIGNMENTS = ["global", "per_scale", "energy"]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def stripes(degrees, shape=(96, 96)):
    """Waves at three scales that all travel at this angle."""
    down, right = np.indices(shape)
    along = right * np.cos(np.radians(degrees)) - down * np.sin(np.radians(degrees))
    return sum(np.cos(2 * np.pi * along / wavelength) for wavelength in (4.3, 8.3, 15))


def angle_error(found, expected):
    return np.max(abs((found - np.asarray(expected) + 90) % 180 - 90))


def change(a, b):
    return np.linalg.norm(a - b) / np.linalg.norm(b)


def bands_of(features, image):
    return features.image_bands(image, features.align)[0]


@pytest.mark.parametrize(("kind", "size"), [(CurveletPOFeatures, 84), (KDEFeatures, 840)])
def test_default_sizes_are_the_papers(kind, size):
    features = kind()
    assert features.fit_transform(noise(2, 64, 64)).shape == (2, size)
    assert len(set(features.get_feature_names_out())) == size


def test_moments_are_those_of_the_magnitudes():
    image = make_textures(1, 1)[0][0]
    features = CurveletPOFeatures(scale_weights=None).fit([image])
    scales = [b.gains[0] * b.magnitudes[0].astype(float) for b in bands_of(features, image)]
    expected = [(band.mean(), band.std()) for scale in scales for band in scale]
    assert_allclose(features.transform([image])[0], np.ravel(expected), rtol=1e-9)


@pytest.mark.parametrize("wedges", ["polar", "cartesian"])
def test_white_noise_has_unit_power_at_every_scale(wedges):
    features = CurveletPOFeatures(wedges=wedges, scale_weights=None)
    powers = (features.fit_transform(noise(8, 256, 256)) ** 2).mean(axis=0).reshape(42, 2).sum(1)
    assert_allclose([part.mean() for part in np.split(powers, [1, 9, 25, 41])], 1, rtol=0.06)


def test_papers_weights_halve_at_every_second_scale():
    images = noise(1, 64, 64)
    weighted = CurveletPOFeatures(scale_weights="paper").fit_transform(images)
    plain = CurveletPOFeatures(scale_weights=[1] * 5).fit_transform(images)
    assert_allclose((weighted / plain)[0], np.repeat([0.25, 0.25, 0.5, 0.5, 1], [2, 16, 32, 32, 2]))


@given(st.integers(2, 40), st.floats(0.25, 4), st.booleans())
def test_binned_densities_match_a_literal_kernel_sum(n_bins, bandwidth, masked):
    image = stripes(20, (64, 64)) + 0.1 * noise(64, 64)
    image = np.ma.masked_array(image, masked & np.eye(64, dtype=bool))
    features = KDEFeatures(n_bins=n_bins, bandwidth=bandwidth).fit([image])
    features.settings_["corrects_regions"] = False  # So that the region is filtered in place.
    expected = []
    for bands, grid in zip(bands_of(features, image), features.grids_, strict=True):
        logs = np.clip(np.log(bands.gains[0] * bands.magnitudes[0]), grid[0], grid[-1])
        kernels = np.exp(-0.5 * ((logs[..., None] - grid) / (bandwidth * (grid[1] - grid[0]))) ** 2)
        sums = bands.weights[0] @ kernels
        expected.extend(sums / sums.sum(axis=1, keepdims=True))
    found = features.transform([image]).reshape(42, n_bins)
    assert (abs(found - expected).max(axis=1) < 0.01 * np.max(expected, axis=1)).all()
    assert found.min() > 0
    assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("align", ["per_scale", "energy"])
def test_each_scale_starts_at_its_principal_wedge(align):
    image = make_textures(1, 1, rotate=50.0, noise=1)[0][0]
    features = CurveletPOFeatures(wedges="cartesian", align=align).fit([image])
    aligned = bands_of(features, image)
    unaligned = features.image_bands(image, None)[0]
    for found, plain in zip(aligned[1:-1], unaligned[1:-1], strict=True):
        bands, step = plain.magnitudes[0], align == "per_scale"
        scores = [np.sum(bands[k] * bands[(k + step) % len(bands)]) for k in range(len(bands))]
        assert_array_equal(found.magnitudes[0], np.roll(bands, -np.argmax(scores), axis=0))


@pytest.mark.parametrize("wedges", ["polar", "cartesian"])
@pytest.mark.parametrize(("align", "error"), [("global", 2), ("per_scale", 15), ("energy", 15)])
def test_orientation_is_counter_clockwise_across_the_stripes(wedges, align, error):
    angles = np.array([0, 17, 45, 71, 90, 128, 176])
    images = [stripes(angle, (96, 120)) for angle in angles]
    found = CurveletPOFeatures(wedges=wedges, align=align).fit(images).principal_orientation(images)
    assert found.shape == ((7,) if align == "global" else (7, 3))
    assert ((found >= 0) & (found < 180)).all()
    assert angle_error(found.T, angles) < error


def test_turning_an_image_adds_to_its_orientation():
    turned = ndimage.rotate(stripes(10, (128, 128)), 30, reshape=False)[24:-24, 24:-24]
    assert angle_error(KDEFeatures().fit([turned]).principal_orientation([turned]), 40) < 2


@both
@pytest.mark.parametrize("align", ALIGNMENTS)
@pytest.mark.parametrize("wedges", ["polar", "cartesian"])
def test_quarter_turns_change_nothing(kind, align, wedges):
    image = make_textures(1, 1, (64, 75), rotate=20.0, noise=1)[0][0]
    table = kind(wedges=wedges, align=align).fit_transform([np.rot90(image, k) for k in range(4)])
    assert_allclose(table, table[[0] * 4], atol=1e-4)


@both
def test_alignment_removes_most_of_a_rotation(kind):
    images = [stripes(angle, (128, 128)) + noise(128, 128) for angle in (5, 38)]
    aligned, unaligned = (change(*kind(align=a).fit_transform(images)) for a in ("global", None))
    assert aligned < 0.4 * unaligned


@both
def test_features_do_not_depend_on_the_batch_or_on_threads(kind):
    images = noise(40, 64, 64)
    features = kind().fit(images)
    table = features.transform(images)
    assert_allclose(features.transform(images[7:8])[0], table[7], atol=1e-6)
    assert_array_equal(features.set_params(n_jobs=2).transform(images), table)


@both
def test_image_size_matters_little(kind):
    features = kind(align=None).fit(noise(4, 128, 128))
    small, large = (features.transform(noise(16, *s)).mean(0) for s in [(97, 120), (256, 200)])
    assert change(small, large) < 0.08


@both
@pytest.mark.parametrize("spacing", [(0.5, 0.5), (1, 0.4), (0.3, 1)])
def test_spacing_gives_the_features_of_the_same_physical_texture(kind, spacing):
    def scan(spacing):
        shape = [round(120 / size) for size in spacing]
        image = make_textures(1, 1, shape, rotate=25.0, spacing=spacing)[0][0]
        return Scan(image, spacing=spacing)

    scans = [scan((1, 1)), scan(spacing)]
    features = kind()
    assert change(*features.fit_transform(scans)) < 0.1
    assert angle_error(*features.principal_orientation(scans)) < 1


@both
def test_masked_pixels_have_no_effect(kind):
    image, outside = noise(70, 70), np.hypot(*(np.indices((70, 70)) - 30)) > 28
    pair = [np.ma.masked_array(x, outside) for x in (image, np.where(outside, np.nan, image))]
    assert_array_equal(*kind().fit_transform(pair))


@pytest.mark.parametrize("use_surroundings", [False, True])
def test_only_the_region_is_described(use_surroundings):
    outside = np.hypot(*(np.indices((160, 160)) - 80)) > 50
    texture = stripes(30, (160, 160)) + noise(160, 160)
    mixed = np.ma.masked_array(np.where(outside, stripes(100, (160, 160)), texture), outside)
    features = CurveletPOFeatures(use_surroundings=use_surroundings)
    assert change(*features.fit_transform([mixed, texture])) < 0.2
    assert angle_error(features.principal_orientation([mixed]), 30) < 2


@both
@pytest.mark.filterwarnings("ignore:n_scales=")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("align", [None, *ALIGNMENTS])
@pytest.mark.parametrize("use_surroundings", [False, True])
def test_degenerate_images_give_finite_features_and_such_regions_none(
    kind, align, use_surroundings
):
    rows, columns = np.indices((50, 50))
    regions = [rows == 9, rows == columns, (rows == 0) & (columns == 49), rows * columns % 49 == 1]
    images = [np.ma.masked_array(noise(50, 50), ~region) for region in regions]
    images += [np.ones((64, 64)), noise(1, 1), noise(1, 30), noise(3, 2)]
    features = kind(align=align, use_surroundings=use_surroundings)
    with pytest.warns(UserWarning, match="largest useful n_scales|too small or too thin"):
        table = features.fit_transform(images)
    assert np.isnan(table[:4]).all()
    assert np.isfinite(table[4:]).all()
    assert np.isfinite(features.fit_transform(images[4:5])).all()


def test_grids_follow_the_contrast_that_is_kept():
    images = noise(3, 64, 64)
    small, large = (KDEFeatures(keep_contrast=True).fit(gain * images) for gain in (1, 1000))
    assert_allclose(large.grids_ - small.grids_, np.log(1000), atol=1e-5)
    assert_allclose(large.transform(1000 * images), small.transform(images), atol=1e-4)


def test_channels_are_aligned_apart():
    image = np.stack([stripes(angle) for angle in (10, 60, 140)], axis=-1)
    features = CurveletPOFeatures(color="channels").fit([image])
    assert angle_error(features.principal_orientation([image]), [[10, 60, 140]]) < 2


@both
def test_two_scales_have_no_wedges(kind):
    features = kind(2, align="per_scale").fit(noise(3, 16, 16))
    assert features.get_feature_names_out()[-1].startswith("scale1_")
    assert features.principal_orientation(noise(3, 16, 16)).shape == (3, 0)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (KDEFeatures(n_bins=1), "n_bins"),
        (KDEFeatures(bandwidth=0), "bandwidth"),
        (KDEFeatures(align="first"), "align"),
        (KDEFeatures(spatial_dims=3), "2-D only"),
        (CurveletPOFeatures(scale_weights=[1, 2]), "each of the 5 scales"),
        (CurveletPOFeatures(scale_weights=[1, 1, 1, 1, np.nan]), "scale_weights"),
    ],
)
def test_bad_parameters_are_named(features, message):
    with pytest.raises(ValueError, match=message):
        features.fit(noise(2, 64, 64))


def test_classes_lie_apart_at_any_rotation():
    images, labels = make_textures(4, 5, 96, rotate=True)
    distances = pairwise_distances(CurveletPOFeatures().fit_transform(images))
    assert np.mean(labels[distances.argsort()[:, 1]] == labels) >= 0.9


def test_grid_search_runs_with_the_divergence():
    model = make_pipeline(KDEFeatures(), KNeighborsClassifier(metric=symmetric_kl))
    grid = {
        "kdefeatures__n_scales": [4, 5],
        "kdefeatures__n_bins": [10, 20],
        "kneighborsclassifier__n_neighbors": [1, 3],
    }
    search = GridSearchCV(model, grid, cv=2, error_score="raise")
    assert search.fit(*make_textures(3, 10, 96, rotate=True)).best_score_ > 0.85
