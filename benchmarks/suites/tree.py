"""The k-d tree against pykdtree, nanoflann and SciPy's cKDTree, all on float64 and every core."""

import numpy as np
import pynanoflann
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

from benchmarks import inputs
from benchmarks.harness import race
from nearkin import Index
from nearkin.runtime.threads import thread_count

SHAPES = [(1_000_000, 2, 200_000, 1, 3), (1_000_000, 3, 200_000, 10, 3), (200_000, 8, 20_000, 10, 2.5)]


def compare(name, X, Q, k, target):
    index, pykd, scipy, nano = (
        Index(X, backend="tree"),
        KDTree(X),
        cKDTree(X),
        pynanoflann.KDTree(n_neighbors=k),
    )
    nano.fit(X)
    peers = {
        "pykdtree": lambda: pykd.query(Q, k),
        "nanoflann": lambda: nano.kneighbors(Q, n_jobs=thread_count(None)),
        "cKDTree": lambda: scipy.query(Q, k, workers=-1),
    }
    job = f"{name} {len(X):,} x {X.shape[1]}"
    agree = inputs.same_distances(1e-9)
    yield race(
        f"{job}, {len(Q):,} queries, k={k}",
        lambda: index.nearest(Q, k),
        peers,
        agree=agree,
        at_least=target,
        repeats=2,
    )
    yield race(
        f"{job}, build",
        lambda: Index(X, backend="tree"),
        {"pykdtree": lambda: KDTree(X)},
        agree=lambda ours, theirs: agree(ours.nearest(Q[:100], k), theirs.query(Q[:100], k)),
    )


def one_at_a_time():
    X, Q = inputs.simulated(inputs.gaussian, 100_000, 3, 100)
    index, tree = Index(X), KDTree(X)
    return race(
        "100 single queries, 100,000 x 3",
        lambda: [index.nearest(query[None], 10)[0] for query in Q],
        {"pykdtree": lambda: [tree.query(query[None], 10)[0] for query in Q]},
        agree=np.allclose,
    )


def run():
    yield one_at_a_time()
    for kind in (inputs.gaussian, inputs.clustered, inputs.duplicated):
        for rows, columns, count, k, target in SHAPES:
            yield from compare(kind.__name__, *inputs.simulated(kind, rows, columns, count), k, target)
