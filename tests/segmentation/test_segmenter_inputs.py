"""Every form of image and of label image, and the refusals."""

import nibabel
import numpy as np
import pytest
from PIL import Image
from segmentation_scenes import discs, halves

from skriesz import Scan, TextureSegmenter

IMAGE, TRUTH, STROKES = halves()
NOISE = np.random.default_rng(0).normal(size=IMAGE.shape)
# Of one luminance: only the colours tell the halves apart.
COLOUR = (120 + 10 * NOISE[..., None] + IMAGE[..., None] * [12, -6.112, 0]).round().astype("u1")


def probabilities(image, labels=TRUTH, **options):
    return TextureSegmenter(**options).fit([image], [labels]).predict_proba([image])[0]


@pytest.fixture(scope="module")
def grey():
    return TextureSegmenter().fit([IMAGE], [TRUTH])


@pytest.fixture(scope="module")
def coloured():
    return TextureSegmenter().fit([COLOUR], [TRUTH])


def test_grey_is_blind_to_gain_and_offset(grey):
    first, *others = grey.predict_proba(
        [IMAGE, 1e-9 * IMAGE, 1e6 + 40 * IMAGE, np.dstack([IMAGE] * 3)]
    )
    np.testing.assert_allclose(others, [first] * 3, atol=1e-3)


def test_keep_contrast_tells_whole_images_apart_by_their_gain():
    images, labels = [NOISE, 3 * NOISE], [np.full(NOISE.shape, label) for label in (0, 1)]
    segmenter = TextureSegmenter(keep_contrast=True).fit(images, labels)
    assert segmenter.score([image[::-1] for image in images], labels) == 1


def test_colour_is_used_whatever_the_exposure_and_the_type(coloured):
    first, *others = coloured.predict_proba([COLOUR, COLOUR / 400, COLOUR.astype("u2") * 257])
    np.testing.assert_allclose(others, [first] * 2, atol=1e-3)
    assert coloured.score([COLOUR[::-1, ::-1]], [TRUTH[:, ::-1]]) > 0.9
    np.testing.assert_allclose(
        probabilities(np.moveaxis(COLOUR, -1, 0), channel_axis=0), first, atol=1e-3
    )


@pytest.mark.parametrize("labels", [[STROKES], None], ids=["strokes", "no labels"])
def test_a_colour_model_labels_grey_by_its_texture_however_it_is_saved(labels):
    grey = 120 + 20 * IMAGE
    tinted = grey[..., None] * np.where(TRUTH[..., None] == 1, [1.1, 0.95, 1], [0.9, 1.05, 1])
    segmenter = TextureSegmenter(2, 0).fit([tinted], labels)
    in_colour, one, three = segmenter.predict([tinted, grey, np.dstack([grey] * 3)])
    assert segmenter.color_ == "joint"
    assert np.mean(one == in_colour) > 0.95
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("image", [IMAGE, np.dstack([IMAGE] * 3)], ids=["one channel", "three"])
def test_a_model_of_separate_channels_refuses_grey(image):
    with pytest.raises(ValueError, match=r'Sample 0 is grey.*color="luminance"'):
        TextureSegmenter(color="channels").fit([COLOUR], [TRUTH]).predict([image])


def test_grey_among_the_training_images_leaves_luminance_and_says_so():
    with pytest.warns(UserWarning, match="Sample 1 is grey and Sample 0 is not"):
        assert TextureSegmenter().fit([COLOUR, IMAGE], [TRUTH] * 2).color_ == "luminance"


@pytest.mark.parametrize("n_channels", [2, 3])
def test_a_faint_channel_counts_beside_strong_ones(n_channels):
    def stack(seed):
        noise = np.random.default_rng(seed).normal(0, 1000, (n_channels - 1, *IMAGE.shape))
        return np.array([*noise, halves(seed=seed)[0]])

    segmenter = TextureSegmenter(channel_axis=0).fit([stack(0)], [TRUTH])
    assert segmenter.score([stack(1)[..., ::-1]], [TRUTH[:, ::-1]]) > 0.85


