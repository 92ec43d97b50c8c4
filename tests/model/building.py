"""Small predictors with given settings, on simulated tables."""

import numpy as np
import polars as pl

from nearkin.model.cases import Cases, Schema
from nearkin.model.predictor import Predictor
from nearkin.predict.settings import Settings
from nearkin.space.fitters import fit_space
from nearkin.tables.reading import read_table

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
    schema = Schema(tuple(map(table.infer, inputs)), table.infer(target), id)
    matrix, outcomes = table.matrix(schema.inputs), table.values(schema.target)
    if schema.classes:
        outcomes = outcomes.astype(np.int64)
    space = fit_space(matrix, schema.inputs, metric, outcomes, n_classes=len(schema.classes))
    ids = None if id is None else frame[id].to_list()
    cases = Cases(matrix, outcomes, weights, np.arange(1, len(frame) + 1), ids)
    return Predictor(schema, space, cases, Settings(**{"k": 5, **settings}))


def predict(predictor, frame):
    return predictor.predict(read_table(frame, expect=predictor.schema.inputs))


def explain(predictor, frame, **options):
    return predictor.explain(read_table(frame, expect=predictor.schema.inputs), **options)
