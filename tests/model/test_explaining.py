import json

import numpy as np
import polars as pl
import pytest

from nearkin.model.explanation import Explanation
from nearkin.space.space import METRICS
from nearkin.storage.plain import from_plain
from tests.model.building import INPUTS, build, customers, explain, predict


def reproduced(explanation):
    """The probabilities or the value, from nothing but what the explanation shows."""
    parts, base = [*explanation.neighbours, *explanation.others], explanation.base
    if base.shares is None:
        return sum(part.weight * part.outcome for part in parts) + base.weight * base.mean
    return {
        label: sum(part.weight for part in parts if part.outcome == label) + base.weight * share
        for label, share in base.shares.items()
    }


@pytest.mark.parametrize("most", [0, 3, 1000])
@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("bought", {}),
        ("bought", {"weighting": "distance", "shrinkage": 2}),
        ("plan", {"weighting": "exponential", "sharpness": 3, "shrinkage": 0.5}),
        ("spend", {"weighting": "tricube", "shrinkage": 1}),
        ("spend", {"weighting": "exponential", "shrinkage": 1, "ridge": 0.01}),
    ],
)
def test_the_weights_reproduce_the_prediction(rng, target, settings, most):
    frame = pl.concat([customers(100), customers(100).head(40), customers(100).head(10)])
    predictor = build(frame, target, weights=rng.uniform(0.2, 5, 150), k=20, **settings)
    new = pl.concat([customers(6, seed=1), frame.head(2)])
    predictions = predict(predictor, new).iter_rows(named=True)
    for explanation, predicted in zip(explain(predictor, new, most=most), predictions, strict=True):
        assert explanation.prediction == predicted["prediction"]
        assert reproduced(explanation) == pytest.approx(
            explanation.probabilities or explanation.prediction, rel=1e-12, abs=1e-14
        )
        parts = [*explanation.neighbours, *explanation.others, explanation.base]
        assert sum(part.weight for part in parts) == pytest.approx(1, abs=1e-12)
        assert len(explanation.neighbours) <= most


@pytest.mark.parametrize("metric", METRICS)
def test_neighbours_are_source_rows_in_original_units(metric):
    frame = customers(150)
    [explanation] = explain(build(frame, "bought", metric=metric, id="key"), customers(1, seed=1))
    assert len(explanation.neighbours) >= 5
    for neighbour in explanation.neighbours:
        source = frame.with_columns(pl.col("joined").cast(pl.String)).row(neighbour.row - 1, named=True)
        assert (neighbour.id, neighbour.outcome) == (source["key"], source["bought"])
        assert neighbour.inputs == {name: source[name] for name in INPUTS}
        assert list(neighbour.differences) == INPUTS
        assert sum(neighbour.differences.values()) == pytest.approx(neighbour.distance**2)


def test_influences_tell_what_makes_rows_near_and_far():
    frame = pl.DataFrame({"a": np.repeat([0.0, 10], 20), "b": np.tile([0.0, 1], 20), "y": np.arange(40.0)})
    [explanation] = explain(build(frame, "y", ["b", "a"], k=20), pl.DataFrame({"a": [0], "b": [0.5]}))
    found = [(each.column, each.to_neighbours, each.to_all) for each in explanation.influences]
    assert found == [("a", 0, pytest.approx(2)), ("b", pytest.approx(1), pytest.approx(1))]


def test_a_huge_tie_is_totalled():
    frame = pl.DataFrame({"x": [0] * 50_000 + [1], "y": ["no"] * 5_000 + ["yes"] * 45_001})
    [explanation] = explain(build(frame, "y", ["x"]), frame.head(1), most=10)
    assert [(group.outcome, group.rows) for group in explanation.others] == [("no", 4_990), ("yes", 45_000)]
    assert reproduced(explanation) == pytest.approx({"no": 0.1, "yes": 0.9})


def test_unseen_and_missing_inputs_are_shown_and_survive_json():
    new = customers(1, seed=1).with_columns(job=pl.lit("diver"), age=pl.lit(None, pl.Int64))
    [explanation] = explain(build(customers(), "bought"), new, first_row=7)
    assert (explanation.row, explanation.inputs["job"], explanation.inputs["age"]) == (7, "diver", None)
    assert explanation.note == "missing: age; unseen category: job"
    assert from_plain(Explanation, json.loads(json.dumps(explanation.as_json()))) == explanation
