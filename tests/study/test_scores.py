from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from nearkin.study.scoring import figure_data
from nearkin.study.scoring.scores import Scored, constant_answer, score
from nearkin.study.scoring.verdict import judge
from tests.study.simulated import evaluation_of, smooth, xor


def classified(rng, rows=400, classes=2, weighted=False):
    """Probabilities that are true, and coarse enough to tie."""
    votes = rng.integers(1, 6, size=(rows, classes)) ** 3
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    truth = (rng.random((rows, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    weights = rng.uniform(0.1, 3, rows) if weighted else None
    return Scored(truth, probabilities.argmax(axis=1), probabilities, weights=weights)


def regressed(rng, rows=400):
    prediction = rng.normal(size=rows)
    return Scored(prediction + rng.normal(size=rows), prediction)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores_equal_scikit_learns(rng, classes, weighted):
    scored = classified(rng, classes=classes, weighted=weighted)
    y, weights = scored.truth, {"sample_weight": scored.weights}
    p = scored.probabilities[:, 1] if classes == 2 else scored.probabilities
    scores = score(scored)
    assert scores.error == pytest.approx(metrics.zero_one_loss(y, scored.prediction, **weights))
    assert scores.auc == pytest.approx(metrics.roc_auc_score(y, p, multi_class="ovr", **weights))
    assert scores.brier == pytest.approx(metrics.brier_score_loss(y, p, **weights))
    assert scores.log_loss == pytest.approx(metrics.log_loss(y, p, **weights))
    assert figure_data.confusion(scored, classes) == metrics.confusion_matrix(y, scored.prediction).tolist()


def test_regression_scores_equal_scikit_learns(rng):
    scored = replace(regressed(rng), weights=rng.uniform(0.1, 3, 400))
    scores = score(scored)
    for ours, theirs in [
        (scores.rmse, metrics.root_mean_squared_error),
        (scores.mae, metrics.mean_absolute_error),
        (scores.r2, metrics.r2_score),
    ]:
        assert ours == pytest.approx(theirs(scored.truth, scored.prediction, sample_weight=scored.weights))


def test_the_error_interval_is_wilsons(rng):
    scored = classified(rng)
    expected = stats.binomtest(int(scored.mistakes().sum()), len(scored)).proportion_ci(method="wilson")
    assert score(scored).error_interval == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("draw", "names"),
    [(classified, ["error", "auc", "brier", "log_loss"]), (regressed, ["rmse", "mae", "r2"])],
)
@pytest.mark.parametrize("copies", [1, 4])
def test_intervals_cover_the_population_in_95_of_100(rng, draw, names, copies):
    population = score(draw(rng, 300_000))
    groups = np.repeat(np.arange(200), copies)
    samples = [score(replace(draw(rng, 200).take(groups), groups=groups)) for _ in range(400)]
    for name in names:
        low, high = np.transpose([getattr(each, f"{name}_interval") for each in samples])
        assert (
            0.92 <= np.mean((low <= getattr(population, name)) & (getattr(population, name) <= high)) <= 0.98
        )


def test_a_perfect_score_still_has_an_interval():
    truth = np.arange(20) % 2
    scores = score(Scored(truth, truth, np.eye(2)[truth]))
    assert scores.error_interval == pytest.approx([0, 0.161], abs=1e-3)
    assert scores.auc == 1
    assert scores.auc_interval[0] < 0.8


def test_the_interval_of_a_fit_covers_its_population_error():
    intervals = [evaluation_of(xor(np.random.default_rng(seed), 600), k=15).holdout for seed in range(60)]
    assert sum(low <= 0.1 <= high for low, high in (each.error_interval for each in intervals)) >= 54


def test_regression_intervals_cover_nine_in_ten(rng):
    coverages = [evaluation_of(smooth(rng, 1000), k=10).holdout.coverage for _ in range(10)]
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.025)


def test_regression_intervals_cover_nine_tenths_of_the_weight(rng):
    table, weights = smooth(rng, 4000, noise=0), rng.choice([1, 10], 4000, p=[0.8, 0.2])
    table |= {"y": table["y"] + rng.normal(0, weights / 5), "w": weights}
    assert evaluation_of(table, k=20, weight="w", holdout=0.5).holdout.coverage == pytest.approx(
        0.9, abs=0.04
    )


def test_curves_agree_with_a_direct_count(rng):
    scored = classified(rng, 2000)
    (roc,) = figure_data.roc_curves(scored, ["no", "yes"])
    assert metrics.auc(roc.false_positive_rate, roc.true_positive_rate) == pytest.approx(roc.auc, abs=1e-3)
    calibration = figure_data.calibration(scored)
    assert sum(calibration.counts) == 2000
    assert calibration.observed == pytest.approx(calibration.predicted, abs=0.1)
    p = np.arange(100) / 100
    lift = figure_data.lift(Scored((p >= 0.8).astype(int), (p >= 0.5).astype(int), np.c_[1 - p, p]))
    assert (lift.share[1], lift.captured[1], lift.lift[1]) == pytest.approx((0.1, 0.5, 5))


def verdict_on(scored, classes=("no", "yes"), costs=None):
    constant = constant_answer(scored, scored.truth, None, costs)
    return judge(scored, constant, score(scored, costs), score(constant, costs), list(classes), costs)[0]


def test_guessing_is_seldom_called_better(rng):
    guesses = [replace(classified(rng, 200), truth=rng.integers(2, size=200)) for _ in range(300)]
    assert np.mean([verdict_on(scored).outcome == "better" for scored in guesses]) <= 0.04


def test_good_ranking_without_fewer_mistakes_is_told_apart(rng):
    p = rng.uniform(0, 0.4, 3000)
    scored = Scored((rng.random(3000) < p).astype(int), np.zeros(3000, int), np.c_[1 - p, p])
    assert verdict_on(scored).outcome == "ranks-better"
    assert verdict_on(replace(scored, prediction=(p >= 0.2).astype(int)), costs=(1, 4)).outcome == "better"


def test_one_huge_outcome_does_not_hide_a_plain_gain(rng):
    truth = np.append(rng.normal(size=200), 1000)
    assert verdict_on(Scored(truth, 0.9 * truth), classes=()).outcome == "better"


def few_positives(rng, rows):
    p = 1 / (1 + np.exp(5 - 1.5 * rng.normal(size=rows)))
    return Scored((rng.random(rows) < p).astype(int), (p > 0.5).astype(int), np.c_[1 - p, p])


def uneven_weights(rng, rows):
    return replace(classified(rng, rows), weights=rng.lognormal(0, 2, rows))


def long_tail(rng, rows):
    return Scored(rng.lognormal(size=rows), np.ones(rows))


@pytest.mark.parametrize(
    ("draw", "name", "least"),
    [(few_positives, "auc", 0.93), (uneven_weights, "error", 0.93), (long_tail, "rmse", 0.85)],
)
def test_intervals_widen_where_a_few_rows_decide(rng, draw, name, least):
    population = getattr(score(draw(rng, 300_000)), name)
    intervals = [getattr(score(draw(rng, 200)), f"{name}_interval") for _ in range(400)]
    assert np.mean([low <= population <= high for low, high in filter(None, intervals)]) >= least


@pytest.mark.parametrize("weights", [[1.0], [1e9, 1.0, 1.0]])
def test_one_row_claims_no_precision(rng, weights):
    numbers, labels = (
        replace(draw(rng, len(weights)), weights=np.array(weights)) for draw in (regressed, classified)
    )
    assert (score(numbers).rmse_interval, score(labels).brier_interval) == (None, None)
    assert np.ptp(score(labels).error_interval) > 0.7
    assert "interval" not in verdict_on(numbers, classes=()).message
