"""Small predictors with given settings, on simulated tables."""

import numpy as np
import polars as pl

from nearkin.model import explaining
from nearkin.model.listing import Listing, Tally
from nearkin.model.predictor import Predictor
from nearkin.model.stored_rows import StoredRows
from nearkin.predict.settings import Settings
from nearkin.tables.reading import read_table
from tests.space.building import fit_space

INPUTS = ["age", "balance", "job", "joined"]


def customers(rows=300, seed=0):
    """Simulated customers: an id, four inputs, and three possible targets."""
    rng = np.random.default_rng(seed)
    age, balance = rng.integers(18, 80, rows), rng.lognormal(6, 1, rows).round(2)
    job = rng.choice(["clerk", "cook", "pilot"], rows)
    score = (age - 50) / 15 + (job == "pilot") + rng.normal(size=rows)
    return pl.DataFrame(
        {
            "key": pl.Series([f"c{seed}-{row}" for row in range(rows)], dtype=pl.String),
            "age": age,
            "balance": balance,
            "job": job,
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 900, rows),
            "bought": np.where(score > 0.5, "yes", "no"),
            "plan": np.array(["basic", "plus", "top"])[np.digitize(score, [-0.5, 1])],
            "spend": (100 + 20 * score).round(1),
        }
    )


def build(frame, target, inputs=INPUTS, *, metric="standard", id=None, weights=None, **settings):
    table = read_table(frame)
    columns, target = tuple(map(table.infer, inputs)), table.infer(target)
    matrix, outcomes = table.matrix(columns), table.values(target)
    if target.levels:
        outcomes = outcomes.astype(np.int64)
    space = fit_space(matrix, columns, metric, outcomes, n_classes=len(target.levels))
    ids = None if id is None else frame[id].to_list()
    stored = StoredRows(columns, space, matrix, np.arange(1, len(frame) + 1), id, ids)
    return Predictor(stored, target, outcomes, weights, Settings(**{"k": 5, **settings}))


def predict(predictor, frame):
    return pl.concat(
        Listing().frames(predictor, read_table(frame, expect=predictor.stored.inputs), Tally(None))
    )


def explain(predictor, frame, **options):
    return explaining.explain(predictor, read_table(frame, expect=predictor.stored.inputs), **options)
