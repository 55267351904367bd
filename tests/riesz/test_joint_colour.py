import numpy as np
import pytest
from coloured import as_grey, two_by_two
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage

from skriesz import RieszCovariance, RieszFilterbank, Scan, TextureRetriever, feature_cache
from skriesz._input.batches import Batch
from skriesz._input.colours import luminance, opponents
from skriesz._kernels.colours import small_logarithms
from skriesz.riesz._invariants import Degrees, Invariants
from skriesz.riesz._sampling import Sampler

X, Y = two_by_two(3)
JOINT = RieszCovariance(n_scales=2, color="joint").fit(X)
TABLE, NAMES = JOINT.transform(X), JOINT.get_feature_names_out().astype(str)
N_TEXTURE = JOINT.count_texture_columns()


@given(st.integers(1, 6), st.sampled_from(["u1", "u2", "i2", "f4", ">f8"]), st.integers(0, 99))
def test_opponents_are_each_channel_less_the_mean_of_those_before(n_channels, dtype, seed):
    stack = np.random.default_rng(seed).integers(0, 256, (2, 5, 7, n_channels)).astype(dtype)
    values = stack.astype(float)
    grey = values @ [0.299, 0.587, 0.114] if n_channels == 3 else values.mean(-1)
    expected = [grey, *(values[..., k] - values[..., :k].mean(-1) for k in range(1, n_channels))]
    np.testing.assert_allclose(opponents(stack), np.stack(expected, 1), atol=1e-4)
    np.testing.assert_allclose(luminance(stack), grey, atol=1e-4)


def test_joint_features_begin_with_those_of_luminance():
    plain = RieszCovariance(n_scales=2).fit(X)
    np.testing.assert_allclose(TABLE[:, :N_TEXTURE], plain.transform(X), atol=1e-5)
    assert list(NAMES[:N_TEXTURE]) == list(plain.get_feature_names_out())
    assert len(set(NAMES)) == TABLE.shape[1] == len(JOINT.get_feature_wavelengths())


def test_means_and_pixel_covariance_follow_their_definition():
    # Colours that are constant over the cells, and a region that keeps clear of the edges.
    random = np.random.default_rng(0)
    image = [90, 120, 60] + random.normal(size=(600, 600, 3)) @ random.normal(size=(3, 3)) * 100
    image = ndimage.gaussian_filter(image, (8, 8, 0), mode="wrap")
    found = dict(zip(NAMES, JOINT.transform([image])[0], strict=True))
    pixels = image.reshape(-1, 3)
    sizes = np.sqrt(np.mean(pixels**2, axis=0))
    means = [found[f"mean_{colour}"] for colour in ("red", "green", "blue")]
    np.testing.assert_allclose(means, 5 * pixels.mean(0) / np.sqrt(np.mean(sizes**2)), rtol=2e-3)
    mixed = pixels / sizes @ linalg.helmert(3, full=True).T / np.sqrt(3)
    logarithm = linalg.logm(np.cov(mixed.T) + 1e-6 * np.eye(3)) * (
        np.eye(3) + np.tri(3, k=-1) * 2**0.5
    )
    entries = [value for name, value in found.items() if name.startswith("log_cov_pixel")]
    np.testing.assert_allclose(entries, 0.35 * logarithm[np.tril_indices(3)], atol=0.02)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / 255,
        lambda x: x.astype("u2") * 257,
        lambda x: x.astype("f4") * 0.37,
        lambda x: x * 1e-40,
        lambda x: x * 1e200,
        lambda x: np.rot90(x, axes=(1, 2)),
        lambda x: x[:, ::-1],
    ],
)
def test_exposure_type_and_quarter_turns_do_not_matter(change):
    np.testing.assert_allclose(JOINT.transform(change(X)), TABLE, atol=2e-3)


@given(st.lists(st.floats(0.3, 3), min_size=3, max_size=3))
def test_the_covariances_of_colours_ignore_the_white_balance(gains):
    columns = [
        name.count("opponent") and "norm" not in name and "_signed" not in name for name in NAMES
    ]
    columns = np.array(columns, bool) & np.char.startswith(NAMES, ("log_cov_scale"))
    columns &= [name.count("scale") == 2 for name in NAMES]
    assert columns.sum() == 15
    np.testing.assert_allclose(
        JOINT.transform(X[:1] * gains)[0, columns], TABLE[0, columns], atol=0.02
    )


def test_texture_in_colour_alone_is_seen():
    fields = np.random.default_rng(0).normal(size=(3, 64, 64))
    fields = [
        ndimage.gaussian_filter(field, sigma)
        for field, sigma in zip(fields, (1, 1, 3), strict=True)
    ]
    shade = np.random.default_rng(1).normal(128, 5, (64, 64, 1))
    fine, other, coarse = JOINT.transform(
        [shade + np.multiply.outer(20 * f / f.std(), [0.587, -0.299, 0]) for f in fields]
    )
    np.testing.assert_allclose(fine[:N_TEXTURE], coarse[:N_TEXTURE], atol=1e-3)
    assert np.linalg.norm(fine - coarse) > 2 * np.linalg.norm(fine - other)


