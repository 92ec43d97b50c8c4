"""Which training rows are set aside to validate, and which rows may speak for them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.space.training_rows import Fold

_MOST_QUERIES = 6_000  # tell metrics and settings apart well enough
_QUERIES_IF_MIDDLING = 3_600
# A small table needs every row to validate. In a large one a single fold is precise enough.
_SMALL, _LARGE = 1_500, 24_000
_PARTS, _PARTS_IF_LARGE = 6, 4  # each costs a network, and a large table has rows to spare
_ONE_IN = 10  # of a large table's rows, at most, are set aside to validate
_GROUPS_IN_A_FOLD = 20  # with fewer, its scores would say more about them than about the rest
_LATEST_PARTS = 4  # with a time order, the latest quarter of the rows validate


class Folds(NamedTuple):
    validation: list[Fold]
    """Their queries do not overlap."""
    parts: Ints
    """Each row's part. A metric that learns from outcomes has a version for each part, made without it."""


def make_folds(strata: Ints | Floats, groups: Ints | None, times: Floats | None, seed: int) -> Folds:
    """Independent rows are spread evenly over `strata`.

    Rows of one of the `groups` never speak for each other, and with `times` only earlier rows speak.
    """
    rows, rng = len(strata), np.random.default_rng(seed)
    large = rows >= _LARGE
    parts = _deal(strata, groups, _PARTS_IF_LARGE if large else _PARTS, rng)
    if times is not None and times.min() < times.max():
        folds = _forward(times, groups, 1 if large else _PARTS)
    elif large:
        aside = _deal(strata, groups, max(_ONE_IN, rows // _MOST_QUERIES), rng) == 0
        folds = [Fold(np.flatnonzero(aside), np.flatnonzero(~aside))]
    else:
        folds = [Fold(np.flatnonzero(parts == p), np.flatnonzero(parts != p)) for p in np.unique(parts)]
    most = (_MOST_QUERIES if large else int(np.clip(rows / 2, _SMALL, _QUERIES_IF_MIDDLING))) // len(folds)
    return Folds([Fold(np.sort(rng.permutation(queries)[:most]), known) for queries, known in folds], parts)


def _deal(strata: Ints | Floats, groups: Ints | None, parts: int, rng: Generator) -> Ints:
    if groups is None:
        return np.lexsort((rng.random(len(strata)), strata)).argsort() % parts
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError("The training rows are all in one group. Validation needs at least two groups.")
    parts = min(parts, max(_PARTS, len(sizes) // _GROUPS_IN_A_FOLD))
    part_of_group = np.lexsort((rng.random(len(sizes)), sizes)).argsort() % parts
    return np.asarray(part_of_group[group_of_row], np.int64)


def _forward(times: Floats, groups: Ints | None, count: int) -> list[Fold]:
    """The latest rows in `count` stretches, each known from the rows before it."""
    shares = np.arange(count, 0, -1) / max(_ONE_IN, _LATEST_PARTS * count)
    starts = np.unique(
        np.maximum(np.quantile(times, 1 - shares, method="higher"), times[times > times.min()].min())
    )
    folds = []
    for start, stop in pairwise([*starts, np.inf]):
        late, early = (times >= start) & (times < stop), times < start
        if groups is not None:
            strangers = early & ~np.isin(groups, groups[late])
            early = strangers if strangers.any() else early
        folds.append(Fold(np.flatnonzero(late), np.flatnonzero(early)))
    return folds
