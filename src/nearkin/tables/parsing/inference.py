"""The type of a column, found from all its cells."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats, Ints
from nearkin.tables.columns import UNSEEN, Column, Kind
from nearkin.tables.parsing.categories import check_case, check_levels, find_levels
from nearkin.tables.parsing.cells import CellError, Parsed, distinct_cells, label_type, log, without
from nearkin.tables.parsing.clock import DAY
from nearkin.tables.parsing.dates import century_around
from nearkin.tables.parsing.numbers import doubtful_marks
from nearkin.tables.parsing.unfit import (
    are_lettered_codes,
    hardly_repeat,
    is_numeric_identifier,
    is_padded,
    never_repeats,
    no_variety,
    text_kind,
    too_varied,
)
from nearkin.tables.parsing.values import Habits, accepted, parse

_GLANCE = 1000  # cells that are enough to see that a column is words
_SAMPLE = 20_000  # values that are enough to see that a column has fractions, and many different ones
_BANDS = 20  # different cells with a unit, at most, are choices on a form: "2 years", "10+ years"
_COMPACT_DATES = (19e6, 21e6)  # the years 1900 to 2099, written as 20240131
_FOR_EACH_STRAY = 9  # whole numbers or dates for each other cell; with fewer, the column holds codes
_FEW_WORDS = 5  # different strays, which may be words for a missing value
_DIGIT = r"\d"


def infer_column(name: str, cells: pl.Series, kind: Kind | None, habits: Habits) -> tuple[Column, Floats]:
    """The type and the values of a whole column. The type keeps the options that hold for new files too."""
    options = habits.options
    cells = without(cells, options.missing)
    column, values = _typed(name, cells, kind, habits)
    is_whole = kind is None and column.kind == "number" and column.whole and not column.unfit
    if is_whole and _COMPACT_DATES[0] < np.fmin.reduce(values) < np.fmax.reduce(values) < _COMPACT_DATES[1]:
        with suppress(CellError):
            column, values = _typed(name, cells, "date", habits)
    if options.decimal and column.kind == "number":
        column = replace(column, decimal=options.decimal, explained_marks=doubtful_marks(cells))
    return replace(column, missing_words=tuple(options.missing), real=tuple(options.real)), values


def _typed(name: str, cells: pl.Series, kind: Kind | None, habits: Habits) -> tuple[Column, Floats]:
    if kind is None and cells.dtype.base_type() in (pl.Boolean, pl.Categorical, pl.Enum):
        kind = "category"
    if kind is None and cells.dtype != pl.String:
        kind = "date" if cells.dtype in (pl.Date, pl.Datetime) else "number"
    if kind == "category":
        return _category(name, cells, distinct_cells(cells), habits)
    if kind is None:
        return _from_text(name, cells, habits)
    column = Column(name, kind)
    parsed = parse(column, cells, habits, stored=False)
    values = accepted(column, parsed)
    return _described(column, parsed), values


def _from_text(name: str, cells: pl.Series, habits: Habits) -> tuple[Column, Floats]:
    """Numbers or dates, if the cells are meant as either. A glance spares parsing a column of words."""
    glance = _glance(cells)
    distinct, mixed = None, False
    has_digits = glance.str.contains(_DIGIT).any()
    if not has_digits and glance is not cells:  # a few numbers may hide among words for missing
        distinct = distinct_cells(cells)
        glance = _glance(distinct[0])
        has_digits = glance.str.contains(_DIGIT).any()
    for column in (Column(name, "number"), Column(name, "date"), Column(name, "time")):
        if not _shows_values(column, glance, has_digits, habits):
            continue
        parsed = parse(column, cells, habits, stored=False)
        if _is_meant_as_values(column, cells, parsed):
            values = accepted(column, parsed, may_be_categories=True)
            described = _described(column, parsed)
            if column.kind != "number" or not described.whole or not is_padded(cells, values):
                return described, values
            if hardly_repeat(described.distinct, len(values) - described.missing):  # or padded amounts
                return replace(described, unfit="identifier"), values
        mixed = mixed or 0 < len(parsed.strays) < int(np.count_nonzero(~np.isnan(parsed.values)))
    if distinct is None and never_repeats(cells):  # a million levels would be sorted only to be left out
        unfit = text_kind(glance.drop_nulls().to_list())
        column = Column(name, "category", (), unfit, missing=cells.null_count(), distinct=cells.count())
        return column, np.where(cells.is_null().to_numpy(), np.nan, UNSEEN)
    column, values = _category(name, cells, distinct or distinct_cells(cells), habits)
    if mixed and not column.unfit:
        log.warning("Column %r mixes numbers and text, so it is read as categories.", name)
    return column, values


def _glance(cells: pl.Series) -> pl.Series:
    return cells if len(cells) < _GLANCE else cells[np.arange(0, len(cells), len(cells) // _GLANCE + 1)]


def _shows_values(column: Column, glance: pl.Series, has_digits: bool, habits: Habits) -> bool:
    if column.kind == "number" and glance.cast(pl.Float64, strict=False).count():
        return True
    if not has_digits or (column.kind == "time" and not glance.str.contains("[:mM]").any()):
        return False
    return not np.isnan(parse(column, glance, replace(habits, styles={}), stored=False).values).all()


def _is_meant_as_values(column: Column, cells: pl.Series, parsed: Parsed) -> bool:
    """Whether the cells that did not parse are strays among values, and not a sign of categories."""
    read = ~np.isnan(parsed.values)
    if parsed.strays.is_empty() or not read.any():
        return bool(read.any())
    has_unit = column.kind == "time" or parsed.unit.isalpha()
    if has_unit and cells.n_unique() <= _BANDS:
        return False  # "< 1 year", "2 years", "10+ years"; or "09:00", "14:00", "closed"
    if column.kind == "number" and are_lettered_codes(cells.gather(parsed.strays), parsed.values[read]):
        return False
    has_fractions = column.kind != "date" and np.modf(parsed.values[read])[0].any()  # codes seldom do
    if read.sum() >= (1 if has_fractions else _FOR_EACH_STRAY) * len(parsed.strays):
        return True
    words, values = cells.gather(parsed.strays).n_unique(), len(np.unique(parsed.values[read]))
    return values > words if words <= _FEW_WORDS else values >= _FOR_EACH_STRAY * words


def _described(column: Column, parsed: Parsed) -> Column:
    gaps = np.isnan(parsed.values)
    missing, known = int(np.count_nonzero(gaps)), parsed.values[~gaps] if gaps.any() else parsed.values
    different = np.unique(known[:_SAMPLE])
    if len(parsed.values) > _SAMPLE and (
        column.kind == "date" or len(different) < _GLANCE or (different == np.rint(different)).all()
    ):
        different = np.unique(known)
    unfit = no_variety(len(different), missing)
    column = replace(column, unfit=unfit, missing=missing, distinct=len(different))
    if column.kind == "date":
        first_year = century_around(different[0], different[-1]) if len(different) else column.first_year
        whole = not (different % DAY).any()
        return replace(column, whole=whole, style=parsed.style, first_year=first_year, zones=parsed.zones)
    if column.kind == "time":
        return column
    whole = bool((different == np.rint(different)).all())
    if whole and is_numeric_identifier(column.name, different, parsed.values, missing):
        column = replace(column, unfit="identifier")
    return replace(column, whole=whole, style=parsed.style or (None if whole else "."), unit=parsed.unit)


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
    column = Column(name, "category", levels, unfit, missing=missing, distinct=len(levels))
    return replace(column, style="keep" if keep_case else None, label_type=label_type(cells)), values
