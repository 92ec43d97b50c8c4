"""The array types that cross module boundaries."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Interval = list[float]
"""The lower and upper end of a 95% interval."""


def for_kernels(values: Floats) -> Floats:
    """The array itself, or a copy in the one layout that kernels compile for."""
    return (
        values
        if values.flags.carray and values.dtype == np.float64
        else np.array(values, np.float64, order="C")
    )
