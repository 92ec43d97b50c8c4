"""The neighbour lists and graphs that scikit-learn's estimators offer."""

from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from nearkin.estimators.base import NeighboursBase
from nearkin.estimators.row_order import sort_by_row
from nearkin.predict.neighbour_model import find_neighbours
from nearkin.runtime.arguments import check_choice, check_count
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import map_chunks
from nearkin.search.index import split_at
from nearkin.search.neighbours import all_rows

MODES = ("connectivity", "distance")
_LISTS_PER_CHUNK = 1024  # are worth a thread's turn


def check_enough_rows(k: int, rows: int) -> None:
    if k > rows:
        raise InputError(
            f"n_neighbors = {k} needs at least {k} rows, but n_samples = {rows}. Lower it, or use 'sqrt'."
        )


def _graph(starts: Ints, distances: Floats, rows: Ints, n_stored: int, mode: str) -> Any:
    values = distances if mode == "distance" else np.ones(len(rows))
    kind = csr_array if get_config()["sparse_interface"] == "sparray" else csr_matrix
    # Much of SciPy and scikit-learn takes only 32-bit indices.
    width = np.int32 if max(len(rows), n_stored) < 2**31 else np.int64
    return kind((values, rows.astype(width), starts.astype(width)), shape=(len(starts) - 1, n_stored))


@dataclass(eq=False, repr=False)
class NearestQueries(NeighboursBase):
    """An estimator with `n_neighbors`."""

    n_neighbors: Any = 5

    def _fit_k(self, rows: int) -> None:
        self.n_neighbors_ = isqrt(rows) if self.n_neighbors == "sqrt" else self._fixed_k()

    def _fixed_k(self) -> int:
        return check_count("n_neighbors", self.n_neighbors, ", or 'sqrt' or 'auto' (which needs a target)")

    @property
    def _k(self) -> int:
        # As in scikit-learn, a number may be changed without fitting again.
        return self.n_neighbors_ if isinstance(self.n_neighbors, str) else self._fixed_k()

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """(distances, rows) of each query's nearest stored rows, ordered by (distance, row).

        With `X=None` the queries are the stored rows, and none is its own neighbour.
        """
        queries = self._queries(X)
        distances, rows = self._index.nearest(queries, self._k if n_neighbors is None else n_neighbors)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse (queries, stored rows) matrix of ones, or of distances."""
        check_choice("mode setting", mode, MODES)
        distances, rows = self.kneighbors(X, n_neighbors)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return _graph(starts, distances.ravel(), rows.ravel(), self.n_samples_fit_, mode)


@dataclass(eq=False, repr=False)
class RadiusQueries(NeighboursBase):
    """An estimator with `radius`."""

    radius: Any = 1.0

    def radius_neighbors(
        self,
        X: Any = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """(distances, rows) of the stored rows within the radius: one array of each for every query.

        They are ordered by row, or with `sort_results` by (distance, row). With `X=None` the queries are the
        stored rows, and none is its own neighbour.
        """
        if sort_results and not return_distance:
            raise InputError("return_distance must be True to sort the results.")
        starts, distances, rows = self._within(X, radius)

        def lists(first: int, last: int) -> list[NDArray[np.object_]]:
            part = starts[first : last + 1]
            if not sort_results:
                sort_by_row(part, distances, rows)
            return [split_at(part, flat) for flat in ((distances, rows) if return_distance else (rows,))]

        parts = map_chunks(lists, len(starts) - 1, _LISTS_PER_CHUNK, self.n_jobs)
        found = tuple(map(np.concatenate, zip(*parts, strict=True)))
        return found if return_distance else found[0]

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a sparse (queries, stored rows) matrix of ones, or of distances.

        Each row of it is ordered by distance, with or without `sort_results`.
        """
        check_choice("mode setting", mode, MODES)
        return _graph(*self._within(X, radius), self.n_samples_fit_, mode)

    def _within(self, X: Any, radius: ArrayLike | None) -> tuple[Ints, Floats, Ints]:
        """(starts, distances, rows) of each query's list, by (distance, row)."""
        queries, radius = self._queries(X), self.radius if radius is None else radius
        neighbours, copies, met = find_neighbours(self._index, queries, 0, radius)
        starts, distances, rows = all_rows(neighbours, copies)
        return starts, distances, rows if met is None else met[rows]
