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
from nearkin.tables.parsing.cells import name_key

__all__ = ["RANGES", "UNSEEN", "Column", "Kind"]

Kind = Literal["number", "category", "date"]
RANGES = {"number": (-1e150, 1e150), "date": (-62_135_596_800, 253_402_300_799)}
"""Numbers whose squares are finite, and the years 1 to 9999."""
_LABEL_TYPES = {"text": pl.String, "integer": pl.Int64, "float": pl.Float64, "boolean": pl.Boolean}


@dataclass(frozen=True)
class Column:
    """The type of a column. Its values are floats: a number, seconds since 1970, or a level's index.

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
    label_type: Literal["text", "integer", "float", "boolean"] = "text"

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
        return f"{value:.15g}"

    @cached_property
    def typed_levels(self) -> pl.Series:
        """The levels as the user wrote them, and of the type that they came in."""
        levels = self.lookup.spellings.alias(self.name)
        return (
            levels == "true" if self.label_type == "boolean" else levels.cast(_LABEL_TYPES[self.label_type])
        )

    def labels(self, codes: ArrayLike) -> pl.Series:
        """`typed_levels` by index. NaN and UNSEEN become null."""
        return self.typed_levels[pl.Series(np.asarray(codes)).cast(pl.UInt32, strict=False)]
