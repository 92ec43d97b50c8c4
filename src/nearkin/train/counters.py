"""Whole numbers that all differ may just count the rows, or be a dose or a year. The outcome tells which."""

from collections.abc import Sequence

import numpy as np

from nearkin.numerics.moments import LEAST
from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.information import mutual_information
from nearkin.train.problem import Problem
from nearkin.train.sample import Sample

_MOST_ROWS = 5000  # are enough to see any effect that neighbours could use
_ROWS_FOR_EACH_INPUT = 10  # a line through more inputs would explain the noise too
# A row's own number also "predicts" in any file that drifts, so it must explain about half of the variance.
_NATS_OF_A_ROW_NUMBER = 0.3
_NEARLY_ALL = 0.96  # of the steps from row to row go one way in a sorted file
_FEW_CHANGES = 0.05  # of those that chance would give


def predicting_counters(problem: Problem, training: Sample) -> list[str]:
    numbers = [place for place, column in enumerate(problem.roles.inputs) if column.kind != "category"]
    return [
        column.name
        for column in problem.roles.counters
        if _predicts(
            problem.table.values(column)[training.positions], training, numbers, bool(problem.target.classes)
        )
    ]


def _predicts(counter: Floats, training: Sample, numbers: Sequence[int], classes: bool) -> bool:
    """Whether a `counter` of the `training` rows says something of their outcomes.

    It may do so alone, or once a line through the inputs at the places `numbers` has had its say.
    """
    rows = at_most(np.flatnonzero(~np.isnan(counter)), _MOST_ROWS)
    if len(rows) < 2:
        return False
    counter, some = counter[rows], training.take(rows)
    alone = mutual_information(counter[:, None], some.outcomes, classes=classes)
    if abs(np.sign(np.diff(counter)).sum()) == len(rows) - 1:  # the file is in its order
        if sorted_by_outcome(some.outcomes, classes) and some.values.shape[1]:
            return False
        if np.abs(counter - some.positions).max() <= 1 + _FEW_CHANGES * some.positions[-1]:
            return alone.significant and bool(alone.nats[0] > _NATS_OF_A_ROW_NUMBER)
    others = some.values[:, numbers[: len(rows) // _ROWS_FOR_EACH_INPUT]]
    amounts = some.outcomes == np.bincount(some.outcomes).argmax() if classes else some.outcomes
    misses = _misses(others, amounts)
    return alone.significant or mutual_information(counter[:, None], misses, classes=False).significant


def _misses(inputs: Floats, amounts: Floats) -> Floats:
    """Of the best line. Those that are only rounding count as 0."""
    known = np.nan_to_num(inputs)
    known /= np.maximum(np.abs(known).max(axis=0), LEAST)
    design = np.column_stack([np.ones(len(inputs)), known, np.isnan(inputs)])
    amounts = amounts / (np.abs(amounts * 1.0).max() or 1)
    misses: Floats = amounts - design @ np.linalg.lstsq(design, amounts)[0]
    return misses.round(9)


def sorted_by_outcome(outcomes: Ints | Floats, classes: bool) -> bool:
    steps = np.sign(np.diff(outcomes))
    if not classes:
        return bool(abs(steps.sum()) >= _NEARLY_ALL * np.count_nonzero(steps))
    rates = np.bincount(outcomes) / len(outcomes)
    changes_by_chance = (1 - (rates**2).sum()) * len(outcomes)
    return bool(np.count_nonzero(steps) <= max(2 * len(rates), _FEW_CHANGES * changes_by_chance))
