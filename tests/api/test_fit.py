import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearkin
from nearkin.storage.plain import from_plain
from tests.study.simulated import evaluation_of, findings_of, logistic, smooth, take


def fit(table, **options):
    return nearkin.fit(table, "y", **{"metric": "standard"} | options)


def matrix(table):
    return np.column_stack([table[f"x{j}"] for j in range(4)])


def test_the_standard_rule_is_the_plain_neighbour_fraction(rng):
    past, new = logistic(rng), logistic(rng, 200)
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(7)).fit(matrix(past), past["y"])
    model = fit(past, holdout=new, k=7)
    assert model.predict(new)["probability"].to_numpy() == pytest.approx(
        peer.predict_proba(matrix(new))[:, 1]
    )
    assert model.evaluation.holdout.error == pytest.approx(1 - peer.score(matrix(new), new["y"]))
    assert model.evaluate(new).holdout == model.evaluation.holdout


@pytest.mark.parametrize("by_time", [False, True])
def test_the_holdouts_labels_change_its_scores_and_no_setting(rng, by_time):
    table = logistic(rng, 500) | {"day": np.arange(500)}
    flipped = table | {"y": np.append(table["y"][:400], 1 - table["y"][400:])}
    first, second = (
        fit(each, time="day", metric="auto")
        if by_time
        else fit(take(each, np.r_[:400]), holdout=take(each, np.r_[400:500]), exclude="day", metric="auto")
        for each in (table, flipped)
    )
    assert first.predictor.settings == second.predictor.settings
    assert first.evaluation.candidates == second.evaluation.candidates
    assert first.evaluation.holdout.error == pytest.approx(1 - second.evaluation.holdout.error)


@pytest.mark.parametrize("split", ["time", "group"])
def test_the_holdouts_inputs_change_no_setting(rng, split):
    table = logistic(rng, 400) | {"kind": rng.choice([*"mno"], 400), "part": np.arange(400) // 80}

    def chosen(changed):
        other = {"x0": table["x0"] * 100, "x1": np.nan, "kind": rng.choice([*"abz"], 400)}
        changes = {name: np.where(changed, values, table[name]) for name, values in other.items()}
        model = fit(table | changes, metric="auto", **{split: "part"})
        return model.predictor.settings, model.evaluation.candidates

    # Of five equal parts one is held out, and a change to any other shows.
    unchanged = chosen(False)
    assert [chosen(table["part"] == part) == unchanged for part in range(5)].count(True) == 1


def test_a_huge_holdout_is_sampled_unless_positives_are_scarce(rng):
    x = rng.random(120_000)
    for cut, scored in ((0.5, 50_000), (0.99, 108_000)):
        assert evaluation_of({"x": x, "y": x > cut}, holdout=0.9, k=1).rows.holdout == scored


def test_the_model_keeps_every_row(rng):
    table = logistic(rng)
    model = fit(table, k=1)
    assert (model.evaluation.rows.train, model.evaluation.rows.holdout) == (480, 120)
    assert model.predict(table | {"x0": table["x0"] + 1e-6})["prediction"].to_list() == table["y"].tolist()


def test_an_excluded_column_has_no_effect_and_is_stored_nowhere(rng, tmp_path):
    table, files = logistic(rng, 300), {"model": tmp_path / "model", "report": tmp_path / "report.html"}
    secret = np.char.add("SECRET", table["y"].astype(str))
    model = fit(table | {"private": secret}, exclude="private", **files)
    assert model.predict(table).equals(fit(table).predict(table))
    assert "SECRET" not in files["report"].read_text() + repr(vars(nearkin.load(files["model"]).predictor))
    assert [(each.name, each.reason) for each in model.evaluation.contract.left_out] == [
        ("private", "excluded")
    ]


def test_identifiers_are_left_out_unless_asked_for(rng):
    table = logistic(rng, 200) | {"code": [f"A-{row}" for row in range(200)], "same": [1] * 200}
    evaluation = evaluation_of(table)
    assert {each.name: each.reason for each in evaluation.contract.left_out} == {
        "code": "identifier",
        "same": "constant",
    }
    assert findings_of(table)["identifier"].columns == ["code"]
    assert evaluation_of(table, inputs=["x0", "code"]).inputs == ["x0", "code"]
    assert fit(table, id="code").predict(table).columns == ["code", "prediction", "probability", "note"]


@pytest.mark.parametrize(
    ("labels", "positive", "classes", "positives"),
    [
        (["no", "yes"], None, ["no", "yes"], ["yes"]),
        (["no", "yes"], "NO", ["yes", "no"], ["no"]),
        (["<=50", ">50"], ">50", ["<=50", ">50"], [">50"]),
        (["a", "b", "c"], "b", ["not b", "b"], ["b"]),
        (["a", "b", "c", "d"], ["a", "c"], ["other", "a or c"], ["a", "c"]),
        ([5, 6, 7, 8], ">= 7", ["<7", ">=7"], [7, 8]),
        ([5, 6, 7, 8], ["<6", 8], ["other", "<6 or 8"], [5, 8]),
        ([False, True], False, ["true", "false"], [False]),
    ],
)
def test_positive_makes_two_classes(rng, labels, positive, classes, positives):
    codes = rng.integers(len(labels), size=120)
    table = {"x": codes + rng.random(120) / 2, "y": np.array(labels)[codes]}
    model = fit(table, positive=positive, k=1)
    assert model.evaluation.contract.classes == classes
    assert model.predict(table)["probability"].to_list() == np.isin(table["y"], positives).tolist()
    assert model.evaluate(table | {"x": table["x"] + 1e-6}).holdout.error == 0


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["007", "07", "7"], {}, 3),
        (range(10), {}, 10),
        (range(20), {}, 0),
        (range(20), {"task": "classification"}, 20),
        (range(3), {"task": "regression"}, 0),
        ([0.5, 1.5, 2.5], {}, 0),
    ],
)
def test_the_task_follows_the_target(rng, labels, options, classes):
    table = {"x": rng.normal(size=200), "y": np.resize(labels, 200)}
    assert len(evaluation_of(table, k=3, **options).contract.classes) == classes


