"""Where the table lies in a grid of text: titles above it, its header, and empty rows."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, zip_longest
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError, option
from nearkin.tables.columns import Column
from nearkin.tables.parsing.cells import MISSING_VALUE, log, name_key, trim, trimmed

TOP_ROWS = 200  # are enough to find the header
_FEWEST_RISING = 3  # numbers in a header; two rise by one in many a row of data
_BODY_ROWS = 40  # show which columns hold numbers
_NUMERIC_SHARE = 0.7  # leaves room for a header and for words that mean missing
_VALUE = re.compile(r"[-+(\u2212]?[$€£¥]? ?[.,]?\d[-+\d.,:/'\sTZeE]*[%$€£¥)]?|[-+]?inf(?:inity)?")


class Record(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    names: list[str] | None  # None without a header; "" for a column that the header leaves blank
    start: int  # the first line below the header and the titles


class Block(NamedTuple):
    columns: list[pl.Series]
    lines: Ints


class TextRows(Protocol):
    """Rows of text, from a file of separated values or from a sheet."""

    top: list[Record]
    commented_header: Record | None  # a comment above the rows that has a name for each column

    def blocks(self, layout: Layout) -> Iterable[Block]:
        """The rows below the header. There is at least one block."""


def find_layout(grid: TextRows, where: str, header: int | None, expect: Sequence[Column]) -> Layout:
    """Find the header among a grid's first rows. `where` is the file's name and its word for a row."""
    rows = [Record(line, cells) for line, raw in grid.top if any(cells := [trim(cell) for cell in raw])]
    if header == 0:
        return Layout(None, 1)
    if header is not None:
        found = next((row for row in rows if row.line == header), None)
        if found is None:
            raise InputError(f"{where} {header} holds no column names. Correct {option('header')}.")
    else:
        found = _with_expected_names(rows, expect) or _unlike_the_data(rows, where, expect)
    first = found or next((row for row in rows if not _is_title(row, rows)), rows[0])
    titles = [row for row in rows if row.line < first.line]
    if titles and header is None:
        log.info("%s %d starts the table. The text above it is taken as a title.", where, first.line)
    below = next((row for row in rows if row.line > first.line), None)
    if found and below and _filled(found) > 1 and not "".join(below.cells).strip("-+"):
        if not any(len(cell) > 2 for cell in below.cells):
            raise InputError(f"{where} {below.line} holds only dashes, like a row of units. Delete it.")
        return Layout(found.cells, below.line + 1)  # the header is underlined
    if not found and grid.commented_header and not any(column.numbered for column in expect):
        log.info("%s %d is a comment, and is taken as the header.", where, grid.commented_header.line)
        return Layout(grid.commented_header.cells, first.line)
    return Layout(found.cells, found.line + 1) if found else Layout(None, first.line)


def _with_expected_names(rows: list[Record], expect: Sequence[Column]) -> Record | None:
    names = {column.key for column in expect if not column.numbered}
    best, most = None, 0
    for row in rows if names else ():
        count = len(names.intersection(map(name_key, row.cells)))
        if count > most and (count == len(names) or not all(map(is_value, filter(None, row.cells)))):
            best, most = row, count
        elif most > len(names) / 2:
            break
    return best if most > len(names) / 2 else None


def _unlike_the_data(rows: list[Record], where: str, expect: Sequence[Column]) -> Record | None:
    """The fullest row above the data that has words where the data has numbers."""
    body = rows[len(rows) // 2 :][-_BODY_ROWS:]
    columns = [
        [*filterfalse(is_blank, cells)] for cells in zip_longest(*(r.cells for r in body), fillvalue="")
    ]
    used = sum(map(bool, columns))
    numeric = [i for i, cells in enumerate(columns) if are_values(cells)]
    numbered = any(column.numbered for column in expect)
    best = None
    for row in rows:
        if best is None and len(rows) > 1 and _counts_up(row):
            if _repeats(row, rows) == _filled(row):
                raise InputError(
                    f"{where} {row.line} may be column names or data."
                    f" Pass {option('header', row.line)} or {option('header', 0)}."
                )
            return row
        if numeric:
            is_names = _are_names([row.cells[i] for i in numeric if i < len(row.cells)])
        else:
            is_names = not numbered and _repeats(row, rows) < _filled(row) / 2
        if not is_names and _filled(row) > min(2, used - 1):  # data, and no line such as "Exported by, Ann"
            break
        unnamed_index = not row.cells[0]
        if is_names and _filled(row) > (_filled(best) if best else (used - unnamed_index) / 2):
            best = row
            if _filled(row) + unnamed_index >= max(used, _filled(body[-1])):
                break
    return best


def _are_names(cells: list[str]) -> bool:
    """Whether cells above number columns are mostly words, or words beside rising years or wavelengths."""
    values = [cell for cell in cells if is_value(cell)]
    words = sum(not is_blank(cell) for cell in cells) - len(values)
    rising = values == sorted(set(values), key=lambda value: (len(value), value))
    return words > len(values) or (words > 0 and rising)


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(unicodedata.normalize("NFKC", cell)))


def are_values(cells: list[str]) -> bool:
    return sum(map(is_value, cells)) > _NUMERIC_SHARE * len(cells)


def is_blank(cell: str) -> bool:
    return cell.lower() in MISSING_VALUE


def _filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _is_title(row: Record, rows: list[Record]) -> bool:
    text = max(row.cells)
    return _filled(row) == 1 < max(map(_filled, rows)) and not is_value(text) and not is_blank(text)


def _repeats(row: Record, rows: list[Record]) -> int:
    """How many of a row's cells occur again in their columns."""
    others = [other.cells for other in rows if other.cells != row.cells]
    return sum(
        any(cells[i : i + 1] == [cell] for cells in others) for i, cell in enumerate(row.cells) if cell
    )


