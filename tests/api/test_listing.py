"""Kept columns, the top rows, and explanations as an appraiser gives them."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin
from nearkin.space.space import METRICS
from tests.model.building import INPUTS, build, customers, explain


def fitted(target, **options):
    return nearkin.fit(customers(), target, inputs=INPUTS, metric="standard", **options)


def test_kept_columns_follow_the_id_and_never_hide_an_answer():
    new = customers(20, seed=1).with_columns(phone=pl.lit("0171"), note=pl.lit("call late"))
    model = fitted("bought", id="key")
    kept = model.predict(new, keep=["PHONE", "note", "key", "age"])
    assert kept.columns == ["key", "phone", "input_note", "age", "prediction", "probability", "note"]
    assert kept.row(0)[:4] == (new["key"][0], "0171", "call late", new["age"][0])
    assert_frame_equal(kept.drop("phone", "input_note", "age"), model.predict(new))
    with pytest.raises(nearkin.InputError, match="Did you mean 'phone'"):
        model.predict(new, keep="phnoe")


@pytest.mark.parametrize("target", ["bought", "plan", "spend"])
@pytest.mark.parametrize("top", [1, 17, 999])
def test_the_top_rows_are_the_highest_of_all_batches(monkeypatch, target, top):
    monkeypatch.setattr("nearkin.model.predictor._MOST_NUMBERS", 200)
    model, new = fitted(target, k=3), customers(90, seed=1)
    whole = model.predict(new).with_row_index("row", 1).cast({"row": pl.Int64})
    height = pl.col("prediction") if target == "spend" else pl.max_horizontal("^probability.*$")
    assert_frame_equal(
        model.predict(new, top=top), whole.sort(height, descending=True, maintain_order=True)[:top]
    )


def test_the_top_of_a_pandas_table_keeps_its_rows_labels():
    model, new = fitted("bought", id="key"), customers(30, seed=1).to_pandas().set_axis(range(100, 130))
    for top in (5, 30):
        best = model.predict(new, top=top)
        assert new.key[best.index].tolist() == best.key.tolist()
    with pytest.raises(nearkin.InputError, match="top= must be a whole number"):
        model.predict(new, top=0)


def test_shown_inputs_come_first_and_others_are_refused():
    model, new = fitted("bought", id="key"), customers(1, seed=1)
    headings = str(model.explain(new, show=["Joined", "key", "balance"])[0]).split("Distance")[1].split()
    assert headings[:2] == ["joined", "balance"]
    with pytest.raises(nearkin.InputError, match="stores only its inputs"):
        model.explain(new, show="plan")


@pytest.mark.parametrize("metric", METRICS)
def test_the_average_and_the_adjustments_add_up(metric):
    frame = customers().vstack(customers()[:40])
    predictor = build(
        frame, "spend", metric=metric, k=40, ridge=0.01, shrinkage=0.5, weights=np.arange(340) + 1.0
    )
    for each in explain(predictor, customers(5, seed=1)):
        plain = (
            sum(one.plain_weight * one.outcome for one in each.neighbours) + each.base.weight * each.base.mean
        )
        assert min(one.plain_weight for one in each.neighbours) > 0
        assert each.average == pytest.approx(plain)
        assert each.average + sum(one.amount for one in each.adjustments) == pytest.approx(each.prediction)


def test_an_adjustment_is_the_slope_times_the_difference(rng):
    X = rng.random((200, 2))
    past = {"area": X[:, 0], "age": X[:, 1], "price": 100 + X @ [50, -20]}
    [explained] = nearkin.fit(past, "price", metric="standard").explain(
        {"area": [1.2], "age": [0.0]}, neighbours=3
    )
    for each, slope, own in zip(explained.adjustments, (50, -20), (1.2, 0), strict=True):
        assert each.amount == pytest.approx(slope * (own - each.typical), rel=0.02)
    lines = str(explained).splitlines()
    weights = [float(line.split()[-4 if "more" not in line else -2]) for line in lines if line[:1].isdigit()]
    assert min(weights) > 0 and sum(weights) == pytest.approx(1, abs=1e-3)
    assert [line.split()[2] for line in lines if line.startswith("Adjust")] == ["area", "age"]


@pytest.mark.parametrize("keep", [["prediction", "input_prediction"], ["input_prediction", "prediction"]])
def test_no_kept_column_takes_anothers_name(keep):
    kept = fitted("spend").predict(
        customers(2, seed=1).with_columns(prediction=1, input_prediction=2), keep=keep
    )
    assert (kept["input_input_prediction"][0], kept["input_prediction"][0]) == (1, 2)
