"""What a search returns. Copies of a row are one *site*, so a million copies cost what one row costs."""

from math import inf
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step
from nearkin.runtime.threads import map_chunks
from nearkin.search.backend import Found
from nearkin.search.copies import Copies

TIE = 1e-9
"""Distances within this relative gap of the k-th distance tie with it."""

_CHUNK_ROWS = 1 << 16  # enough to be worth a thread


class Neighbours(NamedTuple):
    """A list of sites for each query, ordered by (distance, site).

    Query `q` owns entries `starts[q]:starts[q + 1]` of `sites`, `distances` and `counts`. `left_out[q]` is
    the stored row that the query may not see, or -1. A count is of the site's other rows, and never 0.
    """

    starts: Ints
    sites: Ints
    distances: Floats
    counts: Ints
    left_out: Ints

    def part(self, first: int, last: int) -> "Neighbours":
        """The lists of the queries from `first` up to `last`."""
        starts = self.starts[first : last + 1]
        at = slice(starts[0], starts[-1])
        return Neighbours(
            starts - starts[0], self.sites[at], self.distances[at], self.counts[at], self.left_out[first:last]
        )


@lean_kernel
def _trim(found: Neighbours, copies: Copies, k: int) -> int:
    kept = start = 0
    for query in range(len(found.left_out)):
        own = copies.site_of_row[found.left_out[query]] if found.left_out[query] >= 0 else -1
        stop, seen, bound = found.starts[query + 1], 0, inf
        for entry in range(start, stop):
            site, distance = found.sites[entry], found.distances[entry]
            if distance > bound:
                break
            count = copies.starts[site + 1] - copies.starts[site] - (site == own)
            found.sites[kept], found.distances[kept], found.counts[kept] = site, distance, count
            kept += count > 0
            if seen < k <= seen + count:
                bound = distance * (1 + TIE)
            seen += count
        start, found.starts[query + 1] = stop, kept
    return kept


def counted(found: Found, copies: Copies, k: int, left_out: Ints | None) -> Neighbours:
    """Count the rows of each site, and end each list at its k-th row and that row's ties. Reuses `found`."""
    nobody = left_out is None
    left_out = np.full(len(found.starts) - 1, -1) if left_out is None else left_out
    neighbours = Neighbours(*found, np.ones(len(found.sites), np.int64), left_out)
    if nobody and copies.all_distinct:
        return neighbours
    kept = _trim(neighbours, copies, k)
    return Neighbours(
        found.starts, found.sites[:kept], found.distances[:kept], neighbours.counts[:kept], left_out
    )


@step
def _sift(heap: Ints, size: int, row: int, cursor: int, stop: int) -> None:
    """Replace the top of a heap of runs, each given as (its next row, that row's place, where it stops)."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += (child + 1 < size) & (heap[child + 1, 0] < heap[child, 0])
        if row < heap[child, 0]:
            break
        heap[place, 0], heap[place, 1], heap[place, 2] = heap[child, 0], heap[child, 1], heap[child, 2]
        place = child
    heap[place, 0], heap[place, 1], heap[place, 2] = row, cursor, stop


@lean_kernel
def _expand(neighbours: Neighbours, copies: Copies, heap: Ints, found: Found) -> None:
    """Fill each list of `found` with rows, merging those of the sites at one distance."""
    for query in range(len(found.starts) - 1):
        place, entry, size, distance = found.starts[query], neighbours.starts[query], 0, 0.0
        while place < found.starts[query + 1]:
            if not size and entry == neighbours.starts[query + 1]:
                found.sites[found.starts[query + 1] - 1] = -1
                break
            if not size:  # sites come in order of their first rows, so they form a heap as they stand
                distance = neighbours.distances[entry]
                while entry < neighbours.starts[query + 1] and neighbours.distances[entry] == distance:
                    site = neighbours.sites[entry]
                    cursor, stop = copies.starts[site], copies.starts[site + 1]
                    heap[size, 0], heap[size, 1], heap[size, 2] = copies.rows[cursor], cursor, stop
                    size, entry = size + 1, entry + 1
            found.sites[place], found.distances[place] = heap[0, 0], distance
            place += heap[0, 0] != neighbours.left_out[query]
            cursor = heap[0, 1] + 1
            if cursor < heap[0, 2]:
                _sift(heap, size, copies.rows[cursor], cursor, heap[0, 2])
            else:
                size -= 1
                _sift(heap, size, heap[size, 0], heap[size, 1], heap[size, 2])


def _rows(neighbours: Neighbours, copies: Copies, starts: Ints, n_jobs: int | None) -> tuple[Floats, Ints]:
    distances, rows = np.empty(starts[-1]), np.empty(starts[-1], np.int64)

    def expand(first: int, last: int) -> None:
        some = neighbours.part(first, last)
        heap = np.empty((np.diff(some.starts).max(initial=0) + 1, 3), np.int64)
        _expand(some, copies, heap, Found(starts[first : last + 1], rows, distances))

    map_chunks(expand, len(starts) - 1, 1 + _CHUNK_ROWS * len(starts) // (1 + len(rows)), n_jobs)
    return distances, rows


def first_rows(neighbours: Neighbours, copies: Copies, k: int, n_jobs: int | None = 1) -> tuple[Floats, Ints]:
    """(distances, rows) of the first k rows of each list, by (distance, row). A short list ends in row -1."""
    distances, rows = _rows(neighbours, copies, np.arange(len(neighbours.starts)) * k, n_jobs)
    return distances.reshape(-1, k), rows.reshape(-1, k)


def all_rows(neighbours: Neighbours, copies: Copies) -> tuple[Ints, Floats, Ints]:
    """(starts, distances, rows) of every row of every list, by (distance, row)."""
    if copies.all_distinct:
        return neighbours.starts, neighbours.distances, neighbours.sites
    starts = np.concatenate([[0], np.cumsum(neighbours.counts)])[neighbours.starts]
    return starts, *_rows(neighbours, copies, starts, 1)
