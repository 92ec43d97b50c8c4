"""Numbers such as -9999 that stand for "not measured": one repeated value, far from all the others."""

import numpy as np

from nearkin.runtime.arrays import Floats, Ints

_MOST_CODES = 3  # at one end of a column, as in 997, 998 and 999
_STEPS_COMPARED = 5  # their median is the usual step, even with one odd value among them
# The share of the other values whose span the gap must exceed. A lone negative value is suspect sooner.
_SPANNED, _SPANNED_IF_NEGATIVE = 0.9, 0.25
# The gap must be this many usual steps between the outermost values, and more where the values are few:
# 1, 2, 5, 10, 50 are just prices.
_STEPS_APART, _MORE_IF_FEW = 10, 50
_BEYOND_ANY_TAIL = 4  # times the span of the other values


def find_fillers(values: Floats) -> dict[float, int]:
    """Each filler, with its number of rows. Zero is never one, nor is a cap at the edge of the range.

    >>> find_fillers(np.r_[np.arange(20.0), -200, -200]), find_fillers(np.minimum(np.arange(30.0), 20))
    ({-200.0: 2}, {})
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low = _detached(distinct, counts)
    high = _detached(-distinct[low:][::-1], counts[low:][::-1])
    found = np.r_[:low, len(distinct) - high : len(distinct)]
    return dict(zip(distinct[found].tolist(), counts[found].tolist(), strict=True))


def _detached(ascending: Floats, counts: Ints) -> int:
    """How many of the lowest values are fillers."""
    for codes in range(min(_MOST_CODES, len(ascending) - 2), 0, -1):
        if counts[:codes].min() < 2 or not ascending[:codes].all():
            continue
        others, rows = ascending[codes:], counts[codes:]
        gap, step = others[0] - ascending[codes - 1], np.median(np.diff(others[: _STEPS_COMPARED + 1]))
        if gap <= step * (_STEPS_APART + _MORE_IF_FEW / len(others)):
            continue
        share = _SPANNED_IF_NEGATIVE if ascending[codes - 1] < 0 <= others[0] else _SPANNED
        reach = np.quantile(others, share, weights=rows, method="inverted_cdf") - others[0]
        commoner = counts[:codes].min() > rows[0]  # than its neighbour, unlike a copied row in a long tail
        if gap > reach * (1 if commoner and codes == 1 else _BEYOND_ANY_TAIL):
            return codes
    return 0
