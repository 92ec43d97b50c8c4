"""Cells to dates, as seconds since 1970. A time without a zone is taken as UTC."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import option
from nearkin.tables.columns import Column
from nearkin.tables.parsing.cells import CellError, Parsed, distinct_cells, first, is_missing, normalised
from nearkin.tables.parsing.clock import CLOCK, OFFSET, ZONE, minutes_east, minutes_on_clock, part, zone_hours

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: str(n) for n, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_YEAR = r"(?<year>[0-9]{4}|[0-9]{2})"
_RECENT_YEAR = r"(?<year>(?:19|20)[0-9]{2})"
_DAY = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_NAME = r"(?<month>[a-z]{3,9})\.?"
_WEEKDAY = r"^\[?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = rf"(?:(?:[t:_]|,? (?:at )?){CLOCK}{ZONE})?\]?$"
_FORMS = (
    r"(?<year>[0-9]{4})[-/.年] ?(?<month>[0-9]{1,2})[-/.月] ?(?<day>[0-9]{1,2})[.日]?",
    rf"{_RECENT_YEAR}(?<month>[0-9]{{2}})(?<day>[0-9]{{2}})(?:\.0)?",
    rf"{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
    rf"{_NAME}[- /]{_DAY},?[- /]{_YEAR}",
    rf"{_RECENT_YEAR}[- /]{_NAME}(?:[- /]{_DAY})?",
    rf"{_RECENT_YEAR}[-/m](?<month>[0-9]{{2}})(?<day>)",
    rf"(?<month>[0-9]{{1,2}})[-/]{_RECENT_YEAR}(?<day>)",
    rf"{_NAME},?[- /]?(?<year>[0-9]{{4}})(?<day>)",
)
_EITHER_ORDER = rf"(?<day>[0-9]{{1,2}})[-/.] ?(?<month>[0-9]{{1,2}})[-/.] ?{_YEAR}"
_REWRITTEN = (
    (r"\s\s+", " "),
    (r"^(.*[a-z] [0-9]{1,2}) ([0-9]{1,2}:[0-9]{2}.*) ([0-9]{4})$", "$1 $3 $2"),  # Jan 13 09:30:00 2001
    (r"^([0-9]{8}[t_ ])([0-9]{2})([0-9]{2})([0-9]{2})", "$1$2:$3:$4"),  # 20010113T093000
)
_VERSION = r"^(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}$"  # 1.2.10 is no date
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(?:\.\d+)?)?")
_Doubts = list[tuple[pl.Series, str]]  # the places of doubtful texts, and why
_CENTURY, _HALF_CENTURY = 100, 49  # years, and those of them before the middle one
_LATEST_MIDDLE_YEAR = 2040  # tables tell of the past, with due dates at most a few decades ahead


def seconds(moments: pl.Series) -> Floats:
    """Typed dates as seconds."""
    microseconds: Floats = moments.dt.epoch("us").cast(pl.Float64).to_numpy()
    return microseconds / 1e6


def century_around(earliest: float, latest: float) -> int:
    """The first of the hundred years that are nearest to these moments, and include the latest."""
    first_year, last_year = np.array([earliest, latest]).astype("M8[s]").astype("M8[Y]").astype(int) + 1970
    return int(max((first_year + last_year) // 2 - _HALF_CENTURY, last_year + 1 - _CENTURY))


def parse_dates(cells: pl.Series, order: str | None, stored: Column | None) -> Parsed:
    """Read text as dates. The order of day and month is `order`, else the cells' own, else the stored."""
    if (values := _plain_iso(cells)) is not None:
        return Parsed(values, style=order)
    distinct, places = distinct_cells(cells)
    text = normalised(distinct).str.to_lowercase()
    values = np.full(len(text), np.nan)
    doubts: _Doubts = []
    zones: set[str] = set()
    if found := list(_split(text)):
        parts, order = _in_order(
            pl.concat(found, how="diagonal"), order, stored.style if stored else None, doubts
        )
        first_year = stored.first_year if stored else _own_century(parts, doubts)
        zones = set(parts["zone"].filter(parts["zone_sign"].is_null()).drop_nulls().unique())
        zones |= {OFFSET} if parts["zone_sign"].count() else set()
        hours = _known_zones(parts, zones, stored, doubts)
        values[parts["place"].to_numpy()] = _assembled(parts, first_year, hours)
    strays = ~is_missing(text).to_numpy() & np.isnan(values)
    doubt = next((CellError(np.argmax(np.isin(places, at)), why) for at, why in doubts if len(at)), None)
    return Parsed(values[places], pl.Series(strays[places]).arg_true(), doubt, order, "", (*sorted(zones),))


