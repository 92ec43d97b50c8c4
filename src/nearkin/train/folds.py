"""Which training rows are set aside to validate, and which rows may speak for them."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.space.training_rows import Fold

_MOST_QUERIES = 6_000  # tell metrics and settings apart well enough
# A small table needs every row to validate. In a large one a single part is precise enough.
_SMALL, _LARGE = 1_500, 24_000
_FEWEST_PARTS, _PARTS_IF_LARGE = 6, 10  # so that a fold's metric learns from nearly all rows
_FOLDS_IF_MIDDLING, _QUERIES_IF_MIDDLING = 3, 1_200
_GROUPS_IN_A_PART = 20  # with fewer, its scores would say more about them than about the rest


def make_folds(strata: Ints | Floats, groups: Ints | None, times: Floats | None, seed: int) -> list[Fold]:
    """A few folds whose queries do not overlap. Independent rows are spread evenly over `strata`.

    Rows of one of the `groups` never speak for each other, and with `times` only earlier rows speak.
    """
    rows, rng = len(strata), np.random.default_rng(seed)
    if rows < _SMALL:
        count, parts = _FEWEST_PARTS, _FEWEST_PARTS
    elif rows < _LARGE:
        count, parts = _FOLDS_IF_MIDDLING, max(_FEWEST_PARTS, rows // _QUERIES_IF_MIDDLING)
    else:
        count, parts = 1, max(_PARTS_IF_LARGE, rows // _MOST_QUERIES)
    if times is not None and times.min() < times.max():
        folds = _forward(times, groups, count)
    else:
        if groups is None:
            part = np.lexsort((rng.random(rows), strata)).argsort() % parts
        else:
            part = _deal_groups(groups, parts, rng)
        folds = [Fold(np.flatnonzero(part == p), np.flatnonzero(part != p)) for p in np.unique(part)[:count]]
    most = _MOST_QUERIES // len(folds)
    return [Fold(np.sort(rng.permutation(queries)[:most]), known) for queries, known in folds]


def _deal_groups(groups: Ints, parts: int, rng: Generator) -> Ints:
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError("The training rows are all in one group. Validation needs at least two groups.")
    parts = min(parts, max(_FEWEST_PARTS, len(sizes) // _GROUPS_IN_A_PART))
    part_of_group = np.lexsort((rng.random(len(sizes)), sizes)).argsort() % parts
    return np.asarray(part_of_group[group_of_row], np.int64)


def _forward(times: Floats, groups: Ints | None, count: int) -> list[Fold]:
    """The latest rows in `count` stretches, each known from the rows before it."""
    moments = np.quantile(times, 1 - np.arange(count, 0, -1) / (_PARTS_IF_LARGE + count), method="higher")
    starts = np.unique(np.maximum(moments, times[times > times.min()].min()))
    folds = []
    for start, stop in pairwise([*starts, np.inf]):
        late, early = (times >= start) & (times < stop), times < start
        if groups is not None:
            strangers = early & ~np.isin(groups, groups[late])
            early = strangers if strangers.any() else early
        folds.append(Fold(np.flatnonzero(late), np.flatnonzero(early)))
    return folds
