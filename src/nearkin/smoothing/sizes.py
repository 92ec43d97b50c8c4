"""Checks of the settings that size a neighbourhood."""

from numbers import Real

import numpy as np

from nearkin.runtime.errors import InputError

_ROUNDING = 1e-7  # so that 0.29 of 100 rows is 29


def checked_bandwidth(bandwidth: object) -> float:
    if isinstance(bandwidth, bool) or not isinstance(bandwidth, Real) or not 0 < float(bandwidth) < np.inf:
        raise InputError(f"The bandwidth must be a number above 0, in the inputs' unit, not {bandwidth!r}.")
    return float(bandwidth)


def rows_in_span(span: object, rows: int) -> int:
    """Cleveland's rule: the whole number of rows in that share, and at least two.

    >>> rows_in_span(1 / 3, 30), rows_in_span(0.29, 100)
    (10, 29)
    """
    if isinstance(span, bool) or not isinstance(span, Real) or not 0 < float(span) <= 1:
        raise InputError(
            f"The span is a share of the rows, so it must be above 0 and at most 1, not {span!r}."
        )
    return min(rows, max(2, int(float(span) * rows + _ROUNDING)))


def growing(first: int, last: int) -> list[int]:
    """Whole numbers from `first` to `last`, each about a fifth above the one before.

    >>> growing(3, 20)
    [3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 19, 20]
    """
    numbers = [min(first, last)]
    while numbers[-1] < last:
        numbers.append(min(last, numbers[-1] + max(1, numbers[-1] // 5)))
    return numbers
