"""An interval for each answer, from the misses of honest predictions.

A miss tends to be larger where the neighbours are far or disagree, and it often grows with the prediction.
A small model of its size scales each miss. The scaled misses of like predictions then give the two ends,
so an interval leans the way that they do.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil, log
from numbers import Real
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError, option

LEVEL = 0.9
_WINDOWS, _WINDOW_SHARE = 9, 5  # overlapping fifths of the predictions
_FEWEST_IN_A_WINDOW = 400  # so that twenty misses lie beyond each end of a 90% interval
_PADDING = 0.2  # of a sign's mean, added so that 0 has a logarithm
_RIDGE = 3.0  # rows that say the size is the same everywhere
_WILDEST = 6.0  # times its expected size, past which a miss teaches no more
_STEPS = 30
_BEYOND_SEEN = 1.5  # a log size may exceed those of the honest predictions by so much
_TERMS = 6
_LARGEST_LOG = 400  # of a size; far past any real one, and still safe to multiply


class Signs(NamedTuple):
    """What is known of an answer before its outcome is."""

    predictions: Floats
    nearest: Floats
    """The distance to the nearest neighbour."""
    spreads: Floats
    """Of the neighbours' outcomes."""


def check_level(level: float) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"{option('level')} must lie between 0 and 1, such as 0.9, not {level!r}.")
    return level


@dataclass(frozen=True, eq=False)
class Intervals:
    """The honest `predictions` in ascending order, with their scaled `misses` and row `weights`.

    The field names are keys of the model file.
    """

    predictions: Floats
    misses: Floats
    weights: Floats
    paddings: Floats
    """One for each of the `Signs`."""
    coefficients: Floats
    """Of the terms, for the logarithm of a miss's size."""
    limits: Floats
    """The least and the greatest of that logarithm."""

    def __post_init__(self) -> None:
        rows, shapes = len(self.misses), [part.shape for part in vars(self).values()]
        if shapes != [(rows,)] * 3 + [(len(Signs._fields),), (_TERMS,), (2,)] or not (
            rows and self.weights.min() > 0 and self.paddings.min() > 0 and self.limits.max() < _LARGEST_LOG
        ):
            raise ValueError("the intervals are malformed")

    @classmethod
    def fit(cls, signs: Signs, outcomes: Floats, weights: Floats) -> "Intervals":
        order, misses = signs.predictions.argsort(kind="stable"), outcomes - signs.predictions
        off_middle = np.abs(signs.predictions - signs.predictions[order[len(order) // 2]]).mean()
        paddings = np.array([off_middle, _PADDING * signs.nearest.mean(), _PADDING * signs.spreads.mean()])
        paddings[paddings == 0] = 1
        blank = cls(signs.predictions[order], misses, weights[order], paddings, np.zeros(_TERMS), np.zeros(2))
        terms = blank._terms(signs)
        coefficients = _gamma_regression(terms, np.abs(misses))
        logs = terms @ coefficients
        limits = np.array([logs.min(), logs.max() + _BEYOND_SEEN])
        return replace(blank, misses=(misses / np.exp(logs))[order], coefficients=coefficients, limits=limits)

    def ends(self, signs: Signs, level: float) -> Floats:
        """The (answers, 2) lower and upper ends. They hold the prediction, and widen with the `level`."""
        sizes = np.exp((self._terms(signs) * self.coefficients).sum(axis=1).clip(*self.limits))
        middles, *sides = _windows(self, level)
        offsets = np.column_stack([np.interp(signs.predictions, middles, side) for side in sides])
        return np.asarray(signs.predictions[:, None] + sizes[:, None] * offsets)

    def _terms(self, signs: Signs) -> Floats:
        known = self.predictions
        ranks = np.interp(signs.predictions, known, np.linspace(0, 1, len(known)))
        amounts = np.column_stack([np.abs(signs.predictions - known[len(known) // 2]), *signs[1:]])
        return np.column_stack([np.ones(len(ranks)), ranks, ranks**2, np.log1p(amounts / self.paddings)])


@lru_cache(maxsize=16)  # since finding them takes longer than a prediction
def _windows(of: Intervals, level: float) -> tuple[Floats, Floats, Floats]:
    """The middle prediction of each window, and the scaled misses that leave out a tail on either side."""
    rows, tail = len(of.misses), (1 - level) / 2
    size = min(rows, max(_FEWEST_IN_A_WINDOW, rows // _WINDOW_SHARE))
    windows = np.linspace(0, rows - size, _WINDOWS).astype(np.int64)[:, None] + np.arange(size)
    upper = (min(size, ceil((1 - tail) * (size + 1))) - 0.5) / size  # the conformal rank
    lows, highs = np.quantile(
        of.misses[windows], [1 - upper, upper], 1, method="inverted_cdf", weights=of.weights[windows]
    )
    # A tail too thin for any miss to lie in is taken to fall off exponentially.
    further = max(1, log(tail) / -log(size + 1))
    return (
        of.predictions[windows[:, size // 2]],
        np.minimum(lows, 0) * further,
        np.maximum(highs, 0) * further,
    )


def _gamma_regression(terms: Floats, sizes: Floats) -> Floats:
    """Coefficients for which exp(terms @ coefficients) is the expected size. The first term is constant."""
    centres, scales = terms.mean(axis=0), np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
    centres[0], unit = 0, sizes.mean() or 1
    standard, ridge = (terms - centres) / scales, np.diag([0] + [_RIDGE] * (_TERMS - 1))
    inverse, slopes = np.linalg.inv(standard.T @ standard + ridge), np.zeros(_TERMS)
    for _ in range(_STEPS):
        excesses = np.minimum(sizes / unit / np.exp(standard @ slopes), _WILDEST) - 1
        slopes += inverse @ (excesses @ standard - ridge @ slopes)
    coefficients: Floats = slopes / scales
    coefficients[0] += log(unit) - coefficients @ centres
    return coefficients
