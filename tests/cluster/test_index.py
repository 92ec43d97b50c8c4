import os
import pickle
import signal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import Index, InputError
from nearkin.runtime.progress import watched_by
from tests.search import oracle
from tests.search.shapes import rows_and_queries

pytest.importorskip("distributed")
import dask.array as da

from nearkin.cluster import ShardedIndex

UNEVEN = ((1, 150, 0, 40, 109), (2, 1))


def assert_same(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(mine, other)


@pytest.mark.parametrize("shape", ["gaussian", "grid", "copies", "sentinels"])
def test_answers_match_the_oracle(client, rng, shape):
    X, Q = rows_and_queries(shape, rng, 300, 3)
    index, distances = ShardedIndex(da.from_array(X, UNEVEN), client), oracle.euclidean(X, Q)
    assert index.shape == X.shape
    for k in (1, 60, 300):
        assert_same(index.nearest(Q, k), oracle.nearest(distances, k))
    assert_same(index.within(Q, 1)[1], oracle.within(distances, 1))


def test_many_shards_and_batches(client, rng, monkeypatch):
    monkeypatch.setattr("nearkin.cluster.sharded_index._FAN_IN", 3)
    monkeypatch.setattr("nearkin.cluster.sharded_index._MOST_QUERIES", 20)
    X, Q = rows_and_queries("grid", rng, 100, 3)
    index, whole = ShardedIndex(da.from_array(X, 10), client, "manhattan"), Index(X, "manhattan")
    assert_same(index.nearest(Q, 25), whole.nearest(Q, 25))
    radii = rng.integers(3, size=len(Q))
    for ours, theirs in zip(index.within(Q, radii), whole.within(Q, radii), strict=True):
        assert_same(ours, theirs)
    assert index.nearest(Q[:0], 2)[1].shape == (0, 2)
    assert len(index.within(Q[:0], 2)[1]) == 0


def test_each_stored_row_leaves_itself_out_even_among_copies(client, rng):
    X = rng.integers(4, size=(300, 3)).astype(float)
    index = ShardedIndex(da.from_array(X, UNEVEN), client)
    assert_same(index.nearest(None, 3), oracle.nearest(oracle.euclidean(X, X), 3, without_self=True))
    assert_same(index.within(None, 1)[1], Index(X).within(None, 1)[1])


def test_a_tie_spans_shards_and_copies_are_listed_once_for_each_shard(client):
    X = da.concatenate([da.full((50_000, 1), value) for value in (0.1, 5.0, 0.3, 0.1)])
    index = ShardedIndex(X, client)
    neighbours, _, met = index.excerpt([[0.2]], k=1)
    assert neighbours.counts.tolist() == [50_000] * 3
    assert met.tolist() == [*range(50_000), *range(100_000, 200_000)]
    labels = np.repeat([0, 0, 1, 0], 50_000)
    assert nearkin.KNeighborsClassifier(1).fit(index, labels).predict_proba([[0.2]])[0, 1] == pytest.approx(
        1 / 3
    )


@pytest.mark.parametrize(
    ("kind", "settings", "method"),
    [
        ("KNeighborsClassifier", {"n_neighbors": 7}, "predict_proba"),
        ("KNeighborsClassifier", {"n_neighbors": 7, "ties": "first"}, "predict"),
        ("KNeighborsRegressor", {"n_neighbors": "sqrt", "weights": "distance"}, "predict"),
        ("RadiusNeighborsClassifier", {"radius": 1.5}, "predict_proba"),
    ],
)
def test_estimators_predict_as_on_all_the_rows(client, rng, kind, settings, method):
    X, y = rng.integers(5, size=(300, 3)).astype(float), rng.integers(3, size=300)
    Q = X[:40] + rng.choice([0, 0.5], size=(40, 3))
    sharded, whole = (
        getattr(getattr(nearkin, kind)(**settings).fit(rows, y), method)(Q)
        for rows in (ShardedIndex(da.from_array(X, UNEVEN), client), X)
    )
    np.testing.assert_allclose(sharded, whole, rtol=1e-13)


def test_parquet_parts_are_numbered_in_natural_order_and_matched_by_name(client, rng, tmp_path):
    X = rng.normal(size=(120, 2))
    for number, rows in enumerate(np.split(X, 12)):
        part = pl.DataFrame({"a": rows[:, 0], "^b$": rows[:, 1], "name": "x"})
        part[:, :: -1 if number % 2 else 1].write_parquet(tmp_path / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_same(ShardedIndex(tmp_path, client, columns=["a", "^b$"]).nearest(X, 3), Index(X).nearest(X, 3))
    with pytest.raises(InputError, match="'name' does not hold numbers"):
        ShardedIndex(tmp_path, client)
    with pytest.raises(InputError, match="Did you mean 'a'"):
        ShardedIndex(tmp_path, client, columns=["A"])


def test_a_saved_frame_index_is_no_column_and_queries_are_matched_by_name(client, rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(50, 2)), index=rng.permutation(50) * 100, columns=["age", "pay"])
    frame.to_parquet(tmp_path / "part.parquet")
    index, distances = ShardedIndex(tmp_path, client), oracle.euclidean(frame.to_numpy(), frame.to_numpy())
    np.testing.assert_array_equal(index.nearest(None, 3), oracle.nearest(distances, 3, without_self=True))
    np.testing.assert_array_equal(index.nearest(frame[["pay", "age"]], 3), oracle.nearest(distances, 3))
    assert ShardedIndex(tmp_path, client, columns="age").shape == (50, 1)


def test_bad_requests(client):
    with pytest.raises(InputError, match="client must be"):
        ShardedIndex("parts", "tcp://127.0.0.1:8786")
    with pytest.raises(InputError, match="takes no n_jobs"):
        ShardedIndex("parts", client, n_jobs=2)
    X = da.arange(8.0, chunks=4).reshape(4, 2)
    with pytest.raises(InputError, match="In block 1: X holds NaN at row 0, column 1"):
        ShardedIndex(da.where(X == 5, np.nan, X), client)
    with pytest.raises(InputError, match="must be a Dask array"):
        ShardedIndex(np.ones((4, 2)), client)
    with pytest.raises(InputError, match="X is empty"):
        ShardedIndex(X[:0], client)
    with pytest.raises(InputError, match="Shards cannot share 'mahalanobis'"):
        ShardedIndex(X, client, "mahalanobis")
    index = ShardedIndex(X[X[:, 0] > 0], client)  # the blocks' lengths are unknown to Dask
    with pytest.raises(InputError, match=r"k=4 .* only 3 rows"):
        index.nearest([[0, 0]], 4)
    with pytest.raises(InputError, match="Q has 1 columns"):
        index.nearest([[0]], 1)
    with pytest.raises(InputError, match="cannot be saved"):
        pickle.dumps(index)


def test_killing_a_worker_in_mid_query_changes_nothing(client, rng, monkeypatch):
    monkeypatch.setattr("nearkin.cluster.sharded_index._MOST_QUERIES", 4)
    X, Q = rows_and_queries("rounded", rng, 600, 3)
    index = ShardedIndex(da.from_array(X, 150), client)
    holder = client.who_has(index._shards[:1])[index._shards[0].key][0]
    victims = [client.run(os.getpid, workers=[holder])[holder]]

    def kill(done, total):
        if done == 2:
            assert total > 10
            os.kill(victims.pop(), signal.SIGKILL)

    with watched_by(SimpleNamespace(update=kill)):
        answer = index.nearest(Q, 5)
    assert not victims
    assert holder not in client.nthreads()
    assert_same(answer, oracle.nearest(oracle.euclidean(X, Q), 5))
