"""Parquet files, and folders of them, a batch at a time."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, option
from nearkin.tables.files import limits
from nearkin.tables.files.folders import part_paths
from nearkin.tables.files.panics import no_panic_text
from nearkin.tables.frames import plain
from nearkin.tables.lazy import Batch, Cells

_BATCH_CELLS, _WHOLE_CELLS = 1 << 20, 1 << 24  # a streamed job stays small; a whole read is quick
_FEWEST_ROWS, _FEWEST_COLUMNS = 1000, 8  # bound a very wide and a very narrow table's batches
_CELL_BYTES = 8  # of a number; text takes more
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, OverflowError)


class ParquetPart(NamedTuple):
    """A file, and the one value of each column that its folders name, as in `year=2024/`."""

    source: Path | bytes
    name: str
    partition: Sequence[pl.Series] = ()


def parts_of(folder: str | os.PathLike[str]) -> dict[Path, ParquetPart]:
    """A folder's parts in order, by their paths within it."""
    root = Path(folder).expanduser().absolute()
    if not root.is_dir():
        raise InputError(f"{folder} is not a folder. Name a folder of Parquet parts.")
    paths = [path.relative_to(root) for path in part_paths(root)]
    named = [dict(name.split("=", 1) for name in path.parent.parts if "=" in name) for path in paths]
    keys = dict.fromkeys(key for values in named for key in values)
    columns = [_partition_column(key, [values.get(key, _NO_VALUE) for values in named]) for key in keys]
    return {
        path: ParquetPart(root / path, (root.name / path).as_posix(), [cells[i : i + 1] for cells in columns])
        for i, path in enumerate(paths)
    }


def _partition_column(key: str, values: list[str]) -> pl.Series:
    """Of a type that spells every value as the folders do, so 007 stays text."""
    text = pl.Series(
        unquote(key), [None if each == _NO_VALUE else unquote(each) for each in values], pl.String
    )
    lower = text.str.to_lowercase()
    if lower.drop_nulls().is_in(["true", "false"]).all():
        return lower == "true"
    for kind in (pl.Int64, pl.Float64):
        typed = text.cast(kind, strict=False)
        if typed.cast(pl.String).str.strip_suffix(".0").equals(text.str.strip_suffix(".0")):
            return typed
    return text


def _in_known_zone(cells: pl.Series) -> pl.Series:
    """The same moments in UTC, if their zone has no name that Polars could work with."""
    if isinstance(kind := cells.dtype, pl.Datetime) and kind.time_zone:
        try:
            ZoneInfo(kind.time_zone)
        except (KeyError, ValueError, OSError):
            return cells.to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
    return cells


class ParquetFile:
    """A part whose footer has been read. A column that cannot be read fails only when it is asked for."""

    def __init__(self, part: ParquetPart) -> None:
        self._part, self._one_by_one = part, False
        try:
            self._open(part.source)
        except InputError as error:
            if not isinstance(error.__cause__, pl.exceptions.PanicException):
                raise
            # Polars panics at an Arrow type that it lacks. With the Arrow schema hidden, it uses Parquet's.
            data = part.source if isinstance(part.source, bytes) else part.source.read_bytes()
            self._open(b"ARROW:unused".join(data.rsplit(b"ARROW:schema", 1)))
        self._partition = {cells.name: cells for cells in part.partition if cells.name not in self._places}
        self.names = [*self._places, *self._partition]

    def _open(self, source: Path | bytes) -> None:
        with self._reading():
            self._scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            self._places = {name: place for place, name in enumerate(self._scan.collect_schema())}
            self.rows: int = self._scan.select(pl.len()).collect().item()

    def saved_index(self) -> list[object]:
        """The columns in which pandas or Dask saved a data frame's index."""
        with self._reading():
            about = pl.read_parquet_metadata(self._part.source)
            return list(json.loads(about.get("pandas", "{}")).get("index_columns", []))

    def column(self, name: str, start: int, count: int) -> pl.Series:
        """These rows of one column, in the file's own type."""
        if name in self._partition:
            return self._partition[name].new_from_index(0, count)
        if name not in self._places:
            raise InputError(
                f"{self._part.name} lacks the column {name!r}, which other parts have. "
                f"Save the parts with the same columns, or leave this one out with {option('exclude')}."
            )
        with self._reading(name):  # by place, since Polars reads some names as patterns
            return self._collected(self._scan.select(pl.nth(self._places[name])), start, count)[0]

    def columns(self, names: Sequence[str], start: int, count: int) -> list[tuple[str, Cells]]:
        ready: dict[str, Cells] = {}
        if not self._one_by_one:
            with suppress(InputError), self._reading():
                flat = self._scan.select(~pl.selectors.nested())  # lists are slow to turn into text
                ready = {cells.name: plain(cells) for cells in self._collected(flat, start, count)}
            self._one_by_one = not ready
        return [(name, ready.get(name, partial(self._late, name, start, count))) for name in names]

    def _collected(self, scan: pl.LazyFrame, start: int, count: int) -> list[pl.Series]:
        frame = scan.slice(start, count).collect()
        if len(frame) != count:
            raise ValueError("it holds another number of rows than it declares")
        return list(map(_in_known_zone, frame))

    def _late(self, name: str, start: int, count: int) -> pl.Series:
        cells = self.column(name, start, count)
        with self._reading(name):
            return plain(cells)

    @contextmanager
    def _reading(self, column: str | None = None) -> Iterator[None]:
        try:
            with no_panic_text():
                yield
        except _FAILURES as error:
            is_panic = isinstance(error, pl.exceptions.PanicException)
            reason = "it is damaged, or has an unknown type" if is_panic else str(error).partition("\n")[0]
            where = "" if column is None else f" in column {column!r}"
            remedy = f", or leave the column out with {option('exclude')}" if where else ""
            raise InputError(
                f"{self._part.name} is not a readable Parquet file{where} ({reason}). "
                f"Copy or save it again{remedy}."
            ) from error


def parquet_batches(parts: Sequence[ParquetPart], name: str, whole: bool) -> Iterator[Batch]:
    """Every batch has the columns of all the parts, and the rows are numbered straight through."""
    files = [ParquetFile(part) for part in parts]
    files = [file for file in files if file.rows] or files[:1]
    names = list(dict.fromkeys(name for file in files for name in file.names))
    if whole:
        limits.check_held(name, _CELL_BYTES * len(names) * sum(file.rows for file in files))
    step = max(_FEWEST_ROWS, (_WHOLE_CELLS if whole else _BATCH_CELLS) // max(len(names), _FEWEST_COLUMNS))
    first = 1
    files.reverse()
    while files:
        file = files.pop()  # so that its footer is freed
        for start in range(0, max(file.rows, 1), step):
            count = min(step, file.rows - start)
            yield Batch(file.columns(names, start, count), np.arange(first, first + count))
            first += count
