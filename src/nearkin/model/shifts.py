"""Warnings that a whole column of new rows differs from the stored rows.

New values are only counted, in bins that the stored rows fix, so batches add up to exactly one table.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.levels import count_slots
from nearkin.tables.columns import Column

FEWEST_ROWS = 2
"""One row is no column, and its note says what is odd in it."""

_LEAST_GAP = 0.3  # between two shares of rows; smaller shifts are common and mostly harmless
_LEAST_EVIDENCE = 14.0  # a log likelihood ratio that chance reaches in fewer than one test in a million
_QUANTILES = np.array([0, 0.01, *np.linspace(0.05, 0.95, 10), 0.99, 1])
_SAMPLE_ROWS = 20_000  # fix each share to within a point
_MOST_DESCRIBED = 5


class _Split(NamedTuple):
    """How many of the stored and of the new `what` are in each of several sets."""

    what: str
    stored: Ints
    stored_total: int
    new: Ints
    new_total: int
    describe: Callable[[int], str]


class Shift(NamedTuple):
    """`gap` is the difference between the two shares of rows that `evidence` names."""

    gap: float
    column: str
    evidence: str


class _CategoryBins:
    """Missing, unseen, and one bin for each level."""

    def __init__(self, column: Column, stored: Ints) -> None:
        self.column, self.rows, self.stored = column, int(stored.sum()), stored

    def count(self, values: Floats) -> Ints:
        return count_slots(values, len(self.column.levels))

    def splits(self, new: Ints) -> Iterator[_Split]:
        stored, new = self.stored[1:], new[1:]
        totals = stored.sum(), new.sum()
        # Rows of a level that occurs once show how often an unseen one is to be expected.
        expected, unseen = np.array([np.sum(stored == 1)]), np.array([new[stored == 0].sum()])
        if unseen[0] * totals[0] > expected[0] * totals[1]:
            yield _Split("values", expected, totals[0], unseen, totals[1], lambda _: "unseen categories")
        yield _Split(
            "values", stored[1:], totals[0], new[1:], totals[1], lambda at: repr(self.column.levels[at])
        )


class _NumberBins:
    """Missing, zero, and the other values between stored quantiles. Zero is the same in any unit."""

    def __init__(self, column: Column, stored: Floats) -> None:
        self.column, self.rows = column, len(stored)
        others = np.sort(stored[np.abs(stored) > 0])
        self._edges = np.unique(
            others[(_QUANTILES * (len(others) - 1)).astype(int)] if len(others) else others
        )
        self.stored = self.count(stored)

    def count(self, values: Floats) -> Ints:
        """After missing and zero: how many others are below each edge, how many above, and their total."""
        ordered = np.sort(values)
        known, first_zero, past_zeros = ordered.searchsorted([np.nan, 0, np.nextafter(0, 1)])
        zeros = past_zeros - first_zero
        below = ordered.searchsorted(self._edges) - zeros * (self._edges > 0)
        above = known - ordered.searchsorted(self._edges, "right") - zeros * (self._edges < 0)
        return np.concatenate([[len(values) - known, zeros], below, above, [known - zeros]])

    def _describe(self, place: int) -> str:
        side, edge = divmod(place, len(self._edges))
        return f"{('below', 'above')[side]} {self.column.show(self._edges[edge])}"

    def splits(self, new: Ints) -> Iterator[_Split]:
        if self.column.kind == "date":  # new rows are expected to be later
            return
        stored = self.stored
        what = "values"
        if stored[1] or new[1]:
            yield _Split(what, stored[1:2], stored[1] + stored[-1], new[1:2], new[1] + new[-1], lambda _: "0")
            what = "values other than 0"
        yield _Split(what, stored[2:-1], stored[-1], new[2:-1], new[-1], self._describe)


Bins = _CategoryBins | _NumberBins


def stored_bins(columns: Sequence[Column], values: Floats, level_counts: dict[int, Ints]) -> list[Bins]:
    """How the stored rows are spread over each column's bins."""
    sample = at_most(len(values), _SAMPLE_ROWS)
    return [
        _CategoryBins(column, level_counts[place])
        if place in level_counts
        else _NumberBins(column, values[:, place][sample])
        for place, column in enumerate(columns)
    ]


class ShiftWatch:
    """Sees the new rows, in any number of batches, and then names the columns that have shifted."""

    def __init__(self, bins: Sequence[Bins]) -> None:
        self._bins = bins
        self._counts = [np.zeros_like(each.stored) for each in bins]
        self._rows = 0

    def see(self, inputs: Floats) -> None:
        self._rows += len(inputs)
        for place, bins in enumerate(self._bins):
            self._counts[place] += bins.count(inputs[:, place])

    def add(self, other: "ShiftWatch") -> None:
        """Take in what another watch of the same model has seen."""
        self._rows += other._rows
        for own, more in zip(self._counts, other._counts, strict=True):
            own += more

    def shifts(self) -> list[Shift]:
        """The shifted columns, the largest shift first."""
        if self._rows < FEWEST_ROWS:
            return []
        shifts = []
        for bins, new in zip(self._bins, self._counts, strict=True):
            splits = list(bins.splits(new))
            if bins.stored[0] or new[0]:
                splits.insert(
                    0, _Split("values", bins.stored[:1], bins.rows, new[:1], self._rows, lambda _: "missing")
                )
            found = [shift for split in splits if (shift := _test(bins.column, split))]
            if found:
                shifts.append(max(found, key=lambda shift: shift.gap))
        return sorted(shifts, key=lambda shift: -shift.gap)

    def warnings(self) -> list[str]:
        """A sentence for each shifted column."""
        shifts = self.shifts()
        sentences = [
            f"Column {shift.column!r} has shifted: {shift.evidence}. Check its unit and meaning, "
            "or fit again on rows like these."
            for shift in shifts[:_MOST_DESCRIBED]
        ]
        if rest := shifts[_MOST_DESCRIBED:]:
            sentences.append(f"These have shifted too: {', '.join(repr(shift.column) for shift in rest)}.")
        return sentences


def _test(column: Column, split: _Split) -> Shift | None:
    """The set whose share has moved furthest, if that is both far and beyond chance."""
    if not (split.stored_total and split.new_total):
        return None
    before, after = split.stored / split.stored_total, split.new / split.new_total
    gaps = np.abs(after - before)
    if gaps.max(initial=0) < _LEAST_GAP:
        return None
    pooled = (split.stored + split.new) / (split.stored_total + split.new_total)
    evidence = split.stored_total * _divergence(before, pooled) + split.new_total * _divergence(after, pooled)
    moved = np.flatnonzero((gaps >= _LEAST_GAP) & (evidence >= _LEAST_EVIDENCE))
    if not len(moved):
        return None
    best = max(moved.tolist(), key=lambda at: (after[at] > before[at], gaps[at]))  # a rise is easier to read
    return Shift(
        gaps[best],
        column.name,
        f"{after[best]:.0%} of its new {split.what} are {split.describe(best)}, "
        f"against {before[best]:.0%} of the stored ones",
    )


def _divergence(shares: Floats, pooled: Floats) -> Floats:
    """The Kullback-Leibler divergence between coins."""
    own, other = np.array([shares, 1 - shares]), np.array([pooled, 1 - pooled])
    ratios = np.divide(own, other, out=np.ones_like(own), where=own > 0)
    heads, tails = own * np.log(ratios)
    return np.asarray(heads + tails)
