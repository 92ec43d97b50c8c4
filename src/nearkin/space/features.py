"""Typed columns to features: the plain numbers and ranked categories that every metric starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Protocol

import numpy as np

from nearkin.numerics.moments import Extremes
from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.kernels import lean_kernel, unsigned
from nearkin.space.levels import MISSING_CODE, count_slots, slot_of

_DAY = 86_400.0


class TypedColumn(Protocol):
    """Describes one column of a matrix, where NaN is missing.

    A "number" is itself, a "date" is seconds since 1970, a "time" is seconds since midnight, and a
    "category" is a code, -1 if it has none.
    """

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...


class Part(IntEnum):
    """What a feature takes from its column. The values are stored in model files."""

    VALUE = 0
    LEVEL = 1
    IS_MISSING = 2
    YEAR_SINE = 3
    YEAR_COSINE = 4
    WEEK_SINE = 5
    WEEK_COSINE = 6
    DAY_SINE = 7
    DAY_COSINE = 8


_PARTS = set(Part)

# For each cycle: its length in seconds, the steps it is cut into, and its phase in quarter turns.
_CYCLES = {
    Part.YEAR_SINE: (365.2425 * _DAY, 365, 0),
    Part.YEAR_COSINE: (365.2425 * _DAY, 365, 1),
    Part.WEEK_SINE: (7 * _DAY, 7, 0),
    Part.WEEK_COSINE: (7 * _DAY, 7, 1),
    Part.DAY_SINE: (_DAY, 1440, 0),
    Part.DAY_COSINE: (_DAY, 1440, 1),
}
_DAILY = (Part.DAY_SINE, Part.DAY_COSINE)


@dataclass(frozen=True)
class Features:
    """Feature `f` is `parts[f]` of column `columns[f]`. What never varies in training has no feature."""

    columns: Ints
    parts: Ints
    levels: Ints
    """How many levels each feature has: 0 for a number."""
    codes: Ints
    """The codes of each category's levels in turn, commonest first."""

    def __post_init__(self) -> None:
        if not (
            self.columns.shape == self.parts.shape == self.levels.shape == (len(self),)
            and set(self.parts.tolist()) <= _PARTS
            and np.sign(self.levels).tolist() == (self.parts == Part.LEVEL).tolist()
            and self.codes.shape == (self.levels.sum(),)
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
        if matrix.shape[1] <= self.columns.max():
            raise ValueError("the matrix has fewer columns than the features were fitted to")
        values = np.empty((len(matrix), len(self)))
        _gather(matrix, self.columns, *self._ranks, values)
        for feature in np.flatnonzero(self.parts > Part.LEVEL).tolist():
            values[:, feature] = _derived(values[:, feature], Part(self.parts[feature]))
        return values

    def codes_of(self, feature: int) -> Ints:
        """A category's codes by rank. A negative one stands for missing values."""
        return self.codes[self.levels[:feature].sum() :][: self.levels[feature]]

    @cached_property
    def _as_given(self) -> bool:
        return self.columns.tolist() == list(range(len(self))) and not self.parts.any()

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
def _gather(matrix: Floats, columns: Ints, starts: Ints, ranks: Floats, values: Floats) -> None:
    for row in range(len(matrix)):
        for feature in range(len(columns)):
            value, size = matrix[row, unsigned(columns[feature])], starts[feature + 1] - starts[feature]
            if size:
                slot = slot_of(value)
                value = ranks[unsigned(starts[feature] + int(slot))] if slot < size else np.nan
            values[row, feature] = value


def fit_features(
    matrix: Floats, extremes: Extremes, columns: Sequence[TypedColumn], used: Sequence[int]
) -> Features:
    """The features of the `used` columns that vary in `matrix`."""
    found: list[tuple[int, int, int]] = []
    codes = [np.empty(0, np.int64)]
    ranges = list(zip(*(part.tolist() for part in extremes[:3]), strict=True))
    for column in used:
        kind, (lowest, highest, missing) = columns[column].kind, ranges[column]
        if kind == "category":
            counts = count_slots(matrix[:, column], int(max(highest, 0)) + 1)
            if (seen := int(np.count_nonzero(counts))) > 1:
                found.append((column, Part.LEVEL, seen))
                codes.append(np.argsort(-counts, kind="stable")[:seen] + MISSING_CODE)
            continue
        if kind == "time" and highest - lowest > _DAY / 2 and highest <= _DAY:  # 23:50 is near 00:10
            found += [(column, part, 0) for part in _varying(matrix[:, column], _DAILY)]
        elif lowest < highest:
            found.append((column, Part.VALUE, 0))
        if 0 < missing < len(matrix):
            found.append((column, Part.IS_MISSING, 0))
        if kind == "date":
            # Until a cycle has come round again, it only repeats what the date itself says.
            repeated = [part for part, cycle in _CYCLES.items() if highest - lowest > 1.25 * cycle[0]]
            found += [(column, part, 0) for part in _varying(matrix[:, column], repeated)]
    owners, parts, levels = np.array(found, np.int64).reshape(-1, 3).T.copy()
    return Features(owners, parts, levels, np.concatenate(codes))


def _varying(moments: Floats, waves: Sequence[Part]) -> list[Part]:
    present = moments[~np.isnan(moments)]
    return [part for part in waves if np.ptp(_derived(present, part)) > 1e-9]


def _derived(values: Floats, part: Part) -> Floats:
    missing = np.isnan(values)
    if part == Part.IS_MISSING:
        return missing.astype(np.float64)
    period, steps, phase = _CYCLES[part]
    # Looked up, since a vectorised sine need not give a value the same bits in every batch.
    wave = np.sin(2 * np.pi * (np.arange(steps) / steps + phase / 4))
    step = (np.where(missing, 0, values) // (period / steps) % steps).astype(np.int64)
    return np.where(missing, np.nan, wave[step])
