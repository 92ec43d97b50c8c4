"""A category's codes as *slots*, which index an array: missing, unseen, and then each level."""

import numpy as np

from nearkin.runtime.arrays import Floats, Ints

MISSING_CODE = -2
"""The code of slot 0. In a matrix, NaN stands for it."""


def level_slots(codes: Floats) -> Ints:
    return np.fmax(codes - MISSING_CODE, 0).astype(np.int64)


def count_slots(codes: Floats, levels: int) -> Ints:
    """How many of the codes are in each slot of a category with so many `levels`."""
    return np.bincount(level_slots(codes), minlength=levels - MISSING_CODE)
