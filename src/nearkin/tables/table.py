"""A table whose cells stay as they were written until a column is asked for."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError, option, unknown_name
from nearkin.runtime.threads import map_chunks, thread_count
from nearkin.runtime.words import quoted, shorten
from nearkin.tables.columns import Column, Kind
from nearkin.tables.files import limits
from nearkin.tables.lazy import LazyColumns
from nearkin.tables.parsing.cells import CellError, in_type, label_type, name_key, trimmed
from nearkin.tables.parsing.inference import infer_column
from nearkin.tables.parsing.values import Habits, read_column

Key = TypeVar("Key")
Result = TypeVar("Result")

_THREADED_ROWS = 20_000  # fewer are read in less time than threads take to start
_CHUNK_CELLS = 1 << 16  # stay in the cache while they are turned into rows
_FEWEST_ROWS = 256  # of a chunk, however wide
_QUOTED_LENGTH, _MOST_NAMED = 60, 12  # keep a message short
_CLOSE = 0.75  # similarity of two names, one of them mistyped
_NO_HEADER = "It seems to have no header, so its columns are numbered. If it has one, give its line with {}."


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of cells, and where each row came from.

    >>> from nearkin.tables.reading import read_table
    >>> table = read_table({"Size": ["1,5", "NA", " 12"]})
    >>> table.values(table.infer("size")).tolist()
    [1.5, nan, 12.0]
    """

    name: str
    cells: LazyColumns
    rows: Ints  # each row's place in its source, counted from 1
    unit: str = "row"  # or "line"
    habits: Habits = field(default_factory=Habits)
    numbered: bool = False  # the source has no header
    filled: int | None = None  # how many values it holds, if its rows name their own keys
    _values: dict[str, tuple[Column, Floats]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    def place(self, index: int) -> str:
        return f"{self.unit} {self.rows[index]}"

    def take(self, indices: ArrayLike) -> "Table":
        """The rows at these positions, or where this mask is true."""
        positions = np.arange(len(self))[np.asarray(indices)] if np.size(indices) else np.arange(0)
        part = replace(self, cells=self.cells.take(positions), rows=self.rows[positions])
        part._values.update(
            {name: (kept, values[positions]) for name, (kept, values) in self._values.items()}
        )
        return part

    def has(self, name: str) -> bool:
        return str(name) in self.cells or name_key(str(name)) in self._by_key

    def find(self, name: str) -> str:
        """The table's own spelling of a column name."""
        name = str(name)
        if name in self.cells:
            return name
        matches = self._by_key.get(name_key(name), [])
        if len(matches) > 1:
            raise InputError(f"{self.name} has both {matches[0]!r} and {matches[1]!r}. Which is {name!r}?")
        if not matches and self.numbered:
            raise InputError(
                f"{self.name} has no column {name!r}, only 1 to {len(self.cells)}."
                f" {_NO_HEADER.format(option('header'))}"
            )
        if not matches:
            raise unknown_name("column", name, self.cells)
        return matches[0]

    def written(self, name: str) -> pl.Series:
        """A column's cells as the user wrote them, without the spaces around."""
        name = self.find(name)
        cells = self.cells[name].alias(name)
        if isinstance(cells.dtype, pl.Categorical) and (own := label_type(cells)) != "text":
            return in_type(cells, own)
        return trimmed(cells) if cells.dtype == pl.String else cells

    def infer(self, name: str, kind: Kind | None = None) -> Column:
        """Find the type of a whole column, or hold it to `kind`.

        A long column of identifiers gets its levels only if "category" is asked for.
        """
        name = self.find(name)
        try:
            column, values = infer_column(name, self.cells[name], kind, self.habits)
        except CellError as error:
            raise self._placed(error, name) from None
        column = replace(column, numbered=True) if self.numbered else column
        self._values[name] = column, values
        return column

    def infer_all(self, names: Sequence[str]) -> list[Column]:
        """`infer` for several columns at once, on all cores."""
        if self.filled is not None:
            remedy = f"Name the columns to use with {option('inputs')}, or give the rows the same keys."
            limits.check_sparse(self.name, len(self), len(names), self.filled, remedy)
        limits.check_columns(self.name, len(names))
        return self._each(self.infer, names)

    def values(self, column: Column) -> Floats:
        """Numbers, seconds since 1970, or indices of levels. NaN is missing, and UNSEEN a new level."""
        name = self.find(column.name)
        if name not in self._values or self._values[name][0] != column:
            try:
                self._values[name] = column, read_column(column, self.cells[name], self.habits)
            except CellError as error:
                raise self._placed(error, name) from None
        return self._values[name][1]

    def matrix(self, columns: Sequence[Column]) -> Floats:
        """The values of several columns, side by side."""
        self._require(columns)
        matrix, each = np.empty((len(self), len(columns))), self._each(self.values, columns)

        def fill(start: int, stop: int) -> None:
            matrix[start:stop] = np.array([values[start:stop] for values in each]).T

        map_chunks(fill, len(self), max(_FEWEST_ROWS, _CHUNK_CELLS // max(len(columns), 1)))
        return matrix

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells:
            names.setdefault(name_key(name), []).append(name)
        return names

    def _each(self, read: Callable[[Key], Result], keys: Sequence[Key]) -> list[Result]:
        if len(self) < _THREADED_ROWS or thread_count(None) == 1:
            return [read(key) for key in keys]
        # A pool's map raises the first column's error, whichever thread comes upon one first.
        with ThreadPoolExecutor(thread_count(None)) as pool:
            return list(pool.map(read, keys))

    def _require(self, columns: Sequence[Column]) -> None:
        wanted = {column.name for column in columns}
        absent = [column.name for column in columns if column.name not in self.cells]
        if not (absent := [name for name in absent if not self.has(name) or self.find(name) in wanted]):
            return
        remedy = "Add or rename columns to match; cells may be empty."
        if self.numbered and not columns[0].numbered:
            remedy = _NO_HEADER.format(option("header"))
        elif close := get_close_matches(absent[0], set(self.cells) - wanted, 1, cutoff=_CLOSE):
            remedy = f"Is {close[0]!r} meant as {absent[0]!r}? {remedy}"
        listed = f"column{'s' * (len(absent) > 1)} {quoted(absent, _MOST_NAMED)}"
        raise InputError(f"{self.name} lacks the model's {listed}. {remedy}")

    def _placed(self, error: CellError, name: str) -> InputError:
        text = shorten(str(self.cells[name].slice(error.index, 1).cast(pl.String)[0]).strip(), _QUOTED_LENGTH)
        return InputError(f"{self.name}, {self.place(error.index)}, column {name!r}: '{text}' {error}")
