"""Neighbour lists and graphs, with no target."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from nearkin.estimators.queries import MODES, NearestQueries, RadiusQueries, check_enough_rows
from nearkin.runtime.arguments import check_choice


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(NearestQueries, RadiusQueries):
    """Find the nearest rows, or those within a radius.

    Parameters
    ----------
    radius : float
    n_neighbors, algorithm, leaf_size, p, metric, metric_params, n_jobs, backend
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    n_neighbors_ : int
        The k in use.
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.

    Examples
    --------
    >>> NearestNeighbors(n_neighbors=2).fit([[0], [1], [5]]).kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    n_neighbors: Any = 5
    radius: Any = 1.0

    def fit(self, X: Any, y: object = None) -> Self:
        """Store the rows. `X` may also be an `Index` or a `ShardedIndex`."""
        self._fit_index(X)
        if self.n_neighbors is not None:  # k may come with each query, so it is not yet held against the rows
            self._fit_k(self.n_samples_fit_)
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NearestQueries):  # type: ignore[misc]
    """Turn rows into a sparse graph of their neighbours, for estimators with `metric="precomputed"`.

    Parameters
    ----------
    mode : "distance" or "connectivity"
        "distance" lists one more than `n_neighbors`, since a stored row is its own nearest neighbour.
    n_neighbors, algorithm, leaf_size, p, metric, metric_params, n_jobs, backend
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    n_neighbors_ : int
        The k in use.
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    mode: str = "distance"
    n_neighbors: Any = 5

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
