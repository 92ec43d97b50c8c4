"""One column of cells to values: first to find its type, later by the type that was stored."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats, Ints
from nearkin.tables.columns import RANGES, UNSEEN, Column, Kind
from nearkin.tables.options import DEFAULTS, ReadOptions
from nearkin.tables.parsing.categories import check_case, check_levels, find_levels
from nearkin.tables.parsing.cells import NO_STRAYS, CellError, distinct_cells, log, trimmed, without
from nearkin.tables.parsing.dates import Dates, parse_dates, seconds
from nearkin.tables.parsing.numbers import Marks, Numbers, parse_numbers
from nearkin.tables.parsing.unfit import (
    is_numeric_identifier,
    never_repeats,
    no_variety,
    text_kind,
    too_varied,
)

_GLANCE = 1000  # cells that are enough to see that a column is words
_SAMPLE = 20_000
_FEW_CELLS = 1000  # are quicker to look up one by one than to sort into distinct ones
_BANDS = 20
_DIGIT = r"\d"


@dataclass
class Habits:
    """How one source writes its cells. All its batches share this, so that they are read alike."""

    options: ReadOptions = DEFAULTS
    marks: Marks = field(default_factory=Marks)
    styles: dict[str, str | None] = field(default_factory=dict)  # by column, as earlier batches showed


def infer_column(name: str, cells: pl.Series, kind: Kind | None, habits: Habits) -> tuple[Column, Floats]:
    """The type and the values of a whole column."""
    cells = without(cells, habits.options.missing)
    column, values = _typed(name, cells, kind, habits)
    if kind is None and column.kind == "number" and column.whole and _are_compact_dates(column, values):
        with suppress(CellError):
            return _typed(name, cells, "date", habits)
    return column, values


def _are_compact_dates(column: Column, values: Floats) -> bool:
    """Whether whole numbers could all be dates such as 20240131."""
    return not column.unfit and 19e6 < np.fmin.reduce(values) < np.fmax.reduce(values) < 21e6


def _typed(name: str, cells: pl.Series, kind: Kind | None, habits: Habits) -> tuple[Column, Floats]:
    if kind is None and cells.dtype in (pl.Boolean, pl.Categorical, pl.Enum):
        kind = "category"
    if kind is None and cells.dtype != pl.String:
        kind = "date" if cells.dtype in (pl.Date, pl.Datetime) else "number"
    if kind == "category":
        return _category(name, cells, distinct_cells(cells), habits)
    if kind is None:
        return _from_text(name, cells, habits)
    column = Column(name, kind)
    parsed = _parse(column, cells, habits, find_unit=True)
    values = _accepted(column, parsed)
    return _described(column, parsed), values


def _from_text(name: str, cells: pl.Series, habits: Habits) -> tuple[Column, Floats]:
    """Numbers or dates, if the cells are meant as either. A glance spares parsing a column of words."""
    glance = _glance(cells)
    distinct, mixed = None, False
    has_digits = glance.str.contains(_DIGIT).any()
    if not has_digits and glance is not cells:  # any numbers are rare, but may be all that is not missing
        distinct = distinct_cells(cells)
        glance = _glance(distinct[0])
        has_digits = glance.str.contains(_DIGIT).any()
    for column in (Column(name, "number"), Column(name, "date")):
        if not _shows_values(column, glance, has_digits, habits):
            continue
        parsed = _parse(column, cells, habits, find_unit=True)
        if _is_meant_as_values(cells, parsed):
            values = _accepted(column, parsed, may_be_categories=True)
            described = _described(column, parsed)
            if column.kind == "date" or not described.whole or not _zeros_matter(cells, values):
                return described, values
        mixed = mixed or 0 < len(parsed.strays) < int(np.count_nonzero(~np.isnan(parsed.values)))
    if distinct is None and never_repeats(cells):  # a million levels would be sorted only to be left out
        unfit = text_kind(glance.drop_nulls().to_list())
        column = Column(name, "category", (), unfit, missing=cells.null_count(), distinct=cells.count())
        return column, np.where(cells.is_null().to_numpy(), np.nan, UNSEEN)
    column, values = _category(name, cells, distinct or distinct_cells(cells), habits)
    if mixed and not column.unfit:
        log.warning("Column %r mixes numbers and text, so it is read as categories.", name)
    return column, values


def read_column(column: Column, cells: pl.Series, habits: Habits) -> Floats:
    """The values of new cells, by a stored type."""
    cells = without(cells, habits.options.missing)
    if column.kind == "category":
        if len(cells) <= _FEW_CELLS:
            return column.lookup.codes(cells if cells.dtype == pl.String else cells.cast(pl.String))
        text, places = distinct_cells(cells)
        return column.lookup.codes(text)[places]
    if column.kind == "number" and column.distinct == 2 and cells.dtype == pl.String:
        cells = cells.str.replace(r"(?i)^\s*true\s*$", "1").str.replace(r"(?i)^\s*false\s*$", "0")
    return _accepted(column, _parse(column, cells, habits))


def _parse(column: Column, cells: pl.Series, habits: Habits, find_unit: bool = False) -> Numbers | Dates:
    earlier = habits.styles.get(column.name)
    if column.kind == "date":
        if cells.dtype in (pl.Date, pl.Datetime):
            return Dates(seconds(cells), NO_STRAYS)
        dates = parse_dates(cells.cast(pl.String), habits.options.dates or earlier, column.style)
        habits.styles[column.name] = dates.order
        return dates
    if (dtype := cells.dtype).is_numeric() or dtype == pl.Boolean:
        return Numbers((cells if dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy(), NO_STRAYS)

    forced = habits.options.decimal
    marks = Marks.of(mark) if (mark := forced or earlier) else habits.marks
    if column.style == "." and marks.point_is_decimal is None:
        marks = marks._replace(point_is_decimal=True)
    if column.style == "," and marks.comma_is_decimal is None:
        marks = marks._replace(comma_is_decimal=True)
    unit = None if find_unit else column.unit
    numbers = parse_numbers(cells.cast(pl.String), marks, forced=bool(forced), unit=unit)
    habits.styles[column.name] = earlier or numbers.decimal
    return numbers


def _glance(cells: pl.Series) -> pl.Series:
    return cells if len(cells) < _GLANCE else cells[np.arange(0, len(cells), len(cells) // _GLANCE + 1)]


def _shows_values(column: Column, glance: pl.Series, has_digits: bool, habits: Habits) -> bool:
    if column.kind == "number" and glance.cast(pl.Float64, strict=False).count():
        return True
    if not has_digits:
        return False
    return not np.isnan(_parse(column, glance, replace(habits, styles={}), find_unit=True).values).all()


def _is_meant_as_values(cells: pl.Series, parsed: Numbers | Dates) -> bool:
    """Whether the cells that did not parse are strays among values, and not a sign of categories."""
    read = ~np.isnan(parsed.values)
    if parsed.strays.is_empty() or not read.any():
        return bool(read.any())
    if isinstance(parsed, Numbers) and parsed.unit.isalpha() and cells.n_unique() <= _BANDS:
        return False  # "< 1 year", "2 years", "10+ years"
    has_fractions = isinstance(parsed, Numbers) and np.modf(parsed.values[read])[0].any()  # codes seldom do
    if read.sum() >= (1 if has_fractions else 9) * len(parsed.strays):
        return True
    words, values = cells.gather(parsed.strays).n_unique(), len(np.unique(parsed.values[read]))
    return values > words if words <= 5 else values >= 9 * words


def _accepted(column: Column, parsed: Numbers | Dates, may_be_categories: bool = False) -> Floats:
    if len(parsed.strays):
        problem = f"is not a {column.kind}"
        if isinstance(parsed, Dates) and parsed.order:
            problem += f" written {parsed.order}"
        if len(parsed.strays) > 1:
            problem += f" (one of {len(parsed.strays):,} such cells)"
        remedy = "Correct it, or name it with --missing."
        if may_be_categories:
            remedy += f" If the column holds categories, pass --categorical {column.name!r}."
        if parsed.strays.to_list() == [0] and len(parsed.values) > 1:
            remedy += " If this is a row of units, delete it; if of column names, pass --header."
        raise CellError(parsed.strays[0], f"{problem}. {remedy}")
    if parsed.doubt:
        raise parsed.doubt
    values = parsed.values
    low, high = RANGES[column.kind]
    if np.count_nonzero((values < low) | (values > high)):
        raise CellError(
            np.argmax((values < low) | (values > high)),
            "is infinite or too large to measure distances with. Correct it, or name it with --missing.",
        )
    return values


def _described(column: Column, parsed: Numbers | Dates) -> Column:
    different = _different(parsed.values[:_SAMPLE])
    if len(parsed.values) > _SAMPLE and (
        isinstance(parsed, Dates) or len(different) < _GLANCE or (different == np.rint(different)).all()
    ):
        different = _different(parsed.values)
    missing = int(np.count_nonzero(np.isnan(parsed.values)))
    unfit, unit = no_variety(len(different), missing), ""
    if isinstance(parsed, Dates):
        whole, style = not (different % 86400).any(), parsed.order
    else:
        whole, unit = bool((different == np.rint(different)).all()), parsed.unit
        style = parsed.decimal or (None if whole else ".")
        if whole and is_numeric_identifier(column.name, different, parsed.values, missing):
            unfit = "identifier"
    return Column(column.name, column.kind, (), unfit, whole, missing, len(different), style=style, unit=unit)


def _different(values: Floats) -> Floats:
    """`np.unique` without NaN, by sorting, which is the faster way."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _zeros_matter(cells: pl.Series, values: Floats) -> bool:
    """Whether a few numbers are written with different leading zeros, as the codes 007, 07 and 7 are."""
    if str(cells.last() or " ").startswith(" "):
        cells = trimmed(cells)
    if cells.str.starts_with("0").sum() <= np.count_nonzero(values == 0):
        return False
    digits = cells.filter(cells.str.contains("^[0-9]+$")).unique()
    return digits.str.strip_chars_start("0").n_unique() < len(digits)


def _category(
    name: str, cells: pl.Series, distinct: tuple[pl.Series, Ints], habits: Habits
) -> tuple[Column, Floats]:
    text, places = distinct
    keep_case = habits.options.case == "keep"
    levels, codes = find_levels(text, places, keep_case)
    values = codes[places]
    missing = int(np.count_nonzero(np.isnan(values)))
    unfit = no_variety(len(levels), missing) or too_varied(name, levels, values)
    if unfit not in ("identifier", "free text"):
        if habits.options.case is None and len(levels) < np.count_nonzero(~np.isnan(codes)):
            check_case(text, places)
        check_levels(levels, values)
    column = Column(
        name,
        "category",
        levels,
        unfit,
        missing=missing,
        distinct=len(levels),
        style="keep" if keep_case else None,
    )
    if cells.dtype == pl.Boolean:
        column = replace(column, label_type="boolean")
    elif cells.dtype.is_float():
        column = replace(column, label_type="float")
    elif cells.dtype.is_integer() and cells.cast(pl.Int64, strict=False).count() == cells.count():
        column = replace(column, label_type="integer")
    return column, values
