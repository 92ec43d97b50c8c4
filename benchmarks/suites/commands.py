"""Whole commands, each beside the script that a user of pandas and its peer would run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import polars as pl

from benchmarks import pairs
from benchmarks.harness import NEARKIN, Result, data_file, duration, race

START = """
import sys, numpy as np, pandas as pd
rows = pd.read_csv("new.csv")
"""
LOAD = """
import joblib
pipeline, stored = joblib.load("bank.joblib")
y = rows.pop("y")
"""
PREDICT = """
probability = pipeline.predict_proba(rows)[:, 1]
prediction = pipeline.classes_[(probability >= 0.5).astype(int)]
pd.DataFrame({"prediction": prediction, "probability": probability}).to_csv(sys.stdout, index=False)
"""
EXPLAIN = """
distances, found = pipeline[-1].kneighbors(pipeline[:-1].transform(rows[:1]))
print(stored.iloc[found[0]].assign(distance=distances[0]).to_json(orient="records"))
"""
EVALUATE = """
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
probability = pipeline.predict_proba(rows)[:, 1]
print([score(y == "yes", probability) for score in (brier_score_loss, roc_auc_score, log_loss)])
"""
SMOOTH = """
from fastlowess import Lowess
lowess = Lowess(0.1, iterations=0, delta=0.0, boundary_policy="noboundary")
curve = lowess.fit(rows.x.to_numpy(), rows.y.to_numpy())
rows.assign(fit=np.asarray(curve.y)).to_csv(sys.stdout, index=False)
"""
DENSITY = """
from scipy.stats import gaussian_kde
x = np.linspace(rows.x.min() - 0.2, rows.x.max() + 0.2, 500)
density = gaussian_kde(rows.x, 0.05 / rows.x.std())(x)
pd.DataFrame({"x": x, "density": density}).to_csv(sys.stdout, index=False)
"""


def contest(folder, job, arguments, script, agree, at_least=1):
    def output(*command):
        return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout

    peer = {"script": partial(output, sys.executable, "-c", START + script)}
    return race(
        job, partial(output, *NEARKIN, *arguments.split()), peer, agree=agree, at_least=at_least, repeats=2
    )


def same_column(name, tolerance):
    return lambda ours, theirs: (pl.read_csv(ours)[name] - pl.read_csv(theirs)[name]).abs().mean() < tolerance


def with_a_model(folder):
    bank = pairs.bank()
    bank.model.save(folder / "bank.nearkin")
    joblib.dump(bank.to_keep(), folder / "bank.joblib")
    for count, target in ((100_000, 2), (100, 1)):
        bank.new_rows(count).to_csv(folder / "new.csv", index=False)
        yield contest(
            folder,
            f"nearkin predict, {count:,} bank rows",
            "predict bank.nearkin new.csv",
            LOAD + PREDICT,
            same_column("probability", 0.01),
            target,
        )
        yield contest(
            folder,
            f"nearkin evaluate, {count:,} bank rows",
            "evaluate bank.nearkin new.csv --json",
            LOAD + EVALUATE,
            lambda ours, theirs: abs(json.loads(ours)["holdout"]["brier"] - json.loads(theirs)[0]) < 0.01,
            target,
        )
    yield contest(
        folder,
        "nearkin explain, bank",
        "explain bank.nearkin new.csv --row 1 --json",
        LOAD + EXPLAIN,
        lambda ours, theirs: (
            json.loads(ours)["neighbours"][0]["inputs"]["age"] == json.loads(theirs)[0]["age"]
        ),
    )


def curves(folder):
    rng = np.random.default_rng(0)
    for count, target in ((500, 1), (200_000, 2)):
        x = rng.random(count)
        pl.DataFrame({"x": x, "y": np.sin(6 * x) + rng.normal(0, 0.3, count)}).write_csv(folder / "new.csv")
        yield contest(
            folder,
            f"nearkin smooth, {count:,} rows, against fastlowess",
            "smooth new.csv --x x --y y --span 0.1",
            SMOOTH,
            same_column("fit", 1e-6),
            target,
        )
        yield contest(
            folder,
            f"nearkin density, {count:,} rows, against SciPy",
            "density new.csv --x x --bandwidth 0.05 --points 500",
            DENSITY,
            same_column("density", 1e-6),
        )


def run():
    with tempfile.TemporaryDirectory() as name:
        for part in (curves, with_a_model):
            yield from part(Path(name))
        yield first_run(Path(name))


def first_run(folder):
    """The main job with an empty compile cache, less the same job once compiled."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    fit = ["fit", data_file("bank-full.csv.gz"), "--target", "y", "--exclude", "duration", "--model", "m"]
    times, told = [], []
    for _ in range(2):
        started = time.perf_counter()
        done = [
            subprocess.run([*NEARKIN, *job], cwd=folder, env=environment, capture_output=True, check=True)
            for job in (fit, ["predict", "m", data_file("bank.csv")])
        ]
        times.append(time.perf_counter() - started)
        told.append(any(b"compiling" in each.stderr for each in done))
    if told != [True, False]:
        raise AssertionError("compilation must be announced on the first run, and only then")
    detail = f"first run {duration(times[0])}, second {duration(times[1])}"
    return Result(
        "compilation for a first fit and predict", times[0] - times[1], detail, at_most=20, unit=" s"
    )
