"""A million rows of 30 columns: default `nearkin fit`, and how the time to learn a metric levels off."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_friedman1

import nearkin
from benchmarks.harness import NEARKIN, Result, duration, run_process


def write_table(path, rows):
    """25 numbers and 5 categories, of which five inputs in all matter. Returns the best possible error."""
    rng = np.random.default_rng(0)
    numbers, levels = rng.normal(size=(rows, 25)).round(4), rng.integers(6, size=(rows, 5))
    log_odds = (
        2 * numbers[:, 0] * numbers[:, 1]
        + 2 * np.sin(2 * numbers[:, 2])
        + numbers[:, 3]
        + levels[:, 0] / 2
        - 2
    )
    chance = 1 / (1 + np.exp(-log_odds))
    columns = {f"number_{j}": numbers[:, j] for j in range(25)}
    columns |= {f"category_{j}": pl.Series([*"abcdef"]).gather(levels[:, j]) for j in range(5)}
    pl.DataFrame(columns | {"y": rng.random(rows) < chance}).write_csv(path)
    return np.minimum(chance, 1 - chance).mean()


def learning_time():
    inputs, y = make_friedman1(1_000_000, 30, noise=1, random_state=0)
    seconds = {}
    for rows in (10_000, 100_000, 1_000_000):
        started = time.perf_counter()
        nearkin.LearnedMetric().fit(inputs[:rows], y[:rows])
        seconds[rows] = time.perf_counter() - started
    detail = ", ".join(f"{rows:,} rows {duration(taken)}" for rows, taken in seconds.items())
    return Result(
        "time to learn, 1M rows over 100k", seconds[1_000_000] / seconds[100_000], detail, at_most=3
    )


def run(rows=1_000_000):
    with tempfile.TemporaryDirectory() as name:
        table, model = Path(name, "table.csv"), Path(name, "model")
        for size in (2000, rows):  # the small run compiles
            best = write_table(table, size)
            seconds, megabytes = run_process([*NEARKIN, "fit", table, "--target", "y", "--model", model])
        evaluation = nearkin.load(model).evaluation
    detail = f"{evaluation.metric} metric, error {evaluation.holdout.error:.3f}, best possible {best:.3f}"
    yield Result(f"default fit on {rows:,} x 30: time", seconds, detail, at_most=60, unit=" s")
    yield Result(f"default fit on {rows:,} x 30: peak memory", megabytes / 1024, at_most=4, unit=" GB")
    yield learning_time()
