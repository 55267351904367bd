"""Riesz components as harmonics of the direction, in which rotation is simple."""

import itertools

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from skriesz._utils.cache import memoize
from skriesz.riesz._filters import check_order, multi_indices, normalisers


def templates(order: int, directions: np.ndarray) -> np.ndarray:
    """The components' angular parts at unit vectors (n_axes, n); shape (n_components, n)."""
    exponents = multi_indices(order, len(directions))
    monomials = np.prod(directions[None] ** exponents[..., None], axis=1)
    return normalisers(order, len(directions))[:, None] * monomials


@memoize
def harmonic_basis(order: int, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """An orthogonal map from components to circular or spherical harmonics, and their degrees.

    Rotation mixes only rows of one degree. The degrees rise, and those of degree 1 follow
    the axes.
    """
    indices = multi_indices(order, n_axes)
    rows = {tuple(index): row for row, index in enumerate(indices)}
    axes = np.eye(n_axes, dtype=int)
    # The harmonics are the eigenvectors of the sphere's Laplacian, which is the sum of the
    # squared generators of rotation.
    laplacian = np.zeros((len(rows), len(rows)))
    for a, b in itertools.combinations(range(n_axes), 2):
        move = np.zeros_like(laplacian)
        for row, index in enumerate(indices):
            if index[a]:
                move[rows[tuple(index - axes[a] + axes[b])], row] = np.sqrt(
                    index[a] * (index[b] + 1)
                )
        laplacian -= (move - move.T) @ (move - move.T)
    values, vectors = np.linalg.eigh(laplacian)
    # An eigenvalue is l² on the circle and l·(l + 1) on the sphere.
    basis, degrees = vectors.T.copy(), np.sqrt(values + 0.1).astype(int)
    if order % 2:
        along_axes = templates(order, axes).T @ basis[:n_axes].T @ basis[:n_axes]
        basis[:n_axes] = along_axes / np.linalg.norm(along_axes, axis=1, keepdims=True)
    return basis, degrees


def joint_harmonic_basis(orders: tuple[int, ...], n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """The same for the components of several orders, which follow each other."""
    bases, degrees = zip(*(harmonic_basis(order, n_axes) for order in orders), strict=True)
    by_degree = np.argsort(np.concatenate(degrees), kind="stable")
    basis = block_diag(*bases)[by_degree]
    basis[np.abs(basis) < 1e-9] = 0  # Kernels skip these.
    return basis, np.concatenate(degrees)[by_degree]


def circular_degrees(order: int) -> np.ndarray:
    """The harmonics m ≥ 0 that the components of an order span."""
    return np.arange(order % 2, order + 1, 2)


@memoize
def circular_basis(order: int) -> np.ndarray:
    """The map from components to harmonics, of shape (n_degrees, 2, order + 1).

    Its rows are the cos mφ and the sin mφ parts. They are orthonormal, except that the
    sine of m = 0 is zero. A cosine takes only the components of even order along axis 1,
    and a sine only the others.
    """
    angles = np.linspace(0, 2 * np.pi, 2 * order + 1, endpoint=False)
    phases = np.outer(circular_degrees(order), angles)
    waves = np.stack([np.cos(phases), np.sin(phases)], axis=1)
    basis = waves @ templates(order, np.stack([np.cos(angles), np.sin(angles)])).T
    norms = np.linalg.norm(basis, axis=-1, keepdims=True)
    return basis / np.where(norms > 0, norms, 1)


def steering_terms(order: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrices C_m and S_m of A^θ = Σ C_m·cos mθ + S_m·sin mθ."""
    basis = circular_basis(order)
    crossed = np.einsum("mi,mj->mij", basis[:, 0], basis[:, 1])
    return np.einsum("mpi,mpj->mij", basis, basis), crossed - crossed.swapaxes(1, 2)


def steering_matrix(order: int, theta: ArrayLike) -> np.ndarray:
    """Return the orthogonal matrix A^θ that steers 2-D Riesz components.

    ``A @ responses`` are the responses to the templates turned by θ, counter-clockwise as
    an image is displayed (from axis 0 towards axis 1); equally, those of the image turned
    by −θ.

    Parameters
    ----------
    order : int
        The order N of the Riesz transform, up to 20.
    theta : float or array
        Angles in radians.

    Returns
    -------
    array of shape (..., order + 1, order + 1)
        One matrix for each angle.

    Examples
    --------
    >>> steering_matrix(1, 0.5).round(2)
    array([[ 0.88, -0.48],
           [ 0.48,  0.88]])
    """
    check_order(order)
    phases = np.multiply.outer(np.asarray(theta, float), circular_degrees(order))
    if not np.isfinite(phases).all():
        raise ValueError("theta contains NaN or infinity; give angles in radians.")
    cosine_terms, sine_terms = steering_terms(order)
    return np.tensordot(np.cos(phases), cosine_terms, 1) + np.tensordot(
        np.sin(phases), sine_terms, 1
    )
