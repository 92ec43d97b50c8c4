"""Tables that are already in memory, or typed by their format, to columns of plain types."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.lazy import Cells
from nearkin.tables.parsing.cells import as_categories

Columns = list[tuple[str, Cells]]
_MOST_CELLS_FOR_EACH_VALUE = 4  # of rows as dicts, if all their columns are built at once
_FEW_ROWS, _MANY_COLUMNS = 5000, 16  # a pandas frame of this shape is quicker to copy as one block
_FLOAT_DIGITS = 15
_KEPT_TYPES = (pl.String, pl.Boolean, pl.Date, pl.Datetime, pl.Categorical, pl.Enum)


def is_pandas(source: object) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def columns_of(source: Any) -> Columns:
    """The named columns of a data frame, an array, a dict of columns, or rows as dicts."""
    if is_pandas(source):
        return list(zip(map(str, source.columns.tolist()), _pandas_columns(source), strict=True))
    if isinstance(source, Mapping):
        if not any(np.iterable(cells) and not isinstance(cells, str) for cells in source.values()):
            return from_records([source])
        return [(str(name), plain(_from_sequence(name, cells))) for name, cells in source.items()]
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        return from_records(source)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return columns_of(dict(enumerate(source.T, 1)))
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


def from_records(records: Sequence[Mapping[Any, Any]]) -> Columns:
    """If most rows lack most keys, a column is built only when it is needed."""
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) * len(records) <= _MOST_CELLS_FOR_EACH_VALUE * sum(map(len, records)):
        return [(str(name), plain(_from_objects([row.get(name) for row in records]))) for name in names]
    by_row: dict[Any, dict[int, Any]] = {name: {} for name in names}
    for row, record in enumerate(records):
        for name, value in record.items():
            by_row[name][row] = value
    return [(str(name), Scattered(values, len(records))) for name, values in by_row.items()]


@dataclass(frozen=True, slots=True)
class Scattered:
    """Builds a column from the few rows that have a value."""

    by_row: dict[int, Any]
    length: int

    def __call__(self) -> pl.Series:
        places = np.full(self.length, len(self.by_row))
        places[list(self.by_row)] = np.arange(len(self.by_row))
        return plain(_from_objects([*self.by_row.values(), None])).gather(places)


def plain(cells: pl.Series) -> pl.Series:
    """Numbers, dates, booleans or text, with the values that the same column has once saved as CSV."""
    if isinstance(cells.dtype, pl.Decimal):
        if cells.dtype.scale == 0 and (whole := cells.cast(pl.Int64, strict=False)).count() == cells.count():
            return whole
        if _has_long_digits(text := cells.cast(pl.String)):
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


def _has_long_digits(text: pl.Series) -> bool:
    """Whether a float would lose some of a number's digits, as it would of a long id."""
    return bool((text.str.replace_all(r"^[-0.]*|\.0*$|\.", "").str.len_bytes() > _FLOAT_DIGITS).any())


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


def _from_sequence(name: object, cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biufU":
        return pl.Series(cells)
    if isinstance(cells, str) or not np.iterable(cells):
        raise InputError(f"Column {name!r} is a single value. Give every column as a list.")
    return _from_objects(list(cells))


def _from_objects(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    try:
        if kinds == {int, float} and all(
            type(cell) is not int or abs(cell) < 10**_FLOAT_DIGITS for cell in cells
        ):
            return pl.Series(cells, dtype=pl.Float64, strict=False)
        if len(kinds) == 1 and kinds <= {str, int, float, bool}:
            return pl.Series(cells)
    except (OverflowError, TypeError, UnicodeError):
        pass
    return _as_text(cells)


def _as_text(cells: Iterable[Any]) -> pl.Series:
    texts = [None if cell is None else str(cell).encode(errors="replace").decode() for cell in cells]
    return pl.Series(texts, dtype=pl.String)
