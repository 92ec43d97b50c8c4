"""JSON, whose rows name and type their own cells, a batch at a time."""

import json
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError
from nearkin.tables.frames import Columns, columns_of, from_records
from nearkin.tables.parsing.cells import name_key

_KEY = r'"[^"]*"\s*:'
_FEW_KEYS = 50  # cost little, however many rows lack them
_REMEMBERED_KEYS = 1000  # remembering all would be quadratic if each row brings one


def json_batches(
    blocks: Iterable[bytes], name: str, needed: Container[str]
) -> Iterator[tuple[Columns, Ints]]:
    """A key that a whole batch leaves out is missing, not absent, if it came early or is `needed`."""
    first = 1
    names: dict[str, None] = {}
    for block in blocks:
        lines = block.decode().removesuffix("\n").split("\n")
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        columns = dict(
            _flat_objects(block, len(numbers))
            or from_records([_object(lines[number - first], name, number) for number in numbers])
        )
        for key in columns:
            if len(names) < _REMEMBERED_KEYS or (needed and name_key(key) in needed):
                names[key] = None
        nulls = pl.Series(dtype=pl.String).clear(len(numbers))
        yield list((dict.fromkeys(names, nulls) | columns).items()), np.array(numbers, np.int64)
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
    if b"[" not in block and block.count(b"{") == count > 0 and _share_their_keys(block, count):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(block, infer_schema_length=None)
            if len(frame) == count:
                return columns_of(frame)
    return None


def _share_their_keys(block: bytes, count: int) -> bool:
    """If rows keep bringing new keys, Polars takes quadratic time, even to list them."""
    pieces = pl.Series([block.decode()]).str.extract_all(_KEY).explode()
    return pieces.n_unique() <= _FEW_KEYS + 2 * len(pieces) / count


def _object(line: str, name: str, number: int) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    raise InputError(f"{name}, line {number} is not a JSON object. Write each row as one object on one line.")