def test_costs_move_the_threshold(rng):
    table = logistic(rng)
    model = fit(table, costs=(1, 4))
    predicted = model.predict(table)
    assert predicted["prediction"].to_list() == (predicted["probability"] >= 0.2).to_list()
    (_, false_positives), (false_negatives, _) = model.evaluation.confusion
    assert model.evaluation.holdout.cost == pytest.approx((false_positives + 4 * false_negatives) / 120)
    assert model.evaluation.verdict.baseline == "always '1'"


def test_weights_count_in_votes_and_scores():
    table = {"x": [0, 0, 0, 9, 9] * 20, "y": [0, 1, 1, 1, 1] * 20, "w": [3, 1, 0, 1, 1] * 20}
    model = fit(table, weight="w", k=5, holdout=table)
    assert model.predict({"x": [0]})["probability"][0] == pytest.approx(0.25)
    assert model.evaluation.holdout.error == pytest.approx(1 / 6)
    assert "no-weight" in {finding.code for finding in model.evaluation.findings}


def test_rows_with_no_target_are_counted(rng):
    table = smooth(rng, 200)
    table["y"][:7] = np.nan
    model = fit(table, k=1)
    assert (model.evaluation.rows.no_target, model.evaluation.rows.stored) == (7, 193)
    assert [each.evidence for each in model.evaluation.findings if each.code == "no-target"] == [{"rows": 7}]
    assert model.explain(take(table | {"x0": table["x0"] + 1e-6}, [7]))[0].neighbours[0].row == 8


def test_new_labels_are_named_and_not_scored(rng):
    past, new = (
        table | {"y": np.array(["no", "yes"])[table["y"]]} for table in (logistic(rng), logistic(rng))
    )
    model = fit(past)
    evaluation = model.evaluate(new | {"y": ["maybe"] * 3 + new["y"][3:].tolist()})
    assert evaluation.rows.holdout == 597
    assert (evaluation.findings[0].code, "'maybe'" in evaluation.findings[0].message) == (
        "unseen-label",
        True,
    )
    for options in ({}, {"positive": "yes"}):
        with pytest.raises(nearkin.InputError, match=r"'yes\.'"):
            fit(past, holdout=new | {"y": np.char.add(new["y"], ".")}, **options)


def test_evaluate_does_not_score_stored_rows(rng):
    past, new = logistic(rng), logistic(rng, 200)
    model = fit(past, k=1)
    mixed = model.evaluate({name: np.append(new[name], past[name][:100]) for name in past})
    assert (mixed.rows.holdout, mixed.holdout.error) == (200, model.evaluate(new).holdout.error)
    assert mixed.findings[0].code == "copies"
    assert model.evaluate(past).verdict.headline == "Not a fair test"


