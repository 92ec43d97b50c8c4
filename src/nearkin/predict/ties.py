"""Who fills the k places. Rows that tie with the k-th share the remaining places equally."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.search.neighbours import TIE, Neighbours

_ALL = np.iinfo(np.int64).max


class Cuts(NamedTuple):
    """Where each query's list ends, as (queries, ks) arrays.

    Entries before `inner` count in full, and each row of entries `inner:outer` gets `share` of a place.
    `reach` is the k-th row's distance.
    """

    inner: Ints
    outer: Ints
    share: Floats
    reach: Floats


def cut(neighbours: Neighbours, ks: Sequence[int] | Ints, share_ties: bool = True) -> Cuts:
    """The cuts for ascending `ks`. A list with fewer than k rows counts in full, as any does if k is 0.

    Without `share_ties`, the order of the entries stands in for their distances.
    """
    distances = neighbours.distances if share_ties else np.arange(1.0, len(neighbours.sites) + 1)
    shape = (len(neighbours.starts) - 1, len(ks))
    cuts = Cuts(np.empty(shape, np.int64), np.empty(shape, np.int64), np.empty(shape), np.empty(shape))
    _cut(neighbours.starts, distances, neighbours.counts, np.array([k or _ALL for k in ks], np.int64), cuts)
    return cuts


def reach(neighbours: Neighbours, k: int) -> Floats:
    """The distance from each query to its k-th row."""
    return cut(neighbours, [k]).reach[:, 0]


def shares(neighbours: Neighbours, k: int, share_ties: bool = True) -> Floats:
    """The part of a place that each row of each entry gets: 1, a fraction in a tie, or 0."""
    inner, outer, share, _ = (column[:, 0] for column in cut(neighbours, [k], share_ties))
    starts = neighbours.starts
    levels = np.column_stack([np.ones(len(share)), share, np.zeros(len(share))])
    lengths = np.column_stack([inner - starts[:-1], outer - inner, starts[1:] - outer])
    return np.repeat(levels.ravel(), lengths.ravel())


@lean_kernel
def _cut(starts: Ints, distances: Floats, counts: Ints, ks: Ints, cuts: Cuts) -> None:
    for query in range(len(starts) - 1):
        stop = starts[query + 1]
        inner = outer = passed = starts[query]
        inner_rows = outer_rows = passed_rows = 0
        kth = 0.0
        for j in range(len(ks)):
            while passed < stop and passed_rows < ks[j]:
                kth = distances[passed]
                passed_rows += counts[passed]
                passed += 1
            while inner < stop and distances[inner] < kth * (1 - TIE):
                inner_rows += counts[inner]
                inner += 1
            while outer < stop and distances[outer] <= kth * (1 + TIE):
                outer_rows += counts[outer]
                outer += 1
            cuts.inner[query, j] = inner
            cuts.outer[query, j] = outer
            cuts.share[query, j] = min(1.0, (ks[j] - inner_rows) / (outer_rows - inner_rows))
            cuts.reach[query, j] = kth
