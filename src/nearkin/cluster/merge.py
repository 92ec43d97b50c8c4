"""The one merge: lists of neighbours from several shards become the lists of all their rows together."""

from math import inf
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.search.neighbours import TIE


class RowLists(NamedTuple):
    """Query `q` owns entries `starts[q]:starts[q + 1]`, ordered by (distance, row).

    An entry stands for `counts` copies of a row in one shard, and `rows` is the first copy's global number.
    """

    starts: Ints
    rows: Ints
    distances: Floats
    counts: Ints


@lean_kernel
def _interleave(entries: RowLists, spans: Ints, k: int, ties: bool, taken: Ints, starts: Ints) -> None:
    """`spans[query, part]` is the (next, stop) of that list in `entries`."""
    total = 0
    for query in range(len(spans)):
        lists, seen, bound = spans[query], 0, inf
        while ties or not 0 < k <= seen:
            nearest, least = -1, inf
            for part in range(len(lists)):
                if lists[part, 0] < lists[part, 1]:
                    distance = entries.distances[lists[part, 0]]
                    if nearest < 0 or distance < least:
                        nearest, least = part, distance
            if nearest < 0 or least > bound:
                break
            taken[total] = entry = lists[nearest, 0]
            lists[nearest, 0] += 1
            total += 1
            if seen < k <= seen + entries.counts[entry]:
                bound = least * (1 + TIE)
            seen += entries.counts[entry]
        starts[query + 1] = total


def merge(k: int, ties: bool, *parts: RowLists) -> RowLists:
    """Each query's first k rows, and with `ties` all that tie with the k-th; with k=0, every row.

    The parts come in order of their rows. Merged lists can be merged again, so shards may meet in a tree.
    """
    entries = RowLists(*map(np.concatenate, zip(*parts, strict=True)))
    offsets = np.cumsum([0] + [len(part.rows) for part in parts[:-1]])
    bounds = entries.starts.reshape(len(parts), -1).T + offsets
    spans = np.ascontiguousarray(np.stack([bounds[:-1], bounds[1:]], axis=2))
    taken, starts = np.empty(len(entries.rows), np.int64), np.zeros(len(bounds), np.int64)
    _interleave(entries, spans, k, ties, taken, starts)
    taken = taken[: starts[-1]]
    return RowLists(starts, entries.rows[taken], entries.distances[taken], entries.counts[taken])


def end_to_end(batches: list[RowLists]) -> RowLists:
    """The lists of consecutive batches of queries, as one."""
    starts, *fields = zip(*batches, strict=True)
    return RowLists(np.concatenate([[0], *map(np.diff, starts)]).cumsum(), *map(np.concatenate, fields))
