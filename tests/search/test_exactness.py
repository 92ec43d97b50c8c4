import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import Index
from nearkin.search import choice
from nearkin.search.scan import sweep
from tests.search import oracle
from tests.search.shapes import SHAPES, rows_and_queries

backends = pytest.mark.parametrize("backend", ["scan", "tree", "auto", "direct"], indirect=True)


@pytest.fixture
def backend(request, monkeypatch):
    if request.param != "direct":
        return request.param
    monkeypatch.setattr(choice, "_TINY_JOB", np.inf)
    return "auto"


def assert_same(answer, expected):
    assert_array_equal(answer[1], expected[1])
    assert_array_equal(answer[0], expected[0])


@backends
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "columns"), [(40, 1), (5000, 2), (3000, 7), (2500, 33), (300, 301)])
def test_answers_are_those_of_a_direct_computation(backend, shape, rows, columns, rng):
    X, Q = rows_and_queries(shape, rng, rows, columns)
    index, distances = Index(X, backend=backend), oracle.euclidean(X, Q)
    expected = oracle.nearest(distances, rows)
    for k in (1, 10, rows // 3):
        assert_same(index.nearest(Q, k), [part[:, :k] for part in expected])
    radius = expected[0][:, 20]  # exactly on a row, which must count as inside
    for found, wanted in zip(index.within(Q, radius)[1], oracle.within(distances, radius), strict=True):
        assert_array_equal(found, wanted)


@backends
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_small_table(backend, data):
    values = st.sampled_from([0.0, -0.0, 1.0, 2.0]) | st.floats(-1e6, 1e6).map(lambda x: round(x, 3))
    X = data.draw(arrays(float, st.tuples(st.integers(2, 70), st.integers(1, 4)), elements=values))
    k = data.draw(st.integers(1, len(X) - 1))
    index, distances = Index(X, backend=backend), oracle.euclidean(X, X)
    assert_same(index.nearest(X, k), oracle.nearest(distances, k))
    assert_same(index.nearest(None, k), oracle.nearest(distances, k, without_self=True))


@backends
@pytest.mark.parametrize("exponent", [-1040, -660, 660, 1015])
def test_tiny_and_huge_values(backend, exponent, rng):
    X, Q = rng.integers(-50, 50, (2, 1500, 5)) * 1.0
    distances, rows = Index(np.ldexp(X, exponent), backend=backend).nearest(np.ldexp(Q[:30], exponent), 5)
    expected = oracle.nearest(oracle.euclidean(X, Q[:30]), 5)
    assert_same((distances, rows), (np.ldexp(expected[0], exponent), expected[1]))


@backends
def test_huge_and_tiny_rows_in_one_table(backend):
    X = np.array([[1e308, 0], [-1e308, 0], [3e-200, 4e-200], [0, 1e-200], [1, 1], [1e200, 1e200]])
    distances, rows = Index(X, backend=backend).nearest([[0, 0]], 6)
    assert rows.tolist() == [[3, 2, 4, 5, 0, 1]]
    assert_allclose(distances[0], [1e-200, 5e-200, 2**0.5, 2**0.5 * 1e200, 1e308, 1e308], rtol=1e-15)


@backends
def test_values_that_span_all_of_float64(backend, rng):
    X = rng.integers(-255, 256, (200, 1)) * 1.0
    distances, rows = Index(np.ldexp(X, 1016), backend=backend).nearest(None, 2)
    expected = oracle.nearest(oracle.euclidean(X, X), 2, without_self=True)
    assert_same((distances, rows), (np.ldexp(expected[0], 1016), expected[1]))


@backends
@pytest.mark.parametrize("columns", [1, 20])
def test_timestamps_keep_their_seconds(backend, columns):
    X, Q = np.zeros((3, columns)), np.zeros((1, columns))
    X[:, 0], Q[:, 0] = 1.7e9 + np.array([0, 5, 11]), 1.7e9 + 10
    assert_same(Index(X, backend=backend).nearest(Q, 1), ([[1.0]], [[2]]))


@backends
def test_a_tie_has_no_cap(backend):
    X = np.array(np.meshgrid(*[[-1.0, 1.0]] * 12)).reshape(12, -1).T
    found = Index(X, backend=backend).neighbours(np.zeros((2, 12)), 3)
    assert found.starts.tolist() == [0, 4096, 8192]
    assert_array_equal(found.sites, np.tile(np.arange(4096), 2))


@backends
def test_copies_of_a_query_with_a_long_tie_each_get_its_answer(backend, rng):
    X = np.array(np.meshgrid(*[[-1.0, 1.0]] * 12)).reshape(12, -1).T
    on_faces = np.tri(5, 12, -1)  # these tie with 4,096 rows, 2,048 and so on
    Q = rng.permutation(np.concatenate([on_faces[rng.integers(5, size=20)], rng.normal(size=(10, 12))]))
    index, distances = Index(X, backend=backend), oracle.euclidean(X, Q)
    assert_same(index.nearest(Q, 3), oracle.nearest(distances, 3))
    found = index.neighbours(Q, 3)
    for query, sites in enumerate(np.split(found.sites, found.starts[1:-1])):
        tied = np.flatnonzero(distances[query] <= np.sort(distances[query])[2] * (1 + 1e-9))
        assert_array_equal(np.sort(sites), tied)
        assert_array_equal(found.distances[found.starts[query] :][: len(sites)], distances[query, sites])


@backends
def test_rounding_does_not_break_a_tie(backend):
    assert len(Index([[0.1], [0.3], [0.31]], backend=backend).neighbours([[0.2]], 1).sites) == 2


@backends
def test_neighbourhoods_count_copies_and_leave_rows_out(backend, rng):
    X = SHAPES["grid"](rng, 400, 4)
    left_out = rng.integers(0, 400, 50)
    found = Index(X, backend=backend).neighbours(None, 9, leave_out=left_out)
    distances = oracle.euclidean(X, X[left_out])
    distances[np.arange(50), left_out] = np.inf
    expected = (distances <= np.sort(distances)[:, 8:9] * (1 + 1e-9)).sum(axis=1)
    assert_array_equal(np.add.reduceat(found.counts, found.starts[:-1]), expected)
    assert found.counts.min() > 0


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_wide_copies_are_found_and_the_given_rows_stay_as_they_are(share, rng):
    X = rng.normal(size=(300, 40))
    X[:, :10] = X[:, :10].round()
    X[rng.random(300) < share] = X[0]
    given = X.copy()
    index = Index(given)
    assert len(index.points) == len(np.unique(X, axis=0))
    assert_array_equal(index.points_of(np.arange(300)), X)
    assert_array_equal(given, X)


def test_a_million_copies_are_one_site():
    found = Index(np.ones((1_000_000, 2))).neighbours([[1, 1]], 5)
    assert (found.counts.tolist(), found.distances.tolist()) == ([1_000_000], [0.0])


@backends
@pytest.mark.parametrize("k", [2, 7])
def test_threads_and_batches_change_nothing(backend, k, rng):
    X, Q = rows_and_queries("rounded", rng, 40_000, 5, queries=6000)
    together = Index(X, backend=backend, n_jobs=3).nearest(Q, k)
    alone = Index(X, backend=backend, n_jobs=1, split="cycle")
    assert_same(alone.nearest(Q, k), together)
    assert_same(alone.nearest(Q[17:18], k), [part[17:18] for part in together])
    assert_same([part[:40] for part in together], oracle.nearest(oracle.euclidean(X, Q[:40]), k))


@pytest.mark.parametrize("shape", ["heavy tails", "sentinels", "outliers", "tight clusters"])
def test_wild_values_leave_the_screen_sharp(shape, rng, monkeypatch):
    X, Q = rows_and_queries(shape, rng, 20_000, 6, queries=200)
    rank_lists, survivors = sweep._rank_lists, []

    def counting(*arguments):
        rank_lists(*arguments)
        survivors.extend(arguments[4].counts[: len(arguments[3].numbers)])

    monkeypatch.setattr(sweep, "_rank_lists", counting)
    Index(X, backend="scan", n_jobs=1).nearest(Q, 10)
    assert 10 <= np.median(survivors) <= 20


@backends
@pytest.mark.parametrize("k", [1, 4, 9])
def test_heavy_copies_among_single_rows(backend, k, rng):
    X = rng.permutation(np.vstack([rng.integers(0, 2, (1400, 4)), rng.integers(0, 5, (40, 4)) / 2]))
    Q = np.vstack([X[::7], rng.integers(0, 5, (60, 4)) / 4])
    index = Index(X, backend=backend)
    assert_same(index.nearest(Q, k), oracle.nearest(oracle.euclidean(X, Q), k))
    assert_same(index.nearest(None, k), oracle.nearest(oracle.euclidean(X, X), k, without_self=True))
