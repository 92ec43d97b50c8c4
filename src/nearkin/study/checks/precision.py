"""Are there enough scored rows, and do the intervals hold as often as they claim?"""

import numpy as np

from nearkin.predict.intervals import LEVEL
from nearkin.runtime.words import counted, percent
from nearkin.study.results import Finding, Scores
from nearkin.study.scoring.scores import Scored
from nearkin.train.problem import Problem

_ENOUGH_ROWS, _ENOUGH_RARE = 300, 60  # with fewer, another draw can move an AUC or an error by 0.05
_SUGGESTED_FOLDS = 5
_ACCEPTABLE = LEVEL - 0.03


def small_holdout(problem: Problem, scored: Scored) -> list[Finding]:
    request, groups = problem.request, problem.sample.groups
    if request.folds is not None or request.time is not None or request.holdout is None:
        return []
    rare = len(scored) if scored.probabilities is None else len(scored) - int(np.bincount(scored.truth).max())
    if len(scored) >= _ENOUGH_ROWS and rare >= _ENOUGH_RARE:
        return []
    of_which = f", {rare:,} outside the commonest class" if rare < min(_ENOUGH_RARE, len(scored)) else ""
    message = f"The scores rest on only {counted(len(scored), 'row')}{of_which}."
    folds = min(_SUGGESTED_FOLDS, len(problem.sample) // 2 if groups is None else len(np.unique(groups)))
    advice = f"For narrower intervals, score every row with --folds {max(folds, 2)}."
    return [Finding("small-holdout", [], message, advice, {"rows": float(len(scored))}, "note")]


def low_coverage(scores: Scores) -> list[Finding]:
    if (
        scores.coverage is None
        or scores.coverage_interval is None
        or scores.coverage_interval[1] >= _ACCEPTABLE
    ):
        return []
    message = f"The {LEVEL:.0%} intervals hold only {percent(scores.coverage)} of the scored rows' outcomes."
    advice = "Do not rely on them: these rows are harder to predict than those that set their widths."
    return [Finding("low-coverage", [], message, advice, {"coverage": scores.coverage})]
