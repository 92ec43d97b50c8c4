"""Which training rows are set aside to validate, and which rows may speak for them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError

_MOST_QUERIES = 6_000


class Structure(NamedTuple):
    """What validation must respect, with one entry for each row."""

    groups: Ints | None = None
    """Rows of one group never speak for each other. True copies of a row are a group."""
    times: Floats | None = None
    """Only earlier rows speak for later ones."""

    @property
    def independent(self) -> bool:
        return self.groups is None and self.times is None


class Fold(NamedTuple):
    queries: Ints
    known: Ints
    """The rows that a metric validated on `queries` may learn from."""


def make_folds(structure: Structure, strata: Ints | Floats, rng: Generator) -> list[Fold]:
    """A few folds whose queries do not overlap. Independent rows are spread evenly over `strata`."""
    rows = len(strata)
    # A small table needs every row to validate. In a large one a single part is precise enough.
    if rows < 1_500:
        count, parts = 6, 6
    elif rows < 24_000:
        count, parts = 3, max(6, rows // 1_200)
    else:
        count, parts = 1, max(10, rows // _MOST_QUERIES)
    if structure.times is not None and structure.times.min() < structure.times.max():
        folds = _forward(structure.times, structure.groups, count)
    else:
        if structure.groups is None:
            part = np.lexsort((rng.random(rows), strata)).argsort() % parts
        else:
            part = _deal_groups(structure.groups, parts, rng)
        folds = [Fold(np.flatnonzero(part == p), np.flatnonzero(part != p)) for p in np.unique(part)[:count]]
    most = _MOST_QUERIES // len(folds)
    return [Fold(np.sort(rng.permutation(queries)[:most]), known) for queries, known in folds]


def _deal_groups(groups: Ints, parts: int, rng: Generator) -> Ints:
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError("The training rows are all in one group. Validation needs at least two groups.")
    # A part should hold several groups, or its scores would say more about them than about the rest.
    parts = min(parts, max(6, len(sizes) // 20))
    part_of_group = np.lexsort((rng.random(len(sizes)), sizes)).argsort() % parts
    return np.asarray(part_of_group[group_of_row], np.int64)


def _forward(times: Floats, groups: Ints | None, count: int) -> list[Fold]:
    """The latest rows in `count` stretches, each known from the rows before it."""
    moments = np.quantile(times, 1 - np.arange(count, 0, -1) / (10 + count), method="higher")
    starts = np.unique(np.maximum(moments, times[times > times.min()].min()))
    folds = []
    for start, stop in pairwise([*starts, np.inf]):
        late, early = (times >= start) & (times < stop), times < start
        if groups is not None:
            strangers = early & ~np.isin(groups, groups[late])
            early = strangers if strangers.any() else early
        folds.append(Fold(np.flatnonzero(late), np.flatnonzero(early)))
    return folds
