import numpy as np
import polars as pl
import pytest

from nearkin import InputError
from tests.model.building import build, customers, predict


@pytest.mark.parametrize(
    ("target", "columns"),
    [
        ("bought", ["probability"]),
        ("plan", ["probability_basic", "probability_plus", "probability_top"]),
        ("spend", ["lower", "upper"]),
    ],
)
@pytest.mark.parametrize("rows", [0, 1, 20])
def test_columns(target, columns, rows):
    predictions = predict(build(customers(), target, id="key", margin=1), customers(rows, seed=1))
    assert predictions.columns == ["key", "prediction", *columns, "note"]
    assert predictions["key"].to_list() == [f"c1-{row}" for row in range(rows)]


def test_one_neighbour_returns_each_stored_outcome():
    frame = customers()
    for target in ("bought", "plan", "spend"):
        assert predict(build(frame, target, k=1), frame)["prediction"].to_list() == frame[target].to_list()


def test_column_order_and_letter_case_do_not_matter():
    predictor, new = build(customers(), "bought"), customers(40, seed=1)
    changed = new.with_columns(pl.col("job").str.to_uppercase()).select(reversed(new.columns))
    assert predict(predictor, changed.rename(str.title)).equals(predict(predictor, new))


def test_an_id_named_like_a_result_hides_nothing():
    frame = customers().rename({"key": "note"})
    predictions = predict(build(frame, "bought", id="note"), frame)
    assert predictions.columns == ["id_note", "prediction", "probability", "note"]


def test_an_absent_input_is_named():
    with pytest.raises(InputError, match="balance"):
        predict(build(customers(), "bought"), customers(3).drop("balance"))


def test_notes_name_each_reason_and_its_columns():
    predictor = build(customers(), "bought", ["age", "balance", "job"], far=3)
    rows = [
        ((40, 300, "cook"), None),
        ((None, 300, "cook"), "missing: age"),
        ((None, None, "cook"), "missing: age, balance"),
        ((40, 300, "astronaut"), "unseen category: job"),
        ((None, 300, "diver"), "missing: age; unseen category: job"),
        ((None, None, None), "every input missing"),
        ((138, 300, "cook"), "no close neighbour"),
        ((40, 10**7, "cook"), "far outside the stored range: balance; no close neighbour"),
    ]
    new = pl.DataFrame([row for row, _ in rows], ["age", "balance", "job"], orient="row")
    assert predict(predictor, new)["note"].to_list() == [note for _, note in rows]


def test_a_note_on_many_columns_stays_short(rng):
    frame = pl.DataFrame(rng.normal(size=(30, 9)), list("abcdefghy"))
    new = frame.head(1).with_columns(pl.lit(np.nan).alias(name) for name in "abcdefg")
    assert predict(build(frame, "y", list("abcdefgh")), new)["note"][0] == "missing: a, b, c and 4 more"


def test_a_blank_is_no_news_in_a_column_that_is_mostly_blank():
    frame = customers().with_columns(pl.when(pl.col("age") > 70).then("balance"))
    new = pl.DataFrame({"age": [40, None], "balance": [None, None]})
    notes = predict(build(frame, "bought", ["age", "balance"]), new)["note"]
    assert notes.to_list() == [None, "every input missing"]


@pytest.mark.parametrize("target", ["plan", "spend"])
def test_coordinates_made_in_pieces_change_nothing(monkeypatch, target):
    predictor, new = build(customers(), target, margin=1), customers(50, seed=1)
    whole = predict(predictor, new)
    monkeypatch.setattr("nearkin.model.predictor._MOST_NUMBERS", 64)
    assert predict(predictor, new).equals(whole)
