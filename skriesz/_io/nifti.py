"""NIfTI files, in millimetres and in one axis order."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from skriesz._utils.extras import import_extra
from skriesz._utils.limits import check_size

_MILLIMETRES = {1: 1000.0, 3: 0.001}  # By unit code: metre, micron. Others mean millimetres.


class NiftiFile:
    """A file's grid, from its header alone, and its voxels on demand.

    Axes are flipped and swapped to run to the right, the front and the top (RAS+), so that a
    scan, its mask and the rest of a cohort agree however they were stored. Nothing is resampled.
    """

    def __init__(self, path: str) -> None:
        nibabel = import_extra("nibabel", "nifti")
        self._orientations = nibabel.orientations
        self._image = nibabel.load(path, mmap=False)
        header, stored = self._image.header, self._image.shape
        if len(stored) < 2 or any(length != 1 for length in stored[3:]):
            raise ValueError(
                f"{path} has shape {stored}, which is not one image or volume. Save each volume "
                "as a file of its own, as nibabel.four_to_three does."
            )
        check_size(path, stored)
        self._stored_shape = (*stored, 1)[:3]

        # Without a code the file has no orientation, and nibabel's stand-in would flip an axis.
        is_placed = header["sform_code"] or header["qform_code"]
        affine = self._image.affine.copy() if is_placed else np.eye(4)
        steps = np.linalg.norm(affine[:3, :3], axis=0)
        sizes = _voxel_sizes(header["pixdim"][1:4], steps, self._stored_shape, path)
        affine[:3, :3] *= sizes / steps
        affine[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1.0)

        self._turn = self._orientations.io_orientation(affine)
        self.reoriented = self._turn.tolist() != [[0, 1], [1, 1], [2, 1]]
        self.affine = affine @ self._orientations.inv_ornt_aff(self._turn, self._stored_shape)
        axes = [
            # Six digits are all that the header holds, and equal spacings should compare equal.
            (self._stored_shape[axis], float(f"{np.linalg.norm(affine[:3, axis]):.6g}"))
            for axis in np.argsort(self._turn[:, 0])
            if axis < 2 or self._stored_shape[2] > 1  # A single slice is a 2-D image.
        ]
        self.shape, self.spacing = zip(*axes, strict=True)

    def read(self) -> np.ndarray:
        """The voxels: in their stored type, or in the smallest float that holds their scaling."""
        proxy = self._image.dataobj
        voxels = proxy.get_unscaled().reshape(self._stored_shape)
        voxels = self._orientations.apply_orientation(voxels, self._turn).reshape(self.shape)
        if voxels.dtype.names:
            return structured_to_unstructured(voxels)[..., :3]
        if (proxy.slope, proxy.inter) != (1, 0):
            keeps_steps = abs(proxy.inter) < 2**20 * abs(proxy.slope)
            voxels = voxels.astype(np.promote_types(voxels.dtype, "f4" if keeps_steps else "f8"))
            voxels *= proxy.slope
            voxels += proxy.inter
        return voxels


def _voxel_sizes(
    declared: np.ndarray, steps: np.ndarray, shape: tuple[int, ...], path: str
) -> np.ndarray:
    """Reconcile the header's voxel sizes with its affine's. Writers leave either at 1."""
    declared = np.where(np.array(shape) > 1, declared, steps)
    if np.isfinite([declared, steps]).all() and np.min([declared, steps]) > 0:
        if np.allclose(declared, steps, rtol=1e-3, atol=0) or np.allclose(steps, 1):
            return declared
        if np.allclose(declared[np.array(shape) > 1], 1):
            return steps
    raise ValueError(
        f"{path} has no clear spacing: {declared} by its pixdim and {steps} by its affine. "
        "Correct the header, or pass skriesz.Scan(array, spacing=...)."
    )
