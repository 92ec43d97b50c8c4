"""The one reader: a file, a folder, standard input or a data frame to a table, whole or in batches."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.columns import Column
from nearkin.tables.files import archives, limits, signatures
from nearkin.tables.files.delimited import Delimited
from nearkin.tables.files.folders import PARQUET_MAGIC
from nearkin.tables.files.layout import Grid, data_blocks, find_layout
from nearkin.tables.files.opening import decoded, decompressed, not_text, opened
from nearkin.tables.files.parquet import ParquetPart, parquet_batches, parts_of
from nearkin.tables.files.records import json_array, json_batches
from nearkin.tables.frames import batch_of
from nearkin.tables.joining import joined
from nearkin.tables.lazy import Batch, Cells, LazyColumns, built
from nearkin.tables.options import DEFAULTS, ReadOptions
from nearkin.tables.parsing.cells import name_key, trim, trimmed
from nearkin.tables.parsing.numbers import UNKNOWN_MARKS, file_marks
from nearkin.tables.parsing.values import Habits
from nearkin.tables.table import Table
from nearkin.tables.totals import check_totals

_BLOCK_BYTES = 4 << 20  # the fastest to parse
_PIECE_BYTES = 16 << 20  # of a file that is held whole, between checks of its size
_GLANCED_CHARACTERS = 1000  # of which UTF-16 without its encoding shows every other as a zero
_BATCH_BYTES = 1 << 20  # keeps the memory of a streamed job small


def read_table(source: object, options: ReadOptions = DEFAULTS, *, expect: Sequence[Column] = ()) -> Table:
    """Read a whole table. `expect`, the columns that a model stored, helps to find the header."""
    return _checked(joined(_batches(source, options, expect, whole=True)), source, expect)


def read_batches(
    source: object, options: ReadOptions = DEFAULTS, *, expect: Sequence[Column] = ()
) -> Iterator[Table]:
    """Read a table in bounded memory. There is at least one batch, which may have no rows."""
    return (_checked(batch, source, expect) for batch in _batches(source, options, expect, whole=False))


def _checked(table: Table, source: object, expect: Sequence[Column]) -> Table:
    if isinstance(source, str | os.PathLike):
        check_totals(table, expect)
    return table


def _batches(source: object, options: ReadOptions, expect: Sequence[Column], whole: bool) -> Iterator[Table]:
    if isinstance(source, Table):
        yield source
    elif isinstance(source, ParquetPart):
        yield from _named(parquet_batches([source], source.name, whole), _blank(source.name, options), expect)
    elif isinstance(source, str | os.PathLike):
        path = None if str(source) == "-" else Path(source).expanduser()
        blank = _blank("standard input" if path is None else path.name or str(path), options)
        if path is not None and str(source) and os.path.isdir(path):  # noqa: PTH112  (it never raises)
            yield from _named(
                parquet_batches(list(parts_of(path).values()), blank.name, whole), blank, expect
            )
        else:
            with opened(path, blank.name) as stream:
                yield from _file_batches(stream, path, blank, expect, whole)
    else:
        yield from _named([batch_of(source)], _blank("the table", options), expect)


def _blank(name: str, options: ReadOptions) -> Table:
    return Table(name, LazyColumns({}), np.arange(0), habits=Habits(options))


def _file_batches(
    stream: Any, path: Path | None, blank: Table, expect: Sequence[Column], whole: bool, zipped: bool = False
) -> Iterator[Table]:
    name, options, start = blank.name, blank.habits.options, stream.peek(1)
    pieces = iter(lambda: stream.read(_PIECE_BYTES), b"")
    if start.startswith(PARQUET_MAGIC) and b"\0" in start:
        in_place = path is not None and path.is_file() and path.suffix.lower() != ".gz"
        part = ParquetPart(path.absolute() if path and in_place else _all_of(pieces, name), name)
        yield from _named(parquet_batches([part], name, whole), blank, expect)
    elif start.startswith((*signatures.ZIP, signatures.OLD_WORKBOOK)):
        data = _all_of(pieces, name)
        if data.startswith(signatures.OLD_WORKBOOK) or (member := archives.only_table(data, name)) is None:
            from nearkin.tables.files.sheets import Sheet

            blank.habits.marks = UNKNOWN_MARKS  # for numbers that were typed in as text
            yield from _laid_out(Sheet(data, name, options.sheet, options.header), blank, expect)
        elif zipped:
            raise InputError(f"{name} is a zip archive inside another. Unpack it first.")
        else:
            with archives.readable(name), decompressed(member, name, len(data)) as inner:
                name = f"{name}/{member.name}"
                yield from _file_batches(inner, None, replace(blank, name=name), expect, whole, zipped=True)
    else:
        signatures.refuse_other_formats(start, name)
        with decoded(stream, name, options.encoding, _BLOCK_BYTES if whole else _BATCH_BYTES) as blocks:
            yield from _text_batches(blocks, replace(blank, unit="line"), expect)


def _text_batches(blocks: Iterator[bytes], blank: Table, expect: Sequence[Column]) -> Iterator[Table]:
    name, options = blank.name, blank.habits.options
    first = next(blocks, b"")
    head, everything = first.decode(), chain([first], blocks)
    if (start := head[:_GLANCED_CHARACTERS]).count("\0") > len(start) / 4:
        raise not_text(name, options.encoding)
    if not head.strip():
        raise _empty(name)
    if signatures.JSON_ARRAY.match(head):
        return _named([json_array(_all_of(everything, name), name)], replace(blank, unit="row"), expect)
    if name.lower().endswith((".jsonl", ".ndjson")) or signatures.JSON_LINES.match(head):
        return _named(json_batches(everything, name, {column.key for column in expect}), blank, expect)
    if signatures.ARFF.match(head):
        from nearkin.tables.files.arff import arff_batches

        return _named(arff_batches(everything, name), blank, expect)
    grid = Delimited(head, blocks, name, options.separator, options.header)
    blank.habits.marks = file_marks([row.cells for row in grid.top], grid.separator)
    return _laid_out(grid, blank, expect)


def _all_of(pieces: Iterable[bytes], name: str) -> bytes:
    data = bytearray()
    for piece in pieces:
        data += piece
        limits.check_held(name, len(data))
    return bytes(data)


def _empty(name: str) -> InputError:
    return InputError(f"{name} is empty. Save or export the table again.")


def _laid_out(grid: Grid, blank: Table, expect: Sequence[Column]) -> Iterator[Table]:
    if not any(trim(cell) for record in grid.top for cell in record.cells):
        raise _empty(blank.name)
    where = f"{blank.name}, {blank.unit}"
    layout = find_layout(grid, where, blank.habits.options.header, expect)
    batches = (
        Batch(list(zip(layout.names or [""] * len(columns), columns, strict=True)), lines)
        for columns, lines in data_blocks(grid.blocks(layout), layout, where, expect)
    )
    blank = replace(blank, numbered=layout.names is None)
    yield from _named(batches, blank, expect, header=f"{where} {layout.start - 1}")


def _named(
    batches: Iterable[Batch], blank: Table, expect: Sequence[Column], header: str = ""
) -> Iterator[Table]:
    """Tables like `blank`. A column without a name gets its number, and is dropped if it is empty too."""
    needed = {column.key for column in expect}
    for columns, rows, filled in batches:
        if filled is None:  # of rows that name their own keys, only those that are used count
            limits.check_columns(blank.name, len(columns))
        cells: dict[str, Cells] = {}
        for number, (written, column) in enumerate(columns, 1):
            if not (name := trim(written)):
                name = str(number) if blank.numbered else f"column {number}"
                if not (
                    blank.numbered or name in needed or (trimmed(built(column).cast(pl.String)) != "").any()
                ):
                    continue
            if name in cells and (not needed or name_key(name) in needed):
                raise InputError(
                    f"{header or blank.name}: column {number} repeats the name {name!r}. "
                    "Rename or delete one of the two."
                )
            cells[name] = column
        yield replace(blank, cells=LazyColumns(cells), rows=rows, filled=filled)
