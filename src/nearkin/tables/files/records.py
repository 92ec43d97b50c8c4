"""JSON, whose rows name and type their own cells, a batch at a time."""

import json
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.frames import batch_of, from_records
from nearkin.tables.lazy import Batch
from nearkin.tables.parsing.cells import name_key

_KEY = r'"[^"]*"\s*:'
_FEW_KEYS = 30  # cost little, however many rows lack them
_SAMPLING_STEP = 13  # lines; a prime, so that it falls in step with no pattern of the rows
_REMEMBERED_KEYS = 1000  # remembering all would be quadratic if each row brings one


def json_batches(blocks: Iterable[bytes], name: str, needed: Container[str]) -> Iterator[Batch]:
    """A key that a whole batch leaves out is missing, not absent, if it came early or is `needed`."""
    first = 1
    names: dict[str, None] = {}
    for block in blocks:
        lines = block.decode().removesuffix("\n").split("\n")
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        batch = _flat_objects(block, lines, len(numbers)) or from_records(
            [_object(lines[number - first], name, number) for number in numbers]
        )
        columns = dict(batch.columns)
        for key in columns:
            if len(names) < _REMEMBERED_KEYS or (needed and name_key(key) in needed):
                names[key] = None
        nulls = pl.Series(dtype=pl.String).clear(len(numbers))
        yield Batch([*(dict.fromkeys(names, nulls) | columns).items()], np.array(numbers, int), batch.filled)
        first += len(lines)


def json_array(text: bytes, name: str) -> Batch:
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a readable JSON array ({error}). Save it again.") from error
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {number} is not a JSON object. Write each row as one object.")
    return from_records(records)


def _flat_objects(block: bytes, lines: list[str], count: int) -> Batch | None:
    """The quick way, for lines without nesting. If rows keep bringing new keys, it takes quadratic time."""
    if b"[" in block or not block.count(b"{") == count > 0:
        return None
    keys = pl.Series(lines[::_SAMPLING_STEP]).str.extract_all(_KEY)
    if keys.explode().n_unique() <= _FEW_KEYS + 2 * keys.list.len().sum() / len(keys):
        with suppress(pl.exceptions.PolarsError):
            if len(frame := pl.read_ndjson(block, infer_schema_length=None)) == count:
                return batch_of(frame)._replace(filled=sum(cells.count() for cells in frame))
    return None


def _object(line: str, name: str, number: int) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    raise InputError(f"{name}, line {number} is not a JSON object. Write each row as one object on one line.")
