"""NumPy's own files, without pickles."""

import math

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from skriesz._io.picture import Picture, Wanted, blank, check_array_size, native


def read(path: str, wanted: Wanted) -> Picture:
    with open(path, "rb") as stream:
        parse = read_array_header_1_0 if read_magic(stream) == (1, 0) else read_array_header_2_0
        shape, is_fortran, dtype = parse(stream)
        if dtype.hasobject:
            raise ValueError(
                f"{path} holds pickled objects, which could run code. Save one numeric array."
            )
        check_array_size(path, shape)
        if wanted == "header":
            return Picture(blank(shape), None)
        values = np.fromfile(stream, dtype, math.prod(shape))
    return Picture(native(values).reshape(shape, order="F" if is_fortran else "C"), None)
