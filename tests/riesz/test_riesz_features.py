"""RieszFilterbank and RieszCovariance, on images and volumes."""

import numpy as np
import pytest
import riesz_oracles as oracles
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from skriesz import RieszCovariance, RieszFilterbank, Scan, riesz_transform, with_regions
from skriesz._input.batches import Batch
from skriesz.datasets import make_textures
from skriesz.riesz._log_covariance import Weighting
from skriesz.riesz._sampling import Sampler
from skriesz.riesz._tensor import _structure_tensors, tensor_aligned_energies

SETTINGS = RieszFilterbank().fit([np.eye(32)]).settings_
sides, seeds = st.integers(32, 70), st.integers(0, 2**16)


def change(features, reference):
    return np.max(
        np.linalg.norm(features - reference, axis=-1) / np.linalg.norm(reference, axis=-1)
    )


def seamless(seed, *shape):
    """Standardised noise whose opposite edges agree, so that it is filtered as it is."""
    image = np.pad(np.random.default_rng(seed).normal(size=np.subtract(shape, 1)), (0, 1), "wrap")
    return (image - image.mean()) / image.std()


@pytest.mark.parametrize("shape", [(200, 230), (50, 60, 64)])
def test_energies_are_mean_absolute_responses(shape):
    image, options = seamless(0, *shape), {"spatial_dims": len(shape)}
    maps = riesz_transform(image, 3, 2, **options)
    interior = maps[:, :, *[slice(4, -4)] * len(shape)]
    expected = np.abs(interior).mean(axis=tuple(range(2, maps.ndim))).ravel()
    np.testing.assert_allclose(
        RieszFilterbank(3, 2, keep_contrast=True, **options).fit_transform([image])[0],
        expected,
        rtol=0.03,
    )


@pytest.mark.parametrize("shape", [(64, 81), (30, 33, 28)])
def test_energies_are_divided_by_the_literal_contrast(shape):
    image, options = ndimage.gaussian_filter(seamless(0, *shape), 1), {"spatial_dims": len(shape)}
    image = np.pad(image, (0, 1), "wrap")
    kept, divided = (
        RieszFilterbank(2, 2, keep_contrast=keep, **options).fit_transform([image])
        for keep in (True, False)
    )
    np.testing.assert_allclose(kept / divided, oracles.contrast(image), rtol=0.01)


@pytest.mark.parametrize("size", [64, 96, 128, 200, 256])
@pytest.mark.parametrize("period", [4, 8])
def test_sample_points_do_not_lock_onto_a_gratings_phase(size, period):
    phases = np.linspace(0, np.pi, 8, endpoint=False)[:, None, None]
    gratings = np.cos(2 * np.pi * np.indices((size, size))[1] / period + phases)
    energies = RieszFilterbank(1, 2, keep_contrast=True).fit_transform(gratings).max(axis=1)
    np.testing.assert_allclose(energies, 2 / np.pi, rtol=0.1)


def test_shading_does_not_ring_at_the_edges(monkeypatch):
    image = seamless(0, 96, 96)
    shaded = image + np.linspace(0, 40, 96) + np.linspace(0, 20, 96)[:, None]
    plain, with_shading = RieszCovariance().fit_transform([image, shaded])
    assert change(with_shading, plain) < 0.05
    monkeypatch.setattr("skriesz._spectra.spectra.remove_seams", lambda *_, **__: None)
    assert change(RieszCovariance().fit_transform([shaded]), plain) > 0.3


