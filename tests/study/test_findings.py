"""Each check speaks where its fault was planted, and stays quiet on independent rows."""

import numpy as np
import pytest

import nearkin
from tests.study import simulated
from tests.study.simulated import coin, columns, evaluation_of, findings_of, take

DEPENDENCE = {"copies", "linked-rows", "drift"}


def test_independent_rows_raise_at_most_one_alarm_in_twenty(rng):
    alarms = [DEPENDENCE & set(findings_of(draw(rng), k=9)) for draw in simulated.INDEPENDENT * 9]
    assert np.mean([bool(codes) for codes in alarms]) <= 0.05


@pytest.mark.parametrize("flipped", [0.1, 0])
def test_inputs_that_repeat_naturally_are_independent_rows(rng, flipped):
    evaluation = evaluation_of(simulated.xor(rng, flipped=flipped), metric="auto")
    assert evaluation.holdout.error == pytest.approx(flipped, abs=0.025)
    assert (evaluation.rows.holdout, evaluation.findings) == (1000, [])


def test_indicator_columns_repeat_naturally(rng):
    levels = rng.integers(6, size=(3, 1500))
    X = np.hstack([np.eye(6, dtype=int)[each] for each in levels])
    assert "copies" not in findings_of(columns(X, levels.sum(axis=0) > 7))


@pytest.mark.parametrize("noise", [0, 2])
def test_inputs_given_as_both_code_and_name_repeat_naturally(rng, noise):
    codes = rng.integers(8, size=(800, 3))
    y = codes.sum(axis=1) + noise * rng.normal(size=800) > 10
    assert "copies" not in findings_of(columns(np.hstack([codes, 3 - 2 * codes]), y), k=9)


@pytest.mark.parametrize("split", [{}, {"group": "batch"}, {"time": "batch"}, {"metric": "auto"}])
def test_copies_flatter_neither_the_score_nor_k(rng, split):
    noise = columns(rng.normal(size=(800, 4)), rng.integers(2, size=800))
    table = take(noise, rng.permutation(np.r_[:800, :400, :400])) | {"batch": rng.integers(50, size=1600)}
    evaluation = evaluation_of(table, inputs=["x0", "x1", "x2", "x3"], **split)
    assert "copies" in {finding.code for finding in evaluation.findings}
    assert evaluation.holdout.error > 0.38
    assert evaluation.k_curve.validation[0] > 0.38


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("differing", ["record", "source", "y"])
def test_copies_that_differ_in_one_column_do_not_flatter(rng, regression, differing):
    y = rng.normal(size=800) if regression else rng.integers(2, size=800)
    table = take(columns(rng.normal(size=(800, 4)), y), rng.permutation(np.r_[:800, :800]))
    table[differing] = {
        "record": rng.choice(10**8, 1600, replace=False),
        "source": rng.choice(["shop", "web"], 1600),
        "y": np.where(rng.random(1600) < 0.15, 1 - table["y"], table["y"]),
    }[differing]
    evaluation = evaluation_of(table, k=1)
    assert f"apart from '{differing}'" in evaluation.findings[0].message
    assert evaluation.holdout.r2 < -0.4 if regression else evaluation.holdout.error > 0.38
    separate = evaluation_of(take(table, np.r_[:1000]), holdout=take(table, np.r_[1000:1600]), k=1)
    assert separate.holdout.r2 < -0.4 if regression else separate.holdout.error > 0.38


@pytest.mark.parametrize("amount", [False, True])
def test_inputs_that_describe_a_shop_repeat_naturally(rng, amount):
    X = rng.normal(size=(100, 3))[rng.integers(100, size=1500)]
    table = columns(X, coin(rng, X[:, 0])) | ({"amount": rng.normal(size=1500)} if amount else {})
    assert "copies" not in findings_of(table, k=9)


def test_copies_among_discrete_inputs_are_found(rng):
    assert "copies" in findings_of(take(simulated.survey(rng), rng.integers(800, size=3000)))


