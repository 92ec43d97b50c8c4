"""From the target column's cells to class codes or numbers."""

import operator
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError, option, unknown_name
from nearkin.tables.columns import UNSEEN, Column
from nearkin.tables.parsing.negation import denies
from nearkin.tables.table import Table
from nearkin.train.request import Request
from nearkin.train.task import MOST_NUMBERED_CLASSES, numbers_are_classes

_NEARLY_ALL = 0.9  # of the rows; with more labels than that, hardly any has a second row

_COMPARISON = re.compile(r"\s*(>=|<=|>|<|==?|)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")
_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_OPPOSITES = {">=": "<", "<=": ">", ">": "<=", "<": ">="}


@dataclass(frozen=True)
class Target:
    """`classes` is empty in a regression. `positive` holds labels, or comparisons with a number."""

    column: Column
    classes: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()

    @property
    def predicted(self) -> Column:
        """The column that the model writes: its levels are the classes."""
        if not self.classes:
            return self.column
        if set(self.classes) <= set(self.column.levels):
            return replace(self.column, levels=self.classes)
        return Column(self.column.name, "category", self.classes, style="keep")

    def outcomes(self, table: Table) -> Floats:
        """Class codes or numbers: NaN where the cell is empty, UNSEEN for a label that is new."""
        values = table.values(self.column)
        if not self.positive:
            return values
        if self.column.kind == "category":
            codes = np.isin(values, [self.column.code(label) for label in self.positive]).astype(np.float64)
            codes[values == UNSEEN] = UNSEEN
        else:
            passed = [
                _OPERATORS.get(sign, operator.eq)(values, float(to)) for sign, to in _parsed(self.positive)
            ]
            codes = np.any(passed, axis=0).astype(np.float64)
        return np.where(np.isnan(values), np.nan, codes)


def _parsed(texts: tuple[str, ...]) -> list[Any]:
    """(sign, number) of each text that is a comparison or a plain number."""
    return [match.groups() for text in texts if (match := _COMPARISON.fullmatch(text))]


def read_target(table: Table, request: Request) -> Target:
    name = table.find(request.target)
    if not len(table):
        raise InputError(f"{table.name} has column names but no rows. Save or export the table again.")
    if len(table) == 1:
        raise InputError(f"{table.name} has only one row, so there is nothing to learn. Add rows.")
    if request.task == "regression":
        target = Target(table.infer(name, "number"))
    elif _compares(table, name, request.positive):
        target = _compared(table.infer(name, "number"), request.positive)
    elif request.positive:
        target = _merged(table.infer(name, "category"), request.positive)
    elif request.task or name in map(table.find, request.categorical) or _holds_classes(table, name):
        column = table.infer(name, "category")
        _require_repeats(column, len(table) - column.missing)
        target = of_classes(column, request)
    else:
        target = Target(table.infer(name))
    if request.costs and len(target.classes) != 2:
        raise InputError(
            f"{option('costs')} needs two classes. Make two of {name!r} with {option('positive')},"
            " or give no costs."
        )
    return target


def of_classes(column: Column, request: Request) -> Target:
    """Of two labels the later is positive, unless it denies the other."""
    if len(column.levels) == 2:
        earlier, later = column.levels
        if denies(later, earlier):
            return _merged(column, (earlier,))
        if request.costs and not denies(earlier, later):
            raise InputError(
                f"{option('costs')} needs the positive label of {column.name!r},"
                " and nothing tells whether that"
                f" is {earlier!r} or {later!r}. Name it with {option('positive')}."
            )
    return Target(column, column.levels)


def _compares(table: Table, name: str, positive: tuple[str, ...]) -> bool:
    """A label such as '>50' is no comparison."""
    signed = [text.strip() for text in positive if (match := _COMPARISON.fullmatch(text)) and match[1]]
    return bool(signed) and not table.written(name).cast(str).is_in(signed).any()


def _holds_classes(table: Table, name: str) -> bool:
    column = table.infer(name)
    labelled = len(table) - column.missing
    if column.kind == "date":
        raise InputError(f"The target {name!r} holds dates. Name a column of labels or of numbers.")
    return column.kind != "number" or numbers_are_classes(column.distinct, column.whole, labelled)


def _require_repeats(column: Column, labelled: int) -> None:
    if len(column.levels) > max(MOST_NUMBERED_CLASSES, _NEARLY_ALL * labelled):
        raise InputError(
            f"Nearly every row has its own value of {column.name!r} ({len(column.levels):,} in {labelled:,}"
            " rows), so there are no classes to predict."
            f" Name another {option('target')} or {option('task')}."
        )


def _compared(column: Column, positive: tuple[str, ...]) -> Target:
    tests = _parsed(positive)
    if len(tests) < len(positive):
        raise InputError(
            "Beside a comparison such as '>=7', each positive label must be a comparison or a number."
        )
    named = ["".join(test) for test in tests]
    sign, threshold = tests[0]
    negative = _OPPOSITES[sign] + threshold if len(tests) == 1 and sign in _OPPOSITES else "other"
    return Target(column, (negative, " or ".join(named)), tuple(named))


def _merged(column: Column, positive: tuple[str, ...]) -> Target:
    for label in positive:
        if column.code(label) == UNSEEN:
            raise unknown_name(f"label of {column.name!r} called", label, column.levels)
    chosen = tuple(dict.fromkeys(column.levels[column.code(label)] for label in positive))
    rest = [level for level in column.levels if level not in chosen]
    if not rest:
        raise InputError(
            f"{option('positive')} names every label of {column.name!r}. Leave at least one out."
        )
    merged = " or ".join(chosen)
    negative = rest[0] if len(rest) == 1 else f"not {merged}" if len(chosen) == 1 else "other"
    return Target(column, (negative, merged), chosen)
