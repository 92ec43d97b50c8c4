"""What the readers of numbers, dates and categories share."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple, SupportsInt, cast

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats, Ints

log = logging.getLogger("nearkin")

_MARKS = {"", "?", ".", "..", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "\\n"}
_ABBREVIATIONS = {"na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "(null)", "<na>", "(blank)"}
_NOT_AVAILABLE = {"#n/a", "#na", "#nv", "#n/d"}  # as spreadsheets in several languages write it
_FORMULA_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_NO_DATES = {"0000-00-00", "0000-00-00 00:00:00"}
MISSING = _MARKS | _ABBREVIATIONS | _NOT_AVAILABLE | _FORMULA_ERRORS | _NO_DATES
MISSING_VALUE = MISSING | {"none", "missing"}  # these two can be real categories, but never numbers

_LAST_SPACE = ord("\N{IDEOGRAPHIC SPACE}")
_PADDING = "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1)))) + "\0\x1a\u200b\u200e\u200f\ufeff"

LabelType = Literal["text", "integer", "float", "boolean"]
_OWN_TYPES = {"text": pl.String, "integer": pl.Int64, "float": pl.Float64}
TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
EXACT_UP_TO = 2.0**53  # a float cannot hold the last digit of a larger whole number
NO_STRAYS = pl.Series(dtype=pl.UInt32)


class CellError(Exception):
    """One cell cannot be read. The table adds the file, line, column and the cell's text."""

    def __init__(self, index: SupportsInt, problem: str) -> None:
        super().__init__(problem)
        self.index = int(index)


class Parsed(NamedTuple):
    """Cells as numbers, dates or times, and how they were written."""

    values: Floats  # NaN where missing or of another kind
    strays: pl.Series = NO_STRAYS  # the positions of the cells of another kind
    doubt: CellError | None = None  # to raise if the column proves to be of this kind
    style: str | None = None  # the decimal mark, or the order of day and month
    unit: str = ""
    zones: tuple[str, ...] = ()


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
    name = trim(name).lstrip("# ") or trim(name)  # a header written as a comment may have lost its mark
    spaced = re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)  # x1_1 is not x11


def distinct_cells(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """Each different cell as text, and every cell's place among them. Null is one of them."""
    categories = pl.Categories.random()
    text = cells.cast(pl.String)
    numbered = (text.fill_null("") if text.has_nulls() else text).cast(pl.Categorical(categories))
    return categories.to_series(), numbered.to_physical().to_numpy().astype(np.int64)


def label_type(cells: pl.Series) -> LabelType:
    """The type that labels from these cells come back in."""
    if isinstance(kind := cells.dtype, pl.Categorical) and kind.categories.namespace() == "nearkin":
        return cast(LabelType, kind.categories.name())
    if kind.is_integer() and cells.cast(pl.Int64, strict=False).count() == cells.count():
        return "integer"
    return "boolean" if kind == pl.Boolean else "float" if kind.is_float() else "text"


def as_categories(cells: pl.Series) -> pl.Series:
    """Polars' categories are text, so their name records the cells' own type."""
    own = label_type(cells)
    return cells.cast(pl.String).cast(
        pl.Categorical(None if own == "text" else pl.Categories(own, "nearkin"))
    )


def in_type(cells: pl.Series, own: LabelType) -> pl.Series:
    text = cells.cast(pl.String)
    return text == "true" if own == "boolean" else text.cast(_OWN_TYPES[own])


def first(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])
