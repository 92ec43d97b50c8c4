"""Columns that are built only when they are asked for, as they may be costly or unreadable."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import polars as pl

from nearkin.runtime.arrays import Ints

Cells = pl.Series | Callable[[], pl.Series]
"""A column, or a function that builds it."""


def built(cells: Cells) -> pl.Series:
    return cells if isinstance(cells, pl.Series) else cells()


class LazyColumns(Mapping[str, pl.Series]):
    def __init__(self, sources: dict[str, Cells]) -> None:
        self.sources = sources

    def __getitem__(self, name: str) -> pl.Series:
        self.sources[name] = cells = built(self.sources[name])
        return cells

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def ready(self) -> dict[str, pl.Series]:
        """The columns that are built already."""
        return {name: cells for name, cells in self.sources.items() if isinstance(cells, pl.Series)}

    def take(self, positions: Ints) -> "LazyColumns":
        return LazyColumns({name: partial(self._taken, name, positions) for name in self})

    def _taken(self, name: str, positions: Ints) -> pl.Series:
        return self[name][positions]
