"""What a model knows of its table: the columns it uses, and the rows it stores."""

from collections.abc import Sequence
from dataclasses import dataclass

from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.levels import count_slots
from nearkin.tables.columns import Column


@dataclass(frozen=True)
class Schema:
    """`target` is a number, or a category whose levels are the classes. Of two, the last is positive."""

    inputs: tuple[Column, ...]
    target: Column
    id: str | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.levels


@dataclass(frozen=True)
class Cases:
    """The stored rows. `inputs` is in original units, as `Table.matrix` gives it.

    `outcomes` holds class codes or values. `source_rows` counts the data rows of the user's table from 1.
    """

    inputs: Floats
    outcomes: Ints | Floats
    weights: Floats | None
    source_rows: Ints
    ids: list[str | None] | None = None

    def __len__(self) -> int:
        return len(self.outcomes)

    def level_counts(self, columns: Sequence[Column]) -> dict[int, Ints]:
        """For the place of each category among the `columns`, its `count_slots`."""
        return {
            place: count_slots(self.inputs[:, place], len(column.levels))
            for place, column in enumerate(columns)
            if column.kind == "category"
        }
