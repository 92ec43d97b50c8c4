"""Predictions beside the truth, and their scores with 95% intervals."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np

from nearkin.model.predictor import Predictor
from nearkin.numerics.uncertainty import Design, Estimate, wilson
from nearkin.predict.intervals import LEVEL
from nearkin.predict.outcomes import squared_errors
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.study.results import Scores
from nearkin.train.rowwise import AnyArray, Rowwise
from nearkin.train.sample import Sample

Costs = tuple[float, float]
"""The cost of a false positive and of a false negative."""

_FEWEST_FOR_A_SPREAD = 1.5  # effective rows or groups: about two
_ROUNDING = 1e-12
_MEANS = ("brier", "log_loss", "cost", "rmse", "mae", "r2", "percentage_error")
_STRAY_ZEROS = 0.01  # of the outcomes; with more, a percentage says nothing of too many rows


@dataclass(frozen=True)
class Scored(Rowwise):
    """One entry for each labelled row. `probabilities` is None in a regression."""

    truth: AnyArray
    prediction: AnyArray
    probabilities: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    weights: Floats | None = None
    groups: Ints | None = None

    @cached_property
    def design(self) -> Design:
        return Design.of(len(self), self.weights, self.groups)

    def mistakes(self) -> Floats:
        """1 for a wrong class; in a regression, the size of the error."""
        if self.probabilities is None:
            return np.asarray(np.abs(self.prediction - self.truth))
        return np.asarray(self.prediction != self.truth, dtype=np.float64)

    def squared_errors(self) -> Floats:
        """Each row's Brier score, or its squared error."""
        classes = self.probabilities is not None
        return squared_errors(
            self.prediction[:, None] if self.probabilities is None else self.probabilities,
            self.truth,
            classes,
        )

    def support(self) -> Floats:
        """The probability that was given to the true class."""
        assert self.probabilities is not None
        return self.probabilities[np.arange(len(self)), self.truth]

    def costs(self, costs: Costs) -> Floats:
        return np.asarray(self.mistakes() * np.array(costs)[self.truth])

    def headline(self) -> float:
        """The error rate, or the RMSE."""
        if self.probabilities is None:
            return sqrt(self.design.average(self.squared_errors()))
        return self.design.average(self.mistakes())


def tried_on(predictor: Predictor, sample: Sample, intervals: bool = True) -> Scored:
    answers = predictor.answer(sample.values, level=LEVEL if intervals else None)
    prediction, lower, upper = predictor.outcomes_of(answers)
    probabilities = answers.averages if predictor.classes else None
    return Scored(sample.outcomes, prediction, probabilities, lower, upper, sample.weights, sample.groups)


def constant_answer(
    scored: Scored, outcomes: AnyArray, weights: Floats | None, costs: Costs | None = None
) -> Scored:
    """The same rows, answered from past `outcomes` alone: their mean, or their cheapest class."""
    rows = len(scored)
    if scored.probabilities is None:
        mean = np.average(outcomes, weights=weights)
        return replace(scored, prediction=np.full(rows, mean), lower=None, upper=None)
    totals = np.bincount(outcomes, weights, scored.probabilities.shape[1])
    cheapest = np.argmax(totals if costs is None else totals * costs)
    rates = np.broadcast_to(totals / totals.sum(), scored.probabilities.shape)
    return replace(scored, prediction=np.full(rows, cheapest), probabilities=rates)


def is_positive_amount(outcomes: AnyArray) -> bool:
    return bool(outcomes.min() >= 0 and (outcomes == 0).mean() <= _STRAY_ZEROS)


def score(scored: Scored, costs: Costs | None = None, positive_amount: bool = False) -> Scores:
    scores = _regression_scores(scored) if scored.probabilities is None else _class_scores(scored, costs)
    if positive_amount:
        some = scored.take(scored.truth > 0)
        typical, interval = some.design.median(some.mistakes() / some.truth)
        scores = replace(scores, percentage_error=typical, percentage_error_interval=interval)
    if scored.design.units < _FEWEST_FOR_A_SPREAD:  # only a rate has an interval without one
        unknown: dict[str, Any] = {f"{name}_interval": None for name in _MEANS}
        return replace(scores, **unknown)
    return scores


