"""What the readers of numbers, dates and categories share."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from typing import SupportsInt

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Ints

log = logging.getLogger("nearkin")

_MARKS = {"", "?", ".", "..", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "\\n"}
_ABBREVIATIONS = {"na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "(null)", "<na>", "(blank)"}
_SPREADSHEET_ERRORS = {
    "#n/a",
    "#na",
    "#nv",
    "#n/d",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#null!",
}
_NO_DATES = {"0000-00-00", "0000-00-00 00:00:00"}
MISSING = _MARKS | _ABBREVIATIONS | _SPREADSHEET_ERRORS | _NO_DATES
MISSING_VALUE = MISSING | {"none", "missing"}  # these two can be real categories, but never numbers

_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\x1a\u200b\u200e\u200f\ufeff"

_OWN_TYPES = {"integer": pl.Int64(), "float": pl.Float64(), "boolean": pl.Boolean()}

NO_STRAYS = pl.Series(dtype=pl.UInt32)


class CellError(Exception):
    """One cell cannot be read. The table adds the file, line, column and the cell's text."""

    def __init__(self, index: SupportsInt, problem: str) -> None:
        super().__init__(problem)
        self.index = int(index)


def trim(text: str) -> str:
    return text.strip(_PADDING)


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def normalised(cells: pl.Series) -> pl.Series:
    """Trimmed, with one form for full-width letters, accents and the kinds of space."""
    return trimmed(cells).str.normalize("NFKC")


def is_missing(text: pl.Series, words: set[str] = MISSING_VALUE) -> pl.Series:
    return pl.select(pl.lit(text).str.to_lowercase().is_in(list(words)).fill_null(True)).to_series()


def without(cells: pl.Series, words: Sequence[str]) -> pl.Series:
    """The cells, with the user's own spellings of a missing value made null."""
    if not words:
        return cells
    text = trimmed(cells.cast(pl.String)).str.to_lowercase()
    named = text.is_in([trim(word).lower() for word in words])
    numbers = pl.Series(words).cast(pl.Float64, strict=False).drop_nulls()
    if len(numbers):  # -999 is also -999.0
        named |= text.cast(pl.Float64, strict=False).is_in(numbers.to_list())
    return cells.to_frame("cell").select(pl.when(~named.fill_null(False)).then("cell")).to_series()


def name_key(name: str) -> str:
    """What the spellings of one column name share.

    >>> name_key("Body Mass") == name_key("body_mass") == name_key("bodyMass")
    True
    """
    if name.isascii() and name.isalnum():
        return name.lower()
    spaced = re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", trim(name)).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)  # x1_1 is not x11


def distinct_cells(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """Each different cell as text, and every cell's place among them. Null is one of them."""
    categories = pl.Categories.random()
    text = cells.cast(pl.String)
    numbered = (text.fill_null("") if text.has_nulls() else text).cast(pl.Categorical(categories))
    return categories.to_series(), numbered.to_physical().to_numpy().astype(np.int64)


def as_categories(cells: pl.Series) -> pl.Series:
    """Polars' categories are text, so their name records the type that `in_own_type` restores."""
    name = next(
        (name for name, kind in _OWN_TYPES.items() if cells.dtype.to_python() is kind.to_python()), None
    )
    return cells.cast(pl.String).cast(pl.Categorical(pl.Categories(name, "nearkin") if name else None))


def in_own_type(cells: pl.Series) -> pl.Series:
    if not isinstance(kind := cells.dtype, pl.Categorical) or kind.categories.namespace() != "nearkin":
        return cells
    text, own = cells.cast(pl.String), _OWN_TYPES[kind.categories.name()]
    typed = text == "true" if own == pl.Boolean else text.cast(own, strict=False)
    return typed if typed.null_count() == cells.null_count() else cells


def first(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])