def _plain_iso(cells: pl.Series) -> Floats | None:
    """The quick way, for a column written wholly as 2024-01-31 or 2024-01-31 09:30:00."""
    example = cells[first(cells.is_not_null())] if cells.count() else ""
    if not (match := _PLAIN_ISO.fullmatch(example)) or cells.str.len_bytes().min() != len(example):
        return None
    form = f"%Y-%m-%d{match[1]}%H:%M:%S%.f" if match[1] else "%Y-%m-%d"
    moments = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    return seconds(moments) if moments.null_count() == cells.null_count() else None


def _split(text: pl.Series) -> Iterator[pl.DataFrame]:
    """For each form, the groups of the texts that have it, with their `place`."""
    for pattern, replacement in _REWRITTEN:
        text = text.str.replace_all(pattern, replacement)
    unread = text.str.contains("[0-9]") & ~text.str.contains(_VERSION)
    for form in (_FORMS[0], _EITHER_ORDER, *_FORMS[1:]):  # the commonest first
        pattern = _WEEKDAY + form + _TIME
        if not unread.any():
            return
        if (matching := unread & text.str.contains(pattern)).any():
            unread &= ~matching
            parts = text.filter(matching).str.extract_groups(pattern).struct.unnest()
            yield parts.with_columns(place=matching.arg_true(), either_order=form is _EITHER_ORDER)


def _in_order(
    parts: pl.DataFrame, order: str | None, usual: str | None, doubts: _Doubts
) -> tuple[pl.DataFrame, str | None]:
    """With day and month in their places, and the order that the cells were taken to have."""
    either = parts.filter("either_order")
    day, month = either["day"].cast(pl.Int32), either["month"].cast(pl.Int32)
    day_first, month_first = (day > 12).sum(), (month > 12).sum()
    if order is None and (day_first or month_first):
        order = "day-first" if day_first >= month_first else "month-first"
    if order is None and len(either) and (order := usual) is None:
        problem = (
            "may have the day or the month first."
            f" Pass {option('dates', 'day-first')} or {option('dates', 'month-first')}."
        )
        doubts.append((either["place"].filter(day != month), problem))
    swapped = pl.when(pl.col("either_order") & (order == "month-first"))
    day_text, month_text = swapped.then("month").otherwise("day"), swapped.then("day").otherwise("month")
    return parts.with_columns(day=day_text, month=month_text), order


def _own_century(parts: pl.DataFrame, doubts: _Doubts) -> int:
    """The century that keeps the years closest together: it starts after the longest run of unused ones."""
    years: Ints = parts["year"].unique().cast(pl.Int64).sort().to_numpy()
    if years[-1] >= _CENTURY:  # some are written in full
        return int(np.median(years[years >= _CENTURY])) - _HALF_CENTURY
    gaps = np.diff(years, prepend=years[-1] - _CENTURY)
    longest = int(gaps.argmax())
    if 2 * np.delete(gaps, longest).max(initial=0) > gaps[longest]:
        problem = "has a two-digit year, and the other years do not show its century. Write four digits."
        doubts.append((parts["place"], problem))
    latest_start = _LATEST_MIDDLE_YEAR - (_CENTURY - int(gaps[longest])) // 2
    return latest_start - (latest_start - int(years[longest])) % _CENTURY


def _known_zones(
    parts: pl.DataFrame, zones: set[str], stored: Column | None, doubts: _Doubts
) -> dict[str, float]:
    """The hours east of each zone. New rows must leave the stored ones' zones with the same hours."""
    if stored and stored.zones is None:
        return {}
    before = (stored.zones or ("utc",)) if stored else ()
    hours = zone_hours({*zones, *before})
    problem = "has a time zone that cannot be compared with the others. Write zones as offsets: -08:00."
    if any(hours.get(zone) != east for zone, east in zone_hours(before).items() if zone != OFFSET):
        hours = {}
        doubts.append((parts.filter(pl.col("zone_sign").is_not_null())["place"], problem))
    unknown = pl.col("zone_sign").is_null() & ~pl.col("zone").is_in(list(hours))
    doubts.append((parts.filter(unknown)["place"], problem))
    return hours


def _assembled(parts: pl.DataFrame, first_year: int, hours: dict[str, float]) -> Floats:
    """NaN for a day or an hour that does not exist."""
    short_year = first_year + (part("year") - first_year) % _CENTURY
    year = pl.when(pl.col("year").str.len_bytes() == 2).then(short_year).otherwise(part("year"))
    day = part("day", 1).cast(pl.Int32)
    written = pl.format("{}-{}-{}", year.cast(pl.Int32), pl.col("month").replace(_MONTH_NUMBERS), day)
    midnight = written.str.to_date("%Y-%m-%d", strict=False).dt.epoch("s")
    whole = midnight + 60 * (minutes_on_clock() - minutes_east(hours))
    microseconds = 1e6 * whole + (1e6 * part("second")).round()
    values: Floats = parts.select(pl.when(part("hour") <= 24).then(microseconds)).to_series().to_numpy()
    return values / 1e6
