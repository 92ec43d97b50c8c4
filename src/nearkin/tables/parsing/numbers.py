"""Cells to numbers: decimal commas, thousands marks, signs, currencies, percentages and units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.runtime.errors import option
from nearkin.tables.parsing.cells import CellError, Parsed, first, is_missing, normalised

_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|(?:[Kk]r|Fr|Rs|Rp)\.?|zł|Kč|Ft|"
    r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|AED"
)
_UNIT = r"[\p{L}°‰][\p{L}/23]{0,11}(?: (?:old|ft|m))?"
_ACCOUNTING_ZERO = rf"^(?:({_CURRENCY}) ?-|- ?({_CURRENCY}))$"
_PARTS = (
    rf"^(?<sign>[+\-(]?) ?(?<before>(?:{_CURRENCY})?) ?(?<inner_sign>[\-(]?)"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][+-]?[0-9]+)?)"
    rf" ?(?<after>{_CURRENCY}|%|{_UNIT})?(?<end>[)\-]?)$"
)
_TYPESET = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
_KEPT_AS_TEXT = r"""^'([^']+)$|^="(.+)"$"""  # for a spreadsheet
_GLANCED_CELLS = 1000  # show whether a column is worth trying as whole numbers
_GLANCED_COLUMNS = 100  # show a file's decimal mark
_NEARLY_ALL = 0.9  # of the numbers share a word that is their unit
_EITHER_MARK = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,234 or 1.234


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}" if thousands == "," else grouped
    return rf"^(?:[0-9]*|{grouped}|{lakhs})(?:[{decimal}][0-9]+)?(?:[eE][+-]?[0-9]+)?$"


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")


class Marks(NamedTuple):
    """How to read 1.234 and 1,234 in a column whose other cells do not show it. None is to ask."""

    point_is_decimal: bool | None = True
    comma_is_decimal: bool | None = None

    @classmethod
    def of(cls, decimal: str) -> "Marks":
        return cls(decimal == ".", decimal == ",")


UNKNOWN_MARKS = Marks(None, None)


def file_marks(rows: Sequence[Sequence[str]], separator: str) -> Marks:
    """What 1.234 and 1,234 mean in a file, by the numbers in its first rows or else by its separator."""
    marked = [
        (i, cell)
        for row in rows
        for i, cell in enumerate(row[:_GLANCED_COLUMNS])
        if "," in cell or "." in cell
    ]
    if not marked and separator == ",":
        return Marks.of(".")
    digits = _parts(normalised(pl.Series([cell for _, cell in marked], dtype=pl.String)))["digits"]
    shown = _shown(digits.str.contains(_WITH_POINT), digits.str.contains(_WITH_COMMA))
    if shown is None and separator in ";\t":
        doubtful = {marked[i][0] for i in digits.str.contains(_EITHER_MARK).arg_true()}
        columns = (pl.Series([row[i] for row in rows if i < len(row)]) for i in sorted(doubtful))
        shown = next(
            filter(None, (_formatted(cells, UNKNOWN_MARKS, False, "").style for cells in columns)), None
        )
        return Marks.of(shown) if shown else UNKNOWN_MARKS
    if shown == "," and separator != ";":  # perhaps only a list such as "1,2"
        return Marks(None, True)
    return Marks.of(shown or ".") if shown or separator == "," else Marks()


def doubtful_marks(cells: pl.Series) -> str:
    """The marks that stand before three digits in some cell, and so could be of either kind."""
    text = cells if cells.dtype == pl.String else pl.Series(dtype=pl.String)
    return "".join(mark for mark in ".," if text.str.contains(rf"[0-9][{mark}][0-9]{{3}}\b").any())


def _shown(point: pl.Series, comma: pl.Series) -> str | None:
    points, commas = (point & ~comma).any(), (comma & ~point).any()
    return None if points == commas else "." if points else ","


def parse_numbers(cells: pl.Series, marks: Marks, *, forced: bool = False, unit: str | None = None) -> Parsed:
    """Read text as numbers. `forced` marks outrank the column's own. With no `unit`, one is looked for."""
    if marks.comma_is_decimal and not cells.str.contains(".", literal=True).any():
        pointed = _as_floats(cells.str.replace(",", ".", literal=True))
        if is_missing(cells.filter(pointed.is_null())).all():  # the quick way for plain decimal commas
            decimal = "," if cells.str.contains(",", literal=True).any() else None
            return Parsed(pointed.to_numpy(), style=decimal)
    plain = _as_plain(cells)
    if plain.null_count() > cells.null_count():  # most often spaces, or words for missing
        odd = (plain.is_null() & cells.is_not_null()).arg_true()
        text = normalised(cells.gather(odd))
        retried = _as_floats(text)
        if not (retried.is_not_null() | is_missing(text)).all():
            return _formatted(cells, marks, forced, unit)
        plain = plain.scatter(odd, retried)
    if not marks.point_is_decimal and cells.str.contains(".", literal=True).any():
        return _formatted(cells, marks, forced, unit)
    return Parsed(plain.to_numpy())


