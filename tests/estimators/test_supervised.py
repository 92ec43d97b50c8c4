import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import Index, InputError, KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsRegressor
from nearkin.predict import neighbour_model
from tests.predict import oracle

WEIGHTS = ["uniform", "distance", "exponential", *oracle.SHAPES]


@pytest.fixture
def grid(rng):
    """(X, y, queries) with many copies and ties."""
    return rng.integers(6, size=(80, 2)) / 10, rng.normal(size=80), rng.integers(12, size=(40, 2)) / 20


@pytest.fixture
def tiny_batches(monkeypatch):
    for name in ("_FIRST_BATCH_ENTRIES", "_BATCH_ENTRIES", "_PIECE_NUMBERS"):
        monkeypatch.setattr(neighbour_model, name, 30 if "PIECE" in name else 100)


@pytest.mark.usefixtures("tiny_batches")
@pytest.mark.parametrize("weights", WEIGHTS)
def test_mean_and_spread_agree_with_the_oracle_across_batches(grid, weights):
    X, y, Q = grid
    model = KNeighborsRegressor(6, weights=weights).fit(X, y)
    for queries, left_out in [(Q, [-1] * len(Q)), (None, range(len(X)))]:
        pairs = zip(X if queries is None else Q, left_out, strict=True)
        shares = np.array([oracle.weights_of(oracle.distances_to(X, *pair), 6, weights) for pair in pairs])
        mean, spread = model.predict(queries, return_std=True)
        np.testing.assert_allclose([mean, model.predict(queries)], [shares @ y] * 2, atol=1e-12)
        np.testing.assert_allclose(spread**2, shares @ y**2 - mean**2, atol=1e-12)


@pytest.mark.usefixtures("tiny_batches")
def test_first_ties_are_the_rows_of_kneighbors(grid):
    X, y, Q = grid
    model = KNeighborsRegressor(6, ties="first").fit(X, y)
    for queries in (Q, None):
        near = y[model.kneighbors(queries, return_distance=False)]
        np.testing.assert_allclose(model.predict(queries), near.mean(axis=1))
        np.testing.assert_allclose(model.predict_quantiles(queries, 0.5), np.median(near, axis=1))


@pytest.mark.usefixtures("tiny_batches")
def test_each_query_may_have_its_own_radius(grid, rng):
    X, y, Q = grid
    radii = rng.uniform(0.2, 0.4, len(Q))
    weights = np.maximum(1 - cdist(Q, X) / radii[:, None], 0)
    predicted = RadiusNeighborsRegressor(radii, weights="triangular").fit(X, y).predict(Q)
    np.testing.assert_allclose(predicted, weights @ y / weights.sum(axis=1))


