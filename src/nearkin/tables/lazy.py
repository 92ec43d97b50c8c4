"""Columns that are built only when they are asked for, as they may be costly or unreadable."""

from collections import UserDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from nearkin.runtime.arrays import Ints

Cells = pl.Series | Callable[[], pl.Series]
"""A column, or a function that builds it."""


class Batch(NamedTuple):
    """Some rows of a source, with the column names as it wrote them."""

    columns: Sequence[tuple[str, Cells]]
    rows: Ints
    filled: int | None = None  # how many values it holds, if its rows name their own keys


def built(cells: Cells) -> pl.Series:
    return cells if isinstance(cells, pl.Series) else cells()


class LazyColumns(UserDict[str, Any]):
    """Takes `Cells` by name, and gives columns."""

    def __getitem__(self, name: str) -> pl.Series:
        self.data[name] = cells = built(self.data[name])
        return cells

    def ready(self) -> dict[str, pl.Series]:
        """The columns that are built already."""
        return {name: cells for name, cells in self.data.items() if isinstance(cells, pl.Series)}

    def take(self, positions: Ints) -> "LazyColumns":
        return LazyColumns({name: partial(self._taken, name, positions) for name in self})

    def _taken(self, name: str, positions: Ints) -> pl.Series:
        return self[name][positions]
