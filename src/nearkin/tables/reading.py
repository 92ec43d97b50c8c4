"""The one reader: a file, a folder, standard input or a data frame to a table, whole or in batches."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.columns import Column
from nearkin.tables.files import archives, limits, signatures
from nearkin.tables.files.delimited import Delimited
from nearkin.tables.files.folders import PARQUET_MAGIC
from nearkin.tables.files.layout import Layout, TextRows, data_blocks, find_layout
from nearkin.tables.files.opening import decoded, decompressed, not_text, opened
from nearkin.tables.files.parquet import ParquetPart, parquet_batches, parts_of
from nearkin.tables.files.records import json_array, json_batches
from nearkin.tables.frames import batch_of
from nearkin.tables.joining import joined
from nearkin.tables.lazy import Batch, LazyColumns, built
from nearkin.tables.options import DEFAULTS, ReadOptions
from nearkin.tables.parsing.cells import name_key, trim, trimmed
from nearkin.tables.parsing.numbers import UNKNOWN_MARKS, file_marks
from nearkin.tables.parsing.values import Habits
from nearkin.tables.table import Table
from nearkin.tables.totals import check_totals

_BLOCK_BYTES = 4 << 20  # the fastest to parse
_GLANCED_CHARACTERS = 1000  # UTF-16 that is read as UTF-8 shows up to half of them as zeros
_BATCH_BYTES = 1 << 20  # keeps the memory of a streamed job small


def read_table(source: object, options: ReadOptions = DEFAULTS, *, expect: Sequence[Column] = ()) -> Table:
    """Read a whole table. `expect`, the columns that a model stored, helps to find the header."""
    table = joined(_Reader(Habits(options), expect, whole=True).tables(source))
    if isinstance(source, str | os.PathLike):
        check_totals(table, expect)
    return table


def read_batches(
    source: object, options: ReadOptions = DEFAULTS, *, expect: Sequence[Column] = ()
) -> Iterator[Table]:
    """Read a table in bounded memory. There is at least one batch, which may have no rows."""
    for number, table in enumerate(_Reader(Habits(options), expect, whole=False).tables(source)):
        if isinstance(source, str | os.PathLike):
            check_totals(table, expect, continued=number > 0)
        yield table


@dataclass
class _Reader:
    """Reads one source, and keeps what it has found out about it."""

    habits: Habits
    expect: Sequence[Column]
    whole: bool
    name: str = "the table"
    unit: str = "row"
    layout: Layout | None = None

    def tables(self, source: object) -> Iterator[Table]:
        return iter([source]) if isinstance(source, Table) else map(self._named, self._batches(source))

    def _batches(self, source: object) -> Iterator[Batch]:
        if isinstance(source, ParquetPart):
            self.name = source.name
            yield from parquet_batches([source], self.name, self.whole)
        elif isinstance(source, str | os.PathLike):
            path = None if str(source) == "-" else Path(source).expanduser()
            self.name = "standard input" if path is None else path.name or str(path)
            if path is not None and str(source) and os.path.isdir(path):  # noqa: PTH112  (it never raises)
                yield from parquet_batches(list(parts_of(path).values()), self.name, self.whole)
            else:
                with opened(path, self.name) as stream:
                    yield from self._file(stream, path)
        else:
            yield batch_of(source)

    def _file(self, stream: Any, path: Path | None, zipped: bool = False) -> Iterator[Batch]:
        name, options, start = self.name, self.habits.options, stream.peek(1)
        pieces = iter(lambda: stream.read(_BLOCK_BYTES), b"")
        if start.startswith(PARQUET_MAGIC) and b"\0" in start:
            in_place = path is not None and path.is_file() and path.suffix.lower() != ".gz"
            part = ParquetPart(path.absolute() if path and in_place else _all_of(pieces, name), name)
            yield from parquet_batches([part], name, self.whole)
        elif start.startswith((*signatures.ZIP, signatures.OLD_WORKBOOK)):
            data = _all_of(pieces, name)
            if not data.startswith(signatures.ZIP) or (member := archives.only_table(data, name)) is None:
                from nearkin.tables.files.sheets import Sheet

                self.habits.marks = UNKNOWN_MARKS  # for numbers that were typed in as text
                yield from self._laid_out(Sheet(data, name, options.sheet, options.header))
            elif zipped:
                raise InputError(f"{name} is a zip archive inside another. Unpack it first.")
            else:
                self.name = f"{name}/{member.name}"
                with archives.readable(name), decompressed(member, self.name, len(data)) as inner:
                    yield from self._file(inner, None, zipped=True)
        else:
            signatures.refuse_other_formats(start, name)
            size = _BLOCK_BYTES if self.whole else _BATCH_BYTES
            with decoded(stream, name, options.encoding, size) as blocks:
                yield from self._text(blocks)

    def _text(self, blocks: Iterator[bytes]) -> Iterable[Batch]:
        name, options, first = self.name, self.habits.options, next(blocks, b"")
        head, everything = first.decode(), chain([first], blocks)
        if (start := head[:_GLANCED_CHARACTERS]).count("\0") > len(start) / 4:
            raise not_text(name, options.encoding)
        if signatures.JSON_ARRAY.match(head):
            return [json_array(_all_of(everything, name), name)]
        self.unit = "line"
        if signatures.JSON_LINES.match(head) or (name.lower().endswith((".jsonl", ".ndjson")) and first):
            return json_batches(everything, name, {column.key for column in self.expect})
        if signatures.ARFF.match(head):
            from nearkin.tables.files.arff import arff_batches

            return arff_batches(everything, name)
        grid = Delimited(head, blocks, name, options.separator, options.header)
        self.habits.marks = file_marks([row.cells for row in grid.top], grid.separator)
        return self._laid_out(grid)

    def _laid_out(self, grid: TextRows) -> Iterator[Batch]:
        if not any(trim(cell) for record in grid.top for cell in record.cells):
            raise InputError(f"{self.name} is empty. Save or export the table again.")
        where = f"{self.name}, {self.unit}"
        self.layout = layout = find_layout(grid, where, self.habits.options.header, self.expect)
        for columns, lines in data_blocks(grid.blocks(layout), layout, where, self.expect):
            yield Batch(list(zip(layout.names or [""] * len(columns), columns, strict=True)), lines)

    def _named(self, batch: Batch) -> Table:
        """A column without a name gets its number, and is dropped if it is empty too."""
        needed = {column.key for column in self.expect}
        numbered = self.layout is not None and self.layout.names is None
        if batch.filled is None:  # of rows that name their own keys, only those that are used count
            limits.check_columns(self.name, len(batch.columns))
        cells = LazyColumns()
        for number, (written, column) in enumerate(batch.columns, 1):
            name = trim(written) or (str(number) if numbered else f"column {number}")
            is_wanted = trim(written) or numbered or name_key(name) in needed
            if not (is_wanted or (trimmed(built(column).cast(pl.String)) != "").any()):
                continue
            if name in cells and (not needed or name_key(name) in needed):
                line = f", {self.unit} {self.layout.start - 1}" if self.layout else ""
                problem = f"column {number} repeats the name {name!r}. Rename or delete one of the two."
                raise InputError(f"{self.name}{line}: {problem}")
            cells[name] = column
        return Table(self.name, cells, batch.rows, self.unit, self.habits, numbered, batch.filled)


def _all_of(pieces: Iterable[bytes], name: str) -> bytes:
    data = bytearray()
    for piece in pieces:
        data += piece
        limits.check_held(name, len(data))
    return bytes(data)
