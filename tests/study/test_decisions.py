"""What the report says for a decision is right, and agrees with itself."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import nearkin
from nearkin.report.facts import score_lines
from nearkin.report.page import page
from nearkin.study.scoring.scores import Scored, score
from tests.study import simulated
from tests.study.simulated import coin, columns, evaluation_of, findings_of


@pytest.mark.parametrize("names", [("no", "yes"), ("good", "bad")])
def test_a_rare_event_is_counted_whichever_label_is_positive(rng, names):
    past, new = (simulated.rare_positives(rng, 2000) for _ in range(2))
    happened = new["y"] == 1
    past["y"], new["y"] = (np.array(names)[each["y"]] for each in (past, new))
    model = nearkin.fit(past, "y", metric="standard", holdout=new)
    event, predictions = model.evaluation.rare_event, model.predict(new)
    risks, raised = predictions["probability"].to_numpy(), predictions["prediction"].to_numpy() == names[1]
    risks = risks if names[1] == "yes" else 1 - risks
    assert (event.label, event.events) == (names[1], happened.sum())
    for each in event.thresholds:
        alarms = raised if each == event.in_use else risks >= each.threshold
        assert (each.caught, each.false_alarms) == ((alarms & happened).sum(), (alarms & ~happened).sum())
        assert each.recall == pytest.approx(each.caught / event.events)
    assert len(event.thresholds) > 3
    assert event.average_precision == pytest.approx(average_precision_score(happened, risks), abs=1e-3)
    sentence = f"It caught {event.in_use.caught} of the {event.events} "
    assert sentence in str(model.evaluation) and sentence in page(model.evaluation)
    assert "precision_recall" in model.figures()


def test_common_events_and_signed_amounts_get_neither(rng):
    assert evaluation_of(simulated.logistic(rng)).rare_event is None
    assert evaluation_of(simulated.smooth(rng)).holdout.percentage_error is None


def test_a_positive_amount_has_a_typical_percentage_error(rng):
    new = simulated.heavy_tailed(rng, 301)
    model = nearkin.fit(simulated.heavy_tailed(rng), "y", metric="standard", holdout=new)
    scores = model.evaluation.holdout
    assert scores.percentage_error == pytest.approx(
        np.median(np.abs(model.predict(new)["prediction"] / new["y"] - 1))
    )
    assert scores.percentage_error_interval[0] < scores.percentage_error < scores.percentage_error_interval[1]
    assert f"{scores.percentage_error:.1%}" in str(model.evaluation)


def rmse_intervals(misses):
    return np.array([score(Scored(each, 0 * each)).rmse_interval for each in misses]).T


@pytest.mark.parametrize("spread", [0.5, 1, 1.25])
def test_the_rmse_interval_covers_a_long_tail(rng, spread):
    lower, upper = rmse_intervals(rng.lognormal(0, spread, (400, 200)) - np.exp(spread**2 / 2))
    truth = np.sqrt(np.expm1(spread**2) * np.exp(spread**2))
    assert np.mean((lower <= truth) & (truth <= upper)) >= 0.9


def test_and_stays_tight_on_normal_errors(rng):
    lower, upper = rmse_intervals(rng.normal(size=(400, 200)))
    assert 0.93 < np.mean((lower <= 1) & (upper >= 1)) < 0.99
    assert np.median(upper - lower) < 1.2 * 2 * 1.96 / np.sqrt(2 * 200)


def test_a_verdict_on_cost_leads_with_the_cost(rng):
    evaluation = evaluation_of(simulated.rare_positives(rng, 3000), costs=(1, 10))
    assert evaluation.verdict.outcome == "better" and evaluation.holdout.error > evaluation.baseline.error
    assert (evaluation.verdict.measure, score_lines(evaluation)[0].name) == ("cost", "Cost per row")
    assert "more mistakes" in evaluation.verdict.message


@pytest.mark.parametrize("metric", ["standard", "learned"])
@pytest.mark.parametrize("declared", [False, True])
def test_drift_quotes_the_headline(rng, metric, declared):
    table = simulated.turning(rng) | ({"t": np.arange(1500)} if declared else {})
    evaluation = evaluation_of(table, metric=metric, time="t" if declared else None)
    [evidence] = [each.evidence for each in evaluation.findings if each.code == "drift"]
    assert evidence["latest_rows" if declared else "random_split"] == evaluation.holdout.error
    assert evidence["latest_rows"] > 1.5 * evidence["random_split"]


def test_intervals_that_fail_on_the_scored_rows_are_named(rng):
    table = simulated.smooth(rng, 1500) | {"t": np.arange(1500)}
    assert "low-coverage" not in findings_of(table, time="t")
    table["y"][1200:] += 2
    evaluation = evaluation_of(table, time="t")
    [finding] = [each for each in evaluation.findings if each.code == "low-coverage"]
    assert f"{evaluation.holdout.coverage:.1%}" in finding.message


def warned(table):
    return {code for code, finding in findings_of(table).items() if finding.severity == "warning"}


def test_a_floor_area_is_asked_about_without_a_warning(rng):
    area = rng.normal(size=2000)
    X = np.column_stack([area, area + rng.normal(size=2000), rng.normal(size=2000)])
    houses = columns(X, area + 0.3 * X[:, 2] + 0.6 * rng.normal(size=2000))
    assert findings_of(houses)["dominant-input"].severity == "note"
    calls = simulated.logistic(rng, 2000)
    calls["y"] = coin(rng, calls["x0"] - 1)
    assert "dominant-input" in warned(calls | {"length": rng.normal(1.5 * calls["y"])})


def test_a_property_that_rows_share_is_no_reason_to_group(rng):
    size = np.minimum(rng.geometric(0.08, 3000), 40)
    X = np.column_stack([size * 85, size[:, None] + rng.normal(size=(3000, 2)) * 0.3])
    assert "linked-rows" not in warned(columns(X, size + rng.normal(size=41)[size]))


@pytest.mark.parametrize("as_text", [False, True])
def test_people_with_uneven_numbers_of_rows_still_are(rng, as_text):
    table = simulated.visits(rng, 100, 20)
    table = simulated.take(table, rng.random(2000) < rng.exponential(0.3, 100)[table["who"]])
    table["who"] = (
        np.char.add("p", table["who"].astype(str)) if as_text else rng.permutation(10**4)[table["who"]]
    )
    assert "linked-rows" in warned(table)


def test_a_trait_that_many_classes_share_does_not_carry_the_signal(rng):
    y = rng.integers(30, size=1500)
    X = rng.normal(size=(30, 6))[y] * 0.4 + rng.normal(size=(1500, 6))
    table = columns(X, np.char.add("species ", y.astype(str)), tip=np.array([*"abcdef"])[y % 6])
    assert "dominant-input" not in findings_of(table)