@pytest.mark.parametrize(("people", "each"), [(60, 10), (300, 2), (10, 60)])
@pytest.mark.parametrize("options", [{}, {"exclude": "who"}])
def test_linked_rows_name_their_column(rng, people, each, options):
    findings = findings_of(simulated.visits(rng, people, each), **options)
    assert findings["linked-rows"].columns == ["who"]
    assert "dominant-input" not in findings


def test_group_takes_the_flattery_away(rng):
    table = simulated.visits(rng, 150, 6)
    assert evaluation_of(table, exclude="who").holdout.error < 0.25
    grouped = evaluation_of(table, group="who")
    assert grouped.holdout.error > 0.35
    assert grouped.k_curve.validation[0] > 0.35
    assert [finding.code for finding in grouped.findings] == ["no-better-than-baseline", "small-holdout"]


@pytest.mark.parametrize("count", [2, 3])
def test_a_lone_held_out_group_is_scored_and_named(rng, count):
    evaluation = evaluation_of(simulated.logistic(rng) | {"site": np.arange(600) % count}, group="site")
    assert (evaluation.rows.holdout, evaluation.verdict.outcome) == (600 // count, "better")
    assert [each.code for each in evaluation.findings if each.severity == "warning"] == ["one-group"]


def test_groups_in_both_tables_are_named(rng):
    table = simulated.visits(rng)
    findings = findings_of(take(table, np.r_[:400]), group="who", holdout=take(table, np.r_[400:600]))
    assert findings["linked-rows"].evidence == {"rows": 200}


def test_drift_along_the_file_gives_both_scores(rng):
    evidence = findings_of(simulated.turning(rng))["drift"].evidence
    assert evidence["latest_rows"] > 0.45
    assert evidence["random_split"] < 0.35


def test_a_rule_that_flips_halfway_is_drift(rng):
    X = rng.normal(size=(2000, 3))
    assert "drift" in findings_of(columns(X, coin(rng, 3 * X[:, 0] * np.repeat([1, -1], 1000))))


def test_drift_in_a_shuffled_file_is_found_by_its_date(rng):
    X, days = rng.normal(size=(1500, 2)), rng.integers(700, size=1500)
    table = columns(X, coin(rng, X[:, 0] + days / 200 - 3), sold=np.datetime64("2020-01-01") + days)
    assert "--time 'sold'" in findings_of(table)["drift"].advice
    by_time = evaluation_of(table, time="sold")
    assert (by_time.rows.split, by_time.inputs) == ("time", ["x0", "x1"])
    assert by_time.baseline.error > 0.4


@pytest.mark.parametrize("draw", [simulated.logistic, simulated.smooth, simulated.blobs])
@pytest.mark.parametrize("key", ["y", "x0"])
def test_a_sorted_file_is_not_drift(rng, draw, key):
    table = draw(rng)
    assert "drift" not in findings_of(take(table, np.argsort(table[key], kind="stable")), k=9)


@pytest.mark.parametrize(
    "leak",
    [
        lambda rng, y: rng.normal(2.5 * y),
        lambda rng, y: np.where(y, rng.normal(size=len(y)), np.nan),
        lambda rng, y: np.where(y, rng.lognormal(size=len(y)), 0),
        lambda rng, y: np.where(y, "closed", rng.choice(["open", "new"], len(y))),
    ],
)
def test_a_result_of_the_outcome_is_questioned(rng, leak):
    table = simulated.logistic(rng)
    assert "dominant-input" not in findings_of(table)
    evaluation = evaluation_of(table | {"after": leak(rng, table["y"])})
    assert [each.columns for each in evaluation.findings if each.code == "dominant-input"] == [["after"]]
    assert evaluation.importance[0].column == "after"


def test_a_leak_hides_neither_in_a_long_tail_nor_among_other_leaks(rng):
    table = simulated.heavy_tailed(rng)
    assert findings_of(table | {"tax": table["y"] / 5})["dominant-input"].columns == ["tax"]
    table = simulated.logistic(rng)
    assert "dominant-input" in findings_of(table | {f"z{j}": table["y"] * j for j in range(1, 6)})


def test_coin_flips_are_no_better_than_the_baseline(rng):
    evaluation = evaluation_of(columns(rng.normal(size=(2000, 4)), rng.integers(2, size=2000)), k=1)
    assert [finding.code for finding in evaluation.findings] == ["no-better-than-baseline"]
    assert evaluation.k_curve.training[0] == 0
    assert (evaluation.k_curve.validation[0], evaluation.holdout.error) == pytest.approx((0.5, 0.5), abs=0.06)


def test_too_few_positives_are_not_blamed_on_the_inputs(rng):
    table = columns(rng.normal(size=(1000, 3)), rng.permutation(1000) < 5)
    assert "With 1 row outside the commonest class" in findings_of(table)["no-better-than-baseline"].advice


def test_distances_that_say_little_are_named(rng):
    X = rng.normal(size=(400, 100))
    assert "high-dimension" in findings_of(columns(X, coin(rng, X[:, 0])))
    rare = simulated.logistic(rng) | {"kind": rng.permutation(["odd"] * 3 + ["usual"] * 597)}
    assert findings_of(rare)["rare-category"].columns == ["kind"]


def test_a_flipped_label_is_listed_as_contradicted(rng):
    X = rng.normal(size=(300, 2))
    y, wrong = X[:, 0] > 0, int(X[:, 0].argmax())
    y[wrong] = False
    listed = evaluation_of(columns(X, y), k=9, holdout=columns(X[:50] / 2, y[:50])).contradictions
    assert (listed[0].row, listed[0].label, listed[0].neighbours_say) == (wrong + 1, "false", "true")


def public(data, name, target, **options):
    evaluation = nearkin.fit(data / name, target, **{"metric": "standard"} | options).evaluation
    return evaluation, {finding.code: finding for finding in evaluation.findings}


def test_the_banks_call_duration_is_questioned_and_nothing_else(data):
    assert public(data, "bank-full.csv.gz", "y")[1]["dominant-input"].columns == ["duration"]
    assert public(data, "bank-additional.csv", "y", metric="auto")[1]["dominant-input"].columns == [
        "duration"
    ]
    assert set(public(data, "bank-full.csv.gz", "y", exclude="duration")[1]) == {"drift"}


def test_the_bank_drifts(data):
    evaluation, findings = public(data, "bank-additional-full.csv.gz", "y", exclude="duration")
    assert set(findings) == {"drift", "rare-category", "filler-value"}
    assert findings["filler-value"].columns == ["pdays"]  # its 999 means "never contacted"
    assert findings["drift"].evidence == pytest.approx({"random_split": 0.1, "latest_rows": 0.31}, abs=0.025)
    assert evaluation.holdout.error == pytest.approx(0.1, abs=0.01)


def test_copied_wines_do_not_flatter(data):
    fits = [public(data, "winequality-white.csv", "quality", positive=">=7", k=1, seed=n) for n in range(6)]
    assert fits[0][1]["copies"].evidence == {"rows": 937}
    assert np.mean([evaluation.holdout.error for evaluation, _ in fits]) == pytest.approx(0.2, abs=0.02)


def test_activity_rows_are_linked_by_subject(data):
    by_row, findings = public(data, "har79.csv.gz", "activity", exclude="split")
    assert findings["linked-rows"].columns == ["subject"]
    by_person, findings = public(data, "har79.csv.gz", "activity", exclude="split", group="subject")
    assert by_person.holdout.error > by_row.holdout.error
    assert "subject" not in by_person.inputs
    assert not findings


def test_walking_labels_merge(data):
    walking = ["WALKING", "WALKING_UPSTAIRS", "WALKING_DOWNSTAIRS"]
    evaluation, _ = public(data, "har79.csv.gz", "activity", positive=walking, group="subject", k=5)
    assert evaluation.contract.positive == walking
    assert evaluation.holdout.error < 0.01
