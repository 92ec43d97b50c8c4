"""One column of cells to values, by a type that is already known."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import option
from nearkin.tables.columns import RANGES, Column, Kind
from nearkin.tables.options import DEFAULTS, ReadOptions
from nearkin.tables.parsing.cells import CellError, Parsed, distinct_cells, is_missing, trimmed, without
from nearkin.tables.parsing.clock import parse_times
from nearkin.tables.parsing.dates import parse_dates, seconds
from nearkin.tables.parsing.numbers import Marks, parse_numbers

_FEW_CELLS = 1000  # are quicker to look up one by one than to sort into distinct ones


@dataclass
class Habits:
    """How one source writes its cells. All its batches share this, so that they are read alike."""

    options: ReadOptions = DEFAULTS
    marks: Marks = field(default_factory=Marks)
    styles: dict[str, str | None] = field(default_factory=dict)  # by column, as earlier batches showed


def read_column(column: Column, cells: pl.Series, habits: Habits) -> Floats:
    """The values of new cells, by a stored type."""
    if column.kind == "category":
        cells = without(cells, _missing_words(column, habits))
        if len(cells) <= _FEW_CELLS:
            return column.lookup.codes(cells if cells.dtype == pl.String else cells.cast(pl.String))
        text, places = distinct_cells(cells)
        return column.lookup.codes(text)[places]
    if column.kind == "number" and column.distinct == 2 and cells.dtype == pl.String:
        cells = cells.str.replace(r"(?i)^\s*true\s*$", "1").str.replace(r"(?i)^\s*false\s*$", "0")
    return accepted(column, parse(column, cells, habits, stored=True))


def parse(column: Column, cells: pl.Series, habits: Habits, *, stored: bool) -> Parsed:
    """The cells as values of the column's kind. Unless it is `stored`, they show their own unit and style."""
    words = _missing_words(column, habits)
    if not (cells.dtype.is_numeric() and column.kind == "number"):
        cells = without(cells, words)
    if column.kind == "time":
        parsed = _times(cells)
    else:
        parsed = (_numbers if column.kind == "number" else _dates)(column, cells, habits, stored)
        habits.styles[column.name] = habits.styles.get(column.name) or parsed.style
    if words:  # -200 is also -200,0
        blank = np.isin(parsed.values, values_of(words, column.kind))
        parsed = parsed._replace(values=np.where(blank, np.nan, parsed.values))
    return parsed


@lru_cache(maxsize=16)
def values_of(words: tuple[str, ...], kind: Kind) -> Floats:
    """The values of those of a user's words that spell one."""
    read = [parse(Column("", kind), pl.Series([word]), Habits(), stored=False) for word in words]
    return np.array([each.values[0] for each in read if each.doubt is None])


def accepted(column: Column, parsed: Parsed, may_be_categories: bool = False) -> Floats:
    """The values, unless a cell is of another kind, in doubt or out of range."""
    remedy = f"Correct it, or name it with {option('missing')}."
    if len(parsed.strays):
        problem = f"is not a {column.kind}"
        if column.kind == "date" and parsed.style:
            problem += f" written {parsed.style}"
        if len(parsed.strays) > 1:
            problem += f" (one of {len(parsed.strays):,} such cells)"
        if may_be_categories:
            remedy += f" If the column holds categories, pass {option('categorical', column.name)}."
        if parsed.strays.to_list() == [0] and len(parsed.values) > 1:
            remedy += f" If this is a row of units, delete it; if of column names, pass {option('header')}."
        raise CellError(parsed.strays[0], f"{problem}. {remedy}")
    if parsed.doubt:
        raise parsed.doubt
    values = parsed.values
    low, high = RANGES[column.kind]
    if (beyond := (values < low) | (values > high)).any():
        raise CellError(beyond.argmax(), f"is infinite or too large to measure distances with. {remedy}")
    return values


def _missing_words(column: Column, habits: Habits) -> tuple[str, ...]:
    return (*column.missing_words, *habits.options.missing)


def _numbers(column: Column, cells: pl.Series, habits: Habits, stored: bool) -> Parsed:
    if (dtype := cells.dtype).is_numeric() or dtype == pl.Boolean:
        return Parsed((cells if dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy())
    forced, earlier = habits.options.decimal, habits.styles.get(column.name)
    marks = Marks.of(mark) if (mark := forced or earlier) else _with_stored(habits.marks, column)
    unit = column.unit if stored else None
    return parse_numbers(cells.cast(pl.String), marks, forced=bool(forced), unit=unit)


def _with_stored(shown: Marks, column: Column) -> Marks:
    """A mark that needed `--decimal` in training keeps that meaning. Any other is read as `shown` here."""
    meanings = []
    for mark, is_decimal in zip(".,", shown, strict=True):
        if column.decimal and (is_decimal is None or mark in column.explained_marks):
            is_decimal = mark == column.decimal
        meanings.append(True if is_decimal is None and mark == column.style else is_decimal)
    return Marks(*meanings)


def _dates(column: Column, cells: pl.Series, habits: Habits, stored: bool) -> Parsed:
    order = habits.options.dates or habits.styles.get(column.name)
    if cells.dtype in (pl.Date, pl.Datetime):
        return Parsed(seconds(cells), style=order)
    return parse_dates(cells.cast(pl.String), order, column if stored else None)


def _times(cells: pl.Series) -> Parsed:
    text, places = distinct_cells(cells)
    times = parse_times(text)
    strays = np.isnan(times) & ~is_missing(trimmed(text)).to_numpy()
    return Parsed(times[places], pl.Series(strays[places]).arg_true())
