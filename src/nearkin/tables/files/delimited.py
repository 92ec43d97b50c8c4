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
from nearkin.tables.files import limits
from nearkin.tables.files.layout import TOP_ROWS, Block, Layout, Record
from nearkin.tables.files.likeness import MARK, SPACED_MARK, Likeness
from nearkin.tables.files.preamble import names_in_comment, with_whole_titles, without_plain_comments
from nearkin.tables.files.quick import Parsed, parse_quickly
from nearkin.tables.files.separators import find_separator, rows_of
from nearkin.tables.parsing.cells import log, trim

T = TypeVar("T")

_MARKED = re.compile(MARK)
_SAMPLED_ROWS = 1000
_MOST_COMMENTS = 10_000  # above a table
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)")  # how a database ends its output
_R_TABLE = re.compile(r'"[^"\n]+"([ \t])"[^\n]*"\n"[^"\n]+"\1')  # how R's write.table starts


class Delimited:
    """A text file whose first block, `head`, has been read."""

    def __init__(
        self, head: str, rest: Iterator[bytes], name: str, separator: str | None, header: int | None
    ) -> None:
        self._name = name
        self._comments: list[int] = []  # their lines, until the top is read
        self._usual: Likeness | None = None
        self.commented_header: Record | None = None
        self._shortest: int | None = None  # of the rows so far that end early
        self._cut: Record | None = None  # the latest row, if no earlier one is as short
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
        if declared := re.match(r'"?sep=(.)"?\1*\n', head):  # a line for Excel
            head, separator = "\n" + head[declared.end() :], separator or declared[1]
        if by_r := _R_TABLE.match(head):
            self.separator = separator = separator or by_r[1]
            names, *row = islice(self._records(_lines(head, TOP_ROWS), 1), 2)
            if row and len(row[0].cells) == len(names.cells) + 1:  # the row labels have no name
                head = f'""{separator}{head}'
        self._head, self._rest = head, rest
        above = header - 1 if header else 0
        lines = _lines(head, above + _MOST_COMMENTS)[above:]
        sample = without_plain_comments(lines)
        self.separator = separator or find_separator(sample)
        rows = rows_of(sample, self.separator)
        self._usual = Likeness(rows[len(rows) // 2 :], self.separator)
        records = (row for row in self._records(lines, above + 1) if [row.line] != self._comments[-1:])
        self.top = list(islice(records, TOP_ROWS))
        self._find_names(lines, above, header, self._usual)
        limits.check_columns(name, max((len(record.cells) for record in self.top), default=0))

    def _find_names(self, lines: list[str], above: int, header: int | None, usual: Likeness) -> None:
        """Names may stand in a comment. Where spaces separate cells, a title would pass for them."""
        start = next((row.line for row in self.top if any(row.cells)), 0)
        for line in (line for line in self._comments if line < start or not start):
            if names := names_in_comment(lines[line - above - 1], usual, self.separator):
                self.commented_header = Record(line, names)
            if line == header:
                self.top.insert(0, self.commented_header or Record(line, usual.split(lines[0].strip())))
        if self.separator == " " and header is None:
            self.top = with_whole_titles(self.top, usual)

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
        unfinished = ""
        for text, quick in _ahead(partial(self._quick, width=len(names)), texts):
            if quick is not None and not unfinished:
                yield Block(quick.frame.get_columns(), line + quick.filled)
                line += quick.lines
                self._cut = None if len(quick.filled) else self._cut
                continue
            # An empty line is added, which only a cell that is still open takes in.
            lines = _lines(unfinished + text.decode())
            *records, rest = self._records([*lines, "\n"], line)
            self._check_quotes(records, usual)
            yield self._squared(records, names, below)
            unfinished, line = "".join(lines[rest.line - line :]), rest.line
        if unfinished:
            raise InputError(
                f"{self._name}, line {line}: a quotation mark is never closed. Close or delete it."
            )
        if self._cut:
            raise self._ragged(
                self._cut, len(names), "The file may be cut short. Complete or delete the row."
            )
        if self._comments:
            message = "%s, line %d is a comment. Comments among the rows are skipped: %d in all."
            log.info(message, self._name, self._comments[0], len(set(self._comments)))

    def _quick(self, text: bytes, width: int) -> Parsed | None:
        """Polars' reading, unless it took a comment for a row."""
        parsed, usual = parse_quickly(text, self.separator, width), self._usual
        if parsed is None or usual is None:
            return parsed
        first = parsed.frame[:, 0]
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
                if number == line and self._usual and _MARKED.match(text):
                    cells = rows_of([text], self.separator)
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
            raise limits.long_cell(f"{self._name}, line {line}") from error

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
        self._cut = None if rows else self._cut
        if short:
            self._check_short(
                short, rows, Likeness(_sampled(rows, width) + [r.cells for r in top], self.separator, width)
            )
        blanks = [""] * width
        cells = [row.cells if len(row.cells) == width else (row.cells + blanks)[:width] for row in rows]
        columns = zip(*cells, strict=True) if rows else [()] * width
        series = [pl.Series(column, dtype=pl.String).replace("", None) for column in columns]
        return Block(series, np.array([row.line for row in rows], np.int64))

    def _check_short(self, short: list[Record], rows: list[Record], usual: Likeness) -> None:
        """Some programs leave out the empty cells at the end of a row. They then never write one."""
        is_repeated = len(short) > 1 or self._shortest is not None
        by_habit = is_repeated and all(row.cells[-1] for row in rows)
        for row in short:
            if usual.placing(row.cells) < (0 if by_habit and len(row.cells) > 1 else 1):
                raise self._ragged(row, usual.width, "Complete the row, or delete it if it is a note.")
        if self._shortest is None:
            message = "%s: rows end early, from line %d. The cells they lack count as missing."
            log.warning(message, self._name, short[0].line)
        earlier = (len(row.cells) for row in short if row is not rows[-1])
        self._shortest = min(self._shortest or usual.width, min(earlier, default=usual.width))
        if short[-1] is rows[-1] and len(rows[-1].cells) < self._shortest:
            self._cut = rows[-1]

    def _ragged(self, record: Record, width: int, remedy: str) -> InputError:
        count = len(record.cells)
        return InputError(
            f"{self._name}, line {record.line} has {count:,} cell{'s' * (count != 1)} "
            f"but the table has {width:,} column{'s' * (width != 1)}. {remedy}"
        )


def _sampled(rows: list[Record], width: int) -> list[list[str]]:
    full = [row.cells for row in rows if len(row.cells) == width]
    return full[:: len(full) // _SAMPLED_ROWS + 1]


def _lines(text: str, most: int | None = None) -> list[str]:
    """With their line feeds. `str.splitlines` would also split at characters that cells may hold."""
    return [line[0] for line in islice(re.finditer(".*\n|.+", text), most)]


def _ahead(parse: Callable[[bytes], T], texts: Iterable[bytes]) -> Iterator[tuple[bytes, T]]:
    """Each text with its result. Two are parsed on other threads while the next is being read."""
    if thread_count(None) == 1:
        yield from ((text, parse(text)) for text in texts)
        return
    with ThreadPoolExecutor(2) as pool:
        waiting = []
        for text in texts:
            waiting.append((text, pool.submit(parse, text)))
            if len(waiting) > 2:
                earliest, parsed = waiting.pop(0)
                yield earliest, parsed.result()
        yield from ((text, parsed.result()) for text, parsed in waiting)
