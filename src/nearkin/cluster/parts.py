"""A Parquet part as rows to search."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError, unknown_name
from nearkin.tables.files.parquet import ParquetFile, ParquetPart


def column_names(part: ParquetPart) -> list[str]:
    """A part's columns, but for those in which pandas or Dask saved a data frame's index."""
    file = ParquetFile(part)
    index = file.saved_index()
    return [name for name in file.names if name not in index]


def read_part(part: ParquetPart, columns: Sequence[str]) -> Floats:
    """These columns of a part, as a matrix."""
    file = ParquetFile(part)
    if unknown := [name for name in columns if name not in file.names]:
        raise InputError(f"A worker cannot use {part.name}: {unknown_name('column', unknown[0], file.names)}")
    read = [file.column(name, 0, file.rows) for name in columns]
    for name, cells in zip(columns, read, strict=True):
        if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            raise InputError(
                f"A worker cannot use {part.name}: Column {name!r} does not hold numbers. "
                "Name those to search in `columns`."
            )
    return np.array([cells.cast(pl.Float64).to_numpy() for cells in read]).reshape(len(read), file.rows).T
