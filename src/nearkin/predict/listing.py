"""A neighbourhood row by row."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.search.copies import Copies
from nearkin.search.neighbours import Neighbours
from nearkin.search.sorting import sort_list, working_lists


class RowWeights(NamedTuple):
    """Query `q` owns `starts[q]:starts[q + 1]` of the other arrays, nearest first. Its weights sum to 1."""

    starts: Ints
    rows: Ints
    distances: Floats
    weights: Floats


def row_weights(
    neighbours: Neighbours, weights: Floats, copies: Copies | None, sample_weights: Floats | None = None
) -> RowWeights:
    """The rows that have a say in each answer, given a weight for each entry."""
    n_queries = len(neighbours.starts) - 1
    entries = np.flatnonzero(weights > 0)
    rows = neighbours.sites[entries]
    if copies is not None:
        firsts, sizes = copies.starts[rows], copies.starts[rows + 1] - copies.starts[rows]
        entries = entries.repeat(sizes)
        rows = copies.rows[np.arange(len(entries)) + (firsts - (sizes.cumsum() - sizes)).repeat(sizes)]
    queries = np.arange(n_queries).repeat(np.diff(neighbours.starts))[entries]
    weights = weights[entries] if sample_weights is None else weights[entries] * sample_weights[rows]
    kept = (weights > 0) & (rows != neighbours.left_out[queries])
    queries, weights = queries[kept], weights[kept]
    return RowWeights(
        np.searchsorted(queries, np.arange(n_queries + 1)),
        rows[kept],
        neighbours.distances[entries[kept]],
        weights / np.bincount(queries, weights)[queries],
    )


def sort_by_row(starts: Ints, distances: Floats, rows: Ints) -> None:
    """Put each of the lists that `starts` marks in order of row, in place."""
    # The search's sort takes float keys with whole numbers beside them, so the two change roles.
    _sort_lists(starts, rows, distances.view(np.int64), *working_lists(int(np.diff(starts).max(initial=0))))


@lean_kernel
def _sort_lists(starts: Ints, keys: Ints, loads: Ints, spare_keys: Floats, spare_loads: Ints) -> None:
    for query in range(len(starts) - 1):
        first, count = starts[query], starts[query + 1] - starts[query]
        for i in range(count):
            spare_keys[0, i], spare_loads[0, i] = keys[first + i], loads[first + i]
        side = sort_list(spare_keys, spare_loads, count)
        for i in range(count):
            keys[first + i], loads[first + i] = spare_keys[side, i], spare_loads[side, i]
