"""Means over rows, with standard errors that allow for weights and for rows that come in groups."""

from dataclasses import dataclass
from functools import cached_property
from math import exp, hypot, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, stdtr, stdtrit

from nearkin.runtime.arrays import Floats, Interval, Ints

_ROUNDING = 1e-12
_UPPER_END, _NORMAL_QUANTILE = 0.975, 1.96  # of a 95% interval
_WIDEST_FACTOR = 1e6  # keeps the ends of a hopeless interval finite
_TAIL_ROOTS = 1.5  # the tail is so many times the root of the rows, which balances bias against noise
# A sample lacks a value exp(2.5) = 12 times rarer than its largest nine times in ten.
_RARER_BY = 2.5


class Estimate(NamedTuple):
    value: float
    standard_error: float
    freedom: float
    unseen: float = 0.0
    """What values too rare to be in the sample may add."""

    @property
    def quantile(self) -> float:
        """How many standard errors make half of a 95% interval."""
        return float(stdtrit(self.freedom, _UPPER_END))

    def positive_interval(self) -> Interval:
        """An interval on the log scale, which suits a skewed loss."""
        if self.value <= 0:
            return [0.0, 0.0]
        factor = exp(min(self.quantile * self.standard_error / self.value, log(_WIDEST_FACTOR)))
        return [self.value / factor, self.value + hypot(self.value * (factor - 1), self.unseen)]

    def logit_interval(self) -> Interval:
        """An interval for a value strictly between 0 and 1."""
        reach = self.quantile * self.standard_error / (self.value * (1 - self.value))
        return [float(expit(logit(self.value) + sign * reach)) for sign in (-1, 1)]

    def p_above_zero(self) -> float:
        """The one-sided p-value."""
        if self.standard_error == 0:
            return 0.0 if self.value > 0 else 1.0
        return float(stdtr(self.freedom, -self.value / self.standard_error))

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate."""
        spread = sqrt(self.standard_error**2 + other.standard_error**2)
        return Estimate(self.value - other.value, spread, min(self.freedom, other.freedom))


def wilson(rate: float, rows: float, quantile: float = _NORMAL_QUANTILE) -> Interval:
    """Wilson's interval for a rate, which holds near 0 and 1.

    >>> [round(end, 3) for end in wilson(0.0, 20)]
    [0.0, 0.161]
    """
    added = quantile**2 / rows
    reach = sqrt(max(0.0, rate * (1 - rate)) * added + added**2 / 4)
    lower, upper = ((rate + added / 2 + sign * reach) / (1 + added) for sign in (-1, 1))
    return [max(0.0, min(rate, lower)), min(1.0, max(rate, upper))]


@dataclass(frozen=True)
class Design:
    """How much each row counts (`shares` sum to 1), and which rows are not independent of each other."""

    shares: Floats
    groups: Ints | None = None

    @classmethod
    def of(cls, rows: int, weights: Floats | None = None, groups: Ints | None = None) -> "Design":
        shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
        return cls(shares, groups if groups is not None and groups.any() else None)

    @cached_property
    def units(self) -> float:
        """How many independent draws of equal weight the rows or groups are worth."""
        return _worth(self.shares if self.groups is None else np.bincount(self.groups, self.shares))

    @property
    def freedom(self) -> float:
        return max(self.units - 1, 1)

    def average(self, values: Floats) -> float:
        return float((self.shares * values).sum())

    def mean(self, values: Floats) -> Estimate:
        mean = self.average(values)
        return self.estimate(mean, self.shares * (values - mean))

    def estimate(self, value: float, influences: Floats) -> Estimate:
        """An estimate whose error is the sum of the rows' influences on it."""
        variance = float((influences**2).sum())
        if self.groups is not None:
            # A few groups can agree by luck, so they never claim more precision than their rows would.
            variance = max(variance, float((np.bincount(self.groups, influences) ** 2).sum()))
        return Estimate(value, sqrt(variance * self.units / self.freedom), self.freedom)

    def loss(self, values: Floats) -> Estimate:
        """A mean whose spread may rest on a few large values, and is then itself unsure (Satterthwaite)."""
        mean = self.mean(values)
        squares = (self.shares * (values - mean.value)) ** 2
        return mean._replace(freedom=min(mean.freedom, 2 * _worth(squares))) if squares.any() else mean

    def unbounded_loss(self, values: Floats) -> Estimate:
        """As `loss`, allowing for a larger value than any seen. The longer the tail (by Hill), the larger."""
        size = min(len(values), max(3, int(_TAIL_ROOTS * sqrt(len(values)))) + 1)
        least, *tail = np.sort(values)[-size:]
        length = min(1.0, float(np.log(np.divide(tail, least)).mean())) if least > 0 and tail else 1.0
        return self.loss(values)._replace(
            unseen=float((self.shares * values).max()) * exp(_RARER_BY * length)
        )

    def median(self, values: Floats) -> tuple[float, Interval]:
        """With the interval between the ranks that a half could be (Woodruff)."""

        def at(shares: Any) -> Any:
            return np.quantile(values, shares, weights=self.shares, method="inverted_cdf").tolist()

        below = self.mean((values <= at(0.5)) * 1.0)
        reach = below.quantile * below.standard_error
        return at(0.5), at(np.clip([0.5 - reach, 0.5 + reach], 0, 1))

    def rate(self, happened: Floats) -> tuple[float, Interval]:
        """The share of rows where something happened, with its interval."""
        estimate = self.mean(happened)
        if not _ROUNDING < estimate.value < 1 - _ROUNDING:
            rate = float(round(estimate.value))
            return rate, wilson(rate, self.units)
        rows = min(estimate.value * (1 - estimate.value) / estimate.standard_error**2, _worth(self.shares))
        return estimate.value, wilson(estimate.value, rows, estimate.quantile)


def _worth(weights: NDArray[Any]) -> float:
    """Kish's effective number.

    >>> _worth(np.array([5.0, 5.0, 0.0]))
    2.0
    """
    return round(1 / float(((weights / weights.sum()) ** 2).sum()), 6)
