"""One encoder for each kind of column. It says which block of features the column gives."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.levels import MISSING_CODE, count_slots

_DAY = 86_400.0
_YEAR = 365.2425 * _DAY
_COME_ROUND = 1.25  # periods; until a cycle has come round again, it only repeats what the date itself says
_ROUNDING = 1e-9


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


# For each wave: its period in seconds, the steps it is cut into, and its phase in quarter turns.
_WAVES = {
    Part.YEAR_SINE: (_YEAR, 365, 0),
    Part.YEAR_COSINE: (_YEAR, 365, 1),
    Part.WEEK_SINE: (7 * _DAY, 7, 0),
    Part.WEEK_COSINE: (7 * _DAY, 7, 1),
    Part.DAY_SINE: (_DAY, 1440, 0),
    Part.DAY_COSINE: (_DAY, 1440, 1),
}


class ColumnValues(NamedTuple):
    """A column's (rows, width) values in training, with the extremes and the gaps of each of its places."""

    values: Floats
    lowest: list[float]
    highest: list[float]
    missing: list[float]


class Feature(NamedTuple):
    """A `part` of one `place` of a column. A category lists its `codes`, the commonest first."""

    part: Part
    place: int = 0
    codes: Ints | tuple[()] = ()


def _numbers(cells: ColumnValues) -> Iterator[Feature]:
    """One number, or each of a vector's."""
    for place, lowest in enumerate(cells.lowest):
        if lowest < cells.highest[place]:
            yield Feature(Part.VALUE, place)
    yield from _gaps(cells)


def _category(cells: ColumnValues) -> Iterator[Feature]:
    counts = count_slots(cells.values[:, 0], int(max(cells.highest[0], 0)) + 1)
    if (seen := np.count_nonzero(counts)) > 1:
        yield Feature(Part.LEVEL, codes=np.argsort(-counts, kind="stable")[:seen] + MISSING_CODE)


def _date(cells: ColumnValues) -> Iterator[Feature]:
    span = cells.highest[0] - cells.lowest[0]
    yield from _numbers(cells)
    yield from _waves(cells, [part for part, (period, _, _) in _WAVES.items() if span > _COME_ROUND * period])


def _time_of_day(cells: ColumnValues) -> Iterator[Feature]:
    """A circle, on which 23:50 is near 00:10. Lap times, and times within half a day, lie on a line."""
    if cells.lowest[0] + _DAY / 2 < cells.highest[0] <= _DAY:
        yield from (*_waves(cells, [Part.DAY_SINE, Part.DAY_COSINE]), *_gaps(cells))
    else:
        yield from _numbers(cells)


ENCODERS: dict[str, Callable[[ColumnValues], Iterator[Feature]]] = {
    "number": _numbers,
    "category": _category,
    "date": _date,
    "time": _time_of_day,
}


def _gaps(cells: ColumnValues) -> list[Feature]:
    return [Feature(Part.IS_MISSING)] if 0 < cells.missing[0] < len(cells.values) else []


def _waves(cells: ColumnValues, parts: Sequence[Part]) -> list[Feature]:
    present = cells.values[~np.isnan(cells.values)]
    return [Feature(part) for part in parts if np.ptp(derived(present, part)) > _ROUNDING]


def derived(values: Floats, part: Part) -> Floats:
    """A part that is neither the value nor the level."""
    missing = np.isnan(values)
    if part == Part.IS_MISSING:
        return missing.astype(np.float64)
    period, steps, phase = _WAVES[part]
    # Looked up, since a vectorised sine need not give a value the same bits in every batch.
    wave = np.sin(2 * np.pi * (np.arange(steps) / steps + phase / 4))
    step = (np.where(missing, 0, values) // (period / steps) % steps).astype(np.int64)
    return np.where(missing, np.nan, wave[step])
