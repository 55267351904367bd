"""Two real rows as the two parts of one complex row, and the spectra of both.

Arrays have the shape (n_images, n_rows, n_columns). An odd last row is paired with itself.
"""

import numpy as np

from skriesz._kernels.compile import kernel


@kernel
def move_rows(rows: np.ndarray, pairs: np.ndarray, back: bool) -> None:
    for image in range(len(rows)):
        for index in range(pairs.shape[1]):
            pair, first = pairs[image, index], rows[image, 2 * index]
            second = rows[image, min(2 * index + 1, rows.shape[1] - 1)]
            for k in range(len(pair)):
                if back:
                    second[k], first[k] = pair[k].imag, pair[k].real
                else:
                    pair[k] = complex(first[k], second[k])


@kernel
def move_spectra(halves: np.ndarray, pairs: np.ndarray, back: bool) -> None:
    """From the rows' half spectra to their pairs' whole spectra, or back."""
    length, half = pairs.shape[2], halves.real.dtype.type(0.5)
    for image in range(len(halves)):
        for index in range(pairs.shape[1]):
            pair, first = pairs[image, index], halves[image, 2 * index]
            second = halves[image, min(2 * index + 1, halves.shape[1] - 1)]
            for k in range(len(first)):
                opposite = np.uintp(length - k if k else 0)
                if back:
                    a, b = pair[k], pair[opposite]
                    second[k] = complex(half * (a.imag + b.imag), half * (b.real - a.real))
                    first[k] = complex(half * (a.real + b.real), half * (a.imag - b.imag))
                elif opposite == k:  # A real row has no imaginary part here.
                    pair[k] = complex(first[k].real, second[k].real)
                else:
                    a, b = first[k], second[k]
                    pair[k] = complex(a.real - b.imag, a.imag + b.real)
                    pair[opposite] = complex(a.real + b.imag, b.real - a.imag)
