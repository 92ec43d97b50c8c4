"""The stored rows that have a say in a prediction, and the batches in which they are consulted."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearkin.predict.spread import Ranked
from nearkin.predict.totals import Outcomes
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import map_chunks
from nearkin.search.copies import Copies
from nearkin.search.index import Index, checked_radii
from nearkin.search.neighbours import Neighbours, first_rows
from nearkin.search.rows import is_sparse

T = TypeVar("T")

_FIRST_BATCH_ENTRIES = 2**17  # small, since ties and radii make the length of a list unknown
_BATCH_ENTRIES = 2**21
_PIECE_NUMBERS = 2**17  # what is worked on at once stays in the cache
_GUESSED_RADIUS_ENTRIES = 256
_MOST_PLACES = 2**31


def search(
    index: Any, queries: Any, k: int | None, radius: Any, leave_out: Ints | None = None
) -> tuple[Neighbours, Copies, Ints | None]:
    """(neighbours, copies, met) for k rows, or else for the radius.

    A sharded index renumbers the rows that it `met`; otherwise `met` is None.
    """
    if isinstance(index, Index):
        if k is None:
            return index.neighbours_within(queries, radius, leave_out=leave_out), index.copies, None
        return index.neighbours(queries, k, leave_out=leave_out), index.copies, None
    if queries is None:
        raise InputError("A sharded index cannot leave rows out. Pass the queries, and a fixed n_neighbors.")
    neighbours, copies, met = index.excerpt(queries, k=k, radius=radius)
    return neighbours, copies, met


class Targets(NamedTuple):
    """The stored rows' (rows, outputs) numbers, or class codes if there are `n_classes` for each output.

    A row votes with its mass. It fills one of the k places, or as many as `places` says.
    """

    values: NDArray[Any]
    n_classes: tuple[int, ...] = ()
    masses: Floats | None = None
    places: Ints | None = None

    def of_rows(self, rows: Ints) -> "Targets":
        return Targets(self.values[rows], self.n_classes, _part(self.masses, rows), _part(self.places, rows))


def places_for(sample_weight: Floats) -> Ints | None:
    """A row of weight 3 stands for three rows. A lighter row still fills one place, so any scale works."""
    places = np.clip(np.rint(sample_weight), 1, _MOST_PLACES).astype(np.int64)
    return places if places.max() > 1 else None


class Table:
    """Targets totalled by site: one `Outcomes` for each output of classes, or one for all the numbers."""

    def __init__(self, copies: Copies | None, targets: Targets) -> None:
        self.copies, self.targets = copies, targets
        values, n_classes, masses, places = targets
        self.outcomes = [
            Outcomes.of_classes(copies, values[:, output], n, masses) for output, n in enumerate(n_classes)
        ] or [Outcomes.of_values(copies, values, masses)]
        if copies is not None and places is not None:
            self._site_places = np.add.reduceat(places[copies.rows], copies.starts[:-1])

    @cached_property
    def ranked(self) -> list[Ranked]:
        """Each output's numbers in order within their sites."""
        return [Ranked.of(self.copies, values, self.targets.masses) for values in self.targets.values.T]

    def placed(self, neighbours: Neighbours) -> Neighbours:
        """The same lists, counting places instead of rows."""
        if self.copies is None or self.targets.places is None:
            return neighbours
        left_out = neighbours.left_out.repeat(np.diff(neighbours.starts))
        own = (left_out >= 0) & (self.copies.site_of_row[left_out] == neighbours.sites)
        counts = self._site_places[neighbours.sites] - own * self.targets.places[left_out]
        return neighbours._replace(counts=counts)


class Question(NamedTuple):
    """What to ask of the voters: k places (for the largest k of interest) or a radius.

    `width`, which sizes the pieces, is how many numbers an answer holds for each query.
    """

    k: int | None
    radius: Any
    share_ties: bool
    n_jobs: int | None
    width: int = 1


