import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearkin
from nearkin import InputError, TableClassifier, TableRegressor
from tests.model.building import customers

TARGETS = ["bought", "plan", "spend"]
PAST, NEW = (customers(rows, seed).to_pandas() for rows, seed in ((300, 0), (60, 1)))
X, Q = PAST.drop(columns=TARGETS), NEW.drop(columns=TARGETS)


def estimator_for(target, **settings):
    return (TableRegressor if target == "spend" else TableClassifier)(**{"metric": "standard"} | settings)


@parametrize_with_checks(
    [TableClassifier(metric="standard"), TableRegressor(metric="standard")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "as in fit, a weight scales a vote and adds no rows"
    },
    xfail_strict=True,
)
@pytest.mark.filterwarnings("ignore:Row . has every input missing")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("case", ["default", "weights", "groups", "copies"])
def test_it_predicts_what_fit_does(rng, target, case):
    table = pd.concat([PAST, PAST[:80]], ignore_index=True) if case == "copies" else PAST
    table = table.assign(w=rng.integers(4, size=len(table)), g=rng.integers(30, size=len(table)))
    options = {"weights": {"weight": "w"}, "groups": {"group": "g"}}.get(case, {})
    given = {"weights": {"sample_weight": table.w}, "groups": {"groups": table.g}}.get(case, {})
    metric = "auto" if case == "default" else "mutual-information"
    columns = [*X, target, *options.values()]
    expected = nearkin.fit(table[columns], target, holdout=NEW, seed=3, metric=metric, **options).predict(NEW)
    estimator = estimator_for(target, metric=metric, random_state=3).fit(
        table[X.columns], table[target], **given
    )
    assert_array_equal(estimator.predict(Q), expected.prediction)
    assert estimator.model_.predict(NEW).equals(expected)
    if target == "spend":
        assert_array_equal(estimator.predict_interval(Q), expected[["lower", "upper"]])
    else:
        shown = expected.filter(like="probability").to_numpy()
        assert_allclose(estimator.predict_proba(Q)[:, -shown.shape[1] :], shown)


@pytest.mark.parametrize(
    "labels",
    [
        ["fraud", "not fraud"],
        ["a", "A"],
        ["NA", "ok"],
        ["", " "],
        ["10", "9"],
        ["b", "Z"],
        [10, 9],
        [True, False],
        [2.0, 1.0],
    ],
)
@pytest.mark.parametrize("dtype", [None, object])
def test_any_labels_keep_their_identity_and_their_columns(labels, dtype):
    x = np.linspace(0, 1, 60)[:, None]
    y = np.array(labels, dtype).repeat(30)
    estimator = TableClassifier(metric="standard", k=3).fit(x, y)
    assert_array_equal(estimator.classes_, np.unique(y))
    assert estimator.predict(x[[0, -1]]).tolist() == labels
    assert estimator.classes_[estimator.predict_proba(x[[0, -1]]).argmax(axis=1)].tolist() == labels


def test_every_kind_of_table_gives_the_same_answers():
    expected = estimator_for("spend").fit(X, PAST.spend).predict(Q)
    for convert in (
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).to_arrow(),
        lambda frame: frame.astype({"joined": str}).to_numpy(),
    ):
        assert_allclose(
            estimator_for("spend").fit(convert(X), PAST.spend.tolist()).predict(convert(Q)), expected
        )
    assert_array_equal(estimator_for("spend").fit(X, PAST.spend).predict(Q.iloc[:, ::-1]), expected)


@pytest.mark.parametrize(
    "spell", [str, lambda number: f"{'aB'[number % 2]}{number}", lambda number: number / 7]
)
def test_groups_of_any_type_make_the_folds_of_fit(rng, spell):
    table = X.assign(spend=PAST.spend, g=[spell(number) for number in rng.integers(30, size=len(X))])
    expected = nearkin.fit(table, "spend", holdout=NEW, group="g", metric="standard").predict(NEW)
    assert estimator_for("spend").fit(X, table.spend, groups=table.g).model_.predict(NEW).equals(expected)


def test_groups_that_a_file_would_merge_or_lose_stay_apart():
    codes = np.arange(len(X)) % 3
    named, numbered = (
        estimator_for("spend").fit(X, PAST.spend, groups=groups).predict_interval(Q)
        for groups in (np.array(["A", "NA", "a"])[codes], codes)
    )
    assert_array_equal(named, numbered)


def test_only_the_ratios_of_weights_matter_so_they_are_not_repeats():
    estimator, twice = estimator_for("spend", k=4), np.arange(len(X)).repeat(2)
    plain = estimator.fit(X, PAST.spend).predict(Q)
    assert_allclose(estimator.fit(X, PAST.spend, sample_weight=2).predict(Q), plain)
    assert not np.allclose(
        estimator.fit(X.drop(columns="key").iloc[twice], PAST.spend.iloc[twice]).predict(Q), plain
    )


