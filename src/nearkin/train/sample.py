"""The labelled rows of a table, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.runtime.errors import InputError, option
from nearkin.runtime.words import counted, quoted
from nearkin.tables.columns import UNSEEN, Column
from nearkin.tables.screening import refuse_fillers
from nearkin.tables.table import Table
from nearkin.train.rowwise import AnyArray, Rowwise
from nearkin.train.target import Target

_MOST_UNSEEN = 0.1  # beyond this share, new labels are another spelling, not a new class


@dataclass(frozen=True)
class Sample(Rowwise):
    """`positions` are the rows' indices in their table. Rows of one group are not independent."""

    values: Floats
    outcomes: AnyArray
    positions: Ints
    weights: Floats | None = None
    groups: Ints | None = None
    times: Floats | None = None


@dataclass(frozen=True)
class Skipped:
    """Rows that could not be used, by cause. `labels` holds one entry for each row with a new label."""

    no_target: int = 0
    no_weight: int = 0
    labels: tuple[str, ...] = ()

    def __add__(self, other: "Skipped") -> "Skipped":
        return Skipped(
            self.no_target + other.no_target, self.no_weight + other.no_weight, self.labels + other.labels
        )


def read_sample(
    table: Table,
    inputs: Sequence[Column],
    target: Target,
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
) -> tuple[Sample, Skipped]:
    refuse_fillers(table, target.column)
    outcomes = target.outcomes(table)
    empty = np.isnan(outcomes)
    unseen = (outcomes == UNSEEN) & bool(target.classes)
    usable = ~empty & ~unseen
    weights = groups = times = None
    if weight is not None:
        weights = _filled(table, table.infer(weight, "number"), usable, "weight")
        if (negative := usable & (weights < 0)).any():
            raise InputError(
                f"The weight on {table.place(int(negative.argmax()))} of {table.name} is negative."
                f" Give every row of {weight!r} a weight of 0 or more."
            )
    kept = usable if weights is None else usable & (weights > 0)
    if group is not None:
        groups = np.nan_to_num(_filled(table, table.infer(group, "category"), kept, "group")).astype(np.int64)
    if time is not None:
        column = table.infer(time)
        if column.kind == "category":  # steps such as 001, or else an error that names the stray cell
            are_steps = column.levels and all(map(str.isdecimal, column.levels))
            column = table.infer(time, "number" if are_steps else "date")
        times = _filled(table, column, kept, "time")
    if target.classes:
        outcomes = np.where(usable, outcomes, 0).astype(np.int64)
    sample = Sample(table.matrix(inputs), outcomes, np.arange(len(table)), weights, groups, times)
    labels = table.written(target.column.name).filter(unseen).cast(str) if unseen.any() else ()
    skipped = Skipped(int(empty.sum()), int(usable.sum() - kept.sum()), tuple(labels))
    return sample if kept.all() else sample.take(kept), skipped


def _filled(table: Table, column: Column, needed: Bools, key: str) -> Floats:
    values = table.values(column)
    if (gaps := needed & np.isnan(values)).any():
        raise InputError(
            f"{option(key)} needs a value in every row, but {column.name!r} is empty in"
            f" {counted(int(gaps.sum()), 'row')} of {table.name}, first on {table.place(int(gaps.argmax()))}."
            " Fill those cells or remove the rows."
        )
    return values


def require_rows(skipped: Skipped, usable: int, target: Target, source: str) -> None:
    """Refuse a table that has many new labels, or no rows left."""
    name = target.column.name
    if len(skipped.labels) > _MOST_UNSEEN * (usable + len(skipped.labels)):
        raise InputError(
            f"In {counted(len(skipped.labels), 'row')} of {source},"
            f" '{name}' has a label never seen in training:"
            f" {quoted(list(dict.fromkeys(skipped.labels)))}. Training has {quoted(target.column.levels)}."
            " Spell the labels alike in both tables."
        )
    if not usable:
        cause = "a weight above 0" if skipped.no_weight else f"a value of {name!r}"
        raise InputError(f"No row of {source} has {cause}. Give a table with labelled rows.")