class Voters:
    """An index with its rows' targets."""

    def __init__(self, index: Any, targets: Targets) -> None:
        self.index, self.targets = index, targets
        self.n_rows = len(targets.values)
        self.n_places = self.n_rows if targets.places is None else int(targets.places.sum())
        self.most_places = 1 if targets.places is None else int(targets.places.max())
        self._table = Table(index.copies, targets) if isinstance(index, Index) else None

    def answers(
        self,
        answer: Callable[[Neighbours, Table, Any], T],
        question: Question,
        queries: Any,
        rows: Ints | None = None,
    ) -> Iterator[T]:
        """`answer(neighbours, table, radii)` for consecutive pieces of the queries, in bounded memory.

        With no `queries`, they are the stored `rows` (by default all), each left out of its own answer.
        """
        queries, leave_out = self._resolve(queries, rows)
        total = queries.shape[0] if leave_out is None else len(leave_out)
        k = question.k and min(question.k, self.n_rows - (leave_out is not None))
        radii = checked_radii(question.radius, total) if k is None else None
        start, size = 0, _FIRST_BATCH_ENTRIES // (k or _GUESSED_RADIUS_ENTRIES) + 1
        if self.index.metric != "euclidean" or is_sparse(queries):  # a query may well tie with every row
            size = min(size, max(64, 8 * _BATCH_ENTRIES // self.n_rows))
        while start < total:
            batch = slice(start, start + size)
            batch_queries, batch_radii, left_out = (_part(x, batch) for x in (queries, radii, leave_out))
            neighbours, copies, met = search(self.index, batch_queries, k, batch_radii, left_out)
            start, size = (
                batch.stop,
                min(16 * size, _BATCH_ENTRIES * size // (len(neighbours.sites) + size) + 1),
            )
            targets = self.targets if met is None else self.targets.of_rows(met)
            if k and not question.share_ties:
                neighbours, table = _row_by_row(*first_rows(neighbours, copies, k), targets)
            else:
                table = self._table or Table(copies, targets)
            yield from _in_pieces(answer, question, neighbours, table, batch_radii)

    def _resolve(self, queries: Any, rows: Ints | None) -> tuple[Any, Ints | None]:
        """The queries as the index takes them, and the row that each leaves out."""
        return queries, np.arange(self.n_rows) if queries is None and rows is None else rows


class SomeVoters(Voters):
    """Rows of weight zero must not fill a place, so the others get an index of their own."""

    def __init__(
        self, X: Any, kept: Ints, targets: Targets, new_index: Callable[[Any], Index], precomputed: bool
    ) -> None:
        self._columns = kept if precomputed else slice(None)
        self._all_rows = X[:, self._columns].copy()
        self._position = np.full(X.shape[0], -1)
        self._position[kept] = np.arange(len(kept))
        super().__init__(new_index(self._all_rows[kept]), targets.of_rows(kept))

    def _resolve(self, queries: Any, rows: Ints | None) -> tuple[Any, Ints | None]:
        if queries is not None:
            return queries[:, self._columns], None
        chosen = slice(None) if rows is None else rows
        return self._all_rows[chosen], self._position[chosen]


def _part(whole: Any, part: slice | Ints) -> Any:
    return None if whole is None else whole[part]


def _row_by_row(distances: Floats, rows: Ints, targets: Targets) -> tuple[Neighbours, Table]:
    """Lists in which each entry is a site of its own."""
    targets = targets.of_rows(rows.ravel())
    counts = np.ones(rows.size, np.int64) if targets.places is None else targets.places
    starts = np.arange(0, rows.size + 1, rows.shape[1])
    lists = Neighbours(starts, np.arange(rows.size), distances.ravel(), counts, np.full(len(rows), -1))
    return lists, Table(None, targets)


def _in_pieces(
    answer: Callable[[Neighbours, Table, Any], T],
    question: Question,
    neighbours: Neighbours,
    table: Table,
    radii: Floats | None,
) -> list[T]:
    def piece(start: int, stop: int) -> T:
        return answer(table.placed(neighbours.part(start, stop)), table, _part(radii, slice(start, stop)))

    total = len(neighbours.left_out)
    numbers = question.width + len(neighbours.sites) // total
    return map_chunks(piece, total, _PIECE_NUMBERS // numbers + 1, question.n_jobs)
