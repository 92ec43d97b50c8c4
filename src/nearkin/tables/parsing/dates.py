"""Cells to dates, as seconds since 1970. A time without a zone is taken as UTC."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats
from nearkin.tables.parsing.cells import NO_STRAYS, CellError, distinct_cells, first, is_missing, normalised

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: str(n) for n, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_YEAR = r"(?<year>[0-9]{4}|[0-9]{2})"
_DAY = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_NAME = r"(?<month>[a-z]{3,9})\.?"
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? +)(?<hour>[0-9]{1,2})[:.](?<minute>[0-5][0-9])(?:[:.](?<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:(?<zone_sign>[+-])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?"
    r" ?(?:z|utc|[a-z]{2,3}t)?)?$"  # a zone's letters are ignored: IST is three different zones
)
_FORMS = (
    r"(?<year>[0-9]{4})[-/.年] ?(?<month>[0-9]{1,2})[-/.月] ?(?<day>[0-9]{1,2})[.日]?",
    r"(?<year>(?:19|20)[0-9]{2})(?<month>[0-9]{2})(?<day>[0-9]{2})(?:\.0)?",
    rf"{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
    rf"{_NAME} {_DAY},? {_YEAR}",
    r"(?<year>(?:19|20)[0-9]{2})-(?<month>[0-9]{2})(?<day>)",
    rf"{_NAME}[- ](?<year>[0-9]{{4}})(?<day>)",
)
_EITHER_ORDER = rf"(?<day>[0-9]{{1,2}})[-/.] ?(?<month>[0-9]{{1,2}})[-/.] ?{_YEAR}"
_VERSION = r"^(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}$"  # 1.2.10 is no date
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(?:\.\d+)?)?")


class Dates(NamedTuple):
    values: Floats  # NaN where missing or not a date
    strays: pl.Series  # the positions of the cells that are neither
    doubt: CellError | None = None  # to raise if the column proves to be dates
    order: str | None = None


def seconds(moments: pl.Series) -> Floats:
    """Typed dates as seconds."""
    microseconds: Floats = moments.dt.epoch("us").cast(pl.Float64).to_numpy()
    return microseconds / 1e6


def parse_dates(cells: pl.Series, order: str | None = None, usual_order: str | None = None) -> Dates:
    """Read text as dates. The order of day and month is `order`, else the cells' own, else `usual_order`."""
    if (values := _plain_iso(cells)) is not None:
        return Dates(values, NO_STRAYS)
    distinct, places = distinct_cells(cells)
    text = normalised(distinct).str.to_lowercase()
    values = np.full(len(text), np.nan)
    unread = ~is_missing(text)
    doubt = None
    for form in (*_FORMS, _EITHER_ORDER):
        pattern = _WEEKDAY + form + _TIME
        matching = unread & text.str.contains(pattern) & ~text.str.contains(_VERSION)
        if not matching.any():
            continue
        parts = text.filter(matching).str.extract_groups(pattern).struct.unnest()
        positions = matching.arg_true()
        if form is _EITHER_ORDER:
            day, month = parts["day"].cast(pl.Int32), parts["month"].cast(pl.Int32)
            order = order or _shown_order(day, month) or usual_order
            if order is None and (day != month).any():
                doubt = CellError(
                    np.argmax(np.isin(places, positions.filter(day != month))),
                    "may have the day or the month first. Pass --dates day-first or --dates month-first.",
                )
            if order == "month-first":
                parts = parts.rename({"day": "month", "month": "day"})
        values[positions.to_numpy()] = _assembled(parts)
    strays = unread.to_numpy() & np.isnan(values)
    return Dates(values[places], pl.Series(strays[places]).arg_true(), doubt, order)


def _plain_iso(cells: pl.Series) -> Floats | None:
    """The quick way, for a column written wholly as 2024-01-31 or 2024-01-31 09:30:00."""
    example = cells[first(cells.is_not_null())] if cells.count() else ""
    if not (match := _PLAIN_ISO.fullmatch(example)) or cells.str.len_bytes().min() != len(example):
        return None
    form = f"%Y-%m-%d{match[1]}%H:%M:%S%.f" if match[1] else "%Y-%m-%d"
    moments = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    return seconds(moments) if moments.null_count() == cells.null_count() else None


def _shown_order(day: pl.Series, month: pl.Series) -> str | None:
    day_first, month_first = (day > 12).sum(), (month > 12).sum()
    return (
        None if day_first == month_first == 0 else "day-first" if day_first >= month_first else "month-first"
    )


def _assembled(parts: pl.DataFrame) -> Floats:
    """NaN for a day or an hour that does not exist."""

    def number(name: str, absent: float = 0) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(absent)

    short_year = number("year") + pl.when(number("year") < 69).then(2000).otherwise(1900)
    year = pl.when(pl.col("year").str.len_bytes() == 2).then(short_year).otherwise(number("year"))
    day = number("day", 1).cast(pl.Int32)
    written = pl.format("{}-{}-{}", year.cast(pl.Int32), pl.col("month").replace(_MONTH_NUMBERS), day)
    midnight = written.str.to_date("%Y-%m-%d", strict=False).dt.epoch("s")
    twelve_hour = number("hour") % 12 + 12 * (pl.col("half") == "pm")
    hour = pl.when(pl.col("half").is_null()).then(number("hour")).otherwise(twelve_hour)
    east = pl.when(pl.col("zone_sign") == "-").then(-60).otherwise(60)
    zone = east * (60 * number("zone_hour") + number("zone_minute"))
    whole = midnight + 3600 * hour + 60 * number("minute") - zone
    microseconds = 1e6 * whole + (1e6 * number("second")).round()
    values: Floats = parts.select(pl.when(number("hour") <= 24).then(microseconds)).to_series().to_numpy()
    return values / 1e6
