"""Mutual information between each coordinate and the outcome, from a histogram less its exact bias."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from nearkin.numerics.ordering import count_at_most
from nearkin.runtime.arrays import Floats, Ints

_MOST_BINS = 24  # more would add noise, and little information
_FALSE_ALARM = 0.002  # how often pure noise may pass for an informative table
_SMALL_CELL = 8  # the bias of a cell that expects fewer rows is summed exactly, over `_COUNTS`
_COUNTS = np.arange(1, 41)


class Information(NamedTuple):
    nats: Floats
    """For each column, never negative."""
    significant: bool
    """Whether any column says more than chance explains."""


def mutual_information(points: Floats, outcomes: Ints | Floats, *, classes: bool) -> Information:
    """Deterministic, and the same in any order of rows.

    >>> x = np.arange(100.0)
    >>> mutual_information(np.c_[x // 50, x * 0], x // 50, classes=True).nats.round(2)
    array([0.69, 0.  ])
    """
    rows = len(points)
    bins = int(np.clip(round(rows ** (1 / 3)), 2, _MOST_BINS))
    labels = (
        np.unique(outcomes, return_inverse=True)[1]
        if classes
        else _binned(np.asarray(outcomes, np.float64), bins)
    )
    label_counts = np.bincount(labels)
    log_factorials = np.append(0, np.log(np.arange(1, rows + 1)).cumsum())
    seen, chance = np.zeros((2, points.shape[1]))
    for column, values in enumerate(points.T):
        cells = _binned(np.ascontiguousarray(values), bins)
        counts = np.bincount(cells)
        if len(counts) > 1 and len(label_counts) > 1:
            joint = np.bincount(cells * len(label_counts) + labels)
            seen[column] = _entropy(counts) + _entropy(label_counts) - _entropy(joint)
            chance[column] = _chance_information(counts, label_counts, log_factorials)
    return Information(np.maximum(seen - chance, 0), _any_significant(seen, chance, rows))


def _binned(values: Floats, bins: int) -> Ints:
    """Bins of about equal count that never part equal values; a few distinct values get a bin each."""
    ordered = np.sort(values)
    firsts = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(firsts) >= bins:
        places = firsts[:-1].searchsorted(np.arange(1, bins) * len(values) / bins)
        firsts = firsts[
            np.unique(np.concatenate([places, places[np.diff(places, append=-1) == 0] - 1]).clip(0))
        ]
    return count_at_most(ordered[firsts], values)


def _entropy(counts: Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _chance_information(row_counts: Ints, column_counts: Ints, log_factorials: Floats) -> float:
    """The mean information of all tables with these margins, whose cells are hypergeometric."""
    n = int(row_counts.sum())
    a, b = (grid.ravel() for grid in np.meshgrid(row_counts, column_counts))
    small = a * b < _SMALL_CELL * n
    total = ((n - a[~small]) * (n - b[~small])).sum() / (2 * n * (n - 1))
    a, b = a[small, None], b[small, None]
    corners = np.stack(np.broadcast_arrays(_COUNTS, a - _COUNTS, b - _COUNTS, n - a - b + _COUNTS))
    possible = (corners >= 0).all(axis=0)
    margins = log_factorials[np.stack([a, b, n - a, n - b])].sum(axis=0) - log_factorials[n]
    log_chances = np.where(possible, margins - log_factorials[corners * possible].sum(axis=0), -np.inf)
    total += (np.exp(log_chances) * _COUNTS * np.log(_COUNTS * n / (a * b))).sum()
    return float(total / n)


def _any_significant(seen: Floats, chance: Floats, rows: int) -> bool:
    """G-tests with Bonferroni's correction, by the Wilson-Hilferty form of the chi-squared law."""
    varying = chance > 0
    if not varying.any():
        return False
    variance = 1 / (9 * rows * chance[varying])
    scores = (np.cbrt(seen[varying] / chance[varying]) - 1 + variance) / np.sqrt(variance)
    return bool(scores.max() > NormalDist().inv_cdf(1 - _FALSE_ALARM / varying.sum()))
