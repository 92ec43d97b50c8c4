"""Results to CSV, Parquet or JSON Lines, a batch at a time, or to the caller's kind of table."""

import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from math import isqrt
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from nearkin.runtime.errors import InputError
from nearkin.runtime.text import printable
from nearkin.runtime.words import shorten
from nearkin.storage.atomic import FilePath, whole_file
from nearkin.tables.frames import is_pandas
from nearkin.tables.parsing.cells import TEXT_TYPES, log

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"
_QUOTED_CHARACTERS = 40  # keep a warning short
_GROUP_ROWS, _GROUP_CELLS = 1 << 17, 1 << 21  # of a Parquet row group, which is built in memory
# The writer keeps a footer entry for every row group, each as costly as this many rows of one group.
# Groups of sqrt(_FOOTER_ROWS * rows) rows balance the two costs.
_FOOTER_ROWS = 300
_HARMLESS = r"^[+-]+$|^[+-][0-9.,]+(?:[eE][+-]?[0-9]+)?%?$"


def write_table(batches: pl.DataFrame | Iterable[pl.DataFrame], path: FilePath | None) -> None:
    """Write in the format that the extension names. With no path, or "-", CSV goes to standard output."""
    check_format(path)
    if isinstance(batches, pl.DataFrame):
        batches = [batches]
    if path is None or str(path) == "-":
        sys.stdout.flush()
        _write_csv(batches, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        with whole_file(path) as file:
            _WRITERS[Path(path).suffix.lower()](batches, file)


def check_format(path: FilePath | None) -> None:
    if path is not None and Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot write a table as {path}. End the name in .csv, .tsv, .parquet or .jsonl.")


def like(frame: pl.DataFrame, source: Any) -> Any:
    """`frame` as the kind of table that `source` is. A pandas result with as many rows keeps its index."""
    from narwhals.dependencies import is_pyarrow_table

    if is_pyarrow_table(source):
        return frame.to_arrow()
    if not is_pandas(source):
        return frame
    # Through NumPy, since pandas may be installed without pyarrow.
    columns = {column.name: _as_array(column) for column in frame}
    index = source.index.copy() if len(frame) == len(source) else None
    return sys.modules["pandas"].DataFrame(columns, index, copy=False)


def _as_array(cells: pl.Series) -> Any:
    """Whole numbers with gaps would turn into floats, and long ids would lose digits."""
    if cells.dtype.is_integer() and cells.has_nulls():
        return sys.modules["pandas"].array(cells.to_list(), dtype=str(cells.dtype))
    return cells.to_numpy(writable=True)


def _write_csv(batches: Iterable[pl.DataFrame], file: BinaryIO, separator: str = ",") -> None:
    on_terminal, marked = file.isatty(), list[str]()

    def safe(cells: pl.Series) -> pl.Series:
        """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
        cells = cells.cast(pl.String).replace("", None)
        if (runs := cells.str.contains(_FORMULA)).any():
            runs &= ~cells.str.contains(_HARMLESS)
            marked[:] = marked or cells.filter(runs).head(1)
            cells = ("'" + cells).zip_with(runs, cells).alias(cells.name)
        return cells.map_elements(printable, pl.String) if on_terminal else cells

    # Polars writes to a buffer, so that a full disk or a closed pipe raises Python's usual errors.
    for number, batch in enumerate(batches):
        buffer = io.BytesIO()
        if number == 0:
            names = safe(pl.Series(batch.columns)).to_frame().transpose()
            names.write_csv(buffer, include_header=False, separator=separator)
        columns = (safe(c) if c.dtype.base_type() in TEXT_TYPES else c for c in batch)
        pl.DataFrame(list(columns)).write_csv(buffer, include_header=False, separator=separator)
        file.write(buffer.getbuffer())
    if marked:
        file.flush()  # on a terminal, the warning comes below the table
        log.warning(
            "Warning: text that a spreadsheet would run as a formula, such as %r, now starts with an "
            "apostrophe and no longer matches the input. Write .parquet or .jsonl to keep it as it is.",
            shorten(marked[0], _QUOTED_CHARACTERS),
        )


def _write_json_lines(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for batch in batches:
        file.write(batch.write_ndjson().encode())


def _write_parquet(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    # Polars cannot append to a Parquet file, and the size of its row groups depends on the number of rows.
    with tempfile.TemporaryDirectory() as folder:
        parts, rows, empty = [], 0, pl.DataFrame()
        for number, batch in enumerate(batches):
            parts.append(Path(folder, f"{number}.arrow"))
            batch.write_ipc(parts[-1], compression="lz4")
            rows, empty = rows + len(batch), pl.concat([empty, batch.clear()], how="diagonal_relaxed")
        frames = (pl.concat([empty, pl.read_ipc(p.read_bytes())], how="vertical_relaxed") for p in parts)
        whole = register_io_source(lambda *_: frames, schema=empty.schema)
        group = min(_GROUP_ROWS, max(_GROUP_CELLS // empty.width, isqrt(_FOOTER_ROWS * rows)))
        os.environ.setdefault("POLARS_INFLIGHT_SINK_MORSEL_LIMIT", "1")  # one row group in memory at a time
        try:
            whole.sink_parquet(file, row_group_size=group)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error)) from error


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO], None]] = {
    "": _write_csv,
    ".csv": _write_csv,
    ".txt": _write_csv,
    ".tsv": partial(_write_csv, separator="\t"),
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".parquet": _write_parquet,
}
