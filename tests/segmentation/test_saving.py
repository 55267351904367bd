import nibabel
import numpy as np

from skriesz import TextureSegmenter
from skriesz.datasets import make_textures


def test_a_segmentation_is_saved_on_the_grid_of_its_scan_and_labels(tmp_path):
    textures = make_textures(2, 1, (48, 32, 24), spatial_dims=3, noise=0.2)[0]
    truth = (np.indices((48, 32, 24))[0] >= 18).astype(np.uint8)
    affine = np.array([[0, -1, 0, 9], [0, 0, 1, -4], [-1, 0, 0, 30], [0, 0, 0, 1.0]])
    scan, labels, saved = (tmp_path / f"{name}.nii.gz" for name in ("scan", "labels", "saved"))
    nibabel.save(nibabel.Nifti1Image(np.choose(truth, textures), affine), scan)
    nibabel.save(nibabel.Nifti1Image(truth, affine), labels)
    TextureSegmenter(spatial_dims=3).fit([scan], [labels]).predict_map(scan).save(saved)
    np.testing.assert_allclose(nibabel.load(saved).affine, affine, atol=1e-5)
    assert np.mean(nibabel.load(saved).get_fdata() == truth) > 0.95
