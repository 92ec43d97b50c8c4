"""Typed columns to features: the plain numbers and ranked categories that every metric starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Protocol

import numpy as np

from nearkin.numerics.moments import Extremes
from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.kernels import lean_kernel, unsigned
from nearkin.space.encoders import ENCODERS, ColumnValues, Part, derived
from nearkin.space.levels import MISSING_CODE


class TypedColumn(Protocol):
    """Describes one column, which takes `width` neighbouring places of a matrix. NaN is missing.

    A "number" is itself, a "date" is seconds since 1970, a "time" is seconds since midnight, and a
    "category" is a code, -1 if it has none. A wider column of numbers is a vector.
    """

    @property
    def width(self) -> int: ...

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...


@dataclass(frozen=True)
class Features:
    """Feature `f` is `parts[f]` of the matrix's `places[f]`, which belongs to column `columns[f]`."""

    columns: Ints
    places: Ints
    parts: Ints
    levels: Ints
    """How many levels each feature has: 0 for a number."""
    codes: Ints
    """The codes of each category's levels in turn, commonest first."""

    def __post_init__(self) -> None:
        if not (
            self.columns.shape == self.places.shape == self.parts.shape == self.levels.shape == (len(self),)
            and set(self.parts.tolist()) <= set(Part)
            and np.sign(self.levels).tolist() == (self.parts == Part.LEVEL).tolist()
            and self.codes.shape == (self.levels.sum(),)
            and self.places.min(initial=0) >= 0
            and self.codes.min(initial=0) >= MISSING_CODE
        ):
            raise ValueError("the features do not match their levels")

    def __len__(self) -> int:
        return len(self.columns)

    def of(self, matrix: Floats) -> Floats:
        """One column for each feature. A category gives its level's rank. NaN is missing or unseen.

        Where each column is its own feature, the result may be `matrix` itself.
        """
        matrix = for_kernels(matrix)
        if self._as_given and matrix.shape[1] == len(self):
            return matrix
        if matrix.shape[1] <= self.places.max():
            raise ValueError("the matrix has fewer columns than the features were fitted to")
        values = np.empty((len(matrix), len(self)))
        _gather(matrix, self.places, *self._ranks, values)
        for feature in np.flatnonzero(self.parts > Part.LEVEL).tolist():
            values[:, feature] = derived(values[:, feature], Part(self.parts[feature]))
        return values

    def codes_of(self, feature: int) -> Ints:
        """A category's codes by rank. A negative one stands for missing values."""
        return self.codes[self.levels[:feature].sum() :][: self.levels[feature]]

    @cached_property
    def _as_given(self) -> bool:
        return self.places.tolist() == list(range(len(self))) and not self.parts.any()

    @cached_property
    def _ranks(self) -> tuple[Ints, Floats]:
        """(starts, ranks): `ranks[starts[f]:starts[f + 1]]` is category f's rank at each of `level_slots`."""
        sizes, tables = np.zeros(len(self) + 1, np.int64), [np.empty(0)]
        for feature in np.flatnonzero(self.levels).tolist():
            slots = self.codes_of(feature) - MISSING_CODE
            sizes[feature + 1] = slots.max() + 1
            tables.append(np.full(sizes[feature + 1], np.nan))
            tables[-1][slots] = np.arange(len(slots))
        return sizes.cumsum(), np.concatenate(tables)


@lean_kernel
def _gather(matrix: Floats, places: Ints, starts: Ints, ranks: Floats, values: Floats) -> None:
    for row in range(len(matrix)):
        for feature in range(len(places)):
            value, size = matrix[row, unsigned(places[feature])], starts[feature + 1] - starts[feature]
            if size:
                slot = value - MISSING_CODE if value > MISSING_CODE else 0.0
                value = ranks[unsigned(starts[feature] + int(slot))] if slot < size else np.nan
            values[row, feature] = value


def fit_features(
    matrix: Floats, extremes: Extremes, columns: Sequence[TypedColumn], used: Sequence[int]
) -> Features:
    """The features of the `used` columns that vary in `matrix`."""
    starts = [0, *accumulate(column.width for column in columns)]
    lowest, highest, missing = (part.tolist() for part in extremes[:3])
    found, codes = [], [np.empty(0, np.int64)]
    for column in used:
        own = slice(starts[column], starts[column + 1])
        cells = ColumnValues(matrix[:, own], lowest[own], highest[own], missing[own])
        for feature in ENCODERS[columns[column].kind](cells):
            found.append((column, own.start + feature.place, feature.part, len(feature.codes)))
            if feature.part == Part.LEVEL:
                codes.append(np.asarray(feature.codes))
    owners, places, parts, levels = np.array(found, np.int64).reshape(-1, 4).T.copy()
    return Features(owners, places, parts, levels, np.concatenate(codes))
