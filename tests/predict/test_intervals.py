"""Intervals and probabilities claim no more than their evidence supports."""

import numpy as np
import pytest

import nearkin
from tests.study import simulated
from tests.study.simulated import coin, columns


def prices(rng, rows):
    X = rng.normal(size=(rows, 3))
    return columns(X, np.exp(X[:, 0] + X[:, 1] / 2 + 0.3 * rng.normal(size=rows)))


def patchy(rng, rows):
    """The noise depends on an input that the mean does not, and has a long upper tail."""
    X = rng.uniform(-1, 1, size=(rows, 2))
    return columns(X, X[:, 0] + np.where(X[:, 1] > 0, 1, 0.05) * (rng.exponential(size=rows) - 1))


def ends(model, table, **options):
    predictions = model.predict(table, **options)
    return (predictions[name].to_numpy() for name in ("lower", "prediction", "upper"))


@pytest.mark.parametrize("draw", [prices, patchy])
def test_each_row_has_an_interval_of_its_own(rng, draw):
    model, new = nearkin.fit(draw(rng, 4000), "y", metric="standard"), draw(rng, 5000)
    (lower, prediction, upper), y = ends(model, new), new["y"]
    inside = (lower <= y) & (y <= upper)
    assert 0.87 < inside.mean() < 0.93
    assert inside[prediction.argsort()].reshape(5, -1).mean(axis=1).min() > 0.84
    assert (upper - prediction).mean() > 1.05 * (prediction - lower).mean()
    margin = np.quantile(np.abs(y - prediction), 0.9)
    own, one_width = (
        np.mean(high - low + 20 * (np.maximum(low - y, 0) + np.maximum(y - high, 0)))
        for low, high in ((lower, upper), (prediction - margin, prediction + margin))
    )
    assert own < 0.8 * one_width


def test_levels_are_met_and_nested(rng):
    model, new = nearkin.fit(simulated.smooth(rng, 3000), "y", metric="standard"), simulated.smooth(rng, 5000)
    inner = 0, 0
    for level in (0.2, 0.5, 0.8, 0.95, 0.99, 0.9999):
        lower, prediction, upper = ends(model, new, level=level)
        assert np.mean((lower <= new["y"]) & (new["y"] <= upper)) == pytest.approx(
            level, abs=0.08 * (1 - level) ** 0.5 + 0.002
        )
        assert (prediction - lower >= inner[0]).all() and (upper - prediction >= inner[1]).all()
        inner = prediction - lower, upper - prediction


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("least", [0, 0.2])
def test_no_answer_has_a_sign_that_the_target_never_takes(rng, sign, least):
    x = np.append(0, rng.random(399))
    y = np.append(least, np.maximum(least + 10 * x[1:] + 0.05 * rng.normal(size=399), least))
    model = nearkin.fit(
        {"x": x, "y": sign * y}, "y", metric="standard", holdout={"x": [0.5], "y": [sign * 5]}
    )
    assert model.predictor.settings.ridge is not None
    far = {"x": np.linspace(-1, 0.1, 12)}
    assert all(
        ((sign * each > 0) if least else (sign * each >= 0)).all() for each in ends(model, far, level=0.99)
    )
    for explained in model.explain(far):
        behind = sum(each.weight * each.outcome for each in explained.neighbours)
        adjusted = explained.average + sum(each.amount for each in explained.adjustments)
        assert (behind, adjusted) == pytest.approx((explained.prediction,) * 2, abs=1e-9)


@pytest.mark.parametrize("level", [0, 1, 90, "high", float("nan")])
def test_a_bad_level_is_refused(rng, level):
    table = simulated.smooth(rng, 60)
    with pytest.raises(nearkin.InputError, match="level= must lie between 0 and 1"):
        nearkin.fit(table, "y", metric="standard").predict(table, level=level)


def test_classes_have_no_level(rng):
    table = simulated.logistic(rng, 60)
    with pytest.raises(nearkin.InputError, match="predicts classes"):
        nearkin.fit(table, "y", metric="standard").predict(table, level=0.8)


@pytest.mark.parametrize("share", [0.5, 0.03])
def test_no_probability_is_far_below_one_in_the_rows_seen(rng, share):
    y = (rng.random(1500) < share) * 1
    table = columns(rng.normal(size=(1500, 2)) + 30 * y[:, None], y)
    new = table | {"x0": table["x0"] + 0.01}
    risks = nearkin.fit(table, "y", metric="standard").predict(new)["probability"].to_numpy()
    assert 0.2 / 1500 < min(risks.min(), 1 - risks.max()) < 5 / 1500
    assert nearkin.fit(table, "y", metric="standard", k=5).predict(new)["probability"].min() == 0


def test_surprises_among_unanimous_neighbours_raise_the_least_probability(rng):
    def draw(rows):
        X = rng.normal(size=(rows, 3))
        return columns(X, coin(rng, np.where(X[:, 0] > 1, 3, -4.6)))  # one in a hundred, where it is rare

    assert nearkin.fit(draw(3000), "y", metric="standard").predict(draw(3000))["probability"].min() > 0.002


def test_a_sign_that_only_the_holdout_has_is_predicted_too(rng):
    x, late = rng.normal(size=500), np.arange(500) >= 430
    table = {"t": np.arange(500), "x": x + 20 * late, "y": np.where(late, -20, 20) + x}
    model = nearkin.fit(table, "y", time="t", metric="standard")
    lower, prediction, upper = ends(model, {"x": [20.0]})
    assert lower <= prediction <= upper < 0
    assert model.evaluation.holdout.percentage_error is None