@pytest.mark.parametrize("labels", [STROKES, None], ids=["strokes", "no labels"])
def test_pixels_outside_a_region_have_no_effect_and_no_label(labels):
    inside = discs(IMAGE.shape, [(48, 64)], 56)
    first, second = (
        TextureSegmenter(2, 0).fit_predict([image], None if labels is None else [labels])[0]
        for image in (Scan(IMAGE, inside), np.ma.masked_invalid(np.where(inside, IMAGE, np.nan)))
    )
    np.testing.assert_array_equal(first.mask, ~inside)
    np.testing.assert_array_equal(first.filled(9), second.filled(9))
    assert abs(np.ma.corrcoef(first.ravel(), TRUTH.ravel())[0, 1]) > 0.9


def test_surroundings_are_seen_if_asked_for():
    region = Scan(IMAGE, discs(IMAGE.shape, [(48, 64)], 12))
    segmenter = TextureSegmenter(keep_contrast=True, use_surroundings=True).fit([IMAGE], [TRUTH])
    whole, part = segmenter.predict_proba([IMAGE, region])
    assert part.count() < part.size
    assert np.abs(whole - part).max() < 1e-5


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (1, 0.3), (0.7, 0.7)])
def test_finer_pixels_give_the_same_regions(spacing):
    segmenter = TextureSegmenter(spacing=1).fit([IMAGE], [TRUTH])
    shape = tuple(round(n / size) for n, size in zip(IMAGE.shape, spacing, strict=True))
    image, truth, _ = halves(shape, seed=1, spacing=spacing)
    region = discs(shape, [np.divide(shape, 2)], max(shape) / 2)
    scans = [Scan(image, spacing=spacing), Scan(image, region, spacing=spacing)]
    assert segmenter.score(scans, [truth] * 2) > 0.9


def test_a_spacing_in_other_units_is_noticed():
    segmenter = TextureSegmenter(spacing=1).fit([IMAGE], [TRUTH])
    with pytest.warns(UserWarning, match="coarser than the resolution"):
        segmenter.predict([Scan(IMAGE, spacing=1000)])
    with pytest.raises(ValueError, match="Check the units"):
        segmenter.predict([Scan(IMAGE, spacing=0.001)])


def test_every_way_of_leaving_pixels_unlabelled_means_the_same(tmp_path):
    palette = Image.fromarray(STROKES.astype("u1"))
    palette.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    palette.save(tmp_path / "strokes.png")
    expected = probabilities(IMAGE, tmp_path / "strokes.png", unlabeled=0)
    for labels in STROKES - 1, np.ma.masked_equal(STROKES, 0), np.where(STROKES, STROKES, np.nan):
        np.testing.assert_array_equal(probabilities(IMAGE, labels), expected)


def test_a_label_file_in_other_axes_lines_up_with_its_scan(tmp_path):
    volume, truth, _ = halves((24, 24, 48))
    flipped = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [-1, 0, 0, 47], [0, 0, 0, 1]])
    stored = truth.transpose(2, 0, 1)[::-1].astype("u1")
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), tmp_path / "scan.nii")
    nibabel.save(nibabel.Nifti1Image(stored, flipped), tmp_path / "labels.nii")
    segmenter = TextureSegmenter(spatial_dims=3)
    [found] = segmenter.fit_predict([tmp_path / "scan.nii"], [tmp_path / "labels.nii"])
    assert np.mean(found == truth) > 0.97


@pytest.mark.parametrize(("labels", "ground"), [(STROKES, 0), ((STROKES - 1).astype("u1"), 255)])
def test_strokes_on_an_unpainted_background_are_refused(labels, ground):
    with pytest.raises(ValueError, match=f"look like strokes.*set unlabeled={ground}"):
        TextureSegmenter().fit([IMAGE], [labels])
    assert len(TextureSegmenter(unlabeled=ground).fit([IMAGE], [labels]).classes_) == 2
    assert len(TextureSegmenter(unlabeled=None).fit([IMAGE], [labels]).classes_) == 3


