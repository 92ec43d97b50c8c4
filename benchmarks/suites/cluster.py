"""A ShardedIndex on two one-thread workers, beside an Index on two threads."""

import pickle
import time
from importlib.util import find_spec

import numpy as np

import nearkin
from benchmarks.harness import Result, Unavailable, duration

ROWS, COLUMNS, QUERIES, K = 2_000_000, 64, 20_000, 10
JOB = f"{ROWS:,} x {COLUMNS}, k={K}"
BATCH = 4096


def stored(shards):
    """The same rows for any number of shards that divides 40, made where they are needed."""
    import dask.array as da

    blocks = da.random.default_rng(0).standard_normal((ROWS, COLUMNS), chunks=(ROWS // 40, COLUMNS))
    return blocks.rechunk((ROWS // shards, COLUMNS))


def timed(index, Q):
    started = time.perf_counter()
    answer = index.nearest(Q, K)
    return time.perf_counter() - started, answer


def check(answer, expected):
    if not all(
        np.array_equal(ours, right[: len(ours)]) for ours, right in zip(answer, expected, strict=True)
    ):
        raise AssertionError(f"{JOB}: the answers of ShardedIndex and Index differ")


def run():
    if not find_spec("distributed"):
        raise Unavailable("the 'cluster' extra is not installed")
    from distributed import Client

    from nearkin.cluster.connection import local_cluster

    Q = np.random.default_rng(1).standard_normal((QUERIES, COLUMNS))
    whole = nearkin.Index(stored(1).compute(scheduler="threads"), backend="scan", n_jobs=2)
    whole.nearest(Q[:100], K)
    local, expected = timed(whole, Q)
    del whole

    with local_cluster(2, 1) as cluster, Client(cluster) as client:
        index = nearkin.cluster.ShardedIndex(stored(8), client, backend="scan")
        index.nearest(Q[:100], K)
        seconds, answer = timed(index, Q)
        check(answer, expected)
        detail = f"2 workers with 8 shards {duration(seconds)}, 2 local threads {duration(local)}"
        yield Result(
            f"{JOB}, {QUERIES:,} queries: share of local speed", 100 * local / seconds, detail, 75, unit="%"
        )
        yield from batch_cost(index, Q[:BATCH], seconds * BATCH / QUERIES)

    limit = 900e6
    with local_cluster(2, 1, memory_limit=limit) as cluster, Client(cluster) as client:
        seconds, answer = timed(nearkin.cluster.ShardedIndex(stored(40), client, backend="scan"), Q[:BATCH])
        check(answer, expected)
        detail = f"completed: {BATCH:,} queries in {duration(seconds)}, on 2 workers of {limit / 1e6:.0f} MB"
        yield Result(
            f"{JOB}: stored rows over a worker's memory limit", ROWS * COLUMNS * 8 / limit, detail, 1
        )


def batch_cost(index, queries, seconds):
    from nearkin.cluster.shard import QueryBatch, Shard

    batch = QueryBatch(queries, K, np.empty(0), False)
    answer = index.client.submit(Shard.search, index._shards[0], batch, 0).result()
    sent, returned = (len(pickle.dumps(message)) / 1e6 for message in (batch, answer))
    detail = f"{sent:.2f} MB to each worker, {returned:.2f} MB from each shard"
    yield Result(f"{JOB}: one batch of {len(queries):,} queries", seconds, detail, unit=" s")
