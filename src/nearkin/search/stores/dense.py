"""Dense rows under a named metric: the distinct rows in the metric's space, and their backends."""

from typing import Any

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import map_chunks
from nearkin.search.backend import Found, Wanted
from nearkin.search.choice import Backends
from nearkin.search.copies import Copies, distinct, find_copies
from nearkin.search.metrics import named_metric
from nearkin.search.rows import dense_rows

_CHUNK_CELLS = 1 << 16  # a metric's temporary arrays stay in the cache


class DenseStore:
    def __init__(
        self, X: Any, metric: str, parameters: dict[str, Any], backend: str, split: str, n_jobs: int | None
    ) -> None:
        rows = dense_rows(X, "X", n_jobs=n_jobs)
        self.shape = (rows.shape[0], rows.shape[1])
        self._metric = named_metric(metric, rows, parameters)
        points = self._mapped(rows, "X", n_jobs)
        self.copies = find_copies(points, n_jobs)
        self.points = distinct(points, self.copies)
        self._backend, self._split = backend, split
        self._backends = Backends(self.points, self._metric.norm, split)
        if backend != "auto":
            self._backends.named(backend, n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_backends": None}  # a backend's layout suits one CPU

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # joblib hands over read-only memory maps, for which every kernel would compile again.
        self.points = np.require(self.points, requirements="W")
        self.copies = Copies(*(np.require(part, requirements="W") for part in self.copies))
        self._backends = Backends(self.points, self._metric.norm, self._split)

    def take(self, Q: Any) -> Floats:
        return self._mapped(dense_rows(Q, "Q", self.shape[1]), "Q", 1)

    def search(self, queries: Floats, wanted: Wanted, n_jobs: int | None) -> Found:
        if self._backend == "auto":
            backend = self._backends.best_for(len(queries), wanted, n_jobs)
        else:
            backend = self._backends.named(self._backend, n_jobs)
        return backend.search(queries, wanted._replace(form=int(self._metric.form)), n_jobs)

    def _mapped(self, rows: Floats, name: str, n_jobs: int | None) -> Floats:
        if (mapped := self._metric.mapped) is None:
            return rows

        def map_some(start: int, stop: int) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                points = mapped(rows[start:stop])
            if not np.isfinite(points).all():
                raise InputError(f"{name} holds values that overflow under this metric's scaling.")
            return points

        return np.concatenate(map_chunks(map_some, len(rows), 1 + _CHUNK_CELLS // rows.shape[1], n_jobs))