def test_strokes_on_an_unpainted_background_are_not_scored(grey):
    with pytest.raises(ValueError, match=r"Most labels are 0.*unlabeled=0"):
        grey.score([IMAGE], [STROKES])


def test_thin_objects_in_a_matrix_of_zero_are_no_strokes(recwarn):
    image = NOISE + np.choose(STROKES, [0, -4, 4])
    TextureSegmenter().fit([image], [STROKES == 1])
    assert TextureSegmenter().fit([IMAGE], [TRUTH - 1]).classes_.tolist() == [0, 1]
    assert not recwarn
    with pytest.warns(UserWarning, match=r"learned as a class.*napari, set unlabeled=0"):
        assert TextureSegmenter().fit([image], [STROKES]).classes_.tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (5, 2), (30, 30)])
def test_tiny_and_blank_images_get_probabilities(grey, shape):
    for found in grey.predict_proba([NOISE[: shape[0], : shape[1]], np.zeros(shape)]):
        np.testing.assert_allclose(found.sum(axis=-1), np.ones(shape), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, [IMAGE], None, "set n_classes"),
        ({}, IMAGE, TRUTH, r"pass \[X\]"),
        ({}, [IMAGE], TRUTH, r"pass \[y\]"),
        ({}, [IMAGE], [TRUTH] * 2, "1 images and 2 label images"),
        ({}, [IMAGE] * 2, [0, 1], "use TextureClassifier"),
        ({}, [IMAGE], [TRUTH.T], r"its label image \(128, 96\)"),
        ({}, [IMAGE], [COLOUR], "one number for each class"),
        ({}, [IMAGE], [TRUTH / 3], "not whole numbers"),
        ({}, [IMAGE], [np.arange(IMAGE.size).reshape(IMAGE.shape)], "limit of 255 classes"),
        ({}, [IMAGE], [np.full(IMAGE.shape, -1)], "no labelled pixel"),
        ({}, [np.where(STROKES, np.nan, IMAGE)], [TRUTH], "NaN or infinity"),
        ({}, [Scan(np.ones((8, 8, 8)), slice_axis=0)], [TRUTH], "spatial_dims=3"),
        ({"n_classes": 3}, [IMAGE], [TRUTH], "have 2 classes"),
        ({"n_classes": 1}, [IMAGE], None, "n_classes must be"),
        ({"n_classes": 2}, [np.ones((32, 32))], None, "too uniform"),
        ({"unlabeled": "0"}, [IMAGE], [TRUTH], "unlabeled must be"),
        ({"color": "rgb"}, [IMAGE], [TRUTH], "color must be"),
        ({"classifier": "forest"}, [IMAGE], [TRUTH], "classifier must be"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(options, X, y, message):
    with pytest.raises(ValueError, match=message):
        TextureSegmenter(**options).fit(X, y)


def test_label_files_in_another_order_are_refused():
    with pytest.raises(ValueError, match=r"Sample 0 \(a.png\) is paired with labels/b.tif"):
        TextureSegmenter().fit(["a.png", "b.png"], ["labels/b.tif", "labels/c.tif"])


def test_soft_edges_are_refused_and_many_thin_strokes_are_not():
    painted = Image.fromarray((100 * STROKES).astype("u1"))
    blurred = painted.resize((37, 23)).resize(painted.size)
    with pytest.raises(ValueError, match="soft edges"):
        TextureSegmenter(unlabeled=0).fit([IMAGE], [blurred])
    thin = np.zeros(IMAGE.shape, int)
    thin[4:44:4, 5:25] = np.arange(1, 11)[:, None]
    assert len(TextureSegmenter(unlabeled=0).fit([IMAGE], [thin]).classes_) == 10


def test_strokes_on_white_are_refused_although_0_means_no_label():
    with pytest.raises(ValueError, match="set unlabeled=255"):
        TextureSegmenter(unlabeled=0).fit([IMAGE], [np.where(STROKES > 0, STROKES, 255)])
