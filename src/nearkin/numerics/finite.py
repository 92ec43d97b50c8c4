"""Finding infinities and NaN in one pass, with no temporary array."""

from math import inf

from nearkin.runtime.arrays import Floats
from nearkin.runtime.kernels import lean_kernel, step


def all_finite(values: Floats, allow_nan: bool = False) -> bool:
    """Whether a float64 array holds no infinity, and no NaN unless that is allowed."""
    flat = values.ravel("K")
    return _all_finite(flat if flat.flags.carray else flat.copy(), allow_nan)


@lean_kernel
def _all_finite(values: Floats, allow_nan: bool) -> bool:
    faults = 0
    for place in range(len(values)):
        faults += _is_fault(values[place], allow_nan)
    return faults == 0


@lean_kernel
def copy_finite(values: Floats, target: Floats, allow_nan: bool) -> bool:
    """`all_finite` of a flat array, which is copied on the way."""
    faults = 0
    for place in range(len(values)):
        target[place] = value = values[place]
        faults += _is_fault(value, allow_nan)
    return faults == 0


@step
def _is_fault(value: float, allow_nan: bool) -> bool:
    return (abs(value) == inf) | ((value != value) & (not allow_nan))