def _class_scores(scored: Scored, costs: Costs | None) -> Scores:
    design = scored.design
    error, error_interval = design.rate(scored.mistakes())
    brier = design.loss(scored.squared_errors())
    log_loss = design.loss(-np.log(np.clip(scored.support(), np.finfo(np.float64).eps, 1)) + 0.0)
    scores = Scores(
        error=error,
        error_interval=error_interval,
        brier=brier.value,
        brier_interval=brier.positive_interval(),
        log_loss=log_loss.value,
        log_loss_interval=log_loss.positive_interval(),
    )
    if (area := auc(scored)) is not None:
        if _ROUNDING < area.value < 1 - _ROUNDING:
            interval = area.logit_interval()
        else:  # a perfect ranking has no spread, and is only as sure as its rarest class is large
            interval = wilson(area.value, np.unique(scored.truth, return_counts=True)[1].min())
        scores = replace(scores, auc=area.value, auc_interval=interval)
    if costs is not None:
        cost = design.loss(scored.costs(costs))
        scores = replace(scores, cost=cost.value, cost_interval=cost.positive_interval())
    return scores


def _regression_scores(scored: Scored) -> Scores:
    design, squares = scored.design, scored.squared_errors()
    mse, mae = design.unbounded_loss(squares), design.unbounded_loss(scored.mistakes())
    scores = Scores(
        rmse=sqrt(mse.value),
        rmse_interval=[sqrt(end) for end in mse.positive_interval()],
        mae=mae.value,
        mae_interval=mae.positive_interval(),
    )
    if np.ptp(scored.truth) > 0:
        unexplained = unexplained_share(scored)
        scores = replace(
            scores,
            r2=1 - unexplained.value,
            r2_interval=[1 - end for end in reversed(unexplained.positive_interval())],
        )
    if scored.lower is not None and scored.upper is not None:
        inside = (scored.lower <= scored.truth) & (scored.truth <= scored.upper)
        coverage, interval = design.rate(inside.astype(np.float64))
        scores = replace(scores, coverage=coverage, coverage_interval=interval)
    return scores


def unexplained_share(scored: Scored) -> Estimate:
    """1 - R2."""
    design, squares = scored.design, scored.squared_errors()
    deviations = (scored.truth - design.average(scored.truth)) ** 2
    variance = design.average(deviations)
    ratio = design.average(squares) / variance
    unseen = design.unbounded_loss(squares).unseen  # such a miss would add to the variance too
    added = max(0.0, 1 - ratio) * unseen / (variance + unseen)
    return design.loss((squares - ratio * deviations) / variance)._replace(value=ratio, unseen=added)


def auc(scored: Scored) -> Estimate | None:
    """The area under the ROC curve, averaged over classes. None where the rows have only one class."""
    assert scored.probabilities is not None
    present = np.unique(scored.truth)
    if len(present) < 2:
        return None
    labels = [1] if scored.probabilities.shape[1] == 2 else present
    total, influences, unseen = 0.0, np.zeros(len(scored)), 0.0
    for label in labels:
        positive = scored.truth == label
        area, influence = area_under_roc(scored.probabilities[:, label], positive, scored.design.shares)
        total += area
        influences += influence
        # The spread among m rows of a class misses one part in m, and all of it where there is one row.
        unseen += area * (1 - area) / min(positive.sum(), (~positive).sum()) ** 2
    mean = scored.design.estimate(total / len(labels), influences / len(labels))
    return mean._replace(standard_error=sqrt(mean.standard_error**2 + unseen / len(labels) ** 2))


def totals_by_score(scores: Floats, positive: Bools, shares: Floats) -> tuple[Floats, Floats, Ints]:
    """The weight of positive and of negative rows at each distinct score, ascending, and each row's place."""
    places = np.unique(scores, return_inverse=True)[1]
    positives, negatives = np.bincount(places, shares * positive), np.bincount(places, shares * ~positive)
    return positives.astype(np.float64), negatives.astype(np.float64), places


def area_under_roc(scores: Floats, positive: Bools, shares: Floats) -> tuple[float, Floats]:
    """The AUC, and each row's influence on it (DeLong's placements)."""
    positives, negatives, places = totals_by_score(scores, positive, shares)
    negatives_below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    positives_above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    area = min(1.0, float((positives * negatives_below).sum() / positives.sum()))
    influences = np.where(
        positive,
        (negatives_below[places] - area) / positives.sum(),
        (positives_above[places] - area) / negatives.sum(),
    )
    return area, shares * influences
