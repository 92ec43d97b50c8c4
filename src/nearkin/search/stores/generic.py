"""Any other distance: a function, a precomputed matrix or graph, or one of scikit-learn's further names."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError, unknown_name
from nearkin.runtime.kernels import lean_kernel
from nearkin.search.backend import Found, Sink, Wanted, joined
from nearkin.search.collecting import collect
from nearkin.search.copies import distinct, find_copies, find_sparse_copies, no_copies
from nearkin.search.metrics import NAMES
from nearkin.search.norms import Manhattan, Norm
from nearkin.search.ranking import deliver, first_bound, narrow
from nearkin.search.rows import dense_rows, is_sparse, sparse_rows

_BLOCK = 1 << 21  # distances, or cells made dense, at a time
_FURTHER_NAMES = (
    *("braycurtis", "canberra", "dice", "jaccard", "jensenshannon", "nan_euclidean", "rogerstanimoto"),
    *("russellrao", "sokalmichener", "sokalsneath", "yule"),
)
_ROUNDING = 1e-9  # how far below 0 a metric may round a distance of 0
_CHUNK_DISTANCES = 200_000  # enough to be worth a thread


@lean_kernel
def _choose(
    norm: Norm, starts: Ints, sites: Ints, distances: Floats, wanted: Wanted, asked: Ints, sink: Sink
) -> None:
    keys, entries = sink.keys[0], sink.sites[0]
    for query in asked:
        count, bound, start, stop = 0, first_bound(norm, wanted, query, 1), starts[query], starts[query + 1]
        while start < stop and count < sink.room:
            keys[count], entries[count] = distances[start], start
            count, start = count + (distances[start] <= bound), start + 1
            if count == sink.room:
                count, bound = narrow(norm, wanted.k, count, bound, sink)
        if start == stop:
            count, bound = narrow(norm, wanted.k, count, bound, sink)
            for entry in range(count):
                entries[entry] = sites[entries[entry] % len(sites)]
            deliver(wanted, query, count, sink)


def _chosen(starts: Ints, sites: Ints, distances: Floats, wanted: Wanted, n_jobs: int | None) -> Found:
    """The answer from each query's listed distances. `sites` repeats if it is the shorter."""
    most = int(np.diff(starts).max(initial=1))
    answer = partial(_choose, Manhattan(), starts, sites, distances, wanted)
    return collect(answer, np.arange(len(starts) - 1), wanted, most, 1 + _CHUNK_DISTANCES // most, n_jobs)


def _chosen_from_block(distances: Floats, wanted: Wanted, n_jobs: int | None) -> Found:
    queries, sites = distances.shape
    return _chosen(np.arange(queries + 1) * sites, np.arange(sites), distances.ravel(), wanted, n_jobs)


class PrecomputedStore:
    """Row i of a matrix holds the distances from query i to every stored row; a sparse one, to some."""

    def __init__(self, X: Any) -> None:
        self.points = self._checked(X, "X", None)
        self.shape = self.points.shape
        if self.shape[0] != self.shape[1]:
            raise InputError(f"Precomputed distances must be square, but the shape of X is {self.shape}.")
        self.copies = no_copies(self.shape[0])

    @staticmethod
    def _checked(given: Any, name: str, columns: int | None) -> Any:
        if is_sparse(given) and given.format not in ("csr", "csc", "coo", "lil"):
            raise InputError(f"The {given.format!r} format loses distances of 0. Give {name} as CSR.")
        matrix = (sparse_rows if is_sparse(given) else dense_rows)(given, name, columns)
        if np.min(matrix.data if is_sparse(matrix) else matrix, initial=0) < 0:
            raise InputError(
                f"Negative values in data: the precomputed distances in {name} must be at least 0."
            )
        return matrix

    def take(self, Q: Any) -> Any:
        return self._checked(Q, "Q", self.shape[1])

    def search(self, queries: Any, wanted: Wanted, n_jobs: int | None) -> Found:
        if not is_sparse(queries):
            return _chosen_from_block(queries, wanted, n_jobs)
        starts, sites = queries.indptr.astype(np.int64), queries.indices.astype(np.int64)
        if (fewest := np.diff(starts).min(initial=wanted.k)) < wanted.k:
            raise InputError(
                f"{wanted.k} neighbors per samples are required, but some samples have only {fewest}. "
                "Store more neighbours in the precomputed graph, counting each row's own entry."
            )
        return _chosen(starts, sites, queries.data, wanted, n_jobs)


def _by_name(name: str, parameters: dict[str, Any], queries: Any, rows: Any) -> Floats:
    from scipy.spatial.distance import cdist
    from sklearn.metrics import DistanceMetric
    from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, pairwise_distances

    queries, rows = (part.toarray() if is_sparse(part) else part for part in (queries, rows))
    if name == "sokalmichener":  # SciPy has dropped it
        distances = DistanceMetric.get_metric(name).pairwise(queries, rows)
    elif name in ("nan_euclidean", "haversine"):
        distances = pairwise_distances(queries, rows, name, **parameters)
    else:
        kind = bool if name in PAIRWISE_BOOLEAN_FUNCTIONS else float
        distances = cdist(queries.astype(kind), rows.astype(kind), name, **parameters)
    return np.where(np.isnan(distances), np.inf, distances)  # an undefined distance is never the nearest


def _by_function(
    function: Callable[..., float], parameters: dict[str, Any], queries: Any, rows: Any
) -> Floats:
    first, second = (
        [part[[i]] for i in range(part.shape[0])] if is_sparse(part) else part for part in (queries, rows)
    )
    pairs = [function(query, row, **parameters) for query in first for row in second]
    return np.array(pairs, np.float64).reshape(len(first), len(second))


def _pairwise(metric: Any, parameters: dict[str, Any]) -> Callable[[Any, Any], Floats]:
    if hasattr(metric, "pairwise"):
        return partial(metric.pairwise)
    if callable(metric):
        return partial(_by_function, metric, parameters)
    if metric not in (*NAMES, *_FURTHER_NAMES):
        raise unknown_name("metric", metric, (*NAMES, *_FURTHER_NAMES, "precomputed"))
    if metric == "mahalanobis" and "V" in parameters:
        parameters = {"VI": np.linalg.pinv(parameters["V"])}
    if metric in ("mahalanobis", "seuclidean") and not parameters:
        raise InputError(f"On sparse rows, the metric {metric!r} needs its parameter V.")
    return partial(_by_name, metric, parameters)


class GenericStore:
    def __init__(self, X: Any, metric: Any, parameters: dict[str, Any]) -> None:
        self._pairwise = _pairwise(metric, parameters)
        dense = partial(dense_rows, allow_nan=metric == "nan_euclidean")
        self._checked: Callable[..., Any] = sparse_rows if is_sparse(X) else dense
        rows = self._checked(X, "X")
        self.shape = rows.shape
        self.copies = find_sparse_copies(rows) if is_sparse(X) else find_copies(rows)
        self.points = distinct(rows, self.copies)

    def take(self, Q: Any) -> Any:
        return self._checked(Q, "Q", self.shape[1])

    def search(self, queries: Any, wanted: Wanted, n_jobs: int | None) -> Found:
        sites, columns = self.points.shape
        batch, band = 1 + _BLOCK // max(sites, columns), 1 + _BLOCK // columns
        answers = []
        for start in range(0, queries.shape[0], batch):
            some = slice(start, start + batch)
            bands = [
                self._pairwise(queries[some], self.points[at : at + band]) for at in range(0, sites, band)
            ]
            distances = np.hstack(bands, dtype=np.float64)
            if not (least := distances.min()) >= -_ROUNDING:
                raise InputError(
                    f"The metric returned {least}, but a distance must be a number of at least 0."
                )
            part = wanted._replace(radii=wanted.radii[some])
            answers.append(_chosen_from_block(np.ascontiguousarray(distances.clip(0)), part, n_jobs))
        return joined(answers)
