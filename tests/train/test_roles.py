"""What `fit` takes a column, a label or a number for."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin import InputError
from nearkin.tables.parsing.fillers import find_fillers
from nearkin.tables.reading import read_table
from nearkin.tables.screening import fillers_of

N = 300
A, B, NOISE = np.random.default_rng(0).normal(size=(3, N)).round(3)
SHUFFLED = np.random.default_rng(1).permutation(N)
PLAIN = pd.DataFrame({"a": A, "b": B, "y": (2 * A + 0.2 * NOISE).round(3)})


def fit(table, **options):
    return nearkin.fit(table, "y", **{"metric": "standard", "k": 5} | options)


def kinds(model):
    return {column.name: column.kind for column in model.evaluation.contract.inputs}


def findings(model):
    return {finding.code: finding for finding in model.evaluation.findings}


@pytest.mark.parametrize("name", ["dose", "voltage", "year", "c7"])
def test_a_shuffled_count_is_an_input_only_if_it_predicts(name):
    table = PLAIN.assign(**{name: SHUFFLED})
    assert name not in kinds(fit(table))
    for y in (SHUFFLED + NOISE, np.abs(SHUFFLED - 150) > 70, 10 * A + SHUFFLED / 300):
        assert name in kinds(fit(table.assign(y=y)))


def test_a_count_may_be_the_only_input():
    assert kinds(fit({"x": range(N), "y": 2.0 * np.arange(N)})) == {"x": "number"}
    with pytest.raises(InputError, match="No column"):
        fit({"x": range(N), "y": NOISE})


@pytest.mark.parametrize("first", [0, 1, 7001])
def test_a_row_number_does_not_give_away_a_sorted_outcome(first):
    for y in (np.sort(A), np.sort(A) > 0):
        assert list(kinds(fit(PLAIN.assign(case=np.arange(N) + first, y=y)))) == ["a", "b"]


def test_a_row_number_in_a_file_that_drifts_a_little_is_left_out():
    assert "case" not in kinds(fit(PLAIN.assign(case=np.arange(N), y=PLAIN.y + np.arange(N) / 100)))
    assert "step" in kinds(fit(PLAIN.assign(step=np.arange(N), y=NOISE + np.arange(N) / 10)))


def test_the_name_breaks_the_tie_for_a_count_that_predicts():
    assert "customer_id" not in kinds(fit(PLAIN.assign(customer_id=SHUFFLED, y=SHUFFLED + NOISE)))


def test_the_holdout_has_no_say_in_a_role():
    late = np.arange(N) >= N / 2
    table = PLAIN.assign(day=late * 1.0, dose=SHUFFLED, y=np.where(late, SHUFFLED, NOISE))
    assert "dose" not in kinds(fit(table, time="day"))


@pytest.mark.parametrize("codes", [["02139", "10001", "94105"], ["01", "02", "75"], ["001", "002", "003"]])
def test_codes_with_leading_zeros_are_categories_even_once_a_spreadsheet_drops_them(codes):
    table = PLAIN.assign(area=np.resize(codes, N), y=np.resize([1.5, 7, 3], N))
    model = fit(table)
    assert kinds(model)["area"] == "category"
    assert model.predict(table.assign(area=table.area.astype(int))).equals(model.predict(table))


def test_padded_amounts_and_hours_are_numbers():
    amounts = (5000 + 1000 * A).round().astype(int)
    table = PLAIN.assign(a=[f"{n:08}" for n in amounts], hour=[f"{n % 24:02}" for n in SHUFFLED])
    assert kinds(fit(table)) == dict.fromkeys(["a", "b", "hour"], "number")


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n}b" if n % 50 == 7 else str(n) for n in range(N)],
        [f"C{n}" if n % 50 == 7 else str(n) for n in 536_365 + 31 * SHUFFLED],
    ],
)
def test_an_id_with_a_few_letters_is_left_out(cells):
    assert list(kinds(fit(PLAIN.assign(order=cells)))) == ["a", "b"]


@pytest.mark.parametrize("stray", ["250k", "25O000", "about 250000"])
def test_a_stray_among_amounts_is_still_refused(stray):
    with pytest.raises(InputError, match=stray):
        fit(PLAIN.assign(price=[stray, *map(str, 200_000 + 917 * SHUFFLED[1:])]))


def test_a_time_of_day_wraps_at_midnight():
    minutes = np.random.default_rng(1).permutation(1440)[:N]
    model = fit({"at": [f"{m // 60}:{m % 60:02}" for m in minutes], "y": np.sin(minutes / 229.18)}, k=6)
    assert kinds(model) == {"at": "number"}
    assert model.evaluation.holdout.r2 > 0.99
    near = [each.inputs["at"][:2] for each in model.explain({"at": ["11:59 pm"]})[0].neighbours]
    assert set(near) == {"23", "00"}


@pytest.mark.parametrize(
    ("event", "rest"),
    [
        *[("fraud", rest) for rest in ("not fraud", "NotFraud", "non_fraud", "nonfraud", "none", "no")],
        *[("Default", "No Default"), ("+", "-"), ("HIV+", "HIV-"), ("paid", "unpaid"), ("ja", "nein")],
        *[("bought", "didn't buy"), ("detected", "negative"), ("disease", "disease-free"), ("Y", "N")],
        *[("yes", "no"), (True, False), (1, 0), (1, -1)],
    ],
)
def test_a_negation_is_never_positive_and_needs_no_asking(event, rest):
    table = PLAIN.assign(y=np.where(A > 1, event, rest))
    model = fit(table, costs=(1, 1))
    answer = model.predict({"a": [2.0], "b": [0.0]})
    assert answer["prediction"][0] == event
    assert answer["probability"][0] == 1


@pytest.mark.parametrize("labels", [("bad", "good"), (1, 2), ("female", "male"), ("1", "10")])
def test_other_pairs_are_sorted_unless_costs_rest_on_the_order(labels):
    table = PLAIN.assign(y=np.where(A > 1, *labels))
    assert fit(table).evaluation.contract.positive == [str(labels[1])]
    with pytest.raises(InputError, match="positive"):
        fit(table, costs=(1, 10))
    assert fit(table, costs=(1, 10), positive=labels[0]).evaluation.contract.positive == [str(labels[0])]


@pytest.mark.parametrize(
    ("others", "is_label"),
    [
        (["EMEA", "APAC"], True),
        (["EU", "JP", "Other"], True),
        (["YES", "NO"], False),
        (["red", "tan"], False),
    ],
)
def test_na_is_a_label_among_abbreviations(others, is_label):
    labels = np.resize(["NA", *others], N)
    assert fit(PLAIN.assign(y=labels)).evaluation.rows.stored == (N if is_label else sum(labels != "NA"))


def test_a_label_is_never_reworded():
    table = PLAIN.assign(y=np.where(A > 1, "a", "unseen"))
    message = fit(table).evaluate(table).verdict.message
    assert "300 stored rows" in message
    assert "always 'unseen'" in message


@pytest.mark.parametrize("filler", [-200, -9999, 99999, 999.9])
@pytest.mark.parametrize("every", [2, 8, 150])
def test_a_filler_in_the_target_is_refused_and_both_readings_work(filler, every):
    table = PLAIN.assign(y=np.where(np.arange(N) % every, PLAIN.y + 10, filler))
    with pytest.raises(InputError, match=rf"missing.'{filler}'.*real.'{filler}'"):
        fit(table)
    assert fit(table, missing=filler).evaluation.rows.no_target == len(range(0, N, every))
    assert fit(table, real=filler).evaluate(table).rows.stored == N


def test_a_filler_is_refused_wherever_the_target_is_read():
    filled = PLAIN.assign(y=np.where(np.arange(N) % 8, PLAIN.y, -999))
    for call in (
        lambda: fit(PLAIN).evaluate(filled),
        lambda: fit(PLAIN, holdout=filled),
        lambda: fit(filled, positive=">0"),
    ):
        with pytest.raises(InputError, match="-999"):
            call()


def test_a_filler_in_an_input_is_a_finding():
    days = pd.date_range("2020-01-01", periods=N).strftime("%Y-%m-%d")
    table = PLAIN.assign(b=np.where(SHUFFLED % 8, B, -9999), day=np.where(SHUFFLED % 9, days, "1900-01-01"))
    finding = findings(fit(table))["filler-value"]
    assert finding.columns == ["b", "day"]
    assert "-9999 or 1900-01-01" in finding.message
    assert "filler-value" not in findings(fit(table, missing="1900-01-01", real=-9999))


def test_fillers_of_every_kind(rng):
    skewed = rng.gamma(1.5, 160, 2000).round() + 2
    assert find_fillers(np.r_[skewed, [-200] * 300]) == {-200: 300}
    assert find_fillers(np.r_[rng.integers(1, 6, 500), [99] * 9]) == {99: 9}
    assert find_fillers(np.r_[A, [-999] * 5, [997] * 3, [999] * 4]) == {-999: 5, 997: 3, 999: 4}
    assert find_fillers(np.r_[rng.integers(18, 90, 500), [-1] * 30]) == {-1: 30}


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_columns_have_no_fillers(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(8, 1, 500).round()
    for values in (
        np.where(rng.random(500) < 0.4, 0, 1e6 + amounts),
        np.minimum(amounts, 9999),
        np.repeat(amounts, 3),
        rng.choice([1, 2, 5, 10, 50], 500),
        2 ** rng.integers(5, 12, 500),
        rng.poisson(0.3, 500) - rng.poisson(0.05, 500),
        np.r_[A, 1e6],
    ):
        assert find_fillers(values * 1.0) == {}


def test_public_tables_have_only_their_known_fillers(data):
    found = set()
    for path in sorted(data.rglob("*.csv*")):
        table = read_table(path)
        for column in table.infer_all(table.names):
            found |= {(path.name[:4], value) for value in fillers_of(table, column)}
    assert found == {("adul", "99999"), ("bank", "999")}


def saved_and_loaded(text, tmp_path, **options):
    (tmp_path / "past.csv").write_text(text)
    fit(tmp_path / "past.csv", model=tmp_path / "m.nearkin", **options)
    return nearkin.load(tmp_path / "m.nearkin")


def inputs_read(model, text, tmp_path, **options):
    (tmp_path / "new.csv").write_text(text)
    return [list(each.inputs.values()) for each in model.explain(tmp_path / "new.csv", **options)]


def test_a_model_remembers_its_missing_words(tmp_path):
    table = PLAIN.assign(b=np.resize(["red", "tan", "unknown"], N))
    model = saved_and_loaded(table.to_csv(index=False), tmp_path, missing=["unknown", "-1"])
    new = "a;b\n-1;Unknown\n-1,0;red\n7,5;tan\n"
    assert inputs_read(model, new, tmp_path) == [[None, None], [None, "red"], [7.5, "tan"]]
    assert inputs_read(model, new, tmp_path, missing="tan")[1:] == [[None, "red"], [7.5, None]]
    frame = pd.DataFrame({"a": [-1, np.nan], "b": "red"})
    assert_array_equal(*model.predict(frame).prediction)
    assert model.evaluate(table.assign(y=np.where(A > 1, -1, table.y))).rows.no_target == sum(A > 1)


def test_a_model_remembers_what_a_mark_meant(tmp_path):
    rows = "".join(
        f"{1 + n % 9}.{101 + n},{y}\n"
        for n, y in zip(SHUFFLED * 2, (99 * A).round().astype(int), strict=True)
    )
    model = saved_and_loaded("price,y\n" + rows, tmp_path, decimal=",")
    assert inputs_read(model, "price,other\n1.234,0.5\n", tmp_path) == [[1234]]
    assert inputs_read(model, "price,other\n1.234,1\n1234.5,1\n", tmp_path) == [[1.234], [1234.5]]
    model = saved_and_loaded("price;y\n" + rows.replace(",", ";").replace(".", ","), tmp_path, decimal=",")
    assert inputs_read(model, "price,other\n1.234,0.5\n", tmp_path) == [[1.234]]


def test_a_model_remembers_the_order_of_dates_that_it_had_no_need_of(tmp_path):
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=N), "y": A})
    model = saved_and_loaded(table.to_csv(index=False), tmp_path, dates="day-first")
    assert inputs_read(model, "day\n01/02/2020\n", tmp_path) == [["2020-02-01"]]


@pytest.mark.parametrize("labels", [[1, 2], [True, False], [0.5, 2.0], ["1", "2"]])
def test_categories_come_back_in_their_own_type(labels):
    table = PLAIN.assign(y=pd.Categorical(np.where(A > 0, *labels)), key=pd.Categorical(SHUFFLED))
    predictions = fit(table, id="key", k=1).predict(table)
    assert (predictions.prediction == table.y.to_numpy()).mean() > 0.85
    assert type(predictions.prediction.tolist()[0]) is type(labels[0])
    assert predictions.key.tolist() == SHUFFLED.tolist()


@pytest.mark.parametrize(
    ("first", "scale"), [("123456789012345000", 0), ("1" * 25, 0), ("1234567890123456.78", 2), ("7", 0)]
)
def test_decimal_ids_keep_their_digits(first, scale):
    ids = pl.Series([Decimal(first) + row for row in range(N)], dtype=pl.Decimal(38, scale))
    table = pl.from_pandas(PLAIN).with_columns(key=ids)
    model = fit(table, id="key")
    assert model.predict(table)["key"].cast(str).to_list() == ids.cast(str).to_list()
    assert model.explain(table[:1])[0].neighbours[0].id in ids.cast(str)[1:]


def test_long_ids_with_gaps_keep_their_digits():
    ids = [None, *range(2**60, 2**60 + N - 1)]
    table = PLAIN.assign(key=pd.array(ids, "Int64"))
    model = fit(table, id="key")
    assert model.predict(table).key[1:].tolist() == ids[1:]
    mixed = model.predict({"a": [0, 0], "b": [0, 0], "key": [2**60 + 1, 0.5]})
    assert mixed["key"][0] == str(2**60 + 1)


def test_a_total_in_a_data_frame_is_refused():
    shops = pd.DataFrame({"town": ["Ash", "Elm", "Oak"] * 100, "a": A + 5, "y": PLAIN.y + 20})
    total = pd.DataFrame({"town": ["All"], "a": [shops.a[:150].sum()], "y": [shops.y[:150].sum()]})
    with pytest.raises(InputError, match=r"row 151.*totals"):
        fit(pd.concat([shops[:150], total, shops[150:]]))
