"""Taking a sample of rows where all of them would add time and no precision."""

import numpy as np
from numpy.random import Generator

from nearkin.runtime.arrays import Ints


def at_most(rows: Ints | int, most: int, seed: Generator | int = 0) -> Ints:
    """The rows, or a random `most` of them in their order. A count stands for so many rows from 0.

    >>> at_most(3, 5), len(at_most(np.arange(9), 5))
    (array([0, 1, 2]), 5)
    """
    rows = np.arange(rows) if isinstance(rows, int) else rows
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), most, replace=False))]
