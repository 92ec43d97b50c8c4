"""The one way from queries to answers, which estimators, models and validation all take."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from nearkin.numerics.moments import relative_weights
from nearkin.predict.neighbourhoods import Neighbourhoods
from nearkin.predict.outcomes import Outcomes, SiteOutcomes
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import map_chunks
from nearkin.search.copies import Copies, no_copies
from nearkin.search.index import Index, checked_radii
from nearkin.search.neighbours import Neighbours, first_rows
from nearkin.search.rows import is_sparse

T = TypeVar("T")

_FIRST_BATCH_ENTRIES = 2**17  # few, since ties and radii make the length of a list unknown
_BATCH_ENTRIES = 2**21  # about 50 MB of lists
_MOST_AT_ONCE = 2**24  # probabilities in a batch, or entries if each query ties with all rows
_GROWTH = 16  # of one batch over the last, whose lists may have been short by luck
_FEWEST_QUERIES = 64  # keep a search's threads busy
_PIECE_NUMBERS = 2**17  # what one thread works on at once stays in the cache
_GUESSED_RADIUS_ENTRIES = 256
_MOST_PLACES = 2**31  # for one row, so that no count overflows


class Answers(NamedTuple):
    """Each has the queries along its first axis, or is None if it was not asked for."""

    averages: Any
    classes: Any
    """For each output; -1 where a query has no neighbour."""
    nearest: Any
    spreads: Any
    quantiles: Any


class NeighbourModel:
    """An `Index` or a `ShardedIndex`, with its rows' outcomes.

    `row_weights` says what a row's weight does. With "votes" it scales the row's vote, and only the ratios
    matter. With "places" it also makes the row fill that many of the k places, as copies of it would.

    >>> outcomes = Outcomes.of_column(np.array([1, 0, 1, 0]), 2)
    >>> model = NeighbourModel(Index([[0], [1], [-1], [1]]), outcomes)
    >>> model.predict(np.zeros((1, 1)), Settings(k=2)).averages.round(3)
    array([[0.333, 0.667]])
    """

    def __init__(
        self, index: Any, outcomes: Outcomes, row_weights: Literal["votes", "places"] = "votes"
    ) -> None:
        self.index, self.outcomes, self._places = index, outcomes, None
        self.n_places = len(outcomes.values)
        self.most_k_left_out = self.n_places - 1
        if outcomes.weights is not None and row_weights == "votes":
            self.outcomes = outcomes._replace(weights=relative_weights(outcomes.weights))
        elif outcomes.weights is not None:  # a light row still fills one place, so that any scale works
            places = np.clip(np.rint(outcomes.weights), 1, _MOST_PLACES).astype(np.int64)
            self._places, self.n_places = places if places.max() > 1 else None, int(places.sum())
            self.most_k_left_out = self.n_places - int(places.max())
        if isinstance(index, Index):
            self.stored = SiteOutcomes(index.copies, self.outcomes, self._places)

    def predict(
        self,
        queries: Any,
        settings: Settings,
        leave_out: Ints | None = None,
        *,
        averages: bool = True,
        spreads: bool = False,
        quantiles: Floats | None = None,
    ) -> Answers:
        """Answer each query without its row of `leave_out`. With no `queries`, those rows are the queries."""
        total = _count(queries, leave_out)
        # With many classes they are large, so each thread puts its own in place.
        all_means = np.empty((total, self.outcomes.width)) if averages else None

        def answer(near: Neighbourhoods) -> Answers:
            means = near.averages(settings)[0]
            if all_means is not None:
                all_means[near.first : near.first + len(means)] = means
            return Answers(
                None,
                near.classes(means, settings.threshold),
                near.nearest if settings.k else None,
                near.spreads(settings) if spreads else None,
                None if quantiles is None else near.quantiles(settings, quantiles),
            )

        return join(self.map(answer, queries, settings, leave_out), total)._replace(averages=all_means)

    def map(
        self,
        task: Callable[[Neighbourhoods], T],
        queries: Any,
        settings: Settings,
        leave_out: Ints | None = None,
        n_ks: int = 1,
    ) -> Iterator[T]:
        """The `task` of consecutive pieces of the queries, on all threads and in bounded memory."""
        total, width = _count(queries, leave_out), n_ks * self.outcomes.width
        radii = None if settings.k else checked_radii(settings.radius, total)
        # A user's function may not be thread-safe.
        n_jobs = 1 if callable(settings.weighting) else getattr(self.index, "n_jobs", None)
        start, size = 0, _FIRST_BATCH_ENTRIES // (settings.k or _GUESSED_RADIUS_ENTRIES) + 1
        if self.index.metric != "euclidean" or is_sparse(queries):  # a query may well tie with every row
            size = min(size, max(_FEWEST_QUERIES, _MOST_AT_ONCE // len(self.outcomes.values)))
        while start < max(total, 1):
            size = min(size, _MOST_AT_ONCE // width + 1)
            batch: list[Any] = [
                None if x is None else x[start : start + size] for x in (queries, leave_out, radii)
            ]
            near = self.search(settings, *batch)._replace(first=start)
            count = len(near.neighbours.left_out)
            entries = len(near.neighbours.sites) // max(count, 1) + 1
            yield from _in_pieces(task, near, _PIECE_NUMBERS // (entries + width) + 1, n_jobs)
            start, size = start + size, min(_GROWTH * size, _BATCH_ENTRIES // entries + 1)

    def search(
        self, settings: Settings, queries: Any, leave_out: Ints | None = None, radii: Floats | None = None
    ) -> Neighbourhoods:
        """The neighbourhoods of all these queries at once."""
        k = min(settings.k, len(self.outcomes.values) - (leave_out is not None))
        neighbours, copies, met = find_neighbours(self.index, queries, k, radii, leave_out)
        if k and not settings.share_ties:  # each listed row becomes a site of its own
            distances, listed = first_rows(neighbours, copies, k)
            distances, rows = distances.ravel(), listed.ravel()
            starts, sites = np.arange(0, len(rows) + 1, k), np.arange(len(rows))
            neighbours = Neighbours(
                starts, sites, distances, np.ones_like(sites), np.full(len(starts) - 1, -1)
            )
            copies, met = no_copies(len(rows)), rows if met is None else met[rows]
        if met is None:
            stored = self.stored
        else:
            stored = SiteOutcomes(
                copies, self.outcomes.take(met), None if self._places is None else self._places[met]
            )
        points = queries if isinstance(queries, np.ndarray) else None
        return Neighbourhoods(stored.counting_places(neighbours), stored, self.index, points, radii)


def find_neighbours(
    index: Any, queries: Any, k: int, radius: Any, leave_out: Ints | None = None
) -> tuple[Neighbours, Copies, Ints | None]:
    """(neighbours, copies, met) for k rows, or for the radius if k is 0.

    A sharded index renumbers the rows that it `met`; otherwise `met` is None.
    """
    if isinstance(index, Index):
        if not k:
            return index.neighbours_within(queries, radius, leave_out=leave_out), index.copies, None
        return index.neighbours(queries, k, leave_out=leave_out), index.copies, None
    if queries is None:
        raise InputError("A sharded index cannot leave rows out. Pass the queries, and a fixed n_neighbors.")
    neighbours, copies, met = index.excerpt(queries, k=k or None, radius=radius)
    return neighbours, copies, met


def join(pieces: Iterable[Answers], total: int) -> Answers:
    """The answers of `total` queries. Each piece is dropped once copied, so none is held twice."""
    start = 0
    wholes: list[Any] = []
    for piece in pieces:
        if len(piece.classes) == total:
            return piece
        wholes = wholes or [
            None if part is None else np.empty((total, *part.shape[1:]), part.dtype) for part in piece
        ]
        for whole, part in zip(wholes, piece, strict=True):
            if whole is not None:
                whole[start : start + len(part)] = part
        start += len(piece.classes)
    return Answers(*wholes)


def _count(queries: Any, leave_out: Ints | None) -> int:
    return int(queries.shape[0] if leave_out is None else len(leave_out))


def _in_pieces(
    task: Callable[[Neighbourhoods], T], near: Neighbourhoods, size: int, n_jobs: int | None
) -> list[T]:
    count = len(near.neighbours.left_out)
    return (
        [task(near)] if count <= size else map_chunks(lambda a, b: task(near.part(a, b)), count, size, n_jobs)
    )
