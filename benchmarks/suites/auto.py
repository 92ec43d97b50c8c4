"""`backend="auto"` against the better of the scan and the tree, over a grid of jobs."""

import time

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Result
from nearkin import Index

ROWS = [100, 1000, 10_000, 100_000, 1_000_000]
TABLES = [(inputs.gaussian, columns) for columns in (2, 4, 6, 8, 16, 64, 561)]
TABLES += [(inputs.flat, 12), (inputs.flat, 100), (inputs.clustered, 3), (inputs.clustered, 10)]
MOST_CELLS = 64_000_000


def slowdown(indexes, Q, k):
    """No pauses, since no foreign threads spin. A hopeless backend is timed on few queries."""
    times = dict.fromkeys(indexes, np.inf)
    for queries, patience in [(Q[:20], 0.0), (Q, 0.25)]:
        indexes = {
            name: index
            for name, index in indexes.items()
            if name == "auto" or times[name] <= 8 * min(times.values())
        }
        times = dict.fromkeys(indexes, np.inf)
        rounds, end = 0, time.perf_counter() + patience
        while (rounds := rounds + 1) <= (12 if patience else 2) or time.perf_counter() < end:
            for name, index in indexes.items():
                started = time.perf_counter()
                index.nearest(queries, k)
                times[name] = min(times[name], time.perf_counter() - started)
    return times.pop("auto") / min(times.values())


def run():
    for rows in ROWS:
        slowdowns = {}
        for kind, columns in TABLES:
            if rows * columns > MOST_CELLS:
                continue
            X, Q = inputs.simulated(kind, rows, columns, 1000)
            indexes = {backend: Index(X, backend=backend) for backend in ("scan", "tree", "auto")}
            for k in (1, 10, min(200, rows // 2)):
                slowdowns[f"{kind.__name__}, {columns} columns, k={k}"] = slowdown(indexes, Q, k)
        worst = max(slowdowns, key=slowdowns.get)
        job = f"Worst of {len(slowdowns)} jobs on {rows:,} rows: auto over the better backend"
        yield Result(job, slowdowns[worst], worst, at_most=1.3)
