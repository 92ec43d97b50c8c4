"""JSON and Parquet, which name and type their own columns, a batch at a time."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError
from nearkin.tables.files import limits
from nearkin.tables.frames import Columns, columns_of, from_records

_BATCH_CELLS = 1 << 20


def json_batches(blocks: Iterable[bytes], name: str) -> Iterator[tuple[Columns, Ints]]:
    first = 1
    names: dict[str, None] = {}
    for block in blocks:
        lines = block.decode().removesuffix("\n").split("\n")
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        columns = dict(
            _flat_objects(block, len(numbers))
            or from_records([_object(lines[number - first], name, number) for number in numbers])
        )
        names |= dict.fromkeys(columns)  # a key that a whole batch leaves out is missing, not absent
        nulls = pl.Series(dtype=pl.String).clear(len(numbers))
        yield [(key, columns.get(key, nulls)) for key in names], np.array(numbers, np.int64)
        first += len(lines)


def json_array(text: bytes, name: str) -> tuple[Columns, Ints]:
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a readable JSON array ({error}). Save it again.") from error
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {number} is not a JSON object. Write each row as one object.")
    return from_records(records), np.arange(len(records)) + 1


def _flat_objects(block: bytes, count: int) -> Columns | None:
    """The quick way, for lines without nesting."""
    if b"[" not in block and block.count(b"{") == count > 0:
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(block, infer_schema_length=None)
            if len(frame) == count:
                return columns_of(frame)
    return None


def _object(line: str, name: str, number: int) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    raise InputError(f"{name}, line {number} is not a JSON object. Write each row as one object on one line.")


def parquet_batches(source: Path | bytes, name: str, whole: bool) -> Iterator[tuple[Columns, Ints]]:
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        width = len(scan.collect_schema())
        limits.check_columns(name, width)
        count = scan.select(pl.len()).collect().item()
        if whole:
            limits.check_held(name, 8 * width * count)
        step = max(1000, (16 if whole else 1) * _BATCH_CELLS // max(width, 8))
        for start in range(0, max(count, 1), step):
            frame = scan.slice(start, step).collect()
            yield columns_of(frame), np.arange(len(frame)) + start + 1
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{name} is not a readable Parquet file ({reason}). Copy or save it again."
        ) from error
