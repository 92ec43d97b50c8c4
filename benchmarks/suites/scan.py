"""Scan queries against faiss, scikit-learn-intelex and scikit-learn, which get float32, their fastest."""

import sys
from statistics import geometric_mean

import faiss
import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearnex.neighbors import NearestNeighbors as IntelNeighbors

from benchmarks import inputs
from benchmarks.harness import Result, race, run_process
from nearkin import Index

SYNTHETIC = [  # rows, columns, queries, k, target
    (100_000, 16, 5000, 10, 3),
    (40_000, 50, 5000, 10, 3),
    (40_000, 50, 5000, 200, 3),
    (100_000, 128, 2000, 10, 3),
    (7352, 561, 2947, 10, 2),
]
TABLES = [
    ("bank-additional-full.csv.gz", ["y", "duration"], {"sep": ";"}, 2.5),
    ("adult-train.csv.gz", [14], {"header": None}, 2.5),
    ("bank-full.csv.gz", ["y", "duration"], {"sep": ";"}, 2.5),
    ("har79.csv.gz", ["activity", "subject", "split"], {}, 2),
]
MEMORY = """
import numpy as np, nearkin, sys
rng = np.random.default_rng(0)
index = nearkin.Index(rng.standard_normal((1_000_000, 64)), backend="scan")
index.nearest(rng.standard_normal((int(sys.argv[1]), 64)), 10)
"""


def mostly_same(ours, theirs):
    """Peers lose small distances to float32 cancellation."""
    return np.isclose(ours[0], theirs[0], rtol=1e-3, atol=0.05).mean() > 0.9


def faiss_search(X):
    flat = faiss.IndexFlatL2(X.shape[1])
    flat.add(X.astype(np.float32))

    def search(Q, k):
        squares, rows = flat.search(Q, k)
        return np.sqrt(squares.clip(0)), rows

    return search


def queries(job, X, Q, k, target):
    index, single, X32, Q32 = Index(X, backend="scan"), faiss_search(X), X.astype("f4"), Q.astype("f4")
    intel, plain = (kind(algorithm="brute").fit(X32) for kind in (IntelNeighbors, NearestNeighbors))
    peers = {
        "faiss": lambda: single(Q32, k),
        "intelex": lambda: intel.kneighbors(Q32, k),
        "scikit-learn": lambda: plain.kneighbors(Q32, k),
    }
    name = f"{job} {len(X):,} x {X.shape[1]}, {len(Q):,} queries, k={k}"
    return race(name, lambda: index.nearest(Q, k), peers, agree=mostly_same, at_least=target)


def one_at_a_time(rows, columns):
    X, Q = inputs.simulated(inputs.gaussian, rows, columns, 100)
    index, search, Q32 = Index(X), faiss_search(X), Q.astype("f4")

    def each(nearest, Q):
        return lambda: [np.vstack(parts) for parts in zip(*(nearest(q[None], 10) for q in Q), strict=True)]

    job = f"100 single queries, {rows:,} x {columns}"
    return race(job, each(index.nearest, Q), {"faiss": each(search, Q32)}, agree=mostly_same)


def building(rows, columns, count):
    """The whole job, from float64 rows. faiss rounds them to float32, and checks nothing."""
    X, Q = inputs.simulated(inputs.gaussian, rows, columns, count)
    peers = {
        "faiss": lambda: faiss_search(X)(Q.astype("f4"), 10),
        "scikit-learn": lambda: NearestNeighbors(algorithm="brute").fit(X).kneighbors(Q, 10),
    }
    job = f"Build and {count:,} queries, {rows:,} x {columns}"
    return race(job, lambda: Index(X).nearest(Q, 10), peers, agree=mostly_same, at_least=1 + (count > 1000))


def in_radius():
    X, Q = inputs.simulated(inputs.gaussian, 50_000, 20, 2000)
    index, flat = Index(X), faiss.IndexFlatL2(20)
    flat.add(X.astype("f4"))
    return race(
        "Radius 3, 50,000 x 20, 2,000 queries",
        lambda: sum(map(len, index.within(Q, 3)[1])),
        {"faiss": lambda: len(flat.range_search(Q.astype("f4"), 9)[2])},
        agree=lambda ours, theirs: abs(ours - theirs) <= ours / 1000,
        at_least=2,
    )


def memory():
    few, many = (run_process([sys.executable, "-c", MEMORY, count])[1] for count in (1000, 20_000))
    detail = f"{few:.0f} MB and {many:.0f} MB; the rows are 488 MB"
    return Result("Peak memory on 1M x 64: 20,000 queries over 1,000", many / few, detail, at_most=1.05)


def run():
    results = []
    for rows, columns, count, k, target in SYNTHETIC:
        results.append(
            queries("Gaussian", *inputs.simulated(inputs.gaussian, rows, columns, count), k, target)
        )
        yield results[-1]
    for kind in (inputs.clustered, inputs.duplicated, inputs.heavy_tailed, inputs.with_sentinels):
        yield queries(kind.__name__.replace("_", " "), *inputs.simulated(kind, 60_000, 24, 3000), 15, 2)
    for rows, columns in [(1000, 16), (10_000, 32), (100_000, 16), (100_000, 128)]:
        yield one_at_a_time(rows, columns)
    for job in [
        (1000, 16, 1000),
        (10_000, 32, 100),
        (100_000, 32, 10),
        (100_000, 32, 100),
        (100_000, 32, 5000),
    ]:
        yield building(*job)
    yield in_radius()
    yield memory()
    for name, drop, reading, target in TABLES:
        results.append(
            queries(name.partition(".")[0], *inputs.encoded(name, drop, 5000, **reading), 10, target)
        )
        yield results[-1]
    yield Result(
        "Geometric mean, Gaussian and public tables",
        geometric_mean(result.value for result in results),
        at_least=5,
    )
