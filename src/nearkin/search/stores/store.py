"""What an index asks of its store, and which store takes which input."""

from typing import Any, Protocol

from nearkin.runtime.errors import InputError
from nearkin.search.backend import Found, Wanted
from nearkin.search.copies import Copies
from nearkin.search.metrics import NAMES
from nearkin.search.rows import is_sparse, is_tensor
from nearkin.search.stores.dense import DenseStore
from nearkin.search.stores.generic import GenericStore, PrecomputedStore
from nearkin.search.stores.sparse import SPARSE_NAMES, SparseStore


class Store(Protocol):
    shape: tuple[int, int]
    copies: Copies
    points: Any
    """A row for each site, ready for `search`."""

    def take(self, Q: Any) -> Any:
        """The user's queries, checked and ready for `search`."""

    def search(self, queries: Any, wanted: Wanted, n_jobs: int | None) -> Found: ...


def open_store(
    X: Any, metric: Any, parameters: dict[str, Any], backend: str, split: str, n_jobs: int | None
) -> Store:
    if backend == "auto" and metric == "euclidean" and is_tensor(X) and X.is_cuda:
        backend = "gpu"
    if metric in NAMES and not is_sparse(X):
        if backend == "gpu":
            from nearkin.search.gpu.card_store import GpuStore

            return GpuStore(X, metric, parameters, n_jobs)
        return DenseStore(X, metric, parameters, backend, split, n_jobs)
    store: Store
    if metric == "precomputed":
        store = PrecomputedStore(X)
    elif metric in SPARSE_NAMES:
        store = SparseStore(X, metric, parameters)
    else:
        store = GenericStore(X, metric, parameters)
    if backend not in ("auto", "scan"):
        given = "sparse rows" if is_sparse(X) else f"the metric {metric!r}"
        raise InputError(f"The {backend} backend cannot search with {given}. Use backend='auto'.")
    return store