@pytest.mark.parametrize("n_channels", [1, 2, 4, 8, 9, 40])
@pytest.mark.parametrize("grid", [(40, 40), (20, 20, 20)])
def test_any_number_of_channels_in_images_and_volumes(n_channels, grid):
    random = np.random.default_rng(0)
    samples = random.normal(10, 1, (3, n_channels, *grid))
    smooth = ndimage.gaussian_filter(random.normal(size=grid), 1.5)
    samples[2, -1] = 10 + smooth / smooth.std()
    model = RieszCovariance(2, 2, color="joint", channel_axis=0, spatial_dims=len(grid))
    table = model.fit_transform(samples)
    assert table.shape[1] == len(set(model.get_feature_names_out())) < 3500
    assert np.linalg.norm(table[0] - table[2]) > 1.5 * np.linalg.norm(table[0] - table[1])


@pytest.mark.parametrize("radius", [5, 20])
def test_pixels_outside_a_region_have_no_effect(radius):
    disc = np.hypot(*np.indices((48, 48)) - 24) < radius
    spoiled = np.where(disc[..., None], X[0], [np.nan, 0, 1e9])
    with pytest.warns(UserWarning, match="too small") if radius == 5 else np.errstate():
        kept, lost = JOINT.transform([Scan(X[0], disc), Scan(spoiled, disc)])
    np.testing.assert_allclose(kept, lost, atol=1e-3)
    is_held = JOINT.get_feature_wavelengths() <= (4 if radius == 5 else 8)
    np.testing.assert_array_equal(np.isfinite(kept), is_held)
    means = np.isin(NAMES, ["mean_red", "mean_green", "mean_blue"])
    np.testing.assert_allclose(kept[means], TABLE[0, means], rtol=0.02)


def test_keep_contrast_keeps_measured_means():
    scans = np.random.default_rng(0).normal([[[-100]], [[40]], [[60]]], 10, (3, 48, 48))
    model = RieszCovariance(color="joint", keep_contrast=True).fit(scans)
    means = model.transform(scans)[:, list(model.get_feature_names_out()).index("mean_channel0")]
    centre, deviation = model.intensities_[:, 0]
    np.testing.assert_allclose(centre + deviation * means / 2, [-100, 40, 60], atol=0.5)
    np.testing.assert_allclose([centre, deviation], [scans.mean(), scans.std()])


@pytest.mark.parametrize("value", [0, 255, (255, 0, 0)])
def test_flat_images_have_finite_features(value):
    assert np.isfinite(JOINT.transform([np.full((48, 48, 3), value, "u1")])).all()


def test_auto_is_joint_only_for_colour():
    grey = as_grey(X)
    fits = [grey, grey[..., None].repeat(3, -1), [*grey[:6], *X[6:]], X]
    assert [RieszCovariance(color="auto").fit(f).n_channels_ for f in fits] == [None, None, 3, 3]


def test_the_cache_tells_colours_of_one_texture_apart():
    image = np.random.default_rng(0).integers(0, 64, (32, 32, 1))
    images = [image + np.array(colour) for colour in ([10, 20, 30], [90, 100, 110])]
    expected = JOINT.transform(images)
    with feature_cache():
        np.testing.assert_array_equal([JOINT.transform([x])[0] for x in images], expected)


def test_other_transformers_say_that_they_cannot_join_channels():
    with pytest.raises(ValueError, match="cannot describe channels together"):
        RieszFilterbank(color="joint").fit(X)


def test_the_retriever_uses_colour_and_matches_grey_images_by_texture():
    queries, truth = two_by_two(5, seed=1)
    assert TextureRetriever().fit(X, Y).score(queries, truth) == 1
    # The only grey images in the index are of the other texture.
    retriever = TextureRetriever().fit([*X[Y < 2], *as_grey(X[Y >= 2])], np.sort(Y) // 2)
    assert retriever.score(as_grey(queries), truth // 2) == 1
    assert retriever.score(queries, truth // 2) == 1


@pytest.mark.parametrize(
    ("order", "grid"), [(1, (24, 24)), (2, (24, 24)), (5, (24, 24)), (4, (12, 12, 12))]
)
def test_the_isotropic_response_is_recovered_from_the_channels(order, grid):
    pixels = np.random.default_rng(0).normal(size=(2, 1, *grid)).astype("f4")
    sampler = Sampler(Batch(pixels, (1.0,) * len(grid)), JOINT.settings_)
    invariants, found = Invariants(order, 2, 2, Degrees()), np.empty((2, 2, sampler.n_points), "f4")
    invariants.recover_isotropic(invariants.compute(sampler), len(grid), found)
    np.testing.assert_allclose(found, [sampler.responses(0, j)[:, 0] for j in (1, 2)], atol=1e-5)


@given(st.integers(1, 8), st.integers(1, 8), st.integers(0, 999))
def test_small_logarithms_are_exact_over_many_decades(n, rank, seed):
    random = np.random.default_rng(seed)
    factor = random.normal(size=(n, rank)) * 10.0 ** random.uniform(-4, 0, rank)
    values, vectors = np.linalg.eigh(factor @ factor.T + 1e-6 * np.eye(n))
    found = small_logarithms((factor @ factor.T)[None], 1e-6)[0]
    np.testing.assert_allclose(found, vectors * np.log(values) @ vectors.T, atol=1e-6)
