"""The directions in which a table's rows vary most."""

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

# Up to here the eigenvectors of the rows' or the columns' products are quicker, and exact.
_MOST_EXACT = 1100
# In units of the last place: what rounding leaves of a variance of zero.
_ROUNDING = 100


def principal_axes(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest singular values, and as rows the axes of those that are not mere rounding."""
    count, top = min(most, *centred.shape), np.abs(centred).max()
    if not top:
        return np.zeros(1), np.eye(1, centred.shape[1], dtype=centred.dtype)
    scaled, is_wide = centred / top, len(centred) < centred.shape[1]  # Keeps the squares in range.
    if min(centred.shape) > _MOST_EXACT:
        _, lengths, axes = randomized_svd(scaled, count, n_iter=1, random_state=0)
    else:
        products = scaled @ scaled.T if is_wide else scaled.T @ scaled
        squares, vectors = linalg.eigh(products, overwrite_a=True, driver="evd")
        lengths, axes = np.sqrt(squares[::-1][:count].clip(0)), vectors[:, ::-1][:, :count].T.copy()
        axes = axes @ scaled if is_wide else axes
    axes = axes[lengths**2 >= _ROUNDING * np.finfo(centred.dtype).eps * lengths[0] ** 2]
    return top * lengths.astype(float), axes / np.linalg.norm(axes, axis=1, keepdims=True)
