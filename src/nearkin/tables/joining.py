"""The batches of one source, as one table."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from nearkin.tables.files import limits
from nearkin.tables.lazy import Cells, LazyColumns
from nearkin.tables.parsing.cells import TEXT_TYPES
from nearkin.tables.table import Table

_CELL_BYTES = 16  # that Polars spends on a cell of text, besides the text


def joined(source: Iterable[Table]) -> Table:
    batches, size = [], 0.0
    for batch in source:
        batches.append(batch)
        # The keys that a batch of JSON lacks share one empty column.
        ready = {id(cells): cells for cells in batch.cells.ready().values()}.values()
        size += sum(_CELL_BYTES * len(batch) + cells.estimated_size() for cells in ready)
        limits.check_held(batch.name, size)
    if len(batches) == 1:
        return batches[0]
    names = dict.fromkeys(name for batch in batches for name in batch.cells)
    columns: dict[str, Cells] = {name: partial(_column, name, batches) for name in names}
    for name in set.intersection(*(set(batch.cells.ready()) for batch in batches)):
        columns[name] = _column(name, batches)
    filled = sum(batch.filled or 0 for batch in batches) or None
    rows = np.concatenate([batch.rows for batch in batches])
    return replace(batches[0], cells=LazyColumns(columns), rows=rows, filled=filled)


def _column(name: str, batches: list[Table]) -> pl.Series:
    """JSON Lines and Parquet parts may give a column another type in each batch, or leave it out of some."""
    parts = [b.cells[name] if name in b.cells else pl.Series().clear(len(b)) for b in batches]
    types = {part.dtype for part in parts if part.null_count() < len(part)} or {parts[0].dtype}
    shared = next(iter(types)) if len(types) == 1 else _common_type(types)
    return pl.concat([part if part.dtype == shared else part.cast(shared) for part in parts])


def _common_type(types: set[pl.DataType]) -> pl.DataType:
    if all(kind.base_type() in TEXT_TYPES for kind in types):
        return pl.Categorical()
    if all(kind.is_numeric() for kind in types) or all(kind in (pl.Date, pl.Datetime) for kind in types):
        empty = [pl.DataFrame(schema={"cells": kind}) for kind in types]
        with suppress(pl.exceptions.PolarsError):
            return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    return pl.String()
