import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from nearkin import Index
from tests.search import oracle

WEIGHTS = np.array([1.0, 0.0, 2.5, 0.3, 1.0, 7.0])
SQUARE = np.eye(6) + 0.3
METRICS = [
    *[(name, {}) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "hamming")],
    *[(name, {}) for name in ("cosine", "correlation", "canberra", "braycurtis")],
    *[("minkowski", {"p": p}) for p in (0.5, 1.5, 3, 40)],
    *[("minkowski", {"p": p, "w": WEIGHTS}) for p in (1, 2, 3)],
    ("seuclidean", {"V": WEIGHTS + 1}),
    ("mahalanobis", {"VI": SQUARE}),
]


def table(rng, rows):
    X = rng.normal(size=(rows, 6)) * (rng.random((rows, 6)) < 0.6)
    X[:, 0] = rng.normal(size=rows)
    return X


def assert_nearest(index, Q, distances, k=12):
    found, rows = index.nearest(Q, k)
    assert_allclose(found, np.sort(distances)[:, :k], rtol=1e-9, atol=1e-14)
    assert_allclose(found, np.take_along_axis(distances, rows, axis=1), rtol=1e-9, atol=1e-14)
    assert_array_equal(np.lexsort((rows, found)), np.tile(np.arange(k), (len(rows), 1)))
    radius = found[:, -1] * (1 + 1e-7) + 1e-12
    assert [len(rows) for rows in index.within(Q, radius)[1]] == (distances <= radius[:, None]).sum(
        1
    ).tolist()
    return found, rows


@pytest.mark.parametrize(("metric", "parameters"), METRICS)
def test_each_metric_dense_and_sparse(metric, parameters, rng):
    X, Q = table(rng, 1500), table(rng, 25)
    X[100:120] = X[0]
    distances = cdist(Q, X, metric, **parameters)
    scanned = assert_nearest(Index(X, metric, "scan", **parameters), Q, distances)
    assert_nearest(Index(sparse.csr_array(X), metric, **parameters), sparse.coo_matrix(Q), distances)
    if metric not in ("canberra", "braycurtis"):
        assert_array_equal(Index(X, metric, "tree", **parameters).nearest(Q, 12), scanned)
        assert_array_equal(Index(X, metric, **parameters).nearest(Q[:3], 12), np.array(scanned)[:, :3])
        assert not Index(X, metric, **parameters).nearest(X[:50], 1)[0].any()


@pytest.mark.parametrize("backend", ["scan", "tree"])
def test_haversine_crosses_the_date_line(backend, rng):
    X, Q = (np.radians(rng.uniform([-90, 170], [90, 190], (rows, 2))) for rows in (900, 20))
    gaps = np.sin((X - Q[:, None]) / 2) ** 2
    distances = 2 * np.arcsin(np.sqrt(gaps[..., 0] + np.cos(X[:, 0]) * np.cos(Q[:, :1]) * gaps[..., 1]))
    X[:, 1] -= 2 * np.pi * (X[:, 1] > np.pi)
    assert_nearest(Index(X, "haversine", backend), Q, distances)


def test_mahalanobis_ignores_a_column_that_others_determine(rng):
    X, Q = rng.normal(size=(2, 300, 2)) * [1e-3, 1e3]
    plain = Index(X, "mahalanobis").nearest(Q, 5)
    X, Q = (np.column_stack([rows, rows[:, 0] * 1e6 + rows[:, 1]]) for rows in (X, Q))
    assert_allclose(Index(X, "mahalanobis").nearest(Q, 5), plain, rtol=1e-6)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_an_estimated_scale_takes_columns_in_any_unit(metric, rng):
    X, Q = rng.normal(size=(2, 200, 3))
    units = np.array([1e200, 1e-200, 1])
    parameters = (
        {"V": X.var(axis=0, ddof=1)} if metric == "seuclidean" else {"VI": np.linalg.inv(np.cov(X.T))}
    )
    assert_nearest(Index(X * units, metric), Q * units, cdist(Q, X, metric, **parameters))


@pytest.mark.parametrize("backend", ["scan", "tree"])
def test_a_fractional_power_of_subnormal_gaps(backend, rng):
    X, Q = rng.integers(0, 1000, (2, 300, 3)) * 1.0
    rows = Index(np.ldexp(X, -1060), "minkowski", backend, p=0.3).nearest(np.ldexp(Q, -1060), 1)[1]
    assert_array_equal(rows[:, 0], cdist(Q, X, "minkowski", p=0.3).argmin(axis=1))


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_cosine_of_zero_and_huge_rows(layout):
    index = Index(layout(np.array([[0, 0], [1e200, 0], [0, 1e-200]])), "cosine")
    distances, rows = index.nearest([[0, 0], [0, 5]], 3)
    assert (distances.tolist(), rows.tolist()) == ([[0, 1, 1], [0, 1, 1]], [[0, 1, 2], [2, 0, 1]])


def test_sparse_rows_are_exact_on_offsets_and_stay_sparse():
    X = sparse.csr_array((1.7e9 + np.array([0, 5, 11]), ([0, 1, 2], [7, 7, 7])), shape=(3, 1_000_000))
    Q = sparse.csr_array(([1.7e9 + 10], ([0], [7])), shape=(1, 1_000_000))
    assert_array_equal(Index(X).nearest(Q, 2), ([[1, 5]], [[2, 1]]))


def test_a_function_as_the_metric(rng):
    X, Q = table(rng, 60), table(rng, 5)
    index = Index(X, lambda a, b, scale: scale * np.abs(a - b).sum(), scale=2)
    assert_nearest(index, Q, 2 * cdist(Q, X, "cityblock"))


def test_precomputed_matrices_and_graphs(rng):
    X = rng.integers(0, 6, (700, 3)) * 1.0
    distances = oracle.euclidean(X, X)
    expected = oracle.nearest(distances, 4, without_self=True)
    assert_array_equal(Index(distances, "precomputed").nearest(None, 4), expected)
    near = np.nonzero(distances < 2)
    graph = sparse.csr_array((distances[near], near))
    assert_array_equal(Index(graph, "precomputed").nearest(None, 4), expected)
    with pytest.raises(ValueError, match="some samples have only"):
        Index(graph, "precomputed").nearest(None, 300)