@pytest.mark.parametrize(("dtype", "labels"), [("boolean", [False, True]), ("Int64", [2**60, 2**60 + 1])])
def test_nullable_labels_keep_their_type(dtype, labels):
    x = np.linspace(0, 1, 60)[:, None]
    estimator = TableClassifier(metric="standard", k=3).fit(x, pd.Series(labels, dtype=dtype).repeat(30))
    assert repr(estimator.predict(x[[0, -1]]).tolist()) == repr(labels)


@pytest.mark.parametrize("second", ["joined", "gappy"])
def test_an_array_may_hold_dates_or_the_missing_value_of_pandas(second):
    frame = X.assign(gappy=X.age.where(X.age > 25).astype("Float64"))[["age", second]]
    expected = estimator_for("spend").fit(frame, PAST.spend).predict(frame)
    cells = frame.to_numpy(object)
    assert_allclose(estimator_for("spend").fit(cells, PAST.spend).predict(cells), expected)


@pytest.mark.parametrize(
    ("target", "settings", "given", "message"),
    [
        ("plan", {}, {"y": PAST.plan.astype("string").where(X.age > 25)}, "y has missing labels"),
        ("plan", {}, {"y": "plan"}, "y must hold a label"),
        ("spend", {}, {"y": PAST.plan}, "use a classifier"),
        ("spend", {}, {"groups": X.age.where(X.age > 25)}, "groups must hold a label"),
        ("spend", {}, {"groups": "age"}, "groups must hold a label"),
        ("spend", {"random_state": -1}, {}, "random_state must be"),
    ],
)
def test_a_mistake_is_named_by_the_estimators_own_argument(target, settings, given, message):
    with pytest.raises(InputError, match=message):
        estimator_for(target, **settings).fit(X, **{"y": PAST[target]} | given)


def test_a_column_in_another_unit_is_warned_of():
    with pytest.warns(UserWarning, match="age"):
        estimator_for("spend").fit(X, PAST.spend).predict(Q.assign(age=Q.age * 12))


def test_inputs_may_be_named_like_the_added_columns(rng):
    table = pd.DataFrame(rng.normal(size=(80, 3)), columns=["y", "weight", "group"])
    estimator = TableRegressor(metric="standard").fit(table, table.y, np.ones(80), np.arange(80) % 9)
    assert estimator.left_out_ == {}
    assert estimator.score(table, table.y) > 0.9


def test_the_model_explains_saves_and_evaluates(tmp_path):
    estimator = pickle.loads(pickle.dumps(estimator_for("plan").fit(X, PAST.plan)))
    assert estimator.left_out_ == {"key": "identifier"}
    estimator.model_.save(tmp_path / "m.nearkin")
    model = nearkin.load(tmp_path / "m.nearkin")
    assert [each.prediction for each in model.explain(Q)] == estimator.predict(Q).tolist()
    assert model.evaluate(NEW).holdout.error == pytest.approx(1 - estimator.score(Q, NEW.plan))
    with pytest.raises(InputError, match="no holdout"):
        print(model.evaluation)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_intervals_hold_their_level(level):
    past, new = customers(2000).to_pandas(), customers(3000, 1).to_pandas()
    estimator = estimator_for("spend").fit(past[X.columns], past.spend)
    lower, upper = estimator.predict_interval(new, level).T
    assert np.mean((lower <= new.spend) & (new.spend <= upper)) == pytest.approx(level, abs=0.04)
    with pytest.raises(InputError, match="level"):
        estimator.predict_interval(new, 90)


@pytest.mark.parametrize(("target", "stack"), [("plan", StackingClassifier), ("spend", StackingRegressor)])
def test_it_works_in_scikit_learns_tools(target, stack):
    estimator, y = estimator_for(target), PAST[target]
    assert cross_val_score(estimator, X, y, cv=3).mean() > 0.4
    search = GridSearchCV(estimator, {"k": [1, 15]}, cv=3).fit(X, y)
    assert search.best_params_ == {"k": 15}
    stacked = stack([("auto", estimator), ("nine", clone(estimator).set_params(k=9))], cv=3).fit(X, y)
    assert stacked.score(Q, NEW[target]) > 0.4


def test_fillers_and_blank_rows_are_warned_of():
    with pytest.warns(UserWarning, match="'spend', -999"):
        estimator = estimator_for("spend").fit(X, PAST.spend.where(PAST.age > 25, -999))
    with pytest.warns(UserWarning, match="Row 0 has every input missing"):
        estimator.predict(pd.DataFrame(dict.fromkeys(X, np.nan), [0]))
