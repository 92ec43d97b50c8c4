"""The array types that cross module boundaries."""

from typing import Any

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


def places_in(ascending: NDArray[Any], wanted: NDArray[Any]) -> Ints:
    """Where each of `wanted` first stands among the `ascending` values, or -1.

    >>> places_in(np.array([2, 5, 5]), np.array([5, 3, 9]))
    array([ 1, -1, -1])
    """
    places = ascending.searchsorted(wanted)
    return np.where(ascending.take(places, mode="clip") == wanted, places, -1)


def frequencies(keys: NDArray[Any]) -> Ints:
    """For each entry, the number of entries with its key."""
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[places]


def first_with_key(keys: NDArray[Any]) -> Ints:
    """For each entry, the place of the first entry with its key.

    >>> first_with_key(np.array([7, 3, 7, 3, 5]))
    array([0, 1, 0, 1, 4])
    """
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]
