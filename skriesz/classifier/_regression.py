"""Ridge regression with the kernel exp(−‖x − y‖²), in the precision of its samples."""

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

_ROWS_AT_A_TIME = 1024


def kernel_exponents(doubled: np.ndarray, samples: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The negated squared distances, in the memory of the samples' `doubled` dot products.

    `offsets` are the landmarks' negated squared lengths.
    """
    doubled += offsets
    doubled -= np.sum(samples**2, axis=1, keepdims=True)
    return np.minimum(doubled, 0, out=doubled)  # Rounding must not make a distance negative.


def kernel(samples: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    found = kernel_exponents(2 * samples @ landmarks.T, samples, -np.sum(landmarks**2, axis=1))
    # Smaller values would be subnormal in products, which is very slow.
    return np.exp(np.maximum(found, -30, out=found), out=found)


def factorise(matrix: np.ndarray, ridges: np.ndarray | float) -> np.ndarray:
    """The lower Cholesky factor of a kernel matrix plus its ridges, in the matrix's memory."""
    rounding = np.trace(matrix) * np.finfo(matrix.dtype).eps
    matrix[np.diag_indices(len(matrix))] += np.maximum(ridges, rounding)
    return linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def solve(factor: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return linalg.cho_solve((factor, True), targets.astype(factor.dtype), check_finite=False)


def solve_on_landmarks(
    samples: np.ndarray, landmarks: np.ndarray, targets: np.ndarray, ridges: np.ndarray
) -> np.ndarray:
    """The coefficients of kernels at only some of the samples, by Nyström's method."""
    basis = factorise(kernel(landmarks, landmarks), 0)
    products = np.zeros(basis.shape)
    moments = np.zeros((len(basis), targets.shape[1]))
    for rows in gen_batches(len(samples), _ROWS_AT_A_TIME):
        roots = ridges[rows, None].astype(samples.dtype) ** -0.5
        weighted = (kernel(samples[rows], landmarks) * roots).T
        mapped = linalg.solve_triangular(basis, weighted, lower=True, check_finite=False)
        products += mapped @ mapped.T
        moments += mapped @ (targets[rows] * roots)
    return linalg.solve_triangular(basis, solve(factorise(products, 1), moments), 1, lower=True)


def solve_by_classes(
    samples: np.ndarray,
    codes: np.ndarray,
    shared: np.ndarray,
    targets: np.ndarray,
    ridges: np.ndarray,
) -> np.ndarray:
    """Exact coefficients for some classes at a time, from their samples and the `shared` ones."""
    coef = np.zeros_like(targets)
    for classes in np.array_split(np.arange(targets.shape[1]), -(-len(samples) // len(shared))):
        rows = np.union1d(np.flatnonzero(np.isin(codes, classes)), shared)
        factor = factorise(kernel(samples[rows], samples[rows]), ridges[rows])
        coef[np.ix_(rows, classes)] = solve(factor, targets[np.ix_(rows, classes)])
    return coef


def held_out_residuals(factor: np.ndarray, coef: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each sample's residuals, had its group been left out. The factor is used up.

    They are G⁻¹·coef over the group's block G of the inverse kernel matrix. Group −1 gets zeros.
    """
    inverse = linalg.get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]
    residuals, order = np.zeros_like(coef), np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if groups[rows[0]] >= 0:
            columns = inverse[rows[0] :, rows].astype(float)
            residuals[rows] = np.linalg.solve(columns.T @ columns, coef[rows])
    return residuals