def _as_plain(text: pl.Series) -> pl.Series:
    """As floats. A column of whole numbers parses in half the time as integers."""
    if (
        len(text) > _GLANCED_CELLS
        and not text.head(_GLANCED_CELLS).drop_nulls().cast(pl.Int64, strict=False).has_nulls()
    ):
        integers = text.cast(pl.Int64, strict=False)
        if integers.null_count() == text.null_count():
            return integers.cast(pl.Float64)
    return _as_floats(text)


def _as_floats(text: pl.Series) -> pl.Series:
    return text.cast(pl.Float64, strict=False)


def _parts(text: pl.Series) -> pl.DataFrame:
    text = text.str.replace_many(_TYPESET).str.replace(_KEPT_AS_TEXT, "$1$2")
    return (
        text.str.replace(_ACCOUNTING_ZERO, "0$1$2")
        .str.replace("([0-9]),-$", "$1")
        .str.extract_groups(_PARTS)
        .struct.unnest()
    )


def _formatted(cells: pl.Series, marks: Marks, forced: bool, unit: str | None) -> Parsed:
    text = normalised(cells)
    parts = _parts(text)
    units = parts["before"] + parts["after"].fill_null("").str.replace(r"(\pL{3})s\b", "$1")  # 1 day, 2 days
    unit = unit or _shared_unit(units, with_words=unit is None)
    signs = parts["sign"] + parts["inner_sign"] + parts["end"]
    balanced = signs.is_in(["", "+", "-", "()"])
    digits = pl.select(pl.when(units.is_in(["", unit]) & balanced).then(parts["digits"])).to_series()

    point = digits.str.contains(_WITH_POINT).fill_null(False)
    comma = digits.str.contains(_WITH_COMMA).fill_null(False)
    shown = _shown(point, comma)
    if not forced and (point != comma).any():
        marks = Marks.of(shown) if shown else UNKNOWN_MARKS

    doubt = None
    by_comma = comma & ~point
    either = digits.str.contains(_EITHER_MARK).fill_null(False)
    for mark, is_decimal in zip(".,", marks, strict=True):
        doubtful = either & digits.str.contains(mark, literal=True)
        if is_decimal is None and doubtful.any() and _are_thousands(digits, doubtful):
            is_decimal, shown = False, "," if mark == "." else "."
        if is_decimal is None and doubtful.any():
            doubt = CellError(first(doubtful), _ambiguous(digits[first(doubtful)]))
        elif is_decimal == (mark == ","):
            by_comma |= doubtful

    with_comma = digits.str.replace_all(r"[.' ]", "").str.replace(",", ".", literal=True)
    sizes = _as_floats(with_comma.zip_with(by_comma, digits.str.replace_all(r"[,' ]", "")))
    values = np.where(signs.is_in(["-", "()"]).fill_null(False), -1.0, 1.0) * sizes.to_numpy()
    if unit == "%":
        percent = (units == "%").fill_null(False)
        values = np.where(percent, values / 100, values)
        if percent.any() and (sizes.filter(~percent) != 0).any():
            doubt = CellError(first(percent), "has a % sign that other cells lack. Write them all alike.")
    # What the patterns do not know, such as "5." and "inf", is read as in a plain column.
    values = np.where(point | comma, values, _as_floats(text).to_numpy())
    return Parsed(values, (pl.Series(np.isnan(values)) & ~is_missing(text)).arg_true(), doubt, shown, unit)


def _are_thousands(digits: pl.Series, doubtful: pl.Series) -> bool:
    """No program writes 307 beside 1.350 for fractions: it would write 307.000, or 1.35."""
    others = digits.filter(~doubtful).drop_nulls()
    all_small = len(others) > 0 and others.str.contains("^[0-9]{1,3}$").all()
    return all_small and digits.filter(doubtful).str.ends_with("0").any()


def _shared_unit(units: pl.Series, with_words: bool) -> str:
    """The commonest currency or percent sign, or a word that follows nearly every number."""
    written = units.filter(units != "")
    if written.is_empty():
        return ""
    unit = str(written.mode().min())
    is_sign = bool(pl.Series([unit]).str.contains(f"^(?:%|{_CURRENCY})$").item())
    nearly_all = (units == unit).sum() >= _NEARLY_ALL * units.count()
    return unit if is_sign or (with_words and nearly_all and unit != "th") else ""


def _ambiguous(digits: str) -> str:
    mark = "." if "." in digits else ","
    other = "," if mark == "." else "."
    return (
        f"may have a decimal mark or a thousands mark. Pass {option('decimal', mark)} if it is about "
        f"{digits.partition(mark)[0]}, or {option('decimal', other)} if it is {digits.replace(mark, '')}."
    )
