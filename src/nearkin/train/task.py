"""Whether outcomes are classes or amounts, and class labels of any type as codes."""

from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError

TASKS = ("classification", "regression")
MOST_NUMBERED_CLASSES = 10  # ratings and digits; more whole numbers than these are mostly counts


def numbers_are_classes(distinct: int, whole: bool, rows: int) -> bool:
    """The one guess of the task: two values are classes, and so are a few whole numbers that repeat."""
    return distinct == 2 or (whole and distinct <= min(MOST_NUMBERED_CLASSES, rows / 2))


def classes_and_codes(labels: NDArray[Any], allow_fractions: bool = False) -> tuple[NDArray[Any], Ints]:
    """The distinct labels in order, and each label's place among them.

    >>> classes_and_codes(np.array([7, 3, 7]))
    (array([3, 7]), array([1, 0, 1]))
    """
    if labels.dtype == object:  # sorting every Python object would take longer than the search
        listed = labels.tolist()
        try:
            code_of = {label: code for code, label in enumerate(sorted(set(listed)))}
        except TypeError:
            raise InputError(
                "y has missing labels, or labels of several types. Drop or relabel those rows."
            ) from None
        classes = np.fromiter(code_of, object)
        codes = np.fromiter(map(code_of.__getitem__, listed), np.int64, len(listed))
    elif labels.dtype.kind in "SU":
        classes, codes = np.unique(labels, return_inverse=True)
    else:  # several times as fast for numbers, which are hashed instead of sorted
        classes = np.unique(labels)
        codes = classes.searchsorted(labels)
    for label in classes.tolist() if classes.dtype.kind in "fOM" else ():
        if label is None or (isinstance(label, float) and not isfinite(label)):
            raise InputError("y has missing labels, NaN or infinity. Drop or relabel those rows.")
        if isinstance(label, float) and not (allow_fractions or label.is_integer()):
            raise InputError(
                f"Unknown label type: continuous, since y holds {label}. Give classes as whole numbers or "
                "text, or predict a quantity with a regressor."
            )
    return classes, codes
