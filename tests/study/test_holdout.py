"""A row's side depends on the row and the seed; with folds, every row is scored."""

import numpy as np
import pytest

import nearkin
from nearkin.study.holdout import reserve
from nearkin.tables.reading import read_table
from nearkin.train.problem import pose
from nearkin.train.request import Request
from tests.study import simulated
from tests.study.simulated import columns, evaluation_of, findings_of, take


def sides(table, **options):
    """For each row, the split that holds it out, or -1."""
    problem = pose(read_table(table), Request("y", holdout=0.2, **options))
    splits = reserve(problem, None, np.random.default_rng(0))
    return (
        np.column_stack([np.zeros(len(table["y"])), *(~split.training for split in splits)]).argmax(axis=1)
        - 1
    )


@pytest.mark.parametrize("folds", [None, 5])
@pytest.mark.parametrize("draw", [simulated.logistic, simulated.smooth, simulated.customers, simulated.blobs])
def test_a_small_edit_moves_few_rows(rng, draw, folds):
    table = draw(rng, 500)
    before = sides(table, folds=folds)
    for gone in range(5):
        rows = rng.permutation(np.delete(np.arange(500), gone))
        assert (sides(take(table, rows), folds=folds) != before[rows]).sum() <= (12 if folds else 4)
    assert (sides(table, folds=folds, seed=1) != before).mean() > 0.2


def test_names_order_and_a_vanished_level_play_no_part(rng):
    table = simulated.customers(rng)
    renamed = {f"new {name}": table[name] for name in ("spent", "city", "years", "age")} | {"y": table["y"]}
    assert (sides(renamed) != sides(table)).mean() < 0.02
    table["city"][0] = "abbey"
    assert (sides(take(table, np.r_[1:800])) != sides(table)[1:]).sum() <= 4


def test_rows_that_repeat_by_chance_fall_on_both_sides_and_stay_there(rng):
    table = simulated.xor(rng, 2000)
    patterns = np.unique(np.column_stack(list(table.values())), axis=0, return_inverse=True)[1]
    before, after = (
        np.bincount(patterns[first:], sides(take(table, np.r_[first:2000])) == 0) for first in (0, 1)
    )
    assert (before / np.bincount(patterns))[np.bincount(patterns) > 100] == pytest.approx(0.2, abs=0.09)
    assert np.abs(after - before).sum() <= 2


def test_a_group_keeps_its_side_when_its_rows_change(rng):
    table = simulated.visits(rng)
    assert (sides(table | {"x0": table["x0"] + 1}, group="who") == sides(table, group="who")).all()


def test_folds_score_every_row_once_and_narrow_the_interval(rng):
    table = simulated.logistic(rng, 400)
    single, folded = evaluation_of(table), evaluation_of(table, folds=5)
    assert (folded.rows.holdout, folded.rows.train, folded.rows.folds, np.sum(folded.confusion)) == (
        400,
        400,
        5,
        400,
    )
    assert np.ptp(folded.holdout.auc_interval) < 0.6 * np.ptp(single.holdout.auc_interval)
    assert "--folds" in findings_of(table)["small-holdout"].advice
    assert "small-holdout" not in findings_of(table, folds=5) | findings_of(simulated.logistic(rng, 2000))


def test_each_fold_is_scored_by_the_others_rows(rng):
    table = columns(rng.normal(size=(90, 1)), rng.normal(size=90))
    folds, gaps = sides(table, folds=3), np.abs(table["x0"][:, None] - table["x0"])
    nearest = np.where(folds[:, None] == folds, np.inf, gaps).argmin(axis=1)
    assert evaluation_of(table, folds=3, k=1).holdout.mae == pytest.approx(
        np.abs(table["y"] - table["y"][nearest]).mean()
    )


def test_folds_keep_groups_and_copies_whole(rng):
    assert evaluation_of(simulated.visits(rng), group="who", folds=4, k=1).holdout.error > 0.3
    table = take(columns(rng.normal(size=(200, 3)), rng.integers(2, size=200)), np.arange(600) % 200)
    evaluation = evaluation_of(table, folds=4, k=1)
    assert (evaluation.rows.holdout, evaluation.holdout.error > 0.35) == (200, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 10**9}, "fewer folds="),
        ({"folds": 3, "time": "x0"}, "time= only some"),
        ({"folds": 3, "holdout": 0.5}, "holdout= only some"),
    ],
)
def test_impossible_folds_are_refused(rng, options, words):
    with pytest.raises(nearkin.InputError, match=words):
        evaluation_of(simulated.logistic(rng, 40), **options)


def test_leaving_an_input_out_moves_few_rows(rng):
    table = columns(rng.normal(size=(800, 10)), rng.integers(2, size=800), kind=rng.integers(5, size=800))
    assert (sides(table, exclude=("kind",)) == sides(table)).all()
    assert (sides(table, exclude=("x3",)) != sides(table)).mean() < 0.06  # another draw would move 0.32


def test_a_stray_label_is_not_scored_by_a_model_that_never_saw_it(rng):
    table = simulated.logistic(rng, 200)
    clean = evaluation_of(table, folds=5)
    evaluation = evaluation_of(table | {"y": np.append(7, table["y"][1:])}, folds=5)
    assert evaluation.rows.holdout == 199
    assert evaluation.holdout.auc == pytest.approx(clean.holdout.auc, abs=0.06)


@pytest.mark.parametrize("rows", [3, 5, 8])
def test_a_tiny_table_in_time_order(rows):
    table = {
        "a": np.arange(rows) ** 2 + 0.5,
        "t": np.arange(rows),
        "y": np.array(["p", "n"])[np.arange(rows) % 2],
    }
    model = nearkin.fit(table, "y", time="t", inputs="a")
    assert len(model.predict(table)) == rows
