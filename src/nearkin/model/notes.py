"""Reasons to doubt the prediction for one row."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.numerics.moments import extremes
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.space.levels import level_slots
from nearkin.tables.columns import Column

STORED_CASE = "stored case: predicted without its own outcome"
_MOST_NAMED = 3


class Doubts:
    """Knows which values the stored rows cover, and writes the `note` of rows that they do not."""

    def __init__(self, columns: Sequence[Column], stored: Floats, level_counts: dict[int, Ints]) -> None:
        self._names = [f"column {column.name}" if column.numbered else column.name for column in columns]
        lowest, highest, missing, _ = extremes(stored)
        self._mostly_given = missing <= len(stored) / 2
        self._seen = {place: counts > 0 for place, counts in level_counts.items()}
        # A learned metric flattens beyond the stored range, so distance alone would miss such values.
        numbers = np.array([column.kind == "number" for column in columns])
        with np.errstate(over="ignore", invalid="ignore"):
            slack = np.where(numbers & (lowest <= highest), highest - lowest, np.inf)
            self._lowest, self._highest = lowest - slack, highest + slack

    def notes(self, inputs: Floats, far: Bools, stored: Bools) -> pl.Series:
        """A note for each row, or null."""
        missing = np.isnan(inputs)
        unseen = np.zeros_like(missing)
        for place, seen in self._seen.items():
            unseen[:, place] = ~seen[level_slots(inputs[:, place])] & ~missing[:, place]
        outside = (inputs < self._lowest) | (inputs > self._highest)
        odd = (missing & self._mostly_given) | unseen | outside
        rows = np.flatnonzero(odd.any(axis=1) | missing.all(axis=1) | far | stored)
        if not len(rows):
            return pl.Series("note", [None], pl.String).new_from_index(0, len(inputs))
        flags = np.column_stack([missing[rows], unseen[rows], outside[rows], far[rows], stored[rows]])
        packed = np.packbits(flags, axis=1)
        _, firsts, patterns = np.unique(
            packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
        )
        texts = pl.Series("note", [None, *map(self._note, flags[firsts])], pl.String)
        choices = np.zeros(len(inputs), np.int64)
        choices[rows] = patterns + 1
        return texts.gather(choices)

    def _note(self, flags: Bools) -> str:
        (missing, unseen, outside), (far, stored) = flags[:-2].reshape(3, -1), flags[-2:].tolist()
        if missing.all():
            return "; ".join([STORED_CASE] * stored + ["every input missing"])
        reasons = {
            "missing": missing & self._mostly_given,
            "unseen category": unseen,
            "far outside the stored range": outside,
        }
        parts = [f"{reason}: {self._listed(which)}" for reason, which in reasons.items() if which.any()]
        return "; ".join([STORED_CASE] * stored + parts + ["no close neighbour"] * far)

    def _listed(self, which: Bools) -> str:
        places = np.flatnonzero(which)
        names = ", ".join(self._names[place] for place in places[:_MOST_NAMED])
        return f"{names} and {len(places) - _MOST_NAMED} more" if len(places) > _MOST_NAMED else names
