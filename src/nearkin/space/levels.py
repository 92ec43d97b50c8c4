"""A category's codes as *slots*, which index an array: missing, unseen, and then each level."""

import numpy as np

from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.kernels import lean_kernel, step, unsigned

MISSING_CODE = -2
"""The code of slot 0. In a matrix, NaN stands for it."""


@step
def slot_of(code: float) -> float:
    return code - MISSING_CODE if code > MISSING_CODE else 0.0


def level_slots(codes: Floats) -> Ints:
    return np.fmax(codes - MISSING_CODE, 0).astype(np.int64)


def count_slots(codes: Floats, levels: int) -> Ints:
    """How many of the codes are in each of the `level_slots` of a category with so many `levels`."""
    counts = np.zeros(levels - MISSING_CODE, np.int64)
    _count_slots(for_kernels(codes), counts)
    return counts


@lean_kernel
def _count_slots(codes: Floats, counts: Ints) -> None:
    for code in codes:
        counts[unsigned(int(min(slot_of(code), len(counts) - 1)))] += 1
