"""Tables that are already in memory, or typed by their format, to columns of plain types."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import isnan
from typing import Any

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.lazy import Batch, built
from nearkin.tables.parsing.cells import TEXT_TYPES, as_categories

_MOST_CELLS_FOR_EACH_VALUE = 4  # of rows as dicts, if all their columns are built at once
_FEW_ROWS, _MANY_COLUMNS = 5000, 16  # a pandas frame of this shape is quicker to copy as one block
_FLOAT_DIGITS = 15  # a float would lose the last digits of a longer id
_KEPT_TYPES = (*TEXT_TYPES, pl.Boolean, pl.Date, pl.Datetime)


def is_pandas(source: object) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def batch_of(source: Any) -> Batch:
    """The rows of a data frame, an array, a dict of columns, or a list of dicts."""
    if isinstance(source, Mapping) and not any(map(_is_sequence, source.values())):
        source = [source]
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        return from_records(source)
    columns = _columns_of(source)
    lengths = {len(cells) for _, cells in columns}
    if len(lengths) > 1:
        raise InputError(f"The columns have from {min(lengths)} to {max(lengths)} rows. Make them equal.")
    return Batch(columns, np.arange(max(lengths, default=0)) + 1)


def _columns_of(source: Any) -> list[tuple[str, pl.Series]]:
    if is_pandas(source):
        return list(zip(map(str, source.columns.tolist()), _pandas_columns(source), strict=True))
    if isinstance(source, np.ndarray) and source.ndim == 2:
        source = dict(enumerate(source.T, 1))
    if isinstance(source, Mapping):
        return [(str(name), plain(_from_sequence(name, cells))) for name, cells in source.items()]
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if not isinstance(source, pl.DataFrame):
        if not hasattr(source, "__arrow_c_stream__") or not hasattr(source, "schema"):
            one_row = " For one row of a frame, use iloc[[number]]." if hasattr(source, "iloc") else ""
            raise InputError(
                f"Cannot read a {type(source).__name__} as a table. "
                f"Pass a file's path, or a pandas, Polars or Arrow table.{one_row}"
            )
        try:
            source = pl.DataFrame(source)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"Cannot read this table: {error}") from error
    return [(column.name, plain(column)) for column in source]


def from_records(records: Sequence[Mapping[Any, Any]]) -> Batch:
    """If most rows lack most keys, a column is built only when it is needed."""
    names, filled = dict.fromkeys(name for record in records for name in record), sum(map(len, records))
    is_dense = len(names) * len(records) <= _MOST_CELLS_FOR_EACH_VALUE * filled
    builders = ((str(name), partial(_of_key, records, name)) for name in names)
    columns = [(name, built(build) if is_dense else build) for name, build in builders]
    return Batch(columns, np.arange(len(records)) + 1, filled)


def _of_key(records: Sequence[Mapping[Any, Any]], key: object) -> pl.Series:
    return plain(_from_objects([record.get(key) for record in records]))


def plain(cells: pl.Series) -> pl.Series:
    """Numbers, dates, booleans or text, with the values that the same column has once saved as CSV."""
    if isinstance(cells.dtype, pl.Decimal):
        if cells.dtype.scale == 0 and (whole := cells.cast(pl.Int64, strict=False)).count() == cells.count():
            return whole
        text = cells.cast(pl.String)
        if (text.str.replace_all(r"^[-0.]*|\.0*$|\.", "").str.len_bytes() > _FLOAT_DIGITS).any():
            return text
    if cells.dtype in (pl.Float16, pl.Float32) or cells.dtype.is_decimal():
        cells = cells.cast(pl.String).cast(pl.Float64)
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    if cells.dtype.is_float():
        return cells.fill_nan(None) if isnan(cells.sum()) else cells
    if cells.dtype.is_integer() or cells.dtype.base_type() in _KEPT_TYPES:
        return cells
    return _as_text(cells.to_list())


def _pandas_columns(frame: Any) -> Iterator[pl.Series]:
    floats = [dtype == np.float64 for dtype in frame.dtypes.tolist()]
    if len(frame) > _FEW_ROWS or sum(floats) < _MANY_COLUMNS:
        yield from (plain(_from_pandas(column)) for _, column in frame.items())
        return
    # pandas takes longer to hand over a short column than to copy many.
    block = frame.take(np.flatnonzero(floats), axis=1).to_numpy()
    together = zip(np.ascontiguousarray(block.T), np.isnan(block).any(axis=0).tolist(), strict=True)
    for place, is_float in enumerate(floats):
        if is_float:
            values, has_gaps = next(together)
            yield pl.Series("", values, nan_to_null=has_gaps)
        else:
            yield plain(_from_pandas(frame.iloc[:, place]))


def _from_pandas(column: Any) -> pl.Series:
    # Polars converts most types through pyarrow, which pandas does not require.
    if isinstance(dtype := column.dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    if hasattr(column.array, "to_dense"):
        return _from_pandas(column.sparse.to_dense())
    if column.dtype == "category":
        levels = plain(_from_pandas(column.cat.categories.to_series()))
        cells = levels.gather(pl.Series(column.cat.codes.to_numpy()).cast(pl.UInt32, strict=False))
        return as_categories(cells)
    if column.dtype.kind in "mM":
        unit = "datetime64[us]" if column.dtype.kind == "M" else "timedelta64[us]"
        return pl.Series(column.to_numpy(unit, na_value=np.array("NaT", unit)[()]))
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy(column.dtype.numpy_dtype, na_value=np.nan))
    return _from_objects(column.to_numpy(object, na_value=None).tolist())


def _is_sequence(cells: object) -> bool:
    return np.iterable(cells) and not isinstance(cells, str)


def _from_sequence(name: object, cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biufU":
        return pl.Series(cells)
    if not _is_sequence(cells):
        raise InputError(f"Column {name!r} is a single value. Give every column as a list.")
    return _from_objects(list(cells))


def _from_objects(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    with suppress(OverflowError, TypeError, UnicodeError):
        if kinds == {int, float} and all(abs(n) < 10**_FLOAT_DIGITS for n in cells if type(n) is int):
            return pl.Series(cells, dtype=pl.Float64, strict=False)
        if len(kinds) == 1 and kinds <= {str, int, float, bool}:
            return pl.Series(cells)
    return _as_text(cells)


def _as_text(cells: Iterable[Any]) -> pl.Series:
    texts = [None if cell is None else str(cell).encode(errors="replace").decode() for cell in cells]
    return pl.Series(texts, dtype=pl.String)
