"""Fillers in a table's columns, in the user's own terms."""

from collections.abc import Iterable

from nearkin.runtime.errors import InputError, option
from nearkin.runtime.words import counted
from nearkin.tables.columns import Column
from nearkin.tables.parsing.fillers import find_fillers
from nearkin.tables.parsing.values import values_of
from nearkin.tables.table import Table


def fillers_of(table: Table, column: Column) -> dict[str, int]:
    """The column's fillers and their numbers of rows, but for those that the user calls real."""
    if column.kind not in ("number", "date"):
        return {}
    real = values_of((*column.real, *table.habits.options.real), column.kind)
    found = find_fillers(table.values(column))
    return {column.show(value): rows for value, rows in found.items() if value not in real}


def both_readings(fillers: Iterable[str], in_shell: bool = False) -> str:
    """What to pass if they are fillers, and if they are not."""
    missing, real = (option(name, *fillers, in_shell=in_shell) for name in ("missing", "real"))
    return f"If that means 'not known', pass {missing}. If it is a real value, pass {real}."


def refuse_fillers(table: Table, column: Column) -> None:
    """For a column that is averaged, where a filler would spoil every result."""
    if fillers := fillers_of(table, column):
        raise InputError(
            f"In {counted(sum(fillers.values()), 'row')} of {table.name}, {column.name!r} is"
            f" {' or '.join(fillers)}, far from all its other values. {both_readings(fillers)}"
        )
