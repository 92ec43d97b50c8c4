"""Neighbour lists and graphs, with no target."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from nearkin.estimators.queries import MODES, NearestQueries, RadiusQueries, check_enough_rows
from nearkin.runtime.arguments import check_choice


class NearestNeighbors(NearestQueries, RadiusQueries):
    """Find the nearest rows, or those within a radius. `KNeighborsClassifier` describes the parameters.

    >>> NearestNeighbors(n_neighbors=2).fit([[0], [1], [5]]).kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int | str = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.backend = backend

    def fit(self, X: Any, y: object = None) -> Self:
        """Store the rows. `X` may also be an `Index` or a `ShardedIndex`."""
        self._fit_index(X)
        if self.n_neighbors is not None:  # k may come with each query, so it is not yet held against the rows
            self._fit_k(self.n_samples_fit_)
        return self


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NearestQueries):  # type: ignore[misc]
    """Turn rows into a sparse graph of their neighbours, for estimators with `metric="precomputed"`.

    `mode="distance"` lists one more than `n_neighbors`, since a stored row is its own nearest neighbour;
    "connectivity" gives ones. `KNeighborsClassifier` describes the other parameters.

    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int | str = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: str = "auto",
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.backend = backend

    def fit(self, X: Any, y: object = None) -> Self:
        """Store the rows. `X` may also be an `Index` or a `ShardedIndex`."""
        check_choice("mode setting", self.mode, MODES)
        self._fit_index(X)
        self._fit_k(self.n_samples_fit_)
        check_enough_rows(self.n_neighbors_, self.n_samples_fit_)
        self._n_features_out = self.n_samples_fit_
        return self

    def transform(self, X: Any) -> Any:
        """The (queries, stored rows) graph, each of its rows ordered by distance."""
        self._check_fitted()
        return self.kneighbors_graph(X, self._k + (self.mode == "distance"), self.mode)
