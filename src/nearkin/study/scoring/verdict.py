"""Is the model better than an answer that ignores the inputs? A paired test on the same rows."""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt

import numpy as np
from scipy.special import ndtr

from nearkin.numerics.uncertainty import Design
from nearkin.runtime.arrays import Floats, Interval
from nearkin.runtime.words import counted, number, percent, shorten
from nearkin.study.results import Finding, Scores, Verdict
from nearkin.study.scoring.scores import Costs, Scored

_LEVEL = 0.025  # one side of a 95% interval
_ENOUGH_UNITS, _ENOUGH_RARE = 30, 10  # with fewer rows, or fewer of the rare classes, a test has little power
_PLAINLY_LOWER = 0.9  # of the baseline's RMSE
_HEADLINES = {
    "better": "Better than the baseline",
    "ranks-better": "Ranks rows better than chance, but decides no better than the baseline",
    "no-better": "No better than the baseline",
}


def _p_of_gain(gains: Floats, design: Design) -> float:
    """The chance of so large a mean gain if there were none: McNemar's test, or a t test over the groups."""
    weighted = design.shares * gains
    spread = sqrt((weighted**2).sum())
    if spread == 0:
        return 1.0
    return max(float(ndtr(-weighted.sum() / spread)), design.mean(gains).p_above_zero())


def judge(
    scored: Scored,
    constant: Scored,
    scores: Scores,
    classes: list[str],
    costs: Costs | None,
    all_seen: bool = False,
) -> tuple[Verdict, list[Finding]]:
    """With a finding, unless it is better. Rows that the model has `all_seen` make no fair test."""
    design = scored.design
    p_squares = _p_of_gain(constant.squared_errors() - scored.squared_errors(), design)
    p_mistakes = _p_of_gain(constant.mistakes() - scored.mistakes(), design)
    baseline = _name(constant, classes)
    if not classes:
        # One outlier can swamp the test on squares, however plain the gain.
        p_value = (
            min(p_squares, p_mistakes)
            if scored.headline() < _PLAINLY_LOWER * constant.headline()
            else p_squares
        )
        claim = f"the RMSE is {number(scored.headline())}{_within(scores.rmse_interval, number)}"
        rival = number(constant.headline())
    elif costs is None:
        p_value = p_mistakes
        interval = _within(scores.error_interval, percent)
        claim = f"it is wrong {percent(scored.headline())} of the time{interval}"
        rival = percent(constant.headline())
    else:
        p_value = _p_of_gain(constant.costs(costs) - scored.costs(costs), design)
        interval = _within(scores.cost_interval, number)
        claim = f"its mistakes cost {number(design.average(scored.costs(costs)))} a row{interval}"
        rival = number(design.average(constant.costs(costs)))
    rows = counted(len(scored), "stored row" if all_seen else "unseen row")
    message = f"On {rows} {claim}, against {rival} for {baseline}."
    outcome = (
        "better"
        if p_value < _LEVEL
        else "ranks-better"
        if classes and _ranks(scores, p_squares)
        else "no-better"
    )
    verdict = Verdict(outcome, _HEADLINES[outcome], message, baseline, p_value)
    findings = [] if outcome == "better" else [_no_better(verdict, scored)]
    return replace(
        verdict, outcome="no-better", headline="Not a fair test"
    ) if all_seen else verdict, findings


def _name(constant: Scored, classes: list[str]) -> str:
    answer = constant.prediction[0]
    return f"always '{shorten(classes[answer], 40)}'" if classes else f"always the mean ({number(answer)})"


def _within(interval: Interval | None, show: Callable[[float], str]) -> str:
    return f" (95% interval {' to '.join(map(show, interval))})" if interval else ""


def _ranks(scores: Scores, p_squares: float) -> bool:
    if scores.auc is None or scores.auc_interval is None:
        return False
    return scores.auc_interval[0] > 0.5 or (scores.auc > 0.5 and p_squares < _LEVEL)


def _outside_commonest(scored: Scored) -> int:
    return len(scored) - int(np.bincount(scored.truth).max())


def _no_better(verdict: Verdict, scored: Scored) -> Finding:
    if verdict.outcome == "ranks-better":
        advice = "Use the probabilities to rank rows, or say what each mistake costs with --costs."
    elif scored.design.units < _ENOUGH_UNITS:
        kind = "row" if scored.design.groups is None else "group"
        worth = counted(round(scored.design.units), kind)
        advice = f"The test is worth only {worth}: score it on more before relying on it."
    elif scored.probabilities is not None and (rare := _outside_commonest(scored)) < _ENOUGH_RARE:
        advice = f"With {counted(rare, 'row')} outside the commonest class, no test could tell: get more."
    else:
        advice = "Do not rely on these predictions: look for inputs that say more about the target."
    message = f"A paired test (p = {verdict.p_value:.2g}) finds no clear gain over {verdict.baseline}."
    return Finding("no-better-than-baseline", [], message, advice, {"p_value": verdict.p_value})
