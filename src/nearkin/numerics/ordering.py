"""Sorting values into bins. NumPy's own functions for this take several times as long."""

import numpy as np

from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.kernels import lean_kernel, unsigned

_TOGETHER = 256  # searches that advance in step, so that none waits for memory or for a branch
_SPARSEST = 4  # possible keys for each given one; beyond it, sorting beats counting


def count_at_most(ascending: Floats, values: Floats) -> Ints:
    """`ascending.searchsorted(values, "right")`, but 0 for NaN.

    >>> count_at_most(np.array([1.0, 2, 2]), np.array([0, 2, 1.5]))
    array([0, 3, 1])
    """
    counts = np.zeros(len(values), np.int64)
    _count_at_most(for_kernels(ascending), for_kernels(values), counts)
    return counts


@lean_kernel
def _count_at_most(ascending: Floats, values: Floats, counts: Ints) -> None:
    for first in range(0, len(values), _TOGETHER):
        some, found, choices = values[first : first + _TOGETHER], counts[first:], len(ascending) + 1
        while choices > 1:
            half = choices // 2
            for at in range(len(some)):
                found[at] += half * (ascending[unsigned(found[at] + half - 1)] <= some[at])
            choices -= half


def numbered(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct keys in order, each key's place among them, and their counts.

    >>> numbered(np.array([2, 0, 2]))
    (array([0, 2]), array([1, 0, 1]), array([1, 2]))
    """
    if not len(keys) or keys.view(np.uint64).max() > _SPARSEST * len(
        keys
    ):  # unsigned, a negative key is huge
        return np.unique(keys, return_inverse=True, return_counts=True)
    counts = np.bincount(keys)
    distinct = counts.nonzero()[0]
    places = keys if len(distinct) == len(counts) else ((counts > 0).cumsum() - 1).take(keys)
    return distinct, places, counts[distinct]


def middle_value(values: Floats) -> float:
    """The median, or of an even number the upper of the two."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