@pytest.mark.parametrize("weights", ["uniform", "distance", "tricube", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("k", [1, 6, 100, "sqrt"])
def test_whole_sample_weights_are_copies(grid, rng, weights, ties, k):
    X, y, Q = grid
    times = rng.integers(5, size=len(X))
    model = KNeighborsRegressor(k, weights=weights, ties=ties)
    copied = model.fit(X.repeat(times, axis=0), y.repeat(times)).predict(Q, return_std=True)
    np.testing.assert_allclose(model.fit(X, y, times).predict(Q, return_std=True), copied, atol=1e-12)


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
def test_a_weighted_row_is_left_out_whole(grid, rng, form):
    X, y, _ = grid
    times = rng.integers(3, size=len(X))
    expected = [
        KNeighborsRegressor(4).fit(X, y, times * (np.arange(len(X)) != row)).predict(X[[row]])[0]
        for row in range(len(X))
    ]
    given = {"dense": X, "sparse": csr_array(X), "precomputed": cdist(X, X)}[form]
    model = KNeighborsRegressor(4, metric="precomputed" if form == "precomputed" else "euclidean")
    np.testing.assert_allclose(model.fit(given, y, times).predict(None), expected, atol=1e-12)
    np.testing.assert_allclose(model.predict(given), KNeighborsRegressor(4).fit(X, y, times).predict(X))
    np.testing.assert_array_equal(model.kneighbors(given[:1], 1)[1], [[0]])


def test_light_rows_fill_one_place_each():
    model = KNeighborsRegressor(2).fit([[0], [1], [2]], [0, 8, 100], sample_weight=[0.001, 0.003, 0.5])
    assert model.predict([[0]]) == pytest.approx(6)


def test_sqrt_and_auto(rng):
    X = rng.uniform(size=(999, 1))
    assert KNeighborsRegressor("sqrt").fit(X, X[:, 0]).n_neighbors_ == 31
    assert KNeighborsRegressor("auto").fit(X, np.sin(40 * X[:, 0])).n_neighbors_ <= 3
    assert KNeighborsClassifier("auto").fit(X, rng.integers(3, size=999)).n_neighbors_ > 30
    assert KNeighborsRegressor("auto").fit([[0]], [7]).predict([[1]]) == [7]


def test_a_ready_made_index_is_used_as_it_is(grid):
    X, y, Q = grid
    model = KNeighborsRegressor().fit(Index(X, "manhattan"), y)
    np.testing.assert_array_equal(model.predict(Q), KNeighborsRegressor(p=1).fit(X, y).predict(Q))
    with pytest.raises(InputError, match="index measures 'euclidean'"):
        KNeighborsRegressor(p=1).fit(Index(X), y)


@pytest.mark.parametrize("Frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_column_names(grid, Frame):
    X, y, _ = grid
    frame = Frame({"a": X[:, 0], "excerpt": X[:, 1]})
    model = pickle.loads(pickle.dumps(KNeighborsRegressor().fit(frame, y)))
    np.testing.assert_array_equal(model.predict(frame), KNeighborsRegressor().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["excerpt", "a"]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_later_changes_to_the_arrays_do_no_harm(grid):
    X, y, Q = grid
    weights = np.linspace(0, 1, len(y))
    model = KNeighborsRegressor().fit(X, y, weights)
    before = [model.predict(queries, return_std=True) for queries in (Q, None)]
    X[:], y[:], weights[:] = 0, 0, 1
    np.testing.assert_equal([model.predict(queries, return_std=True) for queries in (Q, None)], before)


def test_searches_and_ensembles(rng):
    X = rng.normal(size=(200, 2))
    y = X[:, 0] > 0
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"kneighborsclassifier__n_neighbors": ["sqrt", 160]}).fit(X, y)
    assert search.best_estimator_[-1].n_neighbors_ == 14
    assert AdaBoostClassifier(KNeighborsClassifier(), n_estimators=3).fit(X, y).score(X, y) > 0.9
    assert BaggingRegressor(KNeighborsRegressor(), random_state=0).fit(X, X[:, 0]).score(X, X[:, 0]) > 0.9


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"n_neighbors": 5}, {}, "n_neighbors = 5 .* n_samples = 3"),
        ({"n_neighbors": 0}, {}, "at least 1"),
        ({"n_neighbors": 1.5}, {}, "whole number"),
        ({"n_neighbors": "root"}, {}, "'sqrt'"),
        ({"weights": "gausian"}, {}, "Did you mean 'gaussian'"),
        ({"metric": "euclidian"}, {}, "Did you mean 'euclidean'"),
        ({"ties": "shared"}, {}, "Did you mean 'share'"),
        ({"algorithm": "kdtree"}, {}, "Did you mean 'kd_tree'"),
        ({"backend": "GPU"}, {}, "Did you mean 'gpu'"),
        ({"p": 0}, {}, "above 0"),
        ({}, {"X": np.array([[0], [np.nan], [1]])}, "NaN"),
        ({}, {"y": [1, 2]}, "3 and 2"),
        ({}, {"y": ["a", "b", "c"]}, "use a classifier"),
        ({}, {"sample_weight": [1, 2]}, "each of 3 rows"),
        ({}, {"sample_weight": [1, -1, 1]}, "Negative"),
        ({}, {"sample_weight": [0, 0, 0]}, "weight of zero"),
    ],
)
def test_bad_requests_are_refused_at_fit(settings, arguments, message):
    with pytest.raises(InputError, match=message):
        KNeighborsRegressor(**{"n_neighbors": 1, **settings}).fit(
            **{"X": [[0], [1], [2]], "y": [0, 1, 2], **arguments}
        )


def test_a_failed_fit_leaves_no_half_of_the_old_one():
    model = KNeighborsRegressor(1).fit([[0], [1]], [0, 1])
    with pytest.raises(InputError):
        model.fit([[5], [6], [7]], [0, 1])
    with pytest.raises(NotFittedError):
        model.predict([[0]])


def test_bad_queries_are_refused():
    model = KNeighborsRegressor(3).fit([[0], [1], [2]], [0, 1, 2])
    with pytest.raises(ValueError, match="2 features"):
        model.predict(np.zeros((1, 2)))
    with pytest.raises(InputError, match="n_neighbors = 3"):
        model.predict(None)
    with pytest.raises(InputError, match="from 0 to 1"):
        model.predict_quantiles([[0]], [5, 95])
    with pytest.raises(InputError, match="zero to all"):
        model.set_params(weights=np.zeros_like).predict([[0]])


def test_memory_does_not_grow_with_queries_times_classes(rng):
    X = rng.normal(size=(20_000, 2))
    model = KNeighborsClassifier(1, n_jobs=1).fit(X, np.arange(len(X)) % 5000)
    model.predict(X)
    tracemalloc.start()
    try:
        np.testing.assert_array_equal(model.predict(X), np.arange(len(X)) % 5000)
        assert tracemalloc.get_traced_memory()[1] < 20e6  # all probabilities would take 800 MB
    finally:
        tracemalloc.stop()


def test_no_table_library_is_needed():
    script = (
        "import sys; sys.modules.update(polars=None, pandas=None, pyarrow=None); import nearkin;"
        "print(nearkin.KNeighborsClassifier(1).fit([[0], [1]], ['a', 'b']).predict([[1]])[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "b\n"


@pytest.mark.parametrize(("layout", "metric"), [(np.array, "hamming"), (csr_array, "euclidean")])
def test_memory_stays_bounded_when_every_row_ties(layout, metric, monkeypatch, rng):
    monkeypatch.setattr(neighbour_model, "_BATCH_ENTRIES", 2**12)
    monkeypatch.setattr(neighbour_model, "_MOST_AT_ONCE", 2**15)
    angles, y, Q = rng.uniform(0, 6, 1000), rng.normal(size=1000), layout(np.zeros((2000, 2)))
    model = KNeighborsRegressor(metric=metric).fit(layout(np.c_[np.cos(angles), np.sin(angles)]), y)
    np.testing.assert_allclose(model.predict(Q), y.mean())
    tracemalloc.start()
    model.predict(Q)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 1000 * 8
