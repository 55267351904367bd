"""The directions in which a table's rows vary most."""

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

# Up to here the eigenvectors of the rows' or the columns' products are quicker, and exact.
_MOST_EXACT = 1100
# In units of the last place: what rounding leaves of a variance of zero.
_ROUNDING = 100


def principal_axes(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest singular values, and as rows the axes of those that are not mere rounding.

    The squares of the values must be within the range of their type.
    """
    count, is_wide = min(most, *centred.shape), len(centred) < centred.shape[1]
    if min(centred.shape) > _MOST_EXACT:
        _, lengths, axes = randomized_svd(centred, count, n_iter=1, random_state=0)
    else:
        products = centred @ centred.T if is_wide else centred.T @ centred
        squares, vectors = linalg.eigh(products, overwrite_a=True, driver="evd")
        lengths, axes = np.sqrt(squares[::-1][:count].clip(0)), vectors[:, ::-1][:, :count].T.copy()
        axes = axes @ centred if is_wide else axes
    if not lengths[0]:
        return lengths, np.eye(1, centred.shape[1], dtype=centred.dtype)
    axes = axes[lengths**2 >= _ROUNDING * np.finfo(centred.dtype).eps * lengths[0] ** 2]
    return lengths, axes / np.linalg.norm(axes, axis=1, keepdims=True)