def test_a_change_of_unit_is_named(rng):
    model, new = fit(logistic(rng)), logistic(rng)
    new["x1"] *= 100
    with pytest.warns(UserWarning, match="x1"):
        model.predict(new)
    assert [each.columns for each in model.evaluate(new).findings if each.code == "shifted-input"] == [["x1"]]


@pytest.mark.parametrize("draw", [logistic, smooth])
def test_a_loaded_model_is_the_same(rng, tmp_path, draw):
    table = pd.DataFrame(draw(rng, 300), index=np.arange(300) * 2)
    model = fit(table, model=tmp_path / "model", metric="auto")
    loaded = nearkin.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(table), model.predict(table))
    assert loaded.predict(table).index.equals(table.index)
    assert loaded.evaluation == model.evaluation
    text = json.dumps(model.evaluation.as_json(), allow_nan=False)
    assert from_plain(type(model.evaluation), json.loads(text)) == model.evaluation
    assert model.evaluation.verdict.headline in repr(model.evaluation)
    assert "Row 1" in repr(model.explain(table[:1]))


def test_a_seed_fixes_the_result(rng):
    table = logistic(rng, 300)
    assert evaluation_of(table, seed=1) == evaluation_of(table, seed=1, jobs=1, backend="tree")
    assert evaluation_of(table, seed=1).holdout != evaluation_of(table).holdout


def test_a_column_weight_of_zero_silences_it(rng):
    table = logistic(rng)
    weighted, without = (
        evaluation_of(table, column_weights="x3=0", k=5),
        evaluation_of(table, exclude="x3", k=5),
    )
    assert weighted.holdout == without.holdout


