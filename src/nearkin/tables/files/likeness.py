"""What a table's rows look like, to judge an odd line: a comment, a short row, or rows inside quotes."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from math import inf

from nearkin.tables.files.layout import are_values, is_blank, is_value
from nearkin.tables.parsing.cells import trim

MARK = r"^ *(?:#+|%+|//+)"
SPACED_MARK = r"^ *(?:#+|%+|//+)(?:[ =*!-]|$)"  # unlike the cells #1 and #FF0000
_FEW_NUMBERS = 10  # fewer do not show a column's range
_MANY_LINES = 4  # so many lines of prose would not each have a row's number of separators


class Fit(IntEnum):
    OTHER_KIND = 0
    SAME_KIND = 1
    USUAL = 2


class _Profile:
    def __init__(self, written: Sequence[str]) -> None:
        cells = [cell for cell in map(trim, written) if not is_blank(cell)]
        self.seen = set(cells)
        self.is_numeric = are_values(cells)
        self._low, self._high = -inf, inf
        with suppress(ValueError):
            if len(cells) >= _FEW_NUMBERS:
                low, high = min(map(float, self.seen)), max(map(float, self.seen))
                self._low, self._high = 2 * low - high, 2 * high - low  # three times as wide as was seen

    def fit(self, cell: str) -> Fit:
        if cell in self.seen:
            return Fit.USUAL
        if not self.seen or is_value(cell) != self.is_numeric:
            return Fit.OTHER_KIND
        with suppress(ValueError):
            if not self._low <= float(cell) <= self._high:
                return Fit.SAME_KIND
        return Fit.USUAL if self.is_numeric else Fit.SAME_KIND


class Likeness:
    """The columns of some ordinary rows. Without a `width`, the commonest is the table's."""

    def __init__(self, rows: Sequence[list[str]], separator: str, width: int | None = None) -> None:
        self.width = width or max(Counter(map(len, rows)).most_common(1), default=(1, 0))[0]
        self._rows = [cells for cells in rows if len(cells) == self.width]
        self._separator = separator

    @cached_property
    def _columns(self) -> list[_Profile]:
        return [_Profile([cells[i] for cells in self._rows]) for i in range(self.width)]

    @cached_property
    def numeric(self) -> list[int]:
        return [i for i, column in enumerate(self._columns) if column.is_numeric]

    @cached_property
    def has_marked_rows(self) -> bool:
        """Whether first cells such as #1 are usual."""
        marked = [cells for cells in self._rows if re.match(MARK, cells[0])]
        return any(self.is_row(cells, start=1) for cells in marked)

    def split(self, text: str) -> list[str]:
        return text.split() if self._separator == " " else text.split(self._separator)

    def is_row(self, cells: list[str], start: int = 0) -> bool:
        """Whether it has the table's width, and no words where the table has numbers."""
        numbers = (trim(cells[i]) for i in self.numeric if i >= start)
        return len(cells) == self.width and all(is_value(cell) or is_blank(cell) for cell in numbers)

    def is_comment(self, cells: list[str]) -> bool:
        """A line that starts with a mark is a comment, unless it may be a row."""
        if not re.match(MARK, cells[0]):
            return False
        has_numbers = any(is_value(trim(cells[i])) for i in self.numeric if 0 < i < len(cells))
        is_whole_cell = not cells[0].strip("#% ") and self._separator != " " and len(cells) > 1
        if re.match(SPACED_MARK, cells[0]) and not is_whole_cell:
            is_faulty_row = has_numbers and len(cells) == self.width and self._separator != " "
            return 0 in self.numeric or not (is_faulty_row or self.is_row(cells))
        if len(cells) > self.width and self._separator == " " and 0 in self.numeric:
            return True
        if has_numbers or self.is_row(cells, start=1) or is_blank(cells[0]):
            return False
        return not self.has_marked_rows or (len(cells) == 1 and " " in cells[0])

    def placing(self, cells: list[str]) -> int:
        """Above 0 if a short row's last cell fits its own column best; below 0 if it fits a later one."""
        cell, (own, *later) = trim(cells[-1]), self._columns[len(cells) - 1 :]
        if is_blank(cell) or not own.seen:
            return 0
        fit = own.fit(cell)
        if len(cells) == 1 and fit < Fit.USUAL:  # a note
            return -1
        return fit - max(column.fit(cell) for column in later)

    def swallows_rows(self, cells: list[str]) -> bool:
        """Whether the lines of a quoted cell are rows of the table, between two stray quotation marks."""
        for place, cell in enumerate(cells):
            if "\n" not in cell:
                continue
            first, *middle, last = map(self.split, cell.split("\n"))
            ends = [cells[:place] + first, last + cells[place + 1 :]]
            inner = [line for line in middle if any(line)]
            rows = list(filter(self.is_row, inner))
            inside = [pair for row in rows for pair in enumerate(row)]
            if all(map(self.is_row, ends)) and 2 * len(rows) >= len(inner):
                inside += list(enumerate(ends[0]))[place + 1 :]
                inside += enumerate(last[: max(place, self.width == 1)])
            elif len(rows) < 2 or 2 * len(rows) <= len(inner):
                continue
            is_familiar = any(self._columns[i].fit(trim(text)) == Fit.USUAL for i, text in inside)
            is_no_prose = self._separator not in ",; " or len(rows) + len(ends) >= _MANY_LINES
            if is_familiar or (self.width > 1 and is_no_prose):
                return True
        return False
