"""The one reader: a path, standard input or a data frame to a table, whole or in batches."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError
from nearkin.tables.columns import Column
from nearkin.tables.files import limits
from nearkin.tables.files.delimited import Delimited
from nearkin.tables.files.layout import Grid, data_blocks, find_layout
from nearkin.tables.files.opening import decoded, not_text, opened
from nearkin.tables.files.records import json_array, json_batches, parquet_batches
from nearkin.tables.frames import Columns, columns_of
from nearkin.tables.options import DEFAULTS, ReadOptions
from nearkin.tables.parsing.cells import name_key, trim
from nearkin.tables.parsing.inference import Habits
from nearkin.tables.parsing.numbers import UNKNOWN_MARKS, file_marks
from nearkin.tables.table import Table

_BLOCK_BYTES = 4 << 20  # the fastest to parse
_BATCH_BYTES = 1 << 20  # keeps the memory of a streamed job small
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_LINES = re.compile(r'\s*\{\s*["}]')
_JSON_ARRAY = re.compile(r"\s*\[" + _JSON_LINES.pattern)
_OTHER_FORMATS = (
    b"ARROW1",
    b"SQLite f",
    b"\x80\x04\x95",
    b"\x80\x05\x95",
    b"\x93NUMPY",
    b"$FL2",
    b"<stata_d",
)
_OTHER_COMPRESSION = re.compile(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf")


def read_table(source: object, options: ReadOptions = DEFAULTS, *, expect: Sequence[Column] = ()) -> Table:
    """Read a whole table. `expect`, the columns that a model stored, helps to find the header."""
    batches, size = [], 0.0
    for batch in _batches(source, options, expect, whole=True):
        batches.append(batch)
        size += 16 * len(batch) * len(batch.cells) + sum(c.estimated_size() for c in batch.cells.values())
        limits.check_held(batch.name, size)
    if len(batches) == 1:
        return batches[0]
    names = dict.fromkeys(name for batch in batches for name in batch.cells)
    cells = {name: _joined(name, batches) for name in names}
    return replace(batches[0], cells=cells, rows=np.concatenate([batch.rows for batch in batches]))


def read_batches(
    source: object, options: ReadOptions = DEFAULTS, *, expect: Sequence[Column] = ()
) -> Iterator[Table]:
    """Read a table in bounded memory. There is at least one batch, which may have no rows."""
    return _batches(source, options, expect, whole=False)


def _batches(source: object, options: ReadOptions, expect: Sequence[Column], whole: bool) -> Iterator[Table]:
    if isinstance(source, Table):
        yield source
    elif isinstance(source, str | os.PathLike):
        yield from _file_batches(
            None if str(source) == "-" else Path(source).expanduser(), options, expect, whole
        )
    else:
        columns = columns_of(source)
        lengths = {len(cells) for _, cells in columns}
        if len(lengths) > 1:
            raise InputError(f"The columns have from {min(lengths)} to {max(lengths)} rows. Make them equal.")
        blank = Table("the table", {}, np.arange(0), habits=Habits(options))
        yield from _named([(columns, np.arange(max(lengths, default=0)) + 1)], blank, expect)


def _file_batches(
    path: Path | None, options: ReadOptions, expect: Sequence[Column], whole: bool
) -> Iterator[Table]:
    name = "standard input" if path is None else path.name or str(path)
    blank = Table(name, {}, np.arange(0), habits=Habits(options))
    with opened(path, name) as stream:
        magic = stream.peek(8)[:8]
        pieces = iter(lambda: stream.read(1 << 24), b"")
        if magic.startswith(b"PAR1") and b"\0" in stream.peek(64):
            in_place = path is not None and path.is_file() and path.suffix.lower() != ".gz"
            data = path.absolute() if path and in_place else _all_of(pieces, name)
            yield from _named(parquet_batches(data, name, whole), blank, expect)
        elif magic.startswith(_WORKBOOK):
            from nearkin.tables.files.sheets import Sheet

            sheet = Sheet(_all_of(pieces, name), name, options.sheet, options.header)
            blank.habits.marks = UNKNOWN_MARKS  # for numbers that were typed in as text
            yield from _laid_out(sheet, blank, expect)
        elif magic.startswith(_OTHER_FORMATS):
            raise InputError(f"{name} is in another program's own format. Export it as CSV or Parquet.")
        elif _OTHER_COMPRESSION.match(magic):
            raise InputError(f"{name} is compressed, but not with gzip. Decompress it first.")
        else:
            with decoded(stream, name, options.encoding, _BLOCK_BYTES if whole else _BATCH_BYTES) as blocks:
                yield from _text_batches(blocks, replace(blank, unit="line"), expect)


def _text_batches(blocks: Iterator[bytes], blank: Table, expect: Sequence[Column]) -> Iterator[Table]:
    name, options = blank.name, blank.habits.options
    head = next(blocks, b"").decode()
    if head[:1000].count("\0") > len(head[:1000]) / 4:
        raise not_text(name, options.encoding)
    if not head.strip():
        raise _empty(name)
    if _JSON_ARRAY.match(head):
        text = _all_of(chain([head.encode()], blocks), name)
        return _named([json_array(text, name)], replace(blank, unit="row"), expect)
    if name.lower().endswith((".jsonl", ".ndjson")) or _JSON_LINES.match(head):
        return _named(json_batches(chain([head.encode()], blocks), name), blank, expect)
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
    layout = find_layout(grid.top, where, blank.habits.options.header, expect)
    batches = (
        (list(zip(layout.names or [""] * len(columns), columns, strict=True)), lines)
        for columns, lines in data_blocks(grid.blocks(layout), layout, where, expect)
    )
    blank = replace(blank, numbered=layout.names is None)
    yield from _named(batches, blank, expect, header=f"{where} {layout.start - 1}")


def _named(
    batches: Iterable[tuple[Columns, Ints]], blank: Table, expect: Sequence[Column], header: str = ""
) -> Iterator[Table]:
    """Tables like `blank`. A column without a name gets its number, and is dropped if it is empty too."""
    needed = {column.key for column in expect}
    for columns, rows in batches:
        limits.check_columns(blank.name, len(columns))
        written = [trim(name) for name, _ in columns]
        cells: dict[str, pl.Series] = {}
        for number, (name, (_, column)) in enumerate(zip(written, columns, strict=True), 1):
            if not name:
                name = str(number) if blank.numbered else f"column {number}"
                if not (blank.numbered or name in needed or _has_text(column)):
                    continue
            if name in cells and (not needed or name_key(name) in needed):
                raise InputError(
                    f"{header or blank.name}: column {number} repeats the name {name!r}. "
                    "Rename or delete one of the two."
                )
            cells[name] = column
        yield replace(blank, cells=cells, rows=rows)


def _has_text(cells: pl.Series) -> bool:
    return bool((cells.cast(pl.String).str.strip_chars() != "").any())


def _joined(name: str, batches: list[Table]) -> pl.Series:
    """JSON Lines may give a column another type in each batch, or leave it out of some."""
    parts = [b.cells[name] if name in b.cells else pl.Series().clear(len(b)) for b in batches]
    types = {part.dtype for part in parts if part.null_count() < len(part)} or {parts[0].dtype}
    if len(types) > 1:
        types = {pl.Float64() if all(kind.is_numeric() for kind in types) else pl.String()}
    (shared,) = types
    return pl.concat([part if part.dtype == shared else part.cast(shared) for part in parts])
