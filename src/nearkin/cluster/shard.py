"""What a worker holds and does for a `ShardedIndex`."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.cluster.merge import RowLists
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index
from nearkin.search.neighbours import all_rows

_BYTES_PER_VALUE, _BYTES_PER_ROW = 10, 24  # a float64 with its 16-bit code, and a row's three numberings


class QueryBatch(NamedTuple):
    """The k nearest rows to each query, or with k=0 all within `radii`.

    With `ties`, all that tie with the k-th are wanted too, and copies of a row are listed once.
    """

    queries: Floats
    k: int
    radii: Floats
    ties: bool


class Shard:
    """An index of consecutive stored rows. It searches on one thread, since Dask gives each task one."""

    def __init__(self, rows: Any, name: str, options: dict[str, Any]) -> None:
        self.shape: tuple[int, int] = rows.shape
        try:
            if rows.shape[0]:
                self._index = Index(rows, n_jobs=1, **options)
        except InputError as error:
            raise InputError(f"In {name}: {error}") from None

    def __sizeof__(self) -> int:
        # By this Dask knows to bring queries to a shard and not the reverse, and when to spill it to disk.
        rows, columns = self.shape
        return rows * (_BYTES_PER_VALUE * columns + _BYTES_PER_ROW)

    def search(self, batch: QueryBatch, first_row: int) -> RowLists:
        index, (queries, k, radii, ties) = self._index, batch
        k = min(k, len(index))
        if k and not ties:
            distances, rows = index.nearest(queries, k)
            starts, rows = np.arange(0, rows.size + 1, k), rows.ravel()
            return RowLists(starts, rows + first_row, distances.ravel(), np.ones_like(rows))
        found = index.neighbours(queries, k) if k else index.neighbours_within(queries, radii)
        if ties:
            rows = index.copies.leading_rows(found.sites)
            return RowLists(found.starts, rows + first_row, found.distances, found.counts)
        starts, distances, rows = all_rows(found, index.copies)
        return RowLists(starts, rows + first_row, distances, np.ones_like(rows))

    def copies_of(self, rows: Ints, first_row: int) -> Ints:
        """All the copies of each of these rows, one run after another."""
        site_of_row, starts, members = self._index.copies
        sites = site_of_row[rows - first_row]
        return np.concatenate([members[starts[site] : starts[site + 1]] for site in sites]) + first_row
