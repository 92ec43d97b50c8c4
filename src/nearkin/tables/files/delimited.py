"""Separated text to blocks of cells.

Polars reads a block that is strict CSV with one full row on each line. Any other block goes to Python's
slower reader, which takes stray quotation marks and says on which line each row starts.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, option
from nearkin.runtime.threads import thread_count
from nearkin.runtime.words import counted
from nearkin.tables.files import limits, preamble
from nearkin.tables.files.layout import TOP_ROWS, Block, Layout, Record
from nearkin.tables.files.likeness import MARK, SPACED_MARK, Likeness
from nearkin.tables.files.quick import FullRows, parse_quickly
from nearkin.tables.parsing.cells import log, trim

T = TypeVar("T")

_SAMPLED_ROWS = 1000  # show what each column holds
_MOST_COMMENTS = 10_000  # above a table; instruments write a few hundred
_AHEAD = 2  # blocks; Polars spreads each over all cores
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)")  # how a database ends its output
_R_TABLE = re.compile(r'"[^"\n]+"([ \t])"[^\n]*"\n"[^"\n]+"\1')  # how R's write.table starts


class Delimited:
    """A text file whose first block, `head`, has been read."""

    def __init__(
        self, head: str, rest: Iterator[bytes], name: str, separator: str | None, header: int | None
    ) -> None:
        self._name = name
        self._comments: list[int] = []  # their lines, until the top is read
        self.commented_header: Record | None = None
        self._early_ends: Counter[int] = Counter()  # the short rows so far, by their number of cells
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
        if declared := re.match(r'"?sep=(.)"?\1*\n', head):  # a line for Excel
            head, separator = "\n" + head[declared.end() :], separator or declared[1]
        if by_r := _R_TABLE.match(head):
            separator = separator or by_r[1]
            rows = preamble.rows_of(_lines(head, TOP_ROWS), separator)
            if rows[1:] and len(rows[1]) == len(rows[0]) + 1:  # the row labels have no name
                head = f'""{separator}{head}'
        self._head, self._rest = head, rest
        above = header - 1 if header else 0
        lines = _lines(head, above + _MOST_COMMENTS)[above:]
        sample = preamble.without_plain_comments(lines)
        self.separator = separator or preamble.find_separator(sample)
        rows = preamble.rows_of(sample, self.separator)
        self._usual = Likeness(rows[len(rows) // 2 :], self.separator)
        records = (row for row in self._records(lines, above + 1) if [row.line] != self._comments[-1:])
        self.top = list(islice(records, TOP_ROWS))
        self._find_names(lines, above, header)
        limits.check_columns(name, max((len(record.cells) for record in self.top), default=0))

    def _find_names(self, lines: list[str], above: int, header: int | None) -> None:
        """Names may stand in a comment. Where spaces separate cells, a title would pass for them."""
        usual, start = self._usual, next((row.line for row in self.top if any(row.cells)), 0)
        for line in (line for line in self._comments if line < start or not start):
            if names := preamble.names_in_comment(lines[line - above - 1], usual, self.separator):
                self.commented_header = Record(line, names)
            if line == header:
                self.top.insert(0, self.commented_header or Record(line, usual.split(lines[0].strip())))
        if self.separator == " " and header is None:
            self.top = preamble.with_whole_titles(self.top, usual)

    def blocks(self, layout: Layout) -> Iterator[Block]:
        below = [record for record in self.top if record.line >= layout.start]
        widths = Counter(len(record.cells) for record in below if any(record.cells))
        names = layout.names or ["any"] * widths.most_common(1)[0][0]
        line = below[0].line if below else layout.start + "".join(names).count("\n")
        head = self._head[sum(map(len, _lines(self._head, line - 1))) :]
        texts = chain([head.encode()], self._rest)
        usual = Likeness([record.cells for record in below], self.separator, len(names))
        self._check_quotes([record for record in self.top if record.line < line], usual)
        self._comments.clear()
        unfinished, last = "", list[Record]()
        for text, quick in _ahead(partial(self._quick, width=len(names)), texts):
            if quick is not None and not unfinished:
                yield Block(quick.frame.get_columns(), line + quick.filled)
                line += quick.lines
                last = [] if len(quick.filled) else last
                continue
            # The last record is this added empty line, or else a row whose quoted cell is still open.
            lines = _lines(unfinished + text.decode())
            *records, rest = self._records([*lines, "\n"], line)
            self._check_quotes(records, usual)
            yield self._squared(records, names, below)
            last = [row for row in records if any(row.cells)][-1:] or last
            unfinished, line = "".join(lines[rest.line - line :]), rest.line
        if unfinished:
            raise InputError(
                f"{self._name}, line {line}: a quotation mark is never closed. Close or delete it."
            )
        for row in last:
            if self._early_ends[len(row.cells)] == 1 and len(row.cells) == min(self._early_ends):
                raise self._ragged(row, len(names), "The file may be cut short. Complete or delete the row.")
        if self._comments:
            message = "%s, line %d is a comment. Comments among the rows are skipped: %d in all."
            log.info(message, self._name, self._comments[0], len(set(self._comments)))

    def _quick(self, text: bytes, width: int) -> FullRows | None:
        """Polars' reading, unless it took a comment for a row."""
        if (parsed := parse_quickly(text, self.separator, width)) is None:
            return None
        first, usual = parsed.frame[:, 0], self._usual
        likely = (first < "&") | first.str.starts_with("//")  # spaces, # and % sort first
        if not likely.any():
            return parsed
        marked = parsed.frame.filter(first.str.contains(SPACED_MARK if usual.has_marked_rows else MARK))
        return None if any(usual.is_comment(list(row)) for row in marked.fill_null("").rows()) else parsed

    def _check_quotes(self, records: list[Record], usual: Likeness) -> None:
        for record in records:
            if "\n" in "".join(record.cells) and usual.swallows_rows(record.cells):
                last = record.line + "".join(record.cells).count("\n")
                raise InputError(
                    f"{self._name}, line {record.line}: a quotation mark opens a cell that takes in the rows "
                    f'down to line {last}. Delete the mark, or write it twice in a quoted cell: """big one".'
                )

    def _records(self, lines: Iterable[str], first: int) -> Iterator[Record]:
        """A comment is read as an empty line, so that a quotation mark in it opens no cell."""
        line = first

        def uncommented() -> Iterator[str]:
            for number, text in enumerate(lines, first):
                if number == line and preamble.MARKED.match(text):
                    cells = preamble.rows_of([text], self.separator)
                    if cells and self._usual.is_comment(cells[0]):
                        self._comments.append(number)
                        text = "\n"
                yield text

        reader = csv.reader(uncommented(), delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                yield Record(line, cells[:-1] if self.separator == " " and cells[-1:] == [""] else cells)
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self._name}, line {line}: a cell is longer than the limit of {limits.CELL_CHARACTERS:,} "
                "characters. Look for a quotation mark that is never closed, or shorten the cell."
            ) from error

    def _squared(self, records: list[Record], names: list[str], top: list[Record]) -> Block:
        """Rows of one width. A row is refused if its cells may have moved."""
        width, named = len(names), max(i for i, name in enumerate(names, 1) if name)
        rows = [row for row in records if len(row.cells) == width or any(map(trim, row.cells))]
        if rows and len(rows[-1].cells) == 1 < width and _ROW_COUNT.fullmatch(rows[-1].cells[0]):
            rows.pop()
        short = [row for row in rows if len(row.cells) < named]
        if long := next((row for row in rows if any(map(trim, row.cells[width:]))), None):
            remedy = (
                f"Put a cell that holds {self.separator!r} in quotes,"
                f" or pass {option('separator')} or {option('header')}."
            )
            raise self._ragged(long, width, remedy)
        if short:
            full = [row.cells for row in rows if len(row.cells) == width]
            sample = full[:: len(full) // _SAMPLED_ROWS + 1] + [row.cells for row in top]
            self._check_short(short, rows, Likeness(sample, self.separator, width))
        blanks = [""] * width
        cells = [row.cells if len(row.cells) == width else (row.cells + blanks)[:width] for row in rows]
        columns = zip(*cells, strict=True) if rows else [()] * width
        series = [pl.Series(column, dtype=pl.String).replace("", None) for column in columns]
        return Block(series, np.array([row.line for row in rows], np.int64))

    def _check_short(self, short: list[Record], rows: list[Record], usual: Likeness) -> None:
        """A program that leaves out a row's empty last cells does so by habit: no row ends in one."""
        is_first = not self._early_ends
        self._early_ends.update(len(row.cells) for row in short)
        by_habit = self._early_ends.total() > 1 and all(row.cells[-1] for row in rows)
        for row in short:
            if usual.placing(row.cells) < (0 if by_habit and len(row.cells) > 1 else 1):
                raise self._ragged(row, usual.width, "Complete the row, or delete it if it is a note.")
        if is_first:
            message = "%s: rows end early, from line %d. The cells they lack count as missing."
            log.warning(message, self._name, short[0].line)

    def _ragged(self, record: Record, width: int, remedy: str) -> InputError:
        found = f"{counted(len(record.cells), 'cell')} but the table has {counted(width, 'column')}"
        return InputError(f"{self._name}, line {record.line} has {found}. {remedy}")


def _lines(text: str, most: int = -1) -> list[str]:
    """With their line feeds. `str.splitlines` would also split at characters that cells may hold."""
    return [f"{line}\n" for line in text.split("\n", most)[:-1]]


def _ahead(parse: Callable[[bytes], T], texts: Iterable[bytes]) -> Iterator[tuple[bytes, T]]:
    """Each text with its result. A few are parsed on other threads while the next is being read."""
    if thread_count(None) == 1:
        yield from ((text, parse(text)) for text in texts)
        return
    with ThreadPoolExecutor(_AHEAD) as pool:
        waiting = []
        for text in texts:
            waiting.append((text, pool.submit(parse, text)))
            if len(waiting) > _AHEAD:
                earliest, parsed = waiting.pop(0)
                yield earliest, parsed.result()
        yield from ((text, parsed.result()) for text, parsed in waiting)
