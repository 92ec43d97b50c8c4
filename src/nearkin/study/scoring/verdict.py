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
_CLAIMS: dict[str, tuple[str, Callable[[float], str]]] = {
    "rmse": ("the RMSE is {}", number),
    "mae": ("the mean miss (MAE) is {}", number),
    "error": ("it is wrong {} of the time", percent),
    "cost": ("its mistakes cost {} a row", number),
}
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
    rival: Scores,
    classes: list[str],
    costs: Costs | None,
    all_seen: bool = False,
) -> tuple[Verdict, list[Finding]]:
    """With a finding, unless it is better. `rival` has the scores of the `constant` answers.

    Rows that the model has `all_seen` make no fair test.
    """
    design, baseline = scored.design, _name(constant, classes)
    p_squares = _p_of_gain(constant.squared_errors() - scored.squared_errors(), design)
    p_mistakes = _p_of_gain(constant.mistakes() - scored.mistakes(), design)
    if not classes:
        # One outlier can swamp the test on squares, however plain the gain.
        plainly = (
            p_mistakes < _LEVEL <= p_squares and scored.headline() < _PLAINLY_LOWER * constant.headline()
        )
        measure, p_value = ("mae", p_mistakes) if plainly else ("rmse", p_squares)
    elif costs is None:
        measure, p_value = "error", p_mistakes
    else:
        measure, p_value = "cost", _p_of_gain(constant.costs(costs) - scored.costs(costs), design)
    outcome = "better" if p_value < _LEVEL else "ranks-better" if _ranks(scores, p_squares) else "no-better"
    claim, show = _CLAIMS[measure]
    interval = _within(getattr(scores, f"{measure}_interval"), show)
    message = (
        f"On {counted(len(scored), 'stored row' if all_seen else 'unseen row')}"
        f" {claim.format(show(getattr(scores, measure)))}{interval},"
        f" against {show(getattr(rival, measure))} for {baseline}."
    )
    if outcome == "ranks-better":
        measure, message = "auc", f"{message} Its AUC is {scores.auc:.3f}, where chance gives 0.5."
    elif outcome == "better" and measure == "cost" and scored.headline() > constant.headline():
        rates = " against ".join(percent(each.headline()) for each in (scored, constant))
        message += f" It makes more mistakes ({rates}), but cheaper ones."
    verdict = Verdict(outcome, _HEADLINES[outcome], message, baseline, p_value, measure)
    findings = [] if outcome == "better" else [_no_better(verdict, scored, costs)]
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


def _no_better(verdict: Verdict, scored: Scored, costs: Costs | None) -> Finding:
    if verdict.outcome == "ranks-better":
        advice = "Use the probabilities to rank rows"
        advice += "." if costs else ", or say what each mistake costs with --costs."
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
