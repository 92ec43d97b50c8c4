"""Which rows are held out. A split is a mask over rows."""

import numpy as np

from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.train.rowwise import AnyArray

_TOO_LARGE = 1.5  # times the holdout: such a group is held out only if there is no other
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fall most evenly between whole numbers
_ONE_IN = 3  # of the groups that span a cut in time


def at_random(lots: AnyArray, share: float, strata: Ints | None, groups: Ints | None) -> Bools:
    """Hold out the `share` of the rows with the lowest `lots`, evenly over the strata.

    A group stays whole, and goes by its first row. Every stratum keeps at least one group for training.
    """
    rows, (shuffled, stratum, sizes, unit_of_row) = len(lots), _units(lots, strata, groups)
    too_large = sizes > _TOO_LARGE * share * np.bincount(stratum, sizes)[stratum]
    order = shuffled[np.argsort((2 * stratum + too_large)[shuffled], kind="stable")]
    stratum, sizes = stratum[order], sizes[order]
    starts = np.flatnonzero(np.diff(stratum, prepend=-1))
    lengths = np.diff(starts, append=len(order))
    rows_before = np.cumsum(sizes) - sizes
    # Rounding the running total, not each stratum's part, keeps the holdout's size right with many strata.
    quotas = np.diff(np.round(share * np.append(rows_before[starts], rows)))
    into_stratum = rows_before - np.repeat(rows_before[starts], lengths)
    held = into_stratum + sizes / 2 <= np.repeat(quotas, lengths)
    held[starts + lengths - 1] = False
    if not held.any() and lengths.max() > 1:
        held[starts[np.argmax(lengths)]] = True
    return np.asarray(held[np.argsort(order)][unit_of_row])


def in_folds(lots: AnyArray, count: int, strata: Ints | None, groups: Ints | None) -> Ints:
    """Each row's fold. Folds take equal numbers of rows or groups, evenly over the strata."""
    shuffled, stratum, _, unit_of_row = _units(lots, strata, groups)
    order = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    stratum = stratum[order]
    ranks = np.arange(len(order)) - stratum.searchsorted(stratum)
    # The offsets spread the rows of small strata over all folds.
    depths = (ranks + stratum * _GOLDEN % 1) / np.bincount(stratum)[stratum]
    folds = np.empty(len(order), np.int64)
    folds[order[depths.argsort(kind="stable")]] = np.arange(len(order)) * count // len(order)
    return folds[unit_of_row]


def _units(lots: AnyArray, strata: Ints | None, groups: Ints | None) -> tuple[Ints, Ints, Ints, Ints]:
    """Of groups, or else of single rows: their order by lot, their strata and sizes, and each row's unit."""
    units = np.arange(len(lots)) if groups is None else groups
    _, first_rows, unit_of_row, sizes = np.unique(
        units, return_index=True, return_inverse=True, return_counts=True
    )
    stratum = np.zeros(len(sizes), dtype=np.int64) if strata is None else strata[first_rows]
    return lots[first_rows].argsort(kind="stable"), stratum, sizes, unit_of_row


def latest(times: Floats, share: float) -> Bools:
    """Hold out about the latest `share` of the rows. Rows of one moment stay on one side."""
    moments, counts = np.unique(times, return_counts=True)
    from_here_on = np.cumsum(counts[::-1])[::-1]
    first = 1 + np.argmin(np.abs(from_here_on[1:] - share * len(times)))
    return np.asarray(times >= moments[first])


def latest_by_group(times: Floats, groups: Ints, share: float, lots: AnyArray) -> tuple[Bools, Bools]:
    """Training and holdout rows that share no group, with every training row the earlier.

    Of the groups that span the cut, a third give their late rows to the holdout and the rest their early
    rows to training.
    """
    late = latest(times, share)
    spanning, rows, _ = np.intersect1d(groups[late], groups[~late], return_indices=True)
    spanning = spanning[lots[late][rows].argsort(kind="stable")]
    to_holdout, to_training = np.split(spanning, [-(-len(spanning) // _ONE_IN)])
    return ~late & ~np.isin(groups, to_holdout), late & ~np.isin(groups, to_training)
