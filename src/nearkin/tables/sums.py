"""Whether a number in a column is the sum of others, and how easily that could be chance."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.tables.columns import RANGES

_MOST_DECIMALS = 6
_GLANCED_VALUES = 200
_CLOSEST = 1e-6  # share of a sum that float32, or seven digits, may be off
_LOOSEST = 0.02  # share of a sum that rounding may explain
_NEARLY = 0.05
_MOST_LINKS = 8  # subtotals in a row are evidence enough
_TOWERING = 2  # times the largest other value
_AMOUNT_VALUES = 20  # different values; fewer may be codes


class Match(NamedTuple):
    chance: float  # that an ordinary row would match as closely
    addends: int
    shape: float  # alike in columns that are multiples of each other


class Addends:
    """A column of numbers, a piece at a time. Rows are counted within the latest piece."""

    def __init__(self) -> None:
        self.values: Floats = np.empty(0)
        self.first = np.nan
        self._start: Floats = np.empty(0)  # the first piece
        self._sums: Floats = np.zeros(1)  # of all rows above each row, and then of all
        self._before = 0  # rows of earlier pieces

    def advance(self, values: Floats) -> None:
        self._before += len(self.values)
        self.values = values
        usable = np.abs(values) <= RANGES["number"][1]
        self._terms = values if usable.all() else np.where(usable, values, 0)
        self._sums = np.cumsum(np.concatenate([self._sums[-1:], self._terms]))
        if not self._before:
            self.first, self._start = float(self._terms[0]), self._terms

    def skip(self, values: Floats) -> bool:
        """Advance by the sum alone, if no value comes near the sum so far, as is usual far down a table."""
        least = self._sums[-1] + len(values) * min(values.min(), 0)
        if not least > (1 + _NEARLY) * max(values.max(), 0):  # also if there is a NaN
            return False
        self._before += len(self.values) + len(values)
        self.values, self._sums = values[:0], self._sums[-1:] + values.sum()
        return True

    @cached_property
    def is_amount(self) -> bool:
        """Unlike a code, a year or a row number, which nobody adds up."""
        glance = self._start[:_GLANCED_VALUES]
        return len(np.unique(glance)) > _AMOUNT_VALUES and bool((np.diff(glance) < 0).any())

    @cached_property
    def _unit(self) -> float:
        """The last decimal place that is written."""
        glance = self._start[np.flatnonzero(self._start)[:_GLANCED_VALUES]]
        for decimals in range(_MOST_DECIMALS + 1):
            if np.allclose(glance, glance.round(decimals), rtol=1e-12, atol=0):
                return 10.0**-decimals
        return 0.0

    def _slack(self, total: Floats | float, count: Ints | int) -> Floats:
        """Each addend may have been rounded, and the total too, perhaps to a whole number."""
        size = np.abs(total)
        rounding = self._unit * np.sqrt(count) + np.where(total == np.rint(total), 0.5, 0.005)
        return np.asarray(np.minimum(rounding, _LOOSEST * size) + _CLOSEST * size)

    def _equal(self, total: Floats | float, sums: Floats | float, count: Ints | int) -> Bools:
        return np.asarray(np.abs(total - sums) < self._slack(total, count))

    def _chance(self, total: float, error: float, scale: float) -> float:
        """The share of values that are as large, times the share of `scale` that is as close."""
        others = self._start
        width = float(max(2 * abs(error), self._unit, _CLOSEST * abs(total)))
        large = max(1, int(np.count_nonzero(np.abs(others) >= abs(total) / 2)))
        alike = int(np.count_nonzero(np.abs(others - total) <= width / 2)) - 1
        return float(max(large * min(1, width / scale), alike) / len(others))

    def _match(self, total: float, error: float, addends: Floats, scale: float = 0) -> Match:
        shape = round(float(np.abs(addends).max(initial=0) / total), _MOST_DECIMALS)
        return Match(self._chance(total, error, scale or abs(total)), int(np.count_nonzero(addends)), shape)

    def sums_of_all_above(self) -> Ints:
        terms, sums = self._terms, self._sums[:-1]
        rows = np.flatnonzero(np.abs(terms - sums) < (_LOOSEST + _CLOSEST) * np.abs(terms))
        if not len(rows):
            return rows
        rows = rows[self._equal(terms[rows], sums[rows], rows + self._before)]
        above = np.maximum(rows - 1, 0)
        doubles = np.abs(terms[above] - sums[above]) < _NEARLY * np.abs(terms[above])
        return np.asarray(rows[~doubles | (rows == 0)])  # in 1, 2, 4, 8 every row nearly matches

    def evidence(self, row: int) -> Match:
        """For a row of `sums_of_all_above`, with the subtotals that follow it."""
        terms, sums = self._terms, self._sums
        addends = np.concatenate([self._start[: self._before], terms[:row]])
        chance, count, shape = self._match(terms[row], terms[row] - sums[row], addends)
        if count < 2:  # a repeated value
            return Match(1, 0, shape)
        for _ in range(_MOST_LINKS):
            later = np.arange(row + 3, min(len(terms), row + 3 + _GLANCED_VALUES))
            since = sums[later] - sums[min(row + 1, len(terms))]
            if not len(found := np.flatnonzero(self._equal(terms[later], since, later - row))):
                break
            following = int(later[found[0]])
            link = self._match(
                terms[following], terms[following] - since[found[0]], terms[row + 1 : following]
            )
            if link.addends < 2:
                break
            chance, count, row = (
                chance * min(1, link.chance * (following - row)),
                count + link.addends,
                following,
            )
        return Match(chance, count, shape)

    def first_as_total(self) -> Match | None:
        """Once all pieces are seen. Subtotals below the first row make the rest twice as much."""
        rest = self._sums[-1] - self.first
        for expected in (rest, rest / 2):
            if self._equal(self.first, expected, self._before + len(self.values)):
                return self._match(self.first, self.first - expected, self._start[1:])
        return None

    def sum_of_some_below(self, row: int) -> tuple[int, Match] | None:
        """The end of the rows that add up to it. Some end always comes close, so one addend is the scale."""
        total, below = self._terms[row], self._terms[row + 1 :]
        errors = np.abs(self._sums[row + 2 :] - self._sums[row + 1] - total)
        if not len(errors) or not self._equal(total, total + errors[last := int(errors.argmin())], last + 1):
            return None
        addends = below[: last + 1]
        if np.abs(addends).sum() > _TOWERING * abs(total):  # a sum that wanders passes any value often
            return None
        return last, self._match(total, errors[last], addends, float(np.abs(addends).mean()))

    def sums_a_run(self, row: int, above: int, below: int, labelled: Ints) -> bool:
        """Of the rows back to the label `above`, on to the label `below`, or all without labels."""
        terms = self._terms.copy()
        terms[labelled] = 0
        runs = (terms[above + 1 : row], terms[row + 1 : below], terms[:row], terms)
        earlier = (0, 0, self._sums[0], self._sums[0])
        return any(
            np.count_nonzero(run) > 1 and self._equal(self._terms[row], run.sum() + start, len(run))
            for run, start in zip(runs, earlier, strict=True)
        )

    def towers(self, row: int, labelled: Ints) -> bool:
        """As the total of a table that has since lost some rows does."""
        others = np.abs(np.delete(self._terms, labelled))
        return bool(np.count_nonzero(others) > 1 and abs(self._terms[row]) > _TOWERING * others.max())

    def is_mean(self, row: int, labelled: Ints) -> bool:
        others = np.delete(self.values, labelled)
        others = others[np.isfinite(others)]
        return len(others) > 1 and bool(self._equal(self._terms[row], others.mean(), 1))
