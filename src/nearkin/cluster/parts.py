"""A folder of Parquet parts."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError


def parts_of(folder: str | os.PathLike[str]) -> list[Path]:
    """Absolute paths at any depth, in natural order: part.2 comes before part.10.

    Names that begin with a dot or an underscore are skipped, as Spark and Arrow skip them.
    """
    root = Path(folder).expanduser().absolute()
    if not root.is_dir():
        raise InputError(f"{folder} is not a folder. Work on a cluster reads a folder of Parquet parts.")
    parts = [
        path
        for path in root.rglob("*")
        if path.suffix.lower() == ".parquet"
        and not any(name.startswith((".", "_")) for name in path.relative_to(root).parts)
        and not path.is_dir()
    ]
    if not parts:
        raise InputError(f"{folder} holds no .parquet files. Work on a cluster reads a folder of them.")
    return sorted(parts, key=lambda path: (_padded(path), path))


def _padded(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), path.as_posix())


@contextmanager
def _scanning(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False)
    except (OSError, InputError, pl.exceptions.PolarsError) as cause:
        reason = str(cause).partition("\n")[0]
        raise InputError(f"A worker cannot use {path}: {reason}") from None


def column_names(path: Path) -> list[str]:
    """A part's columns, but for those in which pandas or Dask saved a data frame's index."""
    with _scanning(path) as part, path.open("rb") as file:
        index = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}")).get("index_columns", [])
        return [name for name in part.collect_schema() if name not in index]


def read_part(path: Path, columns: Sequence[str]) -> Floats:
    """These columns of a part, as a matrix."""
    with _scanning(path) as part:
        schema = part.collect_schema()
        for name in columns:
            check_choice("column", name, schema)
            if not (schema[name].is_numeric() or schema[name].to_python() is bool):
                raise InputError(f"Column {name!r} does not hold numbers. Name those to search in `columns`.")
        places = [schema.names().index(name) for name in columns]  # Polars reads some names as patterns
        return part.select(pl.nth(places)).cast(pl.Float64).collect().to_numpy()
