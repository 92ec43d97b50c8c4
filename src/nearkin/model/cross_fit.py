"""What it takes to answer a stored row as if it were new: to know it again, and to do without it."""

from dataclasses import dataclass

from nearkin.predict.intervals import Intervals
from nearkin.runtime.arrays import Bools, Ints
from nearkin.space.space import Space

NO_PART = -1


@dataclass(frozen=True, eq=False, repr=False)
class CrossFit:
    """The arrays have an entry for each stored row.

    A row of one of the `parts` is answered in that part's space, and none of that part's `related` rows
    votes. A row of NO_PART needs only to be left out: it has no kin, and the metric did not learn from it.
    """

    parts: Ints
    related: Bools
    """It has copies, or others of its group. They are in its part."""
    distinctive: Bools
    """No other case would have all its inputs by chance."""
    spaces: tuple[Space, ...] = ()
    """For each part, the metric as fitted without it. Empty if the metric reads no outcomes."""
    intervals: Intervals | None = None
    """For answers in those `spaces`, whose distances and misses differ a little from the whole metric's."""