@given(
    sides, sides, st.integers(1, 10), st.integers(1, 3), st.floats(1e-3, 1e3), st.floats(-1e4, 1e4)
)
def test_aligned_features_ignore_quarter_turns_gain_and_offset(
    height, width, order, turns, gain, offset
):
    image = make_textures(4, 1, (height, width), noise=0.2)[0][3]
    for features in RieszFilterbank(order, 3, "first"), RieszCovariance(order, 2):
        original, changed = features.fit_transform([image, gain * np.rot90(image, turns) + offset])
        np.testing.assert_allclose(changed, original, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("features", [RieszFilterbank(5, 3, "first"), RieszCovariance()], ids=repr)
def test_aligned_features_follow_any_rotation(features):
    disc = [np.hypot(*np.indices((160, 160)) - 79.5) < 80] * 5
    upright, turned = (
        with_regions(make_textures(5, 1, 160, rotate=r)[0], disc) for r in (False, True)
    )
    assert change(features.fit_transform(turned), features.transform(upright)) < 0.05


def test_unaligned_energies_turn_with_the_image():
    image = make_textures(1, 1)[0][0]
    upright, turned = RieszFilterbank(4, 1).fit_transform([image, np.rot90(image)])
    np.testing.assert_allclose(turned, upright[::-1], rtol=1e-4)
    assert change(turned, upright) > 1


@pytest.mark.parametrize(("order", "n_scales"), [(1, 1), (2, 2), (4, 3), (5, 4)])
def test_covariance_features_equal_the_literal_ones(order, n_scales):
    image = seamless(order, 32, 32)  # Small enough to be sampled at every pixel.
    constants = Weighting()
    pooling = (
        Sampler(Batch(image[None, None].astype("f4"), (1, 1)), SETTINGS).pooling[0].astype(float)
    )
    energies, means, logarithm, octaves = oracles.covariance_features(
        image, order, n_scales, pooling, constants.ridge, constants.energy_floor
    )
    rows, columns = np.tril_indices(len(means))
    decay, band_decay = constants.scale_decay**octaves, constants.scale_decay ** np.unique(octaves)
    logarithm *= np.outer(decay, decay)
    expected = np.r_[
        constants.energy_weight * ((energies - energies[0].mean()) * band_decay[:, None]).ravel(),
        constants.mean_weight * means * decay**2,
        logarithm[rows, columns] * np.where(rows == columns, 1, np.sqrt(2)),
    ]
    features = RieszCovariance(order, n_scales).fit_transform([image])[0]
    np.testing.assert_allclose(features, expected, atol=0.015)
    # The exact matrix logarithm is the definition, and docs/saving.md states this tolerance.
    assert change(features, expected) < 0.01


def test_feature_names_say_scale_and_component():
    image = [np.eye(40)]
    names = RieszFilterbank(2, 2).fit(image).get_feature_names_out()
    assert names[[0, -1]].tolist() == ["scale1_riesz_0_2", "scale2_riesz_2_0"]
    names = RieszCovariance().fit(image).get_feature_names_out()
    assert {"log_energy_scale1.5_norm4", "log_cov_scale1_signed0_scale2_across1"} <= set(names)


VOLUME_FEATURES = [
    RieszCovariance(spatial_dims=3),
    *(RieszFilterbank(order, 3, "first", spatial_dims=3) for order in (1, 2, 3, 4)),
]


@pytest.mark.parametrize("features", VOLUME_FEATURES, ids=repr)
def test_volume_features_ignore_the_cubes_24_rotations(features):
    volume = make_textures(4, 1, (22, 25, 28), spatial_dims=3, rotate=True)[0][3]
    turned = []
    for matrix in Rotation.create_group("O").as_matrix().round():
        axes = np.abs(matrix).argmax(axis=1)
        turned.append(np.flip(volume.transpose(axes), np.flatnonzero(matrix.sum(axis=1) < 0)))
    table = features.fit_transform(turned)
    assert len(table) == 24
    assert change(table, table[0]) < 1e-3


@pytest.mark.parametrize("features", VOLUME_FEATURES, ids=repr)
def test_volume_features_follow_any_rotation(features):
    # Only a ball holds the same part of the texture after a rotation.
    ball = [np.linalg.norm(np.indices((64,) * 3) - 31.5, axis=0) < 32] * 12
    upright, turned = (
        with_regions(make_textures(12, 1, 64, spatial_dims=3, rotate=r)[0], ball)
        for r in (False, True)
    )
    assert change(features.fit_transform(turned), features.transform(upright)) < 0.05


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_tensor_alignment_equals_rotating_each_voxels_polynomial(order):
    sampled = Sampler(
        Batch(seamless(order, 9, 10, 8)[None, None].astype("f4"), (1, 1, 1)), SETTINGS
    )
    tensors = _structure_tensors(sampled.responses(1, 1), sampled.responses(2, 1), sampled, 1)
    tensors = tensors[0].astype(float)[[[0, 1, 2], [1, 3, 4], [2, 4, 5]]]
    axes = np.linalg.eigh(np.moveaxis(tensors, -1, 0))[1]
    # Fit the aligned components to the response's values in many directions.
    directions = np.random.default_rng(0).normal(size=(3, 40))
    directions *= np.pi / 2 / np.linalg.norm(directions, axis=0)

    def templates(omega):
        return np.array(
            [oracles.transfer(omega, i, 1) * 1j**order for i in oracles.indices(order, 3)]
        ).real

    values = np.einsum(
        "cp,cpk->kp",
        sampled.responses(order, 1)[0],
        templates(np.moveaxis(axes @ directions, 1, 0)),
    )
    expected = np.abs(np.linalg.lstsq(templates(directions).T, values)[0]) @ sampled.pooling[0]
    np.testing.assert_allclose(tensor_aligned_energies(sampled, order, 1)[0], expected, rtol=1e-3)


@pytest.mark.parametrize("features", VOLUME_FEATURES[::2], ids=repr)
def test_scans_of_different_spacings_get_comparable_features(features):
    def scan(spacing):
        shape = [round(96 / size) for size in spacing]
        volume = make_textures(4, 1, shape, spatial_dims=3, rotate=True, spacing=spacing)[0][3]
        return Scan(volume, spacing=np.multiply(spacing, 2))

    table = features.fit_transform([scan((1, 1, 1)), scan((0.75, 0.75, 1.5)), scan((1.5, 1.2, 1))])
    assert features.resolution_ == 3
    assert change(table, table[0]) < 0.03


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (RieszFilterbank(5, align="first", spatial_dims=3), "from 0 to 4"),
        (RieszFilterbank(11, spatial_dims=3), "from 0 to 10"),
        (RieszCovariance(7, spatial_dims=3), "from 1 to 6"),
        (RieszCovariance(12, 12), "limit of 256"),
        (RieszFilterbank(align=True), "align must be one of"),
    ],
)
def test_parameters_past_their_limits_are_refused(features, message):
    with pytest.raises(ValueError, match=message):
        features.fit(np.ones((2, 8, 8, 8)))