def _counts_up(row: Record) -> bool:
    """Whether the row reads 0, 1, 2 or 2019, 2020, 2021, as a header can and data seldom does."""
    numbers = [cell for cell in row.cells if is_value(cell)]
    if len(numbers) < _FEWEST_RISING or not re.fullmatch(r"[01]|(?:1[89]|20)[0-9]{2}", numbers[0]):
        return False
    start = int(numbers[0])
    rising = numbers == [str(start + i) for i in range(len(numbers))]
    return rising and (start > 1 or len(numbers) >= len(row.cells) - 2)


def data_blocks(
    blocks: Iterable[Block], layout: Layout, where: str, expect: Sequence[Column]
) -> Iterator[Block]:
    """The blocks without their empty rows. A second header is refused.

    In a file of nothing but a model's inputs, a row of bare separators is a query, and is kept.
    """
    inputs = {column.key for column in expect}
    only_inputs = bool(inputs) and inputs == set(map(name_key, layout.names or ()))
    held, empty, first_empty = None, 0, 0
    for block in blocks:
        if not only_inputs and len(blank := _rows_equal_to(block, [""] * len(block.columns))):
            empty, first_empty = empty + len(blank), first_empty or block.lines[blank[0]]
            kept = np.delete(np.arange(len(block.lines)), blank)
            block = Block([column.gather(kept) for column in block.columns], block.lines[kept])
        if layout.names and len(layout.names) > 1 and len(again := _rows_equal_to(block, layout.names)):
            raise InputError(f"{where} {block.lines[again[0]]} repeats the header. Delete it.")
        if held is not None and len(held.lines) and len(block.lines):
            yield held
        held = block if held is None or len(block.lines) else held
    if empty:
        log.info("%s %d is empty. Empty rows are skipped: %d in all.", where, first_empty, empty)
    if held is not None:
        if len(held.columns) == 1 and held.columns[0].count():  # blank lines at the end are no queries
            end = int(held.columns[0].is_not_null().arg_true()[-1]) + 1
            held = Block([held.columns[0][:end]], held.lines[:end])
        yield held


def _rows_equal_to(block: Block, texts: list[str]) -> Ints:
    leading = block.columns[0]
    likely = leading == texts[0] if texts[0] else leading < "!"  # spaces sort first
    rows = likely.fill_null(not texts[0]).arg_true().to_numpy().astype(np.int64)
    for column, text in zip(block.columns, texts, strict=True):
        if not len(rows):
            break
        rows = rows[(trimmed(column.gather(rows)).fill_null("") == text).to_numpy()]
    return rows
