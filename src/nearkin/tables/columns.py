"""A column's stored type: all that is needed to read it again from another file."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from math import isnan
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nearkin.tables.parsing.categories import UNSEEN, Levels
from nearkin.tables.parsing.cells import LabelType, in_type, name_key

__all__ = ["RANGES", "UNSEEN", "Column", "Kind"]

Kind = Literal["number", "category", "date", "time"]
RANGES = {"number": (-1e150, 1e150), "date": (-62_135_596_800, 253_402_300_799), "time": (0, 360_000)}
"""Numbers whose squares are finite, the years 1 to 9999, and up to 100 hours."""


@dataclass(frozen=True)
class Column:
    """The type of a column. Its values are floats: a number, seconds since 1970 or since midnight, or
    a level's index. The field names are keys of the model file, and their defaults are those of format 1.

    >>> job = Column("job", "category", levels=("admin.", "Student"))
    >>> job.code("STUDENT"), job.show(1)
    (1, 'Student')
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    unfit: str | None = None  # why it is a poor input: "identifier", "free text", "constant" or "empty"
    whole: bool = False  # numbers without fractions, or dates without times
    missing: int = 0
    distinct: int = 0  # past 1,000, only a lower bound for numbers with fractions
    numbered: bool = False  # its file had no header
    style: str | None = None  # the decimal mark, the order of day and month, or "keep" for letter case
    unit: str = ""  # written beside each number
    label_type: LabelType = "text"
    missing_words: tuple[str, ...] = ()  # the user's own spellings of a missing value
    real: tuple[str, ...] = ()  # values that the user says are no fillers
    decimal: str | None = None  # the decimal mark that the user named
    explained_marks: str = ""  # those of "." and "," that only `decimal` made clear in this column
    first_year: int = 1969  # of the century in which a two-digit year lies
    zones: tuple[str, ...] | None = None  # as its cells wrote them; None in format 1, which ignores letters

    @property
    def width(self) -> int:
        """How many numbers a cell holds."""
        return 1

    @cached_property
    def key(self) -> str:
        return name_key(self.name)

    @cached_property
    def lookup(self) -> Levels:
        return Levels(self.levels, keep_case=self.style == "keep")

    def code(self, text: object) -> int:
        """The index of the level that `text` spells, or UNSEEN."""
        code = self.lookup.codes(pl.Series([str(text)]))[0]
        return int(UNSEEN if np.isnan(code) else code)

    def show(self, value: float) -> str:
        """A value in the column's own terms."""
        if isnan(value):
            return ""
        if self.kind == "category":
            return "" if value == UNSEEN else self.levels[int(value)]
        if self.kind == "date":
            moment = datetime(1970, 1, 1) + timedelta(seconds=float(value))
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        if self.kind == "time":
            hours, rest = divmod(float(value), 3600)
            within = (datetime.min + timedelta(seconds=rest)).time().isoformat()[2:]
            return f"{hours:02.0f}{within.removesuffix(':00')}"
        return f"{value:.15g}"

    @cached_property
    def typed_levels(self) -> pl.Series:
        """The levels as the user wrote them, and of the type that they came in."""
        return in_type(self.lookup.spellings.alias(self.name), self.label_type)

    def labels(self, codes: ArrayLike) -> pl.Series:
        """`typed_levels` by index. NaN and UNSEEN become null."""
        return self.typed_levels[pl.Series(np.asarray(codes)).cast(pl.UInt32, strict=False)]
