"""A table's rows, ready to be searched. They need no target."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from nearkin.model.notes import Doubts
from nearkin.model.recognising import Recogniser
from nearkin.model.shifts import Bins, ShiftWatch, stored_bins
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.search.index import Index
from nearkin.search.rows import HandedOver
from nearkin.space.levels import count_slots
from nearkin.space.space import Space
from nearkin.tables.columns import Column
from nearkin.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class StoredRows:
    """`values` are in original units, as `Table.matrix` gives them. `source_rows` count from 1."""

    inputs: tuple[Column, ...]
    space: Space
    values: Floats
    source_rows: Ints
    id: str | None = None
    ids: list[str | None] | None = None
    backend: str = "auto"
    n_jobs: int | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def index(self) -> Index:
        return Index(HandedOver(self.coordinates(self.values)), backend=self.backend, n_jobs=self.n_jobs)

    def coordinates(self, values: Floats) -> Floats:
        return self.space.coordinates(values, self.n_jobs)

    def take(self, rows: Ints) -> "StoredRows":
        ids = None if self.ids is None else [self.ids[row] for row in rows.tolist()]
        return replace(self, values=self.values[rows], source_rows=self.source_rows[rows], ids=ids)

    def ids_in(self, table: Table) -> pl.Series | None:
        return table.written(self.id) if self.id is not None and table.has(self.id) else None

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self.values, self.ids)

    def notes(self, values: Floats, nearest: Floats, far: float | None, stored: Bools) -> pl.Series:
        """For each row, whether it is a `stored` case, and any reasons to doubt its answer; or null."""
        return self._doubts.notes(values, nearest > (float("inf") if far is None else far), stored)

    def watch_shifts(self) -> ShiftWatch:
        """A watch to show each batch of new rows, and then to ask for its warnings."""
        return ShiftWatch(self._bins)

    @cached_property
    def _doubts(self) -> Doubts:
        return Doubts(self.inputs, self.values, self._level_counts)

    @cached_property
    def _bins(self) -> list[Bins]:
        return stored_bins(self.inputs, self.values, self._level_counts)

    @cached_property
    def _level_counts(self) -> dict[int, Ints]:
        return {
            place: count_slots(self.values[:, place], len(column.levels))
            for place, column in enumerate(self.inputs)
            if column.kind == "category"
        }
