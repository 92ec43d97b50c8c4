"""An index of indexes, one for each block of stored rows, on a Dask cluster."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from operator import attrgetter
from typing import Any

import numpy as np
from dask import annotate, delayed
from distributed import Client, Future
from numpy.typing import ArrayLike, NDArray

from nearkin.cluster.connection import results, threads_of
from nearkin.cluster.merge import RowLists, end_to_end, merge
from nearkin.cluster.parts import column_names, read_part
from nearkin.cluster.shard import QueryBatch, Shard
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.copies import Copies
from nearkin.search.index import check_k, checked_radii, split_at
from nearkin.search.neighbours import Neighbours
from nearkin.search.rows import check_shape, dense_rows
from nearkin.tables.files.parquet import parts_of

_MOST_QUERIES = 4096  # in a batch: enough to outweigh the scheduler's cost for each task
_MOST_NUMBERS = 1 << 19  # in a batch of queries, or in one shard's answer to it
_FAN_IN = 16  # lists that one task merges
_LEAST_AHEAD = 4  # batches under way, so that no worker waits for the client


class ShardedIndex:
    """Exact nearest neighbours among rows that are spread over the workers of a Dask cluster.

    The answers are those of an `Index` of all the rows. Each shard is the result of a task, so Dask builds it
    again if its worker is lost. For that, reading a block must always give the same rows.

    Parameters
    ----------
    X : Dask array, or the path of a folder of Parquet parts
        Each block of rows, or each part, becomes a shard. Every worker must see the folder at this path.
    client : distributed.Client
    metric, backend, **metric_params
        As for `Index`, but for "precomputed" and the metrics that rescale columns.
    columns : list of str, optional
        The Parquet columns to search; by default all those of the first part, with its partition
        columns but without a pandas index.
        Queries in a data frame that has these columns are matched to them by name.

    Attributes
    ----------
    shape : (int, int)
        The numbers of rows, in all shards together, and of columns.
    """

    def __init__(
        self,
        X: Any,
        client: Client,
        metric: Any = "euclidean",
        backend: str = "auto",
        *,
        columns: Sequence[str] | None = None,
        **metric_params: Any,
    ) -> None:
        if metric in ("precomputed", "seuclidean", "mahalanobis") or metric_params.get("w") is not None:
            raise InputError(
                f"Shards cannot share {'column weights' if 'w' in metric_params else repr(metric)}. "
                "Scale or whiten the rows and the queries first, and use plain 'euclidean'."
            )
        if not isinstance(client, Client):
            raise InputError("client must be a distributed.Client, such as nearkin.cluster.connect gives.")
        if "n_jobs" in metric_params:
            raise InputError("A ShardedIndex takes no n_jobs: it searches on all the workers' threads.")
        self.client, self.metric = client, metric
        blocks, self._columns = _blocks(X, columns, client)
        shards = _build(blocks, {"metric": metric, "backend": backend, **metric_params}, client)
        shapes = list(results(client.map(attrgetter("shape"), shards), len(shards)))
        self.shape: tuple[int, int] = (sum(rows for rows, _ in shapes), shapes[0][1])
        check_shape(self.shape, "X", None)
        filled = [number for number, (rows, _) in enumerate(shapes) if rows]
        sources = list(blocks.values())
        self._shards, self._sources = ([every[number] for number in filled] for every in (shards, sources))
        self._firsts: list[int] = np.cumsum([0] + [shapes[number][0] for number in filled]).tolist()

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> Any:
        raise InputError("A ShardedIndex lives on its cluster and cannot be saved. Build it again from X.")

    def nearest(self, Q: Any = None, k: int = 1) -> tuple[Floats, Ints]:
        """As `Index.nearest`."""
        k = check_k(k, len(self), Q is None)
        wanted = k + (Q is None)
        lists = self._search(Q, wanted, None, ties=False)
        distances, rows = lists.distances.reshape(-1, wanted), lists.rows.reshape(-1, wanted)
        if Q is None:
            others = rows != np.arange(len(self))[:, None]
            others[:, -1] &= ~others.all(axis=1)  # earlier copies may have crowded a row out of its own list
            return distances[others].reshape(-1, k), rows[others].reshape(-1, k)
        return distances, rows

    def within(self, Q: Any, radius: ArrayLike) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        """As `Index.within`."""
        starts, rows, distances, _ = self._search(Q, 0, radius, ties=False)
        if Q is None:
            others = rows != np.arange(len(self)).repeat(np.diff(starts))
            starts = np.concatenate([[0], others.cumsum()])[starts]
            rows, distances = rows[others], distances[others]
        return split_at(starts, distances), split_at(starts, rows)

    def excerpt(
        self, Q: Any, k: int | None = None, radius: ArrayLike | None = None
    ) -> tuple[Neighbours, Copies, Ints]:
        """`Index.neighbours`, or `neighbours_within`, as if only the rows that it meets were stored.

        Returns those lists, the copies among those rows, and the rows' global numbers in ascending order.
        """
        if k is not None:
            check_k(k, len(self), False)
        lists = self._search(Q, int(k or 0), radius, ties=True)
        leaders, entries, sites = np.unique(lists.rows, return_index=True, return_inverse=True)
        counts = lists.counts[entries]
        members = leaders.repeat(counts)
        members[(counts > 1).repeat(counts)] = self._copies_of(leaders[counts > 1])
        met, places, renumbered = np.unique(members, return_index=True, return_inverse=True)
        site_of_row = np.arange(len(leaders)).repeat(counts)[places]
        copies = Copies(site_of_row, np.concatenate([[0], counts.cumsum()]), renumbered)
        nobody = np.full(len(lists.starts) - 1, -1)
        return Neighbours(lists.starts, sites, lists.distances, lists.counts, nobody), copies, met

    def _copies_of(self, rows: Ints) -> Ints:
        by_shard = np.split(rows, np.searchsorted(rows, self._firsts[1:-1]))
        asked = [
            self.client.submit(Shard.copies_of, shard, part, first, pure=False)
            for shard, part, first in zip(self._shards, by_shard, self._firsts, strict=False)
            if len(part)
        ]
        return np.concatenate([rows[:0], *results(asked, len(asked))])

    def _search(self, Q: Any, k: int, radius: Any, ties: bool) -> RowLists:
        if self._columns and set(self._columns) <= set(map(str, getattr(Q, "columns", ()))):
            Q = Q[self._columns]
        queries = None if Q is None else dense_rows(Q, "Q", self.shape[1], self.metric == "nan_euclidean")
        count = len(self if queries is None else queries)
        radii = np.empty(0) if k else checked_radii(radius, count)
        size = max(1, min(_MOST_QUERIES, _MOST_NUMBERS // max(self.shape[1], 3 * k)))

        def answers() -> Iterator[Future]:
            first = 0
            stored = (self.client.compute(source).result() for source in self._sources)
            for rows in stored if queries is None else [queries]:
                for start in range(0, max(1, len(rows)), size):
                    part = rows[start : start + size]
                    yield self._ask(QueryBatch(part, k, radii[first : first + len(part)], ties))
                    first += len(part)

        ahead = _LEAST_AHEAD + 2 * threads_of(self.client) // len(self._shards)
        return end_to_end(list(results(answers(), -(-count // size), ahead)))

    def _ask(self, batch: QueryBatch) -> Future:
        # As a task, not scattered data, so that the batch too outlives a worker.
        sent = self.client.submit(QueryBatch, *batch, pure=False)
        count, firsts = len(self._shards), self._firsts[:-1]
        lists = self.client.map(Shard.search, self._shards, [sent] * count, firsts, pure=False)
        while len(lists) > 1:
            groups = (lists[start : start + _FAN_IN] for start in range(0, len(lists), _FAN_IN))
            lists = [self.client.submit(merge, batch.k, batch.ties, *group, pure=False) for group in groups]
        return lists[0]


def _build(blocks: dict[str, Any], options: dict[str, Any], client: Client) -> list[Future]:
    """Deal the shards out in turn: Dask places them unevenly, and a search waits for the fullest worker."""
    build, tasks = delayed(partial(Shard, options=options), pure=False), []
    for (name, block), worker in zip(blocks.items(), cycle(client.nthreads() or [None])):
        with annotate(workers=worker, allow_other_workers=True):
            tasks.append(build(block, name))
    return list(client.compute(tasks))


def _blocks(X: Any, columns: Sequence[str] | None, client: Client) -> tuple[dict[str, Any], list[str]]:
    """The recipe for each block of rows, by its name in messages; and the columns' names, if any."""
    if isinstance(X, str | os.PathLike):
        parts = list(parts_of(X).values())
        if columns is None:
            columns = client.submit(partial(column_names, parts[0]), pure=False).result()
        names = [columns] if isinstance(columns, str) else list(columns)
        return {part.name: delayed(partial(read_part, part), pure=False)(names) for part in parts}, names
    if not hasattr(X, "to_delayed") or not hasattr(X, "chunks") or columns is not None:
        raise InputError(
            "X must be a Dask array, or a folder of Parquet parts; only a folder takes `columns`. "
            "Use dask.array.from_array, a data frame's to_dask_array, or nearkin.Index."
        )
    check_shape(X.shape, "X", None)
    rows = X if len(X.chunks[1]) == 1 else X.rechunk({1: -1})
    return {f"block {number}": block for number, block in enumerate(rows.to_delayed().ravel())}, []