@pytest.mark.parametrize("rows", [4, 8, 25])
@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2, 2, 2], [0.1, 3, 1.5, 8, 2.2]])
def test_tiny_tables_fit(rng, rows, y):
    model = nearkin.fit(
        {"x": rng.normal(size=rows), "z": rng.normal(size=rows), "y": np.resize(y, rows)}, "y"
    )
    assert model.evaluation.rows.train + model.evaluation.rows.holdout == rows
    json.dumps(model.evaluation.as_json(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"exclude": "x11"}, "Did you mean 'x1'"),
        ({}, {"exclude": "y"}, "is the target"),
        ({}, {"inputs": "x0", "exclude": "x0"}, "both inputs= and exclude="),
        ({}, {"exclude": ["x0", "x1", "x2", "x3"]}, "left to predict from"),
        ({}, {"k": 0}, "k= must be"),
        ({}, {"k": 61}, "61, but there are only 60 rows"),
        ({}, {"metric": "lerned"}, "Did you mean 'learned'"),
        ({}, {"holdout": 20}, "between 0 and 1"),
        ({}, {"holdout": "20%"}, "between 0 and 1"),
        ({}, {"holdout": None}, "between 0 and 1"),
        ({name: [1] for name in ("x0", "x1", "x2", "x3", "y")}, {}, "only one row"),
        ({}, {"costs": "1"}, "two numbers"),
        ({}, {"costs": "1,2", "task": "regression"}, "two classes"),
        ({}, {"positive": "2"}, "Choose from '0', '1'"),
        ({}, {"positive": [0, 1]}, "every label"),
        ({}, {"positive": ">5"}, "only one class"),
        ({}, {"weight": "x0"}, "is negative"),
        ({}, {"column_weights": {"y": 2}}, "no input 'y'"),
        ({"y": ["a"] * 60}, {}, "only one class, 'a'"),
        ({"y": [None] * 60}, {}, "has a value of 'y'"),
        ({"y": [f"name {row}" for row in range(60)]}, {}, "no classes to predict"),
        ({"y": np.arange(60) / 7}, {"task": "classification"}, "no classes to predict"),
        ({"y": np.arange(60) * 1e-200}, {}, "Change its unit"),
        ({}, {"holdout": {f"x{j}": [0] for j in range(4)}}, "lacks the target, 'y'"),
        ({"t": [1] * 60}, {"time": "t"}, "the same 't'"),
        ({"g": [1, 2, None] * 20}, {"group": "g"}, "first on row 3"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(rng, change, options, message):
    with pytest.raises(nearkin.InputError, match=re.escape(message)):
        fit(logistic(rng, 60) | change, **options)


def test_outputs_are_checked_first_and_never_replace_the_data(rng, tmp_path):
    with pytest.raises(nearkin.InputError, match="folder does not exist"):
        fit(tmp_path / "absent.csv", report=tmp_path / "no" / "report.html")
    path = tmp_path / "data.csv"
    pl.DataFrame(logistic(rng, 60)).write_csv(path)
    model = fit(path)
    for write in (
        model.save,
        model.report,
        lambda out: fit(path, model=out),
        lambda out: model.evaluate(path, out),
    ):
        with pytest.raises(nearkin.InputError, match="also an input"):
            write(path)


@pytest.mark.parametrize(
    ("name", "target", "task"),
    [
        ("mcycle.csv", "accel", "regression"),
        ("penguins.csv", "species", "classification"),
        ("penguins-raw.csv", "species", "classification"),
        ("quakes.csv", "mag", "regression"),
        ("titanic.csv", "Survived", "classification"),
        ("winequality-red.csv", "quality", "classification"),
    ],
)
def test_public_tables_fit_with_only_the_target_named(data, name, target, task):
    evaluation = nearkin.fit(data / name, target).evaluation
    assert evaluation.task == task
    assert evaluation.verdict.outcome != "no-better"


@pytest.mark.parametrize(
    ("name", "target"),
    [("abalone.csv", 9), ("adult-test.csv.gz", 15), ("housing.csv.gz", "median_house_value")],
)
def test_large_public_tables_fit_without_an_alarm(data, name, target):
    evaluation = nearkin.fit(
        data / name, target, metric="standard", real=99999
    ).evaluation  # adult's top gain
    assert [each.code for each in evaluation.findings if each.severity == "warning"] == []


def test_the_adult_test_files_full_stops_are_named(data):
    with pytest.raises(nearkin.InputError, match=re.escape("'>50K.'")):
        nearkin.fit(data / "adult-train.csv.gz", 15, holdout=data / "adult-test.csv.gz")


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_an_explanation_prints_ten_neighbours_and_holds_them_all(rng, task):
    x = rng.normal(size=(400, 2))
    table = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": (x.sum(axis=1) + rng.normal(size=400) > 0) * 1})
    model = nearkin.fit(table, "y", k=60, metric="standard", task=task)
    [whole], [ten], [thirty] = (model.explain(table[:1], count) for count in (None, 10, 30))
    assert len(whole.neighbours) == 60
    assert repr(whole) == repr(ten)
    assert len(repr(thirty).splitlines()) >= len(repr(ten).splitlines()) + 19
    assert whole.as_json().keys() == ten.as_json().keys() == set(whole.__dataclass_fields__)


def test_the_slips_of_a_notebook_are_named():
    table = pd.DataFrame({"x": np.arange(40) / 3, "y": [0] * 20 + [1] * 20})
    with pytest.raises(nearkin.InputError, match="name of one column"):
        nearkin.fit(table[["x"]], table["y"])
    model = nearkin.fit(table, "y", k=3, metric="standard")
    with pytest.raises(nearkin.InputError, match=r"iloc\[\[number\]\]"):
        model.predict(table.iloc[0])
    with pytest.raises(nearkin.InputError, match="Did you mean 'separator'"):
        model.predict(table, seperator=";")
    assert "rmse" not in repr(model.evaluation.holdout)


def test_columns_named_by_tuples_and_an_index_of_the_result_s_own():
    table = pd.DataFrame({("a", 1): np.arange(40) / 3, ("b", 2): [0] * 20 + [1] * 20})
    nearkin.fit(table, ("b", 2), k=3, metric="standard").predict(table).index.name = "mine"
    assert table.index.name is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("k", [5, "auto"])
@pytest.mark.parametrize("spread", ["ages", "powers", "one heavy"])
def test_weights_of_any_range(rng, spread, k):
    x, noise = rng.normal(size=(2, 300))
    weights = {
        "ages": 0.9 ** rng.integers(0, 5000, 300),
        "powers": 10 ** rng.uniform(-140, 140, 300),
        "one heavy": np.r_[1e150, np.ones(299)],
    }[spread]
    for y in (np.digitize(x, [-0.5, 0.5]), x + noise):
        model = nearkin.fit({"x": x, "y": y, "w": weights}, "y", weight="w", metric="standard", k=k)
        predictions = model.predict({"x": noise})["prediction"].to_numpy()
        assert np.isfinite([each.to_neighbours for each in model.explain({"x": [0.0]})[0].influences]).all()
        assert np.isfinite(predictions).all()
    if k == 5:
        nearest = np.argsort(np.abs(noise[:, None] - x))[:, :5]
        np.testing.assert_allclose(predictions, np.average(y[nearest], 1, weights[nearest]))
