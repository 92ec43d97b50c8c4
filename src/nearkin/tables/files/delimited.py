"""Separated text to blocks of cells.

Polars reads a block that is strict CSV with one full row on each line. Any other block goes to Python's
slower reader, which takes stray quotation marks and says on which line each row starts.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError
from nearkin.tables.files import limits
from nearkin.tables.files.layout import TOP_ROWS, Block, Layout, Record
from nearkin.tables.parsing.cells import log, trim

T = TypeVar("T")

_SEPARATORS = "\t;|,"  # in order of preference: a comma may also be a decimal mark
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)")  # how a database ends its output
_R_TABLE = re.compile(r'"[^"\n]+"([ \t])"[^\n]*"\n"[^"\n]+"\1')  # how R's write.table starts


class Delimited:
    """A text file whose first block, `head`, has been read."""

    def __init__(
        self, head: str, rest: Iterator[bytes], name: str, separator: str | None, header: int | None
    ) -> None:
        self._name = name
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
        lines = _lines(head, above + 5 * TOP_ROWS)[above:]
        self.separator = separator or _find_separator(lines)
        self.top = list(islice(self._records(lines, above + 1), TOP_ROWS))
        limits.check_columns(name, max((len(record.cells) for record in self.top), default=0))

    def blocks(self, layout: Layout) -> Iterator[Block]:
        below = [record for record in self.top if record.line >= layout.start]
        widths = Counter(len(record.cells) for record in below if any(record.cells))
        names = layout.names or ["any"] * widths.most_common(1)[0][0]
        line = below[0].line if below else layout.start + "".join(names).count("\n")
        head = self._head[sum(map(len, _lines(self._head, line - 1))) :]
        texts = chain([head.encode()], self._rest)
        unfinished = ""
        for text, quick in _ahead(partial(_quick, separator=self.separator, width=len(names)), texts):
            if quick is not None and not unfinished:
                yield Block(quick.frame.get_columns(), line + quick.filled)
                line += quick.lines
                continue
            # An empty line is added, which only a cell that is still open takes in.
            lines = _lines(unfinished + text.decode())
            *records, rest = self._records([*lines, "\n"], line)
            yield self._squared(records, names)
            unfinished, line = "".join(lines[rest.line - line :]), rest.line
        if unfinished:
            raise InputError(
                f"{self._name}, line {line}: a quotation mark is never closed. Close or delete it."
            )

    def _records(self, lines: Iterable[str], first: int) -> Iterator[Record]:
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = first
        try:
            for cells in reader:
                yield Record(line, cells[:-1] if self.separator == " " and cells[-1:] == [""] else cells)
                line = first + reader.line_num
        except csv.Error as error:
            raise limits.long_cell(f"{self._name}, line {line}") from error

    def _squared(self, records: list[Record], names: list[str]) -> Block:
        """Rows of one width. A row with too many or too few cells is refused, as its cells may have moved."""
        width, named = len(names), max(i for i, name in enumerate(names, 1) if name)
        rows = [row for row in records if len(row.cells) == width or any(map(trim, row.cells))]
        if rows and len(rows[-1].cells) == 1 < width and _ROW_COUNT.fullmatch(rows[-1].cells[0]):
            rows.pop()
        short = [row for row in rows if len(row.cells) < named]
        if long := next((row for row in rows if any(map(trim, row.cells[width:]))), None):
            remedy = f"Put a cell that holds {self.separator!r} in quotes, or pass --separator or --header."
            raise self._ragged(long, width, remedy)
        if short:
            # Some programs leave out the empty cells at the end of every row.
            by_habit = len(short) > 1 and all(len(row.cells) > 1 and row.cells[-1] for row in rows)
            if not by_habit:
                raise self._ragged(short[0], width, "Complete the row, or delete it if it is a note.")
            message = "%s: %d rows, from line %d, end early. The cells they lack count as missing."
            log.warning(message, self._name, len(short), short[0].line)
        blanks = [""] * width
        cells = [row.cells if len(row.cells) == width else (row.cells + blanks)[:width] for row in rows]
        columns = zip(*cells, strict=True) if rows else [()] * width
        series = [pl.Series(column, dtype=pl.String).replace("", None) for column in columns]
        return Block(series, np.array([row.line for row in rows], np.int64))

    def _ragged(self, record: Record, width: int, remedy: str) -> InputError:
        count = len(record.cells)
        return InputError(
            f"{self._name}, line {record.line} has {count:,} cell{'s' * (count != 1)} "
            f"but the table has {width:,} column{'s' * (width != 1)}. {remedy}"
        )


def _lines(text: str, most: int | None = None) -> list[str]:
    """With their line feeds. `str.splitlines` would also split at characters that cells may hold."""
    return [line[0] for line in islice(re.finditer(".*\n|.+", text), most)]


def _ahead(parse: Callable[[bytes], T], texts: Iterable[bytes]) -> Iterator[tuple[bytes, T]]:
    """Each text with its result. Two are parsed on other threads while the next is being read."""
    with ThreadPoolExecutor(2) as pool:
        waiting = []
        for text in texts:
            waiting.append((text, pool.submit(parse, text)))
            if len(waiting) > 2:
                earliest, parsed = waiting.pop(0)
                yield earliest, parsed.result()
        yield from ((text, parsed.result()) for text, parsed in waiting)


class _Parsed(NamedTuple):
    frame: pl.DataFrame
    lines: int
    filled: Ints  # the lines that hold the rows, from 0


def _quick(text: bytes, separator: str, width: int) -> _Parsed | None:
    """None unless each line is blank or plainly one full row."""
    characters = np.frombuffer(text, np.uint8)
    ends = characters == ord("\n")
    lines = int(np.count_nonzero(ends))
    filled = np.arange(lines)
    if width > 1 and (ends[:1].any() or (ends[1:] & ends[:-1]).any()):
        blank = ends & np.append(True, ends[:-1])
        text, filled = characters[~blank].tobytes(), np.flatnonzero(~blank[ends])
    frame = _strict(text, separator, width, len(filled))
    return None if frame is None else _Parsed(frame, lines, filled)


def _strict(text: bytes, separator: str, width: int, rows: int) -> pl.DataFrame | None:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    if not text:
        return pl.DataFrame(schema=schema)
    if separator == " " or not separator.isascii() or len(text) < rows * width:
        return None
    if len(text) > limits.CELL_CHARACTERS and max(map(len, text.split(b"\n"))) > limits.CELL_CHARACTERS:
        return None
    quoted = b'"' in text
    if quoted and _has_spaced_quote(text, separator):  # Polars would keep such a cell's quotation marks
        return None
    # Polars would take a leading x for a sign of compression, and would drop a leading byte-order mark.
    guarded = text[:1] in b"x\xef"
    try:
        frame = pl.read_csv(
            b"\n" + text if guarded else text,
            skip_lines=int(guarded),
            has_header=False,
            separator=separator,
            schema=schema,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if len(frame) != rows:
        return None
    if frame[:, -1].has_nulls():  # Polars fills up a short row in silence
        surplus = np.count_nonzero(np.frombuffer(text, np.uint8) == ord(separator)) - rows * (width - 1)
        if quoted:
            surplus -= sum(frame.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
        if surplus:
            return None
    return frame


def _has_spaced_quote(text: bytes, separator: str) -> bool:
    # A quick look at every pair of bytes spares most blocks the slow pattern.
    pairs = (np.frombuffer(text, "<u2", (len(text) - start) // 2, start) for start in (0, 1))
    if not any((pair == int.from_bytes(b' "', "little")).any() for pair in pairs):
        return False
    return bool(re.search(rf'(?m)(?:^|{re.escape(separator)}) +"'.encode(), text))


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the largest share of rows one width."""
    lines = [line for line in lines if line.strip()][:TOP_ROWS]
    if (
        len(lines) > 1
        and "," not in lines[0]
        and all(re.fullmatch(r"-?\d+(,\d+)?\n?", line) for line in lines[1:])
    ):
        return ";"  # one column, with decimal commas

    def agreement(separator: str) -> float:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            rows = csv.reader(
                (line.strip(" \n") for line in lines), delimiter=separator, skipinitialspace=True
            )
            widths.update(map(len, rows))
        return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return " " if len(lines) > 1 and agreement(" ") == 1 else ","
