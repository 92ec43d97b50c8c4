"""Exact neighbours of numeric rows."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.runtime.arguments import check_choice, check_count
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import limited_to
from nearkin.search.backend import Found, Wanted
from nearkin.search.copies import Copies
from nearkin.search.neighbours import Neighbours, all_rows, counted, first_rows
from nearkin.search.rows import like, on_host
from nearkin.search.stores.store import open_store
from nearkin.search.tree.walk import SPLITS

BACKENDS = ("auto", "scan", "tree", "gpu")
_NO_RADII = np.empty(0)


class Index:
    """Exact nearest neighbours among the rows of `X`.

    Answers are those of a direct float64 computation, ordered by (distance, row), whatever the backend,
    thread count or CPU.

    >>> index = Index([[0.0, 0.0], [3.0, 4.0], [1.0, 0.0]])
    >>> index.nearest([[0.0, 0.0]], k=3)
    (array([[0., 1., 5.]]), array([[0, 2, 1]]))

    Parameters
    ----------
    X : array or SciPy sparse matrix of shape (rows, columns)
        The rows to store. They are copied.
    metric : str or callable
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski" (with `p` and `w`), "cosine",
        "correlation", "hamming", "haversine", "seuclidean" (with `V`) or "mahalanobis" (with `VI` or `V`).
        "precomputed", a function of two rows and scikit-learn's other names work too, more slowly.
    backend : "auto", "scan", "tree" or "gpu"
        "auto" chooses for each job, and builds nothing until that would have paid.
    n_jobs : int, optional
        Threads; by default every core that the process may use.
    split : "widest" or "cycle"
        The axis on which the tree splits.

    Attributes
    ----------
    shape : (int, int)
        The numbers of stored rows and of columns.
    """

    def __init__(
        self,
        X: Any,
        metric: Any = "euclidean",
        backend: str = "auto",
        *,
        n_jobs: int | None = None,
        split: str = "widest",
        **metric_params: Any,
    ) -> None:
        check_choice("backend", backend, BACKENDS)
        check_choice("split", split, SPLITS)
        self.metric, self.n_jobs = metric, n_jobs
        with limited_to(n_jobs):
            self._store = open_store(X, metric, metric_params, backend, split, n_jobs)
        self.shape: tuple[int, int] = self._store.shape

    def __repr__(self) -> str:
        return (
            f"<nearkin.Index of {self.shape[0]:,} rows x {self.shape[1]:,} columns, metric={self.metric!r}>"
        )

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def copies(self) -> Copies:
        """The stored rows grouped into *sites*: one for all the copies of a row."""
        return self._store.copies

    @property
    def points(self) -> Any:
        """A row for each site, in the metric's own coordinates. It must not be changed."""
        return self._store.points

    def points_of(self, rows: Ints) -> Any:
        """`points` for these stored rows."""
        points, sites = self.points, self.copies.site_of_row[rows]
        return points.take(sites, axis=0) if isinstance(points, np.ndarray) else on_host(points[sites])

    def nearest(self, Q: Any = None, k: int = 1) -> tuple[Floats, Ints]:
        """The k nearest rows to each query.

        Parameters
        ----------
        Q : array of shape (queries, columns), optional
            By default the stored rows, of which none is its own neighbour.
        k : int

        Returns
        -------
        distances, rows : arrays of shape (queries, k)
            Tensors on the same device, if `Q` is a PyTorch tensor.
        """
        queries, left_out = self._queries(Q, None)
        k = check_k(k, len(self), left_out is not None)
        wanted = self._wanted(k, left_out, ties=False)
        if len(self) < 2 * k * self.copies.n_sites or wanted.k == 1:
            distances, rows = self._first_rows(queries, wanted, k, left_out)
        else:  # most rows have so many copies that the nearest site alone fills the list
            distances, rows = self._first_rows(
                queries, Wanted(1, True, _NO_RADII, enough=wanted.k), k, left_out
            )
            if len(short := np.flatnonzero(rows[:, -1] < 0)):
                theirs = None if left_out is None else left_out[short]
                distances[short], rows[short] = self._first_rows(queries[short], wanted, k, theirs)
        return like(Q, distances), like(Q, rows)

    def within(self, Q: Any, radius: ArrayLike) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        """The rows at most `radius` away: one radius, or one for each query. `Q` is as in `nearest`.

        Returns
        -------
        distances, rows : object arrays of shape (queries,)
            Each holds an array for every query.
        """
        starts, distances, rows = all_rows(self.neighbours_within(Q, radius), self.copies)
        return split_at(starts, distances), split_at(starts, rows)

    def neighbours(self, Q: Any, k: int, *, leave_out: ArrayLike | None = None) -> Neighbours:
        """The sites of the k nearest rows, and of all rows that tie with the k-th.

        Parameters
        ----------
        leave_out : array of shape (queries,), optional
            A stored row (or -1) that each query may not see. With Q=None, these rows are the queries.
        """
        queries, left_out = self._queries(Q, leave_out)
        k = check_k(k, len(self), left_out is not None)
        found = self._store.search(queries, self._wanted(k, left_out, ties=True), self.n_jobs)
        return counted(found, self.copies, k, left_out)

    def neighbours_within(
        self, Q: Any, radius: ArrayLike, *, leave_out: ArrayLike | None = None
    ) -> Neighbours:
        """As `neighbours`, up to one radius or a radius for each query."""
        queries, left_out = self._queries(Q, leave_out)
        wanted = Wanted(0, True, checked_radii(radius, queries.shape[0]))
        return counted(self._store.search(queries, wanted, self.n_jobs), self.copies, 0, left_out)

    def _wanted(self, k: int, left_out: Ints | None, ties: bool) -> Wanted:
        return Wanted(min(k + (left_out is not None), self.copies.n_sites), ties, _NO_RADII)

    def _first_rows(self, queries: Any, wanted: Wanted, k: int, left_out: Ints | None) -> tuple[Floats, Ints]:
        found, copies = self._store.search(queries, wanted, self.n_jobs), self.copies
        if left_out is None and copies.all_distinct:
            return found.distances.reshape(-1, k), found.sites.reshape(-1, k)
        found = Found(*map(on_host, found))
        if left_out is None and k == 1:
            return found.distances[:, None], copies.leading_rows(found.sites)[:, None]
        return first_rows(counted(found, copies, k, left_out), copies, k, self.n_jobs)

    def _queries(self, Q: Any, leave_out: ArrayLike | None) -> tuple[Any, Ints | None]:
        if leave_out is None:
            if Q is not None:
                return self._store.take(Q), None
            leave_out = np.arange(len(self))
        rows = np.array(on_host(leave_out), np.int64, ndmin=1)
        if np.any(rows >= len(self)) or np.any(rows < (0 if Q is None else -1)):
            raise InputError(f"leave_out must hold row numbers from 0 to {len(self) - 1}.")
        queries = self.points_of(rows) if Q is None else self._store.take(Q)
        if rows.shape != queries.shape[:1]:
            raise InputError(f"leave_out names {rows.size} rows for {queries.shape[0]} queries.")
        return queries, rows if np.any(rows >= 0) else None


def check_k(k: int, rows: int, leaving_out: bool) -> int:
    """k as a plain int, whose arithmetic cannot overflow."""
    if check_count("k", k) > rows - leaving_out:
        besides = " besides the one left out" if leaving_out else ""
        raise InputError(
            f"k={k} neighbours were asked for, but there are only {rows - leaving_out} rows{besides}."
        )
    return int(k)


def checked_radii(radius: ArrayLike, queries: int) -> Floats:
    radii = np.asarray(on_host(radius))
    if radii.dtype.kind not in "iuf" or not np.all(radii >= 0):
        raise InputError(f"The radius must be a number of at least 0, not {radius!r}.")
    if radii.shape not in ((), (queries,)):
        raise InputError(f"There are {radii.size} radii for {queries} queries. Give one, or one for each.")
    return np.full(queries, radii, np.float64)


def split_at(starts: Ints, flat: NDArray[Any]) -> NDArray[np.object_]:
    """An object array of the runs of `flat`."""
    return np.fromiter(
        (flat[start:stop] for start, stop in pairwise(starts.tolist())), object, len(starts) - 1
    )
